//! Which trades are tried and taken, and when.
//!
//! A quick descent within the limits comes first, so that there is always a result. The long cooling may then
//! overfill hosts, at a weight that rises on each for as long as it does. It pauses a few times to mend, which raises
//! those weights until no host is overfilled. A last descent saves what moves it can.

use itertools::Itertools;

use super::priced_state::{PricedState, bulk};
use super::trades::TradeProposer;
use super::{Cooling, Length};
use crate::placement::Score;
use crate::search::anneal::lanes::Lanes;
use crate::search::anneal::schedule::{Acceptance, between};
use crate::search::rng::Rng;
use crate::state::Mark;

/// The weight, in average prices, at which nothing is worth overfilling a host.
const PROHIBITIVE: f32 = 1e7;

/// The first and last least weight.
const FLOORS: (f32, f32) = (1.0, 6.0);
/// The first and last temperature, as shares of what an average replica's load costs.
const HEAT: (f32, f32) = (0.3, 0.0003);
/// The temperature, in the same shares, at which a descent begins.
const DESCENT_HEAT: f32 = 0.001;
/// The shares of the whole at which the long cooling begins, pauses and ends.
const MILESTONES: [f32; 8] = [0.02, 0.33, 0.41, 0.48, 0.55, 0.63, 0.76, 0.9];

/// One part of a cooling.
#[derive(Clone, Copy)]
struct Stage {
    /// The share of the cooling that has gone when it ends.
    until: f32,
    /// The first and the last of each.
    temperatures: (f32, f32),
    floors: (f32, f32),
    room: Room,
}

/// What a stage does about the limits.
#[derive(Clone, Copy, PartialEq)]
enum Room {
    Kept,
    Overdrawn,
    /// The stage ends as soon as they hold.
    Mended,
}

pub(super) struct Walk<'a, const N: usize> {
    priced_state: PricedState<'a, N>,
    cooling: &'a Cooling<'a>,
    rng: Rng,
    trials: usize,
    start: Mark,
    /// The best feasible assignment so far, as each item's bin.
    best: (Score, Vec<u32>),
    overfilled: Vec<u32>,
    /// The price of an average replica's load in one lane.
    unit: f32,
}

impl<'a, const N: usize> Walk<'a, N> {
    pub fn new(mut priced_state: PricedState<'a, N>, cooling: &'a Cooling<'a>) -> Self {
        let best = (priced_state.exact_score(), priced_state.items.iter().map(|item| item.bin).collect());
        let priced = priced_state.prices.where_positive(1.0, 0.0).sum();
        let unit = (priced_state.prices.sum() / priced.max(1.0)).max(1e-3);
        let (start, rng) = (priced_state.state.mark(), Rng::new(cooling.seed));
        Self { priced_state, cooling, rng, trials: 0, start, best, overfilled: Vec::new(), unit }
    }

    pub fn run(mut self) {
        let items = &self.priced_state.items;
        if items.is_empty() || self.priced_state.bins.len() < 2 {
            return;
        }
        let mean = |sum: f64| (sum / items.len() as f64) as f32;
        let base_price = mean(items.iter().map(|item| f64::from(item.base_price)).sum());
        let size =
            mean(items.iter().map(|item| f64::from(bulk(item.size, self.priced_state.prices))).sum()).max(base_price);
        let (hot, cool) = (size * HEAT.0, size * HEAT.1);
        let descent = (size * DESCENT_HEAT, base_price.max(size * 1e-6).min(cool));
        let [first, .., last] = MILESTONES;
        self.descend(first, descent);
        self.priced_state.reweigh(|_| Lanes::ZERO);
        for (from, until) in MILESTONES.into_iter().tuple_windows() {
            let stretch = |ends| [from, until].map(|at| between(ends, (at - first) / (last - first))).into();
            let (temperatures, floors) = (stretch((hot, cool)), stretch(FLOORS));
            self.run_stage(Stage { until, temperatures, floors, room: Room::Overdrawn });
            // The cooling goes on with the weights that it had, not with those that mending has driven up.
            let weights: Vec<_> = self.priced_state.bins.iter().map(|bin| bin.weight).collect();
            let (temperatures, floors) = ((temperatures.1, temperatures.1), (floors.1, floors.1));
            self.run_stage(Stage { until: until + 0.03, temperatures, floors, room: Room::Mended });
            self.priced_state.bins.iter_mut().zip(weights).for_each(|(bin, weight)| bin.weight = weight);
        }
        self.priced_state.restore(&self.best.1);
        self.descend(1.0, descent);
        self.priced_state.restore(&self.best.1);
        self.priced_state.state.compact(self.start);
    }

