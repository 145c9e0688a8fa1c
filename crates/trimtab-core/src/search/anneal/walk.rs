//! Which proposals are taken, and when: the stages of annealing.
//!
//! Each host has a weight on each resource, which rises while it is out of range and decays after. Trouble that
//! lasts thus grows dear enough to be pushed onto hosts that can pass it on.

use super::flat_state::FlatState;
use super::lanes::Lanes;
use super::moves::Proposer;
use super::schedule::{Acceptance, Schedule, Trim, between};
use crate::Options;
use crate::model::to_f64;
use crate::search::rng::Rng;
use crate::state::{Mark, State};

/// Beyond so many moves, a shard gets no more trials.
const MOST_MOVES_PAID_FOR: usize = 1300;
/// So many replicas that cost the same anywhere earn the trials of one move.
const HOMELESS_PER_MOVE: usize = 6;
/// How often the mending that ends a trim may double its trials. If it fails, the whole cooling is lost.
const LAST_DOUBLINGS: usize = 3;
/// The highest weight.
const HEAVIEST: f32 = 1e6;

/// How a stretch of trials is run.
#[derive(Clone, Copy)]
struct Pace {
    price: f32,
    temperature: f32,
    /// Of 16 trials, how many go to troubled hosts. The rest try to save moves.
    mending: usize,
    may_overfill: bool,
}

/// How weights change after a stretch of trials.
#[derive(Clone, Copy)]
struct Adaptation {
    rise: f32,
    decay: f32,
    floor: f32,
}

/// How good a state is. Lower is better.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct WalkScore {
    overfilled: i64,
    overload: i64,
    /// 0 within range. Otherwise the excess, and a small charge for each move so that none is made for a negligible gain.
    distance: f64,
    move_cost: i128,
    steps: i64,
}

pub(super) struct Walk<'a, const N: usize> {
    flat_state: FlatState<'a, N>,
    rng: Rng,
    options: &'a Options,
    trials: usize,
    idle_changes: usize,
    /// The least that a move must lower the excess by, short of reaching the range.
    epsilon: f32,
    start: Mark,
    best: (WalkScore, Mark),
    /// The length at which the state's journal is next compacted.
    compact_at: usize,
}

impl<'a, const N: usize> Walk<'a, N> {
    pub fn new(flat_state: FlatState<'a, N>, seed: u64, options: &'a Options) -> Self {
        let (epsilon, start) = (crate::goals::epsilon(flat_state.state.model()) as f32, flat_state.state.mark());
        let best = (Self::walk_score(&flat_state, epsilon), start);
        let compact_at = flat_state.state.journal_len() + 4 * flat_state.items.len() + 1024;
        Self { flat_state, rng: Rng::new(seed), options, trials: 0, idle_changes: 0, epsilon, start, best, compact_at }
    }

    /// Goes back to the best state seen, and returns the trials made.
    pub fn finish(self) -> usize {
        self.flat_state.state.rollback(self.best.1);
        self.flat_state.state.compact(self.start);
        self.trials
    }

    fn walk_score(flat_state: &FlatState<N>, epsilon: f32) -> WalkScore {
        let score = flat_state.state.score();
        let charge = f64::from(epsilon) * to_f64(score.move_cost) * flat_state.per_cost;
        let distance = if flat_state.troubled.members.is_empty() { 0.0 } else { 1.0 + flat_state.excess + charge };
        WalkScore {
            overfilled: score.overfilled,
            overload: score.overload,
            distance,
            move_cost: score.move_cost,
            steps: score.steps,
        }
    }

    fn schedule(&self) -> Schedule {
        Schedule::of(N, self.flat_state.items.len() / self.flat_state.bins.len())
    }

    fn is_in_range(&self) -> bool {
        self.flat_state.troubled.members.is_empty()
    }

    fn note_progress(&mut self) {
        let walk_score = Self::walk_score(&self.flat_state, self.epsilon);
        let state = &mut *self.flat_state.state;
        let is_best = walk_score < self.best.0;
        if state.journal_len() > self.compact_at {
            state.compact(if is_best { self.start } else { self.best.1 });
            self.compact_at = state.journal_len() + 4 * self.flat_state.items.len() + 1024;
        }
        if is_best {
            self.best = (walk_score, state.mark());
        }
    }

