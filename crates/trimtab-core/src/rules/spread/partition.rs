//! The spread of each partition. It has few replicas, so they are counted afresh each time.

use smallvec::SmallVec;

use super::{Demand, EligibleHosts, Shape};
use crate::model::{DomainId, HostId, PartitionId, ReplicaId, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::counting::{domain_of, weigh};
use crate::rules::shapes::PartitionRule;
use crate::{HostState, Objection, ReplicaSet};

#[derive(Clone)]
pub(super) struct Spread {
    shape: Shape,
    eligible: EligibleHosts,
    /// The most replicas that any of its partitions can have.
    most_replicas: i64,
}

/// Each domain that holds a replica, with how many.
struct Tally(SmallVec<[(DomainId, i64); 6]>);

impl Tally {
    fn get(&self, domain: DomainId) -> i64 {
        self.0.iter().find(|&&(known, _)| known == domain).map_or(0, |&(_, count)| count)
    }

    /// How many lie above `max` in domains that have more than they do in `before`.
    fn excess_over(&self, max: u32, before: &Self) -> i64 {
        self.0.iter().map(|&(domain, count)| (count - before.get(domain).max(max.into())).max(0)).sum()
    }
}

impl Spread {
    pub fn new(placement: &Placement, shape: Shape, eligible: EligibleHosts, bound: &[WorkloadId]) -> Self {
        let partitions = bound.iter().flat_map(|&workload| placement.model.workloads[workload].partitions());
        let most_replicas =
            partitions.map(|partition| placement.replica_index.span(partition).len() as i64).max().unwrap_or(0);
        Self { shape, eligible, most_replicas }
    }
    #[inline]
    fn tally(&self, placement: &Placement, spots: &[Spot]) -> Tally {
        let mut counts = SmallVec::<[(DomainId, i64); 6]>::new();
        for domain in spots.iter().filter_map(|&spot| domain_of(placement, self.shape.label, spot)) {
            match counts.iter_mut().find(|(known, _)| *known == domain) {
                Some((_, count)) => *count += 1,
                None => counts.push((domain, 1)),
            }
        }
        Tally(counts)
    }

    #[inline]
    fn total(&self, placement: &Placement, spots: &[Spot]) -> i64 {
        let tally = self.tally(placement, spots);
        let above = |most: i64| tally.0.iter().map(|&(_, count)| weigh(count - most, self.shape.is_soft)).sum();
        match self.shape.demand {
            Demand::Max(max) => above(max.into()),
            Demand::MinDomains(least) => {
                let replicas = spots.iter().filter(|&&spot| placement.counts(spot)).count();
                (replicas.min(least as usize) as i64 - tally.0.len() as i64).max(0)
            }
            Demand::Even { skew } if above(skew.into()) == 0 => 0,
            Demand::Even { skew } => {
                self.emptiest(placement, spots, &tally).map_or(0, |least| above(least + i64::from(skew)))
            }
        }
    }

    /// The lowest count among the domains that have a host able to take one more.
    fn emptiest(&self, placement: &Placement, spots: &[Spot], tally: &Tally) -> Option<i64> {
        let eligible_and_used = tally.0.iter().filter(|&&(domain, _)| self.eligible.hosts[domain] > 0);
        if (eligible_and_used.clone().count() as i64) < self.eligible.domains {
            return Some(0);
        }
        let takes_eligible_host = |domain, spot: Spot| {
            domain_of(placement, self.shape.label, spot) == Some(domain)
                && self.eligible.includes(&placement.model, spot.host)
        };
        let has_room = |domain| {
            spots.iter().filter(|&&spot| takes_eligible_host(domain, spot)).count()
                < self.eligible.hosts[domain] as usize
        };
        eligible_and_used.filter(|&&(domain, _)| has_room(domain)).map(|&(_, count)| count).min()
    }
}

impl PartitionRule for Spread {
    #[inline]
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        let total = self.total(placement, spots);
        if total == 0 || self.shape.is_soft {
            return Breach::of(total);
        }
        let origins = placement.origins_of(partition);
        match self.shape.demand {
            Demand::Max(max) => {
                Breach { new: self.tally(placement, spots).excess_over(max, &self.tally(placement, origins)), total }
            }
            _ => Breach::beyond(total, self.total(placement, origins)),
        }
    }

    /// Replicas that are all in different domains meet every demand.
    #[inline]
    fn is_plainly_met(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> bool {
        let domains = &placement.model.labels[self.shape.label].domain;
        let spots = placement.siblings(replica).map(|sibling| placement.spots[sibling]).chain([to]);
        let mut seen = 0_u64;
        spots.filter(|spot| spot.active).all(|spot| {
            let bit = domains[spot.host].map_or(0, |domain| 1 << (domain.0 % 64)) & !seen;
            seen |= bit;
            bit != 0
        })
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        let (model, label) = (&placement.model, self.shape.label);
        let is_there =
            |&sibling: &ReplicaId| domain_of(placement, label, placement.spots[sibling]) == model.domain(label, host);
        let count = placement.siblings(replica).filter(is_there).count();
        let (domain, set) =
            (model.domain_of_host(label, host), ReplicaSet::Partition(placement.partition_name(replica)));
        match self.shape.demand {
            Demand::Max(max) => Objection::DomainFull { domain, set, count, max: max as usize },
            Demand::MinDomains(least) => Objection::TooFewDomains { domain, set, count, needed: least as usize },
            Demand::Even { .. } => Objection::Uneven { domain, set, count, among: self.shape.among },
        }
    }

    /// One able host more or less is nothing to a partition that can't fill the domain, or can't reach every domain.
    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        let hosts = self.eligible.follow_host(&placement.model, self.shape.label, host, was);
        hosts.is_none_or(|hosts| hosts > self.most_replicas || self.eligible.domains - 1 > self.most_replicas)
    }

    /// No wave exceeds a `max` further, or leaves the partition in fewer domains than it both starts and ends in.
    fn blocks(&self, placement: &Placement, partition: PartitionId, next: &[Spot], target: &[Spot]) -> bool {
        let (next, now) = (self.tally(placement, next), self.tally(placement, placement.spots_of(partition)));
        let domains = |spots| self.tally(placement, spots).0.len();
        let narrows =
            next.0.len() < now.0.len() && next.0.len() < domains(placement.origins_of(partition)).min(domains(target));
        narrows || matches!(self.shape.demand, Demand::Max(max) if next.excess_over(max, &now) > 0)
    }
}
