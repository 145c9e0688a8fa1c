//! A flat copy of every host's load and every replica's size, on which changes are priced and tried out.
//!
//! It knows no rule. A trade that it likes is made on the [`State`], which may refuse it.

use smallvec::SmallVec;

use super::terms::{FAR_BELOW, Term};
use crate::goals::{GoalTracker, Movers};
use crate::model::{Amount, Grid, HostId, ONE, ReplicaId, WorkloadId, to_f64};
use crate::placement::{Score, Spot};
use crate::rules::Tier;
use crate::search::anneal::lanes::Lanes;
use crate::state::State;

/// The home of a replica that the plan adds, which costs the same anywhere.
pub(super) const HOMELESS: u32 = u32::MAX;

/// A host. Its index is the host's id.
#[derive(Clone, Copy)]
pub(super) struct Bin<const N: usize> {
    /// How far it is beyond its targets, and beyond its limits.
    over: Lanes<N>,
    pub excess: Lanes<N>,
    /// What each unit beyond a limit costs for now.
    pub weight: Lanes<N>,
    pub cost: f32,
}

/// A replica that may move.
#[derive(Clone, Copy)]
pub(super) struct Item<const N: usize> {
    pub size: Lanes<N>,
    pub bin: u32,
    pub home: u32,
    /// What it costs to be where it is, and to be away from home at all.
    pub move_price: f32,
    pub base_price: f32,
    pub workload: WorkloadId,
    replica: ReplicaId,
    index_in_bin: u32,
}

/// An item, and a bin.
pub(super) type Leg = (u32, u32);

pub(super) struct PricedState<'a, const N: usize> {
    pub state: &'a mut State,
    pub bins: Vec<Bin<N>>,
    /// The largest first.
    pub items: Vec<Item<N>>,
    pub contents: Vec<Vec<u32>>,
    pub prices: Lanes<N>,
    /// The shifts that the state doesn't know of yet, each with the bin that it left.
    pub draft: SmallVec<[Leg; 16]>,
    /// 0 in the lanes of transient resources, of which an item's home keeps its room whether it is there or not.
    transient_part: Lanes<N>,
    /// What each host has room for, less what the replicas that aren't items keep there.
    limits: Grid<HostId, Amount>,
    movers: Movers,
    terms: &'a [Term],
}

impl<'a, const N: usize> PricedState<'a, N> {
    pub fn new(state: &'a mut State, terms: &'a [Term]) -> Self {
        let (placement, model) = (&state.placement, state.model());
        let lanes = |rest, value: &dyn Fn(&Term) -> f32| Lanes::from_fn(terms.len(), rest, |lane| value(&terms[lane]));
        let prices = lanes(0.0, &|term| term.price);
        let is_transient = |term: &Term| term.resource().is_some_and(|resource| model.transient.contains(&resource));
        let mut movers = Movers::new(model.workloads.len());
        let mut items = Vec::new();
        for (replica, &spot) in placement.spots.entries() {
            let (origin, row) = (placement.origin(replica), placement.row(replica));
            if placement.has_moved(replica, spot) {
                movers.count(row.workload, true);
            }
            let is_plain = spot.active && spot.size == row.size && origin.active == origin.is_placed();
            if is_plain && placement.may_move(replica) {
                let cost = to_f64(model.cost_of_moving(placement.partition(replica))) / to_f64(ONE);
                items.push(Item {
                    size: lanes(0.0, &|term| term.size(|resource| placement.footprint(replica, spot).of(resource))),
                    bin: spot.host.0,
                    home: if origin.active { origin.host.0 } else { HOMELESS },
                    move_price: 0.0,
                    // Even a move that has no price is not made for nothing.
                    base_price: (cost * model.policy.prices.move_cost).clamp(1e-4, 1e18) as f32,
                    workload: row.workload,
                    replica,
                    index_in_bin: 0,
                });
            }
        }
        items.sort_by(|left, right| bulk(right.size, prices).total_cmp(&bulk(left.size, prices)));
        let empty = Bin { over: Lanes::ZERO, excess: Lanes::ZERO, weight: Lanes::ZERO, cost: 0.0 };
        let mut priced_state = Self {
            bins: vec![empty; model.hosts.len()],
            contents: vec![Vec::new(); model.hosts.len()],
            draft: SmallVec::new(),
            transient_part: lanes(1.0, &|term| f32::from(!is_transient(term))),
            limits: model.limit.clone(),
            items,
            prices,
            movers,
            terms,
            state,
        };
        for index in 0..priced_state.items.len() {
            let item = priced_state.items[index];
            priced_state.items[index].move_price = priced_state.move_price(&item, item.bin);
            priced_state.items[index].index_in_bin = priced_state.contents[item.bin as usize].len() as u32;
            priced_state.contents[item.bin as usize].push(index as u32);
        }
        priced_state.relax_overloaded();
        priced_state.read_loads();
        priced_state
    }

