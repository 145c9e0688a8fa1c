//! The operator's brakes and safety catches.

use crate::harness::{Cluster, LONG_LEASE, SHORT_LEASE};

fn database(lease: &str) -> Cluster {
    let mut cluster = Cluster::new(lease);
    cluster.add_agents(&["a1", "a2", "a3"], "");
    cluster.apply("workloads: [{name: db, partitions: 3, replicas: 2, leader: true, resources: {cpu: 1}}]");
    cluster
}

#[test]
fn an_invalid_apply_stores_nothing() {
    let mut cluster = database(LONG_LEASE);
    let before = cluster.get("/v1/cluster");
    cluster.write("good.yaml", "workloads: [{name: web, resources: {cpu: 1}}]");
    cluster.write("bad.yaml", "workloads:\n  - {name: db, resources: {cpus: 2}}\n");
    let error = cluster.run_expecting(2, "trimtab apply good.yaml bad.yaml");
    assert!(error.contains("unknown resource `cpus`") && error.contains("bad.yaml:2"), "{error}");
    assert_eq!(cluster.get("/v1/cluster"), before);
    cluster.process("manager").restart();
    assert_eq!(cluster.get("/v1/cluster"), before);
}

#[test]
fn data_is_deleted_only_with_allow_delete() {
    let cluster = database(LONG_LEASE);
    cluster.write("fewer.yaml", "workloads: [{name: db, partitions: 2}]");
    cluster.write("none.yaml", "workloads: [{name: db, replicas: 0}]");
    for (file, left) in [("fewer.yaml", 4), ("none.yaml", 0)] {
        let before = cluster.get("/v1/cluster");
        assert!(cluster.run_expecting(2, &format!("trimtab apply {file}")).contains("--allow-delete"));
        assert_eq!(cluster.get("/v1/cluster"), before);
        cluster.run(&format!("trimtab apply {file} --allow-delete --wait"));
        let count = |verb: &str| cluster.calls().iter().filter(|call| call.verb == verb).count();
        assert_eq!(count("add") - count("drop"), left);
    }
}

#[test]
fn a_pause_stops_moves_but_not_failover() {
    let mut cluster = database(SHORT_LEASE);
    let copies = cluster.adds_and_drops();
    cluster.run("trimtab pause");
    cluster.run("trimtab drain a1");
    cluster.process("a2").kill();
    cluster.await_state("a2", "offline");
    cluster.await_leaders_off("a2");
    assert_eq!(cluster.adds_and_drops(), copies);
    assert_eq!(cluster.get("/v1/status")["converged"], false);

    cluster.process("a2").restart();
    cluster.await_state("a2", "active");
    cluster.run("trimtab resume --wait");
    assert_eq!(cluster.routes_on("a1"), []);
}
