use crate::{Host, HostState, Name, Quantity, Resources};

/// A part of a host that a replica lies on whole: a log dir, a storage pool or a GPU card.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// Unique on its host.
    pub name: Name,
    /// What it has.
    pub capacity: Resources,
    /// What it uses beside its replicas, which is no room for them.
    pub overhead: Resources,
    /// Whether it takes replicas, and what becomes of those it has.
    pub state: DeviceState,
}

impl Device {
    /// The most devices that one host may have.
    pub const MAX_PER_HOST: usize = 48;

    /// An active device with no capacity listed.
    pub fn new(name: impl Into<Name>) -> Self {
        let (capacity, overhead, state) = Default::default();
        Self { name: name.into(), capacity, overhead, state }
    }

    /// The device with so much of a resource.
    #[must_use]
    pub fn with_capacity(mut self, resource: impl Into<Name>, amount: impl Into<Quantity>) -> Self {
        self.capacity.set(resource, amount);
        self
    }
}

/// Whether a device is in service. Each state means what it does for a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceState {
    /// In service.
    #[default]
    Active,
    /// Its replicas must leave.
    Draining,
    /// Lost, with its replicas.
    Down,
}

impl DeviceState {
    /// Every state.
    pub const ALL: &[Self] = &[Self::Active, Self::Draining, Self::Down];

    /// The word for it in a cluster file.
    pub fn as_str(self) -> &'static str {
        HostState::from(self).as_str()
    }
}

impl From<DeviceState> for HostState {
    fn from(state: DeviceState) -> Self {
        match state {
            DeviceState::Active => Self::Active,
            DeviceState::Draining => Self::Draining,
            DeviceState::Down => Self::Down,
        }
    }
}

impl Host {
    /// The host with one more device.
    #[must_use]
    pub fn with_device(mut self, device: Device) -> Self {
        self.devices.push(device);
        self
    }

    /// Whether replicas take a resource from its devices.
    pub fn has_on_devices(&self, resource: &str) -> bool {
        self.devices.iter().any(|device| device.capacity.get(resource).is_some())
    }

    /// How much it has of a resource, if it lists that. Of its devices, those that are down don't count.
    pub fn capacity_of(&self, resource: &str) -> Option<Quantity> {
        if !self.has_on_devices(resource) {
            return self.capacity.get(resource);
        }
        let working = self.devices.iter().filter(|device| device.state != DeviceState::Down);
        Some(Quantity(working.filter_map(|device| device.capacity.get(resource)).map(|amount| amount.0).sum()))
    }

    /// Sets its capacity of a resource. Devices that have the resource share it evenly, and one that is down takes
    /// its share with it.
    pub fn set_capacity(&mut self, resource: &Name, amount: Quantity) {
        let devices = self.devices.iter_mut().filter(|device| device.capacity.get(resource).is_some());
        let devices: Vec<_> = devices.collect();
        match amount.0.checked_div(devices.len() as i128) {
            Some(share) => {
                self.capacity.remove(resource);
                devices.into_iter().for_each(|device| _ = device.capacity.set(resource, Quantity(share)));
            }
            None => _ = self.capacity.set(resource, amount),
        }
    }

    /// The resources that it or its devices list, some perhaps twice.
    pub(crate) fn listed_resources(&self) -> impl Iterator<Item = &Name> + Clone {
        self.devices.iter().map(|device| &device.capacity).chain([&self.capacity]).flat_map(Resources::names)
    }
}