    /// The load of each host, with what the replicas that have left it keep there.
    fn taken(&self) -> Grid<HostId, Amount> {
        let (placement, model) = (&self.state.placement, self.state.model());
        let mut taken = placement.load.clone();
        let spots = placement.spots.entries().filter(|_| !model.transient.is_empty());
        for (replica, _) in spots.filter(|&(replica, &spot)| placement.has_moved(replica, spot)) {
            let origin = placement.origin(replica);
            model
                .transient
                .iter()
                .for_each(|&resource| taken[origin.host][resource] += model.sizes[origin.size][resource]);
        }
        taken
    }

    /// What repairs could not mend is not the walk's to mend.
    fn relax_overloaded(&mut self) {
        let taken = self.taken();
        for host in self.state.model().hosts.ids() {
            self.limits[host].iter_mut().zip(&taken[host]).for_each(|(limit, &taken)| *limit = taken.max(*limit));
        }
    }

    /// Reads every load from the state, so that rounding errors don't add up.
    pub fn read_loads(&mut self) {
        let (taken, placement, terms) = (self.taken(), &self.state.placement, self.terms);
        for host in placement.model.hosts.ids() {
            let excess = |term: &Term| {
                let beyond = |resource: usize| to_f64(taken[host][resource] - self.limits[host][resource]);
                term.resource().map_or(FAR_BELOW, |resource| term.scaled(beyond(resource)))
            };
            let over = |lane: usize| terms[lane].over(&placement.model, host, &placement.load[host]);
            let bin = &mut self.bins[host.0 as usize];
            bin.over = Lanes::from_fn(terms.len(), FAR_BELOW, over);
            bin.excess = Lanes::from_fn(terms.len(), FAR_BELOW, |lane| excess(&terms[lane]));
        }
        self.reweigh(|bin| bin.weight);
    }

    pub fn reweigh(&mut self, weight: impl Fn(&Bin<N>) -> Lanes<N>) {
        for bin in 0..self.bins.len() {
            self.bins[bin].weight = weight(&self.bins[bin]);
            self.bins[bin].cost = self.cost(bin as u32, Lanes::ZERO, Lanes::ZERO);
        }
    }

    /// What a bin would cost with more load, and more of its room taken.
    #[inline]
    fn cost(&self, bin: u32, load: Lanes<N>, room: Lanes<N>) -> f32 {
        let bin = &self.bins[bin as usize];
        ((bin.over + load).max(Lanes::ZERO) * self.prices + (bin.excess + room).max(Lanes::ZERO) * bin.weight).sum()
    }

    /// The room that an item takes by coming to a bin.
    #[inline]
    fn room(&self, item: &Item<N>, bin: u32) -> Lanes<N> {
        if bin == item.home { item.size * self.transient_part } else { item.size }
    }

    /// How much a bin's cost would rise if an item came.
    #[inline]
    pub fn arrival(&self, item: &Item<N>, bin: u32) -> f32 {
        self.cost(bin, item.size, self.room(item, bin)) - self.bins[bin as usize].cost
    }

    /// How much the cost would rise if an item were nowhere.
    #[inline]
    pub fn departure(&self, item: &Item<N>) -> f32 {
        self.cost(item.bin, -item.size, -self.room(item, item.bin))
            - self.bins[item.bin as usize].cost
            - item.move_price
    }

    /// How much the cost of an item's bin would rise if another took its place.
    #[inline]
    pub fn replacement(&self, item: &Item<N>, other: &Item<N>) -> f32 {
        let room = self.room(other, item.bin) - self.room(item, item.bin);
        self.cost(item.bin, other.size - item.size, room) - self.bins[item.bin as usize].cost - item.move_price
    }

