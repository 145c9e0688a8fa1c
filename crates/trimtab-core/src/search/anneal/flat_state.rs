//! The annealer's own picture of some hosts: small, flat and in floats, so that a trial costs a few nanoseconds.
//!
//! It knows loads and move costs, and no rule. A change that it likes is made on the [`State`], which may refuse it.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use super::{Job, Targets};
use crate::goals::Band;
use crate::model::{Amount, Grid, HostId, Id, ReplicaId, Table, UNLIMITED, to_f64};
use crate::placement::Spot;
use crate::state::State;

pub(super) const NONE: u32 = u32::MAX;

/// A resource that the flat state tracks.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub resource: usize,
    /// One over what an average replica uses, so that lanes are alike in scale.
    pub per_amount: f64,
}

/// A host, and the range of loads that it should be in.
#[derive(Clone, Copy)]
pub(super) struct Bin<const N: usize> {
    /// Its load minus the top of its range, and the bottom minus its load, each plus its margin.
    pub above: Lanes<N>,
    pub below: Lanes<N>,
    /// What each unit outside the range costs.
    pub weight: Lanes<N>,
    pub penalty: f32,
}

impl<const N: usize> Bin<N> {
    #[inline]
    pub fn outside(&self, change: Lanes<N>) -> Lanes<N> {
        (self.above + change).max(self.below - change).max(Lanes::ZERO)
    }
}

/// A replica, with any companions that must share its host.
#[derive(Clone, Copy)]
pub(super) struct Item<const N: usize> {
    pub size: Lanes<N>,
    pub bin: u32,
    /// The bin in which it costs nothing, or [`NONE`] if all cost the same.
    pub home: u32,
    /// In units of the average move.
    pub cost: f32,
    pub replica: ReplicaId,
}

impl<const N: usize> Item<N> {
    #[inline]
    pub fn cost_in(&self, bin: u32) -> f32 {
        self.cost * f32::from(bin != self.home)
    }

    /// The change in move cost if it went to a bin.
    #[inline]
    pub fn move_price_to(&self, bin: u32) -> f32 {
        self.cost * (i32::from(bin != self.home) - i32::from(self.bin != self.home)) as f32
    }
}

/// A set of small numbers that can be sampled.
#[derive(Default)]
pub(super) struct Bag {
    pub members: Vec<u32>,
    index: Vec<u32>,
}

impl Bag {
    fn new(capacity: usize) -> Self {
        Self { members: Vec::new(), index: vec![NONE; capacity] }
    }

    #[inline]
    fn set(&mut self, member: u32, is_in: bool) {
        let index = self.index[member as usize];
        if is_in && index == NONE {
            self.index[member as usize] = self.members.len() as u32;
            self.members.push(member);
        } else if !is_in && index != NONE {
            self.members.swap_remove(index as usize);
            if let Some(&shifted) = self.members.get(index as usize) {
                self.index[shifted as usize] = index;
            }
            self.index[member as usize] = NONE;
        }
    }
}

pub(super) struct FlatState<'a, const N: usize> {
    pub state: &'a mut State,
    pub hosts: &'a [HostId],
    pub bins: Vec<Bin<N>>,
    pub items: Vec<Item<N>>,
    /// The items in each bin.
    pub contents: Vec<Vec<u32>>,
    /// The items that are away from home, and so move again at no further cost.
    pub loose: Bag,
    /// The bins that are out of range.
    pub troubled: Bag,
    /// The items of partitions that have leaders.
    pub led: FxHashMap<ReplicaId, u32>,
    /// For the replica of an item, the others that move with it.
    pub companions: FxHashMap<ReplicaId, Vec<ReplicaId>>,
    /// If rules keep workloads even: the items in order of workload, and where each item's workload is among them.
    pub by_workload: (Vec<u32>, Vec<Range<u32>>),
    /// The sum of squared distances from the ranges, as shares of the mean.
    pub excess: f64,
    /// Whether penalties are those squares, and not weighted distances.
    pub is_squared: bool,
    /// What turns each bin's distances into shares of the mean.
    pub per_share: Vec<Lanes<N>>,
    pub per_cost: f64,
    /// How far inside its range each bin's penalty begins.
    margins: Vec<Lanes<N>>,
    lanes: &'a [Lane],
    ranges: Grid<HostId, (Amount, Amount)>,
    excesses: Vec<f32>,
    index_in_bin: Vec<u32>,
}

