//! How far each host is from its share of each balanced resource.

use std::collections::BTreeMap;

use super::{Load, load};
use crate::Name;
use crate::goals::{compared_resources, peer_sets, used_by, weights};
use crate::model::{Amount, HostId, LEADERS, Layout, Model, ONE};

/// One host's part in the balance of one resource.
pub(crate) struct Share {
    pub host: HostId,
    used: f64,
    /// What it would use at the mean utilisation.
    pub due: f64,
    /// Replicas and leaders come whole, so a host can't always be nearer than one to its share.
    is_count: bool,
}

impl Share {
    /// Utilisation ÷ mean.
    pub fn of_mean(&self) -> f64 {
        if self.due > 0.0 { self.used / self.due } else { 1.0 }
    }

    /// The relative distance from the mean, to five decimals so that rounding errors don't show.
    pub fn imbalance(&self) -> f64 {
        let is_rounded_share = self.is_count && (self.used - self.due).abs() < ONE as f64 - 1e-6;
        if is_rounded_share { 0.0 } else { ((self.of_mean() - 1.0).abs() * 1e5).round() / 1e5 }
    }
}

/// For each balanced resource, the largest relative distance of a host from the mean.
pub(crate) fn imbalance(model: &Model, layout: &Layout, spares: &[HostId]) -> BTreeMap<Name, f64> {
    let worst = |shares: &[Share]| shares.iter().map(Share::imbalance).fold(0.0, f64::max);
    let shares = shares(model, &load(model, layout), spares);
    shares.iter().map(|(&resource, shares)| (model.resources[resource].clone(), worst(shares))).collect()
}

/// Each balanced resource, with the hosts that balance looks at for it.
pub(crate) fn shares(model: &Model, load: &Load, spares: &[HostId]) -> BTreeMap<usize, Vec<Share>> {
    let mut shares = BTreeMap::<usize, Vec<Share>>::new();
    for peers in peer_sets(model, spares) {
        for resource in compared_resources(model, &used_by(model, load, &peers)) {
            shares.entry(resource).or_default().extend(shares_among(model, load, &peers, resource));
        }
    }
    shares
}

fn shares_among(model: &Model, load: &Load, peers: &[HostId], resource: usize) -> Vec<Share> {
    let (weights, is_count) = (weights(model, peers, resource), resource <= LEADERS);
    let total_use: Amount = weights.iter().map(|&(host, _)| load[host][resource]).sum();
    let mean = total_use as f64 / weights.iter().map(|&(_, weight)| weight).sum::<Amount>() as f64;
    let share = |(host, weight): (HostId, Amount)| Share {
        host,
        used: load[host][resource] as f64,
        due: weight as f64 * mean,
        is_count,
    };
    weights.into_iter().map(share).collect()
}
