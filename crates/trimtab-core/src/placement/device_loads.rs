//! What each device carries, and which devices a replica takes on a host.

use itertools::Itertools;
use smallvec::SmallVec;

use super::{Placement, Spot};
use crate::model::{Amount, DeviceSet, Model, ReplicaId, SlotId, Table, to_f64};
use crate::{DeviceState, Goal};

/// The running totals of one slot, or what one replica adds to them.
#[derive(Clone, Copy, Default)]
pub(crate) struct SlotLoad {
    pub used: Amount,
    /// What replicas that have left keep of a transient resource.
    pub kept: Amount,
    /// The replicas that use more of it than they did at the start.
    pub growers: i64,
}

impl SlotLoad {
    #[inline]
    pub fn plus(self, other: Self, sign: i64) -> Self {
        let times = Amount::from(sign);
        Self {
            used: self.used + times * other.used,
            kept: self.kept + times * other.kept,
            growers: self.growers + sign * other.growers,
        }
    }
}

#[derive(Clone)]
pub(crate) struct DeviceLoads {
    pub slots: Table<SlotId, SlotLoad>,
    /// Whether a replica takes the fullest device that has room, which leaves the large gaps whole, or the emptiest.
    pub packs: bool,
}

impl DeviceLoads {
    pub(super) fn new(model: &Model, demand: &[Amount]) -> Self {
        /// Beyond this share of all room, fitting at all matters more than evenness.
        const TIGHT: f64 = 0.85;
        let open = model.devices.slots.iter().filter(|slot| slot.is_open() && model.state(slot.host).is_open());
        let room = open.map(|slot| (slot.resource, slot.limit)).into_grouping_map().sum();
        let is_tight = room.into_iter().any(|(resource, room)| to_f64(demand[resource]) > TIGHT * to_f64(room));
        let slots = Table::filled(model.devices.slots.len(), SlotLoad::default());
        Self { slots, packs: is_tight || model.policy.goal != Goal::Balance }
    }
}

/// How well one device suits a replica. Lower is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Suitability {
    /// By how much it would be overfilled, in millionths of the replica's share.
    shortage: i64,
    is_not_its_origin: bool,
    is_not_where_it_is: bool,
    /// How full it would be, or how empty if devices are packed.
    level: i64,
    device: usize,
}

impl Placement {
    /// What a replica in a spot adds to each slot.
    pub fn charges(&self, replica: ReplicaId, spot: Spot) -> SmallVec<[(SlotId, SlotLoad); 2]> {
        let (model, origin) = (&*self.model, self.origin(replica));
        let found = || model.shares(origin.host, origin.devices, origin.size);
        let taken = model.shares(spot.host, spot.devices, spot.size).map(|(slot, used)| {
            let is_no_more = origin.host == spot.host && found().any(|it| it.0 == slot && it.1 >= used);
            (slot, SlotLoad { used, kept: 0, growers: i64::from(!is_no_more) })
        });
        let mut charges: SmallVec<_> = taken.collect();
        if !model.transient.is_empty() && self.has_moved(replica, spot) {
            for (slot, kept) in found().filter(|it| model.transient.contains(&model.devices.slots[it.0].resource)) {
                if charges.iter().all(|it: &(SlotId, _)| it.0 != slot) {
                    charges.push((slot, SlotLoad { kept, ..SlotLoad::default() }));
                }
            }
        }
        charges
    }

    pub(super) fn charge_devices(&mut self, replica: ReplicaId, spot: Spot, sign: i64) {
        for (slot, charge) in self.charges(replica, spot) {
            self.devices.slots[slot] = self.devices.slots[slot].plus(charge, sign);
        }
    }

    /// By how much the use of each slot would rise if a replica took a spot, where it would.
    pub fn device_growth(&self, replica: ReplicaId, to: Spot) -> SmallVec<[(SlotId, Amount); 2]> {
        let (model, now) = (&*self.model, self.spots[replica]);
        let there = |slot| model.shares(now.host, now.devices, now.size).find(|it| it.0 == slot).map_or(0, |it| it.1);
        let growth = model.shares(to.host, to.devices, to.size).map(|(slot, amount)| (slot, amount - there(slot)));
        growth.filter(|&(_, growth)| growth > 0).collect()
    }

