//! `state`: replicas arrive only on open hosts and leave draining and down ones, and leaders leave absent ones.

use super::shapes::{PartitionRule, PerPartition};
use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::model::{DeviceSet, HostId, PartitionId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    draft.add(Kind::new("state", Tier::Own).host_filter(), PerReplica(Occupancy), draft.workloads(|_| true));
    let led = draft.workloads(|workload| model.workloads[workload].leader.is_some());
    draft.add(Kind::new("state", Tier::Own), PerPartition(AbsentLeader), led);
    if model.hosts.iter().any(|host| host.state == HostState::Cordoned) {
        draft.add(Kind::new("state", Tier::LastResort), PerReplica(Cordon), draft.workloads(|_| true));
    }
}

/// Whether a host, or any of its devices, is in such a state.
fn has_state(placement: &Placement, host: HostId, is_such: fn(HostState) -> bool) -> bool {
    let host = &placement.model.hosts[host];
    is_such(host.state) || host.devices.iter().any(|device| is_such(device.state.into()))
}

fn is_in_state(placement: &Placement, host: HostId) -> Objection {
    Objection::Closed(placement.model.closed_place(host, DeviceSet::NONE))
}

#[derive(Clone)]
struct Occupancy;

impl ReplicaRule for Occupancy {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let state = placement.state_at(spot);
        if state.is_open() {
            return Breach::NONE;
        }
        Breach::forbidden(placement.needs_admission(replica, spot)) + Breach::of(spot.active && state.must_empty())
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        let now = placement.spots[replica];
        let devices = if now.host == host { now.devices } else { DeviceSet::NONE };
        Objection::Closed(placement.model.closed_place(host, devices))
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        has_state(placement, host, HostState::must_empty)
    }
}

#[derive(Clone)]
struct AbsentLeader;

impl PartitionRule for AbsentLeader {
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        let is_broken = |spots: &[Spot]| {
            spots.iter().any(|&spot| spot.leads && placement.state_at(spot).is_away())
                && placement.replicas(partition).zip(spots).any(|(replica, &spot)| placement.is_live(replica, spot))
        };
        if is_broken(spots) {
            Breach::beyond(1, is_broken(placement.origins_of(partition)).into())
        } else {
            Breach::NONE
        }
    }

    fn is_plainly_met(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> bool {
        let leads_while_away = |spot: Spot| spot.leads && placement.state_at(spot).is_away();
        !leads_while_away(to) && !placement.siblings(replica).any(|sibling| leads_while_away(placement.spots[sibling]))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        Objection::LeaderAway { partition: placement.partition_name(replica) }
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        has_state(placement, host, HostState::is_away)
    }
}

/// A cordoned host keeps its replicas.
#[derive(Clone)]
struct Cordon;

impl ReplicaRule for Cordon {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let origin = placement.origin(replica);
        Breach::of(origin.active && origin.host != spot.host && placement.state_at(origin) == HostState::Cordoned)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        is_in_state(placement, placement.origin(replica).host)
    }
}
