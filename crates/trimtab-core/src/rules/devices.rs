//! `capacity`, on devices: a replica lies on open devices of its host, and fits on each.
//!
//! Its tier is not that of room, which the annealer overdraws and then mends by hosts' sums alone.

use super::{Draft, Kind, Rule, Tier};
use crate::model::{Amount, HostId, ReplicaId, SlotId, Table, to_f64};
use crate::placement::{Breach, Placement, SlotLoad, Spot};
use crate::{DeviceState, HostState, Objection, Quantity, Shortage};

pub(super) fn add(draft: &mut Draft) {
    let model = &draft.placement.model;
    let mut largest = vec![1000; model.resources.len()];
    model.devices.slots.iter().for_each(|slot| largest[slot.resource] = slot.capacity.max(largest[slot.resource]));
    let rule = DeviceCapacity { per_amount: largest.into_iter().map(|amount| 1e6 / to_f64(amount)).collect() };
    draft.add(Kind::new("capacity", Tier::Shared), rule, draft.workloads(|_| model.has_devices()));
}

#[derive(Clone)]
struct DeviceCapacity {
    /// Overloads of different resources add up as millionths of the largest device.
    per_amount: Vec<f64>,
}

impl DeviceCapacity {
    fn breach(&self, placement: &Placement, slot: SlotId, load: SlotLoad) -> Breach {
        let row = &placement.model.devices.slots[slot];
        let is_lost = || row.state == DeviceState::Down || placement.model.state(row.host) == HostState::Down;
        if load.used + load.kept <= row.limit || is_lost() {
            return Breach::NONE;
        }
        let scaled = |excess: Amount| match excess {
            ..=0 => 0,
            _ => (to_f64(excess) * self.per_amount[row.resource]).min(1e11) as i64 + 1,
        };
        let new = if load.growers > 0 { scaled(load.used + load.kept - row.limit) } else { 0 };
        Breach { new, total: scaled(load.used - row.limit) }
    }

    fn is_overfull(&self, placement: &Placement, slot: SlotId) -> bool {
        self.breach(placement, slot, placement.devices.slots[slot]).is_some()
    }
}

/// Whether a replica that has changed has too few devices, a closed one, or others although it can't be copied.
fn is_misplaced(placement: &Placement, replica: ReplicaId, spot: Spot) -> bool {
    let (model, origin) = (&placement.model, placement.origin(replica));
    let is_home = origin.host == spot.host;
    if is_home && origin.devices == spot.devices && origin.size == spot.size {
        return false;
    }
    let is_new = |&device: &usize| !(is_home && origin.devices.contains(device));
    let mut new = spot.devices.iter().filter(is_new);
    (model.needs_devices(spot.host, spot.size) && spot.devices.len() != placement.workload(replica).devices)
        || new.any(|device| model.hosts[spot.host].devices[device].state != DeviceState::Active)
        || (is_home && origin.devices != spot.devices && placement.found(replica).lagging)
}

/// Each slot on which a replica lacks room to take a spot, with what is free there and what it needs.
fn shortages(placement: &Placement, replica: ReplicaId, to: Spot) -> impl Iterator<Item = (SlotId, Amount, Amount)> {
    let growths = placement.device_growth(replica, placement.with_devices(replica, to)).into_iter();
    growths.filter_map(|(slot, growth)| {
        let SlotLoad { used, kept, .. } = placement.devices.slots[slot];
        let free = placement.model.devices.slots[slot].limit - used - kept;
        (growth > free).then_some((slot, free, growth))
    })
}

/// What the device lacks that is nearest to taking a replica.
pub(super) fn lack_of_room(placement: &Placement, replica: ReplicaId, to: Spot) -> Option<Objection> {
    let (model, (slot, free, needed)) = (&placement.model, shortages(placement, replica, to).next()?);
    let resource = model.resources[model.devices.slots[slot].resource].clone();
    let shortage = Shortage { resource, free: Quantity(free.max(0)), short: Quantity(needed - free) };
    let (device, needed) = (model.device_of(slot).name.clone(), placement.workload(replica).devices);
    Some(Objection::NoDeviceRoom { host: model.host_name(to.host), device, shortage, needed })
}

impl Rule for DeviceCapacity {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let changes = placement.charges(replica, spot).into_iter().map(|(slot, charge)| {
            let with = placement.devices.slots[slot];
            self.breach(placement, slot, with) - self.breach(placement, slot, with.plus(charge, -1))
        });
        (changes.sum::<Breach>() + Breach::forbidden(is_misplaced(placement, replica, spot))) * sign
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if !placement.model.needs_devices(to.host, to.size) {
            return Breach::NONE;
        }
        let (now, to) = (placement.spots[replica], placement.with_devices(replica, to));
        let own = if now.is_placed() { placement.charges(replica, now) } else { Default::default() };
        let changes = placement.charges(replica, to).into_iter().map(|(slot, charge)| {
            let without = placement.slot_without(slot, &own);
            self.breach(placement, slot, without.plus(charge, 1)) - self.breach(placement, slot, without)
        });
        changes.sum::<Breach>() + Breach::forbidden(is_misplaced(placement, replica, to))
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let host = &placement.model.hosts[to.host];
        lack_of_room(placement, replica, to).unwrap_or_else(|| Objection::TooFewDevices {
            host: host.name.clone(),
            open: host.devices.iter().filter(|device| device.state == DeviceState::Active).count(),
            needed: placement.workload(replica).devices,
        })
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let spot = placement.spots[replica];
        placement.model.shares(spot.host, spot.devices, spot.size).any(|(slot, _)| self.is_overfull(placement, slot))
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        let devices = 0..placement.model.hosts[host].devices.len();
        devices
            .flat_map(|device| placement.model.slots_of(host, device))
            .any(|(slot, _)| self.is_overfull(placement, slot))
    }

    /// Those on the devices that are nearest to having room.
    fn rivals(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Vec<ReplicaId> {
        let (model, to) = (&placement.model, placement.with_devices(replica, to));
        let could_fit = model.shares(to.host, to.devices, to.size).all(|it| it.1 <= model.devices.slots[it.0].limit);
        let is_there = |&other: &ReplicaId| to.devices.iter().any(|it| placement.spots[other].devices.contains(it));
        placement.residents(to.host).iter().copied().take_while(|_| could_fit).filter(is_there).collect()
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        to.is_placed()
            && (shortages(placement, replica, to).next().is_some()
                || is_misplaced(placement, replica, placement.with_devices(replica, to)))
    }
}
