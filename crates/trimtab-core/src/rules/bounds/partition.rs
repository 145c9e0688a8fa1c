//! The spread of each partition. It has few replicas, so they are counted afresh each time.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Gauge;
use super::able::AbleDomains;
use crate::model::{Bound, DomainId, HostId, LabelId, PartitionId, ReplicaId, SetId};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::Eligibility;
use crate::rules::counting::domain_of;
use crate::rules::shapes::PartitionRule;
use crate::{Domains, HostState, Objection, Quantity, ReplicaSet};

#[derive(Clone)]
pub(super) struct Spread {
    gauge: Gauge,
    label: LabelId,
    demand: Demand,
    /// The most replicas that any of its partitions can have.
    most_replicas: i64,
}

#[derive(Clone)]
enum Demand {
    Max(i64),
    MinDomains(usize),
    Even { skew: i64, able: AbleDomains },
}

/// Each domain that holds a replica, with how many.
struct Tally(SmallVec<[(DomainId, i64); 6]>);

impl Tally {
    fn get(&self, domain: DomainId) -> i64 {
        self.0.iter().find(|&&(known, _)| known == domain).map_or(0, |&(_, count)| count)
    }

    /// How many lie above `max` in domains that have more than they do in `before`.
    fn excess_over(&self, max: i64, before: &Self) -> i64 {
        self.0.iter().map(|&(domain, count)| (count - before.get(domain).max(max)).max(0)).sum()
    }
}

impl Spread {
    pub fn new(placement: &Placement, eligibility: &Arc<Eligibility>, gauge: Gauge) -> Self {
        let (model, row) = (&placement.model, &gauge.row);
        let partitions = row.selection.workloads.iter().flat_map(|&workload| model.workloads[workload].partitions());
        let most_replicas =
            partitions.map(|partition| placement.replica_index.span(partition).len() as i64).max().unwrap_or(0);
        let count = |amount: i128| amount.min(u32::MAX.into()) as i64;
        let demand = match row.bound {
            Bound::Max(max) => Demand::Max(count(max)),
            Bound::MinDomains(least) => Demand::MinDomains(least as usize),
            Bound::Even(even) => {
                Demand::Even { skew: count(even.skew), able: AbleDomains::new(model, eligibility, row, even.among) }
            }
            _ => unreachable!("no other bound is a partition's spread"),
        };
        Self { label: row.label, gauge, demand, most_replicas }
    }

    #[inline]
    fn tally(&self, placement: &Placement, spots: &[Spot]) -> Tally {
        let mut counts = SmallVec::<[(DomainId, i64); 6]>::new();
        for domain in spots.iter().filter_map(|&spot| domain_of(placement, self.label, spot)) {
            match counts.iter_mut().find(|(known, _)| *known == domain) {
                Some((_, count)) => *count += 1,
                None => counts.push((domain, 1)),
            }
        }
        Tally(counts)
    }

    #[inline]
    fn total(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> i64 {
        let tally = self.tally(placement, spots);
        let above = |most: i64| tally.0.iter().map(|&(_, count)| self.gauge.weigh((count - most).into())).sum();
        match self.demand {
            Demand::Max(max) => above(max),
            Demand::MinDomains(least) => {
                let replicas = spots.iter().filter(|&&spot| placement.counts(spot)).count();
                (replicas.min(least) as i64 - tally.0.len() as i64).max(0)
            }
            Demand::Even { skew, .. } if above(skew) == 0 => 0,
            Demand::Even { skew, ref able } => {
                self.emptiest(placement, able, partition, spots, &tally).map_or(0, |least| above(least + skew))
            }
        }
    }

    /// The lowest count among the domains that have a host able to take one more.
    fn emptiest(
        &self,
        placement: &Placement,
        all: &AbleDomains,
        partition: PartitionId,
        spots: &[Spot],
        tally: &Tally,
    ) -> Option<i64> {
        let able = all.of(&placement.model, SetId(partition.0));
        let able_and_used = tally.0.iter().filter(|&&(domain, _)| able.hosts[domain] > 0);
        if (able_and_used.clone().count() as i64) < able.domains {
            return Some(0);
        }
        let takes_able_host = |domain, spot: Spot| {
            domain_of(placement, self.label, spot) == Some(domain) && all.includes(&placement.model, able, spot.host)
        };
        let has_room =
            |domain| spots.iter().filter(|&&spot| takes_able_host(domain, spot)).count() < able.hosts[domain] as usize;
        able_and_used.filter(|&&(domain, _)| has_room(domain)).map(|&(_, count)| count).min()
    }
}

impl PartitionRule for Spread {
    #[inline]
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach {
        let total = self.total(placement, partition, spots);
        if total == 0 || self.gauge.row.is_soft {
            return Breach::of(total);
        }
        let origins = placement.origins_of(partition);
        match self.demand {
            Demand::Max(max) => {
                Breach { new: self.tally(placement, spots).excess_over(max, &self.tally(placement, origins)), total }
            }
            _ => Breach::beyond(total, self.total(placement, partition, origins)),
        }
    }

    /// Replicas that are all in different domains meet every demand.
    #[inline]
    fn is_plainly_met(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> bool {
        let domains = &placement.model.labels[self.label].domain;
        let spots = placement.siblings(replica).map(|sibling| placement.spots[sibling]).chain([to]);
        let mut seen = 0_u64;
        spots.filter(|spot| spot.active).all(|spot| {
            let bit = domains[spot.host].map_or(0, |domain| 1 << (domain.0 % 64)) & !seen;
            seen |= bit;
            bit != 0
        })
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        let (model, label) = (&placement.model, self.label);
        let is_there =
            |&sibling: &ReplicaId| domain_of(placement, label, placement.spots[sibling]) == model.domain(label, host);
        let count = placement.siblings(replica).filter(is_there).count();
        let (domain, set) =
            (model.domain_of_host(label, host), ReplicaSet::Partition(placement.partition_name(replica)));
        let measure = self.gauge.row.measure(model, count as i128);
        match self.demand {
            Demand::Max(max) => Objection::DomainFull {
                domain,
                set,
                measure,
                adds: Quantity::ONE,
                max: self.gauge.row.quantity(max.into()),
            },
            Demand::MinDomains(needed) => Objection::TooFewDomains { domain, set, count, needed },
            Demand::Even { .. } => Objection::Uneven { domain, set, measure, among: Domains::Able },
        }
    }

    /// One able host more or less is nothing to a partition that can't fill the domain, or can't reach every domain.
    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        let (Demand::Even { able, .. }, most) = (&mut self.demand, self.most_replicas) else { return true };
        able.follow_host(&placement.model, host, was, |hosts, domains| i64::from(hosts) > most || domains - 1 > most)
    }

    /// No wave exceeds a `max` further, or leaves the partition in fewer domains than it both starts and ends in.
    fn blocks(&self, placement: &Placement, partition: PartitionId, next: &[Spot], target: &[Spot]) -> bool {
        let (next, now) = (self.tally(placement, next), self.tally(placement, placement.spots_of(partition)));
        let domains = |spots| self.tally(placement, spots).0.len();
        let narrows =
            next.0.len() < now.0.len() && next.0.len() < domains(placement.origins_of(partition)).min(domains(target));
        narrows || matches!(self.demand, Demand::Max(max) if next.excess_over(max, &now) > 0)
    }
}
