//! Follows each pod of a plan through its replacements.
//!
//! A replacement often has another name, and nothing ties it to the pod that it replaces. But one controller's pods are
//! alike, so a new one that is where a missing one was to go is as good as its replacement.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Name, Op};
use trimtab_run::{Failure, Partition};

use super::admission::pods_of;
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
    pub settled_on: Option<Name>,
}

#[derive(Default)]
pub(super) struct Journeys {
    pub of: BTreeMap<Partition, Journey>,
    /// The pods of the cluster file, and those that have been taken for replacements.
    known: BTreeMap<Id, Partition>,
}

impl Journeys {
    pub fn new(checked: &CheckedPlan) -> Result<Self, Failure> {
        let (cluster, mut journeys) = (checked.cluster(), Self::default());
        let workloads: BTreeMap<_, _> = cluster.workloads.iter().map(|workload| (&workload.name, workload)).collect();
        for workload in &cluster.workloads {
            let partition = |id: &Id| Partition::new(workload.name.clone(), id.name.clone());
            journeys.known.extend(pods_of(workload).map(|id| (id.clone(), partition(&id))));
        }
        let ids: BTreeMap<_, _> = journeys.known.iter().map(|(id, partition)| (partition, id)).collect();
        for step in checked.waves().iter().flatten() {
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
            let new = || Journey { pod: pod.clone(), owner, nodes: Vec::from_iter(from.clone()), settled_on: from };
            journeys.of.entry(partition).or_insert_with(new).nodes.push(step.op.host().clone());
        }
        Ok(journeys)
    }

    /// The partition of a pod that the cluster file has, or that replaces one.
    pub fn partition_of(&self, pod: &Id) -> Option<&Partition> {
        self.known.get(pod)
    }

    /// Finds replacements for the pods that have gone. That of `steered` is likeliest on its node, and none of `older`.
    pub fn follow(&mut self, pods: &Pods, steered: Option<(&Partition, &Name)>, older: &BTreeSet<Id>) {
        let steered_partition = steered.map(|(partition, _)| partition);
        let mut missing = self.of.iter().filter(|(_, it)| it.is_missing(pods)).map(|(it, _)| it.clone()).collect_vec();
        missing.sort_by_key(|partition| Some(partition) != steered_partition);
        for pass in [Pass::AtEnd, Pass::OnTheWay, Pass::Anywhere] {
            missing.retain(|partition| {
                let to = steered.filter(|(steered, _)| *steered == partition).map(|(_, to)| to);
                let journey = self.of.get_mut(partition).expect("it was just listed");
                let suits = |pod: &Pod| match (pass, &pod.node) {
                    _ if self.known.contains_key(&pod.id) || (to.is_some() && older.contains(&pod.id)) => false,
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
