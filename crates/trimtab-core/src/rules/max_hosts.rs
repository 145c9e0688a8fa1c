//! `max_hosts`: a tenant's pool holds at most so many hosts, its isolated workloads included.

use itertools::Itertools;

use super::counting::Counts;
use super::{Draft, Kind, Regrouping, Rule, Tier};
use crate::Objection;
use crate::model::{HostId, Owner, ReplicaId, TenantId};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    for (tenant, spec) in model.tenants.entries() {
        let Some(max) = spec.max_hosts else { continue };
        let members = draft.workloads(|workload| model.workloads[workload].tenant == Some(tenant));
        let rule = MaxHosts { tenant, max: max.into(), held: Counts::default(), inherited: 0 };
        draft.add(Kind::new("max_hosts", Tier::Shared).host_filter().with_companions(), rule, members);
    }
}

#[derive(Clone)]
struct MaxHosts {
    tenant: TenantId,
    max: i64,
    held: Counts<HostId>,
    inherited: i64,
}

impl MaxHosts {
    fn breach(&self, hosts: i64) -> Breach {
        Breach::beyond(hosts - self.max, self.inherited - self.max)
    }

    fn members_on(&self, placement: &Placement, host: HostId) -> Vec<ReplicaId> {
        let is_member =
            |&other: &ReplicaId| placement.spots[other].active && placement.workload(other).tenant == Some(self.tenant);
        placement.residents(host).iter().copied().filter(is_member).sorted().collect()
    }

    /// The pool's hosts, those that it would best give up first.
    fn expendable(&self, placement: &Placement) -> impl Iterator<Item = HostId> {
        let hosts = self.held.fullest_first().into_iter().rev().map(|(host, _)| host);
        hosts.sorted_by_cached_key(|&host| {
            let is_isolated = |&member: &ReplicaId| matches!(placement.workload(member).owner, Owner::Isolated(_));
            (!placement.model.state(host).must_empty(), self.members_on(placement, host).iter().any(is_isolated))
        })
    }

    fn hosts_of_others(&self, placement: &Placement, replica: ReplicaId) -> i64 {
        let now = placement.spots[replica];
        self.held.len() - i64::from(placement.counts(now) && self.held.get(now.host) == 1)
    }
}

impl Rule for MaxHosts {
    fn count(&mut self, placement: &Placement, _: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let before = self.breach(self.held.len());
        if placement.counts(spot) {
            self.held.add(spot.host, sign);
        }
        self.breach(self.held.len()) - before
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited = self.held.len();
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let now = placement.spots[replica];
        if !placement.counts(to) || self.held.get(to.host) > i64::from(now.active && now.host == to.host) {
            return Breach::NONE;
        }
        let hosts = self.hosts_of_others(placement, replica);
        self.breach(hosts + 1) - self.breach(hosts)
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, _: Spot) -> Objection {
        let tenant = placement.model.tenants[self.tenant].name.clone();
        Objection::PoolFull { tenant, hosts: self.held.len() as usize, max: self.max as usize }
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        self.held.len() > self.max && placement.counts(placement.spots[replica])
    }

    fn confines(&self, placement: &Placement, replica: ReplicaId) -> Option<Vec<HostId>> {
        let is_full = self.hosts_of_others(placement, replica) >= self.max.max(self.inherited);
        is_full.then(|| self.held.fullest_first().into_iter().map(|(host, _)| host).sorted().collect())
    }

    /// The pool trades a host for another: the replica's own, or for a new replica the smallest.
    fn companions(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Option<Regrouping> {
        let is_ours = |&host: &HostId| {
            self.members_on(placement, host)
                .iter()
                .all(|&other| placement.workload(other).owner == placement.workload(replica).owner)
        };
        let ours: Vec<_> = self.expendable(placement).filter(is_ours).collect();
        let now = placement.spots[replica];
        let given_up =
            if now.active { now.host } else { *ours.iter().min_by_key(|&&host| &placement.model.limit[host])? };
        let mut hosts = vec![host];
        if placement.workload(replica).isolated_hosts.is_none() {
            hosts.extend(ours.into_iter().filter(|&other| other != given_up));
        }
        let partitions = placement.workload(replica).partitions().filter(|_| !now.active).collect();
        Some(Regrouping { lift: self.members_on(placement, given_up), hosts: Some(hosts), partitions })
    }

    /// A host leaves the pool only with its last replica.
    fn regroupings(&self, placement: &Placement, replica: ReplicaId) -> Vec<Regrouping> {
        const HOSTS_TRIED: usize = 3;
        let partitions = || placement.workload(replica).partitions().collect();
        let vacate =
            |host| Regrouping { lift: self.members_on(placement, host), hosts: None, partitions: partitions() };
        let is_full = self.held.len() >= self.max;
        self.expendable(placement).take(if is_full { HOSTS_TRIED } else { 0 }).map(vacate).collect()
    }
}
