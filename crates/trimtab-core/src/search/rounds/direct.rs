//! The straight way to where several rounds have led, without the steps that a later round made needless.

use std::cell::LazyCell;

use super::{Caps, Solution, adopt, next_round};
use crate::Options;
use crate::search::cost;
use crate::search::prune::{prune, prune_among};
use crate::search::survive::SurvivalGuard;
use crate::state::State;
use crate::waves::{self, Waves};

/// Adds it to the solution if it is safe and no longer. `state` is where the rounds began, `last` where they ended,
/// and `caps` what they left.
pub(super) fn add(
    solution: &mut Solution,
    state: &mut State,
    last: &State,
    options: &Options,
    caps: Caps,
    survival_guard: Option<&SurvivalGuard>,
) {
    let moves = |waves: &Waves| waves.iter().flatten().filter(|scheduled| scheduled.is_move()).count();
    let (by_rounds, end) = (solution.rounds.iter().map(moves).sum::<usize>(), last.layout());
    let go_directly = |state: &mut State| {
        let schedule = state.score().is_feasible().then(|| waves::schedule(state))?;
        (schedule.stuck.is_empty() && moves(&schedule.waves) <= by_rounds).then_some(schedule.waves)
    };
    adopt(state, &end);
    if shorten(state, last, options, survival_guard) {
        // The shorter plan must be as settled as the longer.
        let (mut next, mut limited_by) = (state.as_found(), None);
        next.rules.end_state_only = options.end_state_only;
        if next_round(&mut next, options, caps, survival_guard, &mut limited_by).is_none()
            && let Some(waves) = go_directly(state)
        {
            (solution.direct, solution.limited_by_loss_of) = (Some(waves), limited_by);
            return;
        }
        state.restart();
        adopt(state, &end);
    }
    solution.direct = go_directly(state);
}

/// Returns whether it left anything out.
fn shorten(state: &mut State, last: &State, options: &Options, survival_guard: Option<&SurvivalGuard>) -> bool {
    match survival_guard {
        _ if cost::is_endless(state) || !state.model().replacements.is_empty() => false,
        None => prune(state, options),
        Some(guard) => {
            let exposure = LazyCell::new(|| guard.exposure(last));
            !options.ignores_goal && prune_among(state, options, &|state| guard.exposure(state) <= *exposure)
        }
    }
}
