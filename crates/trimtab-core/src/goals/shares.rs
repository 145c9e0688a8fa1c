//! What balance means: which hosts are compared, on which resources, and what each should carry.
//!
//! These are definitions and keep no counts, so the goal and the measures both use them.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::model::{Amount, Grid, HostId, LEADERS, Model, REPLICAS, UNLIMITED, to_f64};

/// The sets of hosts that have one mean: those in service, by the value of `balance_within`.
pub(crate) fn peer_sets(model: &Model, spares: &[HostId]) -> Vec<Vec<HostId>> {
    let spares: FxHashSet<_> = spares.iter().collect();
    let in_service = model.hosts.ids().filter(|host| model.state(*host).is_open() && !spares.contains(host));
    let set_of = |&host: &HostId| model.balance_within.and_then(|label| model.domain(label, host));
    in_service.sorted_by_key(set_of).chunk_by(set_of).into_iter().map(|(_, hosts)| hosts.collect()).collect()
}

/// How much of each resource some hosts carry between them.
pub(crate) fn used_by(model: &Model, load: &Grid<HostId, Amount>, hosts: &[HostId]) -> Vec<Amount> {
    (0..model.resources.len()).map(|resource| hosts.iter().map(|&host| load[host][resource]).sum()).collect()
}

/// The resources on which hosts that carry `used` are compared: those that the policy lists, or else those in use.
/// Replicas are counted only where they have no size to go by.
pub(crate) fn compared_resources(model: &Model, used: &[Amount]) -> Vec<usize> {
    if let Some(names) = &model.policy.balance {
        return names.iter().filter_map(|name| model.resource_id(name)).sorted().dedup().collect();
    }
    let is_sizeless = used[LEADERS + 1..].iter().all(|&used| used == 0);
    let in_use = (LEADERS..used.len()).filter(|&resource| used[resource] > 0);
    is_sizeless.then_some(REPLICAS).into_iter().chain(in_use).collect()
}

/// The compared resources that there is something of to balance.
pub(crate) fn balanced_resources(model: &Model, used: &[Amount]) -> Vec<usize> {
    compared_resources(model, used).into_iter().filter(|&resource| used[resource] > 0).collect()
}

/// The hosts that have a part in a resource, each with its capacity. It is shared equally if some host has no limit.
pub(crate) fn weights(model: &Model, hosts: &[HostId], resource: usize) -> Vec<(HostId, Amount)> {
    let is_unsized = |&host: &HostId| {
        model.capacity[host][resource] == 0 && (resource <= LEADERS || model.limit[host][resource] == UNLIMITED)
    };
    let is_equal = hosts.iter().any(is_unsized);
    let weight = |host: HostId| match model.capacity[host][resource] {
        capacity if is_equal => Amount::from(capacity > 0 || is_unsized(&host)),
        capacity => capacity,
    };
    hosts.iter().map(|&host| (host, weight(host))).filter(|&(_, weight)| weight > 0).collect()
}

/// Each host's part of `used` at equal utilisation.
pub(crate) fn shares(model: &Model, hosts: &[HostId], resource: usize, used: Amount) -> Vec<(HostId, f64)> {
    let weights = weights(model, hosts, resource);
    let mean = to_f64(used) / to_f64(weights.iter().map(|&(_, weight)| weight).sum());
    weights.into_iter().map(|(host, weight)| (host, mean * to_f64(weight))).collect()
}
