//! `restarts_to_move`: a move stops the replica for a while, which only a hard rule is worth.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let bound = draft.workloads(|workload| draft.placement.model.workloads[workload].restarts_to_move);
    draft.add(Kind::new("restarts_to_move", Tier::LastResort), PerReplica(Restart), bound);
}

#[derive(Clone)]
struct Restart;

impl ReplicaRule for Restart {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        Breach::of(placement.is_disrupted(replica, spot))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        Objection::WouldRestart { partition: placement.partition_name(replica) }
    }
}
