//! `plan`: its files, flags and exit statuses.

use crate::support::{Folder, LOPSIDED, Run};

#[test]
fn the_written_plan_is_the_one_that_json_prints() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml -o plan.json").exits(0).says("The plan is in plan.json");
    assert_eq!(folder.run("plan cluster.yaml --format json --threads 1").exits(0).stdout, folder.read("plan.json"));
    assert_eq!(folder.run("plan cluster.yaml -o -").exits(0).stdout, folder.read("plan.json"));
}

#[test]
fn the_summary_leads_with_the_verdict_and_shows_the_change() {
    let run = Folder::with_cluster(LOPSIDED).run("plan cluster.yaml").exits(0);
    assert!(run.stdout.starts_with("✓ Safe plan: 1 move in 1 wave."), "{}", run.stdout);
    run.says("75% →  38%").says("a → b").says("to even out the load");
}

#[test]
fn a_partial_plan_is_written_and_exits_1_with_the_reason() {
    let folder = Folder::with_cluster(&LOPSIDED.replace("partitions: 2", "partitions: 5"));
    folder.run("plan cluster.yaml -o plan.json").exits(1).says("1 replica is missing").says("capacity");
    folder.run("check cluster.yaml --plan plan.json").exits(0);
}

#[test]
fn flags_hold_back_optional_moves() {
    let folder = Folder::with_cluster(LOPSIDED);
    for (flag, moves) in [("--effort quick", 1), ("--repair-only", 0), ("--max-moves 0", 0)] {
        let plan = folder.run(&format!("plan cluster.yaml --format json {flag}")).exits(0).json();
        assert_eq!(plan["summary"]["moves"], moves, "{flag}");
    }
}

#[test]
fn standard_input_amends_an_earlier_file() {
    let folder = Folder::with_cluster(LOPSIDED);
    let run = Run::finish(folder.spawn("plan cluster.yaml - --format json"), "hosts: [{name: a, state: draining}]");
    assert_eq!(run.exits(0).json()["assignment"]["web"], serde_json::json!({"0": ["b"], "1": ["b"]}));
}

#[test]
fn standard_input_is_not_read_twice() {
    Folder::with_cluster(LOPSIDED).run("plan - -").refuses_for(&["only once"]);
}

#[test]
fn bad_input_names_its_place_and_leaves_the_old_plan() {
    let folder = Folder::with_cluster(&LOPSIDED.replace("resources", "resourses"));
    folder.write("plan.json", "the old plan");
    folder.run("plan cluster.yaml -o plan.json").refuses_for(&["cluster.yaml:6", "resourses", "resources"]);
    folder.run("plan missing.yaml -o new.json").refuses_for(&["missing.yaml"]);
    assert_eq!((folder.read("plan.json").as_str(), folder.file_count()), ("the old plan", 2));
}

#[test]
fn a_cluster_file_is_never_overwritten() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml -o ./cluster.yaml").refuses_for(&["overwrite", "cluster.yaml"]);
    assert_eq!(folder.read("cluster.yaml"), LOPSIDED);
}

#[test]
fn a_plan_file_may_be_replaced_by_the_plan_that_carries_on_from_it() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("plan cluster.yaml -o plan.json").exits(0);
    folder.run("plan cluster.yaml plan.json -o plan.json").exits(0).says("Nothing to do");
}

#[test]
fn an_unwritable_plan_file_is_noticed_before_the_cluster_is_even_parsed() {
    let folder = Folder::with_cluster("hosts: [");
    folder.run("plan cluster.yaml -o nowhere/plan.json").refuses_for(&["can't write nowhere/plan.json"]);
    folder.run("plan cluster.yaml -o .").refuses_for(&["directory"]);
}

#[test]
fn deleting_data_takes_a_flag() {
    let folder = Folder::with_cluster(&LOPSIDED.replace("partitions: 2", "partitions: 1"));
    folder.run("plan cluster.yaml").refuses_for(&["--allow-delete"]);
    assert_eq!(folder.run("plan cluster.yaml --allow-delete --format json").exits(0).json()["summary"]["drops"], 1);
}

#[test]
fn a_plan_is_bounded_by_bytes_or_by_time_and_records_its_cap() {
    let lists = (0..20).map(|partition| format!("'{partition}': [a]")).collect::<Vec<_>>().join(", ");
    let folder = Folder::with_cluster(&format!(
        "policy: {{move_cost: disk}}
hosts: [{{name: a, capacity: {{disk: 1Ti}}}}, {{name: b, capacity: {{disk: 1Ti}}}}]
workloads: [{{name: t, partitions: 20, resources: {{disk: 6Gi}}}}]
assignment: {{t: {{{lists}}}}}"
    ));
    let moves = |flags: &str| {
        folder.run(&format!("plan cluster.yaml -o plan.json --format json {flags}")).exits(0).json()["summary"]["moves"]
            .clone()
    };
    assert_eq!(moves("--max-bytes 20Gi"), 3);
    folder.run("check cluster.yaml --plan plan.json").exits(0).says("policy.max_move_cost");
    // Each copy takes a minute.
    assert_eq!(moves("--finish-within 5min30s --throttle 102.4Mi"), 5);
    assert_eq!(moves("--finish-within 1h --throttle 102.4Mi"), 10);
    folder
        .run("plan cluster.yaml --drain a --finish-within 5min --throttle 102.4Mi")
        .exits(1)
        .says("! It takes about 2");
    folder
        .run("plan cluster.yaml --set policy.move_cost=replicas --max-bytes 1Gi")
        .refuses_for(&["needs the sizes of replicas"]);
}
