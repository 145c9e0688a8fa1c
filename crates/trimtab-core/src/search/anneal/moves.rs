//! The kinds of move. Each looks at a handful of candidates, and proposes the best with its change in cost.

use std::hint::select_unpredictable;

use super::flat_state::{FlatState, Item, NONE};
use super::lanes::Lanes;
use crate::model::{Amount, to_f64};
use crate::search::rng::Rng;

/// How many candidates a proposal looks at.
const GLANCE: usize = 8;
/// The most items that make way for one.
const MOST_EJECTED: usize = 5;
/// What changing a leader costs, beside a move's 1.
const LEAD_COST: f32 = 0.05;

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// An item to a bin.
    Move(u32, u32),
    /// An item to a bin, and one of that bin's on to another.
    Chain([(u32, u32); 2]),
    /// An item to a bin, and a few of that bin's the other way: so many legs in all.
    Eject([(u32, u32); MOST_EJECTED + 1], usize),
    /// The lead from one item to another.
    Lead(u32, u32),
}

pub(super) type Proposal = Option<(f32, Change)>;

/// The candidate with the lowest cost, unless all are [`RULED_OUT`]. Which one wins can't be predicted, so this
/// doesn't branch on it.
#[inline(always)]
fn cheapest(candidates: impl Iterator<Item = u32>, cost: impl Fn(u32) -> f32) -> Option<(f32, u32)> {
    let (mut least, mut best) = (RULED_OUT, NONE);
    for candidate in candidates {
        let cost = cost(candidate);
        best = select_unpredictable(cost < least, candidate, best);
        least = if cost < least { cost } else { least };
    }
    (best != NONE).then_some((least, best))
}

const RULED_OUT: f32 = f32::INFINITY;

pub(super) struct Proposer<'a, 'b, const N: usize> {
    pub flat_state: &'a FlatState<'b, N>,
    pub rng: &'a mut Rng,
    /// What a unit of move cost weighs against the penalties.
    pub price: f32,
}

impl<const N: usize> Proposer<'_, '_, N> {
    /// A change that might bring a bin into range.
    #[inline]
    pub fn mend(&mut self, bin: u32) -> Proposal {
        if self.draws_ejection() {
            let other = self.rng.below(self.flat_state.bins.len()) as u32;
            let (from, to) = if self.rng.below(2) == 0 { (bin, other) } else { (other, bin) };
            let item = self.resident(from)?;
            return self.eject(item, to);
        }
        match self.rng.below(if self.flat_state.led.is_empty() { 12 } else { 16 }) {
            0..3 => self.push(bin),
            3..5 => self.pull(bin),
            5..11 => self.resident(bin).and_then(|item| self.swap(item)),
            11 => self.resident(bin).and_then(|item| self.exchange(item)),
            _ => self.lead(bin),
        }
    }

    /// A change that might save a move, or open the way to.
    #[inline]
    pub fn economise(&mut self) -> Proposal {
        let mut item = self.rng.pick(&self.flat_state.loose.members)?;
        // Where every bin costs the same, there is no move to save, and only room to make.
        for _ in 0..2 {
            if self.home(item).is_none() {
                item = self.rng.pick(&self.flat_state.loose.members)?;
            }
        }
        if self.draws_ejection() {
            let to = self.home(item).unwrap_or_else(|| self.rng.below(self.flat_state.bins.len()) as u32);
            return self.eject(item, to);
        }
        match self.rng.below(if self.flat_state.led.is_empty() { 13 } else { 15 }) {
            0..2 => self.go_home(item),
            2..5 => self.exchange(item),
            5..8 => self.refill(item),
            8 => self.redirect(item),
            9..13 => self.swap(item),
            _ => {
                let bin = self.rng.below(self.flat_state.bins.len()) as u32;
                self.lead(bin)
            }
        }
    }

    /// An ejection takes as long as several other trials. Among many bins, simpler moves do as well.
    #[inline]
    fn draws_ejection(&mut self) -> bool {
        const TRIALS_PER_EJECTION: usize = 8;
        const FEW_BINS: usize = 200;
        self.flat_state.bins.len() <= FEW_BINS && self.rng.below(TRIALS_PER_EJECTION) == 0
    }

