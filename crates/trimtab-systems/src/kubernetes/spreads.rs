//! Topology spread constraints, with domains counted as the scheduler counts them.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Domains, Name, Scope, Spread, Workload};

use super::affinity::{Affinities, is_selected};
use super::index::Index;
use super::note;
use super::pod::Pod;
use super::rules::{PinReason, Spreading};
use super::selector::{Affinity, HOST, Operator, Requirement, Selection};
use crate::common::Notes;

pub(super) struct Spreads<'a> {
    pods: &'a [Pod],
    index: Index<'a>,
    /// How many pods of a selection are in each domain of a label.
    counts: FxHashMap<(&'a Selection, Name), BTreeMap<Name, usize>>,
}

/// The pods of one workload.
pub(super) struct WorkloadPods<'a> {
    /// In order.
    pub positions: &'a [usize],
    /// The workload with only the selectors of its pods' own spec, without those of their volumes and ports.
    pub by_spec: &'a Workload,
    /// Whether those others narrow it.
    pub has_more_selectors: bool,
}

impl<'a> Spreads<'a> {
    pub fn new(pods: &'a [Pod], index: Index<'a>) -> Self {
        Self { pods, index, counts: FxHashMap::default() }
    }

    pub fn add(
        &mut self,
        workload: &mut Workload,
        spreading: &'a Spreading,
        family: &WorkloadPods,
        affinities: &mut Affinities,
        notes: &mut Notes,
    ) -> Result<(), PinReason> {
        let by = affinities.nodes.label_for(&spreading.by);
        if !spreading.soft && by != HOST {
            // Kubernetes keeps such pods off the nodes that lack the label.
            affinities.restrict(workload, &Affinity::all_of([Requirement::new(&by, Operator::Exists, [])]))?;
        }
        let is_counted = |&position: &usize| spreading.soft || !self.pods[position].is_terminating;
        let mut selected = spreading.over.iter().flat_map(|selection| self.index.select(selection)).filter(is_counted);
        let own =
            selected.try_fold(0, |count, position| family.positions.binary_search(&position).ok().map(|_| count + 1));
        drop(selected);
        match own {
            Some(0) => notes.about(note::spread_without_pods(), &workload.name),
            Some(count) if count == family.positions.len() => {
                let mut spread = Spread::by(by);
                (spread.of, spread.skew, spread.soft) = (Scope::Workload, spreading.skew, spreading.soft);
                if !spreading.soft {
                    (spread.among, spread.expected_domains) =
                        (domains(spreading, family.has_more_selectors), spreading.min_domains);
                }
                workload.spread.get_or_insert_default().push(spread);
            }
            _ if affinities.confines(workload, &by) => {
                if !spreading.soft && !self.could_return(workload, spreading, &by, family, affinities) {
                    return Err(PinReason::UnevenSpread);
                }
                notes.about(note::spread_of_bound_pods(), &workload.name);
            }
            _ if spreading.soft => notes.about(note::soft_spread_over_others(), &workload.name),
            _ => return Err(PinReason::Spread),
        }
        Ok(())
    }

    /// Whether pods that can be in only one domain would be let into it again, once they had been evicted.
    fn could_return(
        &mut self,
        workload: &Workload,
        spreading: &'a Spreading,
        by: &Name,
        family: &WorkloadPods,
        affinities: &Affinities,
    ) -> bool {
        let (Self { pods, index, counts }, nodes) = (self, &affinities.nodes);
        let Some(selection) = spreading.over.as_ref().filter(|_| by != HOST) else { return true };
        let counts = counts.entry((selection, by.clone())).or_insert_with(|| {
            let placed = index.select(selection).map(|position| &pods[position]).filter(|pod| !pod.is_terminating);
            let domains = placed.filter_map(|pod| nodes.hosts[nodes.position(pod.node.as_ref()?)?].label(by));
            domains.counts().into_iter().map(|(domain, count)| (domain.clone(), count)).collect()
        });
        let count = |domain: &Name| counts.get(domain).copied().unwrap_or(0);
        let domains_of = |workload| {
            let allows =
                move |hosts: &[usize]| hosts.iter().any(|&position| is_selected(&nodes.hosts[position], workload));
            nodes.values(by).iter().filter(move |(_, hosts)| allows(hosts)).map(|(domain, _)| domain)
        };
        let counted: Vec<_> = if spreading.ignores_affinity {
            nodes.values(by).keys().collect()
        } else {
            domains_of(family.by_spec).collect()
        };
        let has_enough = spreading.min_domains.is_none_or(|least| counted.len() >= least as usize);
        let fewest = counted.into_iter().map(count).min().filter(|_| has_enough).unwrap_or(0);
        let pending = family.positions.iter().filter(|&&position| pods[position].node.is_none()).count().min(1);
        domains_of(workload).all(|own| count(own) + pending <= fewest + spreading.skew as usize)
    }
}

/// The scheduler counts a domain whatever a pod's volumes and ports allow there. Where those narrow the workload's
/// selectors, counting every domain errs on the safe side.
fn domains(spreading: &Spreading, has_more_selectors: bool) -> Domains {
    match (spreading.ignores_affinity || has_more_selectors, spreading.honors_taints) {
        (true, _) => Domains::All,
        (false, true) => Domains::Able,
        (false, false) => Domains::Selected,
    }
}
