//! Plans that run to their end.

use itertools::Itertools;
use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::objects::{HOSTNAME, REQUIRED, ZONE, amended, app, budget, controller, node, selecting, using};

pub const RUN: &str = "run kubernetes cluster.yaml plan.json --yes";

/// The pods of n1 fit the rest in only one way, and the scheduler prefers n2 for each. Someone has closed n4 and n5.
pub fn tight_fit() -> Vec<Value> {
    let tainted = json!({"spec": {"taints": [{"key": "team", "effect": "NoSchedule"}]}});
    let nodes = [node("n1", "a", 8), node("n2", "a", 5), node("n3", "a", 3), amended(node("n5", "a", 8), tainted)];
    let cordoned = amended(node("n4", "a", 8), json!({"spec": {"unschedulable": true}}));
    // A StatefulSet replaces its pod only once that has ended, so the small pod is the first to be scheduled.
    let apps = [app("ReplicaSet", "small", &["n1"], &using(3)), app("StatefulSet", "large", &["n1"], &using(5))];
    nodes.into_iter().chain([cordoned]).chain(apps.concat()).collect()
}

#[test]
fn drains_land_every_pod_as_planned() {
    let plane = ControlPlane::start();
    plane.grant_roles();
    where_kubectl_leaves_one_pending(&plane);
    in_the_order_that_affinities_need(&plane);
    and_makes_room_for_a_pending_pod(&plane);
    a_stateful_set_one_pod_at_a_time(&plane);
}

fn where_kubectl_leaves_one_pending(plane: &ControlPlane) {
    plane.reset(&tight_fit());
    assert!(plane.kubectl("drain n1 --timeout 90s"));
    plane.settle();
    assert_eq!(plane.placement(), ["large@nowhere", "small@n2"]);

    plane.reset(&tight_fit());
    plane.wait_until("the cordoned node has its taint", || plane.nodes()["n4"][0]["taints"].is_array());
    let mut before = plane.nodes();
    plane.plan("--drain n1").exits(0);
    plane
        .run("run kubernetes cluster.yaml plan.json --dry-run --context reader")
        .exits(0)
        .says("cordon n1")
        .says("n1 to n3");
    plane.run("run kubernetes cluster.yaml plan.json").exits(2).warns("nothing was changed");
    plane.run(&format!("{RUN} --context reader")).exits(2).warns("lack of permission");
    assert_eq!(plane.nodes(), before);

    plane.run(&format!("{RUN} --context runner")).exits(0).says("The goal is reached: 2 of 2");
    assert_eq!(plane.placement(), ["large@n2", "small@n3"]);
    let mut after = plane.nodes();
    assert_eq!(after.remove("n1").unwrap()[0]["unschedulable"], true);
    before.remove("n1");
    assert_eq!(after, before);
    plane.assert_nothing_is_left_behind();
    plane.run(RUN).exits(0).says("2 of 2");

    plane.run(&format!("{RUN} --rollback --patience 1s")).exits(1).says("kubectl uncordon n1");
    assert!(plane.kubectl("uncordon n1"));
    plane.run(&format!("{RUN} --rollback")).exits(0);
    assert_eq!(plane.placement(), ["large@n1", "small@n1"]);
    assert_eq!(plane.kubelet.as_ref().unwrap().seen().ended, 4);

    // The same names, on other nodes.
    plane.reset(&tight_fit());
    plane.run(RUN).refuses_for(&["another cluster"]);
}

fn in_the_order_that_affinities_need(plane: &ControlPlane) {
    let term = |kind: &str, app| json!({"affinity": {kind: {REQUIRED: [{"labelSelector": selecting(app), "topologyKey": HOSTNAME}]}}});
    plane.reset(
        &[
            vec![node("n1", "a", 8), node("n2", "a", 8), node("n3", "a", 8)],
            app("ReplicaSet", "api", &["n1"], &amended(using(1), term("podAffinity", "db"))),
            app("StatefulSet", "db", &["n1"], &amended(using(1), term("podAntiAffinity", "noisy"))),
            app("ReplicaSet", "noisy", &["n2"], &using(1)),
        ]
        .concat(),
    );
    plane.plan("--drain n1").exits(0).says("2 moves in 2 waves");
    plane.run(RUN).exits(0);
    assert_eq!(plane.placement(), ["api@n3", "db@n3", "noisy@n2"]);
}

