//! Carries out the compound changes that rules suggest: lift several replicas, then place them all.

use itertools::Itertools;

use super::Search;
use super::host_picker::Range;
use super::room::DisplacementLimits;
use crate::model::{PartitionId, Priority, ReplicaId};
use crate::rules::{Regrouping, Tier};
use crate::state::Attempt;

impl Search<'_> {
    /// Tries what the rules of some tiers suggest for the workloads of `troubled` replicas.
    pub(super) fn regroup(&mut self, troubled: &[ReplicaId], tiers: fn(Tier) -> bool, evicts_below: Option<Priority>) {
        let (placement, rules) = (&self.state.placement, &self.state.rules);
        let unit_of = |&replica: &ReplicaId| {
            let workload = placement.row(replica).workload;
            let is_alone = rules.of(workload).any(|(kind, _)| kind.of_partitions);
            (workload, is_alone.then(|| placement.partition(replica)))
        };
        let regroups = |&replica: &ReplicaId| rules.of(placement.row(replica).workload).any(|(kind, _)| kind.regroups);
        let units = troubled.iter().copied().filter(regroups).into_group_map_by(unit_of);
        for (_, troubled) in units.into_iter().sorted() {
            let is_troubled = |search: &Self| {
                let placement = &search.state.placement;
                troubled.iter().any(|&replica| {
                    placement.shortfall(placement.partition(replica)) > 0
                        || search.state.rules.broken_rule(placement, replica, tiers).is_some()
                })
            };
            while !self.is_stopped && is_troubled(self) {
                if !self.regroup_once(troubled[0], tiers, evicts_below, is_troubled) {
                    break;
                }
            }
        }
    }

    /// Keeps the first suggestion that ends the trouble, or else the one that helps the most.
    fn regroup_once(
        &mut self,
        replica: ReplicaId,
        tiers: fn(Tier) -> bool,
        evicts_below: Option<Priority>,
        is_troubled: impl Fn(&Self) -> bool,
    ) -> bool {
        let (start, before) = (self.state.mark(), self.state.score());
        let mut best = (before, Vec::new());
        for regrouping in self.state.rules.regroupings(&self.state.placement, replica, tiers) {
            self.carry_out(&regrouping, evicts_below);
            let score = self.state.score();
            if score < best.0 && score.quality() < before.quality() {
                if !is_troubled(self) {
                    return true;
                }
                best = (score, self.state.outcome_since(start));
            }
            self.state.rollback(start);
        }
        self.state.set_all(&best.1);
        best.0 < before
    }

    /// Lifts, places, and puts back what found no place. The caller judges the result.
    pub(super) fn carry_out(&mut self, regrouping: &Regrouping, evicts_below: Option<Priority>) {
        let forbidden = self.state.score().forbidden;
        let lifted: Vec<_> = regrouping.lift.iter().map(|&replica| (replica, self.state.spot(replica))).collect();
        regrouping.lift.iter().for_each(|&replica| self.state.lift(replica));
        self.place_homeless(regrouping, evicts_below);
        for (replica, spot) in lifted {
            let placement = &self.state.placement;
            let partition = placement.partition(replica);
            let is_stranded = !self.state.spot(replica).is_placed() && placement.shortfall(partition) > 0;
            let is_expendable = placement.workload(replica).stateless && evicts_below.is_some();
            if is_stranded && !is_expendable && placement.origin(replica).is_placed() {
                self.state.set(replica, spot.leading(false));
            }
            self.restore_leader(partition);
        }
        self.withdraw_adds(&regrouping.partitions, forbidden);
    }

    /// Places what a regrouping has lifted, and what its partitions lacked before.
    fn place_homeless(&mut self, regrouping: &Regrouping, evicts_below: Option<Priority>) {
        const DEPTH: usize = 2;
        /// After so many, no more room is made.
        const MOST_FAILURES: usize = 3;
        let placement = &self.state.placement;
        let whole = regrouping.partitions.iter().copied();
        let partitions = whole.chain(regrouping.lift.iter().map(|&replica| placement.partition(replica)));
        let mut homeless: Vec<_> =
            partitions.sorted().dedup().flat_map(|partition| placement.vacancies(partition)).collect();
        self.sort_hardest_first(&mut homeless);
        // Those that had a place get one again before any that is new.
        homeless.sort_by_key(|&replica| !placement.origin(replica).is_placed());
        let range = Range { only: regrouping.hosts.as_deref(), ..Range::default() };
        let mut failures = 0;
        for need in homeless {
            let placement = &self.state.placement;
            let Some(replica) = placement.vacancies(placement.partition(need)).next() else { continue };
            let depth = if failures < MOST_FAILURES { DEPTH } else { 0 };
            let displacement =
                DisplacementLimits { range: range.clone(), evicts_below, ..DisplacementLimits::to_depth(depth) };
            failures += usize::from(!self.settle(replica, &displacement));
        }
    }

    /// Sees that a partition has a leader: the one that it was found with, if that scores better.
    fn restore_leader(&mut self, partition: PartitionId) {
        self.state.elect(partition);
        let placement = &self.state.placement;
        let led = |&replica: &ReplicaId| placement.origin(replica).leads && placement.spots[replica].active;
        if let Some(leader) = placement.replicas(partition).find(led) {
            self.state.attempt(|state| {
                state.lead(leader);
                true
            });
        }
    }

    /// Takes back new replicas that break a rule, until no more is forbidden than was.
    fn withdraw_adds(&mut self, partitions: &[PartitionId], forbidden: i64) {
        while self.state.score().forbidden > forbidden {
            let placement = &self.state.placement;
            let mut replicas = partitions.iter().flat_map(|&partition| placement.replicas(partition));
            let is_excess = |&replica: &ReplicaId| {
                !placement.origin(replica).is_placed()
                    && self.state.rules.broken_rule(placement, replica, Tier::is_hard).is_some()
            };
            let Some(excess) = replicas.find(is_excess) else { return };
            self.state.lift(excess);
        }
    }
}
