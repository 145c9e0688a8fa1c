//! What may go wrong in the middle of a run.

use std::process::Child;

use super::harness::{Kafka, LATEST, Lists, THREE};
use super::live::RUN;
use crate::support::{Folder, Run, signal};

/// Broker 2 is to be drained into broker 4. An operator has set rate limits of their own, which are given too.
fn scene(version: &str) -> (Kafka, Lists, String) {
    let mut kafka = Kafka::start_in(Folder::with_cluster(""), version, false);
    kafka.orders(&["start 2 b", "start 3 a", "start 4 b", "create orders 2,1=4000 1,2=4000", "create other 1=10"]);
    kafka.orders(&[
        "set broker 1 follower.replication.throttled.rate 777777",
        "set topic orders leader.replication.throttled.replicas 0:3",
    ]);
    let (planned, limits) = (kafka.plan_live("--sample 0s", "--drain 2 --repair-only"), kafka.order("limits"));
    (kafka, planned, limits)
}

/// Starts a run that would take minutes, and waits for its copies.
fn start_slowly(kafka: &mut Kafka, flags: &str) -> Child {
    let run = kafka.folder.spawn(&kafka.at(&format!("{RUN} --throttle 20Ki {flags}")));
    kafka.comes_to(true, |kafka| kafka.lists().values().any(|list| list.ends_with('*')));
    run
}

fn a_killed_run_is_resumed_and_the_limits_before_it_are_put_back(version: &str) {
    let (mut kafka, planned, limits) = scene(version);
    let before = kafka.lists();
    let interrupted = start_slowly(&mut kafka, "");
    kafka.trimtab(RUN).exits(2).warns("another run of trimtab is at work");
    assert!(kafka.lists().values().any(|list| list.ends_with('*')), "the rate limit doesn't hold");
    signal(&interrupted, "INT");
    Run::finish(interrupted, "").exits(1).says("Interrupted").says("Cancelled 2 changes");
    kafka.ends_with(&before, &limits);

    let mut killed = start_slowly(&mut kafka, "");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    kafka.trimtab("import kafka --sample 0s").exits(0).warns("a run of trimtab has not ended");
    // Later releases must read these records.
    let left = kafka.order("limits");
    assert!(left.contains(" :leader.replication.throttled.rate=20480"), "{left}");
    assert!(left.contains("trimtab-run|saved|broker|1|follower.replication.throttled.rate|"), "{left}");
    kafka.trimtab(RUN).exits(0).says("Another run has changed settings");
    kafka.ends_with(&planned, &limits);
    assert_eq!(kafka.order("read"), "8010");
}

#[test]
fn a_killed_run_is_resumed_on_kafka_4() {
    a_killed_run_is_resumed_and_the_limits_before_it_are_put_back(LATEST);
}

#[test]
fn a_killed_run_is_resumed_on_kafka_3() {
    a_killed_run_is_resumed_and_the_limits_before_it_are_put_back(THREE);
}

#[test]
fn a_broker_that_stops_or_someone_elses_reassignment_is_a_clear_stop() {
    let (mut kafka, _, limits) = scene(LATEST);
    let mut lists = kafka.lists();
    let run = start_slowly(&mut kafka, "--patience 4s");
    kafka.order("stop 4");
    Run::finish(run, "").exits(1).warns("Holding back").says("Stopped with 0 of").says("host 4 is not running");
    kafka.order("start 4 b");
    kafka.ends_with(&lists, &limits);

    let run = start_slowly(&mut kafka, "");
    kafka.order("reassign other 0 3");
    Run::finish(run, "").exits(1).says("other/0 is on 3, where the plan has it on 1");
    lists.insert("other/0".into(), "3".into());
    kafka.ends_with(&lists, &limits);

    // The drained broker is then lost for good.
    kafka.order("stop 2");
    let planned = kafka.plan_live("--sample 0s --down 2", "--repair-only");
    kafka.trimtab(RUN).exits(0);
    kafka.ends_with(&planned, &limits);
    assert_eq!(kafka.order("read"), "8010");
}

#[test]
fn the_copies_of_a_killed_run_keep_their_rate_limit_while_another_plan_runs() {
    let (mut kafka, planned, limits) = scene(LATEST);
    kafka.folder.run("plan cluster.yaml --set workloads.other.replicas=2 --repair-only -o other.json").exits(0);
    let mut killed = start_slowly(&mut kafka, "");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let other = kafka.trimtab("run kafka cluster.yaml other.json --yes --allow-drift --patience 2s");
    other.exits(1).says("someone else is moving orders/").says("is still being copied");
    assert!(kafka.order("limits").contains("orders:follower.replication.throttled.replicas=0:4,1:4"));
    kafka.trimtab(RUN).exits(0);
    kafka.ends_with(&planned, &limits);
}

#[test]
fn a_deleted_topic_is_skipped_and_a_new_one_on_the_drained_broker_is_named() {
    let (mut kafka, ..) = scene(LATEST);
    let run = start_slowly(&mut kafka, "");
    kafka.orders(&["create late 2=5", "delete orders"]);
    Run::finish(run, "")
        .exits(1)
        .says("2 still holds 1 replica, such as that of late/0")
        .says("Skipped 2 deleted partitions");
    let lists = [("late/0".into(), "2".into()), ("other/0".into(), "1".into())].into();
    kafka.ends_with(&lists, "1:follower.replication.throttled.rate=777777");
}
