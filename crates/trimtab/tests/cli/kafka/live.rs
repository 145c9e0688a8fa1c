//! Importing, running and watching over Kafka's own protocol.

use itertools::Itertools;
use serde_json::Value;

use super::harness::{Kafka, LATEST, THREE, holds};
use crate::support::{Folder, Run};

pub const RUN: &str = "run kafka cluster.yaml plan.json --yes";

fn amount(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse::<trimtab_core::Quantity>().unwrap().to_f64())
}

fn jobs_lose_no_message_and_leave_no_rate_limit(version: &str) {
    let mut kafka = Kafka::start_in(Folder::with_cluster(""), version, false);
    kafka.orders(&["start 2 b east west", "start 3 a", "create hot 1,2=0 1,2=0 1,2=0 1,2=0"]);
    kafka.orders(&["create cold 3,2=3000 3,2=3000 3,2=3000 3,2=3000", "stream hot 4 50"]);

    // Each partition takes 50 messages of about 1,040 bytes a second, and sends them to a follower and to a consumer.
    kafka
        .trimtab("import kafka --sample 6s -o cluster.json")
        .exits(0)
        .says("traffic was sampled for 6s")
        .says("share one volume");
    let cluster: Value = serde_json::from_str(&kafka.folder.read("cluster.json")).unwrap();
    let hot = cluster["workloads"].as_array().unwrap().iter().find(|it| it["name"] == "hot").unwrap();
    for own in hot["overrides"].as_object().unwrap().values() {
        assert!((40e3..60e3).contains(&amount(&own["resources"]["bytes_in"])), "{own}");
        assert!((80e3..120e3).contains(&amount(&own["leader_resources"]["bytes_out"])), "{own}");
    }
    assert!(amount(&cluster["hosts"][0]["capacity"]["disk"]) > 1e9 && cluster["policy"]["unchecked"].is_null());

    // A broker is added, and the hot topic is evened out.
    kafka.order("start 4 b");
    let (before, planned) = (kafka.lists(), kafka.plan_live("--sample 2s", ""));
    let hot_leaders = planned.iter().filter(|(title, _)| title.starts_with("hot/")).map(|(_, list)| &list[..1]);
    assert_eq!(hot_leaders.sorted().collect_vec(), ["1", "2", "3", "4"]);
    kafka.trimtab("run kafka cluster.yaml plan.json --dry-run").exits(0).says("To run: ").says("50 MiB a second");
    let asks = kafka.at("run kafka cluster.yaml plan.json");
    Run::finish(kafka.folder.spawn(&asks), "n\n").exits(1).says("Nothing was changed.");
    Run::finish(kafka.folder.spawn(&asks), "").exits(2).warns("--yes");
    kafka.ends_with(&before, "");
    Run::finish(kafka.folder.spawn(&asks), "y\n").exits(0).says("The goal is reached");
    kafka.ends_with(&planned, "");
    kafka.trimtab(&format!("{RUN} --rollback")).exits(0).says("Rolled back");
    kafka.ends_with(&before, "");
    assert_eq!(kafka.trimtab(&format!("{RUN} --format json")).exits(0).json()["ending"], "reached");

    // A run that nobody reads any more goes on to its end.
    let (planned, (_, closed)) = (kafka.plan_live("--sample 0s", "--drain 3"), std::io::pipe().unwrap());
    assert!(
        kafka
            .folder
            .command(&kafka.at(RUN))
            .stdout(closed.try_clone().unwrap())
            .stderr(closed)
            .status()
            .unwrap()
            .success()
    );
    kafka.ends_with(&planned, "");
    assert!(!holds(&planned, "3"));

    let east = kafka.folder.path("data/node-2-east");
    let logs = || {
        let names = std::fs::read_dir(&east).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names
            .filter(|name| !name.starts_with("__cluster") && name.rsplit('-').next().unwrap().parse::<u32>().is_ok())
            .count()
    };
    assert!(logs() > 0);
    let planned = kafka.plan_live("--sample 0s", &format!("--drain 2:{} --repair-only", east.display()));
    kafka.trimtab(RUN).exits(0);
    kafka.ends_with(&planned, "");
    assert_eq!(logs(), 0);
    assert!(kafka.order("read").parse::<u32>().unwrap() > 13_000);
}

#[test]
fn jobs_lose_no_message_and_leave_no_rate_limit_on_kafka_4() {
    jobs_lose_no_message_and_leave_no_rate_limit(LATEST);
}

#[test]
fn jobs_lose_no_message_and_leave_no_rate_limit_on_kafka_3() {
    jobs_lose_no_message_and_leave_no_rate_limit(THREE);
}

#[test]
fn two_watchers_even_out_a_cluster_once_and_then_leave_it_alone() {
    let mut kafka = Kafka::start();
    kafka.orders(&["start 2 a", "start 3 a", &format!("create orders{}", " 1=300".repeat(6))]);
    let watch = kafka.at("watch kafka --capacity disk=1Gi --sample 0s --settle 0s --lasting 0s");
    let before = kafka.lists();
    kafka.folder.run(&format!("{watch} --rounds 1 -o latest")).exits(0).warns("With --run, this would be done now");
    kafka.folder.run("check latest/cluster.json --plan latest/plan.json").exits(0);
    kafka.ends_with(&before, "");

    let pair = [0, 1].map(|_| kafka.folder.spawn(&format!("{watch} --run --rounds 12 --interval 300ms")));
    let logs = pair.map(|watcher| Run::finish(watcher, "").exits(0).stderr).concat();
    let even = kafka.lists();
    assert_eq!(even.values().counts().into_values().collect_vec(), [2, 2, 2], "{logs}");
    assert_eq!(even.values().filter(|list| *list == "1").count(), 2);

    let steady = kafka.folder.run(&format!("{watch} --run --rounds 100 --interval 0s --log-format json")).exits(0);
    assert_eq!(steady.stderr.matches(r#""verdict":"nothing_to_gain""#).count(), 100);
    kafka.ends_with(&even, "");
    assert_eq!(kafka.order("read"), "1800");

    let mut serving = kafka.folder.spawn(&format!("{watch} --metrics 127.0.0.1:0"));
    let mut lines =
        std::io::BufRead::lines(std::io::BufReader::new(serving.stderr.take().unwrap())).map(Result::unwrap);
    let address = lines.next().unwrap().split_once("serving metrics at ").unwrap().1.to_owned();
    let page = |_: &mut Kafka| {
        super::run(&Folder::with_cluster(""), "curl".as_ref(), &["--silent", "--noproxy", "*", &address]).stdout
    };
    kafka.comes_to(true, |kafka| page(kafka).contains("trimtab_watch_rounds_total{verdict=\"nothing_to_gain\"} 1"));
    assert!(page(&mut kafka).contains("trimtab_watch_imbalance_ratio{resource=\"disk\"} 0"));
    crate::support::signal(&serving, "TERM");
    assert!(serving.wait().unwrap().success());
}
