//! A round under `policy.survive`, which ranks between repairs and the other soft rules.
//!
//! It mends the first of the three that it can, and worsens none that ranks higher, so the rounds come to an end.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Caps, Round, adopt, is_progress, ordinary};
use crate::placement::{Allowance, Score};
use crate::search::is_worthwhile;
use crate::search::step_reasons::StepReasons;
use crate::search::survive::{SurvivalGuard, UnsurvivedLoss, exposure_of, hosts_to_keep_free};
use crate::state::{Mark, State};
use crate::{Goal, Name, Options, waves};

/// How often an ordinary round is run, each time without the changes that left more exposed.
const MOST_REFUSALS: usize = 3;
/// With more replicas, a round that survival cuts down is tried once, and must gain a tenth on balance. Such rounds
/// take long, and would go on and on for ever smaller gains.
const FEW_REPLICAS: usize = 2_000;

/// Leaves `state` where the round's waves lead, or at its start if there are none. If a gain on the goal is given up,
/// `limited_by` is set to a loss that it would have left unsurvived.
pub(super) fn run_round(
    state: &mut State,
    options: &Options,
    caps: Caps,
    survival_guard: &SurvivalGuard,
    limited_by: &mut Option<Name>,
) -> Option<Round> {
    *limited_by = None;
    let before = state.score();
    if before.needs_repair()
        && let Some(round) = repair(state, options, caps, survival_guard)
    {
        return Some(round);
    }
    state.allowance = caps.on_top_of(&Score::default());
    let exposure = survival_guard.mend(state, options);
    let is_safer = |state: &State| state.score().is_as_sound_as(&before) && survival_guard.exposure(state) < exposure;
    conclude(state, StepReasons::all(state, "survive"), is_safer)
        .or_else(|| improve_harmlessly(state, options, caps, survival_guard, exposure, limited_by))
}

fn repair(state: &mut State, options: &Options, caps: Caps, survival_guard: &SurvivalGuard) -> Option<Round> {
    // Repairs and the goal cost less together, and most often leave nothing exposed.
    let whole = ordinary::run_round(state, options, caps);
    // With no goal and no soft rule to move for, that round was all repairs.
    if options.ignores_goal && !state.rules.has_soft_rules() {
        return whole.map(|round| Round { optional: Score::default(), ..round });
    }
    if whole.is_some() && (options.should_stop() || survival_guard.exposure(state) == 0) {
        return whole;
    }
    state.restart();
    let mut repairs_only = options.clone();
    repairs_only.repair_only = true;
    let round = ordinary::run_round(state, &repairs_only, Caps::NOTHING)?;
    Some(Round { optional: Score::default(), ..round })
}

/// An ordinary round, cut down to the part that leaves no more than `exposure`.
fn improve_harmlessly(
    state: &mut State,
    options: &Options,
    caps: Caps,
    survival_guard: &SurvivalGuard,
    exposure: usize,
    limited_by: &mut Option<Name>,
) -> Option<Round> {
    let (before, mut refused) = (&state.score(), Vec::new());
    let is_large = state.spots().len() > FEW_REPLICAS && state.model().policy.goal == Goal::Balance;
    for _ in 0..if is_large { 1 } else { MOST_REFUSALS } {
        state.freeze(&refused);
        let Some(round) = ordinary::run_round(state, options, caps) else { break };
        let repairs = state.score().for_repair().quality() < before.for_repair().quality();
        let unsurvived = if repairs { Vec::new() } else { survival_guard.unsurvived(state) };
        if exposure_of(&unsurvived) <= exposure {
            return Some(round);
        }
        let is_first = refused.is_empty();
        if is_first && is_worthwhile(state.model().policy.goal, before, &state.score()) {
            let worst = unsurvived.iter().min_by_key(|(_, stranded)| Reverse(stranded.len()));
            *limited_by = worst.map(|(domain, _)| domain.name.clone());
        }
        let changes = state.outcome_since(Mark::START);
        refused.extend(changes.iter().map(|&(replica, _)| replica));
        state.restart();
        let is_better = |state: &State| {
            let after = state.score();
            let is_slight = is_large && after.soft >= before.soft && 10 * after.goal > 9 * before.goal;
            is_progress(state.model().policy.goal, before, &after)
                && !is_slight
                && survival_guard.exposure(state) <= exposure
        };
        if is_first
            && let Some(step_reasons) =
                improve_around_free_hosts(state, unsurvived, options, caps, survival_guard, exposure)
            && let Some(round) = conclude(state, step_reasons, is_better)
        {
            return Some(round);
        }
        state.allowance = Allowance { discards: i64::MAX, ..caps.on_top_of(&Score::default()) };
        survival_guard.keep_harmless(state, &changes, exposure, options);
        if let Some(round) = conclude(state, round.step_reasons, is_better) {
            return Some(round);
        }
    }
    state.thaw();
    None
}

/// Balance fills the large gaps that a loss needs, and so left some `unsurvived`. This leaves a few hosts out of it,
/// as if they were spares, and more each time that is not enough.
fn improve_around_free_hosts<'a>(
    state: &mut State,
    mut unsurvived: Vec<UnsurvivedLoss<'a>>,
    options: &Options,
    caps: Caps,
    survival_guard: &'a SurvivalGuard,
    exposure: usize,
) -> Option<StepReasons> {
    let mut kept = state.placement.spare_hosts();
    for _ in 0..MOST_REFUSALS {
        let known = kept.len();
        kept = kept.into_iter().chain(hosts_to_keep_free(state, unsurvived)).sorted().dedup().collect();
        if kept.len() == known || 2 * kept.len() > state.model().hosts.len() {
            return None;
        }
        let mut end = State::new(state.placement.model.clone(), &state.layout(), &kept);
        end.rules.end_state_only = options.end_state_only;
        let round = ordinary::run_round(&mut end, options, caps)?;
        unsurvived = survival_guard.unsurvived(&end);
        if exposure_of(&unsurvived) <= exposure {
            adopt(state, &end.layout());
            state.allowance = Allowance { discards: i64::MAX, ..caps.on_top_of(&Score::default()) };
            return Some(round.step_reasons);
        }
    }
    None
}

/// Makes a round of the optional changes so far, if `is_good` holds where their waves lead. If not, undoes them.
fn conclude(state: &mut State, step_reasons: StepReasons, is_good: impl Fn(&State) -> bool) -> Option<Round> {
    let schedule = waves::schedule(state);
    state.track_goal();
    let spent = schedule.charged_to(state.score());
    if !schedule.waves.is_empty() && spent.is_feasible() && state.allowance.covers(&spent) && is_good(state) {
        return Some(Round { waves: schedule.waves, step_reasons, optional: spent });
    }
    state.restart();
    None
}
