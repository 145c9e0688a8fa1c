//! Which hosts are kept for replicas that lose theirs.

use std::cmp::Reverse;

use itertools::{Itertools, izip};
use num_bigint::BigInt;

use super::load;
use crate::model::{HostId, Layout, Model};

/// The `spare_hosts` open, unreserved hosts with the most free room, in order of id.
pub(crate) fn spares(model: &Model, layout: &Layout) -> Vec<HostId> {
    if model.policy.spare_hosts == 0 {
        return Vec::new();
    }
    let load = load(model, layout);
    let weights = weights(model);
    let free_room = |host: HostId| -> BigInt {
        let listed = izip!(&model.capacity[host], &load[host], &weights).filter(|&(&capacity, ..)| capacity > 0);
        listed.map(|(capacity, used, weight)| weight * (capacity - used)).sum()
    };
    let eligible = model.hosts.entries().filter(|(_, host)| host.state.is_open() && host.reserved_for.is_none());
    let roomiest = eligible.map(|(host, _)| (Reverse(free_room(host)), host)).sorted();
    roomiest.take(model.policy.spare_hosts as usize).map(|(_, host)| host).sorted().collect()
}

/// One over the largest capacity of each resource, on a common denominator: a hard rule hangs on the order, so ties
/// must be exact.
fn weights(model: &Model) -> Vec<BigInt> {
    let largest = |resource: usize| model.hosts.ids().map(|host| model.capacity[host][resource]).fold(1, i128::max);
    let largest = (0..model.resources.len()).map(largest).collect_vec();
    let denominator: BigInt = largest.iter().product();
    largest.iter().map(|capacity| &denominator / capacity).collect()
}
