//! Files and the script, against Kafka's own tools. Each call of a tool starts a JVM, so calls are few.

use std::collections::BTreeMap;

use super::harness::{Kafka, Lists, holds, lists_of};
use super::run;
use crate::support::Run;

impl Kafka {
    fn tool(&self, name: &str, arguments: &[&str]) -> String {
        let arguments = [&["--bootstrap-server", &self.address], arguments].concat();
        run(&self.folder, &self.tools.join(format!("kafka-{name}.sh")), &arguments).exits(0).stdout
    }

    /// Saves what the tools print, and gives the lists.
    fn save(&self) -> Lists {
        self.folder.write("log-dirs.txt", &self.tool("log-dirs", &["--describe"]));
        self.folder.write("brokers.txt", &self.tool("broker-api-versions", &[]));
        self.describe().0
    }

    /// The lists, and the partitions that their first replica doesn't lead.
    fn describe(&self) -> (Lists, Vec<String>) {
        let text = self.tool("topics", &["--describe"]);
        self.folder.write("topics.txt", &text);
        assert!(!text.contains("throttled"), "a throttle is left on:\n{text}");
        let (mut lists, mut displaced) = (Lists::new(), Vec::new());
        for line in text.lines().filter(|line| line.starts_with('\t')) {
            let row: BTreeMap<_, _> = line.split('\t').filter_map(|field| field.split_once(": ")).collect();
            let title = format!("{}/{}", row["Topic"], row["Partition"]);
            if row["Replicas"].split(',').next() != Some(row["Leader"]) {
                displaced.push(title.clone());
            }
            lists.insert(title, row["Replicas"].into());
        }
        (lists, displaced)
    }

    /// Imports, plans and exports. Gives the lists that the plan ends with, and what the export said.
    fn plan(&self, import_flags: &str, plan_flags: &str) -> (Lists, Run) {
        let trimtab = |arguments: String| self.folder.run(arguments.trim()).exits(0);
        trimtab(format!("import kafka topics.txt log-dirs.txt brokers.txt -o cluster.yaml {import_flags}"));
        let plan = trimtab(format!("plan cluster.yaml -o plan.json --format json {plan_flags}")).json();
        (lists_of(&plan), trimtab("export kafka cluster.yaml plan.json -o moves".into()))
    }

    fn script(&self, flags: &[&str]) -> Run {
        let tools = &self.tools;
        let usual = ["--bootstrap-server", &self.address, "--tools", tools.to_str().unwrap(), "--poll", "0.5"];
        run(&self.folder, &self.folder.path("moves/run.sh"), &[&usual, flags].concat()).exits(0)
    }
}

#[test]
fn plans_and_a_rollback_run_on_a_real_cluster_and_lose_no_message() {
    let mut kafka = Kafka::start();
    for order in ["start 2 b", "start 3 b", "start 4 a", "create orders 1,2=300 1,3=200 1,2=100 1,3=100"] {
        kafka.order(order);
    }
    kafka.order("create click-log 4,2=200 4,3=100");

    // A broker is added, and another drained. The first wave is run and undone, and then all are run.
    kafka.order("start 5 a");
    let before = kafka.save();
    let (planned, _) = kafka.plan("--capacity disk=1Gi", "--drain 4");
    assert!(holds(&planned, "5") && !holds(&planned, "4"));
    kafka.script(&["--until", "1"]).says("Waves done: 1 of");
    kafka.script(&["--rollback"]).says("Undoing wave 1").says("Waves done: 0 of");
    assert_eq!(kafka.describe(), (before, vec![]));
    kafka.script(&[]).says("Wave 1 of");
    assert_eq!(kafka.describe(), (planned, vec![]));

    // A broker stops for good.
    kafka.order("stop 3");
    assert!(holds(&kafka.save(), "3"));
    let (planned, export) =
        kafka.plan("--capacity disk=1Gi --down 3", "--drain 4 --set policy.goal=fit --set policy.throttle.per_host=9");
    export.says("blocked until a stopped broker is back");
    assert!(!holds(&planned, "3"));
    kafka.script(&[]);
    assert_eq!(kafka.describe(), (planned, vec![]));
    assert_eq!(kafka.order("read"), "1000");
}

#[test]
fn replicas_move_between_log_dirs_and_into_the_dir_that_the_plan_names() {
    let mut kafka = Kafka::start();
    for order in ["start 2 b east west", "create orders 1,2=200 1,2=200 1,2=200 1,2=200", "create mail 1=100"] {
        kafka.order(order);
    }
    let logs_in = |dir: &str| {
        let entries = std::fs::read_dir(kafka.folder.path(&format!("data/node-2-{dir}"))).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| !name.starts_with("__") && name.rsplit('-').next().unwrap().parse::<u32>().is_ok()).count()
    };
    kafka.save();
    assert_eq!([logs_in("east"), logs_in("west")], [2, 2]);

    let (east, one_by_one) = (kafka.folder.path("data/node-2-east"), "--set policy.throttle.per_host=1");
    let flags = format!("--drain 2:{} --set workloads.mail.replicas=2 --repair-only {one_by_one}", east.display());
    let (planned, _) = kafka.plan("--capacity disk=1Gi", &flags);
    kafka.script(&["--status"]).says("Waves done: 0 of 3.");
    kafka.script(&[]).says("Waves done: 3 of 3.");
    assert_eq!([logs_in("east"), logs_in("west")], [0, 5]);
    assert_eq!(kafka.describe(), (planned, vec![]));

    kafka.script(&["--rollback"]).says("Waves done: 0 of 3.");
    assert_eq!([logs_in("east"), logs_in("west")], [2, 2]);
    assert_eq!(kafka.order("read"), "900");
}
