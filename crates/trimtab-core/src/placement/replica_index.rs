//! The replicas that a search may place, and how it found them.

use std::ops::Range;

use itertools::Itertools;

use crate::ReplicaState;
use crate::model::{Amount, DeviceSet, Held, HostId, Id, Layout, Model, PartitionId, ReplicaId, SizeId, Table};

/// Where a replica is, and in what form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spot {
    pub host: HostId,
    /// In a spot that is only proposed, none may mean that they are yet to be chosen.
    pub devices: DeviceSet,
    pub size: SizeId,
    pub active: bool,
    pub leads: bool,
}

impl Spot {
    pub const NOWHERE: Self = Self { active: false, ..Self::follower(HostId(u32::MAX), SizeId(0)) };

    /// An active replica that doesn't lead, with no devices chosen.
    pub const fn follower(host: HostId, size: SizeId) -> Self {
        Self { host, devices: DeviceSet::NONE, size, active: true, leads: false }
    }

    pub fn of(held: &Held, leads: bool) -> Self {
        Self { host: held.host, devices: held.devices, size: held.size, active: held.is_active(), leads }
    }

    pub fn is_placed(self) -> bool {
        self.host != Self::NOWHERE.host
    }

    /// Whether it takes no move to get here from another spot.
    #[inline]
    pub fn is_at(self, other: Self) -> bool {
        self.host == other.host && (self.devices.is_empty() || self.devices == other.devices)
    }

    /// The same replica on another host.
    #[inline]
    pub fn on(self, host: HostId) -> Self {
        Self { host, devices: DeviceSet::NONE, ..self }
    }

    pub fn leading(self, leads: bool) -> Self {
        Self { leads, ..self }
    }
}

/// What stays true of a replica for as long as it stays where it was found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Found {
    pub state: ReplicaState,
    pub lagging: bool,
    pub has_address: bool,
    /// Its place in its partition's list.
    pub position: u16,
}

/// One id for each copy that exists, and one for each replica that is missing.
///
/// A partition's ids are in order of host, not of its list, so that equal assignments give equal searches.
pub(crate) struct ReplicaIndex {
    starts: Vec<u32>,
    pub partition: Table<ReplicaId, PartitionId>,
    /// [`Spot::NOWHERE`] for a missing replica.
    pub origin: Table<ReplicaId, Spot>,
    pub found: Table<ReplicaId, Found>,
    /// What all wanted replicas use, of each resource.
    pub demand: Vec<Amount>,
}

impl ReplicaIndex {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        let mut demand = vec![0; model.resources.len()];
        model.workloads.iter().for_each(|workload| model.add_demand(workload, &mut demand));
        let (partition, origin, found) = Default::default();
        let mut replica_index = Self { starts: vec![0], partition, origin, found, demand };
        let mut by_host = Vec::new();
        for (partition, row) in model.partitions.entries() {
            let list = layout.of(partition);
            let leader = model.workloads[row.workload].leader.and(list.iter().position(Held::is_active));
            by_host.clear();
            by_host.extend(list.iter().enumerate());
            by_host.sort_unstable_by_key(|(_, held)| held.host);
            for &(position, held) in &by_host {
                let leads = leader == Some(position);
                let (has_address, position) = (held.address.is_some(), position as u16);
                replica_index.push(
                    partition,
                    Spot::of(held, leads),
                    Found { state: held.state, lagging: held.lagging, has_address, position },
                );
            }
            // A partition can't have more replicas than there are hosts, however many it wants.
            let placeable = (row.wanted as usize).min(model.hosts.len() + 1);
            for _ in list.iter().filter(|held| held.is_active()).count()..placeable {
                replica_index.push(partition, Spot::NOWHERE, Found::default());
            }
            replica_index.starts.push(replica_index.origin.len() as u32);
        }
        replica_index
    }

    fn push(&mut self, partition: PartitionId, origin: Spot, found: Found) {
        self.partition.push(partition);
        self.origin.push(origin);
        self.found.push(found);
    }

    pub fn span(&self, partition: PartitionId) -> Range<usize> {
        self.starts[partition.index()] as usize..self.starts[partition.index() + 1] as usize
    }

    /// The assignment that `spots` amount to, leaders first. Addresses are only marked as held.
    pub fn layout(&self, model: &Model, spots: &Table<ReplicaId, Spot>) -> Layout {
        let mut layout = Layout::default();
        for partition in model.partitions.ids() {
            let placed = self.span(partition).map(ReplicaId::new).filter(|&replica| spots[replica].is_placed());
            let in_order = placed.sorted_by_key(|&replica| (!spots[replica].leads, self.found[replica].position));
            layout.push(in_order.map(|replica| {
                let (spot, origin, found) = (spots[replica], self.origin[replica], self.found[replica]);
                let stayed = spot.host == origin.host;
                let has_address = if stayed { found.has_address } else { model.workload_of(partition).needs_address };
                Held {
                    host: spot.host,
                    devices: spot.devices,
                    size: spot.size,
                    state: if spot.active { ReplicaState::Active } else { found.state },
                    lagging: stayed && origin.active && found.lagging,
                    address: has_address.then_some(0),
                }
            }));
        }
        layout
    }
}
