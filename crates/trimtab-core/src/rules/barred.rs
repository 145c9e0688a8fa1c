//! `barred`: a partition keeps off the hosts on which it is known to fail.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let is_barred =
        |workload| model.bars.iter().any(|&(partition, _)| model.partitions[partition].workload == workload);
    let bound = draft.workloads(is_barred);
    draft.add(Kind::new("barred", Tier::Own), PerReplica(Barred), bound);
}

#[derive(Clone)]
struct Barred;

impl ReplicaRule for Barred {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let is_barred = spot.active && placement.model.bars.contains(&(placement.partition(replica), spot.host));
        Breach::of(is_barred) + Breach::forbidden(is_barred && placement.needs_admission(replica, spot))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        Objection::Barred { partition: placement.partition_name(replica), host: placement.model.host_name(host) }
    }
}
