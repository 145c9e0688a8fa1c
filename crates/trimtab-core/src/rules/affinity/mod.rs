//! `near`, `apart_from` and `even_with`: where other workloads must be when a replica arrives.
//!
//! The score has what the arrivals need of the plan's end. The waves then find an order in which each is admitted.

mod conditions;

use std::sync::Arc;

use conditions::{Abandoned, Apart, Condition, Even, Held, Near, Presence};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Draft, Kind, Regrouping, Rule, Tier};
use crate::model::{AffinityKind, AffinityRow, DomainId, HostId, ReplicaId, Side, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::{Domains, HostState, Measure, Objection, ReplicaSet, Unit};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    for row in &model.affinities {
        let tier = if row.is_soft { Tier::Soft } else { Tier::Shared };
        let kind = Kind::new(row.name, tier);
        match row.kind {
            AffinityKind::Apart => add_one(draft, kind, row, Apart::default()),
            AffinityKind::Near => {
                add_one(draft, kind.non_monotonic(), row, Near::default());
                let tier = if row.is_soft { Tier::Soft } else { Tier::LastResort };
                add_one(draft, Kind::new(row.name, tier).non_monotonic(), row, Abandoned::default());
            }
            AffinityKind::Even { skew, expected_domains, .. } => {
                let even = Even::new(skew, row.domains(&model), expected_domains);
                add_one(draft, if row.orders_only { kind } else { kind.non_monotonic().regroups() }, row, even);
            }
        }
    }
}

fn add_one(draft: &mut Draft, kind: Kind, row: &Arc<AffinityRow>, condition: impl Condition + 'static) {
    let rule = Affinity { row: row.clone(), is_hard: kind.tier.is_hard(), held: FxHashMap::default(), condition };
    draft.add(Kind { ignores_roles: true, ..kind }, rule, row.workloads().collect());
}

#[derive(Clone)]
struct Affinity<C> {
    row: Arc<AffinityRow>,
    is_hard: bool,
    held: FxHashMap<DomainId, Held>,
    condition: C,
}

impl<C: Condition> Affinity<C> {
    fn side(&self, placement: &Placement, replica: ReplicaId) -> Side {
        self.row.side(placement.row(replica).workload)
    }

    /// Where and how a replica counts, if it does.
    fn place(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Option<(DomainId, Presence)> {
        let domain = placement.counts(spot).then(|| self.row.domain(&placement.model, spot.host))??;
        Some(match placement.state_at(spot).must_empty() {
            _ if placement.is_arrival(replica, spot) => (domain, Presence::Arrives),
            true => (domain, Presence::Leaves),
            false => (domain, Presence::Stays),
        })
    }

    fn held_in(&self, domain: DomainId) -> Held {
        self.held.get(&domain).copied().unwrap_or_default()
    }

    /// The totals, and what a domain holds, with the replica nowhere.
    fn without(&self, placement: &Placement, replica: ReplicaId, domain: DomainId) -> (C, Held) {
        let (mut condition, mut there) = (self.condition.clone(), self.held_in(domain));
        if let Some((own, presence)) = self.place(placement, replica, placement.spots[replica]) {
            let from = self.held_in(own);
            let to = from.with(self.side(placement, replica), presence, -1);
            condition.shift(&from, &to);
            there = if own == domain { to } else { there };
        }
        (condition, there)
    }

    fn breach(&self, total: i64) -> Breach {
        if self.row.orders_only { Breach::NONE } else { Breach { new: if self.is_hard { total } else { 0 }, total } }
    }

    fn members(&self, placement: &Placement) -> impl Iterator<Item = ReplicaId> {
        self.row.workloads().flat_map(|workload| placement.replicas_of(workload))
    }

    /// The other replicas in the domain of `to` that count against this one there.
    fn crowd(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> impl Iterator<Item = ReplicaId> {
        let domain = |replica, spot| self.place(placement, replica, spot).map(|(domain, _)| domain);
        let (own, target) = (self.side(placement, replica), domain(replica, to));
        self.members(placement).filter(move |&other| {
            let counts = match (self.row.kind, self.side(placement, other)) {
                (AffinityKind::Near, _) => false,
                (AffinityKind::Apart, side) => side != own || side == Side::Both,
                (AffinityKind::Even { .. }, side) => side != Side::Chosen,
            };
            counts && other != replica && domain(other, placement.spots[other]) == target
        })
    }
}

impl<C: Condition> Rule for Affinity<C> {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some((domain, presence)) = self.place(placement, replica, spot) else { return Breach::NONE };
        let (before, from) = (self.condition.breach(), self.held_in(domain));
        let to = from.with(self.side(placement, replica), presence, sign);
        self.condition.shift(&from, &to);
        self.held.insert(domain, to);
        self.breach(self.condition.breach() - before)
    }

    fn rebase(&mut self, _: &Placement) {
        self.held.values_mut().for_each(|held| held.had_others |= held.others() > 0);
    }

    fn follow_host(&mut self, _: &Placement, _: HostId, _: HostState) -> bool {
        !matches!(self.row.kind, AffinityKind::Even { open_hosts_only: true, .. })
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let place = self.place(placement, replica, to).filter(|_| !self.row.orders_only);
        let Some((domain, presence)) = place else { return Breach::NONE };
        let (mut condition, there) = self.without(placement, replica, domain);
        let before = condition.breach();
        condition.shift(&there, &there.with(self.side(placement, replica), presence, 1));
        self.breach(condition.breach() - before)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (model, row) = (&placement.model, &self.row);
        let (domain, workload) = (model.domain_of_host(row.label, to.host), placement.workload(replica).called());
        let AffinityKind::Even { expected_domains, open_hosts_only, .. } = row.kind else {
            let others = row.others.iter().take(3).map(|&other| model.workloads[other].called()).collect();
            return match self.crowd(placement, replica, to).next() {
                Some(other) => Objection::TooNear { domain, workload, other: placement.workload(other).called() },
                None => Objection::NoneNear { domain, workload, others },
            };
        };
        let measure =
            Measure { amount: (self.crowd(placement, replica, to).count() as u64).into(), unit: Unit::Replicas };
        let set = match row.others[..] {
            [only] => ReplicaSet::Workload(model.workloads[only].called()),
            _ => ReplicaSet::Rule(model.rule_name(row.name).into()),
        };
        let (expected, left) = (expected_domains as usize, row.domains(model) as usize);
        let among = if open_hosts_only { Domains::Able } else { Domains::All };
        match left < expected {
            true => Objection::ExpectsMoreDomains { domain, set, measure, expected, left },
            false => Objection::Uneven { domain, set, measure, among },
        }
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        self.crowd(placement, replica, to).collect()
    }

    /// Replicas that must leave their hosts may only be able to stay even by leaving all at once.
    fn regroupings(&self, placement: &Placement, _: ReplicaId) -> Vec<Regrouping> {
        let lift = self.members(placement).filter(|&replica| placement.must_leave(replica)).collect_vec();
        Vec::from_iter((lift.len() > 1).then(|| Regrouping { lift, hosts: None, partitions: Vec::new() }))
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        let is_judged =
            placement.starts_a_replica(replica, to) && (!self.row.orders_only || placement.disrupts(replica, to));
        is_judged
            && self.place(placement, replica, to).is_some_and(|(domain, _)| {
                let (condition, there) = self.without(placement, replica, domain);
                !condition.admits(self.side(placement, replica), &there)
            })
    }
}