    /// A slot's totals without one replica, whose charges are `own`.
    #[inline]
    pub fn slot_without(&self, slot: SlotId, own: &[(SlotId, SlotLoad)]) -> SlotLoad {
        own.iter().filter(|it| it.0 == slot).fold(self.devices.slots[slot], |load, it| load.plus(it.1, -1))
    }

    /// The spot with devices, if it needs some and has none: the open ones that suit best, even if they lack room.
    #[inline]
    pub fn with_devices(&self, replica: ReplicaId, spot: Spot) -> Spot {
        match self.model.has_devices() && spot.is_placed() && spot.devices.is_empty() {
            true => Spot { devices: self.best_devices(replica, spot), ..spot },
            false => spot,
        }
    }

    fn best_devices(&self, replica: ReplicaId, spot: Spot) -> DeviceSet {
        let (origin, count) = (self.origin(replica), self.workload(replica).devices);
        let is_home = origin.host == spot.host;
        let fallback = if is_home { origin.devices } else { DeviceSet::NONE };
        // One that takes nothing is on a device only if it was before, as an empty log is.
        let has_one = self.model.needs_devices(spot.host, spot.size) || !origin.devices.is_empty();
        if !has_one || (is_home && (!origin.active || !self.may_change_devices(replica))) {
            return fallback;
        }
        let open = self.suitabilities(replica, spot);
        let best: DeviceSet = match count {
            1 => open.min().map(|it| it.device).into_iter().collect(),
            _ => open.k_smallest(count).map(|it| it.device).collect(),
        };
        if best.len() == count { best } else { fallback }
    }

    /// A move within a host copies from the replica itself, so one that lags must go to another host.
    pub fn may_change_devices(&self, replica: ReplicaId) -> bool {
        self.may_move(replica) && !self.found(replica).lagging
    }

    /// The other devices of its host that a spot could have, best first. A replica on several has one such choice.
    pub fn other_devices(&self, replica: ReplicaId, spot: Spot) -> SmallVec<[Spot; 4]> {
        let is_bound = self.origin(replica).host == spot.host
            && !(self.origin(replica).active && self.may_change_devices(replica));
        if spot.devices.is_empty() || !spot.active || is_bound {
            return SmallVec::new();
        }
        let choices: SmallVec<[_; 4]> = match self.workload(replica).devices {
            1 => self.suitabilities(replica, spot).sorted().map(|it| DeviceSet::only(it.device)).collect(),
            _ => [self.best_devices(replica, spot)].into_iter().filter(|best| !best.is_empty()).collect(),
        };
        choices.into_iter().filter(|&devices| devices != spot.devices).map(|devices| Spot { devices, ..spot }).collect()
    }

    fn suitabilities(&self, replica: ReplicaId, spot: Spot) -> impl Iterator<Item = Suitability> {
        let (model, origin, now) = (&*self.model, self.origin(replica), self.spots[replica]);
        let own = if now.is_placed() { self.charges(replica, now) } else { SmallVec::new() };
        let is_on = move |other: Spot, device| other.host == spot.host && other.devices.contains(device);
        let open = model.hosts[spot.host].devices.iter().positions(|device| device.state == DeviceState::Active);
        open.map(move |device| {
            let (mut shortage, mut level) = (0.0, 0.0_f64);
            for (slot, amount) in model.shares_on(spot.host, device, spot.size, self.workload(replica).devices) {
                let (others, limit) = (self.slot_without(slot, &own), model.devices.slots[slot].limit);
                let used = others.used + others.kept + amount;
                shortage += to_f64((used - limit).max(0)) / to_f64(amount);
                level = level.max(to_f64(used) / to_f64(limit.max(1)));
            }
            Suitability {
                shortage: (shortage * 1e6).ceil() as i64,
                is_not_its_origin: !is_on(origin, device),
                is_not_where_it_is: !is_on(now, device),
                level: (level * if self.devices.packs { -1e12 } else { 1e12 }) as i64,
                device,
            }
        })
    }
}
