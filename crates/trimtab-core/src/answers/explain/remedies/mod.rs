//! What might end the trouble. These are only ideas: [`Trials`] says which work.

mod caps;
mod hosts;
mod less;
mod relax;

use rayon::prelude::*;

use super::prospects::Prospects;
use super::trials::{Dial, Trials};
use crate::model::{ReplicaId, WorkloadRow};
use crate::state::State;
use crate::{Cluster, Fix, Setting, Step, WhatIf, Workload};

/// Changes that are tried together.
pub(super) type Remedy<'a> = Vec<Dial<'a>>;

/// Replicas in trouble.
pub(super) struct Case<'a> {
    pub cluster: &'a Cluster,
    pub end: &'a State,
    pub troubled: &'a [ReplicaId],
    /// Those of the first, from which the ideas come.
    pub prospects: &'a Prospects,
    /// Whether one partition was asked about, and not its workload.
    pub is_about_partition: bool,
    /// Moves that `policy.stay_put` forbids.
    pub would_help: &'a [Step],
}

impl<'a> Case<'a> {
    /// The first remedy of each kind that works. The cheapest kind is first: a cap costs nothing to raise, a rule gives
    /// up a promise, asking for less gives up service, and hosts must be bought.
    pub fn fixes(&self, trials: &Trials) -> Vec<Fix> {
        let first = |remedies: Vec<Remedy>| remedies.iter().find_map(|remedy| trials.prove(remedy));
        let kinds = vec![self.raised_caps(), self.relaxed_rules(), self.smaller_requests(), self.new_hosts()];
        let mut fixes: Vec<_> = kinds.into_par_iter().map(first).collect();
        // A full pool in a full cluster needs both.
        if let [None, .., both @ None] = &mut fixes[..] {
            let with_caps = |hosts: Remedy<'a>| {
                let caps = self.tenant_caps();
                (!caps.is_empty()).then(|| hosts.into_iter().chain(caps).collect())
            };
            *both = first(self.new_hosts().into_iter().filter_map(with_caps).collect());
        }
        fixes.into_iter().flatten().collect()
    }

    pub(super) fn row(&self) -> &'a WorkloadRow {
        self.end.placement.workload(self.prospects.replica)
    }

    /// The workload as its owner wrote it.
    fn workload(&self) -> Option<&'a Workload> {
        self.cluster.workloads.iter().find(|workload| workload.name == self.row().name)
    }

    /// The resources that the nearest miss for room has too little of.
    fn scarce(&self) -> &'a [usize] {
        self.prospects.hosts.iter().find(|miss| miss.is_by("capacity")).map_or(&[], |miss| &miss.short_of)
    }
}

fn set(setting: Setting) -> Vec<WhatIf> {
    vec![WhatIf::Set(setting)]
}