    /// What it costs for an item to be in a bin.
    #[inline]
    pub fn move_price(&self, item: &Item<N>, bin: u32) -> f32 {
        if bin == item.home || item.home == HOMELESS {
            return 0.0;
        }
        let model = self.state.model();
        item.base_price + model.price_table.route(model, HostId(item.home), HostId(bin)) as f32
    }

    /// Whether the rules, room aside, would let an item go to a bin if nothing else changed.
    #[inline]
    pub fn is_welcome(&self, (item, bin): Leg) -> bool {
        let (replica, to) = self.spot((item, bin));
        self.state.rules.penalty_of(&self.state.placement, replica, to, |kind| kind.tier != Tier::Room).is_some()
    }

    #[inline]
    fn spot(&self, (item, bin): Leg) -> (ReplicaId, Spot) {
        let replica = self.items[item as usize].replica;
        (replica, self.state.spot(replica).on(HostId(bin)))
    }

    /// Moves an item on the priced state alone, and returns the rise in the price of the busiest workload.
    pub fn shift(&mut self, (item, to): Leg) -> f32 {
        let most = self.movers.most() as f32;
        self.draft.push((item, self.items[item as usize].bin));
        self.assign(item, to);
        (self.movers.most() as f32 - most) * self.state.model().policy.prices.busiest_workload as f32
    }

    fn assign(&mut self, index: u32, to: u32) {
        let item = self.items[index as usize];
        for (bin, load, room) in
            [(item.bin, -item.size, -self.room(&item, item.bin)), (to, item.size, self.room(&item, to))]
        {
            let cost = self.cost(bin, load, room);
            let bin = &mut self.bins[bin as usize];
            (bin.over, bin.excess, bin.cost) = (bin.over + load, bin.excess + room, cost);
        }
        if item.home == item.bin || item.home == to {
            self.movers.count(item.workload, item.home == item.bin);
        }
        let left = &mut self.contents[item.bin as usize];
        left.swap_remove(item.index_in_bin as usize);
        if let Some(&shifted) = left.get(item.index_in_bin as usize) {
            self.items[shifted as usize].index_in_bin = item.index_in_bin;
        }
        let (move_price, index_in_bin) = (self.move_price(&item, to), self.contents[to as usize].len() as u32);
        self.items[index as usize] = Item { bin: to, move_price, index_in_bin, ..item };
        self.contents[to as usize].push(index);
    }

    pub fn discard_draft(&mut self) {
        while let Some((item, from)) = self.draft.pop() {
            self.assign(item, from);
        }
    }

    /// Makes the draft's shifts on the state, unless a rule minds. With `may_overfill`, room doesn't count as one.
    pub fn commit(&mut self, may_overfill: bool) {
        let (mark, before) = (self.state.mark(), self.state.score());
        let mut is_plausible = true;
        for &(item, _) in &self.draft {
            let (replica, to) = self.spot((item, self.items[item as usize].bin));
            let placement = &self.state.placement;
            // Each copy that was found keeps its own id.
            is_plausible &= placement.siblings(replica).all(|sibling| placement.origin(sibling).host != to.host);
            self.state.set(replica, to);
        }
        let after = self.state.score();
        let overfills = after.overfilled > before.overfilled || after.overload > before.overload;
        let is_made = is_plausible && after.rules() <= before.rules() && (may_overfill || !overfills);
        if is_made {
            self.draft.clear();
        } else {
            self.state.rollback(mark);
            self.discard_draft();
        }
    }

    /// The state's score, with the cost counted from scratch.
    pub fn exact_score(&mut self) -> Score {
        self.state.track_goal();
        let score = self.state.score();
        self.state.goal_tracker = GoalTracker::idle(&self.state.placement);
        score
    }

    /// Puts each item in its bin of an earlier moment.
    pub fn restore(&mut self, bins: &[u32]) {
        for leg @ (item, bin) in (0..).zip(bins.iter().copied()) {
            if self.items[item as usize].bin != bin {
                let (replica, to) = self.spot(leg);
                self.state.set(replica, to);
                self.assign(item, bin);
            }
        }
        self.read_loads();
    }
}

/// The most that an item's load can change the cost by.
pub(super) fn bulk<const N: usize>(size: Lanes<N>, prices: Lanes<N>) -> f32 {
    (size.max(-size) * prices).sum()
}
