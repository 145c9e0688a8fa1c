//! Runs that are stopped, or whose pods don't land. The scheduler is paused, so that each fault finds a pod on its way.

use std::process::Child;

use serde_json::{Value, json};

use super::api::{name, pod_path};
use super::control_plane::ControlPlane;
use super::objects::{amended, app, budget, node, pod, using};
use super::runs::{RUN, tight_fit};
use crate::support::{Run, signal};

/// A run that has closed the nodes and evicted a pod, and that pod's replacement.
fn under_way(plane: &ControlPlane, objects: &[Value], flags: &str) -> (Child, Value) {
    plane.reset(objects);
    plane.plan("--drain n1").exits(0);
    signal(plane.scheduler(), "STOP");
    let (run, mut pending) = (plane.trimtab(&format!("{RUN} {flags}")).spawn().unwrap(), None);
    plane.wait_until("a replacement is pending", || {
        pending = plane.api.list("Pod").into_iter().find(|pod| pod["spec"]["nodeName"].is_null());
        pending.is_some()
    });
    assert!(plane.closed_nodes() > 0);
    (run, pending.unwrap())
}

/// The pod on n1 fits only on n2.
fn one_move() -> Vec<Value> {
    [vec![node("n1", "a", 4), node("n2", "a", 4), node("n3", "a", 1)], app("ReplicaSet", "web", &["n1"], &using(3))]
        .concat()
}

fn ended(plane: &ControlPlane) -> usize {
    plane.settle();
    plane.kubelet.as_ref().unwrap().seen().ended
}

#[test]
fn a_run_that_is_killed_is_finished_by_the_next() {
    let plane = ControlPlane::start();
    let (mut run, _) = under_way(&plane, &tight_fit(), "");
    plane.run(RUN).exits(2).warns("another run is at work");
    let _ = (run.kill(), run.wait());
    plane.run("import kubernetes").exits(0).warns("`trimtab run` has closed these nodes");
    assert!(plane.kubectl("taint node n4 other:NoSchedule"));
    let next = plane.trimtab(RUN).spawn().unwrap();
    let holder =
        || plane.api.list("Lease").into_iter().find(|it| name(it) == "trimtab-run").map(|it| it["spec"].to_string());
    plane.wait_until("the next run has taken over", || holder().unwrap().contains(&format!("process {} ", next.id())));
    signal(plane.scheduler(), "CONT");
    Run::finish(next, "").exits(0);
    assert_eq!((plane.placement().join(" ").as_str(), ended(&plane)), ("large@n2 small@n3", 2));
    plane.assert_nothing_is_left_behind();
    let closed_by_others = &plane.nodes()["n4"][0];
    assert!(closed_by_others["unschedulable"] == true && closed_by_others["taints"].to_string().contains("other"));
}

#[test]
fn a_run_that_stops_says_why_and_reopens_the_nodes() {
    let plane = ControlPlane::start();
    let (run, pending) = under_way(&plane, &one_move(), "");
    let binding = json!({"kind": "Binding", "metadata": {"name": name(&pending)}, "target": {"name": "n1"}});
    plane.api.send("POST", &(pod_path(&pending) + "/binding"), &binding).unwrap();
    Run::finish(run, "").exits(1).says("has landed on n1, and not on n2");
    signal(plane.scheduler(), "CONT");
    assert_eq!(ended(&plane), 1);
    plane.assert_nothing_is_left_behind();

    let (run, _) = under_way(&plane, &one_move(), "--scheduling-timeout 2s");
    Run::finish(run, "").exits(1).says("stays pending");
    signal(plane.scheduler(), "CONT");
    plane.assert_nothing_is_left_behind();

    let (run, _) = under_way(&plane, &one_move(), "");
    signal(&run, "INT");
    Run::finish(run, "").exits(1).says("Interrupted").says("has no node yet");
    plane.assert_nothing_is_left_behind();
    signal(plane.scheduler(), "CONT");
    plane.settle();
    plane.run(RUN).exits(0);

    let (run, _) = under_way(&plane, &one_move(), "--scheduling-timeout 2s");
    assert!(plane.kubectl("scale replicaset web --replicas 0"));
    Run::finish(run, "").exits(1).says("has made no replacement");
    signal(plane.scheduler(), "CONT");
    plane.run(RUN).exits(1);

    let stuck =
        json!({"metadata": {"finalizers": ["example.com/stuck"]}, "spec": {"terminationGracePeriodSeconds": 1}});
    let mut objects =
        [vec![node("n1", "a", 4), node("n2", "a", 4)], app("StatefulSet", "db", &["n1"], &using(1))].concat();
    objects[2] = amended(objects[2].take(), stuck);
    plane.reset(&objects);
    plane.plan("--drain n1").exits(0);
    plane.run(&format!("{RUN} --scheduling-timeout 1s")).exits(1).says("has not ended within its grace period");
    plane.assert_nothing_is_left_behind();
    plane.api.send("PATCH", &pod_path(&objects[2]), &json!({"metadata": {"finalizers": null}})).unwrap();

    // What has changed since the import is seen before anything is evicted.
    let changes = [(pod("rival", "rival", Some("n2"), &using(2)), "cpu"), (budget("web", 0), "budget")];
    for (change, cause) in changes {
        plane.reset(&one_move());
        plane.plan("--drain n1").exits(0);
        plane.api.create(&change);
        plane.run(&format!("{RUN} --patience 1s")).exits(1).says("can't go to n2 now").says(cause);
        assert_eq!(plane.kubelet.as_ref().unwrap().seen().ended, 0);
        plane.assert_nothing_is_left_behind();
    }
    for (what_if, cause) in [("--fail n1", "as lost"), ("--add-hosts 1,like=n2", "don't exist")] {
        plane.plan(what_if);
        plane.run(RUN).refuses_for(&[cause]);
    }
}
