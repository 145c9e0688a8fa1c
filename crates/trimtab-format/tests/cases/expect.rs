//! Compares a plan with what its case expects. Figures are counted from the steps and their result, not the summary.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use trimtab_core::{Plan, Planner, ReplicaState, UsageBy};

use crate::{Checked, ensure};

/// `result` holds the cluster that the plan leaves.
pub fn check(expect: &Value, plan: &Plan, summary: &Value, result: &Planner) -> Checked {
    let figures = figures(plan, result)?;
    for key in ["moves", "adds", "drops", "leads", "waves"] {
        ensure(summary[key] == figures[key], format!("the summary has {} {key}, not {}", summary[key], figures[key]))?;
    }
    let mut expect = expect.as_object().cloned().ok_or("the case expects nothing")?;
    expect.entry("status").or_insert(json!("ok"));
    for (key, wanted) in &expect {
        let (seen, holds) = match key.as_str() {
            "hosts_of" => each_entry(wanted, |name| json!(hosts_of(plan, name))),
            "counts" if wanted.is_object() => each_entry(wanted, |host| json!(count_on(plan, host))),
            "devices" => each_entry(wanted, |place| json!(count_on_device(plan, place))),
            "reason" => {
                let rules = plan.unplaced.iter().flat_map(|entry| &entry.reasons).map(|reason| &*reason.rule);
                (rules.clone().unique().collect(), rules.into_iter().any(|rule| wanted == rule))
            }
            _ => {
                figures.get(key).map(|seen| (seen.clone(), matches(seen, wanted))).ok_or(format!("no figure {key}"))?
            }
        };
        ensure(holds, format!("{key} is {seen}, not {wanted}"))?;
    }
    Ok(())
}

fn figures(plan: &Plan, result: &Planner) -> Checked<Value> {
    let count = |op: &str| plan.steps().filter(|step| step.op.as_str() == op).count();
    let hosts = &result.cluster().hosts;
    let in_use = hosts.iter().filter(|host| count_on(plan, &host.name) > 0).collect_vec();
    Ok(json!({
        "status": plan.status.as_str(),
        "moves": count("move"),
        "adds": count("add"),
        "drops": count("drop"),
        "leads": count("lead"),
        "resizes": count("resize"),
        "activates": count("activate"),
        "steps": plan.steps().count(),
        "waves": plan.waves.len(),
        "move_cost": plan.summary.move_cost.to_f64(),
        "unplaced": plan.unplaced.iter().map(|entry| entry.count).sum::<u32>(),
        "broken": result.check().violations.iter().map(|violation| &*violation.rule).sorted().dedup().collect_vec(),
        "counts": hosts.iter().map(|host| count_on(plan, &host.name)).sorted().collect_vec(),
        "hosts_used": in_use.len(),
        "host_cost": in_use.iter().map(|host| host.cost.to_f64()).sum::<f64>(),
        "imbalance": result.usage(&UsageBy::Host)?.imbalance.into_values().fold(0.0, f64::max),
    }))
}

/// What is seen for each key of a map, and whether all of it is as wanted.
fn each_entry(wanted: &Value, observe: impl Fn(&str) -> Value) -> (Value, bool) {
    let names = wanted.as_object().into_iter().flat_map(Map::keys);
    let seen: Map<String, Value> = names.map(|name| (name.clone(), observe(name))).collect();
    let holds = seen.iter().all(|(name, seen)| matches(seen, &wanted[name]));
    (seen.into(), holds)
}

/// Lists match in any order, and `7` matches `7.0`.
fn matches(seen: &Value, wanted: &Value) -> bool {
    let sorted = |list: &[Value]| list.iter().map(Value::to_string).sorted().collect_vec();
    match (seen, wanted) {
        (Value::Array(seen), Value::Array(wanted)) => sorted(seen) == sorted(wanted),
        (Value::Number(seen), Value::Number(wanted)) => seen.as_f64() == wanted.as_f64(),
        (Value::Number(seen), Value::Object(_)) => seen.as_f64() <= wanted["max"].as_f64(),
        _ => seen == wanted,
    }
}

fn hosts_of<'a>(plan: &'a Plan, name: &str) -> Vec<&'a str> {
    let lists = plan
        .assignment
        .iter()
        .filter(|(workload, partition, _)| **workload == name || format!("{workload}/{partition}") == name);
    let active = lists.flat_map(|(.., replicas)| replicas).filter(|replica| replica.state == ReplicaState::Active);
    active.map(|replica| &*replica.host).sorted().dedup().collect()
}

fn count_on_device(plan: &Plan, place: &str) -> usize {
    let replicas = plan.assignment.iter().flat_map(|(.., replicas)| replicas);
    replicas.filter(|it| it.devices.iter().any(|device| format!("{}:{device}", it.host) == place)).count()
}

fn count_on(plan: &Plan, host: &str) -> usize {
    plan.assignment.iter().flat_map(|(.., replicas)| replicas).filter(|replica| replica.host == host).count()
}
