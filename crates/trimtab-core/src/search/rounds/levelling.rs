//! A round that evens out devices. It runs once no other finds anything, and its moves stay within their hosts.

use super::{Caps, Round};
use crate::placement::Score;
use crate::search::levelling::level;
use crate::search::step_reasons::StepReasons;
use crate::search::survive::SurvivalGuard;
use crate::state::State;
use crate::{Options, waves};

/// Leaves `state` where the round's waves lead, or at its start if there are none.
pub(super) fn run_round(
    state: &mut State,
    options: &Options,
    caps: Caps,
    survival_guard: Option<&SurvivalGuard>,
) -> Option<Round> {
    if options.repair_only || !state.model().has_devices() {
        return None;
    }
    let exposure = |state: &State| survival_guard.map(|guard| guard.exposure(state));
    let exposed = exposure(state);
    state.allowance = caps.on_top_of(&Score::default());
    level(state, options, false);
    let step_reasons = StepReasons::all(state, "balance");
    let schedule = waves::schedule(state);
    if schedule.stuck.is_empty() && !schedule.waves.is_empty() && exposure(state) <= exposed {
        return Some(Round { waves: schedule.waves, step_reasons, optional: state.score() });
    }
    state.restart();
    None
}
