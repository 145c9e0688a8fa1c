//! Moves that might give stranded replicas a place after a loss.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Changes, UnsurvivedLoss};
use crate::model::{HostId, PartitionId, ReplicaId};
use crate::placement::Placement;
use crate::search::heuristic::ordered;
use crate::search::losses::is_doomed;
use crate::search::placing::{bulk, fullness};
use crate::state::State;

/// Feasible changes that might help. On a small cluster the cheapest come first; on a large one, the most sweeping.
pub(super) fn remedies(
    state: &mut State,
    unsurvived_losses: &[UnsurvivedLoss],
    is_small: bool,
    most: usize,
) -> Vec<Changes> {
    let placement = &state.placement;
    let resident = |&(partition, host): &(PartitionId, HostId)| {
        let is_there = |&replica: &ReplicaId| placement.spots[replica].host == host;
        placement.replicas(partition).find(is_there).filter(|_| !is_doomed(&placement.model, partition))
    };
    let stranded =
        unsurvived_losses.iter().flat_map(|(domain, all)| all.iter().filter_map(resident).map(|id| (*domain, id)));
    let stranded = stranded.collect_vec();
    if stranded.is_empty() {
        return Vec::new();
    }
    let hosts = placement.model.hosts.ids().filter(|&host| placement.is_in_service(host)).collect_vec();
    let (before, mut found) = (state.score(), Vec::new());
    let mut propose = |state: &mut State, change: &dyn Fn(&mut State) -> bool| {
        let mark = state.mark();
        if change(state) {
            let (score, changes) = (state.score(), state.outcome_since(mark));
            let is_allowed = score.is_feasible() && score.last_resorts <= before.last_resorts;
            if is_allowed && score.is_as_sound_as(&before) && !changes.is_empty() {
                found.push(((score.move_cost, score.moves, score), changes));
            }
        }
        state.rollback(mark);
    };
    // It takes a move for each replica on the host, and so is for when more than that are stranded.
    let reserve = host_to_empty(&state.placement, stranded.iter().map(|&(_, replica)| replica), &hosts);
    if let Some(host) = reserve.filter(|&host| !is_small && state.placement.residents(host).len() < stranded.len()) {
        propose(state, &|state| empty_host(state, host, &hosts));
    }
    propose(state, &|state| {
        let mark = state.mark();
        let firsts = stranded.iter().unique_by(|&&(_, replica)| state.placement.partition(replica)).collect_vec();
        for &(domain, replica) in firsts {
            send_away(state, replica, &hosts, |host| !domain.contains(host));
        }
        state.mark() != mark
    });
    // A sample from all over, since the first few may be beyond help.
    for &(domain, replica) in stranded.iter().step_by(stranded.len().div_ceil(most.max(4) / 2)) {
        let shortage = |host| state.rules.shortage(&state.placement, replica, state.placement.spot_on(replica, host));
        let outside = hosts.iter().filter(|&&host| !domain.contains(host));
        let allowed =
            outside.filter(|&&host| state.rules.eligibility.allows(state.placement.row(replica).workload, host));
        let roomiest =
            allowed.clone().filter(|&&host| shortage(host) == Some(0)).copied().min_by_key(|&host| {
                ordered(fullness(&state.placement, replica, state.placement.spot_on(replica, host)))
            });
        for host in nearest_misses(state, replica, allowed).take(if is_small { usize::MAX } else { 1 }).collect_vec() {
            propose(state, &|state| clear_room(state, replica, host, &hosts));
        }
        propose(state, &|state| send_away(state, replica, &hosts, |host| !domain.contains(host)));
        // It would fit there alone, but others of the same loss come first.
        roomiest.into_iter().for_each(|host| propose(state, &|state| clear_more_room(state, replica, host, &hosts)));
    }
    if is_small {
        let active = state.spots().ids().filter(|&replica| state.spot(replica).active).collect_vec();
        for (&replica, &host) in active.iter().cartesian_product(&hosts) {
            propose(state, &|state| try_sending(state, replica, host));
        }
        for (&one, &other) in active.iter().cartesian_product(&active).filter(|(one, other)| one < other) {
            let (here, there) = (state.spot(one).host, state.spot(other).host);
            let sizes = [one, other].map(|replica| &state.model().sizes[state.spot(replica).size]);
            if sizes[0] != sizes[1] {
                propose(state, &|state| try_sending(state, one, there) && try_sending(state, other, here));
            }
        }
        found.sort_by_key(|&(cost, _)| cost);
    }
    found.into_iter().map(|(_, changes)| changes).dedup().collect()
}

/// An empty host as large as any could take the place of every other. Of those that have the most room for the stranded
/// replicas, this is the one whose own are the smallest, and so the easiest to place elsewhere.
fn host_to_empty(placement: &Placement, stranded: impl Iterator<Item = ReplicaId>, hosts: &[HostId]) -> Option<HostId> {
    const SAMPLE: usize = 64;
    let sample = stranded.take(SAMPLE).collect_vec();
    hosts.iter().copied().min_by_key(|&host| {
        let share = |&replica: &ReplicaId| bulk(placement, replica, host);
        let largest = placement.residents(host).iter().map(share).fold(0.0, f32::max);
        (ordered(sample.iter().map(share).sum()), ordered(largest))
    })
}