impl<'a, const N: usize> FlatState<'a, N> {
    pub fn new(state: &'a mut State, job: &Job<'a>, lanes: &'a [Lane]) -> Self {
        let count = job.hosts.len();
        let empty = Bin { above: Lanes::ZERO, below: Lanes::ZERO, weight: Lanes::splat(1.0), penalty: 0.0 };
        let mut flat_state = Self {
            state,
            hosts: job.hosts,
            bins: vec![empty; count],
            items: Vec::new(),
            contents: vec![Vec::new(); count],
            loose: Bag::default(),
            troubled: Bag::new(count),
            led: FxHashMap::default(),
            companions: FxHashMap::default(),
            by_workload: Default::default(),
            excess: 0.0,
            is_squared: false,
            per_share: Vec::new(),
            per_cost: 0.0,
            margins: vec![Lanes::ZERO; count],
            lanes,
            ranges: Grid::filled(count, lanes.len(), (0, 0)),
            excesses: vec![0.0; count],
            index_in_bin: Vec::new(),
        };
        flat_state.add_ranges(job);
        flat_state.add_items(job);
        if flat_state.state.rules.evens() {
            flat_state.sort_by_workload();
        }
        (0..count as u32).for_each(|bin| flat_state.read_load(bin));
        flat_state
    }

    fn add_ranges(&mut self, job: &Job) {
        let placement = &self.state.placement;
        for (bin, &host) in self.hosts.iter().enumerate() {
            let band = |lane: &Lane| match job.targets {
                Targets::Bands(bands) => bands.band(host, lane.resource),
                Targets::Limits => Band::ANY,
            };
            for (lane, range) in self.lanes.iter().zip(&mut self.ranges[HostId::new(bin)]) {
                let band = band(lane);
                let high = band.high.min(placement.model.limit[host][lane.resource]).min(UNLIMITED >> 30);
                let excused = job
                    .relaxed_ranges
                    .and_then(|relaxed_ranges| relaxed_ranges.get(&host))
                    .map(|load| load[lane.resource]);
                *range = excused.map_or((band.low.min(high), high), |load| (band.low.min(load), high.max(load)));
            }
            self.per_share.push(Lanes::from_fn(self.lanes.len(), 0.0, |index| {
                let (lane, band) = (&self.lanes[index], band(&self.lanes[index]));
                // A resource that is only limited has no share. An average replica too many then counts as much.
                if band.per_share > 0.0 { (band.per_share / lane.per_amount) as f32 } else { 1.0 }
            }));
        }
    }

