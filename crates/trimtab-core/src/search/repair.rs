//! Places what is missing and mends what is broken, the highest priority first.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Search;
use super::allotment::allot;
use super::heuristic::ordered;
use super::host_picker::Range;
use super::room::DisplacementLimits;
use crate::Goal;
use crate::model::{HostId, Owner, PartitionId, Priority, ReplicaId, to_f64};
use crate::placement::Spot;
use crate::rules::Tier;
use crate::state::{Attempt, State};

/// The longest chain of replicas that are displaced for one.
const DEEPEST: usize = 3;

/// Above so many replicas, repairs that failed are not tried again within a round.
const MOST_REPLICAS_RETRIED: usize = 2_000;
/// How many needs are met between reports of progress.
const NEEDS_PER_REPORT: usize = 4096;
/// Without so many low bits, floats within a quarter of each other are equal.
const FINE_BITS: u32 = 21;

fn is_own(tier: Tier) -> bool {
    tier == Tier::Own
}

fn is_shared(tier: Tier) -> bool {
    matches!(tier, Tier::Shared | Tier::Room)
}

fn is_soft(tier: Tier) -> bool {
    tier == Tier::Soft
}

impl Search<'_> {
    pub(super) fn repair(&mut self) {
        if self.state.score().surplus > 0 {
            self.drop_surplus();
        }
        // One repair may open the way for another that was tried before it. In a large cluster, where failing again
        // takes long, that is left to the next round.
        let passes = if self.state.spots().len() > MOST_REPLICAS_RETRIED { 1 } else { 3 };
        for _ in 0..passes {
            let before = self.state.score();
            if before.unmet > 0 {
                let priorities = self.state.model().workloads.iter().map(|workload| workload.priority);
                priorities.sorted().rev().dedup().for_each(|priority| self.serve(priority));
            }
            self.mend(is_shared);
            let after = self.state.score();
            if !after.needs_repair() || after.for_repair() >= before.for_repair() {
                break;
            }
        }
    }

    pub(super) fn meet_soft_rules(&mut self) {
        let mut before = self.state.score().soft + 1;
        while (1..before).contains(&self.state.score().soft) {
            before = self.state.score().soft;
            self.mend(is_soft);
        }
    }

    /// Meets the needs of one priority, by ever more drastic means.
    fn serve(&mut self, priority: Priority) {
        let mut needs = self.needs(priority);
        self.regroup(&needs, is_own, None);
        if !priority.isolated && !needs.is_empty() && self.state.model().policy.goal == Goal::Balance {
            self.host_picker.heuristic.allotment = allot(self.state);
        }
        if self.host_picker.heuristic.allotment.is_some() {
            // An owner that takes another's host too soon leaves that one short in turn.
            let range = Range { keeps_allotment: true, ..Range::default() };
            self.meet(&mut needs, &DisplacementLimits { range, ..DisplacementLimits::to_depth(0) });
            self.squeeze_in(&needs, true);
        }
        self.meet(&mut needs, &DisplacementLimits::to_depth(0));
        self.regroup(&needs, Tier::is_hard, None);
        self.meet(&mut needs, &DisplacementLimits::to_depth(1));
        self.squeeze_in(&needs, false);
        for depth in 2..=DEEPEST {
            self.meet(&mut needs, &DisplacementLimits::to_depth(depth));
        }
        if !needs.is_empty() && self.state.model().workloads.iter().any(|workload| workload.priority < priority) {
            for depth in 1..=2 {
                self.meet(
                    &mut needs,
                    &DisplacementLimits { evicts_below: Some(priority), ..DisplacementLimits::to_depth(depth) },
                );
            }
            self.regroup(&needs, Tier::is_hard, Some(priority));
        }
    }

    /// The replicas of a priority that are missing or break a rule of their own, in the order to serve them.
    fn needs(&self, priority: Priority) -> Vec<ReplicaId> {
        let (placement, model) = (&self.state.placement, self.state.model());
        let mut needs = self.state.rules.violators(placement, is_own);
        needs.retain(|&replica| placement.workload(replica).priority == priority);
        if self.state.lacks_replicas() {
            let partitions = model
                .workloads
                .iter()
                .filter(|workload| workload.priority == priority)
                .flat_map(|workload| workload.partitions());
            needs.extend(partitions.flat_map(|partition| placement.vacancies(partition)));
        }
        self.sort_hardest_first(&mut needs);
        needs
    }

    /// The largest first, and those that few hosts allow. Under `fit`, they keep the order of their names.
    pub(super) fn sort_hardest_first(&self, replicas: &mut [ReplicaId]) {
        let placement = &self.state.placement;
        let difficulty = |replica| {
            let choice = self.state.rules.eligibility.hosts_allowed(placement.row(replica).workload);
            // A pool has so few hosts in each domain that single replicas would take the room that spread ones need.
            let is_pooled = matches!(placement.workload(replica).owner, Owner::Pool(_));
            let wanted = if is_pooled { placement.row(replica).wanted.max(1) as f32 } else { 1.0 };
            (self.host_picker.heuristic.bulk(placement, replica) + 1e-12) * wanted * wanted / choice.max(1) as f32
        };
        match placement.model.policy.goal {
            Goal::Fit => replicas.sort_unstable(),
            // Among very many, those within a quarter of each other's size keep their order, and so their place in the cache.
            Goal::Balance if replicas.len() > 10_000 => {
                replicas.sort_by_cached_key(|&replica| (Reverse(ordered(difficulty(replica)) >> FINE_BITS), replica))
            }
            _ => replicas.sort_by_cached_key(|&replica| (Reverse(ordered(difficulty(replica))), replica)),
        }
    }

    /// The id by which a need goes now, or `None` if it has been met.
    pub(super) fn still_needed(&self, replica: ReplicaId) -> Option<ReplicaId> {
        let placement = &self.state.placement;
        if self.is_misplaced(replica) {
            Some(replica)
        } else {
            placement.vacancies(placement.partition(replica)).next()
        }
    }

    fn is_misplaced(&self, replica: ReplicaId) -> bool {
        let placement = &self.state.placement;
        placement.origin(replica).is_placed() && self.state.rules.broken_rule(placement, replica, is_own).is_some()
    }

    /// Tries each need once, and keeps those that remain.
    fn meet(&mut self, needs: &mut Vec<ReplicaId>, displacement: &DisplacementLimits) {
        // Alike partitions fail alike, which saves trying thousands of them on a full cluster.
        const MOST_FAILURES: usize = 6;
        let mut failures = FxHashMap::<_, usize>::default();
        self.renew_budget();
        let (total, mut done) = (needs.len(), 0);
        needs.retain(|&need| {
            done += 1;
            if done % NEEDS_PER_REPORT == 0 {
                self.options.report("placing", done, total);
                self.is_stopped |= self.options.should_stop();
            }
            let Some(replica) = self.still_needed(need) else { return false };
            let placement = &self.state.placement;
            let (row, is_new) = (
                *placement.row(replica),
                placement.spots_of(placement.partition(replica)).iter().all(|spot| !spot.is_placed()),
            );
            let partition = placement.partition(replica);
            let is_unlike =
                placement.model.bars.range((partition, HostId(0))..).next().is_some_and(|bar| bar.0 == partition);
            let kind = (row.workload, row.size, is_new, is_unlike.then_some(partition));
            let patience = if is_new {
                1
            } else if displacement.depth > 0 {
                MOST_FAILURES
            } else {
                usize::MAX
            };
            if self.is_stopped
                || (displacement.depth > 0 && self.is_spent())
                || failures.get(&kind).is_some_and(|&failures| failures >= patience)
            {
                return true;
            }
            let is_met = self.relocate(replica, displacement);
            if !is_met {
                *failures.entry(kind).or_default() += 1;
            }
            !is_met || self.is_misplaced(need)
        });
    }

    /// Mends the breaches of some tiers, by moving first the replicas that do the most good for their cost.
    fn mend(&mut self, tiers: fn(Tier) -> bool) {
        /// A soft rule often can't be met, and a workload's replicas then fail alike, each after a long search for room.
        const MOST_SOFT_FAILURES: usize = 2;
        let gives_up = tiers(Tier::Soft) && self.state.spots().len() > MOST_REPLICAS_RETRIED;
        for depth in 0..=2 {
            if gives_up && depth > 0 && !self.state.allowance.has_room(&self.state.score()) {
                return;
            }
            self.renew_budget();
            if depth == 0 {
                self.even_out(tiers);
            }
            let violators = self.state.rules.violators(&self.state.placement, tiers);
            let displacement = DisplacementLimits {
                keeps_soft_rules: depth > 0 && tiers(Tier::Soft),
                ..DisplacementLimits::to_depth(depth)
            };
            let violators = self.most_useful_first(violators);
            let mut failures = FxHashMap::<_, usize>::default();
            for &replica in &violators {
                if self.is_stopped || (depth > 0 && self.is_spent()) {
                    return;
                }
                let Some(kind) = self.state.rules.broken_rule(&self.state.placement, replica, tiers) else { continue };
                let failures = failures.entry((self.state.placement.row(replica).workload, kind.name)).or_default();
                let is_given_up = gives_up && depth > 0 && *failures >= MOST_SOFT_FAILURES;
                *failures += usize::from(!is_given_up && !self.relocate(replica, &displacement));
            }
            if depth == 0 {
                let remaining = self.state.rules.violators(&self.state.placement, tiers);
                self.regroup(&remaining, tiers, None);
            }
        }
    }

    fn most_useful_first(&mut self, mut violators: Vec<ReplicaId>) -> Vec<ReplicaId> {
        let before = self.state.score();
        violators.sort_by_cached_key(|&replica| {
            let cost = to_f64(self.state.placement.cost_to_displace(replica)) + 1.0;
            let relief = before - self.state.score_after(|state| state.set(replica, Spot::NOWHERE));
            let gains = [relief.breach.into(), relief.overload.into(), relief.soft]
                .map(|gain| ordered((to_f64(gain) / cost) as f32));
            (Reverse(gains), ordered(self.host_picker.heuristic.bulk(&self.state.placement, replica)), replica)
        });
        violators
    }

    /// Lowers the score by changing one replica, in the cheapest way that does.
    pub(super) fn relocate(&mut self, replica: ReplicaId, displacement: &DisplacementLimits) -> bool {
        let spot = self.state.spot(replica);
        if !spot.is_placed() {
            return self.attempt(|search| search.settle(replica, displacement))
                || (displacement.depth == 1 && self.attempt(|search| search.companions(replica, None)));
        }
        if !spot.active {
            return self.attempt(|search| search.discard(replica));
        }
        let (before, placement) = (self.state.score(), &self.state.placement);
        let (may_move, must_move) = (placement.may_move(replica), placement.state_at(spot).must_empty());
        let needs_resize = spot.size != placement.row(replica).size;
        let moves = |search: &mut Self| may_move && search.settle(replica, displacement);
        let hands_over = |search: &mut Self| search.hand_over(replica, |state: &State| state.score() < before);
        let resizes = |search: &mut Self| needs_resize && search.state.send(replica, spot.host) == replica;
        let changes_devices = |search: &mut Self| search.change_devices(replica, |state| state.score() < before);
        // What must leave moves at once. Otherwise what copies no data comes first, and what disturbs others last.
        (displacement.depth == 0 && !needs_resize && self.attempt(changes_devices))
            || (must_move && self.attempt(moves))
            || self.attempt(hands_over)
            || self.attempt(resizes)
            || (displacement.depth == 0 && self.hand_over_in_chain(replica))
            || (!must_move && self.attempt(moves))
            || (displacement.depth == 1 && may_move && self.attempt(|search| search.companions(replica, None)))
            || (displacement.depth > 0 && self.attempt(|search| search.make_room(replica, displacement)))
            || self.attempt(|search| search.hand_over(replica, |_| true) && moves(search))
    }

    /// Drops the replicas that partitions have too many of, the worst placed first.
    fn drop_surplus(&mut self) {
        for partition in self.state.model().partitions.ids() {
            while self.state.replica_counts_of(partition).surplus > 0 && self.drop_worst(partition) {}
        }
    }

    fn drop_worst(&mut self, partition: PartitionId) -> bool {
        let before = self.state.score();
        let mut best = None;
        for replica in self.state.placement.replicas(partition) {
            let (spot, placement) = (self.state.spot(replica), &self.state.placement);
            if !spot.is_placed() {
                continue;
            }
            let is_leaving = placement.state_at(spot).is_being_emptied();
            let crowding = self.host_picker.heuristic.cost(placement, replica, false)(spot.host);
            let position = placement.found(replica).position;
            let (mark, firm) = (self.state.mark(), self.state.firm_score());
            self.state.lift(replica);
            // Rules that span partitions may only hold again once the others have shrunk too.
            let (after, is_unsafe_change) = (self.state.score(), self.state.firm_score().forbidden > firm.forbidden);
            self.state.rollback(mark);
            if after.surplus < before.surplus {
                let quality =
                    (after.forbidden, after.overfilled, !is_leaving, after.for_repair().quality(), after.soft);
                let quality = (quality, Reverse(ordered(crowding)), after.steps, Reverse(position));
                best = best
                    .into_iter()
                    .chain((!is_unsafe_change && after.overfilled <= before.overfilled).then_some((quality, replica)))
                    .min();
            }
        }
        let Some((_, worst)) = best else { return false };
        self.host_picker.freed.insert((self.state.model().partitions[partition].workload, self.state.spot(worst).host));
        self.state.lift(worst);
        true
    }
}
