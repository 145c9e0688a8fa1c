//! Each example does what its opening comment says.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{self, Folder};

fn plan(example: &str, status: i32) -> Value {
    Folder::with_example(example).run("plan cluster.yaml --format json").exits(status).json()
}

fn steps(plan: &Value) -> impl Iterator<Item = &Value> {
    plan["waves"].as_array().unwrap().iter().flat_map(|wave| wave.as_array().unwrap())
}

fn hosts_of<'a>(plan: &'a Value, workloads: &[&str]) -> BTreeSet<&'a str> {
    let partitions = workloads.iter().flat_map(|&workload| plan["assignment"][workload].as_object().unwrap().values());
    partitions.flat_map(|hosts| hosts.as_array().unwrap()).map(|host| host.as_str().unwrap()).collect()
}

#[test]
fn every_example_gets_a_safe_plan_that_leaves_no_more_to_do() {
    for example in fs::read_dir(support::examples()).unwrap() {
        let name = example.unwrap().file_name().into_string().unwrap();
        if !name.ends_with(".yaml") {
            continue;
        }
        let folder = Folder::with_example(&name);
        folder.run("plan cluster.yaml -o plan.json").says("Steps");
        folder.run("check cluster.yaml --plan plan.json").exits(0);
        assert_eq!(steps(&folder.run("plan cluster.yaml plan.json --format json").json()).count(), 0, "{name}");
    }
}

#[test]
fn growth_ends_within_tolerance_by_moves_to_the_new_hosts() {
    let plan = plan("grow.yaml", 0);
    let targets: BTreeSet<_> = steps(&plan).filter_map(|step| step["to"].as_str()).collect();
    assert_eq!(targets, ["a2", "b2", "c2"].into());
    for resource in ["disk", "leaders"] {
        assert!(plan["summary"]["imbalance_after"][resource].as_f64().unwrap() <= 0.1, "{resource}");
    }
}

#[test]
fn a_drain_makes_room_before_it_moves_the_database() {
    let plan = plan("drain.yaml", 0);
    let position = |workload| steps(&plan).position(|step| step["workload"] == workload).unwrap();
    assert!(position("mail") < position("database"));
    assert!(!hosts_of(&plan, &["database", "wiki"]).contains("hv1"));
    assert_eq!(plan["summary"]["moves"], 3);
}

#[test]
fn after_the_loss_of_a_zone_only_the_ledger_stays_broken() {
    let plan = plan("lose-a-zone.yaml", 1);
    assert!(hosts_of(&plan, &["users", "web"]).iter().all(|host| !host.starts_with('c')));
    let trouble = format!("{}{}", plan["unplaced"], plan["violations"]);
    assert!(trouble.contains("ledger") && !trouble.contains("users"), "{trouble}");
}

#[test]
fn the_shop_gets_hosts_of_its_own() {
    let plan = plan("shared.yaml", 0);
    let (checkout, catalog) = (hosts_of(&plan, &["checkout"]), hosts_of(&plan, &["catalog"]));
    let others = hosts_of(&plan, &["training", "batch", "accounts", "metrics"]);
    assert_eq!((checkout.len(), catalog.len()), (2, 1));
    assert!(checkout.is_disjoint(&catalog) && checkout.is_disjoint(&others) && catalog.is_disjoint(&others));
    Folder::with_example("shared.yaml").run("plan cluster.yaml").says("3 hosts of at most 3").says("2 hosts of 2");
}
