//! What might end the trouble. These are only candidates: [`Trials`] says which work.

mod caps;
mod hosts;
mod less;
mod relax;
mod written;

use rayon::prelude::*;

use super::host_objections::HostObjections;
use super::trials::{Trials, Variable};
use crate::model::{ReplicaId, WorkloadRow};
use crate::state::State;
use crate::{Cluster, Fix, Step, Workload};

/// Changes that are tried together.
pub(super) type Candidate<'a> = Vec<Variable<'a>>;

/// Replicas in trouble.
pub(super) struct Case<'a> {
    pub cluster: &'a Cluster,
    pub end: &'a State,
    pub troubled: &'a [ReplicaId],
    /// Those of the first, from which the candidates come.
    pub host_objections: &'a HostObjections,
    /// Whether one partition was asked about, and not its workload.
    pub is_about_partition: bool,
    /// Moves that `policy.stay_put` forbids.
    pub would_help: &'a [Step],
}

impl<'a> Case<'a> {
    /// The first candidate of each kind that works. The cheapest kind is first: a cap costs nothing to raise, a rule gives
    /// up a promise, asking for less gives up service, and hosts must be bought.
    pub fn fixes(&self, trials: &Trials) -> Vec<Fix> {
        let first = |candidates: Vec<Candidate>| candidates.iter().find_map(|candidate| trials.prove(candidate));
        let kinds = vec![self.raised_caps(), self.relaxed_rules(), self.smaller_requests(), self.new_hosts()];
        let mut fixes: Vec<_> = kinds.into_par_iter().map(first).collect();
        // A full pool in a full cluster needs both.
        if let [None, .., both @ None] = &mut fixes[..] {
            let with_caps = |hosts: Candidate<'a>| {
                let caps = self.tenant_caps();
                (!caps.is_empty()).then(|| hosts.into_iter().chain(caps).collect())
            };
            *both = first(self.new_hosts().into_iter().filter_map(with_caps).collect());
        }
        fixes.into_iter().flatten().collect()
    }

    pub(super) fn row(&self) -> &'a WorkloadRow {
        self.end.placement.workload(self.host_objections.replica)
    }

    /// The workload as its owner wrote it.
    fn workload(&self) -> Option<&'a Workload> {
        self.cluster.workloads.iter().find(|workload| workload.name == self.row().name)
    }

    /// The resources that the nearest miss for room has too little of.
    fn scarce(&self) -> &'a [usize] {
        self.host_objections.hosts.iter().find(|miss| miss.is_by("capacity")).map_or(&[], |miss| &miss.short_of)
    }
}
