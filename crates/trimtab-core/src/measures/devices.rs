//! What each device carries, and how far that is from the mean of its host.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::Name;
use crate::model::{Amount, HostId, Layout, Model, SlotId, Table, to_f64};

pub(crate) fn device_load(model: &Model, layout: &Layout) -> Table<SlotId, Amount> {
    let mut load = Table::filled(model.devices.slots.len(), 0);
    for held in model.partitions.ids().take_while(|_| model.has_devices()).flat_map(|id| layout.of(id)) {
        model.shares(held.host, held.devices, held.size).for_each(|(slot, amount)| load[slot] += amount);
    }
    load
}

/// For each balanced resource that an open host has on several active devices, the slots of those.
pub(crate) fn peer_slots(model: &Model, host: HostId) -> impl Iterator<Item = Vec<SlotId>> {
    let is_balanced = |name| model.policy.balance.as_ref().is_none_or(|names| names.contains(name));
    let balanced = model.device_resources(host).iter().filter(move |&&it| is_balanced(&model.resources[it]));
    let peers = balanced.map(move |&resource| {
        let slots = (0..model.hosts[host].devices.len()).flat_map(|device| model.slots_of(host, device));
        let slots = slots.filter(|it| it.1 == resource).map(|(slot, _)| slot);
        slots
            .filter(|&slot| model.devices.slots[slot].is_open() && model.devices.slots[slot].capacity > 0)
            .collect_vec()
    });
    peers.filter(move |peers| peers.len() > 1 && model.state(host).is_open())
}

/// What each of some slots would carry at their mean utilisation.
pub(crate) fn fair_shares(model: &Model, peers: &[SlotId], used: impl Fn(SlotId) -> Amount) -> Vec<f64> {
    let capacity = |&slot: &SlotId| model.devices.slots[slot].capacity;
    let mean = to_f64(peers.iter().copied().map(used).sum()) / to_f64(peers.iter().map(capacity).sum());
    peers.iter().map(|slot| mean * to_f64(capacity(slot))).collect()
}

/// For each balanced resource, the largest relative distance of a device from the mean of its host.
pub(crate) fn device_imbalance(model: &Model, layout: &Layout) -> BTreeMap<Name, f64> {
    let (load, mut worst) = (device_load(model, layout), BTreeMap::<Name, f64>::new());
    for peers in model.hosts.ids().flat_map(|host| peer_slots(model, host)) {
        for (&slot, due) in peers.iter().zip(fair_shares(model, &peers, |slot| load[slot])).filter(|it| it.1 > 0.0) {
            let worst = worst.entry(model.resources[model.devices.slots[slot].resource].clone()).or_default();
            *worst = worst.max(((to_f64(load[slot]) / due - 1.0).abs() * 1e5).round() / 1e5);
        }
    }
    worst
}