    /// Runs so many trials, or with `until_in_range` perhaps fewer.
    fn run(&mut self, trials: usize, pace: Pace, until_in_range: bool) {
        let acceptance = Acceptance::new();
        for _ in 0..trials {
            if until_in_range && self.is_in_range() {
                return;
            }
            self.trials += 1;
            let troubled =
                if self.rng.below(16) < pace.mending { self.rng.pick(&self.flat_state.troubled.members) } else { None };
            let mut proposer = Proposer { flat_state: &self.flat_state, rng: &mut self.rng, price: pace.price };
            let proposal = match troubled {
                Some(bin) => proposer.mend(bin),
                None => proposer.economise(),
            };
            if let Some((cost, change)) = proposal
                && cost < pace.temperature * acceptance.draw(&mut self.rng) - 1e-12
                && (cost != 0.0 || until_in_range || self.may_idle())
                && self.flat_state.make(change, pace.may_overfill)
            {
                self.note_progress();
            }
        }
    }

    /// Changes that gain and lose nothing open the way for others, but may abound, and making one takes as long as
    /// several trials. So they are rationed.
    fn may_idle(&mut self) -> bool {
        const TRIALS_PER_IDLE_CHANGE: usize = 16;
        let may = self.idle_changes * TRIALS_PER_IDLE_CHANGE < self.trials;
        self.idle_changes += usize::from(may);
        may
    }

