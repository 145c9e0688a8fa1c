//! `retiring`: replicas leave such a host where there is room.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::model::{DeviceSet, HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

pub(super) fn add(draft: &mut Draft) {
    if draft.placement.model.hosts.iter().any(|host| host.state == HostState::Retiring) {
        draft.add(Kind::new("retiring", Tier::Soft), PerReplica(Retiring), draft.workloads(|_| true));
    }
}

#[derive(Clone)]
struct Retiring;

impl ReplicaRule for Retiring {
    fn judge(&self, placement: &Placement, _: ReplicaId, spot: Spot) -> Breach {
        Breach::of(spot.active && self.suspects(placement, spot.host))
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, host: HostId) -> Objection {
        Objection::Closed(placement.model.closed_place(host, DeviceSet::NONE))
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        placement.model.state(host) == HostState::Retiring
    }
}
