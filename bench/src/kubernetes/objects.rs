//! A cluster's objects, as bulky as real ones. Workloads, namespaces and distinct rules all grow with the nodes.

use serde_json::{Value, json};

use super::PODS_PER_NODE;

const DAEMONS: usize = 3;
const PODS_PER_APP: usize = 9;
const APPS_PER_NAMESPACE: usize = 20;
const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const TIME: &str = "2030-01-01T00:00:00Z";

pub fn all(nodes: usize) -> impl Iterator<Item = Value> {
    let daemons = (0..nodes * DAEMONS).map(|index| daemon(index % DAEMONS, index / DAEMONS));
    let apps = 0..nodes * (PODS_PER_NODE - DAEMONS) / PODS_PER_APP;
    (0..nodes).map(node).chain(daemons).chain(apps.flat_map(move |index| app(index, nodes)))
}

fn zone(node: usize) -> String {
    format!("zone-{}", node % 3)
}

fn node(index: usize) -> Value {
    let name = format!("node-{index}");
    let room = json!({"cpu": "31850m", "ephemeral-storage": "95491281146", "memory": "127000Mi", "pods": "110"});
    let image =
        |it: usize| json!({"names": [format!("registry.example/app-{it}@sha256:{it:064}")], "sizeBytes": 1 << 27});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {
            HOSTNAME: name, ZONE: zone(index), "kubernetes.io/os": "linux", "pool": format!("pool-{}", index / 10),
        }},
        "status": {
            "allocatable": room,
            "capacity": room,
            "conditions": conditions(&["Ready"]),
            "images": Value::from_iter((0..40).map(image)),
        },
    })
}

fn daemon(kind: usize, node: usize) -> Value {
    let mut pod = pod(&format!("agent{kind}"), "DaemonSet", "kube-system", node, node);
    let own = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [format!("node-{node}")]}]});
    pod["spec"]["affinity"] = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [own]}}});
    pod["spec"]["containers"][0]["ports"][0]["hostPort"] = json!(9100 + kind);
    pod
}

/// Its pods, their volumes and its disruption budget. Apps take turns at each kind of rule.
fn app(index: usize, nodes: usize) -> Vec<Value> {
    let (name, namespace) = (format!("app{index}"), format!("team-{}", index / APPS_PER_NAMESPACE));
    let selector = json!({"matchLabels": {"app": name, "tier": "backend"}});
    let in_zone = |node| json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone(node)]}]});
    let mut objects = vec![json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": selector},
        "status": {"disruptionsAllowed": index % 7},
    })];
    for ordinal in 0..PODS_PER_APP {
        let node = (index * PODS_PER_APP + ordinal) % nodes;
        let mut pod = pod(&name, "StatefulSet", &namespace, ordinal, node);
        let spec = &mut pod["spec"];
        match index % 5 {
            0 => {
                let term = json!({"labelSelector": selector, "namespaceSelector": {}, "topologyKey": HOSTNAME});
                spec["affinity"] = json!({"podAntiAffinity": {REQUIRED: [term]}});
            }
            1 => {
                spec["topologySpreadConstraints"] = json!([
                    {"labelSelector": selector, "maxSkew": 2, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"},
                ]);
            }
            2 => {
                let elsewhere = format!("pool-{}", (index * PODS_PER_APP + nodes / 2) % nodes / 10);
                let others = json!({"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": [elsewhere]}]});
                let terms = json!([others, in_zone(0)]);
                spec["affinity"] = json!({"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}});
            }
            3 => {
                let claim = format!("data-{name}-{ordinal}");
                spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]);
                objects.push(
                    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": claim}, "spec": {
                        "accessModes": ["ReadWriteOnce"],
                        "claimRef": {"name": claim, "namespace": namespace},
                        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone(node)]}},
                    }}),
                );
            }
            _ => {}
        }
        objects.push(pod);
    }
    objects
}

fn pod(app: &str, controller: &str, namespace: &str, ordinal: usize, node: usize) -> Value {
    let name = format!("{app}-{ordinal}");
    let setting = |it: usize| json!({"name": format!("SETTING_{it}"), "value": format!("{name}-{it:024}")});
    let container = |role: &str| {
        json!({
            "args": ["--listen=:8080", "--log-format=json"],
            "env": Value::from_iter((0..18).map(setting)),
            "image": format!("registry.example/{app}/{role}:1.0"),
            "name": role,
            "ports": [{"containerPort": 8080, "protocol": "TCP"}],
            "resources": {"limits": {"memory": "2Gi"}, "requests": {"cpu": "400m", "memory": "1Gi"}},
            "volumeMounts": [{"mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "name": "api-access"}],
        })
    };
    let status = |role: &str| {
        json!({
            "containerID": format!("containerd://{node:064}"),
            "imageID": format!("registry.example/{app}/{role}@sha256:{ordinal:064}"),
            "name": role,
            "resources": {"requests": {"cpu": "400m", "memory": "1Gi"}},
            "state": {"running": {"startedAt": TIME}},
        })
    };
    let toleration = |key: &str| json!({"effect": "NoExecute", "key": key, "operator": "Exists"});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "annotations": {"checksum/config": format!("{ordinal:064}")},
            "labels": {"app": app, "tier": "backend", "statefulset.kubernetes.io/pod-name": name},
            "name": name,
            "namespace": namespace,
            "ownerReferences": [{"apiVersion": "apps/v1", "controller": true, "kind": controller, "name": app}],
        },
        "spec": {
            "containers": [container("main"), container("proxy")],
            "nodeName": format!("node-{node}"),
            "nodeSelector": {"kubernetes.io/os": "linux"},
            "tolerations": [toleration("node.kubernetes.io/not-ready"), toleration("node.kubernetes.io/unreachable")],
        },
        "status": {
            "conditions": conditions(&["Initialized", "Ready", "ContainersReady", "PodScheduled"]),
            "containerStatuses": [status("main"), status("proxy")],
            "phase": "Running",
        },
    })
}

fn conditions(kinds: &[&str]) -> Value {
    kinds.iter().map(|kind| json!({"lastTransitionTime": TIME, "status": "True", "type": kind})).collect()
}
