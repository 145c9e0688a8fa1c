//! Searches and schedules, round after round, until a round finds nothing.
//!
//! A round depends on nothing but the assignment that it starts from. Planning again from the result therefore
//! repeats the last round, which found nothing: that is why a plan is settled.

mod caps;
mod levelling;
mod ordinary;
mod replace;
mod surviving;

use caps::Caps;

use super::prune::prune;
use super::step_reasons::StepReasons;
use super::survive::SurvivalGuard;
use super::{cost, is_worthwhile};
use crate::model::Layout;
use crate::placement::{Allowance, Score};
use crate::state::State;
use crate::waves::{self, Waves};
use crate::{Goal, Name, Options};

const MOST_ROUNDS: usize = 64;

/// The ways found from the first assignment to the last.
#[derive(Default)]
pub(crate) struct Solution {
    /// Each round's waves. Any first few are a plan.
    pub rounds: Vec<Waves>,
    /// The same end reached in one go, where there were several rounds and that is safe.
    pub direct: Option<Waves>,
    pub step_reasons: StepReasons,
    /// Whether the waves claim no safe order.
    pub is_unordered: bool,
    /// The loss for whose sake the last round gave up a gain on the goal.
    pub limited_by_loss_of: Option<Name>,
}

struct Round {
    waves: Waves,
    step_reasons: StepReasons,
    /// What was spent beyond repairs.
    optional: Score,
}

/// Runs all the rounds. It leaves `state` anywhere; rolling it back to the start restores it.
pub(crate) fn solve(state: &mut State, options: &Options) -> Solution {
    let mut options = options.clone();
    options.repair_only |= !state.model().replacements.is_empty();
    let options = &options;
    let mut caps = if options.repair_only { Caps::NOTHING } else { Caps::of(&state.model().policy) };
    let survival_guard = SurvivalGuard::new(state).filter(|_| !options.repair_only);
    state.rules.end_state_only = options.end_state_only;
    let mut solution = Solution { is_unordered: options.end_state_only, ..Solution::default() };
    // Each round after the first has a state of its own, which starts where the round before it ended.
    let mut later: Option<State> = None;
    if let Some((waves, step_reasons)) = replace::run_round(state) {
        (solution.rounds, solution.step_reasons) = (vec![waves], step_reasons);
        if keeps_room(state) {
            return solution;
        }
        later = Some(state.as_found());
    }
    while solution.rounds.len() < MOST_ROUNDS {
        let current = later.as_mut().unwrap_or(state);
        current.rules.end_state_only = options.end_state_only;
        let round = match &survival_guard {
            Some(guard) => surviving::run_round(current, options, caps, guard, &mut solution.limited_by_loss_of)
                .or_else(|| levelling::run_round(current, options, caps, Some(guard))),
            None => next_round(current, options, caps),
        };
        let Some(round) = round else { break };
        caps = if cost::is_endless(current) { Caps::NOTHING } else { caps.less(&round.optional) };
        solution.rounds.push(round.waves);
        solution.step_reasons.extend(round.step_reasons);
        // The score shows neither what survives a loss, nor how even devices are.
        let is_scored = survival_guard.is_none() && !current.model().has_devices();
        if keeps_room(current) || (is_scored && is_beyond_improving(current, options)) || options.should_stop() {
            break;
        }
        later = Some(current.as_found());
    }
    // Where routes have prices, the straight way may be the dearer.
    if let Some(last) = later.filter(|_| solution.rounds.len() > 1 && state.model().policy.prices.routes.is_none()) {
        let moves = |waves: &Waves| waves.iter().flatten().filter(|scheduled| scheduled.is_move()).count();
        let by_rounds: usize = solution.rounds.iter().map(moves).sum();
        let end = last.layout();
        adopt(state, &end);
        // A later round may have made an earlier one's step needless. The shorter plan must be as settled as the longer.
        let may_prune = survival_guard.is_none() && !cost::is_endless(state) && state.model().replacements.is_empty();
        let is_settled = |state: &State| {
            let mut next = state.as_found();
            next.rules.end_state_only = options.end_state_only;
            next_round(&mut next, options, caps).is_none()
        };
        let is_pruned = may_prune && prune(state, options);
        let mut direct = (!is_pruned || is_settled(state)).then(|| go_directly(state)).flatten();
        if is_pruned && direct.is_none() {
            state.restart();
            adopt(state, &end);
            direct = go_directly(state);
        }
        solution.direct = direct.filter(|direct| moves(direct) <= by_rounds);
    }
    solution
}

fn next_round(state: &mut State, options: &Options, caps: Caps) -> Option<Round> {
    ordinary::run_round(state, options, caps).or_else(|| levelling::run_round(state, options, caps, None))
}

/// Whether a round's moves keep transient room, which another round would take to be free.
fn keeps_room(state: &State) -> bool {
    !state.model().transient.is_empty() && state.score().moves > 0
}

fn is_beyond_improving(state: &State, options: &Options) -> bool {
    let score = state.score();
    let is_content = score.soft == 0 && (score.goal == 0 || state.model().policy.goal == Goal::Fit);
    !score.needs_repair() && (is_content || options.repair_only)
}

fn adopt(state: &mut State, end: &Layout) {
    state.allowance = Allowance::UNLIMITED;
    state.model().partitions.ids().for_each(|partition| state.adopt(partition, end.of(partition)));
    state.track_goal();
}

/// The waves from the start of `state` straight to where it is, if all of them are safe.
fn go_directly(state: &mut State) -> Option<Waves> {
    let schedule = state.score().is_feasible().then(|| waves::schedule(state))?;
    schedule.stuck.is_empty().then_some(schedule.waves)
}

/// Whether a round gains on the rules, or else enough on the goal.
fn is_progress(goal: Goal, before: &Score, after: &Score) -> bool {
    let (rules_before, rules_after) = (before.without_goal().quality(), after.without_goal().quality());
    after.is_feasible()
        && (rules_after < rules_before || (rules_after == rules_before && is_worthwhile(goal, before, after)))
}
