//! Stores of every format version keep opening.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use trimtab_control::manager::{Config, Manager, Now, Unreadable};

use crate::scenes::settled;
use crate::world::Setting;

const VERSION_1: &str = include_str!("../fixtures/store-v1.json");
const VERSION_2: &str = include_str!("../fixtures/store-v2.json");

fn entries(fixture: &str) -> BTreeMap<String, Vec<u8>> {
    let entries: BTreeMap<String, Value> = serde_json::from_str(fixture).unwrap();
    entries.into_iter().map(|(key, value)| (key, value.to_string().into_bytes())).collect()
}

fn start(entries: BTreeMap<String, Vec<u8>>) -> Result<Manager, Unreadable> {
    Manager::start(Config::default(), entries, Now::new(Duration::ZERO, Duration::ZERO))
}

#[test]
fn each_version_opens_in_the_middle_of_a_drain() {
    [VERSION_1, VERSION_2].into_iter().for_each(assert_opens);
}

fn assert_opens(fixture: &str) {
    let mut manager = start(entries(fixture)).unwrap();
    let routes = manager.effects(Now::default()).routes.unwrap().routes;
    assert!(routes.len() == 2 && routes.iter().all(|route| route.leader.is_some() && route.replicas.len() == 2));
    let status = manager.state_copy(Now::default()).status();
    assert_eq!((status.hosts[0].state.as_str(), status.hosts.len()), ("draining", 4));
    assert_eq!((status.steps[0].op.as_str(), status.steps[0].from.as_deref()), ("move", Some("h0")));
    assert!(manager.events().any(|event| event.kind == "drain"));
}

#[test]
fn this_release_stores_what_its_fixture_has() {
    let mut world = settled(
        Setting::plain(),
        "workloads: [{name: kv, partitions: 2, replicas: 2, leader: true, resources: {disk: 10}}]",
    );
    world.nodes.iter_mut().for_each(|node| node.copy_time = 1e6);
    world.intend(0, "draining");
    world.run_for(0.5);
    fn keys(value: &Value) -> Vec<String> {
        let children: Vec<_> = value
            .as_object()
            .into_iter()
            .flat_map(|map| map.values())
            .chain(value.as_array().into_iter().flatten())
            .collect();
        value
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys().cloned())
            .chain(children.into_iter().flat_map(keys))
            .collect()
    }
    let parse = |entries: BTreeMap<String, Vec<u8>>| -> BTreeMap<String, Value> {
        entries.into_iter().map(|(key, value)| (key, serde_json::from_slice(&value).unwrap())).collect()
    };
    let shape =
        |entries: &BTreeMap<String, Value>| entries.values().flat_map(keys).collect::<std::collections::BTreeSet<_>>();
    let stored = parse(world.store.entries);
    let lines: Vec<_> = stored.iter().map(|(key, value)| format!("  {key:?}: {value}")).collect();
    let message = format!("the format has changed; add a version, with this fixture:\n{{\n{}\n}}", lines.join(",\n"));
    assert_eq!(shape(&stored), shape(&parse(entries(VERSION_2))), "{message}");
}

#[test]
fn a_newer_or_damaged_store_is_refused() {
    let with = |key: &str, value: &str| {
        start(entries(VERSION_1).into_iter().chain([(key.into(), value.into())]).collect()).unwrap_err()
    };
    assert_eq!(with("meta", r#"{"version": 3}"#), Unreadable::Newer(3));
    assert!(with("host/h1", "{").to_string().contains("damaged at `host/h1`"));
}
