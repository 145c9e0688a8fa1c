//! Spreads second replicas, so that one host's leaders don't all fail over to the same peer.
//!
//! Only followers that arrive anyway trade hosts, so this takes no step more.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Search;
use super::exact::score_in_practice;
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::placement::Placement;
use crate::rules::Counts;
use crate::state::Mark;

const MOST_PASSES: usize = 4;
/// Up to so many arrivals, each is tried against all others, and beyond that against a sample.
const FEW_ARRIVALS: usize = 256;
const SAMPLE: usize = 6;

/// A leader's host, and that of the replica which is next in its list.
type Pair = (HostId, HostId);

/// A partition's leader and the replica after it. A move keeps a replica's place in the list, and an add comes last.
fn first_two(placement: &Placement, partition: PartitionId) -> Option<(ReplicaId, ReplicaId)> {
    let active = placement.replicas(partition).filter(|&replica| placement.spots[replica].active);
    let place = |&replica: &ReplicaId| (!placement.origin(replica).active, placement.found(replica).position);
    let leader = active.clone().find(|&replica| placement.spots[replica].leads)?;
    Some((leader, active.filter(|&replica| replica != leader).min_by_key(place)?))
}

/// The pair that a replica is the second of, if it is.
fn pair_of(placement: &Placement, replica: ReplicaId) -> Option<Pair> {
    let (leader, _) = first_two(placement, placement.partition(replica)).filter(|&(_, second)| second == replica)?;
    Some((placement.spots[leader].host, placement.spots[replica].host))
}

impl Search<'_> {
    pub(super) fn spread_failovers(&mut self) {
        let arrivals = self.arriving_followers();
        if arrivals.len() < 2 || self.is_slight_repair() {
            return;
        }
        let (start, placement, mut pairs) = (self.state.mark(), &self.state.placement, Counts::<Pair>::default());
        for (leader, second) in placement.model.partitions.ids().filter_map(|it| first_two(placement, it)) {
            pairs.add((placement.spots[leader].host, placement.spots[second].host), 1);
        }
        for _ in 0..MOST_PASSES {
            let swaps = arrivals.iter().filter(|&&replica| self.swap_second(replica, &arrivals, &mut pairs)).count();
            if swaps * FEW_ARRIVALS < arrivals.len() {
                break;
            }
        }
        // Hosts that tie in the score may differ in the detours that they take.
        let is_worth_checking = arrivals.len() <= FEW_ARRIVALS && self.state.score().moves > 0;
        if is_worth_checking && self.state.mark() != start && score_in_practice(self.state) != Some(self.state.score())
        {
            self.state.rollback(start);
        }
    }

    fn arriving_followers(&self) -> Vec<ReplicaId> {
        let placement = &self.state.placement;
        let is_led = placement.model.workloads.iter().any(|workload| workload.leader.is_some());
        let changed = if is_led { self.state.changes_since(Mark::START) } else { Vec::new() };
        let arrives = |&replica: &ReplicaId| {
            let spot = placement.spots[replica];
            let is_follower = spot.active && !spot.leads && placement.row(replica).leader.is_some();
            is_follower && placement.native(placement.partition(replica), spot.host).is_none()
        };
        changed.into_iter().map(|(replica, _)| replica).filter(arrives).collect()
    }

    /// Trades a second replica's host for another arrival's, if that makes the pairs more even and costs nothing.
    fn swap_second(&mut self, replica: ReplicaId, arrivals: &[ReplicaId], pairs: &mut Counts<Pair>) -> bool {
        let placement = &self.state.placement;
        let Some(own) = pair_of(placement, replica).filter(|&pair| pairs.get(pair) > 1) else { return false };
        let siblings = placement.siblings(replica).filter(|sibling| arrivals.binary_search(sibling).is_ok());
        let others = match arrivals.len() {
            ..=FEW_ARRIVALS => arrivals.to_vec(),
            _ => siblings.chain((0..SAMPLE).filter_map(|_| self.rng.pick(arrivals))).collect(),
        };
        let changes = |other: ReplicaId| -> SmallVec<[(Pair, i64); 4]> {
            let theirs = pair_of(placement, other).into_iter().flat_map(|pair| [(pair, -1), ((pair.0, own.1), 1)]);
            [(own, -1), ((own.0, placement.spots[other].host), 1)].into_iter().chain(theirs).collect()
        };
        // The change in the sum of the squares of the pairs' counts.
        let growth = |changes: &[(Pair, i64)]| -> i64 {
            let count = |at: usize| {
                pairs.get(changes[at].0)
                    + changes[..at].iter().filter(|it| it.0 == changes[at].0).map(|it| it.1).sum::<i64>()
            };
            (0..changes.len()).map(|at| 2 * count(at) * changes[at].1 + 1).sum()
        };
        let gainful = others.into_iter().map(|other| (growth(&changes(other)), other)).filter(|it| it.0 < 0);
        let swaps = gainful.sorted().map(|(_, other)| (other, changes(other))).collect_vec();
        let made = swaps.into_iter().find(|&(other, _)| self.swap_hosts(replica, other));
        made.map(|(_, changes)| changes.into_iter().for_each(|(pair, change)| _ = pairs.add(pair, change))).is_some()
    }

    fn swap_hosts(&mut self, one: ReplicaId, other: ReplicaId) -> bool {
        let (placement, [here, there]) = (&self.state.placement, [one, other].map(|replica| self.state.spot(replica)));
        let swapped = [(one, here.on(there.host)), (other, there.on(here.host))];
        let are_siblings = placement.partition(one) == placement.partition(other);
        let is_plausible = |&(replica, to): &(ReplicaId, crate::placement::Spot)| {
            let is_away = to.host != placement.origin(replica).host;
            is_away
                && !self.host_picker.must_wait(placement, replica, to.host)
                && (are_siblings || self.state.is_plausible(replica, to))
        };
        if !swapped.iter().all(is_plausible) {
            return false;
        }
        let (mark, before) = (self.state.mark(), self.state.score());
        self.state.set_all(&swapped);
        let is_free = self.state.score() <= before;
        if !is_free {
            self.state.rollback(mark);
        }
        is_free
    }
}
