//! Mends the rules that even replicas out, always from the domain that is fullest now.
//!
//! In any fixed order, the first domain would be emptied to the level of the lowest, and then be filled again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::Search;
use super::room::DisplacementLimits;
use crate::model::ReplicaId;
use crate::rules::{Kind, Tier};

/// After so many of one kind have found no better place, the rest are left to the later passes.
const MOST_FAILURES: usize = 32;

impl Search<'_> {
    pub(super) fn even_out(&mut self, tiers: fn(Tier) -> bool) {
        let is_asked = move |kind: Kind| kind.evens && tiers(kind.tier);
        let placement = &self.state.placement;
        // Alike replicas on one host are equally in excess, so the cheapest to move stands for them all.
        let kind = |&it: &ReplicaId| (placement.row(it).workload, placement.spots[it].host, placement.spots[it].leads);
        let mut violators = self.state.rules.violators_of(placement, is_asked);
        violators.sort_by_cached_key(|it| (kind(it), Reverse((placement.cost_to_displace(*it), *it))));
        let mut queues = violators.chunk_by(|left, right| kind(left) == kind(right)).map(Vec::from).collect_vec();

        let excess = |search: &Self, replica: ReplicaId| {
            let (rules, placement) = (&search.state.rules, &search.state.placement);
            let penalty = rules.penalty_of(placement, replica, placement.spots[replica], is_asked);
            (penalty.unwrap_or_default(), Reverse(placement.cost_to_displace(replica)))
        };
        let firsts = queues.iter().enumerate().filter_map(|(index, queue)| Some((index, *queue.last()?)));
        let mut fullest: BinaryHeap<_> = firsts.map(|(index, it)| (excess(self, it), Reverse(index), 0)).collect();
        let limits = DisplacementLimits::to_depth(0);
        while let Some((noted, Reverse(index), mut failures)) = fullest.pop().filter(|_| !self.is_stopped) {
            let Some(&replica) = queues[index].last() else { continue };
            // An excess most often falls as others leave, so it is read again only once it seems to be the largest.
            if excess(self, replica) >= noted {
                queues[index].pop();
                if self.state.rules.broken_rules(&self.state.placement, replica, is_asked).next().is_some() {
                    failures = if self.relocate(replica, &limits) { 0 } else { failures + 1 };
                }
            }
            let next = queues[index].last().filter(|_| failures < MOST_FAILURES);
            fullest.extend(next.map(|&next| (excess(self, next), Reverse(index), failures)));
        }
    }
}
