//! What makes a "no" proven: a count of the room there is, or else trying every way.

use std::cmp::Reverse;

use itertools::{Itertools, izip};

use super::{Need, Placing, arrival, fullness, has_source, is_final, leaders};
use crate::model::{Amount, ReplicaId};
use crate::placement::{Placement, Spot};
use crate::search::heuristic::ordered;
use crate::state::State;

/// With more needs no budget would last, and the recursion would be deep.
const MOST_NEEDS: usize = 256;

impl Placing<'_> {
    /// Whether it is plain that the needs can't be met. A greedy pass has left the `suspects`.
    pub(super) fn is_hopeless(&self, state: &State, needs: &[Need], suspects: &[Need]) -> bool {
        let fits_nowhere = |need: &Need| matches!(need, Need::Host(_)) && self.choices(state, *need).is_empty();
        suspects.iter().take(4).any(fits_nowhere) || self.lacks_room(&state.placement, needs)
    }

    /// Whether the hosts lack the sum of what is needed, or the gaps for the largest few.
    fn lacks_room(&self, placement: &Placement, needs: &[Need]) -> bool {
        let model = &placement.model;
        let replicas = needs.iter().filter(|need| matches!(need, Need::Host(_))).map(|need| need.replica());
        // A dormant copy holds its room already.
        let is_dormant = |spot: &Spot| spot.is_placed() && !spot.active;
        let fresh =
            replicas.filter(|&replica| !placement.spots_of(placement.partition(replica)).iter().any(is_dormant));
        let sizes = fresh.map(|replica| &model.sizes[placement.row(replica).size]).collect_vec();
        let free = |host| izip!(&model.limit[host], &placement.load[host]).map(|(limit, load)| (limit - load).max(0));
        let mut room = placement.free_room(self.hosts);
        let mut smallest = vec![Amount::MAX; room.len()];
        sizes.iter().zip(1..).any(|(size, count)| {
            izip!(&mut room, &mut smallest, *size).for_each(|(room, smallest, &amount)| {
                (*room, *smallest) = (*room - amount, amount.min(*smallest));
            });
            let gaps = |&host| {
                let used = free(host).zip(&smallest).filter(|&(_, &amount)| amount > 0);
                used.map(|(free, amount)| if free < *amount { 0 } else { free / amount }).fold(count, Amount::min)
            };
            let has_gaps = || self.hosts.iter().map(gaps).scan(0, running_sum).any(|sum| sum >= count);
            let is_worth_counting = count <= 16 || count == sizes.len() as Amount;
            room.iter().any(|&room| room < 0) || (is_worth_counting && !has_gaps())
        })
    }

    /// Whether there is a way, in which case the state is left in it. `None` if the budget ran out first.
    pub(super) fn exhaustively(&self, state: &mut State, needs: &[Need]) -> Option<bool> {
        (needs.len() <= MOST_NEEDS).then(|| self.branch(state, needs, &mut self.budget.clone()))?
    }

    fn branch(&self, state: &mut State, needs: &[Need], budget: &mut usize) -> Option<bool> {
        let Some((&need, rest)) = needs.split_first() else { return Some(self.accepts(state)) };
        *budget = budget.checked_sub(self.hosts.len() + 1)?;
        let mark = state.mark();
        for (replica, to) in self.choices(state, need) {
            state.set(replica, to);
            let found = self.branch(state, rest, budget);
            if found != Some(true) {
                state.rollback(mark);
            }
            if found != Some(false) {
                return found;
            }
        }
        Some(false)
    }

    /// Every way to meet a need that later ones can't be known to spoil, the tightest fit first.
    fn choices(&self, state: &State, need: Need) -> Vec<(ReplicaId, Spot)> {
        let placement = &state.placement;
        let mut choices = match need {
            Need::Leader(replica) => return leaders(state, replica).collect(),
            Need::Host(replica) if !has_source(placement, placement.partition(replica)) => {
                self.revivals(placement, replica).collect_vec()
            }
            Need::Host(replica) => self.hosts.iter().map(|&host| arrival(placement, replica, host)).collect(),
        };
        choices.retain(|&(replica, to)| state.rules.penalty_of(placement, replica, to, is_final).is_some());
        choices.sort_by_cached_key(|&(replica, to)| {
            let penalty = state.rules.penalty(placement, replica, to).map_or(i64::MAX, |penalty| penalty.hard);
            (penalty, Reverse(ordered(fullness(placement, replica, to))))
        });
        choices
    }
}

fn running_sum(sum: &mut Amount, next: Amount) -> Option<Amount> {
    *sum += next;
    Some(*sum)
}
