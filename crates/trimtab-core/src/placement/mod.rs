//! Where every replica is now, and what each host carries: all that rules and goals may read.
//!
//! A replica's **origin** is the spot where it was at the start. A **dormant** copy is placed but not active.

mod device_loads;
mod replica_index;
mod score;

use std::sync::Arc;

use fixedbitset::FixedBitSet;

pub(crate) use self::device_loads::{DeviceLoads, SlotLoad};
pub(crate) use self::replica_index::{Found, ReplicaIndex, Spot};
pub(crate) use self::score::{Allowance, Breach, Score};
use crate::model::*;
use crate::{HostState, PartitionName};

#[derive(Clone)]
pub(crate) struct Placement {
    pub model: Arc<Model>,
    pub replica_index: Arc<ReplicaIndex>,
    pub spots: Table<ReplicaId, Spot>,
    pub load: Grid<HostId, Amount>,
    pub devices: DeviceLoads,
    pub spares: FixedBitSet,
    /// Replicas that must stay as they were found, because no safe order was found for changing them.
    pub frozen: FixedBitSet,
    residents: Table<HostId, Vec<ReplicaId>>,
    index_in_host: Table<ReplicaId, u32>,
}

/// What one replica uses: its size, and a leader's extra.
#[derive(Clone, Copy)]
pub(crate) struct Footprint<'a> {
    size: &'a [Amount],
    extra: Option<&'a [Amount]>,
}

impl Footprint<'_> {
    #[inline]
    pub fn of(self, resource: usize) -> Amount {
        self.size[resource] + self.extra.map_or(0, |extra| extra[resource])
    }
}

impl Placement {
    /// With nothing placed yet.
    pub fn new(model: Arc<Model>, replica_index: ReplicaIndex, spares: &[HostId]) -> Self {
        let (hosts, replicas) = (model.hosts.len(), replica_index.origin.len());
        Self {
            spots: Table::filled(replicas, Spot::NOWHERE),
            load: Grid::filled(hosts, model.resources.len(), 0),
            devices: DeviceLoads::new(&model, &replica_index.demand),
            spares: spares.iter().map(|host| host.index()).collect(),
            frozen: FixedBitSet::new(),
            residents: Table::filled(hosts, Vec::new()),
            index_in_host: Table::filled(replicas, 0),
            replica_index: Arc::new(replica_index),
            model,
        }
    }

    pub fn enter(&mut self, replica: ReplicaId, spot: Spot) {
        self.spots[replica] = spot;
        self.index_in_host[replica] = self.residents[spot.host].len() as u32;
        self.residents[spot.host].push(replica);
        self.charge(replica, spot, |load, amount| *load += amount);
        if self.model.has_devices() {
            self.charge_devices(replica, spot, 1);
        }
    }

    pub fn leave(&mut self, replica: ReplicaId) {
        let spot = std::mem::replace(&mut self.spots[replica], Spot::NOWHERE);
        let (residents, index) = (&mut self.residents[spot.host], self.index_in_host[replica]);
        residents.swap_remove(index as usize);
        if let Some(&shifted) = residents.get(index as usize) {
            self.index_in_host[shifted] = index;
        }
        self.charge(replica, spot, |load, amount| *load -= amount);
        if self.model.has_devices() {
            self.charge_devices(replica, spot, -1);
        }
    }

    fn charge(&mut self, replica: ReplicaId, spot: Spot, apply: impl Fn(&mut Amount, Amount)) {
        let extra = if spot.leads { self.row(replica).leader } else { None };
        for size in [spot.size].into_iter().chain(extra) {
            let amounts = self.load[spot.host].iter_mut().zip(&self.model.sizes[size]);
            amounts.for_each(|(load, &amount)| apply(load, amount));
        }
    }