fn and_makes_room_for_a_pending_pod(plane: &ControlPlane) {
    plane.reset(&[node("n1", "a", 4), node("n2", "a", 4), controller("Deployment", "web", 2, &using(2))]);
    plane.api.create(&controller("Deployment", "big", 1, &using(3)));
    plane.settle();
    assert_eq!(plane.placement(), ["big@nowhere", "web@n1", "web@n2"]);
    plane.plan("--set policy.stay_put=false").exits(0);
    plane.run(RUN).exits(0);
    assert_eq!(plane.placement(), plane.planned_placement());
    plane.run(&format!("{RUN} --rollback")).exits(1).says("was pending");
    plane.assert_nothing_is_left_behind();
}

fn a_stateful_set_one_pod_at_a_time(plane: &ControlPlane) {
    plane.reset(
        &[vec![node("n1", "a", 4), node("n2", "a", 4)], app("StatefulSet", "db", &["n1"; 3], &using(1))].concat(),
    );
    plane.plan("--drain n1").exits(0).says("3 moves in 1 wave");
    plane.run(RUN).exits(0).warns("Evicted default/db-2 from n1").warns("default/db-2 has landed on n2");
    assert_eq!(plane.kubelet.as_ref().unwrap().seen().fewest_ready["db"], 2);
}

/// Nine apps of five pods, scattered over 30 nodes in three zones. They use 90 CPUs, and a node has 8.
fn fragmented() -> Vec<Value> {
    let names = (0..30).map(|index| format!("n{index:02}")).collect_vec();
    let mut objects =
        names.iter().zip(["a", "b", "c"].iter().cycle()).map(|(name, zone)| node(name, zone, 8)).collect_vec();
    for index in 0..9 {
        let name = format!("app{index}");
        let spread = json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selecting(&name)});
        let apart =
            json!({"podAntiAffinity": {REQUIRED: [{"labelSelector": selecting(&name), "topologyKey": HOSTNAME}]}});
        let rules = [json!({"topologySpreadConstraints": [spread]}), json!({"affinity": apart}), json!({})];
        let spec = amended(using(1 + index as u32 / 3), rules[index % 3].clone());
        let nodes = (0..5).map(|pod| names[(5 * index + pod) % 30].as_str()).collect_vec();
        objects.extend(app(if index == 4 { "StatefulSet" } else { "ReplicaSet" }, &name, &nodes, &spec));
        objects.push(budget(&name, 1));
    }
    objects
}

#[test]
fn a_fragmented_cluster_is_packed_within_its_budgets_through_a_kill_and_then_left_alone() {
    let plane = ControlPlane::start();
    plane.reset(&fragmented());
    let (kubelet, nodes) = (plane.kubelet.as_ref().unwrap(), plane.nodes());
    let summary = plane.plan("--set policy.goal=pack --format json").exits(0).json()["summary"].take();
    assert_eq!(summary["hosts_used"], 12);

    let mut killed = plane.trimtab(RUN).spawn().unwrap();
    plane.wait_until("some pods have moved", || kubelet.seen().ended >= 4 && plane.closed_nodes() > 0);
    let _ = (killed.kill(), killed.wait());
    plane.run(RUN).exits(0);
    assert_eq!(plane.placement(), plane.planned_placement());
    assert_eq!(summary["moves"], kubelet.seen().ended);
    assert_eq!(kubelet.seen().fewest_ready.values().min(), Some(&4));
    assert_eq!(plane.nodes(), nodes);
    plane.assert_nothing_is_left_behind();

    plane.settle();
    let watch = "watch kubernetes --run --interval 0s --settle 0s --lasting 0s --cooldown 0s --rounds";
    let log = plane.run(&format!("{watch} 3 --set policy.goal=pack")).exits(0).stderr;
    assert_eq!(log.matches("nothing_to_gain").count(), 3, "{log}");
    assert_eq!(summary["moves"], kubelet.seen().ended);

    // A watch does act where there is something to gain, and only once.
    plane.reset(
        &[vec![node("n1", "a", 8), node("n2", "a", 8)], app("ReplicaSet", "web", &["n1"; 4], &using(1))].concat(),
    );
    plane.run(&format!("{watch} 4 --set policy.goal=balance")).exits(0).warns("ran 2 of 2");
    assert_eq!((plane.placement().join(" ").as_str(), kubelet.seen().ended), ("web@n1 web@n1 web@n2 web@n2", 2));
}
