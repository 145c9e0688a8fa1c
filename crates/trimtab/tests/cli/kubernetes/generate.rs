//! Seeded random clusters, with all that the scheduler filters nodes by.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use super::objects::{HOSTNAME, REQUIRED, ZONE, amended, budget, csi_node, node, pod, selecting, volume};

pub const NAMESPACES: [&str; 2] = ["default", "lab"];
const APPS: [&str; 4] = ["a", "b", "c", "d"];

/// What the clusters refer to, and share.
pub fn shared_objects() -> Vec<Value> {
    let class = |name, value| json!({"kind": "PriorityClass", "metadata": {"name": name}, "value": value});
    vec![
        json!({"kind": "Namespace", "metadata": {"name": "lab", "labels": {"trust": "low"}}}),
        class("low", -5),
        class("high", 5),
    ]
}

/// The objects that are there, and the pods that are pending. Every name is the seed's own.
pub fn cluster(seed: u64) -> (Vec<Value>, Vec<Value>) {
    let mut rng = Rng::with_seed(seed);
    let nodes = (0..rng.usize(3..=6)).map(|index| format!("s{seed}-n{index}")).collect_vec();
    let mut draw = Draw { rng, seed, nodes, objects: Vec::new(), pending: Vec::new() };
    draw.nodes.clone().iter().for_each(|name| draw.node(name));
    APPS.into_iter().for_each(|app| draw.app(app));
    if draw.chance(40) {
        draw.daemons();
    }
    (draw.objects, draw.pending)
}

struct Draw {
    rng: Rng,
    seed: u64,
    nodes: Vec<String>,
    objects: Vec<Value>,
    pending: Vec<Value>,
}

