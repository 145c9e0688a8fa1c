//! How far each host is from its share of each balanced resource.

use std::collections::BTreeMap;

use super::{Load, load};
use crate::Name;
use crate::model::{Amount, DomainId, HostId, LEADERS, Layout, Model, ONE, REPLICAS};

/// One host's part in the balance of one resource.
pub(super) struct Share {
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
pub(super) fn shares(model: &Model, load: &Load, spares: &[HostId]) -> BTreeMap<usize, Vec<Share>> {
    let mut shares = BTreeMap::<usize, Vec<Share>>::new();
    for peers in peer_groups(model, spares).values() {
        for resource in balanced_resources(model, load, peers) {
            shares.entry(resource).or_default().extend(shares_among(model, load, peers, resource));
        }
    }
    shares
}

/// The sets of hosts that have one mean.
fn peer_groups(model: &Model, spares: &[HostId]) -> BTreeMap<Option<DomainId>, Vec<HostId>> {
    let spares: rustc_hash::FxHashSet<HostId> = spares.iter().copied().collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for host in model.hosts.ids().filter(|&host| model.state(host).is_open() && !spares.contains(&host)) {
        groups.entry(model.balance_within.and_then(|label| model.domain(label, host))).or_default().push(host);
    }
    groups
}

fn balanced_resources(model: &Model, load: &Load, peers: &[HostId]) -> Vec<usize> {
    let resources = 0..model.resources.len();
    if let Some(listed) = &model.policy.balance {
        return resources.filter(|&resource| listed.contains(&model.resources[resource])).collect();
    }
    let in_use = |resource: usize| peers.iter().any(|&host| load[host][resource] > 0);
    let mut balanced: Vec<usize> = resources.filter(|&resource| resource != REPLICAS && in_use(resource)).collect();
    if balanced.iter().all(|&resource| resource == LEADERS) {
        balanced.push(REPLICAS);
    }
    balanced
}

fn shares_among(model: &Model, load: &Load, peers: &[HostId], resource: usize) -> Vec<Share> {
    let is_count = resource <= LEADERS;
    let equally = is_count && peers.iter().any(|&host| model.capacity[host][resource] == 0);
    let weight = |host: HostId| if equally { 1 } else { model.capacity[host][resource] };
    let hosts = peers.iter().copied().filter(|&host| weight(host) > 0);
    let total_use: Amount = hosts.clone().map(|host| load[host][resource]).sum();
    let mean = total_use as f64 / hosts.clone().map(weight).sum::<Amount>() as f64;
    let share = |host| Share { host, used: load[host][resource] as f64, due: weight(host) as f64 * mean, is_count };
    hosts.map(share).collect()
}
