//! Evens out devices by the choice of which replicas leave their host, which takes no further copy.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Peers, Resident};
use crate::model::{ReplicaId, to_f64};
use crate::placement::Score;
use crate::search::heuristic::ordered;
use crate::state::State;

/// Only so many of the largest replicas that leave, and of those that stay, are weighed.
const MOST_WEIGHED: usize = 96;
const MOST_TRIED: usize = 1_000;

impl Peers<'_> {
    /// Keeps replicas that were to leave an emptier device, and sends others from a fuller one in their stead.
    pub(super) fn trade_departures(&self, state: &mut State, departed: &[ReplicaId]) {
        let largest = |all: Vec<Resident>| {
            all.into_iter().k_smallest_by_key(MOST_WEIGHED, |it| (Reverse(ordered(it.size as f32)), it.replica))
        };
        let leaving = largest(departed.iter().filter_map(|&replica| self.as_found(state, replica)).collect());
        let staying = largest(self.residents(state).into_iter().filter(|resident| !resident.is_free).collect());
        let pairs = leaving.cartesian_product(staying.collect_vec());
        let gainful = pairs.map(|pair| (self.gain(state, pair), pair)).filter(|&(gain, _)| gain > self.epsilon);
        let best_first = gainful.sorted_by_key(|&(gain, _)| Reverse(ordered(gain as f32)));
        let mut tried = 0;
        for (_, (kept, sent)) in best_first {
            let has_moved = |replica| state.placement.has_moved(replica, state.spot(replica));
            if tried < MOST_TRIED
                && has_moved(kept.replica)
                && !has_moved(sent.replica)
                && self.gain(state, (kept, sent)) > self.epsilon
            {
                tried += 1;
                trade(state, kept.replica, sent.replica);
            }
        }
    }

    /// A replica on the device where it was at the start, if that is one of these.
    fn as_found(&self, state: &State, replica: ReplicaId) -> Option<Resident> {
        let origin = Some(state.placement.origin(replica)).filter(|origin| origin.devices.len() == 1)?;
        let (peer, size) = self.share_of(state.model(), origin)?;
        Some(Resident { replica, peer, size, is_free: true })
    }

    fn gain(&self, state: &State, (kept, sent): (Resident, Resident)) -> f64 {
        let gain = |peer: usize, growth: f64| {
            let load = to_f64(state.placement.devices.slots[self.slots[peer]].used);
            self.miss(peer, load) - self.miss(peer, load + growth)
        };
        if kept.peer == sent.peer { 0.0 } else { gain(kept.peer, kept.size) + gain(sent.peer, -sent.size) }
    }
}

/// Makes the trade if it harms no rule and no host's balance, and costs less than half a move between devices would.
fn trade(state: &mut State, kept: ReplicaId, sent: ReplicaId) {
    let (placement, before) = (&state.placement, state.score());
    let (away, most_cost) = (state.spot(kept), before.move_cost + placement.cost_to_displace(sent) / 2);
    if placement.native(placement.partition(sent), away.host).is_some() {
        return;
    }
    let changes = [(kept, placement.origin(kept).leading(away.leads)), (sent, placement.spot_on(sent, away.host))];
    let mark = state.mark();
    state.set_all(&changes);
    let after = state.score();
    let is_allowed = after.is_feasible() && state.allowance.covers(&after) && after.move_cost <= most_cost;
    if !is_allowed || (Score { move_cost: before.move_cost, ..after }) > before {
        state.rollback(mark);
    }
}
