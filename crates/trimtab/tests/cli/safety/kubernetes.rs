//! What a drain is expected to do is what an API server and scheduler of version 1.34 did with these objects.

use serde_json::{Value, json};

use super::Case;

const DRAIN: &str = "--drain n1 --repair-only";

fn case(name: &str) -> Case {
    Case::new(&format!("kubernetes/{name}")).import("kubernetes")
}

fn with_objects(case: Case, change: impl FnOnce(&mut Vec<Value>)) -> Case {
    let mut dump: Value = case.folder.read("dump.json").parse().unwrap();
    change(dump["items"].as_array_mut().unwrap());
    case.folder.write("dump.json", &dump.to_string());
    case.import("kubernetes")
}

#[test]
fn a_hard_spread_counts_a_cordoned_or_lost_zone() {
    let case = case("spread");
    case.plan(DRAIN).exits(1).says("(spread)");
    case.run("headroom cluster.yaml --survive topology.kubernetes.io/zone").exits(1).says("3 of 3 can't be lost");
    case.plan(&format!("{DRAIN} --add-hosts 1,like=n1")).exits(0);
    case.edit("dump.json", r#""maxSkew": 1"#, r#""maxSkew": 2"#).import("kubernetes").plan(DRAIN).exits(0);
}

#[test]
fn a_hard_spread_heeds_min_domains() {
    let case = case("mindomains");
    case.plan(DRAIN).exits(1).says("expects 3 values");
    case.edit("dump.json", r#""minDomains": 3"#, r#""minDomains": 2"#).import("kubernetes").plan(DRAIN).exits(0);
}

#[test]
fn a_drain_moves_only_its_own_pods_and_names_the_move_that_would_help() {
    let case = case("make-room");
    case.plan(DRAIN).exits(1).says("Moves that would help").says("makes room for default/big/");
    assert!(case.waves().is_empty());
    case.plan(&format!("{DRAIN} --set policy.stay_put=false")).exits(0).says("2 moves");
}

#[test]
fn a_node_attaches_no_more_volumes_than_its_csinode_allows() {
    let with_limit = |count: u32| {
        let drivers = json!([{"name": "disk.example", "allocatable": {"count": count}}]);
        let node = |name| json!({"kind": "CSINode", "metadata": {"name": name}, "spec": {"drivers": drivers}});
        with_objects(case("attach-limit"), |objects| objects.extend(["n1", "n2"].map(node)))
    };
    case("attach-limit").plan(DRAIN).exits(1).says("Not checked for volumes");
    with_limit(1).plan(DRAIN).exits(1).says("n2 has 0 of volumes/disk.example free");
    with_limit(2).plan(DRAIN).exits(0).says("✓ Safe plan");
}

#[test]
fn a_local_volume_is_not_on_a_copy_of_its_node() {
    case("local-volume").plan(&format!("{DRAIN} --add-hosts 1,like=n1")).exits(1).says("(selector)");
}

#[test]
fn local_data_stops_a_drain_until_the_flag_is_given() {
    let case = case("emptydir");
    case.plan(DRAIN).exits(1).says("emptyDir").says("hostPath").says("--delete-emptydir-data");
    case.import("kubernetes --delete-emptydir-data").plan(DRAIN).exits(0).says("2 moves");
}

#[test]
fn a_budget_blocks_a_drain_and_never_a_failure() {
    for (name, cause) in [("pdb-zero", "allows no disruption"), ("pdb-twice", "evicts no pod that has two")] {
        let case = case(name);
        case.plan(DRAIN).exits(1).says(cause);
        case.plan("--fail n1 --repair-only").exits(0).says("1 move");
    }
}

#[test]
fn a_spent_budget_is_among_the_fixes() {
    let explain = format!("explain cluster.yaml {DRAIN} --for default/db");
    case("pdb-zero").run(&explain).exits(1).says("--set policy.budgets.default/db=1");
}

#[test]
fn a_wave_takes_no_more_pods_than_their_budget_allows() {
    let case = case("pdb-one");
    case.plan(DRAIN).exits(0).says("3 moves in 3 waves");
    case.run("check cluster.yaml --plan plan.json").exits(0);
    let mut plan: Value = case.folder.read("plan.json").parse().unwrap();
    plan["waves"] = json!([case.waves().concat()]);
    case.folder.write("plan.json", &plan.to_string());
    case.run("check cluster.yaml --plan plan.json").exits(1).says("budget");
}

#[test]
fn a_running_pod_stays_on_a_node_that_was_tainted_since() {
    let case = case("noschedule");
    case.plan(DRAIN).exits(0);
    assert_eq!(case.steps("workload"), ["default/web"]);
}

#[test]
fn a_rolling_restart_drains_each_batch() {
    let answer = case("pdb-one").run("maintenance cluster.yaml --evacuate --format json").exits(0).json();
    assert_eq!(answer["batches"], json!([["n1"], ["n2"]]));
    assert_eq!(answer["plans"][0]["summary"]["waves"], 3);
    case("pdb-zero").run("maintenance cluster.yaml --evacuate").exits(1).says("allows no disruption");
}

/// Three nodes in two zones, with the pods of `x` and `y` kept apart by a label.
fn kept_apart(by: &str, y: &str, assignment: &str) -> Case {
    let case = Case::new("kubernetes/spread");
    let hosts = "[{name: a, labels: {zone: a}}, {name: a2, labels: {zone: a}}, {name: b, labels: {zone: b}}]";
    let workloads =
        format!("[{{name: x, stateless: true, groups: [g]}}, {{name: y, stateless: true, groups: [g], {y}}}]");
    let rest = format!("groups: [{{name: g, by: {by}}}], workloads: {workloads}, assignment: {assignment}");
    case.folder.write("cluster.yaml", &format!("{{policy: {{goal: fit, stay_put: true}}, hosts: {hosts}, {rest}}}"));
    case
}

#[test]
fn a_pod_does_not_arrive_in_a_domain_that_is_over_its_cap_already() {
    let case = kept_apart("zone", "partitions: 2", "{x: {0: [a]}, y: {0: [a2], 1: [b]}}");
    case.plan("").exits(0);
    case.plan("--drain a").exits(1).says("(group)");
    let step = json!({"op": "move", "workload": "x", "partition": "0", "from": "a", "to": "a2", "why": "state"});
    let assignment = json!({"x": {"0": ["a2"]}, "y": {"0": ["a2"], "1": ["b"]}});
    case.folder.write("plan.json", &json!({"version": 1, "waves": [[step]], "assignment": assignment}).to_string());
    case.run("check cluster.yaml --drain a --plan plan.json").exits(1).says("over the limit of 1");
}

#[test]
fn a_placement_that_the_scheduler_might_miss_is_not_called_safe() {
    let case = kept_apart("host", "require: {host: [a, b]}", "{x: {0: [b]}, y: {0: [b]}}");
    case.plan("--fail b").exits(0).says("not fully checked").says("the room that y/0 needs");
    case.run("check cluster.yaml --plan plan.json").exits(0).says("Not checked for order");
    case.run("headroom cluster.yaml --survive host").exits(0).says("Not checked for order: if b is lost");
    let case = kept_apart("host", "priority: 0", "{x: {0: [b]}, y: {0: [b]}}");
    case.plan("--fail b").exits(0).says("✓ Safe plan");
}

#[test]
fn a_pending_pod_is_explained_by_what_keeps_it_pending() {
    let big = case("pending-big");
    for name in ["shop/big", "shop/big-0"] {
        big.run(&format!("explain cluster.yaml --for {name}")).exits(1).says("0 of 2 hosts fit").says("move shop/web/");
    }
    case("pending-claim").run("explain cluster.yaml --for shop/redis").exits(1).says("the claim `d` has no volume");
}
