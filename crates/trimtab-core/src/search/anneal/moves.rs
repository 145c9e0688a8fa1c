//! The kinds of move. Each looks at a handful of candidates, and proposes the best with its change in cost.

use super::board::{Board, NONE};
use super::lanes::Lanes;
use crate::search::dice::Dice;
use crate::state::Spot;

/// How many candidates a proposal looks at.
const GLANCE: usize = 8;
/// What changing a leader costs, beside a move's 1.
const LEAD_COST: f32 = 0.05;

#[derive(Clone, Copy)]
pub(super) enum Change {
    /// An item to a bin.
    Move(u32, u32),
    /// An item to a bin, and one of that bin's on to another.
    Chain([(u32, u32); 2]),
    /// The lead from one item to another.
    Lead(u32, u32),
}

pub(super) type Proposal = Option<(f32, Change)>;

/// The candidate with the lowest cost.
#[inline]
fn cheapest<T>(candidates: impl Iterator<Item = (f32, T)>) -> Option<(f32, T)> {
    candidates.reduce(|best, next| if next.0 < best.0 { next } else { best })
}

pub(super) struct Proposer<'a, 'b, const N: usize> {
    pub board: &'a Board<'b, N>,
    pub dice: &'a mut Dice,
    /// What a unit of move cost weighs against the penalties.
    pub price: f32,
}

impl<const N: usize> Proposer<'_, '_, N> {
    /// A change that might bring a bin into range.
    #[inline]
    pub fn mend(&mut self, bin: u32) -> Proposal {
        match self.dice.below(if self.board.led.is_empty() { 8 } else { 11 }) {
            0 | 1 => self.push(bin),
            2 | 3 => self.pull(bin),
            4..=6 => self.resident(bin).and_then(|item| self.swap(item)),
            7 => self.resident(bin).and_then(|item| self.exchange(item)),
            _ => self.lead(bin),
        }
    }

    /// A change that might save a move, or open the way to.
    #[inline]
    pub fn economise(&mut self) -> Proposal {
        let item = self.dice.pick(&self.board.loose.members)?;
        match self.dice.below(if self.board.led.is_empty() { 8 } else { 9 }) {
            0 => self.go_home(item),
            1 | 2 => self.exchange(item),
            3 => self.refill(item),
            4 => self.redirect(item),
            5..=7 => self.swap(item),
            _ => {
                let bin = self.dice.below(self.board.bins.len()) as u32;
                self.lead(bin)
            }
        }
    }

    #[inline]
    fn size(&self, item: u32) -> Lanes<N> {
        self.board.items[item as usize].size
    }

    #[inline]
    fn bin(&self, item: u32) -> u32 {
        self.board.items[item as usize].bin
    }

    /// The change in move cost if an item went to a bin.
    #[inline]
    fn fare(&self, item: u32, to: u32) -> f32 {
        let item = &self.board.items[item as usize];
        self.price * (item.cost_in(to) - item.cost_in(item.bin))
    }

    /// One of a bin's items, more often one that is away from home.
    #[inline]
    fn resident(&mut self, bin: u32) -> Option<u32> {
        let contents = &self.board.contents[bin as usize];
        let mut item = self.dice.pick(contents)?;
        for _ in 0..GLANCE {
            if self.board.items[item as usize].home != bin {
                break;
            }
            item = self.dice.pick(contents)?;
        }
        Some(item)
    }