impl Draw {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(0..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Null, but for so many percent of the time.
    fn maybe(&mut self, percent: u32, draw: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.chance(percent) { draw(self) } else { Value::Null }
    }

    fn one_or_two(&mut self, draw: fn(&mut Self) -> Value) -> Value {
        (0..self.pick(&[1, 1, 2])).map(|_| draw(self)).collect()
    }

    fn node(&mut self, name: &str) {
        let mut node = node(name, self.pick(&["x", "y", "z"]), self.pick(&[4, 8, 8, 16]));
        let labels = node["metadata"]["labels"].as_object_mut().unwrap();
        for (key, values, percent) in
            [("rack", ["r1", "r2"], 85), ("disk", ["ssd", "hdd"], 80), ("age", ["2", "7"], 80)]
        {
            labels.extend(self.chance(percent).then(|| (key.into(), self.pick(&values).into())));
        }
        if self.chance(8) {
            labels.remove(ZONE);
        }
        let (is_cordoned, is_unready) = (self.chance(10), self.chance(5));
        let effect = self.pick(&["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"]);
        let taints = [
            self.chance(25).then(|| json!({"key": "team", "value": self.pick(&["ml", "web"]), "effect": effect})),
            // As the node controller would.
            is_cordoned.then(|| json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"})),
            is_unready.then(|| json!({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"})),
        ];
        node["spec"] = json!({"unschedulable": is_cordoned, "taints": Value::from_iter(taints.into_iter().flatten())});
        node["status"]["conditions"][0]["status"] = json!(if is_unready { "False" } else { "True" });
        node["status"]["allocatable"]["pods"] = json!(self.pick(&["3", "110", "110", "110"]));
        node["status"]["allocatable"]["example.com/gpu"] = json!(self.pick(&["0", "1", "2"]));
        let limit = self.pick(&[1, 2, 9]);
        self.objects.extend([node, csi_node(name, limit)]);
    }

    /// Its running pods are anywhere, as they may be once labels and taints have changed.
    fn app(&mut self, app: &str) {
        let (namespace, tier) = (if self.chance(15) { "lab" } else { "default" }, self.pick(&["front", "back"]));
        let (spec, has_volumes) = (self.spec(), self.chance(25));
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app, "controller": true});
        for index in 0..=self.rng.usize(0..=4) {
            let name = format!("s{}-{app}{index}", self.seed);
            let node = (index > 0).then(|| self.pick(&self.nodes.clone()));
            let labels = json!({"tier": tier, "version": self.pick(&["1", "1", "2"])});
            let metadata = json!({"namespace": namespace, "labels": labels, "ownerReferences": [owner]});
            let mut pod = amended(pod(&name, app, node.as_deref(), &spec), json!({"metadata": metadata}));
            if has_volumes {
                pod["spec"]["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
                let zones = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": self.pick(&[&["x"][..], &["y", "z"]])}]});
                let affinity = self.maybe(60, |_| json!({"required": {"nodeSelectorTerms": [zones]}}));
                self.objects.extend(volume(&name, namespace, affinity));
            }
            if node.is_some() { &mut self.objects } else { &mut self.pending }.push(pod);
        }
        if self.chance(30) {
            self.objects.push(budget(app, self.rng.u32(0..=1)));
        }
    }

    fn daemons(&mut self) {
        let shuns = self.maybe(30, |it| json!({"podAntiAffinity": {REQUIRED: [{"labelSelector": selecting(it.pick(&APPS)), "topologyKey": it.key()}]}}));
        let spec = json!({"containers": [self.container()], "affinity": shuns});
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": "agent", "controller": true});
        for node in self.nodes.clone() {
            let pod = pod(&format!("{node}-agent"), "agent", Some(&node), &spec);
            let is_there = self.chance(50);
            self.objects.extend(is_there.then(|| amended(pod, json!({"metadata": {"ownerReferences": [owner]}}))));
        }
    }

    fn spec(&mut self) -> Value {
        let affinity = json!({
            "nodeAffinity": self.maybe(20, |it| json!({REQUIRED: {"nodeSelectorTerms": it.one_or_two(Self::node_term)}})),
            "podAffinity": self.maybe(25, |it| json!({REQUIRED: it.one_or_two(Self::pod_term)})),
            "podAntiAffinity": self.maybe(25, |it| json!({REQUIRED: it.one_or_two(Self::pod_term)})),
        });
        let spreads = self.maybe(45, |it| {
            let keys = it.pick(&[&[ZONE][..], &[ZONE], &[HOSTNAME], &["rack"], &[ZONE, HOSTNAME], &[ZONE, "rack"]]);
            keys.iter().map(|key| it.spread(key)).collect()
        });
        let start =
            |it: &mut Self| json!({"name": "start", "restartPolicy": it.maybe(50, |_| json!("Always")), "ports": null});
        json!({
            "containers": [self.container()],
            "initContainers": self.maybe(15, |it| json!([amended(it.container(), start(it))])),
            "nodeSelector": self.maybe(15, |it| json!({"disk": it.pick(&["ssd", "hdd"])})),
            "tolerations": self.maybe(40, |it| it.one_or_two(Self::toleration)),
            "priorityClassName": self.maybe(50, |it| json!(it.pick(&["low", "high"]))),
            "affinity": affinity,
            "topologySpreadConstraints": spreads,
        })
    }

    fn container(&mut self) -> Value {
        let mut resources = json!({"requests": {"cpu": self.pick(&["0", "250m", "1", "2", "3"]), "memory": self.pick(&["0", "1Gi", "20Gi"])}});
        resources["limits"] = self.maybe(10, |_| json!({"example.com/gpu": "1"}));
        let port =
            |it: &mut Self| json!([{"containerPort": 80, "hostPort": 80, "protocol": it.pick(&["TCP", "TCP", "UDP"])}]);
        json!({"name": "main", "image": "none", "resources": resources, "ports": self.maybe(12, port)})
    }

    fn toleration(&mut self) -> Value {
        self.pick(&[
            json!({"key": "team", "value": "ml"}),
            json!({"key": "team", "value": "web", "effect": "NoSchedule"}),
            json!({"key": "team", "operator": "Exists"}),
            json!({"operator": "Exists", "effect": "NoExecute"}),
            json!({"operator": "Exists"}),
        ])
    }

    fn node_term(&mut self) -> Value {
        let node = self.pick(&self.nodes.clone());
        if self.chance(15) {
            return json!({"matchFields": [{"key": "metadata.name", "operator": self.pick(&["In", "NotIn"]), "values": [node]}]});
        }
        let test = |key, operator, values: &[&str]| json!({"key": key, "operator": operator, "values": values});
        let tests = [
            test(ZONE, "In", &["x", "y"]),
            test(ZONE, "NotIn", &["x"]),
            test(HOSTNAME, "NotIn", &[&node]),
            test("rack", "Exists", &[]),
            test("disk", "DoesNotExist", &[]),
            test("age", "Gt", &["3"]),
            test("age", "Lt", &["3"]),
        ];
        json!({"matchExpressions": Value::from_iter((0..self.pick(&[1, 1, 2])).map(|_| self.pick(&tests)))})
    }

    fn key(&mut self) -> &'static str {
        self.pick(&[HOSTNAME, HOSTNAME, ZONE, ZONE, "rack"])
    }

    fn pods(&mut self) -> Value {
        match self.rng.u32(0..20) {
            0 => json!({}),
            1 => selecting("agent"),
            2..=5 => json!({"matchLabels": {"tier": self.pick(&["front", "back"])}}),
            6..=8 => {
                json!({"matchExpressions": [{"key": "app", "operator": "In", "values": [self.pick(&APPS), self.pick(&APPS)]}]})
            }
            _ => selecting(self.pick(&APPS)),
        }
    }

    fn pod_term(&mut self) -> Value {
        let mut term = json!({"labelSelector": self.pods(), "topologyKey": self.key()});
        match self.rng.u32(0..16) {
            0 => term["namespaces"] = json!(NAMESPACES),
            1 => term["namespaceSelector"] = json!({}),
            2 => term["namespaceSelector"] = json!({"matchLabels": {"trust": "low"}}),
            3 => term["matchLabelKeys"] = json!(["version"]),
            4 => term["mismatchLabelKeys"] = json!(["version"]),
            _ => {}
        }
        term
    }

    fn spread(&mut self, key: &str) -> Value {
        let is_hard = self.chance(85);
        // With `app` among the keys, it is the pod's own workload that counts.
        let (pods, keys) = match self.rng.u32(0..10) {
            0..=3 => (json!({}), json!(["app"])),
            4 => (self.pods(), json!(["version"])),
            _ => (self.pods(), Value::Null),
        };
        json!({
            "topologyKey": key,
            "maxSkew": self.pick(&[1, 1, 2]),
            "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" },
            "labelSelector": pods,
            "matchLabelKeys": keys,
            "minDomains": self.maybe(if is_hard { 20 } else { 0 }, |it| json!(it.rng.u32(2..=4))),
            "nodeAffinityPolicy": self.maybe(20, |_| json!("Ignore")),
            "nodeTaintsPolicy": self.maybe(25, |_| json!("Honor")),
        })
    }
}