    /// Raises the weights where `fault` is positive, and lowers the others.
    fn adapt_weights(&mut self, adaptation: Adaptation, fault: impl Fn(&FlatState<'a, N>, usize) -> Lanes<N>) {
        let Adaptation { rise, decay, floor } = adaptation;
        self.flat_state.reweigh(|flat_state, bin| {
            (flat_state.bins[bin].weight * fault(flat_state, bin).where_positive(rise, decay))
                .max(Lanes::splat(floor))
                .min(Lanes::splat(HEAVIEST))
        });
    }

    fn weigh_by_squares(&mut self) {
        self.flat_state.is_squared = true;
        self.flat_state.reweigh(|flat_state, bin| flat_state.per_share[bin]);
    }

    pub fn polish(&mut self, most_trials: usize) {
        self.weigh_by_squares();
        self.run(most_trials, Pace { price: 0.0, temperature: 0.0, mending: 16, may_overfill: false }, true);
    }

    /// Takes only changes that gain more than the price of a move, which falls whenever a stretch gains little.
    pub fn descend(&mut self) {
        /// So many stretches in a row that each gain less than this share of the excess end the descent.
        const PATIENCE: (usize, f64) = (3, 0.005);
        /// On more bins, the last of the excess is left to the weights, which are better at it.
        const FEW_BINS: usize = 100;
        self.weigh_by_squares();
        let mut price = self.flat_state.bins.iter().map(|bin| bin.penalty).fold(0.0, f32::max);
        let may_spend = |state: &State| state.allowance.has_room(&state.score());
        let is_capped = self.flat_state.state.allowance.caps_moves();
        // Under a cap each move counts, so more are looked at before the price comes down.
        let (trials_per_troubled, discount) =
            if is_capped && may_spend(self.flat_state.state) { (64, 0.8) } else { (5, 0.5) };
        let mut idle = 0;
        while !self.is_in_range() && idle < PATIENCE.0 && !self.options.should_stop() {
            let (excess, troubled) = (self.flat_state.excess, self.flat_state.troubled.members.len());
            let pace = Pace { price, temperature: 0.0, mending: 16, may_overfill: false };
            self.run(trials_per_troubled * troubled + 200, pace, true);
            let (gain, bins) = (excess - self.flat_state.excess, self.flat_state.bins.len());
            let is_nearly_there = self.flat_state.excess < f64::from(self.epsilon) * bins as f64;
            if is_nearly_there && may_spend(self.flat_state.state) && !is_capped && bins > FEW_BINS {
                return;
            }
            let fair_gain = (f64::from(price) * (1.0 + troubled as f64 / 8.0)).max(0.001 * excess);
            if price <= self.epsilon || !may_spend(self.flat_state.state) {
                idle = if gain > PATIENCE.1 * excess { 0 } else { idle + 1 };
            } else if gain < fair_gain {
                price = (price * discount).max(self.epsilon);
            }
        }
    }

    pub fn reach(&mut self, trials: usize) {
        if self.flat_state.is_hopeless() {
            return;
        }
        let Schedule { reach: weighing, reach_decay, most_doublings, relieves_overfilled, .. } = self.schedule();
        self.flat_state.is_squared = false;
        self.flat_state.set_margins(weighing.margin);
        self.flat_state.reweigh(|_, _| Lanes::splat(weighing.floors.0));
        self.mend(
            trials,
            most_doublings,
            Adaptation { rise: weighing.rise, decay: reach_decay, floor: weighing.floors.0 },
        );
        if relieves_overfilled {
            self.relieve_overfilled(self.trials / 4, weighing.floors.0);
        }
    }

    /// A state counts only if no host is overfilled. So that a long way toward the ranges is not lost, this lets hosts
    /// fall below theirs to end that.
    fn relieve_overfilled(&mut self, trials: usize, floor: f32) {
        let (most_trials, pace) = (self.trials + trials, self.mending_pace());
        while self.flat_state.state.score().overfilled > 0 && self.trials < most_trials && !self.options.should_stop() {
            self.run(self.mending_stretch(), pace, true);
            self.adapt_weights(Adaptation { rise: 1.1, decay: 0.98, floor }, FlatState::surplus);
        }
    }

    fn mending_pace(&self) -> Pace {
        Pace { price: 1.0, temperature: self.schedule().mending_temperature, mending: 12, may_overfill: true }
    }

    fn mending_stretch(&self) -> usize {
        8 * self.flat_state.troubled.members.len() + self.flat_state.bins.len() / 2 + 8
    }

    /// Works on the hosts that are out of range until none is, with the weights as they stand.
    fn mend(&mut self, trials: usize, most_doublings: usize, adaptation: Adaptation) {
        /// So many doublings of the trials in a row that each gain less than this share of the excess end it.
        const PATIENCE: (usize, f64) = (2, 0.1);
        const MOST_DOUBLED_TRIALS: usize = 4_000_000;
        let pace = self.mending_pace();
        let (first_trial, mut least_excess, mut idle) = (self.trials, f64::MAX, 0);
        for doublings in 0..=most_doublings {
            let (earlier, most_trials) = (
                least_excess,
                (first_trial + (trials << doublings)).min(first_trial + trials.max(MOST_DOUBLED_TRIALS)),
            );
            while !self.is_in_range() && self.trials < most_trials && !self.options.should_stop() {
                self.run(self.mending_stretch(), pace, true);
                self.adapt_weights(adaptation, FlatState::misses);
                least_excess = least_excess.min(self.flat_state.excess);
            }
            idle = if least_excess < (1.0 - PATIENCE.1) * earlier { 0 } else { idle + 1 };
            if idle == PATIENCE.0 {
                return;
            }
        }
    }

    /// Cools, while the least weight rises from where hosts are readily put out of range to where they seldom are.
    pub fn trim(&mut self, Trim { trials_per_move, expected_moves, part, temperatures, mending, decay }: Trim) {
        let away = self.flat_state.items.iter().filter(|item| item.cost_in(item.bin) > 0.0).count();
        // Those that cost the same anywhere have no move to save, but may make room.
        let homeless = self.flat_state.loose.members.len() - away;
        // Repairs alone have few moves that room could save.
        let paid_homeless = if self.options.repair_only { 0 } else { homeless };
        let leads = (self.flat_state.state.score().leads as usize).min(self.flat_state.led.len());
        let movable = (away + leads.div_ceil(super::LEADS_PER_MOVE)).max(expected_moves).min(MOST_MOVES_PAID_FOR);
        if movable == 0 {
            return;
        }
        let movable = (movable + (paid_homeless / HOMELESS_PER_MOVE).min(3 * movable / 2)).min(MOST_MOVES_PAID_FOR);
        let stretch = 4 * self.flat_state.bins.len() + 16;
        // Trials over more lanes take longer, and so fewer are made, down to what many resources still need.
        let stretches = (trials_per_move * movable * 2 / (N.min(2) + 1) / N.div_ceil(8) / stretch).max(20) as f32;

        let Schedule { trim: weighing, reach, heat, last_rise, .. } = self.schedule();
        let weighing = weighing.with_homeless(homeless as f32 / (homeless + movable) as f32);
        let floor = |along| between(weighing.floors, along);
        self.flat_state.set_margins(weighing.margin);
        self.flat_state.reweigh(|_, _| Lanes::splat(floor(part.start)));
        for done in (part.start * stretches) as usize..(part.end * stretches) as usize {
            if self.options.should_stop() {
                return;
            }
            let along = done as f32 / stretches;
            let temperature = heat * between(temperatures, along);
            self.run(stretch, Pace { price: 1.0, temperature, mending, may_overfill: true }, false);
            self.adapt_weights(Adaptation { rise: weighing.rise, decay, floor: floor(along) }, FlatState::misses);
        }
        if part.end < 1.0 {
            self.best.1 = self.flat_state.state.mark();
            return;
        }
        self.flat_state.set_margins(reach.margin);
        self.mend(
            self.trials / 2 + 100 * stretch,
            LAST_DOUBLINGS,
            Adaptation { rise: last_rise, decay: 1.0, floor: floor(1.0) },
        );
    }
}
