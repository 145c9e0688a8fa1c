//! Dumps of a Kubernetes cluster.

mod nodes;
mod pods;
mod reading;
mod relations;

use serde_json::{Value, json};
use trimtab_core::{Host, Op, Options, Planner, Selector, Step, Workload};
use trimtab_format::{Error, Syntax};
use trimtab_systems::Imported;
use trimtab_systems::kubernetes::{ImportOptions, import};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
const HOSTNAME: &str = "kubernetes.io/hostname";

/// Adds the keys of one object to another, at any depth.
fn amended(mut object: Value, changes: Value) -> Value {
    let (true, Value::Object(entries)) = (object.is_object(), &changes) else { return changes };
    for (key, value) in entries {
        object[key] = amended(object[key].take(), value.clone());
    }
    object
}

/// A ready node, in the zone that its name starts with.
fn node(name: &str, changes: Value) -> Value {
    let node = json!({
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: format!("{name}.local"), "zone": &name[..1]}},
        "status": {
            "capacity": {"cpu": "8", "memory": "9Gi", "pods": "250"},
            "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110", "hugepages-2Mi": "0"},
            "conditions": [{"type": "MemoryPressure", "status": "False"}, {"type": "Ready", "status": "True"}],
        },
    });
    amended(node, changes)
}

/// A pod of the controller and the app that its name starts with.
fn pod(name: &str, node: &str, spec: Value) -> Value {
    let app = name.split('-').next();
    let owner = json!({"kind": "StatefulSet", "name": app, "controller": true});
    json!({
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "shop", "labels": {"app": app}, "ownerReferences": [owner]},
        "spec": amended(json!({"nodeName": node, "containers": [container("1")]}), spec),
    })
}

fn daemon(name: &str, node: &str, spec: Value) -> Value {
    let owner = json!({"kind": "DaemonSet", "name": "agent", "controller": true});
    amended(pod(name, node, spec), json!({"metadata": {"ownerReferences": [owner]}}))
}

fn container(cpu: &str) -> Value {
    json!({"name": "main", "resources": {"requests": {"cpu": cpu}}})
}

fn read(text: impl AsRef<[u8]>) -> Result<Imported, Error> {
    import([("dump", text.as_ref())], &ImportOptions::default())
}

/// An import that the planner accepts, and that is the same once written and read again.
struct Outcome(Imported);

impl Outcome {
    #[track_caller]
    fn of(objects: impl IntoIterator<Item = Value>) -> Self {
        Self::with(objects, &ImportOptions::default())
    }

    /// With the nodes `a1`, `a2` and `b1`.
    #[track_caller]
    fn on_three_nodes(objects: impl IntoIterator<Item = Value>) -> Self {
        Self::of(["a1", "a2", "b1"].map(|name| node(name, json!({}))).into_iter().chain(objects))
    }

    #[track_caller]
    fn with(objects: impl IntoIterator<Item = Value>, options: &ImportOptions) -> Self {
        let dump = json!({"kind": "List", "items": Value::from_iter(objects)}).to_string();
        let imported = import([("dump", dump.as_bytes())], options).unwrap_or_else(|error| panic!("{error}"));
        Planner::new(imported.cluster.clone()).unwrap_or_else(|invalid| panic!("{invalid}"));
        let text = crate::written(&imported.cluster, Syntax::Yaml);
        assert_eq!(crate::written(&crate::cluster(&[&text]), Syntax::Yaml), text);
        Self(imported)
    }

    #[track_caller]
    fn host(&self, name: &str) -> &Host {
        self.0.cluster.hosts.iter().find(|host| host.name == name).expect(name)
    }

    #[track_caller]
    fn workload(&self, name: &str) -> &Workload {
        self.0.cluster.workloads.iter().find(|workload| workload.name == *format!("shop/{name}")).expect(name)
    }

    /// The hosts that a workload's selectors allow.
    #[track_caller]
    fn allowed(&self, name: &str) -> Vec<&str> {
        let Workload { require, avoid, .. } = self.workload(name);
        let met = |host: &Host, selector: &Selector| {
            selector.iter().filter(|(label, values)| host.label(label).is_some_and(|it| values.contains(it))).count()
        };
        let hosts = self.0.cluster.hosts.iter();
        hosts.filter(|it| met(it, require) == require.len() && met(it, avoid) == 0).map(|it| it.name.as_str()).collect()
    }

    /// The nodes that could take a pending pod now.
    #[track_caller]
    fn could_take(&self, pod: &str) -> Vec<&str> {
        let cluster = &self.0.cluster;
        let workload = cluster.workloads.iter().find(|it| it.partitions.names().any(|name| name == pod)).expect(pod);
        let planner = Planner::new(cluster.clone()).unwrap();
        let add = |host: &Host| Step::new(workload.name.clone(), pod, Op::Add(host.name.clone()), "replicas");
        cluster.hosts.iter().filter(|it| planner.check_waves(&[vec![add(it)]]).is_ok()).map(|it| &*it.name).collect()
    }

    /// The steps of the plan for the cluster as it is.
    fn steps(&self) -> Vec<String> {
        let plan = Planner::new(self.0.cluster.clone()).unwrap().plan(&Options::default()).unwrap();
        plan.steps().map(|step| format!("{} {} {}", step.op.as_str(), step.partition, step.op.host())).collect()
    }

    fn pinned(&self) -> Vec<String> {
        let workloads = self.0.cluster.workloads.iter();
        let pods = workloads.flat_map(|workload| workload.partitions.names().map(move |pod| (workload, pod)));
        let pinned = pods.filter(|(it, pod)| it.overrides.get(pod).and_then(|own| own.pinned).unwrap_or(it.pinned));
        pinned.map(|(_, pod)| pod.to_string()).collect()
    }

    /// The subjects of the note that has these words.
    #[track_caller]
    fn noted(&self, words: &str) -> &[String] {
        let note = self.0.notes.iter().find(|note| note.message.contains(words));
        &note.unwrap_or_else(|| panic!("no {words:?} in {:#?}", self.0.notes)).subjects
    }
}