    #[inline]
    fn size(&self, item: u32) -> Lanes<N> {
        self.flat_state.items[item as usize].size
    }

    #[inline]
    fn bin(&self, item: u32) -> u32 {
        self.flat_state.items[item as usize].bin
    }

    /// The change in move cost if an item went to a bin.
    #[inline]
    fn move_price(&self, item: u32, to: u32) -> f32 {
        self.price * self.flat_state.items[item as usize].move_price_to(to)
    }

    /// One of a bin's items, more often one that is away from home.
    #[inline]
    fn resident(&mut self, bin: u32) -> Option<u32> {
        let contents = &self.flat_state.contents[bin as usize];
        let mut item = self.rng.pick(contents)?;
        for _ in 0..GLANCE {
            if self.flat_state.items[item as usize].home != bin {
                break;
            }
            item = self.rng.pick(contents)?;
        }
        Some(item)
    }

    /// The cheapest of a run of items from anywhere: loose ones, or any. A run costs one draw, and lies together
    /// in memory.
    #[inline(always)]
    fn cheapest_moved(&mut self, cost: impl Fn(&Item<N>) -> f32) -> Option<(f32, u32)> {
        let (items, loose) = (&self.flat_state.items, &self.flat_state.loose.members);
        let cost = |item: u32| cost(&items[item as usize]);
        if !loose.is_empty() && self.rng.below(4) > 0 {
            cheapest(loose[self.run(loose.len(), 2 * GLANCE)].iter().copied(), cost)
        } else {
            cheapest(self.run(items.len(), 2 * GLANCE).map(|item| item as u32), cost)
        }
    }

    /// About `length` neighbours among `count`, each as likely as any other to be one of them.
    #[inline(always)]
    fn run(&mut self, count: usize, length: usize) -> std::ops::Range<usize> {
        if count <= length {
            return 0..count;
        }
        let end = 1 + self.rng.below(count + length - 1);
        end.saturating_sub(length)..end.min(count)
    }

    /// The best bin for an item among a few, and what its arrival there would cost.
    #[inline]
    fn destination(&mut self, item: u32, barred: u32) -> Option<(f32, u32)> {
        let (flat_state, price, item) = (self.flat_state, self.price, self.flat_state.items[item as usize]);
        let cost = |bin| match bin == item.bin || bin == barred {
            true => RULED_OUT,
            false => flat_state.rise(bin, item.size) + price * item.cost_in(bin),
        };
        let near = cheapest(self.run(flat_state.bins.len(), 2 * GLANCE).map(|bin| bin as u32), cost);
        let needy = cheapest(self.rng.pick(&flat_state.troubled.members).into_iter(), cost);
        let (cost, bin) =
            near.into_iter().chain(needy).reduce(|near, needy| if needy.0 < near.0 { needy } else { near })?;
        Some((cost - price * item.cost_in(item.bin), bin))
    }

    #[inline]
    fn redirect(&mut self, item: u32) -> Proposal {
        let (arrival, to) = self.destination(item, NONE)?;
        Some((self.flat_state.rise(self.bin(item), -self.size(item)) + arrival, Change::Move(item, to)))
    }

    /// What it adds to the move cost to send an item anywhere but home.
    #[inline(always)]
    fn move_price_away(&self, item: &Item<N>) -> f32 {
        self.price * (item.cost - item.cost_in(item.bin))
    }

    fn push(&mut self, bin: u32) -> Proposal {
        let (flat_state, contents) = (self.flat_state, &self.flat_state.contents[bin as usize]);
        let run = contents[self.run(contents.len(), GLANCE)].iter().copied();
        let (_, item) = cheapest(run, |item| {
            flat_state.rise(bin, -self.size(item)) + self.move_price_away(&flat_state.items[item as usize])
        })?;
        self.redirect(item)
    }

    fn pull(&mut self, bin: u32) -> Proposal {
        let (flat_state, price) = (self.flat_state, self.price);
        let (cost, item) = self.cheapest_moved(|item| match item.bin == bin {
            true => RULED_OUT,
            false => flat_state.rises((bin, item.size), (item.bin, -item.size)) + price * item.move_price_to(bin),
        })?;
        Some((cost, Change::Move(item, bin)))
    }

