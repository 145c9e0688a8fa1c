//! Searches and schedules, round after round, until a round finds nothing.
//!
//! A round depends on nothing but the assignment that it starts from. Planning again from the result therefore
//! repeats the last round, which found nothing: that is why a plan is settled.

use super::motives::{Motives, Offences};
use super::survive::Watch;
use super::{Search, cost, is_worthwhile};
use crate::model::{Amount, HostId, Id, Layout};
use crate::rules::Tier;
use crate::state::{Allowance, Mark, Score, State};
use crate::waves::{self, Schedule, Waves};
use crate::{Goal, Options};

const MOST_ROUNDS: usize = 64;
/// How often a round searches again, without the changes that could not be scheduled.
const MOST_ATTEMPTS: u64 = 6;

/// The ways found from the first assignment to the last.
#[derive(Default)]
pub(crate) struct Course {
    /// Each round's waves. Any first few are a plan.
    pub rounds: Vec<Waves>,
    /// The same end reached in one go, where there were several rounds and that is safe.
    pub direct: Option<Waves>,
    pub motives: Motives,
    /// Whether the waves claim no safe order.
    pub is_unordered: bool,
}

/// What is left of the caps on optional moves.
#[derive(Clone, Copy)]
struct Caps {
    moves: Option<i64>,
    move_cost: Option<Amount>,
    leads: Option<i64>,
}

impl Caps {
    const NOTHING: Self = Self { moves: Some(0), move_cost: Some(0), leads: Some(0) };

    /// What may be spent in all, once repairs have spent `repaired`.
    fn on_top_of(self, repaired: &Score) -> Allowance {
        Allowance {
            moves: self.moves.map_or(i64::MAX, |moves| moves.saturating_add(repaired.moves)),
            move_cost: self.move_cost.map_or(Amount::MAX, |cost| cost + repaired.move_cost),
            leads: self.leads.map_or(i64::MAX, |leads| leads + repaired.leads),
            discards: repaired.discards,
        }
    }

    fn less(self, spent: &Score) -> Self {
        Self {
            moves: self.moves.map(|moves| (moves - spent.moves.max(0)).max(0)),
            move_cost: self.move_cost.map(|cost| (cost - spent.move_cost.max(0)).max(0)),
            ..self
        }
    }
}

struct Round {
    waves: Waves,
    motives: Motives,
    /// What was spent beyond repairs.
    optional: Score,
}

