//! The exported script against a stand-in for Kafka's tools, which can be put in states that are slow to bring about.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use itertools::Itertools;

use super::run;
use crate::support::{Folder, Run};

const BEFORE: &str = "\
Topic: t Partition: 0 Leader: 1 Replicas: 1,2 Isr: 1,2
Topic: t Partition: 1 Leader: 1 Replicas: 1,2 Isr: 1,2
Topic: t Partition: 2 Leader: 2 Replicas: 2,3 Isr: 2,3
";

/// Two waves, which move t/0 and then t/1 from broker 1 to broker 3.
fn exported() -> Folder {
    let folder = Folder::with_cluster("");
    folder.write("topics.txt", BEFORE);
    folder.run("import kafka topics.txt --no-racks --capacity replicas=9 -o cluster.yaml").exits(0);
    folder.run("plan cluster.yaml --replace 1=3 --set policy.throttle.per_wave=1 -o plan.json").exits(0);
    folder.run("export kafka cluster.yaml plan.json --throttle 1Mi -o moves").exits(0).says("wave 2: 1 partition");
    fs::create_dir(folder.path("the tools")).unwrap();
    let stand_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/kafka/stand-in.sh");
    for tool in ["topics", "reassign-partitions", "leader-election", "log-dirs"] {
        symlink(&stand_in, folder.path(&format!("the tools/kafka-{tool}"))).unwrap();
    }
    folder
}

fn script(folder: &Folder, flags: &[&str]) -> Run {
    folder.write("calls.txt", "");
    let usual = ["--bootstrap-server=stand-in", "--tools", "the tools", "--poll", "0"];
    run(folder, &folder.path("moves/run.sh"), &[&usual, flags].concat())
}

/// The last run's calls that have a word, from the name of their file on.
fn calls(folder: &Folder, word: &str) -> Vec<String> {
    let calls = folder.read("calls.txt");
    calls.lines().filter(|call| call.contains(word)).map(|call| call.rsplit('/').next().unwrap().into()).collect_vec()
}

#[track_caller]
fn stops(run: Run, cause: &str) {
    let run = run.exits(1);
    assert!(run.stderr.contains(cause), "no {cause:?} in:\n{}", run.stderr);
}

fn after() -> String {
    BEFORE.replace("1,2", "3,2").replace("Leader: 1", "Leader: 3")
}

#[test]
fn it_goes_on_from_where_the_cluster_is_and_can_go_back() {
    let folder = exported();
    folder.write("verify.says", "Reassignment of partition t-0 is still in progress.");
    script(&folder, &["--until", "1"]).exits(0).says("0 of 1 partitions are done");
    assert_eq!(calls(&folder, "--execute"), ["wave-1.json --execute --throttle 1048576"]);
    script(&folder, &["--status"]).exits(0).says("Waves done: 1 of 2.");
    assert_eq!(calls(&folder, "").len(), 1);

    script(&folder, &["--throttle", "none"]).exits(0);
    assert_eq!(calls(&folder, "--execute"), ["wave-2.json --execute"]);
    assert_eq!(folder.read("topics.txt"), after());
    script(&folder, &[]).exits(0).says("Waves done: 2 of 2.");
    assert_eq!(calls(&folder, "--execute"), [""; 0]);

    script(&folder, &["--rollback"]).exits(0).says("Waves done: 0 of 2.");
    assert_eq!(folder.read("topics.txt"), BEFORE);
}

#[test]
fn a_replica_that_arrived_in_the_wrong_log_dir_is_asked_for_again() {
    let folder = exported();
    folder.write("topics.txt", &after());
    folder.write("wrong-dir", "");
    script(&folder, &["--throttle", "none"]).exits(0);
    assert_eq!(calls(&folder, "--execute"), ["wave-2.json --execute"]);
}

