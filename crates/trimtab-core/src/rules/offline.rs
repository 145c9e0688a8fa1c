//! `wait_for_offline`: a partition with a replica on an offline host gets no new one, and no leader that it doesn't need.

use super::shapes::{PartitionRule, PerPartition};
use super::{Draft, Kind, Tier};
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

pub(super) fn add(draft: &mut Draft) {
    let bound = draft.workloads(|_| draft.placement.model.policy.wait_for_offline);
    draft.add(Kind::new("wait_for_offline", Tier::Own), PerPartition(Waiting), bound);
}

#[derive(Clone)]
struct Waiting;

fn offline_host(placement: &Placement, partition: PartitionId) -> Option<HostId> {
    let mut hosts = placement.origins_of(partition).iter().filter(|origin| origin.active).map(|origin| origin.host);
    hosts.find(|&host| placement.model.state(host) == HostState::Offline)
}

impl PartitionRule for Waiting {
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        if offline_host(placement, partition).is_none() {
            return Breach::NONE;
        }
        let is_led = |origin: &Spot| origin.leads && !placement.state_at(*origin).is_away();
        let keeps_leader = placement.origins_of(partition).iter().any(is_led);
        let changes = placement.replicas(partition).zip(spots).filter(|&(replica, &spot)| {
            placement.is_arrival(replica, spot) || (keeps_leader && spot.leads && !placement.origin(replica).leads)
        });
        Breach { new: changes.count() as i64, total: 0 }
    }

    fn is_plainly_met(&self, placement: &Placement, replica: ReplicaId, _: Spot) -> bool {
        offline_host(placement, placement.partition(replica)).is_none()
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        let offline = offline_host(placement, placement.partition(replica)).unwrap_or(host);
        Objection::WaitsForOffline {
            partition: placement.partition_name(replica),
            host: placement.model.host_name(offline),
        }
    }
}
