//! `retiring`: replicas leave such a host where there is room.

use crate::HostState;
use crate::model::{HostId, ReplicaId};
use crate::rules::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::state::{Breach, Placement, Spot};

pub(crate) fn add(draft: &mut Draft) {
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

    fn objection(&self, placement: &Placement, _: ReplicaId, host: HostId) -> String {
        format!("{} is retiring", placement.model.hosts[host].name)
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        placement.model.state(host) == HostState::Retiring
    }
}
