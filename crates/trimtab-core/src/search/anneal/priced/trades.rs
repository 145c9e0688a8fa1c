//! The kinds of trade. Each looks at a handful of candidates, and drafts the best if it costs less than `bar`.

use super::priced_state::{HOMELESS, Leg, PricedState};
use crate::search::rng::Rng;

/// How many candidates a trade looks at.
const GLANCE: usize = 12;
/// The most items that make way for one.
const MOST_EJECTED: usize = 12;
/// How far into a bin a rival is looked for.
const MOST_SEARCHED: usize = 128;

pub(super) struct TradeProposer<'a, 'b, const N: usize> {
    pub priced_state: &'a mut PricedState<'b, N>,
    pub rng: &'a mut Rng,
    pub bar: f32,
}

/// A run of up to `length` numbers below `count`. A run costs one draw, and lies together in memory.
#[inline]
fn run(rng: &mut Rng, count: usize, length: usize) -> impl Iterator<Item = usize> + Clone + use<> {
    let start = rng.below(count.max(1));
    (start..start + length.min(count)).map(move |index| if index < count { index } else { index - count })
}

impl<const N: usize> TradeProposer<'_, '_, N> {
    /// The cheapest of some bins for an item, with the rise in cost, if that is below `bar`.
    #[inline]
    fn best_bin(&self, item: u32, bins: impl Iterator<Item = u32>, mut bar: f32) -> Option<(f32, u32)> {
        let (priced_state, mut best) = (&*self.priced_state, None);
        let item = &priced_state.items[item as usize];
        let departure = priced_state.departure(item);
        for bin in bins.filter(|&bin| bin != item.bin && bin != HOMELESS) {
            // Move prices are never below 0, and are slower to look up.
            let rise = departure + priced_state.arrival(item, bin);
            if rise < bar && rise + priced_state.move_price(item, bin) < bar {
                (bar, best) = (rise + priced_state.move_price(item, bin), Some(bin));
            }
        }
        best.map(|bin| (bar, bin))
    }

    fn draft(&mut self, rise: f32, legs: &[Leg]) -> bool {
        legs.iter().fold(rise, |rise, &leg| rise + self.priced_state.shift(leg)) < self.bar
    }

    /// An item goes to another bin, or home.
    #[inline]
    pub fn shift(&mut self, item: u32) -> bool {
        let bins = run(self.rng, self.priced_state.bins.len(), GLANCE).map(|bin| bin as u32);
        let best = self.best_bin(item, bins.chain([self.priced_state.items[item as usize].home]), self.bar);
        let Some((rise, bin)) = best else { return false };
        if self.priced_state.is_welcome((item, bin)) {
            self.draft(rise, &[(item, bin)])
        } else {
            self.displace(item, bin, rise)
        }
    }

    /// An item takes a bin from one of its own workload, the likeliest to be in its way, which goes where it can.
    fn displace(&mut self, item: u32, bin: u32, rise: f32) -> bool {
        let (items, from) = (&self.priced_state.items, self.priced_state.items[item as usize].bin);
        let is_kin = |&other: &u32| items[other as usize].workload == items[item as usize].workload;
        let Some(rival) = self.priced_state.contents[bin as usize].iter().copied().take(MOST_SEARCHED).find(is_kin)
        else {
            return false;
        };
        let rise = rise + self.priced_state.shift((item, bin));
        let bins = run(self.rng, self.priced_state.bins.len(), GLANCE).map(|bin| bin as u32);
        let bins = bins.chain([from, self.priced_state.items[rival as usize].home]);
        let Some((onward, to)) = self.best_bin(rival, bins, self.bar - rise) else { return false };
        (to == from || self.priced_state.is_welcome((rival, to))) && self.draft(rise + onward, &[(rival, to)])
    }

    /// An item trades places with one of about its size.
    #[inline]
    pub fn swap_with_peer(&mut self, item: u32) -> bool {
        let (count, reach) = (self.priced_state.items.len(), 2 * GLANCE + item as usize);
        let start = (item as usize + self.rng.below(2 * reach))
            .saturating_sub(reach + GLANCE / 2)
            .min(count.saturating_sub(GLANCE));
        let best = self.best_partner(item, start as u32..count.min(start + GLANCE) as u32);
        self.swap(item, best)
    }

    /// An item trades places with one in some bin, often its home.
    #[inline]
    pub fn swap_into_bin(&mut self, item: u32) -> bool {
        let bin = self.other_bin(item);
        let indices = run(self.rng, self.priced_state.contents[bin as usize].len(), GLANCE);
        let best = self.best_partner(item, indices.map(|index| self.priced_state.contents[bin as usize][index]));
        self.swap(item, best)
    }

    #[inline]
    fn other_bin(&mut self, item: u32) -> u32 {
        let item = &self.priced_state.items[item as usize];
        let is_away = item.home != item.bin && item.home != HOMELESS;
        if is_away && self.rng.below(4) == 0 { item.home } else { self.rng.below(self.priced_state.bins.len()) as u32 }
    }

    #[inline]
    fn best_partner(&self, item: u32, others: impl Iterator<Item = u32>) -> Option<(f32, u32)> {
        let (priced_state, mut bar, mut best) = (&*self.priced_state, self.bar, None);
        let item = &priced_state.items[item as usize];
        for (index, other) in others.map(|index| (index, &priced_state.items[index as usize])) {
            let rise = priced_state.replacement(item, other) + priced_state.replacement(other, item);
            if rise < bar && other.bin != item.bin {
                let rise = rise + priced_state.move_price(item, other.bin) + priced_state.move_price(other, item.bin);
                if rise < bar {
                    (bar, best) = (rise, Some(index));
                }
            }
        }
        best.map(|other| (bar, other))
    }

    #[inline]
    fn swap(&mut self, item: u32, partner: Option<(f32, u32)>) -> bool {
        let Some((rise, other)) = partner else { return false };
        let (first, second) = (&self.priced_state.items[item as usize], &self.priced_state.items[other as usize]);
        let legs = [(item, second.bin), (other, first.bin)];
        // Two of one workload may each be welcome only once the other has gone.
        (first.workload == second.workload || legs.iter().all(|&leg| self.priced_state.is_welcome(leg)))
            && self.draft(rise, &legs)
    }

    /// An item goes to a bin whatever that costs, and others leave that bin for as long as that is a gain.
    pub fn eject(&mut self, item: u32) -> bool {
        let (from, to) = (self.priced_state.items[item as usize].bin, self.other_bin(item));
        let Some((mut rise, _)) = self.best_bin(item, [to].into_iter(), f32::MAX) else { return false };
        if !self.priced_state.is_welcome((item, to)) {
            return false;
        }
        rise += self.priced_state.shift((item, to));
        for _ in 0..MOST_EJECTED {
            let mut best = (0.0, None);
            let elsewhere = run(self.rng, self.priced_state.bins.len(), 2).map(|bin| bin as u32);
            for index in run(self.rng, self.priced_state.contents[to as usize].len(), 2 * GLANCE) {
                let other = self.priced_state.contents[to as usize][index];
                let bins = [from, self.priced_state.items[other as usize].home].into_iter().chain(elsewhere.clone());
                if other != item
                    && let Some((rise, bin)) = self.best_bin(other, bins, best.0)
                    && self.priced_state.is_welcome((other, bin))
                {
                    best = (rise, Some((other, bin)));
                }
            }
            let (gain, Some(leg)) = best else { break };
            rise += gain + self.priced_state.shift(leg);
        }
        rise < self.bar
    }
}
