use trimtab_core::{Partitions, Replica};

use super::*;

#[test]
fn a_request_is_counted_as_the_scheduler_does() {
    let sidecar = |cpu| amended(container(cpu), json!({"name": "side", "restartPolicy": "Always"}));
    let holding = |cpu| json!({"containerStatuses": [container(cpu)]});
    let refused = json!({"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]});
    for (spec, status, cpu) in [
        (json!({"containers": [container("1"), container("250m")]}), json!({}), "1.25"),
        (json!({"initContainers": [container("3"), container("2")]}), json!({}), "3"),
        (json!({"initContainers": [sidecar("2")]}), json!({}), "3"),
        (json!({"initContainers": [sidecar("2"), container("3")]}), json!({}), "5"),
        (json!({"initContainers": [container("4"), sidecar("2")]}), json!({}), "4"),
        (json!({"initContainers": [container("3")], "overhead": {"cpu": "100m"}}), json!({}), "3.1"),
        (json!({"resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "1"}}), json!({}), "3"),
        (json!({"resources": {"requests": {"memory": "1Gi"}}}), json!({}), "1"),
        (json!({"containers": [{"resources": {"limits": {"cpu": 2}}}]}), json!({}), "2"),
        (json!({}), holding("2"), "2"),
        (json!({}), holding("500m"), "1"),
        (json!({}), amended(holding("500m"), refused), "0.5"),
    ] {
        let pod = amended(pod("web-0", "a1", spec), json!({"status": status}));
        let outcome = Outcome::on_three_nodes([pod.clone()]);
        assert_eq!(outcome.workload("web").resources.get("cpu"), cpu.parse().ok(), "{pod}");
    }
}

#[test]
fn pods_of_one_controller_with_equal_needs_are_one_workload() {
    let urgent = || json!({"priority": 1000});
    let larger = json!({"containers": [container("2")]});
    let outcome =
        Outcome::on_three_nodes([pod("db-2", "b1", larger), pod("db-1", "", urgent()), pod("db-0", "a1", urgent())]);
    let (db, assignment) = (outcome.workload("db"), &outcome.0.cluster.assignment);
    assert_eq!(db.partitions, Partitions::Named(vec!["db-0".into(), "db-1".into()]));
    assert_eq!((db.stateless, db.replicas, db.priority), (true, 1, 1000));
    assert_eq!(assignment.get("shop/db", "db-0"), [Replica::on("a1")]);
    assert_eq!(assignment.get("shop/db", "db-1"), []);
    assert_eq!(assignment.get("shop/db~2", "db-2"), [Replica::on("b1")]);
}

#[test]
fn a_deployment_is_one_workload_through_a_rollout() {
    let of_revision = |hash: &str| {
        let owner = json!({"kind": "ReplicaSet", "name": format!("web-{hash}"), "controller": true});
        let metadata = json!({"labels": {"pod-template-hash": hash}, "ownerReferences": [owner]});
        amended(pod(&format!("web-{hash}-x"), "a1", json!({})), json!({"metadata": metadata}))
    };
    let outcome = Outcome::on_three_nodes([of_revision("old"), of_revision("new")]);
    assert_eq!(outcome.workload("web").partitions.count(), 2);
}

#[test]
fn pods_that_hold_no_room_here_are_left_out() {
    let ended = |name, phase| amended(pod(name, "a1", json!({})), json!({"status": {"phase": phase}}));
    let outcome =
        Outcome::on_three_nodes([ended("job-1", "Failed"), ended("job-0", "Succeeded"), pod("web-0", "z9", json!({}))]);
    assert!(outcome.0.cluster.workloads.is_empty());
    assert_eq!(outcome.noted("finished"), ["shop/job-0", "shop/job-1"]);
    assert_eq!(outcome.noted("nodes that are not in the input"), ["shop/web-0"]);
}

#[test]
fn a_resource_that_no_node_has_is_listed_as_none() {
    let spec = json!({"containers": [{"resources": {"requests": {"example.com/gpu": "1"}}}]});
    let outcome = Outcome::on_three_nodes([pod("train-0", "", spec)]);
    assert_eq!(outcome.host("a1").capacity.get("example.com/gpu"), Some(0.into()));
}

#[test]
fn what_cannot_be_expressed_pins_a_running_pod_and_blocks_a_pending_one() {
    for (spec, cause) in [
        (json!({"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}}), "required pod affinity"),
        (json!({"resourceClaims": [{"name": "gpu"}]}), "a resource claim"),
        (json!({"volumes": [{"gcePersistentDisk": {"pdName": "data"}}]}), "an inline disk"),
        (json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}), "volume is not in the input"),
    ] {
        let outcome = Outcome::on_three_nodes([pod("web-0", "a1", spec.clone()), pod("web-1", "", spec)]);
        assert_eq!(outcome.pinned(), ["web-0"]);
        assert_eq!(outcome.noted(cause), ["shop/web-0"]);
        assert_eq!(outcome.noted("stay unplaced"), ["shop/web-1"]);
        assert!(outcome.workload("web~2").blocked.is_some());
    }
}

#[test]
fn a_pod_with_no_controller_is_pinned() {
    let owner = json!({"metadata": {"ownerReferences": [{"kind": "ConfigMap", "name": "x"}]}});
    let outcome = Outcome::on_three_nodes([amended(pod("debug", "a1", json!({})), owner)]);
    assert!(outcome.workload("debug").pinned && !outcome.workload("debug").stateless);
}

#[test]
fn of_two_copies_of_a_pod_the_newer_counts() {
    let copy =
        |node, version| amended(pod("web-0", node, json!({})), json!({"metadata": {"resourceVersion": version}}));
    let outcome = Outcome::on_three_nodes([copy("b1", "10"), copy("a1", "9")]);
    assert_eq!(outcome.0.cluster.assignment.get("shop/web", "web-0"), [Replica::on("b1")]);
}

#[test]
fn a_workload_has_its_pods_labels_and_their_namespace() {
    let labelled = |name, labels| amended(pod(name, "a1", json!({})), json!({"metadata": {"labels": labels}}));
    let pods =
        [labelled("db-0", json!({"tier": "gold", "apps.kubernetes.io/pod-index": "0"})), labelled("db-1", json!({}))];
    let expected = crate::cluster(&["workloads: [{name: w, labels: {app: db, namespace: shop, tier: gold}}]"]);
    assert_eq!(Outcome::on_three_nodes(pods).workload("db").labels, expected.workloads[0].labels);
}
