use crate::{PLAN_V1, cluster};

#[track_caller]
fn assert_merges(first: &str, second: &str, merged: &str) {
    assert_eq!(cluster(&[first, second]), cluster(&[merged]));
}

#[test]
fn lists_join_and_a_known_name_amends_key_by_key() {
    assert_merges(
        "hosts: [{name: a, capacity: {cpu: 1, disk: 2}, labels: {zone: x}, taints: [old], cost: 3}]",
        "hosts: [{name: b}, {name: a, capacity: {disk: 5}, labels: {rack: r}, taints: [new]}]",
        "hosts: [{name: a, capacity: {cpu: 1, disk: 5}, labels: {zone: x, rack: r}, taints: [new], cost: 3}, {name: b}]",
    );
    assert_merges(
        "workloads: [{name: w, overrides: {0: {resources: {cpu: 1}}, 1: {replicas: 2}}}]",
        "workloads: [{name: w, overrides: {0: {pinned: true}}}]",
        "workloads: [{name: w, overrides: {0: {resources: {cpu: 1}, pinned: true}, 1: {replicas: 2}}}]",
    );
}

#[test]
fn null_resets_a_key() {
    assert_merges(
        "workloads: [{name: w, replicas: 3, spread: [], require: {a: b, c: d}, resources: {cpu: 1, disk: 2}}]",
        "workloads: [{name: w, replicas: null, spread: ~, require: {a: null}, resources: {cpu: null}}]",
        "workloads: [{name: w, require: {c: d}, resources: {disk: 2}}]",
    );
}

#[test]
fn a_list_or_map_left_blank_changes_nothing() {
    let ruled = "policy: {spread: [{by: zone}]}\nworkloads: [{name: w, require: {a: b}}]";
    assert_merges(ruled, "policy:\n  spread:\nworkloads:\n- name: w\n  require:\n  spread:\n", ruled);
    assert_merges("hosts: [{name: a}]", "hosts:\npolicy:\n", "hosts: [{name: a}]");
}

#[test]
fn policy_keys_are_replaced_whole() {
    assert_merges(
        "policy: {goal: fit, max_utilization: {cpu: 2}, throttle: {per_wave: 9}}",
        "policy: {max_utilization: {disk: 0.5}, throttle: {per_host: 1}}",
        "policy: {goal: fit, max_utilization: {disk: 0.5}, throttle: {per_host: 1}}",
    );
}

#[test]
fn a_workloads_assignment_is_replaced_whole() {
    assert_merges(
        "assignment: {u: {0: [a]}, v: {0: [a]}, w: {0: [a], 1: [b]}}",
        "assignment: {u: null, w: {1: [c]}}",
        "assignment: {v: {0: [a]}, w: {1: [c]}}",
    );
}

#[test]
fn a_plan_supplies_its_assignment() {
    let merged = cluster(&["{hosts: [{name: a}], assignment: {web: {blue: [a]}, other: {0: [a]}}}", PLAN_V1]);
    assert_eq!(merged.hosts.len(), 1);
    assert_eq!(merged.assignment.get("orders", "0"), ["c1".into(), "a1".into()]);
    assert_eq!(merged.assignment.get("web", "blue"), []);
    assert_eq!(merged.assignment.get("other", "0"), ["a".into()]);
}
