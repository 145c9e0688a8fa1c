//! Finds a better assignment. It knows no rule by name: it asks the rule set, and compares scores.
//!
//! One search goes through the model's priorities in order: repair, soft rules, the goal, ties. [`rounds`] repeats
//! it until it finds nothing more. This file has those phases, and each other file adds one means to [`Search`]:
//!
//! - Repairs and soft rules: [`repair`] leads. [`host_picker`] picks a host, by [`heuristic`] and [`allotment`]. Where none
//!   will do, it turns to [`regroup`], [`companions`], [`room`] and [`squeeze`]. [`evening`] orders the moves for even
//!   spreads, and [`handover`] changes leaders.
//! - Goals: [`balance`] with [`shards`], [`pack`] with [`trades`], and [`cost`], all by way of [`anneal`]. Then [`ties`].
//! - Last of all, [`prune`] leaves out the steps that gain nothing, [`failover`] spreads second replicas, and
//!   [`levelling`] evens out devices.
//! - Small clusters: [`exact`], after each phase.
//! - Survival stands apart from the score: [`survive`] tries [`losses`], and [`placing`] rebuilds after each.

mod allotment;
mod anneal;
mod balance;
mod companions;
mod cost;
pub(crate) mod crowding;
mod evening;
mod exact;
mod failover;
mod handover;
mod heuristic;
mod host_picker;
mod levelling;
pub(crate) mod losses;
mod pack;
pub(crate) mod placing;
mod prune;
mod regroup;
mod repair;
mod rng;
mod room;
mod rounds;
mod shards;
mod shortlist;
mod squeeze;
mod step_reasons;
mod survive;
mod ties;
mod trades;
pub(crate) mod workers;

use host_picker::HostPicker;
pub(crate) use rng::Rng;
pub(crate) use rounds::{Solution, solve};
pub(crate) use step_reasons::StepReasons;
pub(crate) use survive::SurvivalGuard;

use crate::goals::GoalTracker;
use crate::placement::{Allowance, Score};
use crate::state::{Attempt, Mark, State};
use crate::{Effort, Goal, Options};

struct Search<'a> {
    state: &'a mut State,
    options: &'a Options,
    host_picker: HostPicker,
    rng: Rng,
    /// How many more hosts may be looked at to make room.
    budget: usize,
    /// Whether the caller was found to want an end. Asking takes time, so inner loops read this.
    is_stopped: bool,
}

impl Attempt for Search<'_> {
    fn state_mut(&mut self) -> &mut State {
        self.state
    }
}

/// Whether the goal has gained enough to move for: all that there was to gain, or a hundredth. A cost has
/// the moves in it already, so there any gain is enough.
fn is_worthwhile(goal: Goal, before: &Score, after: &Score) -> bool {
    after.goal < before.goal
        && (after.goal == 0 || goal == Goal::Cost || (before.goal - after.goal) * 100 >= before.goal)
}

impl<'a> Search<'a> {
    fn new(state: &'a mut State, options: &'a Options, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let host_picker = HostPicker::new(&state.placement, rng.seed());
        Self { state, options, host_picker, rng, budget: 0, is_stopped: false }
    }

    /// Makes the changes that hard rules call for.
    fn run_repairs(&mut self) {
        self.state.allowance = Allowance::UNLIMITED;
        if !self.state.score().needs_repair() {
            return;
        }
        self.state.goal_tracker = GoalTracker::idle(&self.state.placement);
        self.renew_budget();
        self.repair();
        if !self.state.score().is_feasible() {
            self.keep_feasible_part();
        }
        if self.is_small() {
            self.search_exhaustively(Score::for_repair, Mark::START);
        }
        self.state.track_goal();
    }

    /// Makes the changes that soft rules call for, within the state's allowance.
    fn run_soft_rules(&mut self) {
        if self.state.score().soft == 0 {
            return;
        }
        let start = self.state.mark();
        self.state.goal_tracker = GoalTracker::idle(&self.state.placement);
        self.renew_budget();
        self.meet_soft_rules();
        if self.is_small() {
            self.search_exhaustively(Score::without_goal, start);
        }
        self.state.track_goal();
    }