    /// A run of items from anywhere: loose ones, or any. A run costs one draw, and lies together in memory.
    #[inline]
    fn strangers(&mut self) -> impl Iterator<Item = u32> + use<'_, N> {
        let loose = &self.board.loose.members;
        let are_loose = !loose.is_empty() && self.dice.below(4) > 0;
        let count = if are_loose { loose.len() } else { self.board.items.len() };
        let start = self.dice.below(count.saturating_sub(GLANCE).max(1));
        (start..count.min(start + 2 * GLANCE)).map(move |index| if are_loose { loose[index] } else { index as u32 })
    }

    /// The best bin for an item among a few, and what its arrival there would cost.
    #[inline]
    fn destination(&mut self, item: u32, barred: u32) -> Option<(f32, u32)> {
        let (size, from, count) = (self.size(item), self.bin(item), self.board.bins.len());
        let start = self.dice.below(count + GLANCE);
        let run = start.saturating_sub(GLANCE) as u32..(start + GLANCE).min(count) as u32;
        let needy = self.dice.pick(&self.board.troubled.members);
        let bins = run.chain(needy).filter(|&bin| bin != from && bin != barred);
        cheapest(bins.map(|bin| (self.board.rise(bin, size) + self.fare(item, bin), bin)))
    }

    #[inline]
    fn redirect(&mut self, item: u32) -> Proposal {
        let (arrival, to) = self.destination(item, NONE)?;
        Some((self.board.rise(self.bin(item), -self.size(item)) + arrival, Change::Move(item, to)))
    }

    fn push(&mut self, bin: u32) -> Proposal {
        let contents = &self.board.contents[bin as usize];
        let start = self.dice.below(contents.len() + GLANCE / 2);
        let run = &contents[start.saturating_sub(GLANCE / 2)..contents.len().min(start + GLANCE / 2)];
        let (_, item) = cheapest(
            run.iter().map(|&item| (self.board.rise(bin, -self.size(item)) + self.fare(item, NONE - 1), item)),
        )?;
        self.redirect(item)
    }

    fn pull(&mut self, bin: u32) -> Proposal {
        let (board, price) = (self.board, self.price);
        let candidates =
            self.strangers().map(|item| (item, &board.items[item as usize])).filter(|(_, item)| item.bin != bin);
        cheapest(candidates.map(|(index, item)| {
            let fare = price * (item.cost_in(bin) - item.cost_in(item.bin));
            (board.rise(bin, item.size) + board.rise(item.bin, -item.size) + fare, Change::Move(index, bin))
        }))
    }

    fn swap(&mut self, own: u32) -> Proposal {
        let (board, price, item) = (self.board, self.price, self.board.items[own as usize]);
        let candidates = self
            .strangers()
            .map(|other| (other, &board.items[other as usize]))
            .filter(|(_, other)| other.bin != item.bin);
        let (cost, (index, to)) = cheapest(candidates.map(|(index, other)| {
            let fares =
                item.cost_in(other.bin) - item.cost_in(item.bin) + other.cost_in(item.bin) - other.cost_in(other.bin);
            let difference = other.size - item.size;
            (board.rise(item.bin, difference) + board.rise(other.bin, -difference) + price * fares, (index, other.bin))
        }))?;
        Some((cost, Change::Chain([(own, to), (index, item.bin)])))
    }

    fn home(&self, item: u32) -> Option<u32> {
        let item = &self.board.items[item as usize];
        (item.home != NONE && item.home != item.bin).then_some(item.home)
    }

    fn go_home(&mut self, item: u32) -> Proposal {
        let (home, size) = (self.home(item)?, self.size(item));
        Some((
            self.board.rise(self.bin(item), -size) + self.board.rise(home, size) + self.fare(item, home),
            Change::Move(item, home),
        ))
    }

    /// An item goes home, and another leaves in its stead: for the same bin, or for a better one.
    fn exchange(&mut self, item: u32) -> Proposal {
        let Some(home) = self.home(item) else { return self.swap(item) };
        let (size, away, homecoming) = (self.size(item), self.bin(item), self.fare(item, home));
        let contents = &self.board.contents[home as usize];
        let start = self.dice.below(contents.len().saturating_sub(3 * GLANCE).max(1));
        let others = contents[start..].iter().take(4 * GLANCE).copied();
        let board = self.board;
        let at_home = |other: u32| board.rise(home, size - board.items[other as usize].size);
        if self.dice.below(2) == 0 {
            let total =
                |other| at_home(other) + self.board.rise(away, self.size(other) - size) + self.fare(other, away);
            let (cost, other) = cheapest(others.map(|other| (total(other), other)))?;
            return Some((cost + homecoming, Change::Chain([(item, home), (other, away)])));
        }
        let (_, other) = cheapest(others.map(|other| (at_home(other) + self.fare(other, away), other)))?;
        let at_home = at_home(other);
        let (arrival, to) = self.destination(other, away)?;
        Some((
            self.board.rise(away, -size) + homecoming + at_home + arrival,
            Change::Chain([(item, home), (other, to)]),
        ))
    }

    /// An item goes home, and one from anywhere else takes its place.
    fn refill(&mut self, own: u32) -> Proposal {
        let Some(home) = self.home(own) else { return self.swap(own) };
        let (board, price, item) = (self.board, self.price, self.board.items[own as usize]);
        let homecoming = board.rise(home, item.size) + self.fare(own, home);
        let candidates = self.strangers().map(|other| (other, &board.items[other as usize]));
        let (cost, other) = cheapest(candidates.filter(|(_, other)| other.bin != item.bin && other.bin != home).map(
            |(index, other)| {
                let fare = price * (other.cost_in(item.bin) - other.cost_in(other.bin));
                (board.rise(item.bin, other.size - item.size) + board.rise(other.bin, -other.size) + fare, index)
            },
        ))?;
        Some((cost + homecoming, Change::Chain([(own, home), (other, item.bin)])))
    }

    /// A leader on the bin hands over, or a follower on it takes over.
    fn lead(&mut self, bin: u32) -> Proposal {
        let (board, placement) = (self.board, &self.board.state.placement);
        let own = self.dice.pick(&board.contents[bin as usize])?;
        let replica = board.items[own as usize].replica;
        let spot = placement.spots[replica];
        board.led.get(&replica)?;
        let extra = board.size(replica, spot.leading(true)) - board.size(replica, spot.leading(false));
        let partners = placement.siblings(replica).filter(|&sibling| spot.leads || placement.spots[sibling].leads);
        cheapest(partners.filter_map(|sibling| board.led.get(&sibling)).map(|&other| {
            let (from, to) = if spot.leads { (own, other) } else { (other, own) };
            let is_original = |item: u32| f32::from(placement.origin(board.items[item as usize].replica).leads);
            let fare = self.price * LEAD_COST * (is_original(from) - is_original(to));
            (board.rise(self.bin(from), -extra) + board.rise(self.bin(to), extra) + fare, Change::Lead(from, to))
        }))
    }
}

impl<const N: usize> Board<'_, N> {
    /// Makes a change unless a rule minds. With `may_overfill`, capacity alone doesn't count as one.
    pub(super) fn make(&mut self, change: Change, may_overfill: bool) -> bool {
        let (mark, before) = (self.state.mark(), self.state.score());
        let legs = match &change {
            Change::Move(item, to) => &[(*item, *to)][..],
            Change::Chain(legs) => legs,
            Change::Lead(..) => &[],
        };
        let spot_for = |&(item, to): &(u32, u32)| {
            let (replica, host) = (self.items[item as usize].replica, self.hosts[to as usize]);
            (replica, Spot { host, ..self.state.spot(replica) })
        };
        let spots: smallvec::SmallVec<[_; 2]> = legs.iter().map(spot_for).collect();
        if !spots.iter().all(|&(replica, to)| self.state.is_plausible(replica, to)) {
            return false;
        }
        self.state.set_all(&spots);
        if let Change::Lead(_, heir) = change {
            self.state.lead(self.items[heir as usize].replica);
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
