//! From node affinity to `require` and `avoid`.
//!
//! What those can't state becomes a label on the nodes that it picks. A list of the nodes in every workload would
//! grow with workloads times nodes, and would leave out the hosts that `--add-hosts` copies.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Host, Name, Selector, Workload};

use super::nodes::Nodes;
use super::rules::PinReason;
use super::selector::{Affinity, HOST, Operator, Requirement};

/// The most values that are spelt out for a test that names none, such as `Exists`.
const MOST_SPELT_OUT: usize = 8;
/// How many labels may be added for each node and pod, so that the output stays in step with the input.
const LABELS_PER_OBJECT: usize = 16;

/// A label, and its values that a workload needs or shuns.
#[derive(Clone)]
enum Limit {
    Require(Name, Vec<Name>),
    Avoid(Name, Vec<Name>),
}

impl Limit {
    fn apply_to(self, workload: &mut Workload) {
        match self {
            Self::Avoid(_, values) if values.is_empty() => {}
            Self::Avoid(label, values) => {
                let avoided = workload.avoid.entry(label).or_default();
                *avoided = avoided.drain(..).merge(values).dedup().collect();
            }
            Self::Require(label, mut values) => {
                if let Some(earlier) = workload.require.get(&label) {
                    values.retain(|value| earlier.binary_search(value).is_ok());
                }
                let (label, values) = if values.is_empty() { no_node() } else { (label, values) };
                workload.require.insert(label, values);
            }
        }
    }
}

pub(super) struct Affinities {
    pub nodes: Nodes,
    matches: FxHashMap<Requirement, FixedBitSet>,
    marks: FxHashMap<FixedBitSet, Limit>,
    labels_left: usize,
    /// The label of each set of nodes that a rule counts.
    counted: FxHashMap<FixedBitSet, Name>,
}

impl Affinities {
    pub fn new(nodes: Nodes, pods: usize) -> Self {
        let labels_left = LABELS_PER_OBJECT * (nodes.hosts.len() + pods);
        let (matches, marks, counted) = Default::default();
        Self { nodes, matches, marks, labels_left, counted }
    }

    /// Keeps a workload to the nodes that an affinity picks.
    pub fn restrict(&mut self, workload: &mut Workload, affinity: &Affinity) -> Result<(), PinReason> {
        self.limits(affinity)?.into_iter().for_each(|limit| limit.apply_to(workload));
        Ok(())
    }

    /// The same for any set of nodes.
    pub fn restrict_to_nodes(&mut self, workload: &mut Workload, nodes: &FixedBitSet) -> Result<(), PinReason> {
        self.mark(nodes.clone())?.into_iter().for_each(|limit| limit.apply_to(workload));
        Ok(())
    }

    /// The same for a volume's. One that lies on a single node is not on a copy of that node, whatever its labels.
    pub fn restrict_to_volume(&mut self, workload: &mut Workload, affinity: &Affinity) -> Result<(), PinReason> {
        let is_plain = |key: &Name| key.contains("zone") || key.contains("region") || self.nodes.label_for(key) == HOST;
        if !affinity.0.iter().flat_map(|term| &term.0).all(|requirement| is_plain(&requirement.key))
            && let Ok(only) = self.picked(affinity).ones().exactly_one()
        {
            let node = Requirement::new(HOST, Operator::In, [self.nodes.hosts[only].name.clone()]);
            return self.restrict(workload, &Affinity::all_of([node]));
        }
        self.restrict(workload, affinity)
    }

    pub fn preference(&self, wishes: &Selector) -> Selector {
        wishes.iter().map(|(key, values)| self.spelt(key, values)).filter(|(_, values)| !values.is_empty()).collect()
    }

    /// A rule's `within` for some nodes, which get a label unless they are all.
    pub fn selector_of(&mut self, nodes: FixedBitSet) -> Selector {
        if nodes.is_full() {
            return Selector::new();
        }
        let number = self.counted.len() + 1;
        let label = self.counted.entry(nodes).or_insert_with_key(|nodes| {
            let label = Name::from(format!("trimtab/counted-{number}"));
            nodes.ones().for_each(|position| _ = self.nodes.hosts[position].labels.insert(label.clone(), "met".into()));
            label
        });
        Selector::from([(label.clone(), vec!["met".into()])])
    }

    fn limits(&mut self, affinity: &Affinity) -> Result<Vec<Limit>, PinReason> {
        if let [term] = affinity.0.as_slice() {
            return term.0.iter().filter_map(|requirement| self.limit(requirement).transpose()).collect();
        }
        // As a volume in two zones has it.
        let alone: Option<Vec<_>> = affinity.0.iter().map(|term| term.0.iter().exactly_one().ok()).collect();
        let alone = alone.filter(|all| all.iter().all(|it| it.operator == Operator::In && it.key == all[0].key));
        if let Some(all @ [first, ..]) = alone.as_deref() {
            let joined = Requirement::new(&first.key, Operator::In, all.iter().flat_map(|it| it.values.clone()));
            return Ok(self.limit(&joined)?.into_iter().collect());
        }
        let picked = self.picked(affinity);
        Ok(self.mark(picked)?.into_iter().collect())
    }

