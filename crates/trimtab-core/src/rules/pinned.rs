//! `pinned`: the replica never moves.

use super::shapes::{PartitionRule, PerPartition};
use super::{Draft, Kind, Tier};
use crate::Objection;
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let is_pinned = |partition| model.partitions[partition].pinned;
    let bound = draft.workloads(|workload| model.workloads[workload].partitions().any(is_pinned));
    draft.add(Kind::new("pinned", Tier::Own), PerPartition(Pinned), bound);
}

#[derive(Clone)]
struct Pinned;

impl PartitionRule for Pinned {
    /// Only what the partition lacks may arrive, so nothing arrives in place of a replica that it has.
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        let row = &placement.model.partitions[partition];
        if !row.pinned {
            return Breach::NONE;
        }
        let (mut lacking, mut arrived, mut moved) = (i64::from(row.wanted), 0, 0);
        for (replica, &spot) in placement.replicas(partition).zip(spots) {
            let (was_active, arrives) = (placement.origin(replica).active, placement.is_arrival(replica, spot));
            lacking -= i64::from(was_active);
            arrived += i64::from(arrives);
            moved += i64::from(placement.has_moved(replica, spot));
        }
        Breach { new: moved + (arrived - lacking.max(0)).max(0), total: 0 }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, _: HostId) -> Objection {
        Objection::Pinned { partition: placement.partition_name(replica) }
    }
}
