//! `distinct_hosts`: one replica of a partition on a host.

use super::{Draft, Kind, Rule, Tier};
use crate::Objection;
use crate::model::{ReplicaId, Table};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let placement = draft.placement;
    let has_several = |partition| placement.replica_index.span(partition).len() > 1;
    let bound = draft.workloads(|workload| placement.model.workloads[workload].partitions().any(has_several));
    draft.add(Kind::new("distinct_hosts", Tier::Own).literal(), DistinctHosts, bound);
}

#[derive(Clone)]
struct DistinctHosts;

impl Rule for DistinctHosts {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let there = placement.spots_of(placement.partition(replica)).iter().filter(|other| other.host == spot.host);
        Breach { new: sign * (there.count() as i64 - 1), total: 0 }
    }

    /// A dormant copy is no obstacle: it would be reused.
    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let is_there = |sibling| placement.spots[sibling].host == to.host && placement.spots[sibling].active;
        Breach::forbidden(placement.siblings(replica).any(is_there))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        Objection::HasReplica { host: placement.model.host_name(to.host), partition: placement.partition_name(replica) }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        to.is_placed() && placement.siblings(replica).any(|sibling| placement.spots[sibling].host == to.host)
    }
}
