//! The small dumps of `safety::kubernetes`, made real: a plan says yes exactly where `kubectl drain` works.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::api::name;
use super::control_plane::ControlPlane;
use super::objects::{amended, controller, csi_node, pod, volume};

/// A dump's objects, as they can be created. Each app gets a ReplicaSet, and each node may attach one volume.
fn objects(case: &str) -> Vec<Value> {
    let path = format!("{}/tests/fixtures/kubernetes/{case}/dump.json", env!("CARGO_MANIFEST_DIR"));
    let dump: Value = fs::read_to_string(path).unwrap().parse().unwrap();
    let (mut objects, mut templates) = (Vec::new(), Vec::new());
    for object in dump["items"].as_array().unwrap() {
        let (kind, metadata, spec) = (&object["kind"], &object["metadata"], &object["spec"]);
        match kind.as_str().unwrap() {
            "Node" => {
                let metadata = json!({"name": name(object), "labels": metadata["labels"]});
                objects.push(json!({"kind": kind, "metadata": metadata, "spec": spec, "status": object["status"]}));
                objects.push(csi_node(name(object), 1));
            }
            "Pod" => {
                let app = metadata["labels"]["app"].as_str().or(name(object).split('-').next()).unwrap();
                let mut template = amended(spec.clone(), json!({"nodeName": null}));
                template["containers"][0]["image"] = json!("none");
                objects.push(pod(name(object), app, spec["nodeName"].as_str(), &template));
                templates.push((app, template));
            }
            "PersistentVolume" => objects.extend(volume(name(object), "default", spec["nodeAffinity"].clone())),
            _ => objects
                .push(json!({"kind": kind, "metadata": {"name": name(object), "namespace": "default"}, "spec": spec})),
        }
    }
    let apps = templates.into_iter().into_group_map();
    objects.extend(apps.iter().map(|(app, specs)| controller("ReplicaSet", app, specs.len(), &specs[0])));
    objects
}

#[test]
fn a_plan_is_whole_exactly_where_kubectl_drain_leaves_every_pod_running() {
    let plane = ControlPlane::start();
    let drainable = ["noschedule", "pdb-one"];
    let others =
        ["spread", "mindomains", "make-room", "attach-limit", "local-volume", "emptydir", "pdb-zero", "pdb-twice"];
    for case in drainable.into_iter().chain(others) {
        plane.reset(&objects(case));
        let plan = plane.plan("--drain n1 --repair-only");
        // kubectl evicts at once, so the node controller may not have tainted the node by then.
        assert!(plane.kubectl("cordon n1"));
        plane.wait_until("the node has its taint", || plane.nodes()["n1"][0]["taints"].is_array());
        let has_drained = plane.kubectl(&format!(
            "drain n1 --timeout {}s",
            if case.starts_with("pdb-") && case != "pdb-one" { 2 } else { 90 }
        ));
        plane.settle();
        let has_worked = has_drained && !plane.placement().iter().any(|pod| pod.ends_with("@nowhere"));
        assert_eq!(has_worked, drainable.contains(&case), "{case}: {:?}", plane.placement());
        plan.exits(i32::from(!has_worked));
    }

    for (case, app, cause) in
        [("pending-big", "big", "move default/web/"), ("pending-claim", "redis", "the claim `d` has no volume")]
    {
        plane.reset(&objects(case));
        assert!(plane.placement().contains(&format!("{app}@nowhere")));
        plane.plan("").exits(1);
        plane.run(&format!("explain cluster.yaml --for default/{app}")).exits(1).says(cause);
    }
}
