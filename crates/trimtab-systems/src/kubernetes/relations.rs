//! What ties a pod to other objects: other pods, host ports, volumes and disruption budgets.

use std::collections::BTreeMap;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Group, Name};

use super::evictions::Budget;
use super::index::Index;
use super::objects::Volume;
use super::pod::{Id, Owner, Pod};
use super::rules::PinReason;
use super::selector::{Affinity, Selection};
use super::written::PodRules;

/// How often the average pod may be selected by a rule, so that the output stays in step with the input.
const SELECTIONS_PER_POD: usize = 64;

/// The ties of one pod.
#[derive(Default)]
pub(super) struct Relations<'a> {
    pub groups: Vec<Name>,
    /// Where its volumes can be reached.
    pub volumes: Vec<&'a Affinity>,
    /// The nodes that its rules about other pods leave it.
    pub node_sets: Vec<Rc<FixedBitSet>>,
    /// The selections that pick it, by number. A rule counts whole workloads, so pods that differ in these are apart.
    pub selected_by: Vec<usize>,
    /// Whether it must be near pods of a lower priority.
    pub needs_lower_pods: bool,
    pub hold: Option<PinReason>,
    /// A claim that has no volume.
    pub unbound_claim: Option<&'a Id>,
    /// The first two that select it.
    pub budgets: Vec<&'a Budget>,
}

pub(super) struct PodRelations<'a> {
    pub pods: &'a [Pod],
    /// In the order of the pods.
    pub of_pod: Vec<Relations<'a>>,
    pub groups: Vec<Group>,
    pub rules: PodRules,
    /// Those of the groups.
    pub names: Names,
    /// The pods of each selection, with or without those that are being deleted.
    selected: FxHashMap<(&'a Selection, bool), Rc<[usize]>>,
    selections_left: usize,
}

impl<'a> PodRelations<'a> {
    pub fn new(pods: &'a [Pod]) -> Self {
        let of_pod = pods.iter().map(|pod| Relations { hold: pod.rules.hold, ..Relations::default() }).collect();
        let (groups, rules, names, selected) = Default::default();
        Self { pods, of_pod, groups, rules, names, selected, selections_left: SELECTIONS_PER_POD * pods.len() }
    }

    /// The positions of the pods that a hard rule counts, in order.
    pub fn select(
        &mut self,
        selection: &'a Selection,
        with_terminating: bool,
        index: &Index<'a>,
    ) -> Result<Rc<[usize]>, PinReason> {
        if let Some(known) = self.selected.get(&(selection, with_terminating)) {
            return Ok(known.clone());
        }
        let counted = index.select(selection).filter(|&it| with_terminating || !self.pods[it].is_terminating);
        let selected: Rc<[usize]> = counted.take(self.selections_left + 1).sorted().collect();
        let left = self.selections_left.checked_sub(selected.len());
        self.selections_left = left.unwrap_or(0);
        left.ok_or(PinReason::TooManyRules)?;
        selected.iter().for_each(|&position| self.of_pod[position].selected_by.push(self.selected.len()));
        self.selected.insert((selection, with_terminating), selected.clone());
        Ok(selected)
    }

    /// What [`select`](Self::select) has found for a spread.
    pub fn counted_by(&self, selection: &'a Selection) -> Result<Rc<[usize]>, PinReason> {
        self.selected.get(&(selection, false)).cloned().ok_or(PinReason::TooManyRules)
    }

    pub fn hold(&mut self, positions: impl IntoIterator<Item = usize>, reason: PinReason) {
        positions.into_iter().for_each(|position| _ = self.of_pod[position].hold.get_or_insert(reason));
    }

    pub fn confine(&mut self, positions: impl Iterator<Item = usize>, nodes: FixedBitSet) {
        let nodes = Rc::new(nodes);
        positions.filter(|_| !nodes.is_full()).for_each(|position| self.of_pod[position].node_sets.push(nodes.clone()));
    }

    /// Only finds the pods of each hard spread. What it becomes depends on the workloads.
    pub fn select_for_spreads(&mut self, index: &Index<'a>) {
        let spreads = self.pods.iter().filter(|pod| pod.owner != Owner::Node).flat_map(|pod| &pod.rules.spreads);
        for selection in spreads.filter(|spread| !spread.soft).flat_map(|spread| &spread.over).unique() {
            // `counted_by` gives the failure again.
            _ = self.select(selection, false, index);
        }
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

    pub fn tie_ports(&mut self) {
        let mut users = BTreeMap::<_, Vec<_>>::new();
        for (position, pod) in self.pods.iter().enumerate().filter(|(_, pod)| pod.owner != Owner::Node) {
            pod.rules.ports.iter().for_each(|port| users.entry(port).or_default().push(position));
        }
        for (port, users) in users {
            self.add_group(Group::new(format!("port-{port}")), &users);
        }
    }

    pub fn add_group(&mut self, group: Group, members: &[usize]) {
        members.iter().for_each(|&position| self.of_pod[position].groups.push(group.name.clone()));
        self.groups.push(group);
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
