//! What version 0.1.0 wrote opens whole. Its binary made the fixtures: three agents, a drain that was taken back, and
//! a cordon.

use std::path::Path;

use crate::harness::{Cluster, LONG_LEASE, SHORT_LEASE, copy_folder, wait_until};

const AGENTS: [&str; 3] = ["a1", "a2", "a3"];

pub fn with_fixture(name: &str) -> Cluster {
    let cluster = Cluster::empty();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/fixtures").join(name), &cluster.path(""));
    cluster
}

/// The agents start, and each partition is served where it was, with nothing made or dropped.
pub fn assert_carries_on(cluster: &mut Cluster) {
    cluster.add_agents(&AGENTS[..2], "");
    cluster
        .start("a3", "trimtab agent --name a3 --capacity cpu=16 --endpoint a3.invalid:1 --state a3 --hook ./hook.sh");
    wait_until("three new leaderships", || cluster.calls().iter().filter(|call| call.verb == "lead").count() >= 3);
    cluster.converge();
    cluster.await_output(0, "trimtab status", "9 replicas of 6 partitions, with 3 hosts");
    let places = cluster.routes().into_iter().map(|route| {
        let mut hosts = Vec::from_iter(route.replicas.into_iter().map(|replica| replica.host));
        hosts.sort();
        hosts.join("+")
    });
    assert_eq!(Vec::from_iter(places), ["a2+a3", "a1+a2", "a2+a3", "a1", "a1", "a3"]);
    assert_eq!(cluster.adds_and_drops(), 0);
    let snapshot = cluster.run("trimtab snapshot");
    assert!(snapshot.contains("state: cordoned") && snapshot.contains("{name: shop, quota: {cpu: 12}}"), "{snapshot}");
}

#[test]
fn an_embedded_store_and_its_agents_states_open_whole() {
    let mut cluster = with_fixture("embedded-v1");
    cluster.add_manager("manager", &format!("--data manager {LONG_LEASE}"));
    assert_carries_on(&mut cluster);
    assert!(cluster.events().contains("draining a1"));
}

#[test]
fn a_snapshot_is_restored_over_agents_that_have_recorded_no_membership() {
    let mut cluster = with_fixture("embedded-v1");
    cluster.add_manager("manager", &format!("--data new {SHORT_LEASE}"));
    cluster.run("trimtab restore snapshot.yaml");
    assert_carries_on(&mut cluster);
}
