//! The moves of a group that moves at once all start in one wave, or none does.

use itertools::Itertools;

use super::{Action, Scheduler, copying_hosts, next_step};
use crate::model::{GroupId, ReplicaId};
use crate::placement::Spot;

type Move = (ReplicaId, Action, Spot);

impl Scheduler<'_> {
    pub(super) fn start_at_once(&mut self, group: GroupId) -> bool {
        let placement = &self.state.placement;
        let replicas = placement.model.groups[group].members.iter().flat_map(|&member| placement.replicas_of(member));
        let steps =
            replicas.filter_map(|id| next_step(placement, id, self.target[id]).map(|(action, to)| (id, action, to)));
        let moves = steps.filter(|(_, action, _)| matches!(action, Action::Move { .. })).collect_vec();
        let are_apart = moves.iter().map(|&(replica, ..)| placement.partition(replica)).all_unique();
        let mut affinities =
            moves.iter().flat_map(|&(id, action, to)| super::affinities::touched(placement, id, action, to));
        let are_apart = are_apart && affinities.all_unique();
        drop(affinities);
        let may_start = are_apart && self.throttle_allows(&moves) && self.are_safe_together(&moves);
        if may_start {
            moves.into_iter().for_each(|(replica, action, to)| self.add_to_wave(replica, action, to));
        }
        may_start
    }

    /// A group that is too large for the throttle has its hosts, or its wave, to itself.
    fn throttle_allows(&self, moves: &[Move]) -> bool {
        let (placement, throttle) = (&self.state.placement, self.state.model().policy.throttle);
        let fits =
            |under_way: u32, more: usize, most: u32| under_way == 0 || under_way as usize + more <= most as usize;
        let hosts = moves.iter().flat_map(|&(replica, action, to)| copying_hosts(placement, replica, action, to.host));
        let fits_host =
            |(host, more)| fits(self.wave.copies_by_host.get(&host).copied().unwrap_or(0), more, throttle.per_host);
        let fits_wave = throttle.per_wave.is_none_or(|most| fits(self.wave.copies, moves.len(), most));
        self.state.rules.end_state_only || (fits_wave && hosts.flatten().counts().into_iter().all(fits_host))
    }

    fn are_safe_together(&mut self, moves: &[Move]) -> bool {
        let mut held = 0;
        while let Some(&(replica, _, to)) =
            moves.get(held).filter(|&&(replica, action, to)| self.is_safe(replica, action, to))
        {
            self.state.hold_room(replica, to, 1);
            held += 1;
        }
        moves[..held].iter().for_each(|&(replica, _, to)| self.state.hold_room(replica, to, -1));
        held == moves.len()
    }
}
