//! `isolation`, of a workload: it has exactly its number of hosts or none, and fills them evenly.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;

use super::counting::{Counts, Histogram};
use super::isolation::is_another_pool;
use super::{Draft, Eligibility, Kind, Regrouping, Rule, Tier};
use crate::Objection;
use crate::model::{Amount, HostId, Owner, ReplicaId, WorkloadId, to_f64};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    for (workload, row) in model.workloads.entries() {
        let Some(hosts) = row.isolated_hosts else { continue };
        let wanted = row.partitions().map(|partition| i64::from(model.partitions[partition].wanted)).sum();
        let rule = IsolatedHosts {
            workload,
            eligibility: draft.eligibility.clone(),
            wanted,
            due: i64::from(hosts).min(wanted),
            held: Counts::default(),
            counts: Histogram::default(),
            copies: 0,
            inherited: [0; 2],
        };
        draft.add(Kind::new("isolation", Tier::Own).non_monotonic().with_companions(), rule, vec![workload]);
    }
}

#[derive(Clone)]
struct IsolatedHosts {
    workload: WorkloadId,
    eligibility: Arc<Eligibility>,
    wanted: i64,
    /// How many hosts it should have.
    due: i64,
    held: Counts<HostId>,
    counts: Histogram,
    /// Dormant and lost ones too: with any at all, it has taken hosts.
    copies: i64,
    inherited: [i64; 2],
}

impl IsolatedHosts {
    /// By how many hosts it is off, and how much more than one its counts differ.
    fn faults(&self) -> [i64; 2] {
        let hosts = self.held.len();
        let unevenness = self.counts.highest() - self.counts.lowest_of(self.due) - 1;
        if self.copies == 0 {
            [0; 2]
        } else {
            [(hosts - self.due).abs(), if hosts <= self.due { unevenness } else { 0 }]
        }
    }

    fn breach(&self) -> Breach {
        self.faults().into_iter().zip(self.inherited).map(|(fault, inherited)| Breach::beyond(fault, inherited)).sum()
    }

    /// What each host holds once all are placed, and how many hosts hold one more.
    fn shares(&self) -> (i64, i64) {
        (self.wanted / self.due.max(1), self.wanted % self.due.max(1))
    }

    /// The share of a host's tightest resource that its part of the workload would take.
    fn pressure(&self, placement: &Placement, demand: &[Amount], host: HostId) -> f64 {
        let shares = demand.iter().zip(&placement.model.limit[host]).filter(|&(&demand, _)| demand > 0);
        shares.map(|(&demand, &limit)| to_f64(demand) / self.due as f64 / to_f64(limit)).fold(0.0, f64::max)
    }

    /// The hosts that it could have, in the order that a pool takes them: its own, empty ones, then those cheapest
    /// to clear. `slack` is the most pressure that a host may be under and still count as large enough.
    fn candidates(&self, placement: &Placement, slack: f64) -> Vec<(impl Ord + Copy + use<>, HostId)> {
        let (model, owner) = (&placement.model, Owner::Isolated(self.workload));
        let mut demand = vec![0; model.resources.len()];
        for row in model.workloads[self.workload].partitions().map(|partition| &model.partitions[partition]) {
            demand
                .iter_mut()
                .zip(&model.sizes[row.size])
                .for_each(|(sum, size)| *sum += size * Amount::from(row.wanted));
        }
        let rank = |host: HostId| {
            let own = self.held.get(host);
            let takes_more = model.state(host).is_open() && self.eligibility.allows(self.workload, host);
            let may_stay = own > 0 && !model.state(host).must_empty() && self.eligibility.allows(self.workload, host);
            let foreign = placement.residents(host).iter().filter(|&&other| placement.workload(other).owner != owner);
            let is_barred = |&other: &ReplicaId| {
                is_another_pool(model, owner, placement.workload(other).owner) || !placement.may_move(other)
            };
            if !(may_stay || takes_more) || (own == 0 && foreign.clone().any(is_barred)) {
                return None;
            }
            let in_own_pool = foreign.clone().any(|&other| placement.workload(other).owner != Owner::Shared);
            let clearing: Amount = foreign.map(|&other| 1 + placement.cost_to_displace(other)).sum();
            let is_small = self.pressure(placement, &demand, host) > slack;
            Some((is_small, Reverse(own), own == 0 && !placement.is_in_service(host), in_own_pool, clearing))
        };
        model.hosts.ids().filter_map(|host| Some((rank(host)?, host))).sorted().collect()
    }

    fn is_in_pool(&self, placement: &Placement, host: HostId) -> bool {
        let tenant = placement.model.workloads[self.workload].tenant;
        let is_tenants =
            |&other: &ReplicaId| placement.counts(placement.spots[other]) && placement.workload(other).tenant == tenant;
        placement.residents(host).iter().any(is_tenants)
    }

    /// How many hosts it may have without taking any from its tenant's other workloads.
    fn room_in_pool(&self, placement: &Placement) -> i64 {
        let model = &placement.model;
        let max = model.workloads[self.workload].tenant.and_then(|tenant| model.tenants[tenant].max_hosts);
        let pool = || model.hosts.ids().filter(|&host| self.is_in_pool(placement, host)).count() as i64;
        max.map_or(self.due, |max| i64::from(max) + self.held.len() - pool())
    }

