//! `stay_put`: a replica leaves only a host that is being emptied.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let bound = draft.workloads(|_| draft.placement.model.stays_put);
    draft.add(Kind::new("stay_put", Tier::Own), PerReplica(StayPut), bound);
}

#[derive(Clone)]
struct StayPut;

impl ReplicaRule for StayPut {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let is_leaving = || placement.state_at(placement.origin(replica)).is_being_emptied();
        Breach::forbidden(placement.has_moved(replica, spot) && !is_leaving())
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        Objection::StaysPut { partition: placement.partition_name(replica) }
    }
}
