use trimtab_core::Scope;

use super::*;

fn selecting(app: &str, by: &str) -> Value {
    json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": by})
}

fn shunning(term: Value) -> Value {
    json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})
}

fn spreading(changes: Value) -> Value {
    let hard = json!({"maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"});
    json!({"topologySpreadConstraints": [amended(amended(selecting("web", "zone"), hard), changes)]})
}

fn claiming(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

fn volume(claim: &str, zone: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]});
    json!({"kind": "PersistentVolume", "spec": {
        "accessModes": ["ReadWriteOnce"],
        "claimRef": {"namespace": "shop", "name": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    }})
}

fn elsewhere(pod: Value) -> Value {
    amended(pod, json!({"metadata": {"namespace": "lab"}}))
}

#[test]
fn anti_affinity_that_all_selected_pods_carry_is_a_group() {
    let spec = shunning(selecting("web", HOSTNAME));
    let larger = amended(spec.clone(), json!({"containers": [container("2")]}));
    let wish = json!({"affinity": {"podAntiAffinity": {PREFERRED: [{"podAffinityTerm": selecting("db", "zone")}]}}});
    let stranger = elsewhere(pod("web-9", "a1", json!({})));
    let outcome = Outcome::on_three_nodes([
        pod("web-0", "a1", spec),
        pod("web-1", "a2", larger),
        pod("db-0", "a1", wish),
        stranger,
    ]);
    let groups: Vec<_> = outcome.0.cluster.groups.iter().map(|it| (&*it.name, &*it.by, it.max, it.soft)).collect();
    assert_eq!(groups, [("apart/shop/db", "zone", 1, true), ("apart/shop/web", "host", 1, false)]);
    assert_eq!(outcome.workload("web").groups, ["apart/shop/web"]);
    assert_eq!(outcome.workload("web~2").groups, ["apart/shop/web"]);
    assert!(outcome.pinned().is_empty());
}

#[test]
fn one_sided_anti_affinity_keeps_both_sides_apart_in_the_namespaces_that_it_reaches() {
    let lab = json!({"kind": "Namespace", "metadata": {"name": "lab", "labels": {"trust": "low"}}});
    let shop = json!({"kind": "Namespace", "metadata": {"name": "shop"}});
    for (reach, for_web, for_db) in [
        (json!({}), &["a1", "b1"][..], &["a2", "b1"][..]),
        (json!({"namespaces": ["lab"]}), &["a1", "a2"], &["a1", "a2", "b1"]),
        (json!({"namespaceSelector": {}}), &["a1"], &["a2", "b1"]),
        (json!({"namespaceSelector": {"matchLabels": {"trust": "low"}}}), &["a1", "a2"], &["a1", "a2", "b1"]),
        (json!({"namespaces": ["empty"]}), &["a1", "a2", "b1"], &["a1", "a2", "b1"]),
        (json!({"labelSelector": {"matchLabels": null}, "mismatchLabelKeys": ["app"]}), &["a1", "b1"], &["a2", "b1"]),
    ] {
        let spec = shunning(amended(selecting("db", HOSTNAME), reach.clone()));
        let web = [pod("web-0", "a1", spec.clone()), pod("web-1", "", spec)];
        let [db, waiting, far] = [("db-0", "a2"), ("db-1", ""), ("db-9", "b1")].map(|(it, on)| pod(it, on, json!({})));
        let outcome =
            Outcome::on_three_nodes(web.into_iter().chain([db, waiting, elsewhere(far), lab.clone(), shop.clone()]));
        assert_eq!([outcome.could_take("web-1"), outcome.could_take("db-1")], [for_web, for_db], "{reach}");
        assert!(outcome.pinned().is_empty());
    }
}

#[test]
fn a_node_without_the_topology_key_serves_anti_affinity_but_not_a_spread() {
    let bare = amended(node("c1", json!({})), json!({"metadata": {"labels": null}}));
    let db =
        [("db-0", "a1"), ("db-1", "c1"), ("db-2", "")].map(|(it, on)| pod(it, on, shunning(selecting("db", "zone"))));
    let outcome = Outcome::on_three_nodes(db.into_iter().chain([bare, pod("web-0", "", spreading(json!({})))]));
    assert_eq!(outcome.could_take("db-2"), ["b1", "c1"]);
    assert_eq!(outcome.could_take("web-0"), ["a1", "a2", "b1"]);
}