/// Moves what it can off a host, and makes room elsewhere for the replicas that fit nowhere.
fn empty_host(state: &mut State, host: HostId, hosts: &[HostId]) -> bool {
    let others = hosts.iter().copied().filter(|&other| other != host).collect_vec();
    for replica in largest_first(&state.placement, host) {
        if send_away(state, replica, &others, |_| true) {
            continue;
        }
        let (mark, nearest) = (state.mark(), nearest_misses(state, replica, others.iter()).next());
        if !nearest
            .is_some_and(|to| clear_room(state, replica, to, &others) && send_away(state, replica, &[to], |_| true))
        {
            state.rollback(mark);
        }
    }
    true
}

/// The hosts that lack only the room for a replica, those that lack the least first.
fn nearest_misses<'a, I: Iterator<Item = &'a HostId>>(
    state: &State,
    replica: ReplicaId,
    hosts: I,
) -> impl Iterator<Item = HostId> + use<I> {
    let shortage = |host| state.rules.shortage(&state.placement, replica, state.placement.spot_on(replica, host));
    hosts.filter_map(|&host| Some((shortage(host).filter(|&short| short > 0)?, host))).sorted().map(|(_, host)| host)
}

/// Moves a replica, whatever the rules say, unless it is held or its partition has or had a copy on that host.
fn try_sending(state: &mut State, replica: ReplicaId, host: HostId) -> bool {
    let is_free = is_free_for(state, replica, host);
    if is_free {
        state.set(replica, state.placement.spot_on(replica, host));
    }
    is_free
}

fn is_free_for(state: &State, replica: ReplicaId, host: HostId) -> bool {
    let placement = &state.placement;
    let is_there = |sibling| placement.origin(sibling).host == host || state.spot(sibling).host == host;
    placement.may_move(replica) && state.spot(replica).host != host && !placement.siblings(replica).any(is_there)
}

/// Moves a replica to the fullest of the hosts that suit it, which leaves the large gaps whole.
fn send_away(state: &mut State, replica: ReplicaId, hosts: &[HostId], may_take: impl Fn(HostId) -> bool) -> bool {
    let placement = &state.placement;
    let quality = |host: HostId| {
        let to = placement.spot_on(replica, host);
        let penalty = state.rules.penalty(placement, replica, to).filter(|penalty| penalty.hard <= 0)?;
        Some((penalty, Reverse(ordered(fullness(placement, replica, to))), host))
    };
    let size = &placement.model.sizes[placement.row(replica).size];
    let roomy = hosts.iter().copied().filter(|&host| !placement.lacks_room(host, size));
    let free = roomy.filter(|&host| may_take(host) && is_free_for(state, replica, host));
    let Some((.., host)) = free.filter_map(quality).min() else { return false };
    let (mark, before) = (state.mark(), state.score());
    let is_sent = try_sending(state, replica, host)
        && state.score().is_feasible()
        && state.score().last_resorts <= before.last_resorts;
    if !is_sent {
        state.rollback(mark);
    }
    is_sent
}

/// The active replicas on a host.
fn largest_first(placement: &Placement, host: HostId) -> std::vec::IntoIter<ReplicaId> {
    let residents = placement.residents(host).iter().copied().filter(|&other| placement.spots[other].active);
    residents.sorted_by_key(|&other| (Reverse(ordered(bulk(placement, other, host))), other))
}

/// Moves as much off a host as `replica` takes, and if it can, to hosts that are of no use to that one.
fn clear_more_room(state: &mut State, replica: ReplicaId, host: HostId, hosts: &[HostId]) -> bool {
    let (placement, eligibility) = (&state.placement, state.rules.eligibility.clone());
    let (row, before) = (*placement.row(replica), placement.load[host].to_vec());
    let mut has_moved = false;
    for other in largest_first(placement, host) {
        let is_choosy =
            eligibility.hosts_allowed(state.placement.row(other).workload) <= eligibility.hosts_allowed(row.workload);
        has_moved |= send_away(state, other, hosts, |it| !eligibility.allows(row.workload, it))
            || (!is_choosy && send_away(state, other, hosts, |_| true));
        let freed = before.iter().zip(&state.placement.load[host]).map(|(before, now)| before - now);
        if freed.zip(&state.model().sizes[row.size]).all(|(freed, &size)| freed >= size) {
            break;
        }
    }
    has_moved
}

/// Moves replicas off a host, the largest first, until it has room for `replica`.
fn clear_room(state: &mut State, replica: ReplicaId, host: HostId, hosts: &[HostId]) -> bool {
    let to = state.placement.spot_on(replica, host).leading(false);
    largest_first(&state.placement, host).any(|other| {
        send_away(state, other, hosts, |_| true) && state.rules.shortage(&state.placement, replica, to) == Some(0)
    })
}