    fn add_items(&mut self, job: &Job) {
        let placement = &self.state.placement;
        let mut bin_of = Table::filled(placement.model.hosts.len(), NONE);
        self.hosts.iter().zip(0..).for_each(|(&host, bin)| bin_of[host] = bin);
        let (mut costs, mut replicas): (Amount, usize) = (0, 0);
        // With no move left to spend, only what moves anyway can be rearranged.
        let may_spend = self.state.allowance.has_room(&self.state.score());
        let (rules, has_parties) = (&self.state.rules, self.state.rules.has_companions());
        for (&host, bin) in self.hosts.iter().zip(0..) {
            let party = |replica| has_parties.then(|| rules.party(placement, replica)).flatten();
            let is_free = |replica| job.is_free.is_none_or(|is_free| is_free(replica));
            let residents = placement.residents(host).iter().map(|&replica| (party(replica), replica));
            let mut residents = residents.filter(|&(party, replica)| party.is_some() || is_free(replica)).collect_vec();
            residents.sort_unstable();
            for together in residents.chunk_by(|left, right| left.0.is_some() && left.0 == right.0) {
                let (replica, members) = (together[0].1, || together.iter().map(|&(_, member)| member));
                let is_led = together.len() == 1 && placement.workload(replica).leader.is_some();
                let may_change = |member| {
                    let (spot, origin) = (placement.spots[member], placement.origin(member));
                    let is_plain =
                        spot.active && spot.size == placement.row(member).size && origin.active == origin.is_placed();
                    is_plain && (is_led || (placement.may_move(member) && (may_spend || origin.host != host)))
                };
                if !members().all(may_change) || !members().any(is_free) {
                    continue;
                }
                let origin = placement.origin(replica);
                let home = if origin.active { bin_of[origin.host] } else { NONE };
                let cost: Amount = members().map(|it| placement.model.cost_of_moving(placement.partition(it))).sum();
                let size = members().fold(Lanes::ZERO, |sum, it| sum + self.size(it, placement.spots[it]));
                costs += cost;
                replicas += together.len();
                self.led.extend(is_led.then_some((replica, self.items.len() as u32)));
                self.companions.extend((together.len() > 1).then(|| (replica, members().skip(1).collect())));
                self.index_in_bin.push(self.contents[bin as usize].len() as u32);
                self.contents[bin as usize].push(self.items.len() as u32);
                self.items.push(Item { size, bin, home, cost: to_f64(cost) as f32, replica });
            }
        }
        self.per_cost = replicas as f64 / to_f64(costs.max(1));
        self.loose = Bag::new(self.items.len());
        for (item, index) in self.items.iter_mut().zip(0..) {
            // Even a move of nothing is a step.
            item.cost = if item.home == NONE { 0.0 } else { (item.cost * self.per_cost as f32).max(0.01) };
            self.loose.set(index, item.bin != item.home);
        }
    }

    fn sort_by_workload(&mut self) {
        let workload = |&item: &u32| self.state.placement.row(self.items[item as usize].replica).workload;
        let order = (0..self.items.len() as u32).sorted_by_cached_key(workload).collect_vec();
        let (mut spans, mut start) = (vec![0..0; order.len()], 0);
        for alike in order.chunk_by(|left, right| workload(left) == workload(right)) {
            alike.iter().for_each(|&item| spans[item as usize] = start..start + alike.len() as u32);
            start += alike.len() as u32;
        }
        self.by_workload = (order, spans);
    }

    #[inline]
    pub fn size(&self, replica: ReplicaId, spot: Spot) -> Lanes<N> {
        let footprint = self.state.placement.footprint(replica, spot);
        self.in_lanes(0.0, |_, resource| footprint.of(resource))
    }

    #[inline]
    fn in_lanes(&self, rest: f32, amount: impl Fn(usize, usize) -> Amount) -> Lanes<N> {
        Lanes::from_fn(self.lanes.len(), rest, |index| {
            let lane = &self.lanes[index];
            (to_f64(amount(index, lane.resource)) * lane.per_amount) as f32
        })
    }

    /// Reads a bin's load from the state, so that rounding errors never add up and "within range" is exact.
    pub fn read_load(&mut self, bin: u32) {
        let index = bin as usize;
        let (load, ranges) = (&self.state.placement.load[self.hosts[index]], &self.ranges[HostId(bin)]);
        let above = self.in_lanes(-1.0, |lane, resource| load[resource] - ranges[lane].1);
        let below = self.in_lanes(-1.0, |lane, resource| ranges[lane].0 - load[resource]);
        (self.bins[index].above, self.bins[index].below) = (above + self.margins[index], below + self.margins[index]);
        self.bins[index].penalty = self.penalty(bin, Lanes::ZERO);
        let outside = above.max(below).max(Lanes::ZERO);
        let shares = outside * self.per_share[index];
        let excess = (shares * shares).sum();
        self.excess += f64::from(excess) - f64::from(std::mem::replace(&mut self.excesses[index], excess));
        self.troubled.set(bin, outside.sum() > 0.0);
    }

