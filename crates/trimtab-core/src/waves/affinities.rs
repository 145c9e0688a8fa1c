//! An affinity judges each arrival by where the other replicas are, so those must keep still meanwhile.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Action;
use crate::model::{AffinityKind, ReplicaId};
use crate::placement::{Placement, Spot};
use crate::state::State;

/// The affinities that have a step in a wave, each with whether those are all adds. Only adds can share a wave.
#[derive(Default)]
pub(super) struct BusyAffinities(FxHashMap<usize, bool>);

impl BusyAffinities {
    pub fn allow(&self, placement: &Placement, replica: ReplicaId, action: Action, to: Spot) -> bool {
        touched(placement, replica, action, to)
            .all(|affinity| self.0.get(&affinity).is_none_or(|&only_adds| only_adds && action == Action::Add))
    }

    pub fn add(&mut self, placement: &Placement, replica: ReplicaId, action: Action, to: Spot) {
        self.0.extend(touched(placement, replica, action, to).map(|affinity| (affinity, action == Action::Add)));
    }
}

/// The hard affinities whose counts a step changes.
pub(super) fn touched(
    placement: &Placement,
    replica: ReplicaId,
    action: Action,
    to: Spot,
) -> impl Iterator<Item = usize> {
    let changes_host = action == Action::Drop || placement.starts_a_replica(replica, to);
    let own = placement.workload(replica).hard_affinities.iter().copied();
    own.filter(move |&affinity| {
        changes_host && (!placement.model.affinities[affinity].orders_only || placement.disrupts(replica, to))
    })
}

/// Alike replicas that would trade domains, each waiting for the other, can as well each stay in its own.
pub(super) fn keep_in_own_domains(state: &mut State) {
    let model = state.placement.model.clone();
    for row in model.affinities.iter().filter(|row| !row.is_soft && row.kind != AffinityKind::Near) {
        let crossing = |state: &State, replica| {
            let (origin, spot) = (state.placement.origin(replica), state.spot(replica));
            let domain = |spot: Spot| spot.active.then(|| model.domain(row.label, spot.host))?;
            domain(origin).zip(domain(spot)).filter(|(from, to)| from != to)
        };
        for workload in row.workloads() {
            let movers =
                state.placement.replicas_of(workload).filter(|&it| crossing(state, it).is_some()).collect_vec();
            for &first in &movers {
                let Some((home, _)) = crossing(state, first) else { continue };
                for &second in &movers {
                    if crossing(state, second).is_some_and(|(_, to)| to == home) && trade_hosts(state, first, second) {
                        break;
                    }
                }
            }
        }
    }
}

/// Whether the trade is no worse, in which case it is kept.
fn trade_hosts(state: &mut State, first: ReplicaId, second: ReplicaId) -> bool {
    let is_alone = |replica| {
        state.placement.row(replica).wanted == 1
            && state.placement.siblings(replica).all(|it| !state.spot(it).is_placed())
    };
    if !is_alone(first) || !is_alone(second) {
        return false;
    }
    let (mark, before) = (state.mark(), state.score());
    for (replica, host) in [(first, state.spot(second).host), (second, state.spot(first).host)] {
        state.set(replica, state.placement.spot_on(replica, host));
    }
    let is_kept = state.score() <= before;
    if !is_kept {
        state.rollback(mark);
    }
    is_kept
}
