//! From the required affinity and anti-affinity of pods to groups, rules, and the nodes that they rule out.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use trimtab_core::{Group, Name};

use super::index::Index;
use super::nodes::Nodes;
use super::note;
use super::pod::Owner;
use super::relations::PodRelations;
use super::rules::{AffinityTerm, AntiAffinityTerm, PinReason};
use super::written::{Demand, PodRule};
use crate::common::Notes;

impl<'a> PodRelations<'a> {
    /// A pod must be near one that meets all of its terms, under the key of each.
    pub fn tie_affinities(&mut self, index: &Index<'a>, nodes: &Nodes) {
        let mut carriers = BTreeMap::<&[AffinityTerm], Vec<usize>>::new();
        for (position, pod) in self.pods.iter().enumerate().filter(|(_, pod)| pod.owner != Owner::Node) {
            if !pod.rules.attractions.is_empty() {
                carriers.entry(&pod.rules.attractions).or_default().push(position);
            }
        }
        for (terms, carriers) in carriers {
            if let Err(reason) = self.tie_affinity(terms, &carriers, index, nodes) {
                self.hold(carriers, reason);
            }
        }
    }

    fn tie_affinity(
        &mut self,
        terms: &'a [AffinityTerm],
        carriers: &[usize],
        index: &Index<'a>,
        nodes: &Nodes,
    ) -> Result<(), PinReason> {
        let mut wanted: Option<Vec<usize>> = None;
        for term in terms {
            // A pod that is being deleted may be gone by the time of the move.
            let selected = self.select(term.to.as_ref().ok_or(PinReason::UnmetAffinity)?, false, index)?;
            wanted.get_or_insert_with(|| selected.to_vec()).retain(|position| selected.binary_search(position).is_ok());
        }
        let (daemons, others) = self.split_off_daemons(&wanted.unwrap_or_default());
        let lowest = daemons.iter().chain(&others).map(|&position| self.pods[position].rules.priority).min();
        for &position in carriers {
            self.of_pod[position].needs_lower_pods = lowest.is_some_and(|it| it < self.pods[position].rules.priority);
        }
        let keys = terms.iter().map(|term| nodes.label_for(&term.by)).unique().collect_vec();
        // The scheduler lets a first pod start only if no pod counts under any key.
        let has_some_keys = |&position: &usize| {
            let host = self.pods[position].node.as_ref().and_then(|name| nodes.host(name));
            host.is_some_and(|host| !keys.iter().map(|key| host.label(key).is_some()).all_equal())
        };
        match (&daemons[..], &others[..]) {
            ([], []) => return Err(PinReason::UnmetAffinity),
            ([_, ..], [_, ..]) => return Err(PinReason::CountsDaemons),
            _ if others.iter().any(has_some_keys) && carriers.iter().any(|it| others.binary_search(it).is_ok()) => {
                return Err(PinReason::PartialTopology);
            }
            _ => {}
        }
        for by in keys {
            let allowed = if others.is_empty() { self.domains_of(&daemons, &by, nodes) } else { nodes.labelled(&by) };
            if !others.is_empty() && !allowed.is_clear() {
                let (chosen, others, within) = (carriers.to_vec(), others.clone(), allowed.clone());
                self.rules.add(PodRule { demand: Demand::Near, by, chosen, others, within })?;
            }
            self.confine(carriers.iter().copied(), allowed);
        }
        Ok(())
    }

    /// Each term is judged once, however many pods carry it.
    pub fn tie_anti_affinities(&mut self, index: &Index<'a>, nodes: &Nodes, notes: &mut Notes) {
        let mut carriers = BTreeMap::<&AntiAffinityTerm, Vec<usize>>::new();
        for (position, pod) in self.pods.iter().enumerate() {
            pod.rules.anti_affinities.iter().for_each(|term| carriers.entry(term).or_default().push(position));
        }
        let mut not_yet_held = index.clone();
        for (term @ AntiAffinityTerm { from, by, soft }, carriers) in carriers {
            let first = &self.pods[carriers[0]];
            let (subject, by) = (first.id.sibling(first.family_name()), nodes.label_for(by));
            let is_movable = |position: &usize| self.pods[*position].owner != Owner::Node;
            let is_member = |position: usize| is_movable(&position) && carriers.binary_search(&position).is_ok();
            let members = index.select(from).try_fold(0, |count, position| is_member(position).then_some(count + 1));
            // A hard group needs its label on every host, and would keep apart even pods that the term doesn't select.
            let is_group = match soft {
                true => members.is_some() && carriers.iter().all(is_movable),
                false => members == Some(carriers.len()) && nodes.is_on_every_host(&by),
            };
            if members == Some(0) {
                notes.about(note::anti_affinity_without_pods(), subject);
            } else if nodes.values(&by).is_empty() {
                notes.about(note::anti_affinity_by_unknown_label(), subject);
            } else if is_group {
                if members < Some(carriers.len()) {
                    notes.about(note::widened_anti_affinity(), &subject);
                }
                let mut group = Group::new(self.names.unique(format!("apart/{subject}")));
                (group.by, group.soft) = (by, *soft);
                self.add_group(group, &carriers);
            } else if *soft {
                notes.about(note::one_sided_soft_anti_affinity(), subject);
            } else if let Err(reason) = self.keep_apart(term, by, &carriers, index, nodes) {
                self.hold(not_yet_held.take(from).into_iter().chain(carriers), reason);
            }
        }
    }

    fn keep_apart(
        &mut self,
        term: &'a AntiAffinityTerm,
        by: Name,
        carriers: &[usize],
        index: &Index<'a>,
        nodes: &Nodes,
    ) -> Result<(), PinReason> {
        let selected = self.select(&term.from, true, index)?;
        let [(carrying_daemons, chosen), (selected_daemons, others)] =
            [carriers, &selected].map(|pods| self.split_off_daemons(pods));
        for (daemons, kept_off) in [(carrying_daemons, &others), (selected_daemons, &chosen)] {
            if !daemons.is_empty() {
                let mut allowed = self.domains_of(&daemons, &by, nodes);
                allowed.toggle_range(..);
                self.confine(kept_off.iter().copied(), allowed);
            }
        }
        if chosen.is_empty() || others.is_empty() {
            return Ok(());
        }
        self.rules.add(PodRule { demand: Demand::Apart, within: nodes.labelled(&by), by, chosen, others })
    }

    /// A node's own pods are no workloads, so no rule can count them. But then they never move.
    fn split_off_daemons(&self, positions: &[usize]) -> (Vec<usize>, Vec<usize>) {
        positions.iter().partition(|&&position| self.pods[position].owner == Owner::Node)
    }

    /// The nodes that share a value of a label with any of some pods.
    fn domains_of(&self, positions: &[usize], by: &Name, nodes: &Nodes) -> FixedBitSet {
        let values = positions.iter().filter_map(|&it| nodes.host(self.pods[it].node.as_ref()?)?.label(by)).unique();
        nodes.set_of(values.flat_map(|value| nodes.holders(by, value)).copied())
    }
}