    fn swap(&mut self, own: u32) -> Proposal {
        let (flat_state, price, item) = (self.flat_state, self.price, self.flat_state.items[own as usize]);
        let cost = |other: &Item<N>| {
            let (difference, move_prices) =
                (other.size - item.size, item.move_price_to(other.bin) + other.move_price_to(item.bin));
            let cost = flat_state.rises((item.bin, difference), (other.bin, -difference)) + price * move_prices;
            if other.bin == item.bin { RULED_OUT } else { cost }
        };
        let (order, spans) = &flat_state.by_workload;
        // A swap within a workload leaves it as even as it was, which few others do.
        let (cost, other) = match spans.get(own as usize).filter(|_| self.rng.below(2) == 0) {
            Some(span) => {
                let alike = &order[span.start as usize..span.end as usize];
                let run = alike[self.run(alike.len(), 2 * GLANCE)].iter().copied();
                cheapest(run, |other| cost(&flat_state.items[other as usize]))?
            }
            None => self.cheapest_moved(cost)?,
        };
        Some((cost, Change::Chain([(own, self.bin(other)), (other, item.bin)])))
    }

    fn home(&self, item: u32) -> Option<u32> {
        let item = &self.flat_state.items[item as usize];
        (item.home != NONE && item.home != item.bin).then_some(item.home)
    }

    fn go_home(&mut self, item: u32) -> Proposal {
        let (home, size) = (self.home(item)?, self.size(item));
        Some((
            self.flat_state.rises((self.bin(item), -size), (home, size)) + self.move_price(item, home),
            Change::Move(item, home),
        ))
    }

    /// An item goes home, and another leaves in its stead: for the same bin, or for a better one.
    fn exchange(&mut self, item: u32) -> Proposal {
        let Some(home) = self.home(item) else { return self.swap(item) };
        let (flat_state, size, away, return_cost) =
            (self.flat_state, self.size(item), self.bin(item), self.move_price(item, home));
        let contents = &flat_state.contents[home as usize];
        let others = contents[self.run(contents.len(), 3 * GLANCE)].iter().copied();
        if self.rng.below(2) == 0 {
            let (cost, other) = cheapest(others, |other| {
                let other = &flat_state.items[other as usize];
                flat_state.rises((home, size - other.size), (away, other.size - size))
                    + self.price * other.move_price_to(away)
            })?;
            return Some((cost + return_cost, Change::Chain([(item, home), (other, away)])));
        }
        let at_home = |other: u32| flat_state.rise(home, size - flat_state.items[other as usize].size);
        let (_, other) =
            cheapest(others, |other| at_home(other) + self.move_price_away(&flat_state.items[other as usize]))?;
        let (arrival, to) = self.destination(other, away)?;
        Some((
            flat_state.rise(away, -size) + return_cost + at_home(other) + arrival,
            Change::Chain([(item, home), (other, to)]),
        ))
    }

    /// An item goes home, and one from anywhere else takes its place.
    fn refill(&mut self, own: u32) -> Proposal {
        let Some(home) = self.home(own) else { return self.swap(own) };
        let (flat_state, price, item) = (self.flat_state, self.price, self.flat_state.items[own as usize]);
        let return_cost = flat_state.rise(home, item.size) + self.move_price(own, home);
        let (cost, other) = self.cheapest_moved(|other| {
            let cost = flat_state.rises((item.bin, other.size - item.size), (other.bin, -other.size))
                + price * other.move_price_to(item.bin);
            if other.bin == item.bin || other.bin == home { RULED_OUT } else { cost }
        })?;
        Some((cost + return_cost, Change::Chain([(own, home), (other, item.bin)])))
    }

