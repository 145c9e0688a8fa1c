//! The goal `cost`, plans without waves, and the ROADEF files.

use serde_json::json;

use crate::support::Folder;

/// Two resources, the first transient; three machines; two services; three processes; one balance term.
const MODEL: &str = "2  1 10  0 1
3  0 0 10 10 4 10 0 1 2   0 1 10 10 4 10 1 0 2   1 2 10 10 9 10 2 2 0
2  2 0  1 1 0
3  0 4 1 1  0 1 1 1  1 3 1 5
1  0 1 2 1
1 2 3";

fn instance(model: &str, assignment: &str) -> Folder {
    let folder = Folder::with_cluster("");
    folder.write("model.txt", model);
    folder.write("start.txt", assignment);
    folder
}

#[test]
fn the_example_cools_its_hot_host_within_the_zone() {
    let folder = Folder::with_example("costs.yaml");
    folder.run("plan cluster.yaml").exits(0).says("Over target").says("Total");
    let plan = folder.run("plan cluster.yaml --format json").json();
    let (before, after) = (&plan["summary"]["cost_before"], &plan["summary"]["cost_after"]);
    assert_eq!([&before["over_target"], &after["over_target"], &after["routes"]], [100, 0, 0]);
    assert_eq!(plan["assignment"]["database"]["0"], json!(["a1"]));
}

#[test]
fn a_price_or_a_target_that_would_have_no_effect_is_refused() {
    let folder = Folder::with_example("costs.yaml");
    for (amendment, cause) in [
        ("policy: {goal: balance}", "prices have no effect under the goal `balance`"),
        ("policy: {prices: {move_cost: 1}}", "a target for `cpu` has no effect"),
        ("policy: {prices: {over_target: {cpu: -1}}}", "expected a price from 0"),
        (
            "policy: {prices: {over_target: {cpu: 1}, routes: {by: zone, to: [a], from: {a: [0]}}}}",
            "moves from the zone `b` have no price",
        ),
        ("workloads: [{name: shop, depends_on: [{workload: databse, by: zone}]}]", "did you mean `database`?"),
        ("workloads: [{name: shop, depends_on: [{workload: database, by: rack}]}]", "has no label `rack`"),
    ] {
        folder.write("more.yaml", amendment);
        folder.run("plan cluster.yaml more.yaml").refuses_for(&[cause]);
    }
}

#[test]
fn a_plan_without_waves_says_so_wherever_it_is_shown() {
    let folder = Folder::with_example("costs.yaml");
    folder.run("plan cluster.yaml --no-waves -o plan.json").exits(0).says("No order is proven");
    let plan: serde_json::Value = serde_json::from_str(&folder.read("plan.json")).unwrap();
    assert_eq!((&plan["waves"], &plan["summary"]["end_state_only"]), (&json!([]), &json!(true)));
    folder.run("check cluster.yaml --plan plan.json").exits(0).says("No order is proven");
    assert_eq!(folder.run("check cluster.yaml --plan plan.json --format json").json()["end_state_only"], true);
}

#[test]
fn an_instance_is_imported_planned_and_exported() {
    let folder = instance(&MODEL.replace('\n', "\r\n"), "\u{feff}0 1 0\r\n");
    folder.run("import roadef model.txt start.txt -o instance.json").exits(0);
    let plan = folder.run("plan instance.json --no-waves --format json -o plan.json").exits(0).json();
    // Three over target at 10 and 19 stranded; then 17 stranded, and a move of 1 + 2 + 6.
    assert_eq!([&plan["summary"]["cost_before"]["total"], &plan["summary"]["cost_after"]["total"]], [49, 26]);
    folder.run("export roadef instance.json plan.json -o out").exits(0);
    assert_eq!(folder.read("out/solution.txt"), "2 1 0\n");
}

#[test]
fn a_damaged_instance_is_refused_with_its_place() {
    for (model, assignment, causes) in [
        (MODEL, "0 1", ["start.txt:1:3", "ends here"]),
        (MODEL, "0 1 3", ["start.txt:1:5", "a number below 3"]),
        (MODEL, "0 1 0 0", ["start.txt:1:7", "expected the end"]),
        ("2 1 ten", "0", ["model.txt:1:5", "a resource's weight"]),
    ] {
        instance(model, assignment).run("import roadef model.txt start.txt -o instance.json").refuses_for(&causes);
    }
    instance(MODEL, "0 1 0").run("import roadef model.txt start.txt -o model.txt").refuses_for(&["overwrite"]);
}