    #[inline]
    pub fn footprint(&self, replica: ReplicaId, spot: Spot) -> Footprint<'_> {
        let extra = if spot.leads { self.row(replica).leader } else { None };
        Footprint { size: &self.model.sizes[spot.size], extra: extra.map(|extra| &self.model.sizes[extra]) }
    }

    /// By how much each resource's load on the host of `to` would rise if the replica took that spot.
    #[inline]
    pub fn growth(&self, replica: ReplicaId, to: Spot) -> impl Iterator<Item = Amount> {
        let (now, then) = (self.spots[replica], self.footprint(replica, to));
        let there = (now.host == to.host).then(|| self.footprint(replica, now));
        (0..then.size.len()).map(move |resource| then.of(resource) - there.map_or(0, |there| there.of(resource)))
    }

    /// Whether a host lacks the room for one more replica of a size. It is far quicker to ask than the rules.
    #[inline]
    pub fn lacks_room(&self, host: HostId, size: &[Amount]) -> bool {
        let room = self.model.limit[host].iter().zip(&self.load[host]);
        size.iter().zip(room).any(|(&size, (limit, load))| size > 0 && load + size > *limit)
    }

    /// The room that hosts have left between them, in each resource.
    pub fn free_room(&self, hosts: &[HostId]) -> Vec<Amount> {
        let free = |host, resource: usize| (self.model.limit[host][resource] - self.load[host][resource]).max(0);
        let total = |resource| hosts.iter().map(|&host| free(host, resource)).fold(0, Amount::saturating_add);
        (0..self.model.resources.len()).map(total).collect()
    }

    /// In an order that depends on history: sort before choosing among them.
    pub fn residents(&self, host: HostId) -> &[ReplicaId] {
        &self.residents[host]
    }

    pub fn partition(&self, replica: ReplicaId) -> PartitionId {
        self.replica_index.partition[replica]
    }

    pub fn partition_name(&self, replica: ReplicaId) -> PartitionName {
        self.model.partition_name(self.partition(replica))
    }

    pub fn row(&self, replica: ReplicaId) -> &PartitionRow {
        &self.model.partitions[self.partition(replica)]
    }

    pub fn workload(&self, replica: ReplicaId) -> &WorkloadRow {
        &self.model.workloads[self.row(replica).workload]
    }

    pub fn origin(&self, replica: ReplicaId) -> Spot {
        self.replica_index.origin[replica]
    }

    pub fn found(&self, replica: ReplicaId) -> Found {
        self.replica_index.found[replica]
    }

    pub fn replicas(&self, partition: PartitionId) -> impl DoubleEndedIterator<Item = ReplicaId> + Clone + use<> {
        self.replica_index.span(partition).map(ReplicaId::new)
    }

    pub fn replicas_of(&self, workload: WorkloadId) -> impl Iterator<Item = ReplicaId> + Clone {
        self.model.workloads[workload].partitions().flat_map(|partition| self.replicas(partition))
    }

    /// The other replicas of its partition.
    pub fn siblings(&self, replica: ReplicaId) -> impl Iterator<Item = ReplicaId> + Clone + use<> {
        self.replicas(self.partition(replica)).filter(move |&sibling| sibling != replica)
    }

    pub fn spots_of(&self, partition: PartitionId) -> &[Spot] {
        &(*self.spots)[self.replica_index.span(partition)]
    }

    pub fn origins_of(&self, partition: PartitionId) -> &[Spot] {
        &(*self.replica_index.origin)[self.replica_index.span(partition)]
    }

    /// The replica of a partition that was found on a host.
    pub fn native(&self, partition: PartitionId, host: HostId) -> Option<ReplicaId> {
        self.replicas(partition).find(|&replica| self.origin(replica).host == host)
    }

    /// The spot of an active replica of its workload's size on `host`. It leads if it does now, or is the only one.
    pub fn spot_on(&self, replica: ReplicaId, host: HostId) -> Spot {
        let alone = || self.siblings(replica).all(|sibling| !self.spots[sibling].active);
        let leads = self.spots[replica].leads || (self.row(replica).leader.is_some() && alone());
        Spot::follower(host, self.row(replica).size).leading(leads)
    }

    /// Whether taking `spot` starts a replica on its host, by a copy or from a dormant one.
    #[inline]
    pub fn is_arrival(&self, replica: ReplicaId, spot: Spot) -> bool {
        let origin = self.origin(replica);
        spot.active && !(origin.active && origin.host == spot.host)
    }

    /// Whether its host must admit a replica to `spot`: it arrives, or replaces itself after its device went down.
    #[inline]
    pub fn needs_admission(&self, replica: ReplicaId, spot: Spot) -> bool {
        let origin = self.origin(replica);
        self.is_arrival(replica, spot) || (spot.devices != origin.devices && self.counts(spot) && !self.counts(origin))
    }

    /// Whether it takes a move to bring a replica to `spot`.
    #[inline]
    pub fn has_moved(&self, replica: ReplicaId, spot: Spot) -> bool {
        let origin = self.origin(replica);
        spot.active && origin.active && !spot.is_at(origin)
    }

    /// Whether that move takes it off a host where it still runs.
    pub fn is_disrupted(&self, replica: ReplicaId, spot: Spot) -> bool {
        self.has_moved(replica, spot) && self.state_at(self.origin(replica)) != HostState::Down
    }

    /// Whether a replica's next step, to `to`, takes it off a host where it runs.
    pub fn disrupts(&self, replica: ReplicaId, to: Spot) -> bool {
        let now = self.spots[replica];
        now.active && to.is_placed() && !to.is_at(now) && self.state_at(now) != HostState::Down
    }

    /// Whether that step starts it on a host where it doesn't run.
    pub fn starts_a_replica(&self, replica: ReplicaId, to: Spot) -> bool {
        let now = self.spots[replica];
        to.active && !(now.active && now.host == to.host)
    }

    #[inline]
    pub fn state_at(&self, spot: Spot) -> HostState {
        self.model.state_on(spot.host, spot.devices)
    }

    pub fn must_leave(&self, replica: ReplicaId) -> bool {
        self.spots[replica].active && self.state_at(self.spots[replica]).must_empty()
    }

    /// Whether a replica there counts in spreads and groups.
    #[inline]
    pub fn counts(&self, spot: Spot) -> bool {
        spot.active && self.state_at(spot) != HostState::Down
    }

    /// Whether the replica there could lead, or be copied from.
    pub fn is_live(&self, replica: ReplicaId, spot: Spot) -> bool {
        let lags = || self.found(replica).lagging && !self.is_arrival(replica, spot);
        spot.active && !self.state_at(spot).is_away() && !lags()
    }

    /// The hosts that are kept in reserve, in order.
    pub fn spare_hosts(&self) -> Vec<HostId> {
        self.spares.ones().map(HostId::new).collect()
    }

    /// Whose replicas a host holds, if any.
    pub fn owner_of(&self, host: HostId) -> Option<Owner> {
        self.residents(host).iter().map(|&replica| self.workload(replica).owner).max()
    }

    /// Whether a host takes any replica, and so counts for the goal.
    pub fn is_in_service(&self, host: HostId) -> bool {
        self.model.state(host).is_open() && !self.spares.contains(host.index())
    }

    /// How many replicas a partition lacks.
    pub fn shortfall(&self, partition: PartitionId) -> usize {
        let active = self.spots_of(partition).iter().filter(|spot| spot.active).count();
        (self.model.partitions[partition].wanted as usize).saturating_sub(active)
    }

    /// The ids for the replicas that a partition lacks. One that was dropped comes back before a new one is made.
    pub fn vacancies(&self, partition: PartitionId) -> impl Iterator<Item = ReplicaId> {
        self.idle_ids(partition).take(self.shortfall(partition))
    }

    pub fn idle_ids(&self, partition: PartitionId) -> impl Iterator<Item = ReplicaId> {
        let was_dormant = |replica| self.origin(replica).is_placed() && !self.origin(replica).active;
        self.replicas(partition).filter(move |&replica| !self.spots[replica].is_placed() && !was_dormant(replica))
    }

    /// Whether the search may try it on another host. The rules still have the last word.
    pub fn may_move(&self, replica: ReplicaId) -> bool {
        let origin = self.origin(replica);
        let held = || self.row(replica).pinned || self.model.state(origin.host) == HostState::Offline;
        !(self.frozen.contains(replica.index()) || (origin.active && held()))
    }

    /// What it would add to the plan's move cost to take the replica off its host.
    pub fn cost_to_displace(&self, replica: ReplicaId) -> Amount {
        let spot = self.spots[replica];
        if spot.active && !self.is_arrival(replica, spot) {
            self.model.cost_of_moving(self.partition(replica))
        } else {
            0
        }
    }
}