    /// An item goes to a bin whatever that costs, and others go the other way for as long as that is a gain.
    fn eject(&mut self, item: u32, to: u32) -> Proposal {
        let (flat_state, from) = (self.flat_state, self.bin(item));
        if from == to {
            return None;
        }
        let (mut legs, mut count) = ([(item, to); MOST_EJECTED + 1], 1);
        let (mut shifted, mut move_prices) = (self.size(item), self.move_price(item, to));
        let mut cost = flat_state.rises((to, shifted), (from, -shifted)) + move_prices;
        let contents = &flat_state.contents[to as usize];
        let others = &contents[self.run(contents.len(), 3 * GLANCE)];
        while count < legs.len() {
            let staying = others.iter().copied().filter(|&other| !legs[1..count].contains(&(other, from)));
            let next = cheapest(staying, |other| {
                let shifted = shifted - self.size(other);
                flat_state.rises((to, shifted), (from, -shifted)) + move_prices + self.move_price(other, from)
            });
            let Some((lower, other)) = next.filter(|&(lower, _)| lower < cost) else { break };
            (cost, legs[count], count) = (lower, (other, from), count + 1);
            (shifted, move_prices) = (shifted - self.size(other), move_prices + self.move_price(other, from));
        }
        Some((cost, Change::Eject(legs, count)))
    }

    /// A leader on the bin hands over, or a follower on it takes over.
    fn lead(&mut self, bin: u32) -> Proposal {
        let (flat_state, placement) = (self.flat_state, &self.flat_state.state.placement);
        let own = self.rng.pick(&flat_state.contents[bin as usize])?;
        let replica = flat_state.items[own as usize].replica;
        let spot = placement.spots[replica];
        flat_state.led.get(&replica)?;
        let extra = flat_state.size(replica, spot.leading(true)) - flat_state.size(replica, spot.leading(false));
        let partners = placement.siblings(replica).filter(|&sibling| spot.leads || placement.spots[sibling].leads);
        let roles = |other| if spot.leads { (own, other) } else { (other, own) };
        let (cost, other) = cheapest(partners.filter_map(|sibling| flat_state.led.get(&sibling).copied()), |other| {
            let (from, to) = roles(other);
            let is_original = |item: u32| f32::from(placement.origin(flat_state.items[item as usize].replica).leads);
            let move_price = self.price * LEAD_COST * (is_original(from) - is_original(to));
            flat_state.rises((self.bin(from), -extra), (self.bin(to), extra)) + move_price
        })?;
        let (from, to) = roles(other);
        Some((cost, Change::Lead(from, to)))
    }
}

impl<const N: usize> FlatState<'_, N> {
    /// Makes a change unless a rule minds. With `may_overfill`, capacity alone doesn't count as one.
    pub(super) fn make(&mut self, change: Change, may_overfill: bool) -> bool {
        let (mark, before) = (self.state.mark(), self.state.score());
        let legs = match &change {
            Change::Move(item, to) => &[(*item, *to)][..],
            Change::Chain(legs) => legs,
            Change::Eject(legs, count) => &legs[..*count],
            Change::Lead(..) => &[],
        };
        // Under a cap that is spent, most proposals end here. The state would say the same, but only after making them.
        if self.state.allowance.move_cost < Amount::MAX {
            let price: f32 = legs.iter().map(|&(item, to)| self.items[item as usize].move_price_to(to)).sum();
            if 0.99 * f64::from(price)
                > to_f64(self.state.allowance.move_cost - before.move_cost) * self.per_cost + 1e-3
            {
                return false;
            }
        }
        let mut spots = smallvec::SmallVec::<[_; 2]>::new();
        for &(item, to) in legs {
            let (replica, host) = (self.items[item as usize].replica, self.hosts[to as usize]);
            spots.push((replica, self.state.spot(replica).on(host)));
            for &companion in self.companions.get(&replica).into_iter().flatten() {
                spots.push((companion, self.state.spot(companion).on(host)));
            }
        }
        if !spots.iter().all(|&(replica, to)| self.state.is_plausible(replica, to)) {
            return false;
        }
        self.state.set_all(&spots);
        if let Change::Lead(_, successor) = change {
            self.state.lead(self.items[successor as usize].replica);
        }
        let after = self.state.score();
        let overfills = after.overfilled > before.overfilled || after.overload > before.overload;
        if after.rules() > before.rules() || (overfills && !may_overfill) {
            self.state.rollback(mark);
            return false;
        }
        for &(item, to) in legs {
            let from = self.items[item as usize].bin;
            self.record_move(item, to);
            self.read_load(from);
            self.read_load(to);
        }
        if let Change::Lead(from, to) = change {
            for item in [from as usize, to as usize] {
                let replica = self.items[item].replica;
                self.items[item].size = self.size(replica, self.state.spot(replica));
                self.read_load(self.items[item].bin);
            }
        }
        true
    }
}
