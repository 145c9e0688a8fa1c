//! Hosts' devices, and what a replica takes from each.

use itertools::Itertools;

use super::{Amount, DeviceSet, Held, HostId, Id, Layout, Model, SizeId, SlotId, Table};
use crate::{ClosedPlace, Device, DeviceState, HostState, Name};

/// Both tables are empty in a cluster without devices.
#[derive(Clone, Default)]
pub(crate) struct Devices {
    /// By host, then by device, then by resource.
    pub slots: Table<SlotId, Slot>,
    /// Each host's first slot, and the resources that any of its devices lists.
    hosts: Table<HostId, (usize, Vec<usize>)>,
}

/// One resource of one device.
#[derive(Clone)]
pub(crate) struct Slot {
    pub host: HostId,
    pub device: usize,
    pub resource: usize,
    pub capacity: Amount,
    /// Capacity times `max_utilization`, less the overhead.
    pub limit: Amount,
    pub state: DeviceState,
}

impl Model {
    /// Lays out the slots. A host's capacity and limit become the sums over its devices.
    pub(super) fn add_devices(&mut self, layout: &Layout) {
        if self.hosts.iter().all(|host| host.devices.is_empty()) {
            return;
        }
        for (id, host) in self.hosts.entries() {
            let resources = self.resources.iter().positions(|name| host.has_on_devices(name)).collect_vec();
            let first = self.devices.slots.len();
            for ((device, row), &resource) in host.devices.iter().enumerate().cartesian_product(&resources) {
                let name = &self.resources[resource];
                let capacity = row.capacity.get(name).unwrap_or_default();
                let limit = self.policy.usable(name, capacity, &row.overhead);
                let slot = Slot { host: id, device, resource, capacity: capacity.0, limit, state: row.state };
                self.devices.slots.push(slot);
            }
            for &resource in &resources {
                (self.capacity[id][resource], self.limit[id][resource]) = (0, 0);
            }
            self.devices.hosts.push((first, resources));
        }
        let load = crate::measures::device_load(self, layout);
        for (id, slot) in self.devices.slots.entries() {
            // A closed device is no room, but what lies on it must not take the room of the others.
            let (capacity, limit) = if slot.is_open() { (slot.capacity, slot.limit) } else { (0, load[id]) };
            self.capacity[slot.host][slot.resource] += capacity;
            self.limit[slot.host][slot.resource] += limit;
        }
    }

    #[inline]
    pub fn has_devices(&self) -> bool {
        !self.devices.hosts.is_empty()
    }

    /// The resources that a host has on devices.
    pub fn device_resources(&self, host: HostId) -> &[usize] {
        self.devices.hosts.get(host.index()).map_or(&[], |(_, resources)| resources)
    }

    /// Whether a replica of this size takes anything from a host's devices.
    #[inline]
    pub fn needs_devices(&self, host: HostId, size: SizeId) -> bool {
        self.device_resources(host).iter().any(|&resource| self.sizes[size][resource] > 0)
    }

    /// A device's slots, each with its resource.
    #[inline]
    pub fn slots_of(&self, host: HostId, device: usize) -> impl Iterator<Item = (SlotId, usize)> + Clone {
        let (first, resources) = &self.devices.hosts[host];
        (first + device * resources.len()..).map(SlotId::new).zip(resources.iter().copied())
    }

    /// What a replica that is split over `count` devices takes from each slot of one of them, where that is anything.
    #[inline]
    pub fn shares_on(
        &self,
        host: HostId,
        device: usize,
        size: SizeId,
        count: usize,
    ) -> impl Iterator<Item = (SlotId, Amount)> {
        let share =
            move |whole: Amount| if count == 1 { whole } else { (whole + count as Amount - 1) / count as Amount };
        let shares = self.slots_of(host, device).map(move |(slot, resource)| (slot, share(self.sizes[size][resource])));
        shares.filter(|&(_, amount)| amount > 0)
    }

    /// The same on all of its devices.
    pub fn shares(&self, host: HostId, devices: DeviceSet, size: SizeId) -> impl Iterator<Item = (SlotId, Amount)> {
        devices.iter().flat_map(move |device| self.shares_on(host, device, size, devices.len()))
    }

    /// The worst of the states of a host and of some of its devices.
    #[inline]
    pub fn state_on(&self, host: HostId, devices: DeviceSet) -> HostState {
        let host = &self.hosts[host];
        if devices.is_empty() {
            return host.state;
        }
        devices.iter().map(|device| host.devices[device].state.into()).fold(host.state, HostState::max)
    }

    pub fn state_of(&self, held: &Held) -> HostState {
        self.state_on(held.host, held.devices)
    }

    pub fn device_of(&self, slot: SlotId) -> &Device {
        let Slot { host, device, .. } = self.devices.slots[slot];
        &self.hosts[host].devices[device]
    }

    pub fn device_names(&self, host: HostId, devices: DeviceSet) -> Vec<Name> {
        devices.iter().map(|device| self.hosts[host].devices[device].name.clone()).collect()
    }

    /// Fails with the first name that the host lacks.
    pub fn device_set<'a>(&self, host: HostId, names: &'a [Name]) -> Result<DeviceSet, &'a Name> {
        let devices = &self.hosts[host].devices;
        names.iter().map(|name| devices.binary_search_by(|device| device.name.cmp(name)).map_err(|_| name)).collect()
    }

    /// The host, or else the one of some of its devices, that has the worst state.
    pub fn closed_place(&self, host: HostId, devices: DeviceSet) -> ClosedPlace {
        let (host, state) = (&self.hosts[host], self.state_on(host, devices));
        let mut devices = devices.iter().map(|device| &host.devices[device]).filter(|_| host.state != state);
        let device = devices.find(|device| HostState::from(device.state) == state);
        ClosedPlace { host: host.name.clone(), device: device.map(|device| device.name.clone()), state }
    }
}

impl Slot {
    pub fn is_open(&self) -> bool {
        self.state == DeviceState::Active
    }
}
