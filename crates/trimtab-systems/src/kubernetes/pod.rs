//! What is kept of a pod.

use std::fmt;
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use rustc_hash::FxHashSet;
use trimtab_core::{Name, Resources};

use super::field::Field;
use super::requests;
use super::rules::Rules;
use super::selector::Labels;

#[derive(Clone)]
pub(super) struct Pod {
    pub id: Id,
    pub uid: Name,
    pub owner: Owner,
    /// None while it waits for one.
    pub node: Option<Name>,
    pub labels: Rc<Labels>,
    pub requests: Rc<Resources>,
    pub rules: Rc<Rules>,
    pub claims: Vec<Id>,
    pub is_terminating: bool,
    /// How long it may take to end.
    pub grace_period: Duration,
    /// Its containers have yet to start.
    is_pending: bool,
    /// `None` until its kubelet has said.
    pub is_ready: Option<bool>,
    /// Why the scheduler has found no node for it, in the scheduler's words.
    pub why_unscheduled: Option<Box<str>>,
    pub version: u64,
}

/// The name of an object that lives in a namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id {
    pub namespace: Name,
    pub name: Name,
}

impl Id {
    pub fn read(metadata: Field<'_>) -> Self {
        let namespace = Some(metadata.get("namespace").text()).filter(|text| !text.is_empty());
        Self { namespace: namespace.unwrap_or("default").into(), name: metadata.get("name").required_text().into() }
    }

    pub fn sibling(&self, name: impl Into<Name>) -> Self {
        Self { namespace: self.namespace.clone(), name: name.into() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// What would replace a pod.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Controller {
        kind: Name,
        name: Name,
    },
    /// A DaemonSet's pod or a static one comes and goes with its node.
    Node,
    Nobody,
}

impl Owner {
    fn read(metadata: Field<'_>, labels: &Labels) -> Self {
        if metadata.get("annotations").has("kubernetes.io/config.mirror") {
            return Self::Node;
        }
        let controller = metadata.get("ownerReferences").items().find(|owner| owner.get("controller").is_true());
        let Some(controller) = controller else { return Self::Nobody };
        let name = controller.get("name").required_text();
        // A Deployment's name outlives a rollout, so that a user's own file can go on amending it.
        let deployment = || name.strip_suffix(labels.get("pod-template-hash")?.as_str())?.strip_suffix('-');
        match (controller.get("kind").text(), deployment()) {
            ("DaemonSet" | "Node", _) => Self::Node,
            ("ReplicaSet", Some(name)) => Self::Controller { kind: "Deployment".into(), name: name.into() },
            (kind, _) => Self::Controller { kind: kind.into(), name: name.into() },
        }
    }
}

/// One copy of each distinct thing that pods have.
#[derive(Default)]
pub(super) struct Shared {
    labels: FxHashSet<Rc<Labels>>,
    requests: FxHashSet<Rc<Resources>>,
    rules: FxHashSet<Rc<Rules>>,
}

fn share<T: Eq + Hash>(known: &mut FxHashSet<Rc<T>>, value: T) -> Rc<T> {
    let shared = known.get(&value).cloned().unwrap_or_else(|| Rc::new(value));
    known.insert(Rc::clone(&shared));
    shared
}

impl Pod {
    pub fn read(object: Field<'_>, shared: &mut Shared) -> Self {
        let (metadata, spec) = (object.get("metadata"), object.get("spec"));
        let (id, labels) = (Id::read(metadata), metadata.get("labels").labels());
        let claim = |volume: Field<'_>| match volume.get("persistentVolumeClaim.claimName").text() {
            "" if volume.has("ephemeral") => Some(id.sibling(format!("{}-{}", id.name, volume.get("name").text()))),
            "" => None,
            name => Some(id.sibling(name)),
        };
        let condition = |kind| object.get("status.conditions").items().find(|it| it.get("type").text() == kind);
        let refusal = condition("PodScheduled").filter(|it| !it.get("status").is_true());
        Self {
            uid: metadata.get("uid").name(),
            is_pending: object.get("status.phase").text() == "Pending",
            is_ready: condition("Ready").map(|it| it.get("status").is_true()),
            why_unscheduled: refusal.map(|it| it.get("message").text().into()),
            owner: Owner::read(metadata, &labels),
            node: Some(spec.get("nodeName").name()).filter(|name| !name.is_empty()),
            requests: share(&mut shared.requests, requests::of_pod(spec, object.get("status"))),
            rules: share(&mut shared.rules, Rules::read(spec, &id.namespace, &labels)),
            labels: share(&mut shared.labels, labels),
            claims: spec.get("volumes").items().filter_map(claim).collect(),
            grace_period: Duration::from_secs(
                spec.get("terminationGracePeriodSeconds").number::<i64>().unwrap_or(30).unsigned_abs(),
            ),
            is_terminating: metadata.get("deletionTimestamp").exists(),
            version: metadata.get("resourceVersion").text().parse().unwrap_or(0),
            id,
        }
    }

    /// Whether the API server asks its disruption budgets before it is evicted.
    pub fn is_running(&self) -> bool {
        self.node.is_some() && !self.is_pending && !self.is_terminating
    }

    /// Its controller's name, or else its own.
    pub fn family_name(&self) -> &Name {
        match &self.owner {
            Owner::Controller { name, .. } => name,
            Owner::Node | Owner::Nobody => &self.id.name,
        }
    }
}
