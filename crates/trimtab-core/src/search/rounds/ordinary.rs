//! One round: a search, and then waves for what it found.
//!
//! The search doesn't mind the order of steps, so it may end where no safe order leads. The replicas to blame are then
//! frozen, and it runs again.

use super::{Caps, Round, is_beyond_improving, is_progress};
use crate::Options;
use crate::placement::Score;
use crate::search::Search;
use crate::search::levelling::level;
use crate::search::step_reasons::{Causes, StepReasons};
use crate::state::{Mark, State};
use crate::waves::{self, Schedule};

const MOST_ATTEMPTS: u64 = 6;
/// If fewer than one change in so many is stuck, the next round sees to them, which costs less than searching again.
const CHANGES_PER_STUCK: usize = 20;

/// What one search has done to the state.
struct Findings {
    step_reasons: StepReasons,
    /// The score once the repairs were made.
    repaired: Score,
    /// Whether the caps were set to nothing, so that all that is spent is for repairs.
    repairs_alone: bool,
}

/// Leaves `state` where the round's waves lead, or at its start if there are none.
pub(super) fn run_round(state: &mut State, options: &Options, caps: Caps) -> Option<Round> {
    if is_beyond_improving(state, options) {
        return None;
    }
    let (goal, before) = (state.model().policy.goal, state.score());
    let causes = Causes::of(state, !options.repair_only);
    let mut best: Option<(Score, Vec<_>, Round)> = None;
    for attempt in 0..MOST_ATTEMPTS {
        let Findings { step_reasons, repaired, repairs_alone } = search(state, options, caps, &causes, attempt);
        if !is_progress(goal, &before, &state.score()) {
            break;
        }

        let changed: Vec<_> = state.changes_since(Mark::START).into_iter().map(|(replica, _)| replica).collect();
        let stays = |&replica: &_| state.spot(replica).host == state.placement.origin(replica).host;
        let staying: Vec<_> = changed.iter().copied().filter(stays).collect();
        let schedule = waves::schedule(state);
        state.track_goal();
        let after = schedule.charged_to(state.score());
        let Schedule { waves, stuck, detoured, .. } = schedule;

        let is_affordable = repairs_alone || options.repair_only || state.allowance.covers(&after);
        if is_progress(goal, &before, &after) && is_affordable && state.justifies_evictions() {
            let optional = if repairs_alone { Score::default() } else { after - repaired };
            let round = Round { waves, step_reasons, optional };
            let to_beat = best.as_ref().map(|&(score, ..)| score);
            if stuck.len() * CHANGES_PER_STUCK < changed.len() && to_beat.is_none_or(|best| after <= best) {
                state.thaw();
                return Some(round);
            }
            if to_beat.is_none_or(|best| after < best) {
                best = Some((after, state.outcome_since(Mark::START), round));
            }
        }

        // Where a change of leader and a move each wait for the other, the move may be able to go alone.
        let new_leaders =
            stuck.iter().copied().filter(|it| attempt == 0 && staying.binary_search(it).is_ok()).collect();
        let culprits = [new_leaders, stuck, detoured, changed].into_iter().find(|culprits| !culprits.is_empty());
        state.restart();
        state.freeze(&culprits.unwrap_or_default());
        if options.should_stop() {
            break;
        }
    }
    state.restart();
    state.thaw();
    let (_, outcome, round) = best?;
    state.set_all(&outcome);
    state.track_goal();
    Some(round)
}

/// Goes through the phases once.
fn search(state: &mut State, options: &Options, caps: Caps, causes: &Causes, attempt: u64) -> Findings {
    let mut search = Search::new(state, options, attempt);
    search.run_repairs();
    let repaired = search.state.score();
    // Detours for repairs are not capped, and can't be told from others. So after a failure, repairs go alone.
    let repairs_alone = attempt > 0 && repaired.moves > 0 && caps.on_top_of(&repaired).caps_moves();
    search.state.allowance = if repairs_alone { Caps::NOTHING } else { caps }.on_top_of(&repaired);
    search.run_soft_rules();
    let for_rules = StepReasons::changed(search.state);
    search.run_goal();
    search.run_pruning();
    search.spread_failovers();
    level(search.state, options, true);
    Findings { step_reasons: StepReasons::read(search.state, causes, &for_rules), repaired, repairs_alone }
}
