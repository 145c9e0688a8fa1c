//! The rules of one cluster, with their running totals.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Draft, Eligibility, Kind, Regrouping, Rule, Tier, replica_counts};
use crate::model::{HostId, ReplicaId, RuleName, SetId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Score, Spot};
use crate::{HostState, Objection};

/// Every rule, those that refuse most hosts most cheaply first. Each adds what this cluster needs of it, often nothing.
const ALL: &[fn(&mut Draft)] = &[
    super::stay_put::add,
    super::blocked::add,
    super::capacity::add,
    super::largest_replica::add,
    super::host_state::add,
    super::distinct_hosts::add,
    super::devices::add,
    super::admission::add,
    super::barred::add,
    super::spare::add,
    super::isolation::add,
    super::max_hosts::add,
    super::isolated_hosts::add,
    super::bounds::add,
    super::affinity::add,
    super::dependency::add,
    super::transient::add,
    super::quota::add,
    super::address::add,
    super::size::add,
    super::pinned::add,
    super::budget::add,
    super::offline::add,
    super::restart::add,
    super::prefer::add,
    super::retiring::add,
];

#[derive(Clone)]
pub(crate) struct RuleSet {
    pub eligibility: Arc<Eligibility>,
    /// Whether steps need no safe order.
    pub end_state_only: bool,
    entries: Vec<Entry>,
    bindings: Arc<Table<WorkloadId, Binding>>,
    /// What the firm rules add to the score, and what the non-monotonic ones do.
    scores: [Score; 2],
}

#[derive(Clone)]
struct Entry {
    kind: Kind,
    rule: Box<dyn Rule>,
    total: i64,
}

impl Entry {
    /// Whether it has a breach that is to be mended.
    fn is_broken(&self, placement: &Placement) -> bool {
        self.total > 0 && !(self.kind.tier.is_hard() && placement.model.binds_only_arrivals(self.kind.name))
    }

    /// Books a change in its breach. `weight` is that of the workload which caused it.
    #[inline]
    fn book(&mut self, change: Breach, weight: i128, scores: &mut [Score; 2]) {
        self.total += change.total;
        let score = &mut scores[usize::from(self.kind.non_monotonic)];
        match self.kind.tier {
            Tier::Own => score.unmet += weight * i128::from(change.total),
            Tier::Shared => score.breach += change.total,
            Tier::Room => score.overload += change.total,
            Tier::LastResort => score.last_resorts += change.total,
            Tier::Soft => score.soft += i128::from(change.total) << self.kind.rank_shift,
        }
        match self.kind.tier {
            Tier::Room => score.overfilled += change.new,
            Tier::Soft => {}
            Tier::Own | Tier::Shared | Tier::LastResort => score.forbidden += change.new,
        }
    }
}

struct Binding {
    entries: SmallVec<[u32; 8]>,
    weight: i128,
}

/// What the rules together think of a replica in a spot that none forbids. Lower is better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Penalty {
    pub hard: i64,
    pub last_resorts: i64,
    pub soft: i128,
}

impl RuleSet {
    pub fn new(placement: &Placement) -> Self {
        let mut draft =
            Draft { placement, eligibility: Arc::new(Eligibility::new(&placement.model)), entries: Vec::new() };
        ALL.iter().for_each(|add| add(&mut draft));
        let weights = replica_counts::priority_weights(&placement.model);
        let mut bindings: Table<WorkloadId, _> =
            weights.iter().map(|weight| Binding { entries: SmallVec::new(), weight: weight.misplaced }).collect();
        let (mut entries, mut scores) = (Vec::new(), Default::default());
        for (kind, rule, bound) in draft.entries {
            bound.into_iter().for_each(|workload| bindings[workload].entries.push(entries.len() as u32));
            let (breach, mut entry) = (Breach::of(rule.breach_when_empty()), Entry { kind, rule, total: 0 });
            entry.book(breach, 1, &mut scores);
            entries.push(entry);
        }
        Self { eligibility: draft.eligibility, end_state_only: false, entries, bindings: Arc::new(bindings), scores }
    }

    #[inline]
    pub fn firm_score(&self) -> Score {
        self.scores[0]
    }

    #[inline]
    pub fn non_monotonic_score(&self) -> Score {
        self.scores[1]
    }

