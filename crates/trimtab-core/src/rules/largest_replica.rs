//! `largest_replica`: however much room a host has, no replica arrives that is larger than one may be there.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier};
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};
use crate::{Objection, Quantity};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let mut least = vec![crate::model::UNLIMITED; model.resources.len()];
    model.largest_replica.iter().flatten().for_each(|&(resource, most)| least[resource] = least[resource].min(most));
    let is_large =
        |partition| model.sizes[model.partitions[partition].size].iter().zip(&least).any(|(size, most)| size > most);
    if model.largest_replica.iter().any(|limits| !limits.is_empty()) {
        let bound = draft.workloads(|workload| model.workloads[workload].partitions().any(is_large));
        draft.add(Kind::new("largest_replica", Tier::Own), PerReplica(LargestReplica), bound);
    }
}

#[derive(Clone)]
struct LargestReplica;

impl ReplicaRule for LargestReplica {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        Breach::forbidden(
            placement.needs_admission(replica, spot) && placement.model.oversize(spot.size, spot.host).is_some(),
        )
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        let (model, size) = (&placement.model, placement.row(replica).size);
        let (resource, most) = model.oversize(size, host).unwrap_or_default();
        let [max, needed] = [most, model.sizes[size][resource]].map(Quantity);
        Objection::TooLarge { host: model.host_name(host), resource: model.resources[resource].clone(), needed, max }
    }
}
