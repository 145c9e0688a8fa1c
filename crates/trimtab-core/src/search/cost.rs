//! The goal `cost`: anneals on every core, and keeps the cheapest result that can be carried out.

use super::anneal::priced::{Cooling, Length};
use super::{Search, workers};
use crate::model::ReplicaId;
use crate::placement::{Score, Spot};
use crate::state::State;
use crate::{Goal, waves};

/// How many coolings are made when work is counted, on however many threads.
const COOLINGS: usize = 2;

/// Whether round after round would each find some small gain, so that the goal gets only the first.
pub(super) fn is_endless(state: &State) -> bool {
    const MOST_REPLICAS_SETTLED: usize = 256;
    state.model().policy.goal == Goal::Cost && state.spots().len() > MOST_REPLICAS_SETTLED
}

impl Search<'_> {
    pub(super) fn lower_cost(&mut self) {
        let (options, replicas) = (self.options, self.state.spots().len());
        let (length, coolings) = match options.time_used().filter(|_| is_endless(self.state)) {
            // What is left is for ordering, checking and writing.
            Some(used) => {
                let share = if options.end_state_only { 0.98 } else { 0.8 };
                (Length::Time(used, used + (1.0 - used) * share), rayon::current_num_threads())
            }
            None => {
                // Enough to try each replica on each host a few times, and more where there are more to trade with.
                let trials =
                    ((4 + replicas / 16) * replicas * self.host_picker.open.len()).min((20 * replicas).max(2_000_000));
                (Length::Trials(self.scaled(trials)), COOLINGS)
            }
        };
        let jobs: Vec<_> = (0..coolings).map(|_| Cooling { seed: self.rng.seed(), length, options }).collect();
        let results = workers::run_each(self.state, &jobs, |state, cooling| {
            let (mark, start) = (state.mark(), state.spots().to_vec());
            cooling.run(state);
            if !options.end_state_only {
                keep_reachable_part(state, &start);
            }
            (state.score(), state.outcome_since(mark))
        });
        if let Some((_, outcome)) = results.into_iter().min_by_key(|&(score, _)| score) {
            self.state.set_all(&outcome);
        }
    }
}

/// Gives up the moves that no safe order reaches. A cooling takes too long to make again for their sake.
fn keep_reachable_part(state: &mut State, start: &[Spot]) {
    const MOST_TRIES: usize = 8;
    for _ in 0..MOST_TRIES {
        let mut acted = state.clone();
        let stuck = waves::schedule(&mut acted).stuck;
        let is_moved = |&replica: &ReplicaId| state.spot(replica) != start[replica.0 as usize];
        let mut moved: Vec<_> =
            state.spots().ids().filter(is_moved).map(|replica| (replica, state.spot(replica))).collect();
        if !stuck.iter().any(is_moved) {
            return;
        }
        moved.iter().for_each(|&(replica, _)| state.set(replica, start[replica.0 as usize]));
        let is_stuck: rustc_hash::FxHashSet<_> = stuck.into_iter().collect();
        moved.retain(|(replica, _)| !is_stuck.contains(replica));
        make_what_rules_allow(state, &moved);
    }
}

/// Makes all the moves if the rules allow that, and otherwise those that they allow one by one.
fn make_what_rules_allow(state: &mut State, moves: &[(ReplicaId, Spot)]) {
    let is_allowed = |before: &Score, after: &Score| {
        after.is_feasible() && after.rules() <= before.rules() && after.overload <= before.overload
    };
    if !state.make_each_that_passes(vec![moves], is_allowed) {
        state.make_each_that_passes(moves.chunks(1).collect(), is_allowed);
    }
}
