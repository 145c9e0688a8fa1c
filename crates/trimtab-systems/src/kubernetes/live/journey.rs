//! Follows each pod of a plan through its replacements.
//!
//! A replacement often has another name, and nothing ties it to the pod that it replaces. But one controller's pods are
//! alike, so a new one that is where a missing one was to go is as good as its replacement.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Op, Step};
use trimtab_run::{Failure, Observed, Partition, Place};

use super::admission::pods_of;
use super::steering::Steering;
use crate::kubernetes::pod::{Id, Owner, Pod};
use crate::kubernetes::workloads::CONTROLLER;

pub(super) type Pods = BTreeMap<Id, Pod>;

pub(super) struct Journey {
    /// The pod that stands for the partition now, or did last.
    pub pod: Id,
    owner: Owner,
    /// The nodes that the plan has it on, in order.
    nodes: Vec<Name>,
    /// The last of them on which it needs no more waiting for.
    settled_on: Option<Name>,
    /// Until the move is over.
    pub eviction: Option<Eviction>,
    /// How often each step has been tried, by its two nodes.
    pub tries: BTreeMap<(Option<Name>, Name), u32>,
}

pub(super) struct Eviction {
    /// That of the old pod.
    pub uid: Name,
    pub to: Name,
}

#[derive(Default)]
pub(super) struct Journeys {
    pub of: BTreeMap<Partition, Journey>,
    /// The pods of the cluster file, and those that have been taken for replacements.
    known: BTreeMap<Id, Partition>,
}

impl Journeys {
    pub fn new(cluster: &Cluster, waves: &[Vec<Step>]) -> Result<Self, Failure> {
        let mut journeys = Self::default();
        let workloads: BTreeMap<_, _> = cluster.workloads.iter().map(|workload| (&workload.name, workload)).collect();
        for workload in &cluster.workloads {
            let partition = |id: &Id| Partition::new(workload.name.clone(), id.name.clone());
            journeys.known.extend(pods_of(workload).map(|id| (id.clone(), partition(&id))));
        }
        let ids: BTreeMap<_, _> = journeys.known.iter().map(|(id, partition)| (partition, id)).collect();
        for step in waves.iter().flatten() {
            let partition = Partition::new(step.workload.clone(), step.partition.clone());
            let controller = workloads[&step.workload].annotations.get(CONTROLLER).and_then(|it| it.split_once('/'));
            let owner = controller
                .map_or(Owner::Nobody, |(kind, name)| Owner::Controller { kind: kind.into(), name: name.into() });
            let from = if let Op::Move { from, .. } = &step.op { Some(from.clone()) } else { None };
            let Some(&pod) = ids.get(&partition).filter(|_| from.is_none() || owner != Owner::Nobody) else {
                return Err(Failure::Refused(format!(
                    "{partition} is no pod that a controller would replace. Plan from what `trimtab import kubernetes` writes"
                )));
            };
            let (nodes, eviction, tries) = (Vec::from_iter(from.clone()), None, BTreeMap::new());
            let new = || Journey { pod: pod.clone(), owner, nodes, settled_on: from, eviction, tries };
            journeys.of.entry(partition).or_insert_with(new).nodes.push(step.op.host().clone());
        }
        Ok(journeys)
    }

    /// The partition of a pod that the cluster file has, or that replaces one.
    pub fn partition_of(&self, pod: &Id) -> Option<&Partition> {
        self.known.get(pod)
    }

    pub fn is_sibling_moving(&self, of: &Journey) -> bool {
        let mut moving = self.of.values().filter(|other| other.eviction.is_some());
        moving.any(|other| other.pod != of.pod && other.pod.namespace == of.pod.namespace && other.owner == of.owner)
    }