/// Leaves `state` anywhere; rolling it back to the start restores it.
pub(crate) fn chart(state: &mut State, options: &Options) -> Course {
    let mut options = options.clone();
    options.repair_only |= !state.model().replacements.is_empty();
    let options = &options;
    let policy = &state.model().policy;
    let moves = policy.max_moves.map(|moves| moves.min(1 << 40) as i64);
    let mut caps = Caps { moves, move_cost: policy.max_move_cost.map(|cost| cost.0), leads: None };
    if options.repair_only {
        caps = Caps::NOTHING;
    }
    let spares: Vec<_> = state.placement.spares.ones().map(HostId::new).collect();
    let watch = Watch::new(state, &spares).filter(|_| !options.repair_only);
    state.rules.end_state_only = options.end_state_only;
    let mut course = Course { is_unordered: options.end_state_only, ..Course::default() };
    let mut later: Option<State> = None;
    if let Some((waves, motives)) = super::replace::run_round(state) {
        (course.rounds, course.motives) = (vec![waves], motives);
        if keeps_room(state) {
            return course;
        }
        later = Some(State::new(state.placement.model.clone(), &state.layout(), &spares));
    }
    while course.rounds.len() < MOST_ROUNDS {
        let current = later.as_mut().unwrap_or(state);
        current.rules.end_state_only = options.end_state_only;
        let round = match &watch {
            Some(watch) => run_watched_round(current, options, caps, watch),
            None => run_round(current, options, caps),
        };
        let Some(round) = round else { break };
        caps = if cost::is_endless(current) { Caps::NOTHING } else { caps.less(&round.optional) };
        course.rounds.push(round.waves);
        course.motives.extend(round.motives);
        if keeps_room(current) || (watch.is_none() && is_beyond_improving(current, options)) || options.should_stop() {
            break;
        }
        later = Some(State::new(current.placement.model.clone(), &current.layout(), &spares));
    }
    // Where routes have prices, the straight way may be the dearer.
    if let Some(last) = later.filter(|_| course.rounds.len() > 1 && state.model().policy.prices.routes.is_none()) {
        let moves = |waves: &Waves| waves.iter().flatten().filter(|stride| stride.source() != stride.host).count();
        let by_rounds: usize = course.rounds.iter().map(moves).sum();
        course.direct = go_directly(state, &last.layout()).filter(|direct| moves(direct) <= by_rounds);
    }
    course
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

fn go_directly(state: &mut State, end: &Layout) -> Option<Waves> {
    state.allowance = Allowance::UNLIMITED;
    state.model().partitions.ids().for_each(|partition| state.adopt(partition, end.of(partition)));
    let schedule = state.score().is_lawful().then(|| waves::schedule(state))?;
    schedule.stuck.is_empty().then_some(schedule.waves)
}

/// Leaves `state` where the round's waves lead, or at its start if there are none.
fn run_round(state: &mut State, options: &Options, caps: Caps) -> Option<Round> {
    if is_beyond_improving(state, options) {
        return None;
    }
    let (goal, before) = (state.model().policy.goal, state.score());
    let offences = [Offences::of(state, Tier::is_hard), Offences::of(state, |tier| tier == Tier::Soft)];
    let mut best: Option<(Score, Vec<_>, Round)> = None;
    for attempt in 0..MOST_ATTEMPTS {
        let mut motives = Motives::default();
        let mut search = Search::new(state, options, attempt);
        search.run_repairs();
        motives.note(search.state, &offences[0]);
        let repaired = search.state.score();
        // Detours for repairs are not capped, and can't be told from others. So after a failure, repairs go alone.
        let repairs_alone = attempt > 0 && repaired.moves > 0 && caps.on_top_of(&repaired).caps_moves();
        search.state.allowance = if repairs_alone { Caps::NOTHING } else { caps }.on_top_of(&repaired);
        search.run_wishes();
        motives.note(search.state, &offences[1]);
        search.run_goal();
        if !is_progress(goal, &before, &state.score()) {
            break;
        }
        let changed = state.changes_since(Mark::START);
        let schedule = waves::schedule(state);
        state.aim();
        let after = schedule.charged_to(state.score());
        let is_affordable = repairs_alone || options.repair_only || state.allowance.covers(&after);
        let is_sound = is_progress(goal, &before, &after) && is_affordable && state.justifies_evictions();
        let Schedule { waves, stuck, detoured, .. } = schedule;
        let round = Round { waves, motives, optional: if repairs_alone { Score::default() } else { after - repaired } };
        // What little is stuck is left to the next round, which costs less than searching again.
        if is_sound && stuck.len() * 20 < changed.len() && best.as_ref().is_none_or(|(best, ..)| after <= *best) {
            state.thaw();
            return Some(round);
        }
        if is_sound && best.as_ref().is_none_or(|(best, ..)| after < *best) {
            best = Some((after, state.outcome_since(Mark::START), round));
        }
        let culprits = [stuck, detoured, changed.into_iter().map(|(replica, _)| replica).collect()];
        state.restart();
        let culprits = culprits.into_iter().find(|culprits| !culprits.is_empty()).unwrap_or_default();
        state.freeze(&culprits);
        if options.should_stop() {
            break;
        }
    }
    state.restart();
    state.thaw();
    let (_, outcome, round) = best?;
    state.set_all(&outcome);
    state.aim();
    Some(round)
}

/// A round under `policy.survive`, which ranks between repairs and the other soft rules. It mends the first of the
/// three that it can, and worsens none that ranks higher, so the rounds come to an end.
fn run_watched_round(state: &mut State, options: &Options, caps: Caps, watch: &Watch) -> Option<Round> {
    const MOST_REFUSALS: usize = 3;
    let before = state.score();
    if before.needs_repair() {
        // Repairs and the goal cost less together, and most often leave nothing exposed.
        let whole = run_round(state, options, caps);
        if whole.is_some() && (options.should_stop() || watch.exposure(state) == 0) {
            return whole;
        }
        state.restart();
        let mut repairs_only = options.clone();
        repairs_only.repair_only = true;
        if let Some(round) = run_round(state, &repairs_only, Caps::NOTHING) {
            return Some(Round { optional: Score::default(), ..round });
        }
    }
    let allowance = caps.on_top_of(&Score::default());
    state.allowance = allowance;
    let exposure = watch.mend(state, options);
    let is_safer = |state: &State| state.score().is_as_sound_as(&before) && watch.exposure(state) < exposure;
    if let Some(round) = conclude(state, Motives::all(state, "survive"), is_safer) {
        return Some(round);
    }
    let mut refused = Vec::new();
    for _ in 0..MOST_REFUSALS {
        state.freeze(&refused);
        let Some(round) = run_round(state, options, caps) else { break };
        let repairs = state.score().for_repair().merit() < before.for_repair().merit();
        if repairs || watch.exposure(state) <= exposure {
            return Some(round);
        }
        let changes = state.outcome_since(Mark::START);
        refused.extend(changes.iter().map(|&(replica, _)| replica));
        state.restart();
        state.allowance = Allowance { discards: i64::MAX, ..allowance };
        watch.keep_harmless(state, &changes, exposure, options);
        let is_better = |state: &State| {
            is_progress(state.model().policy.goal, &before, &state.score()) && watch.exposure(state) <= exposure
        };
        if let Some(round) = conclude(state, round.motives, is_better) {
            return Some(round);
        }
    }
    state.thaw();
    None
}

/// Makes a round of the optional changes so far, if `is_good` holds where their waves lead. If not, undoes them.
fn conclude(state: &mut State, motives: Motives, is_good: impl Fn(&State) -> bool) -> Option<Round> {
    let schedule = waves::schedule(state);
    state.aim();
    let spent = schedule.charged_to(state.score());
    if !schedule.waves.is_empty() && spent.is_lawful() && state.allowance.covers(&spent) && is_good(state) {
        return Some(Round { waves: schedule.waves, motives, optional: spent });
    }
    state.restart();
    None
}

fn is_progress(goal: Goal, before: &Score, after: &Score) -> bool {
    let (rules_before, rules_after) = (before.without_goal().merit(), after.without_goal().merit());
    after.is_lawful()
        && (rules_after < rules_before || (rules_after == rules_before && is_worthwhile(goal, before, after)))
}
