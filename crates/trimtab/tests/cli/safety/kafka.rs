use serde_json::json;

use super::Case;

const SMALL: &str = "kafka --capacity disk=1000Gi";

fn case(name: &str) -> Case {
    Case::new(&format!("kafka/{name}"))
}

#[test]
fn a_drain_needs_room_that_is_really_there() {
    for (name, lack, enough) in [
        ("full-disk", "2 has 350 GiB of disk free", "disk=1000Gi --headroom 0"),
        ("failed-dir", "/d1 has 125 GiB of disk free", "disk=1700Gi"),
        ("stray-copy", "2 has 50 GiB of disk free", "disk=1500Gi"),
        ("jbod", "no device of 2 has room: at best /d1 has 175 GiB of disk free", "disk=2000Gi"),
    ] {
        let case = case(name).import(SMALL);
        case.plan("--drain 1").exits(1).says(lack);
        case.export("kafka").exits(1).says("The goal is not reached");
        assert!(!case.folder.path("out/wave-1.json").exists(), "{name}");

        let case = case.import(&format!("kafka --capacity {enough}"));
        case.plan("--drain 1 --repair-only").exits(0).says("✓ Safe plan");
        case.export("kafka").exits(0);
    }
}

#[test]
fn a_later_file_gives_up_the_headroom_only_by_name() {
    let case = case("full-disk").import(SMALL);
    for (limits, status) in [("{replicas: 0.9}", 1), ("{disk: 1}", 0), ("{disk: null}", 0)] {
        case.folder.write("rules.yaml", &format!("policy: {{max_utilization: {limits}}}"));
        case.plan("rules.yaml --drain 1").exits(status);
    }
}

#[test]
fn a_wave_names_the_log_dir_that_has_room_and_never_one_that_has_failed() {
    let case = case("jbod").edit("dirs.txt", r#""t-2", "size": 268435456000"#, r#""t-2", "size": 1"#).import(SMALL);
    case.plan("--drain 1 --repair-only").exits(0);
    case.export("kafka").exits(0);
    assert!(case.folder.read("out/wave-1.json").contains(r#""replicas":[2],"log_dirs":["/d2"]"#));
    assert!(case.folder.read("out/rollback-1.json").contains(r#""log_dirs":["/d1"]"#));

    let more = "--set workloads.t.shared_storage=true --repair-only --fail 1:/d1";
    case.plan(&format!("{more} --drain 1")).exits(0);
    case.export("kafka").exits(0);
    assert!(!case.folder.read("out/rollback-1.json").contains("log_dirs"));
    case.plan(more).exits(0);
    case.export("kafka").refuses_for(&["can't copy from a failed log dir"]);
}

#[test]
fn no_step_counts_on_room_that_a_stopped_broker_keeps_from_being_made() {
    let case = case("blocked-room").import("kafka --capacity disk=1000Gi --headroom 0");
    case.plan("rules.yaml --drain 1").exits(1);
    assert!(case.waves().is_empty());

    // A file that doesn't know of Kafka's refusal gets the plan, and the export's own check stops it.
    case.plan("rules.yaml --drain 1 --set policy.wait_for_offline=false").exits(0);
    case.run("export kafka cluster.yaml rules.yaml plan.json -o out").refuses_for(&["the rest is not safe"]);
}

#[test]
fn the_export_waits_for_racks_and_sizes() {
    let case = case("racks");
    let drain = |files_and_flags: &str| {
        case.run(&format!("import kafka {files_and_flags} -o cluster.yaml")).exits(0);
        case.plan("--drain 3").exits(0)
    };
    drain("topics.txt").says("! Plan that is not fully checked").says("Not checked for racks");
    case.export("kafka").refuses_for(&["not checked for racks", "not checked for disk", "--no-racks"]);
    case.export("kafka --accept-unchecked disk").refuses_for(&["not checked for racks"]);
    assert!(!case.folder.path("out").exists());
    case.export("kafka --accept-unchecked disk,racks").exits(0).says("you have accepted");

    drain("topics.txt --capacity replicas=100 --rack 1=a --rack 2=b --rack 3=c --rack 4=a --rack 5=b");
    case.export("kafka").refuses_for(&["the rack of broker 6"]);

    for facts in ["--no-racks", "brokers.txt"] {
        drain(&format!("topics.txt {facts} --capacity replicas=100")).says("✓ Safe plan");
        case.export("kafka").exits(0);
    }
    assert_eq!(case.steps("to"), ["6"; 3], "the other broker of that rack");
    case.run("import kafka topics.txt brokers.txt --no-racks").refuses_for(&["has a rack"]);
}

#[test]
fn a_rack_that_differs_only_in_case_is_refused() {
    let case = case("racks").import(SMALL);
    case.run("import kafka topics.txt brokers.txt --rack 1=A").refuses_for(&["--rack 1=A", "the rack `a`"]);
    case.folder.write("rules.yaml", "hosts: [{name: 1, labels: {rack: A}}]");
    case.plan("rules.yaml").refuses_for(&["rack `A` differs only in case", "rules.yaml:1"]);
    case.edit("rules.yaml", "A", "b").plan("rules.yaml").exits(0);
}

#[test]
fn the_export_of_a_partial_plan_fails() {
    let case = case("partial").import("kafka --capacity replicas=4");
    case.plan("--drain 1 --repair-only").exits(1).says("orders/2 is on draining host 1");
    case.export("kafka").exits(1).says("wave-1.json").says("The goal is not reached");
}

#[test]
fn placement_constraints_keep_a_topic_in_its_racks() {
    let case = case("placement-constraints").import(SMALL);
    case.plan("--repair-only").exits(0);
    assert!(case.waves().is_empty());
    case.plan("--drain 1").exits(1).says("(selector)");
}

#[test]
fn unequal_placement_constraints_become_rules_and_pin_nothing() {
    let case = case("placement-constraints")
        .edit("topics.txt", r#""north"}}"#, r#""north"}},{"count":1,"constraints":{"rack":"south"}}"#)
        .edit("topics.txt", "ReplicationFactor: 2", "ReplicationFactor: 3")
        .edit("topics.txt", "1,2", "1,2,3")
        .edit("topics.txt", "2,1", "2,1,3")
        .import("kafka --capacity replicas=9 --capacity disk=10Ti");
    case.plan("--drain 3 --repair-only").exits(0);
    assert_eq!(case.steps("to"), ["4", "4"]);
    case.plan("--drain 1").exits(1).says("placement-1-in-south");
}

#[test]
fn kcats_text_and_json_are_read_alike() {
    let case = case("kcat").import(SMALL);
    let from_text = case.folder.read("cluster.yaml");
    assert!(from_text.contains(r#""1": ["2", {host: "1", lagging: true}]"#), "{from_text}");
    let ids = |ids: &[u32]| ids.iter().map(|id| json!({"id": id})).collect::<Vec<_>>();
    let partitions = json!([
        {"partition": 0, "leader": 1, "replicas": ids(&[1, 2]), "isrs": ids(&[1, 2])},
        {"partition": 1, "leader": 2, "replicas": ids(&[2, 1]), "isrs": ids(&[2])},
    ]);
    let topics = json!([{"topic": "mail", "partitions": partitions}]);
    case.folder
        .write("kcat.json", &json!({"controllerid": 1, "brokers": ids(&[1, 2, 3]), "topics": topics}).to_string());
    let import = case.run(&format!("import {SMALL} kcat.json -o cluster.yaml"));
    import.exits(0).says("3 hosts, 1 workload and 4 placed replicas");
    assert_eq!(case.folder.read("cluster.yaml"), from_text);
}
