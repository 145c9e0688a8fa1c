//! `isolation`, of hosts: each runs one pool, or one isolated workload, or only shared workloads.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Draft, Kind, Rule, Tier};
use crate::model::{HostId, Model, Owner, ReplicaId, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

pub(super) fn add(draft: &mut Draft) {
    let (placement, model) = (draft.placement, &draft.placement.model);
    if model.workloads.iter().all(|workload| workload.owner == Owner::Shared) {
        return;
    }
    let occupants = Table::filled(model.hosts.len(), Occupants::default());
    draft.add(
        Kind::new("isolation", Tier::Shared).host_filter().non_monotonic(),
        Isolation { occupants },
        draft.workloads(|_| true),
    );
    let mut holders = Table::<HostId, SmallVec<_>>::filled(model.hosts.len(), SmallVec::new());
    for (replica, origin) in placement.replica_index.origin.entries().filter(|(_, origin)| origin.is_placed()) {
        let owner = placement.workload(replica).owner;
        if !holders[origin.host].contains(&owner) {
            holders[origin.host].push(owner);
        }
    }
    let takeovers = Takeovers { newcomers: Table::filled(holders.len(), 0), holders: Arc::new(holders) };
    draft.add(Kind::new("isolation", Tier::LastResort), takeovers, draft.workloads(|_| true));
}

#[derive(Clone)]
struct Isolation {
    occupants: Table<HostId, Occupants>,
}

#[derive(Clone, Default)]
struct Occupants {
    by_owner: SmallVec<[(Owner, i64); 2]>,
    arrivals: i64,
}

impl Occupants {
    fn foreign_to(&self, owner: Owner) -> i64 {
        self.by_owner.iter().filter(|&&(other, _)| other != owner).map(|&(_, count)| count).sum()
    }

    /// The fewest replicas that must leave. Nothing may arrive on a mixed host, so any arrival makes it new.
    fn breach(&self) -> Breach {
        let total = self.by_owner.iter().map(|&(owner, _)| self.foreign_to(owner)).min().unwrap_or(0);
        Breach { new: if self.arrivals > 0 { total } else { 0 }, total }
    }
}

impl Rule for Isolation {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        if placement.model.state(spot.host) == HostState::Down {
            return Breach::NONE;
        }
        let (occupants, owner) = (&mut self.occupants[spot.host], placement.workload(replica).owner);
        let before = occupants.breach();
        match occupants.by_owner.iter_mut().find(|(known, _)| *known == owner) {
            Some((_, count)) => *count += sign,
            None => occupants.by_owner.push((owner, sign)),
        }
        occupants.by_owner.retain(|&mut (_, count)| count != 0);
        occupants.arrivals += sign * i64::from(placement.needs_admission(replica, spot));
        occupants.breach() - before
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let total = self.occupants[to.host].foreign_to(placement.workload(replica).owner);
        Breach { new: if total > 0 && placement.needs_admission(replica, to) { total } else { 0 }, total }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let owners = self.occupants[to.host].by_owner.iter().map(|&(owner, _)| owner);
        let other = owners.filter(|&owner| owner != placement.workload(replica).owner).max().unwrap_or(Owner::Shared);
        Objection::Owned { host: placement.model.host_name(to.host), owner: placement.model.owner_name(other) }
    }

    fn suspects(&self, _: &Placement, host: HostId) -> bool {
        self.occupants[host].by_owner.len() > 1
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let is_foreign = |&other: &ReplicaId| placement.workload(other).owner != placement.workload(replica).owner;
        placement.residents(to.host).iter().copied().filter(is_foreign).collect()
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        placement.starts_a_replica(replica, to) && self.penalty(placement, replica, to).total > 0
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        if placement.starts_a_replica(replica, to) {
            self.count(placement, replica, to, sign);
        }
    }
}

/// A host changes owner only when no empty one will do, and never passes from one pool to another.
#[derive(Clone)]
struct Takeovers {
    /// The owners that each host came with.
    holders: Arc<Table<HostId, SmallVec<[Owner; 1]>>>,
    newcomers: Table<HostId, i64>,
}

/// Whether `taker` must leave alone the hosts of `holder`. A tenant's pool includes its isolated workloads.
pub(super) fn is_another_pool(model: &Model, taker: Owner, holder: Owner) -> bool {
    match (taker, holder) {
        (Owner::Shared, _) | (_, Owner::Shared) => false,
        (Owner::Pool(tenant), Owner::Isolated(workload)) | (Owner::Isolated(workload), Owner::Pool(tenant)) => {
            model.workloads[workload].tenant != Some(tenant)
        }
        _ => taker != holder,
    }
}

impl Takeovers {
    /// `None` unless the replica takes the host over, and then whether it may not.
    fn verdict(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Option<Breach> {
        let (holders, owner) = (&self.holders[host], placement.workload(replica).owner);
        let enters_other_pool = || holders.iter().any(|&holder| is_another_pool(&placement.model, owner, holder));
        (!holders.is_empty() && !holders.contains(&owner)).then(|| Breach::forbidden(enters_other_pool()))
    }
}

impl Rule for Takeovers {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some(verdict) = self.verdict(placement, replica, spot.host) else { return Breach::NONE };
        let was_taken = self.newcomers[spot.host] > 0;
        self.newcomers[spot.host] += sign;
        verdict * sign + Breach::of(self.newcomers[spot.host] > 0) - Breach::of(was_taken)
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let others = self.newcomers[to.host] - i64::from(placement.spots[replica].host == to.host);
        self.verdict(placement, replica, to.host).map_or(Breach::NONE, |verdict| verdict + Breach::of(others == 0))
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Objection {
        let holder = self.holders[to.host].iter().copied().max().unwrap_or(Owner::Shared);
        Objection::Owned { host: placement.model.host_name(to.host), owner: placement.model.owner_name(holder) }
    }
}
