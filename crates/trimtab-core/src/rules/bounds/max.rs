//! `max`: at most so much of a set in a domain.

use super::Gauge;
use crate::Objection;
use crate::model::{Amount, DomainId, HOST_LABEL, ReplicaId, SetId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::Rule;
use crate::rules::counting::Counts;

type Key = (SetId, DomainId);

#[derive(Clone)]
pub(super) struct Max {
    gauge: Gauge,
    max: Amount,
    held: Counts<Key, Amount>,
    /// The amounts above `max` that the cluster came with.
    inherited: Counts<Key, Amount>,
    /// The arrivals on each host that came with too much, or under `stay_put` in each such domain. Nothing more fits
    /// there, so any makes the breach new.
    arrivals: Counts<Key>,
    /// What the steps of the wave are bringing.
    under_way: Counts<Key, Amount>,
}

impl Max {
    pub fn new(gauge: Gauge, max: Amount) -> Self {
        let (held, inherited, arrivals, under_way) = Default::default();
        Self { gauge, max, held, inherited, arrivals, under_way }
    }

    #[inline]
    fn breach(&self, key: Key, held: Amount, more_arrivals: i64) -> Breach {
        if held <= self.max {
            return Breach::NONE;
        }
        let excused = if self.arrivals.get(key) + more_arrivals > 0 { 0 } else { self.inherited.get(key) };
        Breach { new: self.gauge.scale(held - excused.max(self.max)), total: self.gauge.weigh(held - self.max) }
    }

    #[inline]
    fn held_by_others(&self, placement: &Placement, replica: ReplicaId, key: Key) -> Amount {
        let own = self.gauge.part_in_domain(placement, replica, placement.spots[replica]);
        self.held.get(key) - own.filter(|&(domain, _)| domain == key.1).map_or(0, |(_, amount)| amount)
    }

    fn is_judged_arrival(&self, placement: &Placement, replica: ReplicaId, spot: Spot, amount: Amount) -> bool {
        let (is_by_host, found) = (self.gauge.row.label == HOST_LABEL, placement.origin(replica));
        let has_grown =
            || self.gauge.part_in_domain(placement, replica, found).is_none_or(|(_, before)| amount > before);
        ((is_by_host || placement.model.stays_put) && placement.is_arrival(replica, spot))
            || (is_by_host && has_grown())
    }

    /// The fullest of a replica's sets in the domain of a spot, with what the replica would add.
    fn fullest(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Option<(Key, Amount)> {
        let (domain, amount) = self.gauge.part_in_domain(placement, replica, to)?;
        let keys = self.gauge.sets(placement, replica).into_iter().map(|set| (set, domain));
        Some((keys.max_by_key(|&key| self.held.get(key))?, amount))
    }
}

impl Rule for Max {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some((domain, amount)) = self.gauge.part_in_domain(placement, replica, spot) else { return Breach::NONE };
        let mut change = Breach::NONE;
        for key in self.gauge.sets(placement, replica).into_iter().map(|set| (set, domain)) {
            let held = self.held.add(key, Amount::from(sign) * amount);
            let before = self.breach(key, held, 0);
            if self.inherited.get(key) > 0 && self.is_judged_arrival(placement, replica, spot, amount) {
                self.arrivals.add(key, sign);
            }
            change += self.breach(key, held + Amount::from(sign) * amount, 0) - before;
        }
        change
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited = self.held.filtered(|held| held > self.max);
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let Some((domain, amount)) = self.gauge.part_in_domain(placement, replica, to) else { return Breach::NONE };
        let in_set = |set| {
            if self.held.get((set, domain)) + amount <= self.max {
                return Breach::NONE;
            }
            let (key, others) = ((set, domain), self.held_by_others(placement, replica, (set, domain)));
            let with = self.breach(key, others + amount, self.is_judged_arrival(placement, replica, to, amount).into());
            Breach { total: with.total - self.breach(key, others, 0).total, ..with }
        };
        self.gauge.sets(placement, replica).into_iter().map(in_set).sum()
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (row, model, fullest) = (&self.gauge.row, &placement.model, self.fullest(placement, replica, to));
        let set = fullest.map_or_else(|| self.gauge.sets(placement, replica)[0], |((set, _), _)| set);
        Objection::DomainFull {
            domain: model.domain_of_host(row.label, to.host),
            set: row.selection.set_name(model, set),
            measure: row.measure(model, fullest.map_or(0, |(key, _)| self.held_by_others(placement, replica, key))),
            adds: row.quantity(fullest.map_or(0, |(_, amount)| amount)),
            max: row.quantity(self.max),
        }
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let Some(((set, domain), _)) = self.fullest(placement, replica, to) else { return Vec::new() };
        let is_there = |&other: &ReplicaId| {
            self.gauge.part_in_domain(placement, other, placement.spots[other]).is_some_and(|part| part.0 == domain)
        };
        if self.gauge.row.label != HOST_LABEL {
            return self.gauge.members(placement, set).filter(is_there).collect();
        }
        let is_member = |&other: &ReplicaId| {
            self.gauge.row.selection.workloads.binary_search(&placement.row(other).workload).is_ok()
                && self.gauge.sets(placement, other).contains(&set)
        };
        placement.residents(to.host).iter().copied().filter(is_member).filter(is_there).collect()
    }

    fn least_hosts(&self, placement: &Placement, workload: WorkloadId) -> usize {
        let row = &self.gauge.row;
        let counts_by_host =
            row.label == HOST_LABEL && !row.is_soft && row.resource.is_none() && row.selection.is_whole();
        let first = placement.replicas_of(workload).next().filter(|_| counts_by_host);
        let sets = first.into_iter().flat_map(|replica| self.gauge.sets(placement, replica));
        sets.map(|set| self.gauge.members(placement, set).count().div_ceil(self.max.max(1) as usize)).max().unwrap_or(0)
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        self.gauge.flows(placement, replica, to).into_iter().filter(|&(_, flow)| flow > 0).any(|(domain, flow)| {
            let mut keys = self.gauge.sets(placement, replica).into_iter().map(|set| (set, domain));
            keys.any(|key| self.held.get(key) + self.under_way.get(key) + flow > self.max)
        })
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        for (domain, flow) in self.gauge.flows(placement, replica, to).into_iter().filter(|&(_, flow)| flow > 0) {
            for set in self.gauge.sets(placement, replica) {
                self.under_way.add((set, domain), Amount::from(sign) * flow);
            }
        }
    }
}
