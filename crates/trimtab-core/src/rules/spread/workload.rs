//! The spread of all of a workload's replicas together, evenly or over enough domains.

use rustc_hash::FxHashMap;

use super::{Able, Demand, Shape};
use crate::model::{DomainId, HostId, ReplicaId, WorkloadId};
use crate::rules::counting::{Counts, Histogram, domain_of, place_name, weigh};
use crate::rules::{Regrouping, Rule};
use crate::state::{Breach, Placement, Spot};
use crate::{Domains, HostState};

#[derive(Clone)]
pub(super) struct Spread {
    shape: Shape,
    able: Able,
    held: Counts<(WorkloadId, DomainId)>,
    /// Kept only if the rule binds only them.
    arrivals: Counts<(WorkloadId, DomainId)>,
    lies: FxHashMap<WorkloadId, Lie>,
}

/// What one domain has of a workload.
#[derive(Clone, Copy, Default)]
struct Share {
    held: i64,
    arrivals: i64,
}

impl Share {
    fn with(self, sign: i64, is_arrival: bool) -> Self {
        Self { held: self.held + sign, arrivals: self.arrivals + sign * i64::from(is_arrival) }
    }

    /// What it holds if any has arrived, and otherwise 0.
    fn entered(self) -> i64 {
        if self.arrivals > 0 { self.held } else { 0 }
    }
}

/// How one workload lies.
#[derive(Clone, Default)]
struct Lie {
    all: Histogram,
    /// Only the domains that could take another.
    able: Histogram,
    /// Only the domains where one has arrived.
    entered: Histogram,
    /// Those on hosts without the label too.
    replicas: i64,
    inherited: i64,
}

impl Spread {
    pub fn new(shape: Shape, able: Able) -> Self {
        Self { shape, able, held: Counts::default(), arrivals: Counts::default(), lies: FxHashMap::default() }
    }

    fn lie(&self, workload: WorkloadId) -> Lie {
        self.lies.get(&workload).cloned().unwrap_or_default()
    }

    /// Counts a replica into or out of a domain.
    fn shift(&self, lie: &mut Lie, domain: Option<DomainId>, from: Share, to: Share) {
        lie.replicas += to.held - from.held;
        if let Some(domain) = domain {
            lie.all.shift(from.held, to.held);
            lie.entered.shift(from.entered(), to.entered());
            if self.able.domains > 0 && self.able.hosts[domain] > 0 {
                lie.able.shift(from.held, to.held);
            }
        }
    }

    fn share(&self, workload: WorkloadId, domain: Option<DomainId>) -> Share {
        let share =
            |domain| Share { held: self.held.get((workload, domain)), arrivals: self.arrivals.get((workload, domain)) };
        domain.map(share).unwrap_or_default()
    }

    fn is_arrival(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> bool {
        self.shape.binds_only_arrivals && placement.is_arrival(replica, spot)
    }

    fn lacks_domains(&self) -> bool {
        self.able.domains < self.shape.expected_domains.into()
    }

    /// The most that a domain may hold.
    fn ceiling(&self, lie: &Lie) -> i64 {
        match self.shape.demand {
            Demand::Even { skew } if self.lacks_domains() => skew.into(),
            Demand::Even { skew } if self.able.domains > 0 => lie.able.lowest_of(self.able.domains) + i64::from(skew),
            Demand::MinDomains(_) => 1,
            _ => lie.replicas,
        }
    }

    fn breach(&self, lie: &Lie) -> Breach {
        let total = match self.shape.demand {
            Demand::MinDomains(least) => lie.replicas.min(least.into()) - lie.all.domains(),
            _ => {
                let (ceiling, judged) =
                    (self.ceiling(lie), if self.shape.binds_only_arrivals { &lie.entered } else { &lie.all });
                judged.iter().map(|(count, domains)| domains * weigh(count - ceiling, self.shape.is_soft)).sum()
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
        let (share, is_arrival) = (self.share(workload, domain), self.is_arrival(placement, replica, spot));
        self.shift(&mut lie, domain, share, share.with(sign, is_arrival));
        if let Some(domain) = domain {
            self.held.add((workload, domain), sign);
            if is_arrival {
                self.arrivals.add((workload, domain), sign);
            }
        }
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
        let (mut lie, mut there) = (self.lie(workload), self.share(workload, domain));
        if placement.counts(now) {
            let left = domain_of(placement, self.shape.label, now);
            let share = self.share(workload, left);
            let rest = share.with(-1, self.is_arrival(placement, replica, now));
            self.shift(&mut lie, left, share, rest);
            there = if left == domain { rest } else { there };
        }
        let without = self.breach(&lie);
        self.shift(&mut lie, domain, there, there.with(1, self.is_arrival(placement, replica, to)));
        self.breach(&lie) - without
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> String {
        let (model, label) = (&placement.model, self.shape.label);
        let held = self.share(placement.row(replica).workload, model.domain(label, to.host)).held;
        let (place, by) = (place_name(model, label, to.host), &model.labels[label].name);
        let (domains, expected) = (self.able.domains, self.shape.expected_domains);
        let cause = match self.shape.among {
            _ if self.lacks_domains() => {
                format!("its spread expects {expected} values of {by}, where {domains} are left")
            }
            Domains::Able => format!("another {by} has fewer"),
            _ => format!("another {by} has fewer, which its spread counts even if no host there is open"),
        };
        format!("{place} already has {held} of {}, and {cause}", placement.workload(replica).title)
    }

    fn offends(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let (workload, spot) = (placement.row(replica).workload, placement.spots[replica]);
        let (lie, domain) = (self.lie(workload), domain_of(placement, self.shape.label, spot));
        let is_excess = domain.is_none() || self.share(workload, domain).held > self.ceiling(&lie);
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
