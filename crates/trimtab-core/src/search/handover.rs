//! Changes of leader. They copy no data, so a repair tries them before any move.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Search;
use super::heuristic::ordered;
use crate::model::{HostId, ReplicaId};
use crate::placement::Score;
use crate::state::State;

const LONGEST_CHAIN: usize = 4;
/// What it takes from the budget to try one handover.
const HANDOVER_WORK: usize = 8;

impl Search<'_> {
    /// Passes a replica's lead to a sibling, if that is feasible and `helps`.
    pub(super) fn hand_over(&mut self, leader: ReplicaId, helps: impl Fn(&State) -> bool) -> bool {
        if !self.state.spot(leader).leads {
            return false;
        }
        let (mark, before) = (self.state.mark(), self.state.score());
        let mut best = None;
        for successor in self.state.placement.siblings(leader) {
            if self.state.spot(successor).active {
                self.state.lead(successor);
                let (score, placement) = (self.state.score(), &self.state.placement);
                if score.forbidden <= before.forbidden && score.overfilled <= before.overfilled && helps(self.state) {
                    let cost =
                        self.host_picker.heuristic.cost(placement, successor, true)(placement.spots[successor].host);
                    let quality = (score, ordered(cost), placement.found(successor).position);
                    best = best.into_iter().chain([(quality, successor)]).min();
                }
                self.state.rollback(mark);
            }
        }
        best.map(|(_, successor)| self.state.lead(successor)).is_some()
    }

    /// Lowers the score by the shortest chain of handovers, in which each host that gains a leader gives up another.
    pub(super) fn hand_over_in_chain(&mut self, leader: ReplicaId) -> bool {
        let (spot, before) = (self.state.spot(leader), self.state.score());
        let is_for_its_role = self.violates_by_role(leader);
        let mut lengths = (2..=LONGEST_CHAIN).filter(|_| spot.leads && is_for_its_role);
        lengths.any(|length| self.extend_chain(leader, &before, length, &mut FxHashSet::from_iter([spot.host])))
    }

    fn violates_by_role(&self, replica: ReplicaId) -> bool {
        self.state.rules.broken_rules(&self.state.placement, replica, |kind| kind.goes_by_role).next().is_some()
    }

    fn extend_chain(
        &mut self,
        leader: ReplicaId,
        before: &Score,
        length: usize,
        visited: &mut FxHashSet<HostId>,
    ) -> bool {
        let mark = self.state.mark();
        for successor in self.state.placement.siblings(leader) {
            let spot = self.state.spot(successor);
            if self.is_spent() || !spot.active || !visited.insert(spot.host) {
                continue;
            }
            self.spend(HANDOVER_WORK);
            self.state.lead(successor);
            if self.state.score() < *before {
                return true;
            }
            let (placement, workload) = (&self.state.placement, self.state.placement.row(leader).workload);
            let leaders = placement.residents(spot.host).iter().copied().filter(|&it| placement.spots[it].leads);
            let in_excess = leaders.filter(|&it| length > 1 && it != successor && self.violates_by_role(it));
            // Those of another workload may be in excess of another set, and then they would not make up for this one.
            let next = in_excess.min_set_by_key(|&it| placement.row(it).workload != workload);
            if next.into_iter().sorted().any(|next| self.extend_chain(next, before, length - 1, visited)) {
                return true;
            }
            self.state.rollback(mark);
        }
        false
    }
}
