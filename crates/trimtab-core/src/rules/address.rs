//! `address`: a replica that needs an address gets a free one of its host's.

use super::{Draft, Kind, Rule, Tier};
use crate::Objection;
use crate::model::{HostId, ReplicaId, Table};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    if model.workloads.iter().any(|workload| workload.needs_address) {
        let free = model.hosts.iter().map(|host| host.addresses.len() as i64).collect();
        // Any replica may have come with an address, which is then not free.
        draft.add(Kind::new("address", Tier::Shared).literal(), Addresses { free }, draft.workloads(|_| true));
    }
}

#[derive(Clone)]
struct Addresses {
    free: Table<HostId, i64>,
}

fn holds_one(placement: &Placement, replica: ReplicaId, host: HostId) -> bool {
    if placement.origin(replica).host == host {
        placement.found(replica).has_address
    } else {
        placement.workload(replica).needs_address
    }
}

/// A dormant copy can't be given an address, so one without is of no use to a workload that needs it.
fn wakes_without_one(placement: &Placement, replica: ReplicaId, to: Spot) -> bool {
    let native = placement.native(placement.partition(replica), to.host);
    let lacks_one = |native| !placement.origin(native).active && !placement.found(native).has_address;
    to.active && placement.workload(replica).needs_address && native.is_some_and(lacks_one)
}

impl Rule for Addresses {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let lacking = |free: i64| (-free).max(0);
        let before = self.free[spot.host];
        self.free[spot.host] -= sign * i64::from(holds_one(placement, replica, spot.host));
        let wakes = sign * i64::from(wakes_without_one(placement, replica, spot));
        Breach { new: lacking(self.free[spot.host]) - lacking(before) + wakes, total: 0 }
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let mut partition = placement.replicas(placement.partition(replica));
        let is_there = partition.any(|other| placement.spots[other].host == to.host);
        let finds_none = !is_there && holds_one(placement, replica, to.host) && self.free[to.host] <= 0;
        Breach::forbidden(finds_none || wakes_without_one(placement, replica, to))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (host, addresses) = (placement.model.host_name(to.host), placement.model.hosts[to.host].addresses.len());
        match wakes_without_one(placement, replica, to) {
            true => Objection::CopyHasNoAddress { host },
            false => Objection::NoFreeAddress { host, addresses },
        }
    }

    fn rivals(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        placement.residents(to.host).iter().copied().filter(|&other| holds_one(placement, other, to.host)).collect()
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        to.is_placed() && self.penalty(placement, replica, to).new > 0
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        if placement.starts_a_replica(replica, to) {
            self.count(placement, replica, to, sign);
        }
    }
}