#[test]
fn a_drained_log_dir_that_holds_a_replica_is_a_failure() {
    let folder = exported();
    let dirs = |partition: &str| {
        let copies = format!(r#"[{{"partition":"{partition}","size":1,"offsetLag":0,"isFuture":false}}]"#);
        let dirs = format!(r#"[{{"partitions":{copies},"logDir":"/d 0"}},{{"partitions":[],"logDir":"/d1"}}]"#);
        format!(r#"{{"brokers":[{{"broker":4,"logDirs":{dirs}}}]}}"#)
    };
    let broker =
        "{name: '4', devices: [{name: /d 0, capacity: {disk: 9}, state: draining}, {name: /d1, capacity: {disk: 9}}]}";
    folder.write("more.yaml", &format!("hosts: [{broker}]"));
    folder.run("plan cluster.yaml more.yaml --repair-only -o plan.json").exits(0);
    folder.run("export kafka cluster.yaml more.yaml plan.json -o moves").exits(0);
    folder.write("log-dirs.txt", &dirs("new-0"));
    stops(script(&folder, &[]), r#"new/0 is in "/d 0" of broker 4"#);
    folder.write("log-dirs.txt", &dirs("new-0").replace("/d 0", "/d2"));
    script(&folder, &[]).exits(0);
}

#[test]
fn a_wave_in_flight_is_cancelled_or_taken_up_but_another_reassignment_is_not() {
    let folder = exported();
    let moving = |to| {
        BEFORE.replacen("1,2 Isr: 1,2", &format!("{to},2,1 Isr: 1,2 Adding Replicas: {to} Removing Replicas: 1"), 1)
    };
    folder.write("topics.txt", &moving(4));
    stops(script(&folder, &[]), "t/0 is being reassigned");
    folder.write("topics.txt", &moving(3));
    script(&folder, &["--rollback"]).exits(0);
    assert_eq!(calls(&folder, "--cancel"), ["rollback-1.json --cancel --preserve-throttles"]);
    assert_eq!(folder.read("topics.txt"), BEFORE);
    folder.write("topics.txt", &moving(3));
    script(&folder, &["--throttle", "5"]).exits(0);
    assert_eq!(calls(&folder, "--execute")[0], "wave-1.json --execute --additional --throttle 5");
    assert_eq!(folder.read("topics.txt"), after());
}

#[test]
fn a_cluster_that_has_changed_since_the_import_is_left_alone() {
    let folder = exported();
    for (now, cause) in [
        (BEFORE.replace("1 Leader: 1 Replicas: 1,2", "1 Leader: 1 Replicas: 2,1"), "t/1 is on 2,1"),
        (BEFORE.replace("Topic: t", "Topic: u"), "t/0 is gone"),
        (BEFORE.replace("2,3", "2,4"), "t/2 is on 2,4, not 2,3"),
    ] {
        folder.write("topics.txt", &now);
        stops(script(&folder, &[]), cause);
        assert_eq!(calls(&folder, "").len(), 1);
    }
    script(&folder, &["--allow-drift"]).exits(0).says("Waves done: 2 of 2.");
}

#[test]
fn another_plan_in_the_same_folder_starts_from_its_own_first_wave() {
    let folder = exported();
    script(&folder, &[]).exits(0);
    folder.run("import kafka topics.txt --rack 2=a --rack 3=b --capacity replicas=9 -o cluster.yaml").exits(0);
    folder.run("plan cluster.yaml --set workloads.t.replicas=1 --set policy.goal=fit -o plan.json").exits(0);
    folder.run("export kafka cluster.yaml plan.json -o moves").exits(0).says("files of another plan");
    script(&folder, &[]).exits(0).says("Wave 1 of 1");
    assert!(!folder.read("topics.txt").contains(','));
}

#[test]
fn it_stops_on_a_failure_even_if_the_tool_exits_with_0() {
    for (file, cause) in [("execute.says", "refused"), ("mismatch", "doesn't match"), ("no-election", "election")] {
        let folder = exported();
        folder.write(file, "Unknown broker id 3");
        stops(script(&folder, &[]), cause);
        assert_eq!(calls(&folder, "wave-2"), [""; 0]);
        let _ = fs::remove_file(folder.path(file));
        script(&folder, &[]).exits(0);
        assert_eq!(folder.read("topics.txt"), after());
    }
}

#[test]
fn a_stale_description_after_a_wave_is_asked_for_again() {
    let folder = exported();
    // The stand-in gives this once, when the wave is done.
    folder.write("stale", &BEFORE.replacen("Replicas: 1,2", "Replicas: 3,2,1", 1));
    script(&folder, &[]).exits(0).says("Waves done: 2 of 2.");
    assert!(!folder.path("stale").exists() && !folder.path("topics.says").exists());
}

#[test]
fn it_fails_at_the_end_if_steps_stay_blocked_by_a_stopped_broker() {
    let folder = exported();
    let text = folder.read("moves/run.sh");
    folder.write("moves/run.sh", &text.replace("\nhere=", "\nundone=1\nhere="));
    script(&folder, &["--until", "1"]).exits(0);
    stops(script(&folder, &[]), "Kafka can't take");
    script(&folder, &["--dry-run"]).exits(0);
}

#[test]
fn it_fails_at_the_end_if_the_drained_broker_is_not_empty() {
    let folder = exported();
    folder.write("topics.txt", &format!("{BEFORE}Topic: late Partition: 7 Leader: 1 Replicas: 1 Isr: 1\n"));
    stops(script(&folder, &[]).says("Waves done: 2 of 2."), "late/7 is on broker 1");

    folder.write("topics.txt", BEFORE);
    folder.run("plan cluster.yaml --drain 1 --repair-only --set hosts.3.capacity.replicas=2 -o plan.json").exits(1);
    folder.run("export kafka cluster.yaml plan.json -o moves").exits(1);
    stops(script(&folder, &[]).says("Waves done: 1 of 1."), "is on broker 1");
}

#[test]
fn every_tool_gets_the_client_settings_under_the_flag_that_it_knows() {
    let folder = exported();
    folder.write("my client", "");
    script(&folder, &["--command-config", "my client"]).exits(0);
    let calls = folder.read("calls.txt");
    for call in calls.lines().filter(|call| !call.contains("--help")) {
        let flag = if call.starts_with("leader-election") { "--admin.config" } else { "--command-config" };
        assert!(call.contains(&format!("{flag} my client")), "{call}");
    }
    script(&folder, &["--throttle", "50MB"]).refuses_for(&["--throttle"]);
    script(&folder, &["--tools", "nowhere"]).refuses_for(&["nowhere/kafka-topics"]);
}

#[test]
fn it_passes_shellcheck() {
    run(&exported(), Path::new("shellcheck"), &["moves/run.sh"]).exits(0);
}
