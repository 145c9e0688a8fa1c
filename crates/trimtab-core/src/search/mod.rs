//! Finds a better assignment. It knows no rule by name: it asks the rulebook, and compares scores.
//!
//! One search goes through the model's priorities in order: repair, soft rules, the goal, ties. [`rounds`] repeats
//! it until it finds nothing more.

mod allotment;
mod anneal;
mod appeal;
mod balance;
mod cost;
pub(crate) mod crew;
mod dice;
mod escort;
mod exact;
pub(crate) mod losses;
mod motives;
mod pack;
pub(crate) mod placing;
mod regroup;
mod repair;
mod replace;
mod room;
mod rounds;
mod shards;
mod sites;
mod squeeze;
mod survive;

pub(crate) use dice::Dice;
pub(crate) use motives::Motives;
pub(crate) use rounds::{Course, chart};
use sites::Sites;

use crate::goals::Gauge;
use crate::state::{Allowance, Mark, Score, State};
use crate::{Effort, Goal, Options};

struct Search<'a> {
    state: &'a mut State,
    options: &'a Options,
    sites: Sites,
    dice: Dice,
    /// How many more hosts may be looked at to make room.
    budget: usize,
    is_stopped: bool,
}

/// Whether the goal has gained enough to move for: all that there was to gain, or a hundredth. A cost has
/// the moves in it already, so there any gain is enough.
fn is_worthwhile(goal: Goal, before: &Score, after: &Score) -> bool {
    after.goal < before.goal
        && (after.goal == 0 || goal == Goal::Cost || (before.goal - after.goal) * 100 >= before.goal)
}

impl<'a> Search<'a> {
    fn new(state: &'a mut State, options: &'a Options, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let sites = Sites::new(&state.placement, dice.seed());
        Self { state, options, sites, dice, budget: 0, is_stopped: false }
    }

    /// Makes the changes that hard rules call for.
    fn run_repairs(&mut self) {
        self.state.allowance = Allowance::UNLIMITED;
        if !self.state.score().needs_repair() {
            return;
        }
        self.state.gauge = Gauge::idle(&self.state.placement);
        self.renew_budget();
        self.repair();
        if !self.state.score().is_lawful() {
            self.keep_lawful_part();
        }
        if self.is_small() {
            self.search_exhaustively(Score::for_repair, Mark::START);
        }
        self.state.aim();
    }

    /// Makes the changes that soft rules call for, within the state's allowance.
    fn run_wishes(&mut self) {
        if self.state.score().soft == 0 {
            return;
        }
        let start = self.state.mark();
        self.state.gauge = Gauge::idle(&self.state.placement);
        self.renew_budget();
        self.grant_wishes();
        if self.is_small() {
            self.search_exhaustively(Score::without_goal, start);
        }
        self.state.aim();
    }

    /// Moves toward the goal if that is worthwhile, and otherwise only rearranges what moves anyway.
    fn run_goal(&mut self) {
        let (start, before, allowance) = (self.state.mark(), self.state.score(), self.state.allowance);
        // A few repairs in a large cluster have been placed well enough, and someone may be waiting for them.
        let is_slight = self.options.repair_only && 1_000 * (before.steps as usize) < self.state.spots().len();
        if self.options.ignores_goal || is_slight {
            return;
        }
        self.pursue_goal();
        let after = self.state.score();
        let spends_more = !Allowance::spent_by(&before).covers(&after);
        if spends_more
            && after.rules() == before.rules()
            && !is_worthwhile(self.state.model().policy.goal, &before, &after)
        {
            self.state.rollback(start);
            self.state.aim();
            self.state.allowance = Allowance::spent_by(&before);
            self.pursue_goal();
            self.state.allowance = allowance;
        }
        if self.state.model().policy.goal != Goal::Fit {
            self.break_ties();
        }
    }

    fn pursue_goal(&mut self) {
        let (start, before) = (self.state.mark(), self.state.score());
        let may_spend = self.state.allowance.moves > 0 || self.state.allowance.leads > 0;
        if before.steps == 0 && (before.goal == 0 || !may_spend) {
            return;
        }
        if before.goal > 0 && !cost::is_endless(self.state) {
            self.renew_budget();
            self.escort_toward_goal();
        }
        match self.state.gauge.bands().cloned() {
            Some(bands) => {
                self.balance(&bands);
                self.centre();
            }
            None if self.state.model().policy.goal == Goal::Pack => self.pack(),
            None if self.state.model().policy.goal == Goal::Cost => self.lower_cost(),
            None if before.moves > 1 && !self.is_small() => {
                let hosts = self.neighbourhood(&[], usize::MAX, |_, _| true);
                self.attempt(|search| {
                    search.trim_within_limits(&hosts);
                    true
                });
            }
            None => {}
        }
        if self.state.score() > before {
            self.state.rollback(start);
        }
        if self.is_small() && self.state.model().policy.goal != Goal::Fit {
            self.search_exhaustively(|score| score, start);
        }
        self.state.aim();
    }

    /// Dropping surplus replicas may leave a rule more broken than it was, in the hope that moves will mend it.
    /// Where they did not, this redoes the plan a partition at a time, and leaves out those that do harm.
    fn keep_lawful_part(&mut self) {
        let outcome = self.state.outcome_since(Mark::START);
        self.state.rollback(Mark::START);
        let partition = self.state.placement.roster.clone();
        for changes in outcome.chunk_by(|left, right| partition.partition[left.0] == partition.partition[right.0]) {
            self.state.improve(|state| {
                state.set_all(changes);
                true
            });
        }
    }

    /// Makes a change, and keeps it only if it succeeds and lowers the score.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let (mark, before) = (self.state.mark(), self.state.score());
        let is_better = change(self) && self.state.score() < before;
        if !is_better {
            self.state.rollback(mark);
        }
        is_better
    }

    /// An amount of work at normal effort, scaled to the effort asked for.
    fn scaled(&self, work: usize) -> usize {
        match self.options.effort {
            Effort::Quick => work / 16,
            Effort::Normal => work,
            Effort::Thorough => work * 16,
        }
    }

    fn renew_budget(&mut self) {
        let replicas = self.state.spots().len();
        self.budget = self.scaled(3_000_000).clamp(400_000.min(4_000 * replicas), 4_000 * replicas) + 4 * replicas;
    }

    fn is_spent(&self) -> bool {
        self.budget == 0 || self.is_stopped
    }
}
