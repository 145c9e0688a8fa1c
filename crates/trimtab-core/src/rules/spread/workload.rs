//! The spread of all of a workload's replicas together, evenly or over enough domains.

use rustc_hash::FxHashMap;

use super::{Demand, EligibleHosts, Shape};
use crate::model::{DomainId, HostId, ReplicaId, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::counting::{Counts, Histogram, domain_of, weigh};
use crate::rules::{Regrouping, Rule};
use crate::{HostState, Objection, ReplicaSet};

#[derive(Clone)]
pub(super) struct Spread {
    shape: Shape,
    eligible: EligibleHosts,
    held: Counts<(WorkloadId, DomainId)>,
    /// Kept only if the rule binds only them.
    arrivals: Counts<(WorkloadId, DomainId)>,
    distributions: FxHashMap<WorkloadId, Distribution>,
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
struct Distribution {
    all: Histogram,
    /// Only the domains that could take another.
    eligible: Histogram,
    /// Only the domains where one has arrived.
    entered: Histogram,
    /// Those on hosts without the label too.
    replicas: i64,
    inherited: i64,
}

impl Spread {
    pub fn new(shape: Shape, eligible: EligibleHosts) -> Self {
        Self {
            shape,
            eligible,
            held: Counts::default(),
            arrivals: Counts::default(),
            distributions: FxHashMap::default(),
        }
    }

    fn distribution(&self, workload: WorkloadId) -> Distribution {
        self.distributions.get(&workload).cloned().unwrap_or_default()
    }

    /// Counts a replica into or out of a domain.
    fn shift(&self, distribution: &mut Distribution, domain: Option<DomainId>, from: Share, to: Share) {
        distribution.replicas += to.held - from.held;
        if let Some(domain) = domain {
            distribution.all.shift(from.held, to.held);
            distribution.entered.shift(from.entered(), to.entered());
            if self.eligible.domains > 0 && self.eligible.hosts[domain] > 0 {
                distribution.eligible.shift(from.held, to.held);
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
        self.eligible.domains < self.shape.expected_domains.into()
    }

    /// The most that a domain may hold.
    fn ceiling(&self, distribution: &Distribution) -> i64 {
        match self.shape.demand {
            Demand::Even { skew } if self.lacks_domains() => skew.into(),
            Demand::Even { skew } if self.eligible.domains > 0 => {
                distribution.eligible.lowest_of(self.eligible.domains) + i64::from(skew)
            }
            Demand::MinDomains(_) => 1,
            _ => distribution.replicas,
        }
    }

    fn breach(&self, distribution: &Distribution) -> Breach {
        let total = match self.shape.demand {
            Demand::MinDomains(least) => distribution.replicas.min(least.into()) - distribution.all.domains(),
            _ => {
                let (ceiling, judged) = (
                    self.ceiling(distribution),
                    if self.shape.binds_only_arrivals { &distribution.entered } else { &distribution.all },
                );
                judged.iter().map(|(count, domains)| domains * weigh(count - ceiling, self.shape.is_soft)).sum()
            }
        };
        Breach::beyond(total, distribution.inherited)
    }
}

impl Rule for Spread {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        if !placement.counts(spot) {
            return Breach::NONE;
        }
        let (workload, domain) = (placement.row(replica).workload, domain_of(placement, self.shape.label, spot));
        let mut distribution = self.distribution(workload);
        let before = self.breach(&distribution);
        let (share, is_arrival) = (self.share(workload, domain), self.is_arrival(placement, replica, spot));
        self.shift(&mut distribution, domain, share, share.with(sign, is_arrival));
        if let Some(domain) = domain {
            self.held.add((workload, domain), sign);
            if is_arrival {
                self.arrivals.add((workload, domain), sign);
            }
        }
        let after = self.breach(&distribution);
        self.distributions.insert(workload, distribution);
        after - before
    }

    fn rebase(&mut self, _: &Placement) {
        let mut distributions = std::mem::take(&mut self.distributions);
        distributions.values_mut().for_each(|distribution| distribution.inherited = self.breach(distribution).total);
        self.distributions = distributions;
    }

    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        self.eligible.follow_host(&placement.model, self.shape.label, host, was).is_none_or(|hosts| hosts > 0)
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if !placement.counts(to) {
            return Breach::NONE;
        }
        let (workload, now) = (placement.row(replica).workload, placement.spots[replica]);
        let domain = domain_of(placement, self.shape.label, to);
        let (mut distribution, mut there) = (self.distribution(workload), self.share(workload, domain));
        if placement.counts(now) {
            let left = domain_of(placement, self.shape.label, now);
            let share = self.share(workload, left);
            let rest = share.with(-1, self.is_arrival(placement, replica, now));
            self.shift(&mut distribution, left, share, rest);
            there = if left == domain { rest } else { there };
        }
        let without = self.breach(&distribution);
        self.shift(&mut distribution, domain, there, there.with(1, self.is_arrival(placement, replica, to)));
        self.breach(&distribution) - without
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (model, label) = (&placement.model, self.shape.label);
        let count = self.share(placement.row(replica).workload, model.domain(label, to.host)).held as usize;
        let (domain, set) =
            (model.domain_of_host(label, to.host), ReplicaSet::Workload(placement.workload(replica).called()));
        if self.lacks_domains() {
            let (expected, left) = (self.shape.expected_domains as usize, self.eligible.domains as usize);
            return Objection::ExpectsMoreDomains { domain, set, count, expected, left };
        }
        Objection::Uneven { domain, set, count, among: self.shape.among }
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let (workload, spot) = (placement.row(replica).workload, placement.spots[replica]);
        let (distribution, domain) = (self.distribution(workload), domain_of(placement, self.shape.label, spot));
        let is_excess = domain.is_none() || self.share(workload, domain).held > self.ceiling(&distribution);
        placement.counts(spot) && is_excess && self.breach(&distribution).total > 0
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