    /// Moves toward the goal if that is worthwhile, and otherwise only rearranges what moves anyway.
    fn run_goal(&mut self) {
        if self.options.ignores_goal || self.is_slight_repair() {
            return;
        }
        let (start, before) = (self.state.mark(), self.state.score());
        self.pursue_goal();
        let after = self.state.score();
        let spends_more = !Allowance::spent_by(&before).covers(&after);
        if spends_more && after.rules() == before.rules() && !is_worthwhile(self.goal(), &before, &after) {
            self.state.rollback(start);
            self.state.track_goal();
            self.pursue_goal_within(Allowance::spent_by(&before));
        }
        if self.goal() != Goal::Fit {
            self.break_ties();
        }
    }

    /// A few repairs in a large cluster have been placed well enough, and someone may be waiting for them.
    fn is_slight_repair(&self) -> bool {
        const REPLICAS_PER_STEP: usize = 1_000;
        self.options.repair_only && REPLICAS_PER_STEP * (self.state.score().steps as usize) < self.state.spots().len()
    }

    fn pursue_goal_within(&mut self, allowance: Allowance) {
        let usual = std::mem::replace(&mut self.state.allowance, allowance);
        self.pursue_goal();
        self.state.allowance = usual;
    }

    /// Gets as near to the goal as the state's allowance lets it, whether or not that is worth the moves.
    fn pursue_goal(&mut self) {
        let (start, before) = (self.state.mark(), self.state.score());
        let may_spend = self.state.allowance.moves > 0 || self.state.allowance.leads > 0;
        if before.steps == 0 && (before.goal == 0 || !may_spend) {
            return;
        }
        self.renew_budget();
        match (self.state.goal_tracker.bands().cloned(), self.goal()) {
            (Some(bands), _) => {
                self.balance(&bands);
                if self.move_companions_toward_goal() {
                    self.balance(&bands);
                }
                self.centre();
            }
            (None, Goal::Pack) => {
                self.move_companions_toward_goal();
                self.pack();
            }
            (None, Goal::Cost) => {
                if !cost::is_endless(self.state) {
                    self.move_companions_toward_goal();
                }
                self.lower_cost();
            }
            _ if before.moves > 1 && !self.is_small() => self.save_moves(),
            _ => {}
        }
        if self.state.score() > before {
            self.state.rollback(start);
        }
        if self.is_small() && self.goal() != Goal::Fit {
            self.search_exhaustively(|score| score, start);
        }
        self.state.track_goal();
    }

    /// With no goal to move toward, all that is left to gain is to do the same with fewer moves.
    fn save_moves(&mut self) {
        let hosts = self.neighbourhood(&[], usize::MAX, |_, _| true);
        self.attempt(|search| {
            search.trim_within_limits(&hosts);
            true
        });
    }

    /// Dropping surplus replicas may leave a rule more broken than it was, in the hope that moves will mend it.
    /// Where they did not, this redoes the plan a partition at a time, and leaves out those that do harm.
    fn keep_feasible_part(&mut self) {
        let outcome = self.state.outcome_since(Mark::START);
        self.state.rollback(Mark::START);
        for changes in self.state.by_partition(&outcome) {
            self.state.attempt(|state| {
                state.set_all(changes);
                true
            });
        }
    }

    fn goal(&self) -> Goal {
        self.state.model().policy.goal
    }

    /// An amount of work at normal effort, scaled to the effort asked for.
    fn scaled(&self, work: usize) -> usize {
        match self.options.effort {
            Effort::Quick => work / 16,
            Effort::Normal => work,
            Effort::Thorough => work * 16,
        }
    }

    /// Gives the next pass its budget for making room. A small cluster gets no more than it could use, at any effort.
    fn renew_budget(&mut self) {
        const USUAL: usize = 3_000_000;
        const LEAST: usize = 400_000;
        const MOST_PER_REPLICA: usize = 4_000;
        const EXTRA_PER_REPLICA: usize = 4;
        let replicas = self.state.spots().len();
        self.budget = self.scaled(USUAL).max(LEAST).min(MOST_PER_REPLICA * replicas) + EXTRA_PER_REPLICA * replicas;
    }

    /// Takes from the budget work that lasts about as long as looking at so many hosts.
    fn spend(&mut self, hosts: usize) {
        self.budget = self.budget.saturating_sub(hosts);
    }

    fn is_spent(&self) -> bool {
        self.budget == 0 || self.is_stopped
    }
}
