//! The rules, one to a file. The search, the scheduler and the explanations learn of them only through [`Rule`].
//!
//! A rule's **breach** is how far it is broken now. Its **strain** is how much one replica in one spot would add.

mod address;
mod barred;
mod blocked;
mod book;
mod budget;
mod capacity;
mod census;
mod counting;
mod dependency;
mod distinct_hosts;
mod group;
mod host_state;
mod isolated_hosts;
mod isolation;
mod largest_replica;
mod max_hosts;
mod offline;
mod pinned;
mod quota;
mod reservation;
mod restart;
mod selector;
mod shapes;
mod size;
mod spare;
mod spread;
mod stay_put;
mod taint;
mod terms;
mod together;
mod transient;

use std::sync::Arc;

pub(crate) use book::{Rulebook, Strain};
pub(crate) use census::{Census, has_data};
pub(crate) use selector::matches;
pub(crate) use shapes::{PerReplica, ReplicaRule};
pub(crate) use terms::Terms;

use crate::model::{HostId, ReplicaId, Table, WorkloadId};
use crate::state::{Breach, Placement, Spot};
use crate::{HostState, goals};

/// Every rule, those that refuse most hosts most cheaply first. Each adds what this cluster needs of it, often nothing.
const ALL: &[fn(&mut Draft)] = &[
    stay_put::add,
    blocked::add,
    capacity::add,
    largest_replica::add,
    host_state::add,
    distinct_hosts::add,
    selector::add,
    taint::add,
    reservation::add,
    barred::add,
    spare::add,
    isolation::add,
    max_hosts::add,
    isolated_hosts::add,
    spread::add,
    group::add,
    together::add,
    dependency::add,
    transient::add,
    quota::add,
    address::add,
    size::add,
    pinned::add,
    budget::add,
    offline::add,
    restart::add,
    goals::prefer::add,
    goals::retiring::add,
];

/// A rulebook in the making.
pub(crate) struct Draft<'a> {
    pub placement: &'a Placement,
    pub terms: Arc<Terms>,
    entries: Vec<(Kind, Box<dyn Rule>, Vec<WorkloadId>)>,
}

impl Draft<'_> {
    /// Adds a rule for the workloads that it binds, unless there are none.
    pub fn add(&mut self, kind: Kind, rule: impl Rule + 'static, bound: Vec<WorkloadId>) {
        if !bound.is_empty() {
            self.entries.push((Kind { local: rule.is_local(), ..kind }, Box::new(rule), bound));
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
    pub name: &'static str,
    pub tier: Tier,
    /// It treats all replicas of a workload alike, so the hosts that it allows are worth remembering.
    pub fence: bool,
    /// Placing another partition may lessen its breach, so a partial assignment gives no bound on it.
    pub fluid: bool,
    /// It suggests regroupings or escorts.
    pub regroups: bool,
    /// It looks at no other partition.
    pub local: bool,
    /// A step that it blocks can't even be written down, so it holds in a plan without waves too.
    pub literal: bool,
}

impl Kind {
    pub const fn new(name: &'static str, tier: Tier) -> Self {
        Self { name, tier, fence: false, fluid: false, regroups: false, local: false, literal: false }
    }

    pub const fn fence(self) -> Self {
        Self { fence: true, ..self }
    }

    pub const fn regroups(self) -> Self {
        Self { regroups: true, ..self }
    }

    pub const fn literal(self) -> Self {
        Self { literal: true, ..self }
    }

    pub const fn fluid(self) -> Self {
        Self { fluid: true, ..self }
    }
}

/// Where a rule's breach counts in the score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tier {
    /// Hard, and broken by one workload, whose claim says how much that matters.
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

/// Replicas that can only be put right together: lift them all, then place them and their workloads' missing ones.
pub(crate) struct Regrouping {
    pub lift: Vec<ReplicaId>,
    /// Where they may go; anywhere if `None`.
    pub hosts: Option<Vec<HostId>>,
    pub workloads: Vec<WorkloadId>,
}

/// Only `count`, `strain` and `objection` must be written. The rest let the search mend a breach, or order the waves.
pub(crate) trait Rule: dyn_clone::DynClone + Send + Sync {
    /// Counts a replica in (`sign` 1) or out (-1), and returns the change in breach. The placement includes it.
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach;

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
    fn strain(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach;

    /// Says why there is strain, to finish the sentence "It can't go there: ...".
    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> String;

    /// Whether changing this replica might mend a breach.
    fn offends(&self, placement: &Placement, replica: ReplicaId) -> bool {
        self.strain(placement, replica, placement.spots[replica]).total > 0
    }

    /// Whether a host is worth searching for offenders.
    fn suspects(&self, _placement: &Placement, _host: HostId) -> bool {
        true
    }

    /// The replicas whose leaving might lessen the strain. With none, there is no making room.
    fn rivals(&self, _placement: &Placement, _replica: ReplicaId, _to: Spot) -> Vec<ReplicaId> {
        Vec::new()
    }

    /// Compound changes that might help a workload that lacks replicas or has offenders, most promising first.
    fn regroupings(&self, _placement: &Placement, _workload: WorkloadId) -> Vec<Regrouping> {
        Vec::new()
    }

    /// The fewest hosts over which a workload, and those counted with it, could lie.
    fn least_hosts(&self, _placement: &Placement, _workload: WorkloadId) -> usize {
        0
    }

    /// What else must change for a replica to go to a host that the rule objects to.
    fn escort(&self, _placement: &Placement, _replica: ReplicaId, _host: HostId) -> Option<Regrouping> {
        None
    }

    /// Why a workload that lacks replicas can't have them on any host, under the name of the rule to blame.
    fn verdict(&self, _placement: &Placement, _workload: WorkloadId) -> Option<(&'static str, String)> {
        None
    }

    /// Whether a step to `to` would be unsafe in this wave, on the way to `target`. Rules that are judged only at
    /// the end of a plan block nothing.
    fn blocks(&self, _placement: &Placement, _replica: ReplicaId, _to: Spot, _target: &Table<ReplicaId, Spot>) -> bool {
        false
    }

    /// Counts, or stops counting, a copy that is under way. Only rules that block by their counters need to.
    fn hold(&mut self, _placement: &Placement, _replica: ReplicaId, _to: Spot, _sign: i64) {}
}

dyn_clone::clone_trait_object!(Rule);
