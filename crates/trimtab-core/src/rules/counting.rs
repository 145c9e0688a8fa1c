//! Replicas counted by domain, for the rules that span partitions.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Rule, Tier};
use crate::model::{DomainId, HOST_LABEL, LabelId, ReplicaId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::{Name, Objection, ReplicaSet};

/// The domain in which a replica counts, if it does.
#[inline]
pub(super) fn domain_of(placement: &Placement, label: LabelId, spot: Spot) -> Option<DomainId> {
    if placement.counts(spot) { placement.model.domain(label, spot.host) } else { None }
}

/// What so many too many in one place weigh. A soft rule is exceeded evenly, so each further one weighs more.
#[inline]
pub(super) fn weigh(excess: i64, is_soft: bool) -> i64 {
    let excess = excess.max(0);
    if is_soft { excess * (excess + 1) / 2 } else { excess }
}

pub(super) fn tier(is_soft: bool, hard: Tier) -> Tier {
    if is_soft { Tier::Soft } else { hard }
}

/// A count for each key that has one, sparse because most workloads are in few of the domains.
#[derive(Clone)]
pub(super) struct Counts<K>(FxHashMap<K, i64>);

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Ord + std::hash::Hash> Counts<K> {
    #[inline]
    pub fn get(&self, key: K) -> i64 {
        self.0.get(&key).copied().unwrap_or(0)
    }

    /// Returns the count before.
    #[inline]
    pub fn add(&mut self, key: K, change: i64) -> i64 {
        let count = self.0.entry(key).or_insert(0);
        let before = std::mem::replace(count, *count + change);
        if before + change == 0 {
            self.0.remove(&key);
        }
        before
    }

    pub fn len(&self) -> i64 {
        self.0.len() as i64
    }

    /// The fullest first, then by key.
    pub fn fullest_first(&self) -> Vec<(K, i64)> {
        let mut counts: Vec<_> = self.0.iter().map(|(&key, &count)| (key, count)).collect();
        counts.sort_unstable_by_key(|&(key, count)| (-count, key));
        counts
    }
}

/// How many domains hold each count. Even spreads have few distinct counts, so this answers at once.
#[derive(Clone, Default)]
pub(super) struct Histogram(SmallVec<[(i64, i64); 4]>);

impl Histogram {
    /// Moves one domain from one count to another. Empty domains are not kept.
    pub fn shift(&mut self, from: i64, to: i64) {
        for (count, change) in [(from, -1), (to, 1)].into_iter().filter(|&(count, _)| count > 0) {
            match self.0.binary_search_by_key(&count, |&(count, _)| count) {
                Ok(index) if self.0[index].1 + change == 0 => drop(self.0.remove(index)),
                Ok(index) => self.0[index].1 += change,
                Err(index) => self.0.insert(index, (count, change)),
            }
        }
    }

    /// Each count with its number of domains, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = (i64, i64)> {
        self.0.iter().copied()
    }

    pub fn domains(&self) -> i64 {
        self.iter().map(|(_, domains)| domains).sum()
    }

    pub fn replicas(&self) -> i64 {
        self.iter().map(|(count, domains)| count * domains).sum()
    }

    /// The lowest count among `domains` domains, the empty ones included.
    pub fn lowest_of(&self, domains: i64) -> i64 {
        self.0.first().filter(|_| self.domains() >= domains).map_or(0, |&(count, _)| count)
    }

    pub fn highest(&self) -> i64 {
        self.0.last().map_or(0, |&(count, _)| count)
    }
}

/// At most `max` replicas of some workloads in a domain: of all of them together, or of each by itself.
#[derive(Clone)]
pub(super) struct Cap {
    label: LabelId,
    max: i64,
    is_soft: bool,
    /// The group's name and members, or `None` to count each workload by itself.
    group: Option<(Name, Vec<WorkloadId>)>,
    held: Counts<Key>,
    /// The counts above `max` that the cluster came with.
    inherited: Counts<Key>,
    /// The arrivals on each host that came with too many, or under `stay_put` in each such domain. Nothing more fits
    /// there, so any makes the breach new.
    arrivals: Counts<Key>,
}

