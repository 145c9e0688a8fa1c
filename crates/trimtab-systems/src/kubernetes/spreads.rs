//! Topology spread constraints, with pods and domains counted as the scheduler counts them.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use trimtab_core::{Domains, Scope, Spread, Workload};

use super::affinity::Affinities;
use super::index::Index;
use super::note;
use super::pod::{Owner, Pod};
use super::relations::PodRelations;
use super::rules::{PinReason, Spreading};
use super::selector::{Affinity, HOST, Operator, Requirement};
use super::written::{Demand, PodRule};
use crate::common::Notes;

/// Gives one family's workload its spreads.
pub(super) struct Spreads<'a, 'b> {
    /// The positions of its pods, in order.
    pub family: &'b [usize],
    /// Whether their volumes, ports or rules about other pods narrow the nodes that their spec allows.
    pub has_more_selectors: bool,
    pub index: &'b Index<'a>,
    pub relations: &'b mut PodRelations<'a>,
    pub affinities: &'b mut Affinities,
    pub notes: &'b mut Notes,
}

impl<'a> Spreads<'a, '_> {
    pub fn add_all(mut self, workload: &mut Workload) -> Result<(), PinReason> {
        let pod = self.pod();
        let hard = || pod.rules.spreads.iter().filter(|spreading| !spreading.soft && !pod.is_terminating);
        // A node that lacks any of the keys takes no such pod, and counts for none of its spreads.
        let keys = hard().map(|spreading| self.affinities.nodes.label_for(&spreading.by)).filter(|by| by != HOST);
        let has_keys = Affinity::all_of(keys.map(|by| Requirement::new(by, Operator::Exists, [])));
        self.affinities.restrict(workload, &has_keys)?;
        pod.rules.spreads.iter().filter(|spreading| spreading.soft).for_each(|it| self.add_soft(workload, it));
        hard().try_for_each(|spreading| self.add_hard(workload, spreading, &has_keys))
    }

    fn pod(&self) -> &'a Pod {
        &self.relations.pods[self.family[0]]
    }

    fn spread(&self, spreading: &Spreading) -> Spread {
        let mut spread = Spread::by(self.affinities.nodes.label_for(&spreading.by));
        (spread.of, spread.skew, spread.soft) = (Scope::Workload, spreading.skew, spreading.soft);
        spread
    }

    fn add_soft(&mut self, workload: &mut Workload, spreading: &'a Spreading) {
        let mut selected = spreading.over.iter().flat_map(|selection| self.index.select(selection));
        let own = selected.try_fold(0, |count, position| self.family.binary_search(&position).ok().map(|_| count + 1));
        match own {
            Some(0) => self.notes.about(note::spread_without_pods(), &workload.name),
            Some(count) if count == self.family.len() => {
                workload.spread.get_or_insert_default().push(self.spread(spreading))
            }
            _ => self.notes.about(note::soft_spread_over_others(), &workload.name),
        }
    }

    fn add_hard(
        &mut self,
        workload: &mut Workload,
        spreading: &'a Spreading,
        has_keys: &Affinity,
    ) -> Result<(), PinReason> {
        let pods = self.relations.pods;
        let counted = spreading.over.as_ref().map_or(Ok(Rc::default()), |it| self.relations.counted_by(it))?;
        if counted.is_empty() {
            self.notes.about(note::spread_without_pods(), &workload.name);
            return Ok(());
        }
        if counted.iter().any(|&position| pods[position].owner == Owner::Node) {
            return Err(PinReason::CountsDaemons);
        }
        let (within, nodes) = (self.nodes_that_count(workload, spreading, has_keys), &self.affinities.nodes);
        let by = nodes.label_for(&spreading.by);
        let mut hosts = self.family.iter().filter_map(|&position| nodes.position(pods[position].node.as_ref()?));
        // A workload's own `spread` can say it only if it would count the same pods in the same domains.
        let among = match () {
            _ if *counted != *self.family || spreading.honors_taints || hosts.any(|host| !within[host]) => None,
            _ if !spreading.ignores_affinity && !self.has_more_selectors => Some(Domains::Selected),
            _ => (within == nodes.labelled(&by)).then_some(Domains::All),
        };
        if let Some(among) = among {
            let mut spread = self.spread(spreading);
            (spread.among, spread.expected_domains) = (among, spreading.min_domains);
            workload.spread.get_or_insert_default().push(spread);
        } else if !within.is_clear() {
            let &Spreading { skew, min_domains, honors_taints, .. } = spreading;
            // A node that is cordoned or not ready has a taint for that.
            let open_hosts_only = honors_taints && !self.pod().rules.ignores_closed_nodes();
            let (demand, chosen) = (Demand::Even { skew, min_domains, open_hosts_only }, self.family.to_vec());
            self.relations.rules.add(PodRule { demand, by, chosen, others: counted.to_vec(), within })?;
        }
        Ok(())
    }

    fn nodes_that_count(&mut self, workload: &Workload, spreading: &Spreading, has_keys: &Affinity) -> FixedBitSet {
        let mut nodes = self.affinities.picked(has_keys);
        for affinity in self.pod().rules.affinities.iter().filter(|_| !spreading.ignores_affinity) {
            nodes.intersect_with(&self.affinities.picked(affinity));
        }
        if spreading.honors_taints {
            let hosts = self.affinities.nodes.hosts.iter().enumerate();
            hosts
                .filter(|(_, host)| !super::taints::are_tolerated(host, workload))
                .for_each(|(it, _)| nodes.remove(it));
        }
        nodes
    }
}
