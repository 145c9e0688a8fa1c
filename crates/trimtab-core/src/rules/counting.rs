//! Sparse counts, for the rules that span partitions.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::ops::Add;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{DomainId, LabelId};
use crate::placement::{Placement, Spot};

/// The domain in which a replica counts, if it does.
#[inline]
pub(super) fn domain_of(placement: &Placement, label: LabelId, spot: Spot) -> Option<DomainId> {
    if placement.counts(spot) { placement.model.domain(label, spot.host) } else { None }
}

/// A count of replicas, or an amount of a resource.
pub(crate) trait Number: Copy + Default + Ord + Add<Output = Self> {}

impl Number for i64 {}

impl Number for i128 {}

/// A number for each key that has one, sparse because most workloads are in few of the domains.
#[derive(Clone)]
pub(crate) struct Counts<K, N = i64>(FxHashMap<K, N>);

impl<K, N> Default for Counts<K, N> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Ord + Hash, N: Number> Counts<K, N> {
    #[inline]
    pub fn get(&self, key: K) -> N {
        self.0.get(&key).copied().unwrap_or_default()
    }

    /// Returns the count before.
    #[inline]
    pub fn add(&mut self, key: K, change: N) -> N {
        match self.0.entry(key) {
            Entry::Occupied(entry) if *entry.get() + change == N::default() => entry.remove(),
            Entry::Occupied(mut entry) => entry.insert(*entry.get() + change),
            Entry::Vacant(entry) => {
                if change != N::default() {
                    entry.insert(change);
                }
                N::default()
            }
        }
    }

    pub fn len(&self) -> i64 {
        self.0.len() as i64
    }

    pub fn filtered(&self, is_kept: impl Fn(N) -> bool) -> Self {
        Self(self.0.iter().map(|(&key, &count)| (key, count)).filter(|&(_, count)| is_kept(count)).collect())
    }

    /// The fullest first, then by key.
    pub fn fullest_first(&self) -> Vec<(K, N)> {
        let mut counts: Vec<_> = self.0.iter().map(|(&key, &count)| (key, count)).collect();
        counts.sort_unstable_by_key(|&(key, count)| (Reverse(count), key));
        counts
    }
}

/// How many domains hold each count. Even spreads have few distinct counts, so this answers at once.
#[derive(Default)]
pub(super) struct Histogram<N = i64>(SmallVec<[(N, i64); 3]>);

impl<N: Copy> Clone for Histogram<N> {
    #[inline]
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl<N: Number> Histogram<N> {
    /// Moves one domain from one count to another. Empty domains are not kept.
    #[inline]
    pub fn shift(&mut self, from: N, to: N) {
        for (count, change) in [(from, -1), (to, 1)].into_iter().filter(|&(count, _)| count > N::default()) {
            match self.0.binary_search_by_key(&count, |&(count, _)| count) {
                Ok(index) if self.0[index].1 + change == 0 => drop(self.0.remove(index)),
                Ok(index) => self.0[index].1 += change,
                Err(index) => self.0.insert(index, (count, change)),
            }
        }
    }

    /// Each count with its number of domains, lowest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (N, i64)> {
        self.0.iter().copied()
    }

    pub fn domains(&self) -> i64 {
        self.iter().map(|(_, domains)| domains).sum()
    }

    /// The lowest count among `domains` domains, the empty ones included.
    pub fn lowest_of(&self, domains: i64) -> N {
        self.0.first().filter(|_| self.domains() >= domains).map_or_else(N::default, |&(count, _)| count)
    }

    pub fn highest(&self) -> N {
        self.0.last().map_or_else(N::default, |&(count, _)| count)
    }
}
