//! `size`: a replica has its workload's resources.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let placement = draft.placement;
    let differs =
        |replica| placement.origin(replica).active && placement.origin(replica).size != placement.row(replica).size;
    let bound = draft.workloads(|workload| placement.replicas_of(workload).any(differs));
    draft.add(Kind::new("size", Tier::Own), PerReplica(Size), bound);
}

#[derive(Clone)]
struct Size;

impl ReplicaRule for Size {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let origin = placement.origin(replica);
        let is_resized = origin.host == spot.host && origin.size != spot.size;
        Breach::of(spot.active && spot.size != placement.row(replica).size)
            + Breach::forbidden(is_resized && placement.state_at(spot).is_away())
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, host: HostId) -> Objection {
        Objection::CannotResize { host: placement.model.host_name(host) }
    }
}
