//! `prefer`: labels that should match, where possible.

use crate::model::{HostId, ReplicaId};
use crate::rules::{Draft, Kind, PerReplica, ReplicaRule, Tier, matches};
use crate::state::{Breach, Placement, Spot};

pub(crate) fn add(draft: &mut Draft) {
    let bound = draft.workloads(|workload| !draft.placement.model.workloads[workload].prefer.is_empty());
    draft.add(Kind::new("prefer", Tier::Soft).fence(), PerReplica(Prefer), bound);
}

#[derive(Clone)]
struct Prefer;

impl ReplicaRule for Prefer {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let host = &placement.model.hosts[spot.host];
        let unmet = placement.workload(replica).prefer.iter().filter(|&term| spot.active && !matches(host, term));
        Breach::of(unmet.count() as i64)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> String {
        format!("{} is not what {} prefers", placement.model.hosts[host].name, placement.workload(replica).name)
    }
}