    /// Takes the best candidates, but no more from one domain of its spreads than an even share, and no more from
    /// outside its tenant's pool than the pool has room for.
    fn choose(&self, placement: &Placement, slack: f64) -> Option<Vec<HostId>> {
        let (model, row) = (&placement.model, &placement.model.workloads[self.workload]);
        let mut candidates = self.candidates(placement, slack);
        let mut room = self.room_in_pool(placement);
        let mut chosen: Vec<HostId> = Vec::new();
        let mut taken = Counts::<_, i64>::default();
        while (chosen.len() as i64) < self.due {
            let domains = |host| row.spreads.iter().map(move |spread| (spread.label, model.domain(spread.label, host)));
            let needs_room =
                |host| row.tenant.is_none() || self.held.get(host) > 0 || !self.is_in_pool(placement, host);
            let allowed = candidates.iter().enumerate().filter(|&(_, &(_, host))| room > 0 || !needs_room(host));
            let (index, _) = allowed
                .min_by_key(|&(_, &(rank, host))| (domains(host).map(|key| taken.get(key)).sum::<i64>(), rank))?;
            let (_, host) = candidates.remove(index);
            room -= i64::from(needs_room(host));
            domains(host).for_each(|key| _ = taken.add(key, 1));
            chosen.push(host);
        }
        Some(chosen)
    }

    /// Lifts what lies outside `hosts`, and what is above an even share on them.
    fn regrouping(&self, placement: &Placement, hosts: Vec<HostId>) -> Regrouping {
        let (share, larger) = self.shares();
        let mut room = Counts::<HostId>::default();
        for (index, &host) in hosts.iter().sorted_by_key(|&&host| -self.held.get(host)).enumerate() {
            room.add(host, share + i64::from((index as i64) < larger));
        }
        let active = placement.replicas_of(self.workload).filter(|&replica| placement.spots[replica].active);
        let dearest_first =
            active.sorted_by_key(|&replica| (placement.may_move(replica), -placement.cost_to_displace(replica)));
        let lift = dearest_first.filter(|&replica| room.add(placement.spots[replica].host, -1) <= 0).collect();
        Regrouping {
            lift,
            hosts: Some(hosts),
            partitions: placement.model.workloads[self.workload].partitions().collect(),
        }
    }
}

impl Rule for IsolatedHosts {
    fn count(&mut self, placement: &Placement, _: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let before = self.breach();
        self.copies += sign;
        if placement.counts(spot) {
            let held = self.held.add(spot.host, sign);
            self.counts.shift(held, held + sign);
        }
        self.breach() - before
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited = self.faults();
    }

    /// Half a workload is always in breach, so this judges by where the whole of it will be.
    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let (now, mut counts) = (placement.spots[replica], self.counts.clone());
        if placement.counts(now) {
            counts.shift(self.held.get(now.host), self.held.get(now.host) - 1);
        }
        let there = self.held.get(to.host) - i64::from(placement.counts(now) && now.host == to.host);
        let (share, larger) = self.shares();
        let larger_taken: i64 = counts.iter().filter(|&(count, _)| count > share).map(|(_, hosts)| hosts).sum();
        let is_one_too_many = there > share || (there == share && larger_taken >= larger);
        let is_broken = placement.counts(to) && (is_one_too_many || (there == 0 && counts.domains() >= self.due));
        Breach::of(is_broken) + Breach::forbidden(is_broken && placement.needs_admission(replica, to))
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Objection {
        let (workload, hosts) = (placement.model.workloads[self.workload].called(), self.due as usize);
        match self.held.get(to.host) as usize {
            0 => Objection::HasItsHosts { workload, needed: hosts, has: self.held.len() as usize },
            count => Objection::FillsHostsEvenly { workload, hosts, host: placement.model.host_name(to.host), count },
        }
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let is_among_fullest = self.held.get(placement.spots[replica].host) == self.counts.highest();
        self.breach().total > 0 && (is_among_fullest || self.faults()[0] > 0)
    }

    fn rivals(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let is_own = |&other: &ReplicaId| placement.row(other).workload == self.workload;
        placement.residents(to.host).iter().copied().filter(is_own).collect()
    }

    /// It trades one of its hosts for another.
    fn companions(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Option<Regrouping> {
        let now = placement.spots[replica];
        (now.active && self.held.get(host) == 0).then(|| {
            let lift = self.rivals(placement, replica, now).into_iter().filter(|&other| placement.spots[other].active);
            Regrouping { lift: lift.sorted().collect(), hosts: Some(vec![host]), partitions: Vec::new() }
        })
    }

    fn verdict(&self, placement: &Placement, _: WorkloadId) -> Option<(&'static str, Objection)> {
        if self.held.len() >= self.due {
            return None;
        }
        let row = &placement.model.workloads[self.workload];
        let (workload, needed) = (row.called(), self.due as usize);
        let (available, room) = (self.candidates(placement, f64::INFINITY).len(), self.room_in_pool(placement));
        let pool = row.tenant.map(|tenant| &placement.model.tenants[tenant]);
        Some(match pool.and_then(|pool| Some((pool.name.clone(), pool.max_hosts? as usize))) {
            Some((tenant, max)) if room < self.due => {
                ("max_hosts", Objection::PoolTooSmall { workload, needed, tenant, room: room.max(0) as usize, max })
            }
            _ => ("isolation", Objection::TooFewHosts { workload, needed, available }),
        })
    }

    fn regroupings(&self, placement: &Placement, _: ReplicaId) -> Vec<Regrouping> {
        let choices = [1.0, 0.7, f64::INFINITY].into_iter().filter_map(|slack| self.choose(placement, slack));
        choices.unique().map(|hosts| self.regrouping(placement, hosts)).collect()
    }
}
