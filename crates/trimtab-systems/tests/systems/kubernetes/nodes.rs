use trimtab_core::{HostState, Resources};

use super::*;

fn affinity(terms: Value) -> Value {
    json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}})
}

fn term(key: &str, operator: &str, values: &[&str]) -> Value {
    json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]})
}

#[test]
fn a_host_has_what_is_allocatable_less_its_own_pods() {
    let mirror = json!({"metadata": {"ownerReferences": [], "annotations": {"kubernetes.io/config.mirror": "x"}}});
    let own = [daemon("agent-1", "a1", json!({})), amended(pod("etcd-a1", "a1", json!({})), mirror)];
    let outcome = Outcome::on_three_nodes(own.into_iter().chain([daemon("agent-2", "", json!({}))]));
    let room = |cpu: u64, pods| Resources::from_iter([("cpu", cpu), ("memory", 8 << 30), ("replicas", pods)]);
    assert_eq!((&outcome.host("a1").capacity, &outcome.host("a2").capacity), (&room(2, 108), &room(4, 110)));
    assert!(outcome.0.cluster.workloads.is_empty());
    assert_eq!(outcome.noted("no node yet"), ["shop/agent-2"]);
}

#[test]
fn a_state_replaces_the_taints_that_repeat_it() {
    let taint = |key: &str| json!([{"key": format!("node.kubernetes.io/{key}"), "effect": "NoSchedule"}]);
    let unknown = json!({"conditions": [{"type": "Ready", "status": "Unknown"}]});
    let outcome = Outcome::of([
        node("a1", json!({"spec": {"unschedulable": true, "taints": taint("unschedulable")}})),
        node("a2", json!({"spec": {"taints": taint("unreachable")}, "status": unknown})),
        node("a3", json!({"spec": {"taints": taint("not-ready")}})),
    ]);
    let states: Vec<_> = outcome.0.cluster.hosts.iter().map(|host| (host.state, host.taints.len())).collect();
    assert_eq!(states, [(HostState::Cordoned, 0), (HostState::Offline, 0), (HostState::Active, 1)]);
}

#[test]
fn a_workload_lists_the_taints_that_it_matches() {
    let taints = json!([
        {"key": "gpu", "value": "big", "effect": "NoSchedule"},
        {"key": "old", "effect": "NoExecute"},
        {"key": "spot", "effect": "PreferNoSchedule"},
    ]);
    for (toleration, tolerated) in [
        (json!({"operator": "Exists"}), &["gpu=big:NoSchedule", "old:NoExecute"][..]),
        (json!({"operator": "Exists", "effect": "NoExecute"}), &["old:NoExecute"]),
        (json!({"key": "gpu", "value": "big"}), &["gpu=big:NoSchedule"]),
        (json!({"key": "gpu", "operator": "Exists"}), &["gpu=big:NoSchedule"]),
        (json!({"key": "gpu"}), &[]),
        (json!({"key": "gpu", "operator": "Gt", "value": "big"}), &[]),
        (json!({"key": "gpu", "value": "big", "effect": "NoExecute"}), &[]),
    ] {
        let tainted = node("a1", json!({"spec": {"taints": taints}}));
        let outcome = Outcome::of([tainted, pod("web-0", "", json!({"tolerations": [toleration]}))]);
        assert_eq!(outcome.host("a1").taints, ["gpu=big:NoSchedule", "old:NoExecute"]);
        assert_eq!(outcome.workload("web").tolerate, tolerated, "{toleration}");
        assert_eq!(outcome.noted("PreferNoSchedule"), ["a1"]);
    }
}

#[test]
fn many_values_of_a_taint_that_no_pod_tells_apart_are_one() {
    let taint = |time: u32| json!([{"key": "leaving", "value": time.to_string(), "effect": "NoSchedule"}]);
    let nodes = (0..20).map(|time| node(&format!("a{time}"), json!({"spec": {"taints": taint(time)}})));
    let outcome = Outcome::of(nodes.chain([
        pod("any-0", "", json!({"tolerations": [{"operator": "Exists"}]})),
        pod("one-0", "", json!({"tolerations": [{"key": "leaving", "value": "7"}]})),
    ]));
    assert_eq!(outcome.workload("any").tolerate, ["leaving=*:NoSchedule", "leaving=7:NoSchedule"]);
    assert_eq!(outcome.workload("one").tolerate, outcome.host("a7").taints);
    assert_eq!(outcome.host("a8").taints, ["leaving=*:NoSchedule"]);
}

