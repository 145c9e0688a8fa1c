//! `balance`: every host in service within tolerance of the mean utilisation.

use itertools::Itertools;

use super::shares::{balanced_resources, peer_sets, shares, used_by, weights};
use crate::model::{Amount, Grid, HostId, LEADERS, Model, ONE, to_f64};
use crate::placement::Placement;

/// More than any rounding error, and less than any difference that matters.
const EPSILON: f64 = 1e-9;
/// Keeps a band of any tolerance within what an amount can hold.
const HIGHEST_LOAD: f64 = 1e37;

/// The loads at which one host is in balance on one resource.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Band {
    pub low: Amount,
    pub high: Amount,
    /// One over the load at which its utilisation would be the mean; 0 if any load will do.
    pub per_share: f64,
}

impl Band {
    pub const ANY: Self = Self { low: 0, high: crate::model::UNLIMITED, per_share: 0.0 };

    /// A count rounded either way is within tolerance.
    fn around(share: f64, tolerance: f64, is_count: bool) -> Self {
        // A load that is exactly on the edge must not fall out by a rounding error.
        let reach = share * (tolerance + EPSILON);
        let (mut low, mut high) = ((share - reach).ceil() as Amount, (share + reach).min(HIGHEST_LOAD) as Amount);
        if is_count {
            let count = share / to_f64(ONE);
            low = ((low + ONE - 1) / ONE).min((count + EPSILON) as Amount) * ONE;
            high = (high / ONE).max((count - EPSILON).ceil() as Amount) * ONE;
        }
        Self { low: low.clamp(0, high), high, per_share: 1.0 / share }
    }

    /// How far a load is outside the band, as a share of the mean.
    #[inline]
    fn miss(&self, load: Amount) -> f64 {
        let outside = (load - self.high).max(self.low - load);
        if outside > 0 { to_f64(outside) * self.per_share } else { 0.0 }
    }
}

/// The band of every host, on every balanced resource.
pub(crate) struct Bands {
    /// The resources that are balanced among any peers.
    pub resources: Vec<usize>,
    /// The hosts in service, by the value of `balance_within`.
    pub peer_sets: Vec<Vec<HostId>>,
    /// One for each of `resources`.
    bands: Grid<HostId, Band>,
}

/// Distances are summed as integers, so that undoing a change restores the sum exactly.
pub(super) const PRECISION: f64 = 1e12;

/// The least that a move must lower the sum of squared misses by, unless it reaches tolerance.
pub(crate) fn epsilon(model: &Model) -> f64 {
    let miss = model.policy.tolerance.max(0.01) / 10.0;
    miss * miss
}

impl Bands {
    pub fn new(placement: &Placement) -> Self {
        let spares = placement.spare_hosts();
        Self::of(&placement.model, &placement.load, &spares, &|_| placement.model.policy.tolerance)
    }

    /// Around the means of `load`, with a tolerance for each resource.
    pub fn of(model: &Model, load: &Grid<HostId, Amount>, spares: &[HostId], tolerance: &dyn Fn(usize) -> f64) -> Self {
        let peer_sets = peer_sets(model, spares);
        let used: Vec<_> = peer_sets.iter().map(|hosts| used_by(model, load, hosts)).collect();
        let resources: Vec<_> = used.iter().flat_map(|used| balanced_resources(model, used)).sorted().dedup().collect();
        let mut bands = Grid::filled(model.hosts.len(), resources.len(), Band::ANY);
        for (hosts, used) in peer_sets.iter().zip(&used) {
            for resource in balanced_resources(model, used) {
                let lane = resources.partition_point(|&known| known < resource);
                // What lies on a host that has none of the resource is no part of the mean.
                let shared = weights(model, hosts, resource).iter().map(|&(host, _)| load[host][resource]).sum();
                for (host, share) in shares(model, hosts, resource, shared).into_iter().filter(|_| shared > 0) {
                    bands[host][lane] = Band::around(share, tolerance(resource), resource <= LEADERS);
                }
            }
        }
        Self { resources, peer_sets, bands }
    }

    pub fn band(&self, host: HostId, resource: usize) -> Band {
        self.resources.binary_search(&resource).map_or(Band::ANY, |lane| self.bands[host][lane])
    }

    /// The sum of the squares of a host's misses. It is 0 only within tolerance.
    #[inline]
    pub fn distance(&self, host: HostId, load: &[Amount]) -> i128 {
        let misses = self.resources.iter().zip(&self.bands[host]).map(|(&resource, band)| band.miss(load[resource]));
        let squares: f64 = misses.map(|miss| miss * miss).sum();
        if squares > 0.0 { i128::from((squares * PRECISION) as i64) + 1 } else { 0 }
    }

    /// What is above the bands stays so. What is below is least if `to_come` is poured where it helps most.
    pub fn least_distance(&self, placement: &Placement, to_come: &[Amount]) -> i128 {
        let mut squares = 0.0;
        for (lane, &resource) in self.resources.iter().enumerate() {
            let (mut lacking, mut stiffness) = (-to_come[resource], 0.0);
            for &host in self.peer_sets.iter().flatten() {
                let (band, load) = (&self.bands[host][lane], placement.load[host][resource]);
                if load < band.low {
                    lacking += band.low - load;
                    stiffness += 1.0 / (band.per_share * band.per_share);
                } else {
                    squares += band.miss(load) * band.miss(load);
                }
            }
            if lacking > 0 {
                squares += to_f64(lacking) * to_f64(lacking) / stiffness;
            }
        }
        (squares * PRECISION * (1.0 - EPSILON)) as i128
    }
}