    #[inline(always)]
    fn penalties(&self, bin: &Bin<N>, change: Lanes<N>) -> Lanes<N> {
        let weighted = bin.outside(change) * bin.weight;
        if self.is_squared { weighted * weighted } else { weighted }
    }

    /// A bin's penalty if its load changed.
    #[inline(always)]
    pub fn penalty(&self, bin: u32, change: Lanes<N>) -> f32 {
        self.penalties(&self.bins[bin as usize], change).sum()
    }

    /// How much a bin's penalty would rise if its load changed.
    #[inline(always)]
    pub fn rise(&self, bin: u32, change: Lanes<N>) -> f32 {
        self.penalty(bin, change) - self.bins[bin as usize].penalty
    }

    /// The same for two bins, with one sum across the lanes.
    #[inline(always)]
    pub fn rises(&self, (first, change): (u32, Lanes<N>), (second, other_change): (u32, Lanes<N>)) -> f32 {
        let (first, second) = (&self.bins[first as usize], &self.bins[second as usize]);
        (self.penalties(first, change) + self.penalties(second, other_change)).sum() - (first.penalty + second.penalty)
    }

    /// Positive in the lanes in which a bin is out of range.
    pub fn misses(&self, bin: usize) -> Lanes<N> {
        self.bins[bin].outside(Lanes::ZERO) - self.margins[bin]
    }

    /// Positive in the lanes in which a bin is above its range.
    pub fn surplus(&self, bin: usize) -> Lanes<N> {
        self.bins[bin].above - self.margins[bin]
    }

    /// Narrows every range by a share of the slack that the bins have between them, for the penalties alone.
    pub fn set_margins(&mut self, share: f32) {
        let slack = |(low, load, high): (Amount, Amount, Amount)| {
            f64::from(share) * to_f64((high - load).min(load - low).max(0)) / to_f64((high - low).max(1))
        };
        let slacks = self.totals().map(slack).collect_vec();
        for bin in 0..self.bins.len() {
            let ranges = &self.ranges[HostId::new(bin)];
            self.margins[bin] =
                self.in_lanes(0.0, |lane, _| (to_f64(ranges[lane].1 - ranges[lane].0) * slacks[lane]) as Amount);
            self.read_load(bin as u32);
        }
    }

    pub fn reweigh(&mut self, weight: impl Fn(&Self, usize) -> Lanes<N>) {
        for bin in 0..self.bins.len() {
            self.bins[bin].weight = weight(self, bin);
            self.bins[bin].penalty = self.penalty(bin as u32, Lanes::ZERO);
        }
    }

    /// Whether the bins together carry more of some resource than their ranges allow, or less.
    pub fn is_hopeless(&self) -> bool {
        self.totals().any(|(low, load, high)| !(low..=high).contains(&load))
    }

    /// For each lane, the least that the bins may carry between them, what they do, and the most.
    fn totals(&self) -> impl Iterator<Item = (Amount, Amount, Amount)> {
        self.lanes.iter().enumerate().map(|(index, lane)| {
            let load: Amount = self.hosts.iter().map(|&host| self.state.placement.load[host][lane.resource]).sum();
            let ranges = (0..self.hosts.len()).map(|bin| self.ranges[HostId::new(bin)][index]);
            let (low, high) = ranges.fold((0, 0), |sum, range| (sum.0 + range.0, sum.1 + range.1));
            (low, load, high)
        })
    }

    /// Follows a move that the state has made.
    pub fn record_move(&mut self, item: u32, to: u32) {
        let from = std::mem::replace(&mut self.items[item as usize].bin, to);
        let (contents, index) = (&mut self.contents[from as usize], self.index_in_bin[item as usize]);
        contents.swap_remove(index as usize);
        if let Some(&shifted) = contents.get(index as usize) {
            self.index_in_bin[shifted as usize] = index;
        }
        self.index_in_bin[item as usize] = self.contents[to as usize].len() as u32;
        self.contents[to as usize].push(item);
        self.loose.set(item, to != self.items[item as usize].home);
    }
}