#[test]
fn a_spread_over_one_workload_counts_domains_as_the_scheduler_does() {
    for (when, soft) in [("DoNotSchedule", false), ("ScheduleAnyway", true)] {
        let spec = spreading(json!({"whenUnsatisfiable": when, "minDomains": 3}));
        let outcome = Outcome::on_three_nodes([pod("web-0", "a1", spec.clone()), pod("web-1", "b1", spec)]);
        let spread = &outcome.workload("web").spread.as_ref().unwrap()[0];
        assert_eq!((&*spread.by, spread.of, spread.skew, spread.soft), ("zone", Scope::Workload, 2, soft));
        assert_eq!(spread.min_domains, None);
        if !soft {
            assert_eq!((spread.expected_domains, spread.among.as_str()), (Some(3), "selected"));
        }
    }
}

#[test]
fn a_spread_that_running_pods_lawfully_break_is_kept_and_is_no_violation() {
    let outcome =
        Outcome::on_three_nodes(["web-0", "web-1", "web-2"].map(|name| pod(name, "a1", spreading(json!({})))));
    assert!(outcome.workload("web").spread.is_some() && outcome.pinned().is_empty());
    assert_eq!(trimtab_core::Planner::new(outcome.0.cluster).unwrap().check().violations, []);
}

#[test]
fn a_hard_spread_counts_the_pods_of_other_workloads_that_it_selects() {
    for (when, nodes) in [("DoNotSchedule", &["a1", "a2"][..]), ("ScheduleAnyway", &["a1", "a2", "b1"])] {
        let spec = spreading(json!({"whenUnsatisfiable": when, "maxSkew": 1}));
        let outcome = Outcome::on_three_nodes([pod("web-0", "", spec), pod("web-1", "b1", json!({}))]);
        assert_eq!(outcome.could_take("web-0"), nodes);
        assert!(outcome.pinned().is_empty());
    }
}

#[test]
fn a_pod_preempts_only_on_the_node_that_it_goes_to() {
    let spec = |priority: u32| amended(shunning(selecting("web", "zone")), json!({"priority": priority}));
    let urgent =
        |node| pod("web-9", "", amended(spec(9), json!({"nodeSelector": {HOSTNAME: format!("{node}.local")}})));
    assert_eq!(Outcome::on_three_nodes([pod("web-0", "a1", spec(0)), urgent("a2")]).steps(), [""; 0]);
    assert_eq!(
        Outcome::on_three_nodes([pod("web-0", "a1", spec(0)), urgent("a1")]).steps()[..2],
        ["drop web-0 a1", "add web-9 a1"]
    );
}

#[test]
fn a_pod_does_not_preempt_beside_a_lower_one_that_it_must_be_near() {
    let steps = |db_priority: u32| {
        let near = json!({"priority": 9, "affinity": {"podAffinity": {REQUIRED: [selecting("db", HOSTNAME)]}}});
        let [db, job] = [json!({"priority": db_priority}), json!({"containers": [container("3")]})];
        Outcome::of([node("a1", json!({})), pod("db-0", "a1", db), pod("job-0", "a1", job), pod("web-0", "", near)])
            .steps()
    };
    assert_eq!(steps(9), ["drop job-0 a1", "add web-0 a1"]);
    assert_eq!(steps(5), [""; 0]);
}

#[test]
fn a_pod_does_not_preempt_to_get_under_an_attach_limit() {
    let steps = |limit: u32| {
        let driver = json!({"name": "disks", "allocatable": {"count": limit}});
        let disk = |claim| amended(volume(claim, "a"), json!({"spec": {"csi": {"driver": "disks"}}}));
        Outcome::of([
            node("a1", json!({"metadata": {"labels": {"zone": "a"}}})),
            json!({"kind": "CSINode", "metadata": {"name": "a1"}, "spec": {"drivers": [driver]}}),
            pod("job-0", "a1", amended(claiming("old"), json!({"containers": [container("4")]}))),
            pod("web-0", "", amended(claiming("new"), json!({"priority": 9}))),
            disk("old"),
            disk("new"),
        ])
        .steps()
    };
    assert_eq!(steps(2), ["drop job-0 a1", "add web-0 a1"]);
    assert_eq!(steps(1), [""; 0]);
}