    fn descend(&mut self, until: f32, temperatures: (f32, f32)) {
        self.run_stage(Stage { until, temperatures, floors: (PROHIBITIVE, PROHIBITIVE), room: Room::Kept });
    }

    /// The share of the cooling that has gone.
    fn progress(&self) -> f32 {
        let options = self.cooling.options;
        match self.cooling.length {
            _ if options.should_stop() => 1.0,
            Length::Trials(trials) if trials > 0 => self.trials as f32 / trials as f32,
            Length::Time(from, to) if from < to => ((options.time_used().unwrap_or(to) - from) / (to - from)) as f32,
            _ => 1.0,
        }
    }

    fn run_stage(&mut self, stage: Stage) {
        let (begun, stretch) = (self.progress(), (16 * self.priced_state.bins.len()).min(1 << 14));
        let between_reviews = 8 * self.priced_state.items.len() + 64 * self.priced_state.bins.len();
        let mut review_at = self.trials + between_reviews;
        while let now = self.progress()
            && now < stage.until
            && !(stage.room == Room::Mended && self.priced_state.state.score().is_feasible())
        {
            let along = (now - begun) / (stage.until - begun);
            self.adapt_weights(between(stage.floors, along));
            self.trade(stretch, between(stage.temperatures, along), stage.room);
            if self.trials >= review_at {
                review_at = self.trials + between_reviews;
                self.review();
                self.cooling.options.report("lowering cost", (now * 100.0) as usize, 100);
            }
        }
        self.review();
    }

    /// Raises the weights of what is overfilled, and lowers the others toward `floor`.
    fn adapt_weights(&mut self, floor: f32) {
        const RISE: f32 = 1.12;
        const DECAY: f32 = 0.99;
        let (least, most) = (Lanes::splat(self.unit * floor), Lanes::splat(self.unit * PROHIBITIVE));
        self.priced_state.reweigh(|bin| (bin.weight * bin.excess.where_positive(RISE, DECAY)).max(least).min(most));
        let bins = self.priced_state.bins.iter().zip(0..).filter(|(bin, _)| bin.excess.max(Lanes::ZERO).sum() > 0.0);
        self.overfilled = bins.map(|(_, index)| index).collect();
    }

    /// Notes the assignment if it is the best so far, and clears away what piles up.
    fn review(&mut self) {
        self.priced_state.state.compact(self.start);
        self.priced_state.read_loads();
        if self.priced_state.state.score().is_feasible() {
            let score = self.priced_state.exact_score();
            if score < self.best.0 {
                self.best = (score, self.priced_state.items.iter().map(|item| item.bin).collect());
            }
        }
    }

    /// Any item, the large ones most often: they matter most, and are the hardest to move.
    #[inline]
    fn any_item(&mut self) -> u32 {
        let smallest = self.rng.below(self.priced_state.items.len());
        self.rng.below(smallest + 1) as u32
    }

    /// An item in an overfilled bin, more often one that is away from home.
    #[inline]
    fn culprit(&mut self) -> Option<u32> {
        let bin = self.rng.pick(&self.overfilled)?;
        let contents = &self.priced_state.contents[bin as usize];
        let item = self.rng.pick(contents)?;
        if self.priced_state.items[item as usize].home == bin { self.rng.pick(contents) } else { Some(item) }
    }

    fn trade(&mut self, trials: usize, temperature: f32, room: Room) {
        let acceptance = Acceptance::new();
        self.trials += trials;
        for _ in 0..trials {
            let culprit = if room == Room::Mended && self.rng.below(4) == 0 { self.culprit() } else { None };
            let item = culprit.unwrap_or_else(|| self.any_item());
            let (kind, bar) = (self.rng.below(128), temperature * acceptance.draw(&mut self.rng));
            let mut proposer = TradeProposer { priced_state: &mut self.priced_state, rng: &mut self.rng, bar };
            // Of 128 trials one is an ejection, which costs as much as dozens. The others have about a third each.
            let is_drafted = match kind {
                0 => proposer.eject(item),
                1..=40 => proposer.shift(item),
                41..=84 => proposer.swap_with_peer(item),
                _ => proposer.swap_into_bin(item),
            };
            if is_drafted { self.priced_state.commit(room != Room::Kept) } else { self.priced_state.discard_draft() }
        }
    }
}
