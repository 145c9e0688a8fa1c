//! What is found in a cluster as it stands, and how it is worded.

use super::*;

#[track_caller]
fn assert_found(scene: Scene, expected: &[&str]) {
    let findings = scene.planner().check();
    let found: Vec<String> = findings.violations.iter().map(|one| format!("{}: {one}", one.rule)).collect();
    assert_eq!(found, expected);
    assert_eq!(findings.status == Status::Ok, expected.is_empty());
}

#[test]
fn missing_replicas_are_counted() {
    let findings = Scene::new("w/0: a1 b1 c1; w/1: a1 b1:inactive").planner().check();
    let unplaced: Vec<_> = findings.unplaced.iter().map(|one| (&*one.workload, &*one.partition, one.count)).collect();
    assert_eq!((findings.status, unplaced), (Status::Partial, vec![("w", "1", 2)]));
}

#[test]
fn too_much_or_too_many() {
    assert_found(
        Scene::new("w/0: a1 b1; v/0: a1").cpus("v", 12).running_with("w", 2).workload("w", |w| w.replicas = 1),
        &[
            "capacity: host a1 uses 14 of cpu, 4 over its limit of 10",
            "size: w/0 has 2 of cpu instead of 1 on host a1",
            "replicas: w/0 runs 2 replicas, and wants 1",
        ],
    );
}

#[test]
fn hosts_in_the_wrong_state() {
    assert_found(
        Scene::new("vault/0: a1; w/0: b1 c1")
            .state("a1", HostState::Draining)
            .state("b1", HostState::Offline)
            .workload("vault", |vault| vault.pinned = true)
            .workload("w", |w| w.leader = true),
        &[
            "state: vault/0 is pinned to draining host a1",
            "state: w/0 is led from offline host b1, though a live replica could lead",
        ],
    );
}

#[test]
fn hosts_that_a_workload_may_not_use() {
    assert_found(
        Scene::new("w/0: a1 a2 b1 c1")
            .workload("w", |w| _ = w.require.insert("zone".into(), vec!["a".into(), "b".into()]))
            .host("a1", |host| host.taints.push("gpu".into()))
            .tenant("v", |_| {})
            .workload("v", |v| v.replicas = 0)
            .host("a2", |host| host.reserved_for = Some("t".into())),
        &[
            "taint: w/0 is on host a1, which has the untolerated taint gpu",
            "reservation: w/0 is on host a2, which is reserved for tenant t",
            "selector: w/0 is on host c1, which lacks the required zone a or b",
        ],
    );
}

#[test]
fn replicas_too_close_or_too_far() {
    assert_found(
        Scene::new("even/0: a1 a2; few/0: b1 b2; max/0: c1 c2")
            .spread("even", "zone", |_| {})
            .spread("few", "zone", |spread| spread.min_domains = Some(3))
            .spread("max", "zone", |spread| spread.max = Some(1))
            .group(&["even", "max"], |group| (group.by, group.together) = ("zone".into(), true)),
        &[
            "spread: max/0 has 2 replicas in zone c, over the limit of 1",
            "spread: few/0 is in 1 domain of zone, and needs 2",
            "spread: even/0 has 2 replicas in zone a but 0 in zone b, which could take one",
            "group: group g is in 2 domains of zone, and must be in one",
        ],
    );
}

#[test]
fn a_zone_whose_hosts_all_have_a_replica_is_not_too_empty() {
    let zone_a = |host: &mut Host| _ = host.labels.insert("zone".into(), "a".into());
    let scene = Scene::new("w/0: a1 a2 b1 b2 c1").host("b1", zone_a).host("c2", zone_a);
    assert_found(scene.spread("w", "zone", |_| {}), &[]);
}

#[test]
fn tenants_past_their_limits() {
    assert_found(
        Scene::new("w/0: a1 b1; v/0: a1")
            .tenant("w", |tenant| (tenant.max_hosts, tenant.quota) = (Some(1), Resources::from_iter([("cpu", 1)])))
            .workload("w", |w| w.isolated_hosts = Some(2)),
        &[
            "isolation: host a1 runs shared workloads and the isolated workload w",
            "max_hosts: the pool of t has 2 hosts, and may have 1",
            "quota: tenant t uses 2 of cpu, 1 over its quota of 1",
        ],
    );
}
