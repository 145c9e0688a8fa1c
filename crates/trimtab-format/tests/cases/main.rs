//! Small clusters with known right answers, from file to plan file. `TRIMTAB_CASE=drain` runs those so named.
//!
//! Besides its `expect`, every case must pass the checker, give the same bytes with its lists reversed on one thread,
//! and give no step when planned again from its result (unless `settled: false`).
//!
//! A case's cluster has shorthand: a list as a `name` repeats the entry; a list as a workload's assignment holds
//! partitions 0, 1, …; and a bare host there is partition 0's one replica.
//!
//! | `expect` key | Meaning |
//! |---|---|
//! | a figure, such as `moves` | That value, or `{max: N}`. `status` is `ok` unless given |
//! | `hosts_of` | The hosts of a workload (`w`) or partition (`w/0`), in any order |
//! | `counts` | Replicas per host: a map, or a sorted list over all hosts |
//! | `devices` | Replicas per `host:device`, as a map |
//! | `reason` | A rule named among the reasons for an unplaced replica |
//! | `error` | The input is refused, with these words in the message |

mod expect;

use std::error::Error;
use std::num::NonZeroUsize;
use std::panic::catch_unwind;

use itertools::Itertools;
use serde_json::{Map, Value, json};
use trimtab_core::{Options, Planner};
use trimtab_format::{Source, read_cluster, read_plan, write_plan};

type Checked<T = ()> = Result<T, Box<dyn Error>>;

#[test]
fn capacity_spread_states_and_balance() {
    run(include_str!("core.yaml"));
}

#[test]
fn groups_tenants_claims_and_ranking() {
    run(include_str!("policy.yaml"));
}

#[test]
fn the_finer_points_of_the_model() {
    run(include_str!("model.yaml"));
}

#[test]
fn written_rules() {
    run(include_str!("rules.yaml"));
}

#[test]
fn devices() {
    run(include_str!("devices.yaml"));
}

fn run(file: &str) {
    // Otherwise a workload named `y` would be `true`.
    let options = serde_saphyr::options! { strict_booleans: true };
    let cases: Map<String, Value> = serde_saphyr::from_str_with_options(file, options).expect("readable cases");
    let only = std::env::var("TRIMTAB_CASE").unwrap_or_default();
    let failure = |(name, case): (&String, &Value)| {
        let outcome = catch_unwind(|| check(case)).unwrap_or(Err("panicked".into()));
        outcome.err().map(|error| format!("{name}: {error}"))
    };
    let failures = cases.iter().filter(|(name, _)| name.contains(&only)).filter_map(failure).collect_vec();
    assert!(failures.is_empty(), "{} of {} cases fail\n{}", failures.len(), cases.len(), failures.join("\n"));
}

fn check(case: &Value) -> Checked {
    let mut cluster = expand(case["cluster"].clone());
    if let Some(words) = case["expect"]["error"].as_array() {
        let message = planner(&cluster).err().ok_or("the input is accepted")?.to_string();
        let is_named = words.iter().filter_map(Value::as_str).all(|word| message.contains(word));
        return ensure(is_named, format!("the message lacks one of {}: {message}", json!(words)));
    }
    let (before, text) = (planner(&cluster)?, plan_file(&cluster, None)?);
    let plan = read_plan(&Source::new("plan.json", text.clone())?)?;
    before.check_plan(&plan)?;
    let backwards = plan_file(&reversed(cluster.clone()), NonZeroUsize::new(1))?;

    let written: Value = serde_json::from_slice(&text)?;
    cluster["assignment"] = written["assignment"].clone();
    expect::check(&case["expect"], &plan, &written["summary"], &planner(&cluster)?)?;
    ensure(backwards == text, "the plan depends on input order or threads")?;
    if case["settled"] != false {
        let again = planner(&cluster)?.plan(&Options::default())?;
        ensure(again.waves.is_empty(), format!("planning again gives: {}", again.steps().join(", ")))?;
    }
    Ok(())
}

fn ensure(holds: bool, message: impl Into<Box<dyn Error>>) -> Checked {
    if holds { Ok(()) } else { Err(message.into()) }
}

fn planner(cluster: &Value) -> Result<Planner, trimtab_format::Error> {
    let sources = [Source::new("cluster.json", format!("{cluster:#}"))?];
    Planner::new(read_cluster(&sources)?).map_err(|invalid| trimtab_format::Error::locate(&invalid, &sources))
}

fn plan_file(cluster: &Value, threads: Option<NonZeroUsize>) -> Checked<Vec<u8>> {
    let (mut options, mut text) = (Options::default(), Vec::new());
    options.threads = threads;
    write_plan(&planner(cluster)?.plan(&options)?, &mut text)?;
    Ok(text)
}

/// The cluster file that a case's shorthand stands for.
fn expand(mut cluster: Value) -> Value {
    let as_list = |value: &Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    for key in ["hosts", "tenants", "groups", "workloads"] {
        let Some(entries) = cluster.get_mut(key).and_then(Value::as_array_mut) else { continue };
        for entry in std::mem::take(entries) {
            entries.extend(as_list(&entry["name"]).into_iter().map(|name| {
                let mut entry = entry.clone();
                entry["name"] = name;
                entry
            }));
        }
    }
    for lists in cluster.get_mut("assignment").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        *lists = as_list(lists).iter().enumerate().map(|(index, list)| (index.to_string(), as_list(list))).collect();
    }
    cluster
}

fn reversed(mut cluster: Value) -> Value {
    // The order of rules is their rank.
    for (_, section) in cluster.as_object_mut().into_iter().flatten().filter(|(key, _)| *key != "rules") {
        match section {
            Value::Array(entries) => entries.reverse(),
            Value::Object(keys) => *keys = std::mem::take(keys).into_iter().rev().collect(),
            _ => {}
        }
    }
    cluster
}
