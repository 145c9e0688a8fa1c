//! Places what is missing and mends what is broken, the strongest claim first.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Search;
use super::allotment::allot;
use super::appeal::ordered;
use super::room::Licence;
use crate::Goal;
use crate::model::{Claim, HostId, PartitionId, ReplicaId, to_f64};
use crate::rules::Tier;
use crate::state::{Attempt, Spot, State};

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
                let claims = self.state.model().workloads.iter().map(|workload| workload.claim);
                claims.sorted().rev().dedup().for_each(|claim| self.serve(claim));
            }
            self.mend(is_shared);
            let after = self.state.score();
            if !after.needs_repair() || after.for_repair() >= before.for_repair() {
                break;
            }
        }
    }

    pub(super) fn grant_wishes(&mut self) {
        let mut before = self.state.score().soft + 1;
        while (1..before).contains(&self.state.score().soft) {
            before = self.state.score().soft;
            self.mend(is_soft);
        }
    }

    /// Meets the needs of one claim, by ever more drastic means.
    fn serve(&mut self, claim: Claim) {
        let mut needs = self.needs(claim);
        self.regroup(&needs, is_own, None);
        if !claim.isolated && !needs.is_empty() && self.state.model().policy.goal == Goal::Balance {
            self.sites.appeal.allotment = allot(self.state);
        }
        self.meet(&mut needs, &Licence::to_depth(0));
        self.regroup(&needs, Tier::is_hard, None);
        self.meet(&mut needs, &Licence::to_depth(1));
        self.squeeze_in(&needs);
        for depth in 2..=DEEPEST {
            self.meet(&mut needs, &Licence::to_depth(depth));
        }
        if !needs.is_empty() && self.state.model().workloads.iter().any(|workload| workload.claim < claim) {
            for depth in 1..=2 {
                self.meet(&mut needs, &Licence { evicts_below: Some(claim), ..Licence::to_depth(depth) });
            }
            self.regroup(&needs, Tier::is_hard, Some(claim));
        }
    }

    /// The replicas of a claim that are missing or break a rule of their own, in the order to serve them.
    fn needs(&self, claim: Claim) -> Vec<ReplicaId> {
        let (placement, model) = (&self.state.placement, self.state.model());
        let mut needs = self.state.rules.offenders(placement, is_own);
        needs.retain(|&replica| placement.workload(replica).claim == claim);
        if self.state.lacks_replicas() {
            let partitions = model
                .workloads
                .iter()
                .filter(|workload| workload.claim == claim)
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
            let choice = self.state.rules.terms.hosts_allowed(placement.row(replica).workload);
            (self.sites.appeal.bulk(placement, replica) + 1e-12) / choice.max(1) as f32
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
        placement.origin(replica).is_placed() && self.state.rules.offence(placement, replica, is_own).is_some()
    }

    /// Tries each need once, and keeps those that remain.
    fn meet(&mut self, needs: &mut Vec<ReplicaId>, licence: &Licence) {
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
            } else if licence.depth > 0 {
                MOST_FAILURES
            } else {
                usize::MAX
            };
            if self.is_stopped
                || (licence.depth > 0 && self.is_spent())
                || failures.get(&kind).is_some_and(|&failures| failures >= patience)
            {
                return true;
            }
            let is_met = self.relocate(replica, licence);
            if !is_met {
                *failures.entry(kind).or_default() += 1;
            }
            !is_met || self.is_misplaced(need)
        });
    }

    /// Mends the breaches of some tiers, by moving first the replicas that do the most good for their cost.
    fn mend(&mut self, tiers: fn(Tier) -> bool) {
        for depth in 0..=2 {
            self.renew_budget();
            let offenders = self.state.rules.offenders(&self.state.placement, tiers);
            let licence = Licence { is_choosy: depth > 0 && tiers(Tier::Soft), ..Licence::to_depth(depth) };
            let offenders = self.most_useful_first(offenders);
            for &replica in &offenders {
                if self.is_stopped || (depth > 0 && self.is_spent()) {
                    return;
                }
                if self.state.rules.offence(&self.state.placement, replica, tiers).is_some() {
                    self.relocate(replica, &licence);
                }
            }
            if depth == 0 {
                let remaining = self.state.rules.offenders(&self.state.placement, tiers);
                self.regroup(&remaining, tiers, None);
            }
        }
    }

    fn most_useful_first(&mut self, mut offenders: Vec<ReplicaId>) -> Vec<ReplicaId> {
        let before = self.state.score();
        offenders.sort_by_cached_key(|&replica| {
            let cost = to_f64(self.state.placement.cost_to_displace(replica)) + 1.0;
            let relief = before - self.state.score_after(|state| state.set(replica, Spot::NOWHERE));
            let gains = [relief.breach, relief.overload, relief.soft].map(|gain| ordered((gain as f64 / cost) as f32));
            (Reverse(gains), ordered(self.sites.appeal.bulk(&self.state.placement, replica)), replica)
        });
        offenders
    }

    /// Lowers the score by changing one replica, in the cheapest way that does.
    fn relocate(&mut self, replica: ReplicaId, licence: &Licence) -> bool {
        let spot = self.state.spot(replica);
        if !spot.is_placed() {
            return self.attempt(|search| search.settle(replica, licence))
                || (licence.depth == 1 && self.attempt(|search| search.escort(replica, None)));
        }
        if !spot.active {
            return self.attempt(|search| search.discard(replica));
        }
        let (before, placement) = (self.state.score(), &self.state.placement);
        let (may_move, must_move) = (placement.may_move(replica), placement.model.state(spot.host).must_empty());
        let needs_resize = spot.size != placement.row(replica).size;
        let moves = |search: &mut Self| may_move && search.settle(replica, licence);
        let hands_over = |search: &mut Self| search.hand_over(replica, |state: &State| state.score() < before);
        let resizes = |search: &mut Self| needs_resize && search.state.send(replica, spot.host) == replica;
        // What must leave moves at once. Otherwise what copies no data comes first, and what disturbs others last.
        (must_move && self.attempt(moves))
            || self.attempt(hands_over)
            || self.attempt(resizes)
            || (!must_move && self.attempt(moves))
            || (licence.depth == 1 && may_move && self.attempt(|search| search.escort(replica, None)))
            || (licence.depth > 0 && self.attempt(|search| search.make_room(replica, licence)))
            || self.attempt(|search| search.hand_over(replica, |_| true) && moves(search))
    }

    /// Drops the replicas that partitions have too many of, the worst placed first.
    fn drop_surplus(&mut self) {
        for partition in self.state.model().partitions.ids() {
            while self.state.census_of(partition).surplus > 0 && self.drop_worst(partition) {}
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
            let is_leaving = placement.model.state(spot.host).is_being_emptied();
            let crowding = self.sites.appeal.cost(placement, replica, false)(spot.host);
            let position = placement.found(replica).position;
            let (mark, firm) = (self.state.mark(), self.state.firm_score());
            self.state.lift(replica);
            // Rules that span partitions may only hold again once the others have shrunk too.
            let (after, is_reckless) = (self.state.score(), self.state.firm_score().forbidden > firm.forbidden);
            self.state.rollback(mark);
            if after.surplus < before.surplus {
                let merit = (after.forbidden, after.overfilled, !is_leaving, after.for_repair().merit(), after.soft);
                let merit = (merit, Reverse(ordered(crowding)), after.steps, Reverse(position));
                best = best
                    .into_iter()
                    .chain((!is_reckless && after.overfilled <= before.overfilled).then_some((merit, replica)))
                    .min();
            }
        }
        let Some((_, worst)) = best else { return false };
        self.sites.freed.insert((self.state.model().partitions[partition].workload, self.state.spot(worst).host));
        self.state.lift(worst);
        true
    }
}
