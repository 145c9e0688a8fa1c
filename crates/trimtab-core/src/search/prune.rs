//! Leaves out each move and leader change that the plan can do without.

use itertools::Itertools;

use super::Search;
use super::exact::score_in_practice;
use crate::Options;
use crate::model::{HostId, LEADERS, ReplicaId};
use crate::placement::{Allowance, Score};
use crate::state::{Attempt, Mark, State};

/// Up to so many steps, a shorter plan is also tried for the detours that it needs.
const FEW_STEPS: i64 = 200;

/// A step that could be left out by itself.
#[derive(Clone, Copy)]
pub(super) enum Undoable {
    Move(ReplicaId),
    /// The new leader, and the one that it replaces.
    Lead(ReplicaId, ReplicaId),
}

impl Undoable {
    pub fn all(state: &State) -> Vec<Self> {
        let (placement, score, mut steps) = (&state.placement, state.score(), Vec::new());
        if score.moves + score.leads == 0 {
            return steps;
        }
        for (replica, origin) in state.changes_since(Mark::START) {
            let spot = state.spot(replica);
            let could_lead = |&sibling: &ReplicaId| placement.origin(sibling).leads && state.spot(sibling).active;
            if spot.leads && !origin.leads {
                steps.extend(placement.siblings(replica).find(could_lead).map(|old| Self::Lead(replica, old)));
            }
            steps.extend(placement.has_moved(replica, spot).then_some(Self::Move(replica)));
        }
        steps
    }

    pub fn undo(self, state: &mut State) {
        match self {
            Self::Move(replica) => {
                state.set(replica, state.placement.origin(replica).leading(state.spot(replica).leads))
            }
            Self::Lead(_, old) => state.lead(old),
        }
    }
}

impl Search<'_> {
    pub(super) fn run_pruning(&mut self) {
        let (start, before) = (self.state.mark(), self.state.score());
        if !prune(self.state, self.options) || before.steps > FEW_STEPS || before.moves == self.state.score().moves {
            return;
        }
        let (view, pruned) = (view(self.options), self.state.outcome_since(start));
        let after = score_in_practice(self.state).map(view);
        if after == Some(view(self.state.score())) {
            return;
        }
        self.state.rollback(start);
        if score_in_practice(self.state).map(view).is_none_or(|before| after.is_some_and(|after| after < before)) {
            self.state.set_all(&pruned);
        }
    }
}

/// What a step may be worth taking for.
fn view(options: &Options) -> fn(Score) -> Score {
    if options.repair_only { Score::for_repair } else { |score| score }
}

/// Returns whether it left anything out.
pub(super) fn prune(state: &mut State, options: &Options) -> bool {
    let before = state.score();
    undo_needless(state, view(options));
    if state.score().leads > 1 && !options.repair_only {
        state.attempt(|state| {
            let pruned = state.score();
            elect_afresh(state);
            state.score().steps < pruned.steps
        });
    }
    state.score() != before
}

/// The same for a plan that was put together in parts, each of which had to pass a costly test, as the whole must.
/// A later part may well have undone what an earlier one did, with other replicas.
pub(super) fn prune_among(state: &mut State, options: &Options, passes: &dyn Fn(&State) -> bool) -> bool {
    /// How many replicas and hosts the tested assignments may have between them.
    const WORK: usize = 300_000;
    let before = state.score();
    let mut tests = WORK / (state.spots().len() + state.model().hosts.len());
    let mut attempt = |state: &mut State, change: &dyn Fn(&mut State)| {
        let before = state.score();
        tests > 0
            && state.attempt(|state| {
                change(state);
                state.score().steps < before.steps && state.score() < before && {
                    tests -= 1;
                    passes(state)
                }
            })
    };
    for step in Undoable::all(state) {
        if attempt(state, &|state| step.undo(state)) {
            continue;
        }
        // One that has come to the host that this replica left goes in its stead.
        let Undoable::Move(replica) = step else { continue };
        let (home, away) = (state.placement.origin(replica).host, state.spot(replica).host);
        let has_come = |&other: &ReplicaId| state.placement.has_moved(other, state.spot(other));
        let arrivals = state.placement.residents(home).iter().copied().filter(has_come).sorted();
        arrivals.filter(|_| home != away).any(|other| {
            attempt(state, &|state| {
                step.undo(state);
                redirect(state, other, away);
            })
        });
    }
    let mut search = Search::new(state, options, 0);
    if search.is_small() {
        search.state.allowance = Allowance::spent_by(&before);
        search.search_exhaustively_among(|score| score, search.state.mark(), passes);
        search.state.allowance = Allowance::UNLIMITED;
    }
    state.score() != before
}

/// Sends a replica that has moved to another host instead, which may be the one that it came from.
fn redirect(state: &mut State, replica: ReplicaId, host: HostId) {
    let to = state.spot(replica).on(host);
    if state.placement.native(state.placement.partition(replica), host) == Some(replica) {
        Undoable::Move(replica).undo(state);
    } else if state.is_plausible(replica, to) {
        state.set(replica, to);
    }
}

fn undo_needless(state: &mut State, view: fn(Score) -> Score) {
    // One step may have been needed only for another that has gone since.
    loop {
        let start = state.mark();
        for step in Undoable::all(state) {
            let (mark, before) = (state.mark(), view(state.score()));
            step.undo(state);
            if view(state.score()) >= before {
                state.rollback(mark);
            }
        }
        if state.mark() == start {
            return;
        }
    }
}

/// Leader changes that cancel out in a ring are each needed, given the others. So this undoes all that are only for
/// balance, and hands leadership straight from hosts with too much to hosts with too little.
fn elect_afresh(state: &mut State) {
    let Some(bands) = state.goal_tracker.bands().cloned() else { return };
    for step in Undoable::all(state).into_iter().filter(|step| matches!(step, Undoable::Lead(..))) {
        let (mark, before) = (state.mark(), state.score().without_goal());
        step.undo(state);
        if state.score().without_goal() > before {
            state.rollback(mark);
        }
    }
    let is_out_of_band = |state: &State, host: HostId| {
        let band = bands.band(host, LEADERS);
        !(band.low..=band.high).contains(&state.placement.load[host][LEADERS])
    };
    for (must_help_both, host) in [true, false].into_iter().cartesian_product(state.model().hosts.ids()) {
        let residents = if is_out_of_band(state, host) { state.placement.residents(host) } else { &[] };
        for replica in residents.iter().copied().sorted() {
            for sibling in state.placement.siblings(replica) {
                let (own, other) = (state.spot(replica), state.spot(sibling));
                let may_swap = own.active && other.active && (own.leads || other.leads) && is_out_of_band(state, host);
                if may_swap && (!must_help_both || is_out_of_band(state, other.host)) {
                    state.attempt(|state| {
                        let part = state.goal_tracker.part(other.host);
                        state.lead(if own.leads { sibling } else { replica });
                        !must_help_both || state.goal_tracker.part(other.host) < part
                    });
                }
            }
        }
    }
    undo_needless(state, |score| score);
}
