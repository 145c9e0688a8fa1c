//! Figures of an assignment, counted from scratch.

pub(crate) mod balance;
mod cost;
mod devices;
mod divergence;
mod spares;
mod tenancy;

pub(crate) use balance::imbalance;
pub(crate) use cost::cost;
pub(crate) use devices::{device_imbalance, device_load, fair_shares, peer_slots};
pub(crate) use divergence::divergence;
pub use divergence::{Diff, Difference, Role, diff};
pub(crate) use spares::spares;
pub use tenancy::{Occupant, Tenancy, tenancy};

use crate::cluster::partition_order;
use crate::model::{Amount, Grid, Held, HostId, Layout, Model, ONE, PartitionId, REPLICAS, SizeId, Table};
use crate::{Assignment, Replica, Resources};

/// How much of each resource is in use on each host.
pub(crate) type Load = Grid<HostId, Amount>;

pub(crate) fn load(model: &Model, layout: &Layout) -> Load {
    let mut load = Load::filled(model.hosts.len(), model.resources.len(), 0);
    for partition in model.partitions.ids() {
        for (host, size) in footprint(model, partition, layout.of(partition)) {
            add(&mut load[host], &model.sizes[size]);
        }
    }
    load
}

/// The hosts that hold a replica, in any state.
pub(crate) fn hosts_used(model: &Model, layout: &Layout) -> usize {
    let mut used = Table::<HostId, bool>::filled(model.hosts.len(), false);
    for held in model.partitions.ids().flat_map(|partition| layout.of(partition)) {
        used[held.host] = true;
    }
    used.iter().filter(|&&used| used).count()
}

/// All that a partition's replicas use: each one's size, then the leader's extra.
pub(crate) fn footprint(
    model: &Model,
    partition: PartitionId,
    list: &[Held],
) -> impl Iterator<Item = (HostId, SizeId)> {
    let extra = leader(model, partition, list).zip(model.partitions[partition].leader);
    list.iter().map(|held| (held.host, held.size)).chain(extra)
}

/// The host that leads a partition, if its workload has leaders.
pub(crate) fn leader(model: &Model, partition: PartitionId, list: &[Held]) -> Option<HostId> {
    model.partitions[partition].leader?;
    list.iter().find(|held| held.is_active()).map(|held| held.host)
}

pub(crate) fn add(totals: &mut [Amount], amounts: &[Amount]) {
    totals.iter_mut().zip(amounts).for_each(|(total, amount)| *total += amount);
}

/// The list of each of the model's partitions, in order of id; empty where the assignment has none.
pub(crate) fn lists_of<'a>(
    model: &'a Model,
    assignment: &'a Assignment,
) -> impl Iterator<Item = (PartitionId, &'a [Replica])> {
    model.workloads.iter().flat_map(move |workload| {
        // Both sides are in partition order, so one pass pairs them.
        let mut listed = assignment.partitions(&workload.name).peekable();
        workload.partitions().map(move |partition| {
            let name = &model.partition_names[partition];
            while listed.next_if(|(other, _)| partition_order(other, name).is_lt()).is_some() {}
            (partition, listed.next_if(|(other, _)| *other == name).map_or(&[][..], |(_, replicas)| replicas))
        })
    })
}

/// The row of amounts of a replica that has these resources.
pub(crate) fn size_of(model: &Model, resources: &Resources) -> Vec<Amount> {
    let mut row: Vec<Amount> = model.resources.iter().map(|name| resources.get(name).unwrap_or_default().0).collect();
    row[REPLICAS] += ONE;
    row
}
