//! What a rule must be able to say, and how it joins a rule set.

use std::sync::Arc;

use super::Eligibility;
use crate::model::{HostId, PartitionId, ReplicaId, RuleName, SetId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

/// A rule set in the making.
pub(crate) struct Draft<'a> {
    pub placement: &'a Placement,
    pub eligibility: Arc<Eligibility>,
    pub(super) entries: Vec<(Kind, Box<dyn Rule>, Vec<WorkloadId>)>,
}

impl Draft<'_> {
    /// Adds a rule for the workloads that it binds, unless there are none.
    pub fn add(&mut self, kind: Kind, rule: impl Rule + 'static, bound: Vec<WorkloadId>) {
        if !bound.is_empty() {
            let rank_shift = super::bounds::rank_shift(&self.placement.model, kind.name);
            self.entries.push((Kind { local: rule.is_local(), rank_shift, ..kind }, Box::new(rule), bound));
        }
    }

    pub fn workloads(&self, binds: impl Fn(WorkloadId) -> bool) -> Vec<WorkloadId> {
        self.placement.model.workloads.ids().filter(|&workload| binds(workload)).collect()
    }
}

/// What the search needs to know of a rule without asking it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kind {
    /// As plans and explanations say it.
    pub name: RuleName,
    pub tier: Tier,
    /// If it is soft, its breach counts two to the power of this.
    pub rank_shift: u8,
    /// It treats all replicas of a workload alike, so the hosts that it allows are worth remembering.
    pub host_filter: bool,
    /// Placing another partition may lessen its breach, so a partial assignment gives no bound on it.
    pub non_monotonic: bool,
    /// It suggests regroupings.
    pub regroups: bool,
    /// It may let a replica move only together with others.
    pub has_companions: bool,
    /// Its suggestions are each about one partition.
    pub of_partitions: bool,
    /// It evens replicas out, so its breach is best mended from the fullest domain down.
    pub evens: bool,
    /// A change of leader may break it, or mend it.
    pub goes_by_role: bool,
    /// It is known not to look at who leads, so it need not be told when that changes.
    pub ignores_roles: bool,
    /// It looks at no other partition.
    pub local: bool,
    /// A step that it blocks can't even be written down, so it holds in a plan without waves too.
    pub literal: bool,
}

impl Kind {
    pub fn new(name: impl Into<RuleName>, tier: Tier) -> Self {
        Self {
            name: name.into(),
            tier,
            rank_shift: 0,
            host_filter: false,
            non_monotonic: false,
            regroups: false,
            has_companions: false,
            of_partitions: false,
            evens: false,
            goes_by_role: false,
            ignores_roles: false,
            local: false,
            literal: false,
        }
    }

    pub const fn evens(self) -> Self {
        Self { evens: true, ..self }
    }

    pub const fn host_filter(self) -> Self {
        Self { host_filter: true, ..self }
    }

    pub const fn regroups(self) -> Self {
        Self { regroups: true, ..self }
    }

    pub const fn with_companions(self) -> Self {
        Self { has_companions: true, ..self.regroups() }
    }

    pub const fn literal(self) -> Self {
        Self { literal: true, ..self }
    }

    pub const fn non_monotonic(self) -> Self {
        Self { non_monotonic: true, ..self }
    }
}

/// Where a rule's breach counts in the score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Hard, and broken by one workload, whose priority says how much that matters.
    Own,
    /// Hard, and broken by several workloads together.
    Shared,
    /// Hard, and about a host's load.
    Room,
    /// Allowed, but only for a hard rule's sake.
    LastResort,
    Soft,
}

impl Tier {
    pub fn is_hard(self) -> bool {
        matches!(self, Self::Own | Self::Shared | Self::Room)
    }
}

/// Replicas that can only be put right together: lift them all, then place them and the missing ones of
/// `partitions`.
pub(crate) struct Regrouping {
    pub lift: Vec<ReplicaId>,
    /// Where they may go; anywhere if `None`.
    pub hosts: Option<Vec<HostId>>,
    pub partitions: Vec<PartitionId>,
}

/// Only `count`, `penalty` and `objection` must be written. The rest let the search mend a breach, or order the waves.
pub(crate) trait Rule: dyn_clone::DynClone + Send + Sync {
    /// Counts a replica in (`sign` 1) or out (-1), and returns the change in breach. The placement includes it.
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach;

    /// The total of its breach before any replica is counted.
    fn breach_when_empty(&self) -> i64 {
        0
    }

    /// Whether it looks at no other partition than the replica's own.
    fn is_local(&self) -> bool {
        false
    }

    /// Takes the breaches there are now as those that the cluster came with.
    fn rebase(&mut self, _placement: &Placement) {}

    /// Takes note that an empty host is no longer in the state `was`. Returns false if the breaches elsewhere must
    /// then be counted afresh.
    fn follow_host(&mut self, _placement: &Placement, _host: HostId, _was: HostState) -> bool {
        true
    }

    /// How much more the rule would be broken with the replica at `to` than with it nowhere.
    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach;

    /// Why the replica can't go to `to`, where there is penalty.
    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection;

    /// Whether changing this replica might mend a breach.
    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        self.penalty(placement, replica, placement.spots[replica]).total > 0
    }

    /// Whether a host is worth searching for violators.
    fn suspects(&self, _placement: &Placement, _host: HostId) -> bool {
        true
    }

    /// The only hosts that a replica could go to, in order, if they are few and no rival's leaving would add another.
    fn confines(&self, _placement: &Placement, _replica: ReplicaId) -> Option<Vec<HostId>> {
        None
    }

    /// The replicas whose leaving might lessen the penalty. With none, there is no making room.
    fn rivals(&self, _placement: &Placement, _replica: ReplicaId, _to: Spot) -> Vec<ReplicaId> {
        Vec::new()
    }

    /// Compound changes that might help a replica that is missing or violates it, most promising first.
    fn regroupings(&self, _placement: &Placement, _replica: ReplicaId) -> Vec<Regrouping> {
        Vec::new()
    }

    /// The fewest hosts over which a workload, and those counted with it, could lie.
    fn least_hosts(&self, _placement: &Placement, _workload: WorkloadId) -> usize {
        0
    }

    /// What else must change for a replica to go to a host that the rule objects to.
    fn companions(&self, _placement: &Placement, _replica: ReplicaId, _host: HostId) -> Option<Regrouping> {
        None
    }

    /// The set with which a replica must share its host, if there is one.
    fn party(&self, _placement: &Placement, _replica: ReplicaId) -> Option<SetId> {
        None
    }

    /// Why a workload that lacks replicas can't have them on any host, under the name of the rule to blame.
    fn verdict(&self, _placement: &Placement, _workload: WorkloadId) -> Option<(&'static str, Objection)> {
        None
    }

    /// Whether a step to `to` would be unsafe in this wave, on the way to `target`. Rules that are judged only at
    /// the end of a plan block nothing.
    fn blocks(&self, _placement: &Placement, _replica: ReplicaId, _to: Spot, _target: &Table<ReplicaId, Spot>) -> bool {
        false
    }

    /// Counts, or stops counting, a step that is under way. Only rules that block by their counters need to.
    fn hold(&mut self, _placement: &Placement, _replica: ReplicaId, _to: Spot, _sign: i64) {}
}

dyn_clone::clone_trait_object!(Rule);
