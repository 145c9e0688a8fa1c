//! `blocked`: a workload says why its replicas can start nowhere, or can leave only a host that is down.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId, WorkloadRow};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let has_cause = |row: &WorkloadRow| row.blocked.is_some() || row.undrainable.is_some();
    let bound = draft.workloads(|workload| has_cause(&draft.placement.model.workloads[workload]));
    draft.add(Kind::new("blocked", Tier::Own), PerReplica(Blocked), bound);
}

#[derive(Clone)]
struct Blocked;

impl ReplicaRule for Blocked {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let is_blocked = placement.workload(replica).blocked.is_some() && placement.is_arrival(replica, spot);
        Breach::forbidden(is_blocked || placement.is_disrupted(replica, spot))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        let workload = placement.workload(replica);
        Objection::Blocked {
            cause: workload.blocked.as_ref().or(workload.undrainable.as_ref()).cloned().unwrap_or_default(),
        }
    }
}
