//! What etcd has kept: its old values, and the keys of an earlier release.

use serde_json::{Value, json};
use trimtab_etcd::Etcd;

use crate::harness::Cluster;
use crate::released::{assert_carries_on, with_fixture};

fn on_etcd(mut cluster: Cluster, etcd: &Etcd, flags: &str) -> Cluster {
    cluster.add_manager("manager", &format!("--etcd {} {flags}", etcd.urls().join(",")));
    cluster
}

/// Each stores the whole of what is applied, which is about 80 KB.
fn apply_often(cluster: &Cluster, times: usize) {
    for round in 0..times {
        let note = format!("{round}-").repeat(20_000);
        cluster.write("large.yaml", &format!("workloads: [{{name: db, annotations: '{note}'}}]"));
        cluster.run("trimtab apply large.yaml");
    }
}

#[test]
fn an_etcd_that_never_compacts_itself_does_not_fill_up() {
    let etcd = Etcd::start_with(1, &["--quota-backend-bytes=8388608"]);
    apply_often(&on_etcd(Cluster::empty(), &etcd, ""), 250);
    assert!(etcd.database_bytes() < 6 << 20, "{}", etcd.database_bytes());
}

#[test]
fn a_flag_leaves_the_history_alone() {
    let etcd = Etcd::start_with(1, &[]);
    apply_often(&on_etcd(Cluster::empty(), &etcd, "--etcd-no-compaction"), 20);
    assert!(etcd.post("/v3/kv/range", json!({"key": "AA==", "revision": 2}))["header"].is_object());
}

#[test]
fn the_keys_of_the_first_release_open_whole() {
    let (etcd, cluster) = (Etcd::start(1), with_fixture("etcd-v1"));
    let keys: Vec<Value> = serde_json::from_slice(&std::fs::read(cluster.path("keys.json")).unwrap()).unwrap();
    keys.into_iter().for_each(|key| _ = etcd.post("/v3/kv/put", key));
    let mut cluster = on_etcd(cluster, &etcd, "");
    assert_carries_on(&mut cluster);
    assert!(cluster.events().contains("draining a1"));
}
