//! Sends the replicas of a host that is being replaced to its successor, wherever the rules allow.
//!
//! This is a round of its own, before any repair. To later rounds the replicas are at home on the successor, so they stay.

use itertools::Itertools;

use crate::model::{HostId, ReplicaId};
use crate::search::step_reasons::{Causes, StepReasons};
use crate::state::{Attempt, State};
use crate::waves::{self, Waves};

/// Leaves `state` where the waves lead, or at its start if there are none.
pub(super) fn run_round(state: &mut State) -> Option<(Waves, StepReasons)> {
    let replacements = state.model().replacements.clone();
    let causes = (!replacements.is_empty()).then(|| Causes::of(state, false))?;
    for (old, new) in replacements {
        // A pool or an isolated workload may have only so many hosts, and so must change them all at once.
        let leaving = leaving(state, old, new);
        if !send_all(state, &leaving, new) {
            leaving.chunks(1).for_each(|one| _ = send_all(state, one, new));
        }
    }
    let step_reasons = StepReasons::read(state, &causes, &StepReasons::changed(state));
    let waves = waves::schedule(state).waves;
    if waves.is_empty() || !state.score().is_feasible() {
        state.restart();
        return None;
    }
    Some((waves, step_reasons))
}

/// The replicas on `old` that may move and whose partition isn't on `new`, the highest priority first.
fn leaving(state: &State, old: HostId, new: HostId) -> Vec<ReplicaId> {
    let placement = &state.placement;
    let can_go = |&replica: &ReplicaId| {
        let spots = placement.spots_of(placement.partition(replica));
        let is_surplus = state.replica_counts_of(placement.partition(replica)).surplus > 0;
        let is_there = spots.iter().any(|spot| spot.active && spot.host == new);
        state.spot(replica).active && placement.may_move(replica) && !is_surplus && !is_there
    };
    let leaving = placement.residents(old).iter().copied().filter(can_go);
    leaving.sorted_by_key(|&replica| (std::cmp::Reverse(placement.workload(replica).priority), replica)).collect()
}

fn send_all(state: &mut State, replicas: &[ReplicaId], host: HostId) -> bool {
    state.attempt(|state| {
        replicas.iter().for_each(|&replica| _ = state.send(replica, host));
        true
    })
}