#[test]
fn a_volume_keeps_its_pod_in_its_zone_and_so_keeps_the_spread() {
    let with_data = |name, node| pod(name, node, amended(spreading(json!({})), claiming(name)));
    let outcome = Outcome::on_three_nodes([
        with_data("web-0", "a1"),
        with_data("web-1", "b1"),
        volume("web-0", "a"),
        volume("web-1", "b"),
        amended(volume("web-0", "b"), json!({"status": {"phase": "Released"}})),
        pod("tmp-0", "b1", json!({"volumes": [{"name": "scratch", "ephemeral": {}}]})),
        volume("tmp-0-scratch", "b"),
    ]);
    assert_eq!(["web", "web~2", "tmp"].map(|name| outcome.allowed(name)), [vec!["a1", "a2"], vec!["b1"], vec!["b1"]]);
    assert!(outcome.pinned().is_empty());
}

#[test]
fn pods_that_share_a_volume_of_one_node_are_pinned() {
    let pods = ["web-0", "web-1"].map(|name| pod(name, "a1", claiming("data")));
    assert_eq!(Outcome::on_three_nodes(pods.into_iter().chain([volume("data", "a")])).pinned(), ["web-0", "web-1"]);
}

#[test]
fn a_host_port_is_a_group_and_one_that_a_daemon_holds_is_avoided() {
    let port =
        |protocol| json!({"containers": [{"ports": [{"hostPort": 53, "protocol": protocol}, {"containerPort": 1}]}]});
    let outcome = Outcome::on_three_nodes([
        pod("dns-0", "a1", port("UDP")),
        pod("web-0", "a1", port("TCP")),
        pod("api-0", "a2", json!({"hostNetwork": true, "containers": [{"ports": [{"containerPort": 53}]}]})),
        daemon("agent-0", "b1", port("UDP")),
    ]);
    let groups = ["dns", "web", "api"].map(|name| outcome.workload(name).groups.clone());
    assert_eq!(groups, [["port-53-udp"], ["port-53-tcp"], ["port-53-tcp"]]);
    assert_eq!([outcome.allowed("dns"), outcome.allowed("web")], [vec!["a1", "a2"], vec!["a1", "a2", "b1"]]);
}

#[test]
fn a_spent_budget_is_reported_and_pins_only_on_request() {
    let budget = |app: &str, allowed: u32| {
        json!({
            "kind": "PodDisruptionBudget",
            "metadata": {"name": app, "namespace": "shop"},
            "spec": {"selector": {"matchLabels": {"app": app}}},
            "status": {"disruptionsAllowed": allowed},
        })
    };
    let pods = ["db-0", "web-0"].map(|name| pod(name, "a1", json!({})));
    let objects = pods.into_iter().chain([node("a1", json!({})), budget("db", 0), budget("web", 1)]);
    let outcome = Outcome::of(objects.clone());
    assert_eq!(outcome.noted("disruption budget"), ["shop/db-0"]);
    assert_eq!(outcome.workload("db").annotations["no_disruption_allowed_by"], "db");
    assert_eq!((outcome.workload("db").min_active, outcome.pinned().len()), (None, 0));

    let mut options = ImportOptions::default();
    options.pin_protected = true;
    assert_eq!(Outcome::with(objects, &options).pinned(), ["db-0"]);
}

#[test]
fn pod_affinity_pins_only_if_no_pod_meets_it() {
    let needing = |app| json!({"affinity": {"podAffinity": {REQUIRED: [selecting(app, "zone")]}}});
    let outcome = Outcome::on_three_nodes([
        pod("db-0", "a1", json!({})),
        daemon("agent-0", "b1", json!({})),
        pod("web-0", "", needing("db")),
        pod("log-0", "", needing("agent")),
        pod("ring-0", "", needing("ring")),
        pod("job-0", "a1", needing("gone")),
    ]);
    let nodes = ["web-0", "log-0", "ring-0"].map(|pod| outcome.could_take(pod));
    assert_eq!(nodes, [&["a1", "a2"][..], &["b1"], &["a1", "a2", "b1"]]);
    assert_eq!(outcome.pinned(), ["job-0"]);
}
