//! When several replicas of a partition move, any of them could make any of the journeys. Two that would trade
//! zones, each waiting for the other, can as well each stay in its own.

use itertools::Itertools;

use crate::model::{ReplicaId, Table};
use crate::placement::Spot;
use crate::state::State;

/// Swaps targets within partitions wherever that lets more moves start at once. The state is at its start.
pub(super) fn pair_up(state: &State, target: &mut Table<ReplicaId, Spot>, changed: &[ReplicaId]) {
    let placement = &state.placement;
    for replicas in changed.chunk_by(|&left, &right| placement.partition(left) == placement.partition(right)) {
        let is_moving = |&&replica: &&ReplicaId| {
            let now = placement.spots[replica];
            now.active && target[replica].active && now.host != target[replica].host
        };
        let movers: smallvec::SmallVec<[_; 4]> = replicas.iter().filter(is_moving).copied().collect();
        for [first, second] in movers.into_iter().array_combinations() {
            let waits = |replica, other: ReplicaId| {
                let to = Spot { devices: target[other].devices, ..placement.spot_on(replica, target[other].host) };
                state.rules.blockers(placement, replica, to, target).count()
            };
            let as_they_are = waits(first, first) + waits(second, second);
            // A swap may cost a step to hand the lead over, which is worth it only to break a deadlock.
            let handover = usize::from(target[first].leads || target[second].leads);
            if as_they_are > 0 && waits(first, second) + waits(second, first) + handover < as_they_are {
                (target[first], target[second]) = (target[second], target[first]);
            }
        }
    }
}
