//! Objects to create. Each pod has the label `app`, and is in the namespace `default`.

use serde_json::{Value, json};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const DRIVER: &str = "disk.example";

/// Adds the keys of one object to another, at any depth.
pub fn amended(mut object: Value, changes: Value) -> Value {
    let (true, Value::Object(entries)) = (object.is_object(), &changes) else { return changes };
    for (key, value) in entries {
        object[key] = amended(object[key].take(), value.clone());
    }
    object
}

pub fn node(name: &str, zone: &str, cpu: u32) -> Value {
    let room = json!({"cpu": cpu.to_string(), "memory": "64Gi", "pods": "110"});
    json!({
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, ZONE: zone}},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    })
}

/// A pod's spec.
pub fn using(cpu: u32) -> Value {
    json!({"containers": [{"name": "main", "image": "none", "resources": {"requests": {"cpu": cpu.to_string()}}}]})
}

/// With no `node`, it is for the scheduler to place.
pub fn pod(name: &str, app: &str, node: Option<&str>, spec: &Value) -> Value {
    let spec = amended(spec.clone(), json!({"nodeName": node}));
    json!({"kind": "Pod", "metadata": {"name": name, "namespace": "default", "labels": {"app": app}}, "spec": spec})
}

pub fn controller(kind: &str, app: &str, replicas: usize, spec: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"app": app}}, "spec": spec});
    let mut spec = json!({"replicas": replicas, "selector": selecting(app), "template": template});
    if kind == "StatefulSet" {
        // It would replace the pods that it adopts.
        spec["updateStrategy"] = json!({"type": "OnDelete"});
    }
    json!({"kind": kind, "metadata": {"name": app, "namespace": "default"}, "spec": spec})
}

/// A pod on each of some nodes, and the controller that adopts them.
pub fn app(kind: &str, app: &str, nodes: &[&str], spec: &Value) -> Vec<Value> {
    let pods = nodes.iter().enumerate().map(|(index, node)| pod(&format!("{app}-{index}"), app, Some(node), spec));
    pods.chain([controller(kind, app, nodes.len(), spec)]).collect()
}

pub fn selecting(app: &str) -> Value {
    json!({"matchLabels": {"app": app}})
}

pub fn budget(app: &str, most_unavailable: u32) -> Value {
    let spec = json!({"selector": selecting(app), "maxUnavailable": most_unavailable});
    json!({"kind": "PodDisruptionBudget", "metadata": {"name": app, "namespace": "default"}, "spec": spec})
}

pub fn csi_node(name: &str, most_volumes: u32) -> Value {
    let driver = json!({"name": DRIVER, "nodeID": name, "allocatable": {"count": most_volumes}});
    json!({"kind": "CSINode", "metadata": {"name": name}, "spec": {"drivers": [driver]}})
}

/// A volume, and the claim of the same name that is bound to it.
pub fn volume(name: &str, namespace: &str, affinity: Value) -> [Value; 2] {
    let (modes, size) = (["ReadWriteOnce"], json!({"storage": "1Gi"}));
    let volume = json!({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": {
        "accessModes": modes,
        "capacity": size,
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "claimRef": {"namespace": namespace, "name": name},
        "nodeAffinity": affinity,
    }});
    let metadata =
        json!({"name": name, "namespace": namespace, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}});
    let spec = json!({"accessModes": modes, "resources": {"requests": size}, "volumeName": name});
    [volume, json!({"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})]
}