type Key = (WorkloadId, DomainId);

impl Cap {
    pub fn new(label: LabelId, max: u32, is_soft: bool, group: Option<(Name, Vec<WorkloadId>)>) -> Self {
        let (held, inherited, arrivals) = Default::default();
        Self { label, max: max.into(), is_soft, group, held, inherited, arrivals }
    }

    #[inline]
    fn key(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Option<Key> {
        let scope = if self.group.is_some() { WorkloadId(0) } else { placement.row(replica).workload };
        domain_of(placement, self.label, spot).map(|domain| (scope, domain))
    }

    #[inline]
    fn breach(&self, key: Key, held: i64, more_arrivals: i64) -> Breach {
        if held <= self.max {
            return Breach::NONE;
        }
        let excused = if self.arrivals.get(key) + more_arrivals > 0 { 0 } else { self.inherited.get(key) };
        Breach { new: (held - excused.max(self.max)).max(0), total: weigh(held - self.max, self.is_soft) }
    }

    fn held_by_others(&self, placement: &Placement, replica: ReplicaId, key: Key) -> i64 {
        self.held.get(key) - i64::from(self.key(placement, replica, placement.spots[replica]) == Some(key))
    }

    fn judges_arrival(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> bool {
        (self.label == HOST_LABEL || placement.model.stays_put) && placement.is_arrival(replica, spot)
    }
}

impl Rule for Cap {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let Some(key) = self.key(placement, replica, spot) else { return Breach::NONE };
        let held = self.held.add(key, sign);
        let before = self.breach(key, held, 0);
        if self.judges_arrival(placement, replica, spot) && self.inherited.get(key) > 0 {
            self.arrivals.add(key, sign);
        }
        self.breach(key, held + sign, 0) - before
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited =
            Counts(self.held.0.iter().filter(|&(_, &held)| held > self.max).map(|(&key, &held)| (key, held)).collect());
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let Some(key) = self.key(placement, replica, to) else { return Breach::NONE };
        let others = self.held_by_others(placement, replica, key);
        let with = self.breach(key, others + 1, self.judges_arrival(placement, replica, to).into());
        Breach { total: with.total - self.breach(key, others, 0).total, ..with }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let count =
            self.key(placement, replica, to).map_or(0, |key| self.held_by_others(placement, replica, key)) as usize;
        let set = match &self.group {
            Some((name, _)) => ReplicaSet::Group(name.clone()),
            None => ReplicaSet::Workload(placement.workload(replica).called()),
        };
        Objection::DomainFull {
            domain: placement.model.domain_of_host(self.label, to.host),
            set,
            count,
            max: self.max as usize,
        }
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let own = [placement.row(replica).workload];
        let members = self.group.as_ref().map_or(&own[..], |(_, members)| members);
        let domain = domain_of(placement, self.label, to);
        let is_there = |&other: &ReplicaId| domain_of(placement, self.label, placement.spots[other]) == domain;
        if self.label == HOST_LABEL {
            let is_member = |&other: &ReplicaId| members.binary_search(&placement.row(other).workload).is_ok();
            return placement.residents(to.host).iter().copied().filter(is_member).filter(is_there).collect();
        }
        members.iter().flat_map(|&member| placement.replicas_of(member)).filter(is_there).collect()
    }

    fn least_hosts(&self, placement: &Placement, workload: WorkloadId) -> usize {
        let own = [workload];
        let members = self.group.as_ref().map_or(&own[..], |(_, members)| members);
        let replicas = || members.iter().map(|&member| placement.replicas_of(member).count()).sum::<usize>();
        if self.label == HOST_LABEL && !self.is_soft { replicas().div_ceil(self.max.max(1) as usize) } else { 0 }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        let from = self.key(placement, replica, placement.spots[replica]);
        self.key(placement, replica, to).is_some_and(|key| from != Some(key) && self.held.get(key) >= self.max)
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        let from = self.key(placement, replica, placement.spots[replica]);
        if let Some(key) = self.key(placement, replica, to).filter(|&key| from != Some(key)) {
            self.held.add(key, sign);
        }
    }
}
