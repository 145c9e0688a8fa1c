//! The hosts that a workload's own terms allow, worked out once for all workloads with the same terms.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier, reservation, selector, taint};
use crate::model::{HostId, Id, Model, ReplicaId, Table, WorkloadId, WorkloadRow};
use crate::state::{Breach, Placement, Spot};

/// Whether a workload may be on a host, whatever else runs there.
type Test = fn(&Model, &WorkloadRow, HostId) -> bool;

const TESTS: [Test; 3] = [selector::allows, taint::allows, reservation::allows];

pub(crate) struct Terms {
    class: Table<WorkloadId, usize>,
    allowed: Vec<FixedBitSet>,
    hosts_allowed: Vec<usize>,
}

impl Terms {
    pub(super) fn new(model: &Model) -> Self {
        let (mut classes, mut allowed) = (FxHashMap::default(), Vec::new());
        let class = model.workloads.iter().map(|row| {
            *classes.entry((&row.require, &row.avoid, &row.tolerate, row.tenant)).or_insert_with(|| {
                let mut hosts = FixedBitSet::with_capacity(model.hosts.len());
                let passes = |&host: &HostId| TESTS.iter().all(|allows| allows(model, row, host));
                hosts.extend(model.hosts.ids().filter(passes).map(Id::index));
                allowed.push(hosts);
                allowed.len() - 1
            })
        });
        let class = class.collect();
        Self { class, hosts_allowed: allowed.iter().map(|hosts| hosts.count_ones(..)).collect(), allowed }
    }

    /// Equal for workloads with the same terms.
    pub fn class(&self, workload: WorkloadId) -> usize {
        self.class[workload]
    }

    pub fn hosts_allowed(&self, workload: WorkloadId) -> usize {
        self.hosts_allowed[self.class[workload]]
    }

    #[inline]
    pub fn allows(&self, workload: WorkloadId, host: HostId) -> bool {
        self.allowed[self.class[workload]].contains(host.index())
    }
}

/// One of the tests, as a rule.
#[derive(Clone)]
pub(super) struct Term {
    terms: Arc<Terms>,
    allows: Test,
    objection: fn(&Model, &WorkloadRow, HostId) -> String,
}

impl Term {
    pub fn add(
        draft: &mut Draft,
        name: &'static str,
        allows: Test,
        objection: fn(&Model, &WorkloadRow, HostId) -> String,
    ) {
        let (terms, model) = (draft.terms.clone(), &draft.placement.model);
        let mut matters = vec![None; terms.allowed.len()];
        let bound = model.workloads.entries().filter(|&(workload, row)| {
            let mut refused = terms.allowed[terms.class[workload]].zeroes().map(HostId::new);
            *matters[terms.class[workload]].get_or_insert_with(|| refused.any(|host| !allows(model, row, host)))
        });
        let bound = bound.map(|(workload, _)| workload).collect();
        draft.add(Kind::new(name, Tier::Own).fence(), PerReplica(Self { terms, allows, objection }), bound);
    }
}

impl ReplicaRule for Term {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let is_allowed = self.terms.allows(placement.row(replica).workload, spot.host)
            || !placement.counts(spot)
            || (self.allows)(&placement.model, placement.workload(replica), spot.host);
        if is_allowed { Breach::NONE } else { Breach::of(1) + Breach::forbidden(placement.is_arrival(replica, spot)) }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> String {
        (self.objection)(&placement.model, placement.workload(replica), host)
    }
}
