//! Searches and schedules, round after round, until a round finds nothing.
//!
//! A round depends on nothing but the assignment that it starts from. Planning again from the result therefore
//! repeats the last round, which found nothing: that is why a plan is settled.

mod caps;
mod direct;
mod levelling;
mod ordinary;
mod replace;
mod surviving;

use caps::Caps;

use super::step_reasons::StepReasons;
use super::survive::SurvivalGuard;
use super::{cost, is_worthwhile};
use crate::model::Layout;
use crate::placement::{Allowance, Score};
use crate::state::State;
use crate::waves::Waves;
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
        let Some(round) = next_round(current, options, caps, survival_guard.as_ref(), &mut solution.limited_by_loss_of)
        else {
            break;
        };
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
    // Under `policy.survive`, even one round is put together in parts.
    let is_pieced = solution.rounds.len() > 1 || survival_guard.is_some();
    // Where routes have prices, the straight way may be the dearer.
    if let Some(last) = later.filter(|_| is_pieced && state.model().policy.prices.routes.is_none()) {
        direct::add(&mut solution, state, &last, options, caps, survival_guard.as_ref());
    }
    solution
}

fn next_round(
    state: &mut State,
    options: &Options,
    caps: Caps,
    survival_guard: Option<&SurvivalGuard>,
    limited_by: &mut Option<Name>,
) -> Option<Round> {
    let round = match survival_guard {
        Some(survival_guard) => surviving::run_round(state, options, caps, survival_guard, limited_by),
        None => ordinary::run_round(state, options, caps),
    };
    round.or_else(|| levelling::run_round(state, options, caps, survival_guard))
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

/// Whether a round gains on the rules, or else enough on the goal.
fn is_progress(goal: Goal, before: &Score, after: &Score) -> bool {
    let (rules_before, rules_after) = (before.without_goal().quality(), after.without_goal().quality());
    after.is_feasible()
        && (rules_after < rules_before || (rules_after == rules_before && is_worthwhile(goal, before, after)))
}
