//! What ties a pod to other objects: affinity, anti-affinity, host ports, volumes and disruption budgets.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Group, Name};

use super::evictions::Budget;
use super::index::Index;
use super::nodes::Nodes;
use super::note;
use super::objects::Volume;
use super::pod::{Id, Owner, Pod};
use super::rules::{AntiAffinityTerm, PinReason};
use super::selector::{Affinity, HOST};
use crate::common::Notes;

/// The ties of one pod.
#[derive(Default)]
pub(super) struct Relations<'a> {
    pub groups: Vec<Name>,
    /// Where its volumes can be reached.
    pub volumes: Vec<&'a Affinity>,
    pub hold: Option<PinReason>,
    /// A claim that has no volume.
    pub unbound_claim: Option<&'a Id>,
    /// The first two that select it.
    pub budgets: Vec<&'a Budget>,
}

pub(super) struct PodRelations<'a> {
    pods: &'a [Pod],
    /// In the order of the pods.
    pub of_pod: Vec<Relations<'a>>,
    pub groups: Vec<Group>,
    names: Names,
    /// The label that a hard group goes by, for each topology key. None if no node has the key.
    domains: FxHashMap<Name, Option<Name>>,
}

impl<'a> PodRelations<'a> {
    pub fn new(pods: &'a [Pod]) -> Self {
        let of_pod = pods.iter().map(|pod| Relations { hold: pod.rules.hold, ..Relations::default() }).collect();
        Self { pods, of_pod, groups: Vec::new(), names: Names::default(), domains: FxHashMap::default() }
    }

    pub fn tie_volumes(&mut self, volumes: &'a BTreeMap<Id, Volume>) {
        let users = self.pods.iter().flat_map(|pod| pod.claims.iter().unique()).counts();
        for (pod, of_pod) in self.pods.iter().zip(&mut self.of_pod) {
            for claim in &pod.claims {
                let volume = volumes.get(claim);
                of_pod.volumes.extend(volume.into_iter().flat_map(|volume| &volume.affinities));
                of_pod.unbound_claim = of_pod.unbound_claim.or(volume.is_none().then_some(claim));
                of_pod.hold = of_pod.hold.or(match volume {
                    Some(volume) if volume.is_host_path => Some(PinReason::HostPathVolume),
                    Some(volume) => (volume.serves_one_node && users[claim] > 1).then_some(PinReason::SharedVolume),
                    None => Some(PinReason::UnknownVolume),
                });
            }
            of_pod.volumes = of_pod.volumes.drain(..).filter(|it| !it.is_open()).sorted().dedup().collect();
        }
    }

    pub fn tie_budgets(&mut self, budgets: &'a BTreeMap<Id, Budget>, index: &Index<'a>) {
        for budget in budgets.values() {
            for position in index.select(&budget.pods) {
                let own = &mut self.of_pod[position].budgets;
                own.extend((own.len() < 2).then_some(budget));
            }
        }
    }

    /// A pod that is pinned for its affinity would lose it all the same if the pods that it needs moved away.
    pub fn tie_attractions(&mut self, mut index: Index<'a>) {
        let running = self.pods.iter().filter(|pod| pod.node.is_some());
        for selection in running.flat_map(|pod| &pod.rules.attractions).unique() {
            for position in index.take(selection).into_iter().filter(|&it| self.pods[it].node.is_some()) {
                self.of_pod[position].hold.get_or_insert(PinReason::Needed);
            }
        }
    }

    pub fn tie_ports(&mut self) {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (position, pod) in self.pods.iter().enumerate().filter(|(_, pod)| pod.owner != Owner::Node) {
            pod.rules.ports.iter().for_each(|port| users.entry(port).or_default().push(position));
        }
        for (port, users) in users {
            self.add_group(Group::new(format!("port-{port}")), &users);
        }
    }

    /// A term is a group if all the pods that it selects carry it. It is judged once, however many do.
    pub fn tie_anti_affinities(&mut self, index: &Index<'a>, nodes: &mut Nodes, notes: &mut Notes) {
        let mut carriers = BTreeMap::<&AntiAffinityTerm, Vec<usize>>::new();
        for (position, pod) in self.pods.iter().enumerate() {
            pod.rules.anti_affinities.iter().for_each(|term| carriers.entry(term).or_default().push(position));
        }
        let mut not_yet_held = index.clone();
        for (AntiAffinityTerm { from, by, soft }, carriers) in carriers {
            let first = &self.pods[carriers[0]];
            let subject = first.id.sibling(first.family_name());
            let is_movable = |position: &usize| self.pods[*position].owner != Owner::Node;
            let is_member = |position: usize| is_movable(&position) && carriers.binary_search(&position).is_ok();
            let selected = index.select(from).try_fold(0, |count, position| is_member(position).then_some(count + 1));
            let is_mutual = selected.is_some() && carriers.iter().all(is_movable);
            if selected == Some(0) {
                notes.about(note::anti_affinity_without_pods(), subject);
                continue;
            }
            let Some(by) = self.domain_label(nodes.label_for(by), *soft, nodes, notes) else {
                notes.about(note::anti_affinity_by_unknown_label(), subject);
                continue;
            };
            if is_mutual {
                if selected < Some(carriers.len()) {
                    notes.about(note::widened_anti_affinity(), &subject);
                }
                let mut group = Group::new(self.names.unique(format!("apart/{subject}")));
                (group.by, group.soft) = (by, *soft);
                self.add_group(group, &carriers);
            } else if *soft {
                notes.about(note::one_sided_soft_anti_affinity(), subject);
            } else {
                for position in not_yet_held.take(from).into_iter().chain(carriers) {
                    self.of_pod[position].hold.get_or_insert(PinReason::AntiAffinity);
                }
            }
        }
    }

    fn add_group(&mut self, group: Group, members: &[usize]) {
        members.iter().for_each(|&position| self.of_pod[position].groups.push(group.name.clone()));
        self.groups.push(group);
    }

    /// Kubernetes lets pods onto a node that lacks the key, and a hard group needs its label on every host.
    fn domain_label(&mut self, key: Name, soft: bool, nodes: &mut Nodes, notes: &mut Notes) -> Option<Name> {
        if soft || key == HOST {
            return (!nodes.values(&key).is_empty()).then_some(key);
        }
        let label = self.domains.entry(key).or_insert_with_key(|key| {
            match nodes.values(key).values().map(Vec::len).sum() {
                0 => return None,
                count if nodes.hosts.len() == count => return Some(key.clone()),
                _ => notes.about(note::node_without_topology_label(), key),
            }
            let label = Name::from(format!("trimtab/{key}"));
            for host in &mut nodes.hosts {
                let domain = host.labels.get(key).cloned().unwrap_or_else(|| format!("node/{}", host.name).into());
                host.labels.insert(label.clone(), domain);
            }
            Some(label)
        });
        label.clone()
    }
}

/// Gives out each name once: `web`, then `web~2`. No name in Kubernetes has a tilde.
#[derive(Default)]
pub(super) struct Names(FxHashMap<String, usize>);

impl Names {
    pub fn unique(&mut self, name: String) -> Name {
        match *self.0.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name.into(),
            uses => format!("{name}~{uses}").into(),
        }
    }
}