    pub fn picked(&mut self, affinity: &Affinity) -> FixedBitSet {
        let mut picked = self.no_hosts();
        for term in &affinity.0 {
            let mut meet_all = self.no_hosts();
            meet_all.toggle_range(..);
            term.0.iter().for_each(|requirement| meet_all.intersect_with(self.matching(requirement)));
            picked.union_with(&meet_all);
        }
        picked
    }

    fn limit(&mut self, requirement: &Requirement) -> Result<Option<Limit>, PinReason> {
        let Requirement { key, operator, values } = requirement;
        if matches!(operator, Operator::In | Operator::NotIn) {
            let (label, values) = self.spelt(key, values);
            return Ok(Some(if *operator == Operator::In { Limit::Require } else { Limit::Avoid }(label, values)));
        }
        let picked = self.matching(requirement).clone();
        let known = self.nodes.values(key);
        if picked.is_full() || known.len() > MOST_SPELT_OUT {
            return self.mark(picked);
        }
        let with = |is_met| known.keys().filter(|&it| requirement.accepts(Some(it)) == is_met).cloned().collect();
        Ok(Some(match requirement.accepts(None) {
            true => Limit::Avoid(key.clone(), with(false)),
            false => Limit::Require(key.clone(), with(true)),
        }))
    }

    /// A label and its values as a cluster file has them. It may name no host that it lacks.
    fn spelt(&self, key: &Name, values: &[Name]) -> (Name, Vec<Name>) {
        let label = self.nodes.label_for(key);
        if label != HOST {
            return (label, values.to_vec());
        }
        let positions = values.iter().flat_map(|value| self.nodes.holders(key, value));
        (label, positions.map(|&position| self.nodes.hosts[position].name.clone()).sorted().collect())
    }

    fn matching(&mut self, requirement: &Requirement) -> &FixedBitSet {
        if !self.matches.contains_key(requirement) {
            let (mut hosts, Requirement { key, operator, values }) = (self.no_hosts(), requirement);
            // The hosts that fare otherwise than one without the label.
            let accepts_none = requirement.accepts(None);
            if matches!(operator, Operator::In | Operator::NotIn) {
                hosts.extend(values.iter().flat_map(|value| self.nodes.holders(key, value)).copied());
            } else {
                let differ =
                    self.nodes.values(key).iter().filter(|(it, _)| requirement.accepts(Some(it)) != accepts_none);
                hosts.extend(differ.flat_map(|(_, holders)| holders).copied());
            }
            if accepts_none {
                hosts.toggle_range(..);
            }
            self.matches.insert(requirement.clone(), hosts);
        }
        &self.matches[requirement]
    }

    /// Labels the hosts that are picked, or the others if they are fewer. Equal sets share their label.
    fn mark(&mut self, picked: FixedBitSet) -> Result<Option<Limit>, PinReason> {
        if picked.is_full() {
            return Ok(None);
        }
        if picked.is_clear() {
            let (label, values) = no_node();
            return Ok(Some(Limit::Require(label, values)));
        }
        if !self.marks.contains_key(&picked) {
            let (met, unmet) = (picked.count_ones(..), picked.count_zeroes(..));
            self.labels_left = self.labels_left.checked_sub(met.min(unmet)).ok_or(PinReason::NodeAffinity)?;
            let label = Name::from(format!("trimtab/affinity-{}", self.marks.len() + 1));
            let (value, positions, limit) = match met <= unmet {
                true => ("met", picked.ones().collect_vec(), Limit::Require as fn(_, _) -> _),
                false => ("unmet", picked.zeroes().collect_vec(), Limit::Avoid as _),
            };
            for position in positions {
                self.nodes.hosts[position].labels.insert(label.clone(), value.into());
            }
            self.marks.insert(picked.clone(), limit(label, vec![value.into()]));
        }
        Ok(self.marks.get(&picked).cloned())
    }

    fn no_hosts(&self) -> FixedBitSet {
        self.nodes.set_of([])
    }
}

/// Whether a workload's `require` and `avoid` allow a host. Every list in them is in order.
pub(super) fn is_selected(host: &Host, workload: &Workload) -> bool {
    let has =
        |(label, values): (&Name, &Vec<Name>)| host.label(label).is_some_and(|it| values.binary_search(it).is_ok());
    workload.require.iter().all(has) && !workload.avoid.iter().any(has)
}

/// A label that no host has.
fn no_node() -> (Name, Vec<Name>) {
    ("trimtab/affinity".into(), vec!["met by no node".into()])
}