    /// Finds replacements for the pods that have gone.
    pub fn follow(&mut self, pods: &Pods, steering: Option<&Steering>) {
        let steered_partition = steering.map(|steering| &steering.partition);
        let mut missing = self.of.iter().filter(|(_, it)| it.is_missing(pods)).map(|(it, _)| it.clone()).collect_vec();
        missing.sort_by_key(|partition| Some(partition) != steered_partition);
        for pass in [Pass::AtEnd, Pass::OnTheWay, Pass::Anywhere] {
            missing.retain(|partition| {
                let steering = steering.filter(|steering| steering.partition == *partition);
                let (to, older) = (steering.map(|it| &it.to), steering.and_then(|it| it.older.as_ref()));
                let journey = self.of.get_mut(partition).expect("it was just listed");
                let suits = |pod: &Pod| match (pass, &pod.node) {
                    _ if self.known.contains_key(&pod.id) || older.is_some_and(|older| older.contains(&pod.uid)) => {
                        false
                    }
                    (Pass::AtEnd, node) => node.as_ref() == to.or(journey.nodes.last()),
                    (Pass::OnTheWay, None) => to.is_some(),
                    (Pass::OnTheWay, Some(node)) => to.is_none() && journey.nodes.contains(node),
                    (Pass::Anywhere, _) => true,
                };
                let Some(found) = journey.siblings(pods).find(|pod| !pod.is_terminating && suits(pod)) else {
                    return true;
                };
                journey.pod = found.id.clone();
                self.known.insert(found.id.clone(), partition.clone());
                false
            });
        }
    }
}

/// A pod that is on a node, and stays there.
pub(super) fn on(node: &Name) -> Observed {
    Observed { places: vec![Place { host: node.clone(), devices: Vec::new() }], ..Observed::default() }
}

#[derive(Clone, Copy)]
enum Pass {
    AtEnd,
    OnTheWay,
    Anywhere,
}

impl Journey {
    /// Its pod, unless that is being deleted.
    pub fn live<'a>(&self, pods: &'a Pods) -> Option<&'a Pod> {
        pods.get(&self.pod).filter(|pod| !pod.is_terminating)
    }

    /// `None` if the pod has gone by someone else's doing. A move is under way until its replacement is ready, and
    /// the old pod has ended.
    pub fn observe(&mut self, pods: &Pods, steered_to: Option<&Name>) -> Option<Observed> {
        let Some(Pod { node: Some(node), is_ready, .. }) = self.live(pods) else {
            let target = steered_to.or(self.eviction.as_ref().map(|it| &it.to)).map(|to| vec![to.clone()]);
            return (target.is_some() || pods.contains_key(&self.pod))
                .then(|| Observed { target, ..Observed::default() });
        };
        if !self.passes(node) || (*is_ready == Some(true) && self.old_pod(pods).is_none()) {
            (self.settled_on, self.eviction) = (Some(node.clone()), None);
        }
        Some(Observed { target: (self.settled_on.as_ref() != Some(node)).then(|| vec![node.clone()]), ..on(node) })
    }

    /// What a move that is under way waits for.
    pub fn awaited(&self, pods: &Pods) -> Option<String> {
        match (self.live(pods), self.old_pod(pods)) {
            (Some(Pod { id, node: Some(node), is_ready: None | Some(false), .. }), _) => {
                (self.settled_on.as_ref() != Some(node)).then(|| format!("{id} is on {node}, and doesn't get ready"))
            }
            (_, Some(old)) => Some(format!("{} doesn't end", old.id)),
            (None, None) => Some(format!("{} has no replacement", self.pod)),
            (Some(_), None) => None,
        }
    }

    fn old_pod<'a>(&self, pods: &'a Pods) -> Option<&'a Pod> {
        let uid = &self.eviction.as_ref()?.uid;
        self.siblings(pods).find(|pod| pod.uid == *uid)
    }

    pub fn passes(&self, node: &Name) -> bool {
        self.nodes.contains(node)
    }

    /// All the pods of its controller.
    pub fn siblings<'a>(&self, pods: &'a Pods) -> impl Iterator<Item = &'a Pod> {
        let in_namespace = pods.range(self.pod.sibling("")..).take_while(|(id, _)| id.namespace == self.pod.namespace);
        in_namespace.map(|(_, pod)| pod).filter(|pod| pod.owner == self.owner)
    }

    /// A StatefulSet's pod comes back under its own name.
    fn is_missing(&self, pods: &Pods) -> bool {
        matches!(&self.owner, Owner::Controller { kind, .. } if kind != "StatefulSet") && self.live(pods).is_none()
    }
}