    #[inline]
    pub fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) {
        self.count_in(|_| true, placement, replica, spot, sign);
    }

    /// The same, in some of the rules.
    #[inline]
    pub fn count_in(
        &mut self,
        is_told: impl Fn(&Kind) -> bool,
        placement: &Placement,
        replica: ReplicaId,
        spot: Spot,
        sign: i64,
    ) {
        let binding = &self.bindings[placement.row(replica).workload];
        for &index in &binding.entries {
            let entry = &mut self.entries[index as usize];
            if is_told(&entry.kind) {
                let change = entry.rule.count(placement, replica, spot, sign);
                if change != Breach::NONE {
                    entry.book(change, binding.weight, &mut self.scores);
                }
            }
        }
    }

    pub fn rebase(&mut self, placement: &Placement) {
        self.entries.iter_mut().for_each(|entry| entry.rule.rebase(placement));
        for score in &mut self.scores {
            (score.forbidden, score.overfilled) = (0, 0);
        }
    }

    /// Returns false if the rule set must be made afresh.
    pub fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        // The rules for these states are in the rule set only if it was made with a host in them.
        let needs_more_rules = matches!(placement.model.state(host), HostState::Cordoned | HostState::Retiring);
        self.entries
            .iter_mut()
            .fold(!needs_more_rules, |is_patched, entry| entry.rule.follow_host(placement, host, was) & is_patched)
    }

    pub fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        for &index in &self.bindings[placement.row(replica).workload].entries {
            self.entries[index as usize].rule.hold(placement, replica, to, sign);
        }
    }

    /// The rules that bind a workload.
    #[inline]
    pub fn of(&self, workload: WorkloadId) -> impl Iterator<Item = (Kind, &dyn Rule)> {
        let entries = self.bindings[workload].entries.iter().map(|&index| &self.entries[index as usize]);
        entries.map(|entry| (entry.kind, &*entry.rule))
    }

    /// How many rules bind the average workload.
    pub fn mean_per_workload(&self) -> usize {
        self.bindings.iter().map(|binding| binding.entries.len()).sum::<usize>() / self.bindings.len().max(1)
    }

    /// The penalty of a replica at `to`, or `None` if a rule forbids it.
    #[inline]
    pub fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Option<Penalty> {
        self.penalty_of(placement, replica, to, |_| true)
    }

    /// The same, of some of the rules.
    #[inline]
    pub fn penalty_of(
        &self,
        placement: &Placement,
        replica: ReplicaId,
        to: Spot,
        is_asked: impl Fn(Kind) -> bool,
    ) -> Option<Penalty> {
        let mut penalty = Penalty::default();
        for (kind, rule) in self.of(placement.row(replica).workload).filter(|&(kind, _)| is_asked(kind)) {
            let breach = rule.penalty(placement, replica, to);
            match kind.tier {
                Tier::Soft => penalty.soft += i128::from(breach.total) << kind.rank_shift,
                _ if breach.new > 0 => return None,
                Tier::LastResort => penalty.last_resorts += breach.total,
                Tier::Own | Tier::Shared | Tier::Room => penalty.hard += breach.total,
            }
        }
        Some(penalty)
    }

    /// The rules that forbid a replica at `to`, or that it would break there, each with how strongly.
    pub fn objectors<'a>(
        &'a self,
        placement: &'a Placement,
        replica: ReplicaId,
        to: Spot,
    ) -> impl Iterator<Item = (Kind, &'a dyn Rule, i64)> {
        self.of(placement.row(replica).workload).filter(|(kind, _)| kind.tier != Tier::Soft).filter_map(
            move |(kind, rule)| {
                let breach = rule.penalty(placement, replica, to);
                let strength = if kind.tier.is_hard() { breach.new.max(breach.total) } else { breach.new };
                (strength > 0).then_some((kind, rule, strength))
            },
        )
    }

    /// The first broken rule of the chosen tiers that a replica violates.
    pub fn broken_rule(&self, placement: &Placement, replica: ReplicaId, tiers: impl Fn(Tier) -> bool) -> Option<Kind> {
        self.broken_rules(placement, replica, |kind| tiers(kind.tier)).next()
    }

    /// Those of some rules that are broken, and that a replica violates.
    pub fn broken_rules(
        &self,
        placement: &Placement,
        replica: ReplicaId,
        is_asked: impl Fn(Kind) -> bool,
    ) -> impl Iterator<Item = Kind> {
        let entries = self.bindings[placement.row(replica).workload].entries.iter();
        let broken = entries.map(|&index| &self.entries[index as usize]).filter(|entry| entry.is_broken(placement));
        let is_placed = placement.spots[replica].is_placed();
        let violated = broken.filter(move |it| is_placed && is_asked(it.kind) && it.rule.violates(placement, replica));
        violated.map(|entry| entry.kind)
    }

    /// The rules that have a breach to mend.
    pub fn broken(&self, placement: &Placement) -> impl Iterator<Item = Kind> {
        self.entries.iter().filter(|entry| entry.is_broken(placement)).map(|entry| entry.kind)
    }

    /// Every replica with a broken rule, in order.
    pub fn violators(&self, placement: &Placement, tiers: impl Fn(Tier) -> bool + Copy) -> Vec<ReplicaId> {
        self.violators_of(placement, |kind| tiers(kind.tier))
    }

    /// Every replica that violates one of some rules, in order.
    pub fn violators_of(&self, placement: &Placement, is_asked: impl Fn(Kind) -> bool + Copy) -> Vec<ReplicaId> {
        let broken: Vec<_> = self.entries.iter().filter(|it| it.is_broken(placement) && is_asked(it.kind)).collect();
        let is_suspect = |&host: &HostId| broken.iter().any(|entry| entry.rule.suspects(placement, host));
        let suspects = placement.model.hosts.ids().filter(is_suspect).flat_map(|host| placement.residents(host));
        let mut violators: Vec<_> = suspects
            .copied()
            .filter(|&replica| self.broken_rules(placement, replica, is_asked).next().is_some())
            .collect();
        violators.sort_unstable();
        violators
    }

    pub fn regroupings(
        &self,
        placement: &Placement,
        replica: ReplicaId,
        tiers: impl Fn(Tier) -> bool,
    ) -> Vec<Regrouping> {
        let rules = self.of(placement.row(replica).workload).filter(|(kind, _)| kind.regroups && tiers(kind.tier));
        rules.flat_map(|(_, rule)| rule.regroupings(placement, replica)).collect()
    }

    /// The only hosts that a replica could go to, if a rule confines it to few.
    pub fn confines(&self, placement: &Placement, replica: ReplicaId) -> Option<Vec<HostId>> {
        self.of(placement.row(replica).workload).find_map(|(_, rule)| rule.confines(placement, replica))
    }

    /// Equal for replicas that must share their host.
    pub fn party(&self, placement: &Placement, replica: ReplicaId) -> Option<(u32, SetId)> {
        self.bindings[placement.row(replica).workload].entries.iter().find_map(|&index| {
            let Entry { kind, rule, .. } = &self.entries[index as usize];
            Some((index, kind.has_companions.then(|| rule.party(placement, replica))??))
        })
    }

    /// Whether any rule ties replicas together.
    pub fn has_companions(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind.has_companions)
    }

    /// Whether any rule keeps replicas even.
    pub fn evens(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind.evens)
    }

    pub fn has_soft_rules(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind.tier == Tier::Soft)
    }

    pub fn verdicts(&self, placement: &Placement, workload: WorkloadId) -> Vec<(RuleName, Objection)> {
        let verdicts = self.of(workload).filter_map(|(_, rule)| rule.verdict(placement, workload));
        verdicts.map(|(name, objection)| (name.into(), objection)).collect()
    }

    /// How far a replica at `to` would overfill its host, or `None` if it would not fit there even alone.
    pub fn shortage(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Option<i64> {
        let footprint = placement.footprint(replica, to);
        let fits_alone =
            placement.model.limit[to.host].iter().enumerate().all(|(resource, &limit)| footprint.of(resource) <= limit);
        let rules = self.of(placement.row(replica).workload).filter(|(kind, _)| kind.tier == Tier::Room);
        fits_alone.then(|| rules.map(|(_, rule)| rule.penalty(placement, replica, to).total).sum())
    }

    /// The names of the rules by which a step to `to` must wait, on the way to `target`.
    pub fn blockers<'a>(
        &'a self,
        placement: &'a Placement,
        replica: ReplicaId,
        to: Spot,
        target: &'a Table<ReplicaId, Spot>,
    ) -> impl Iterator<Item = RuleName> {
        let rules = self.of(placement.row(replica).workload).filter(|(kind, _)| kind.tier != Tier::Soft);
        let rules = rules.filter(|(kind, _)| kind.literal || !self.end_state_only);
        let blocking = rules.filter(move |(_, rule)| rule.blocks(placement, replica, to, target));
        replica_counts::blocks(placement, replica, to, target)
            .then_some("replicas".into())
            .into_iter()
            .chain(blocking.map(|(kind, _)| kind.name))
    }
}
