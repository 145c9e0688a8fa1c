//! `prefer`: labels that should match, where possible.

use super::{Draft, Kind, PerReplica, ReplicaRule, Tier, matches};
use crate::Objection;
use crate::model::{HostId, ReplicaId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let bound = draft.workloads(|workload| !draft.placement.model.workloads[workload].prefer.is_empty());
    draft.add(Kind::new("prefer", Tier::Soft).host_filter(), PerReplica(Prefer), bound);
}

#[derive(Clone)]
struct Prefer;

impl ReplicaRule for Prefer {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let host = &placement.model.hosts[spot.host];
        let unmet = placement.workload(replica).prefer.iter().filter(|&term| spot.active && !matches(host, term));
        Breach::of(unmet.count() as i64)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        Objection::NotPreferred {
            host: placement.model.host_name(host),
            workload: placement.workload(replica).called(),
        }
    }
}