#[test]
fn a_workload_may_use_exactly_the_nodes_that_its_pods_may() {
    let labelled = |name, labels| node(name, json!({"metadata": {"labels": labels}}));
    let nodes = [labelled("a1", json!({"cores": "8", "host": "x"})), labelled("a2", json!({"cores": "64"}))];
    let nodes = nodes.into_iter().chain([labelled("b1", json!({})), labelled("c1", json!({"cores": "many"}))]);
    let (zone_b, large) = (term("zone", "In", &["b"]), term("cores", "Gt", &["8"]));
    let named = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["b1", "gone"]}]});
    for (spec, allowed) in [
        (json!({"nodeSelector": {"zone": "a"}}), &["a1", "a2"][..]),
        (json!({"nodeSelector": {"host": "x"}}), &["a1"]),
        (json!({"nodeSelector": {HOSTNAME: "a2.local"}}), &["a2"]),
        (json!({"nodeSelector": {HOSTNAME: "gone"}}), &[]),
        (affinity(json!([term("cores", "NotIn", &["8"])])), &["a2", "b1", "c1"]),
        (affinity(json!([term("cores", "Exists", &[])])), &["a1", "a2", "c1"]),
        (affinity(json!([term("cores", "DoesNotExist", &[])])), &["b1"]),
        (affinity(json!([term("cores", "Lt", &["64"])])), &["a1"]),
        (affinity(json!([named])), &["b1"]),
        (affinity(json!([zone_b, term("zone", "In", &["c"])])), &["b1", "c1"]),
        (affinity(json!([zone_b, large])), &["a2", "b1"]),
        (affinity(json!([zone_b, term("zone", "NotIn", &["c"])])), &["a1", "a2", "b1"]),
        (amended(affinity(json!([zone_b, large])), json!({"nodeSelector": {"zone": "a"}})), &["a2"]),
        (amended(affinity(json!([zone_b])), json!({"nodeSelector": {"zone": "a"}})), &[]),
        (affinity(json!([{}, zone_b])), &["b1"]),
        (affinity(json!([{}])), &[]),
    ] {
        let outcome = Outcome::of(nodes.clone().chain([pod("web-0", "", spec.clone())]));
        assert_eq!(outcome.allowed("web"), allowed, "{spec}");
    }
}

#[test]
fn the_heaviest_preference_is_kept_and_the_rest_reported() {
    let wish = |weight: u32, zone| json!({"weight": weight, "preference": term("zone", "In", &[zone])});
    let spec = json!({"affinity": {"nodeAffinity": {PREFERRED: [wish(1, "a"), wish(9, "b")]}}});
    let outcome = Outcome::on_three_nodes([pod("web-0", "a1", spec)]);
    assert_eq!(outcome.workload("web").prefer["zone"], ["b"]);
    assert_eq!(outcome.noted("preferred node affinity"), ["shop/web"]);
}

#[test]
fn a_pod_that_lawfully_breaks_its_selector_is_reported() {
    let spec = json!({"nodeSelector": {"zone": "b"}});
    let outcome = Outcome::on_three_nodes([pod("web-0", "a1", spec.clone()), pod("web-1", "b1", spec)]);
    assert_eq!(outcome.noted("break a selector"), ["shop/web-0"]);
}

#[test]
fn the_output_grows_in_step_with_the_input() {
    let length = |size: usize| {
        let nodes = (0..size).map(|it| node(&format!("{}{it}", ["a", "b"][it % 2]), json!({})));
        let terms = |it| json!([term("zone", "In", &["a"]), term("team", "In", &[&format!("t{it}")])]);
        let pods = (0..size).map(|it| pod(&format!("app{it}-0"), "a0", affinity(terms(it))));
        crate::written(&Outcome::of(nodes.chain(pods)).0.cluster, Syntax::Yaml).len()
    };
    assert!(length(200) < 11 * length(20));
}

#[test]
fn a_node_that_is_not_ready_is_named_and_so_are_the_pods_stuck_on_it() {
    let lost = node("c1", json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}));
    let ending = |name, node| amended(pod(name, node, json!({})), json!({"metadata": {"deletionTimestamp": "now"}}));
    let outcome = Outcome::on_three_nodes([lost, ending("web-0", "c1"), ending("web-1", "a1")]);
    assert_eq!(outcome.noted("--fail NODE"), ["c1"]);
    assert_eq!(outcome.noted("beside their replacements"), ["shop/web-0"]);
}
