//! The spread of all of a workload's replicas together, evenly or over enough domains.

use rustc_hash::FxHashMap;

use super::{Able, Demand, Shape};
use crate::HostState;
use crate::model::{DomainId, HostId, ReplicaId, WorkloadId};
use crate::rules::counting::{Counts, Histogram, domain_of, place_name, weigh};
use crate::rules::{Regrouping, Rule};
use crate::state::{Breach, Placement, Spot};

#[derive(Clone)]
pub(super) struct Spread {
    shape: Shape,
    able: Able,
    held: Counts<(WorkloadId, DomainId)>,
    lies: FxHashMap<WorkloadId, Lie>,
}

/// How one workload lies.
#[derive(Clone, Default)]
struct Lie {
    all: Histogram,
    /// Only the domains that could take another.
    able: Histogram,
    /// Those on hosts without the label too.
    replicas: i64,
    inherited: i64,
}

impl Spread {
    pub fn new(shape: Shape, able: Able) -> Self {
        Self { shape, able, held: Counts::default(), lies: FxHashMap::default() }
    }

    fn lie(&self, workload: WorkloadId) -> Lie {
        self.lies.get(&workload).cloned().unwrap_or_default()
    }

    /// Counts a replica into or out of a domain that holds `held`.
    fn shift(&self, lie: &mut Lie, domain: Option<DomainId>, held: i64, sign: i64) {
        lie.replicas += sign;
        if let Some(domain) = domain {
            lie.all.shift(held, held + sign);
            if self.able.domains > 0 && self.able.hosts[domain] > 0 {
                lie.able.shift(held, held + sign);
            }
        }
    }

    fn held_in(&self, workload: WorkloadId, domain: Option<DomainId>) -> i64 {
        domain.map_or(0, |domain| self.held.get((workload, domain)))
    }

    /// The most that a domain may hold.
    fn ceiling(&self, lie: &Lie) -> i64 {
        match self.shape.demand {
            Demand::Even { skew } if self.able.domains > 0 => lie.able.lowest_of(self.able.domains) + i64::from(skew),
            Demand::MinDomains(_) => 1,
            _ => lie.replicas,
        }
    }

    fn breach(&self, lie: &Lie) -> Breach {
        let total = match self.shape.demand {
            Demand::MinDomains(least) => lie.replicas.min(least.into()) - lie.all.domains(),
            _ => {
                let ceiling = self.ceiling(lie);
                lie.all.iter().map(|(count, domains)| domains * weigh(count - ceiling, self.shape.is_soft)).sum()
            }
        };
        Breach::beyond(total, lie.inherited)
    }
}

impl Rule for Spread {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        if !placement.counts(spot) {
            return Breach::NONE;
        }
        let (workload, domain) = (placement.row(replica).workload, domain_of(placement, self.shape.label, spot));
        let mut lie = self.lie(workload);
        let before = self.breach(&lie);
        let held = domain.map_or(0, |domain| self.held.add((workload, domain), sign));
        self.shift(&mut lie, domain, held, sign);
        let after = self.breach(&lie);
        self.lies.insert(workload, lie);
        after - before
    }

    fn rebase(&mut self, _: &Placement) {
        let mut lies = std::mem::take(&mut self.lies);
        lies.values_mut().for_each(|lie| lie.inherited = self.breach(lie).total);
        self.lies = lies;
    }

    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        self.able.follow_host(&placement.model, self.shape.label, host, was).is_none_or(|hosts| hosts > 0)
    }

    fn strain(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if !placement.counts(to) {
            return Breach::NONE;
        }
        let (workload, now) = (placement.row(replica).workload, placement.spots[replica]);
        let domain = domain_of(placement, self.shape.label, to);
        let (mut lie, mut there) = (self.lie(workload), self.held_in(workload, domain));
        if placement.counts(now) {
            let left = domain_of(placement, self.shape.label, now);
            self.shift(&mut lie, left, self.held_in(workload, left), -1);
            there -= i64::from(left == domain);
        }
        let without = self.breach(&lie);
        self.shift(&mut lie, domain, there, 1);
        self.breach(&lie) - without
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> String {
        let (model, label) = (&placement.model, self.shape.label);
        let held = self.held_in(placement.row(replica).workload, model.domain(label, to.host));
        let (place, by) = (place_name(model, label, to.host), &model.labels[label].name);
        format!("{place} already has {held} of {}, and another {by} has fewer", placement.workload(replica).name)
    }

    fn offends(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let (workload, spot) = (placement.row(replica).workload, placement.spots[replica]);
        let (lie, domain) = (self.lie(workload), domain_of(placement, self.shape.label, spot));
        let is_excess = domain.is_none() || self.held_in(workload, domain) > self.ceiling(&lie);
        placement.counts(spot) && is_excess && self.breach(&lie).total > 0
    }

    /// Replicas that must leave their hosts may only be able to keep the spread even by leaving all at once.
    fn regroupings(&self, placement: &Placement, workload: WorkloadId) -> Vec<Regrouping> {
        let must_leave = |&replica: &ReplicaId| {
            let spot = placement.spots[replica];
            spot.active && placement.model.state(spot.host).must_empty()
        };
        let lift: Vec<_> = placement.replicas_of(workload).filter(must_leave).collect();
        if lift.len() > 1 { vec![Regrouping { lift, hosts: None, workloads: vec![workload] }] } else { Vec::new() }
    }
}
