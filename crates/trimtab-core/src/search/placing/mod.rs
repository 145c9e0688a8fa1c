//! Places a few replicas and moves nothing else: greedily, then by trying every way if the budget lasts.
//!
//! It sets nothing up, so its cost follows what is placed and not the size of the cluster.

mod exhaustive;
mod obstacle;

use std::cmp::Reverse;

use itertools::Itertools;
pub(crate) use obstacle::Limit;
use smallvec::SmallVec;

use super::heuristic::ordered;
use crate::ReplicaState;
use crate::model::{HostId, Id, PartitionId, ReplicaId, UNLIMITED, to_f64};
use crate::placement::{Placement, Score, Spot};
use crate::rules::Kind;
use crate::state::State;

/// A greedy pass gives up once it has looked at every host in vain so many times.
const PATIENCE: usize = 32;

/// Among more, the small ones fill the gaps whatever the order, and a pass that compares hosts takes very long.
const MOST_NEEDS_RETRIED: usize = 2_000;

/// Something that a partition lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// A host for this replica, which is nowhere.
    Host(ReplicaId),
    /// A leader, in place of this replica or in its new spot.
    Leader(ReplicaId),
}

impl Need {
    pub fn replica(self) -> ReplicaId {
        let (Self::Host(replica) | Self::Leader(replica)) = self;
        replica
    }

    /// Takes replicas off their hosts, and lists what that leaves to do, the largest first.
    pub fn lifting(state: &mut State, replicas: &[ReplicaId]) -> Vec<Self> {
        let mut partitions: Vec<(_, SmallVec<[Self; 4]>)> = Vec::new();
        let replica_index = state.placement.replica_index.clone();
        let replicas = replicas.iter().copied().sorted().collect_vec();
        for siblings in
            replicas.chunk_by(|&left, &right| replica_index.partition[left] == replica_index.partition[right])
        {
            let leader = siblings.iter().copied().find(|&replica| state.spot(replica).leads);
            let bulk = bulk(&state.placement, siblings[0], state.spot(siblings[0]).host);
            siblings.iter().for_each(|&replica| state.set(replica, Spot::NOWHERE));
            let lacking = siblings.iter().take(state.placement.shortfall(replica_index.partition[siblings[0]]));
            let needs = lacking.copied().map(Self::Host).chain(leader.map(Self::Leader));
            partitions.push((Reverse(ordered(bulk)), needs.collect()));
        }
        partitions.sort_by_key(|&(bulk, _)| bulk);
        partitions.into_iter().flat_map(|(_, needs)| needs).collect()
    }
}

/// Needs that can't all be met.
pub(crate) struct Stuck {
    /// What the best attempt left, in order. Empty if it placed everything, but not within the rules.
    pub unmet: Vec<Need>,
    /// Whether no way exists.
    pub proven: bool,
}

/// Where replicas may go, and how hard to try.
#[derive(Clone, Copy)]
pub(crate) struct Placing<'a> {
    pub hosts: &'a [HostId],
    /// The breaches that the result may have, if they are limited: those that the cluster had before.
    pub ceiling: Option<Score>,
    /// How many hosts the exhaustive search may look at.
    pub budget: usize,
}

/// How a greedy pass chooses among the hosts that suit.
#[derive(Clone, Copy, PartialEq)]
enum GreedyOrder {
    Next,
    Emptiest,
    Fullest,
}

/// Whether placing more replicas can never undo a rule's objection.
pub(crate) fn is_final(kind: Kind) -> bool {
    kind.host_filter || !kind.non_monotonic
}

impl Placing<'_> {
    /// Meets every need. If it can't, the state is left as the best attempt had it.
    pub fn meet(&self, state: &mut State, needs: &[Need]) -> Result<(), Stuck> {
        let start = state.mark();
        let mut best: Option<(Vec<Need>, Vec<_>)> = None;
        let mut is_hopeless = None;
        let orders = [GreedyOrder::Next, GreedyOrder::Emptiest, GreedyOrder::Fullest];
        for greedy_order in orders.into_iter().take(if needs.len() > MOST_NEEDS_RETRIED { 1 } else { orders.len() }) {
            let unmet = self.greedily(state, needs, greedy_order);
            if unmet.is_empty() && self.accepts(state) {
                return Ok(());
            }
            if best.as_ref().is_none_or(|(fewest, _)| unmet.len() < fewest.len()) {
                best = Some((unmet, state.outcome_since(start)));
            }
            state.rollback(start);
            let unmet = best.as_ref().map_or(&[][..], |(unmet, _)| unmet);
            if *is_hopeless.get_or_insert_with(|| self.is_hopeless(state, needs, unmet)) {
                break;
            }
        }
        let proven = match is_hopeless {
            Some(true) => true,
            _ => match self.exhaustively(state, needs) {
                Some(true) => return Ok(()),
                // It tries every host, but only the best devices of each.
                found => found.is_some() && !state.model().has_devices(),
            },
        };
        let (unmet, attempt) = best.unwrap_or_default();
        state.set_all(&attempt);
        Err(Stuck { unmet, proven })
    }

    fn accepts(&self, state: &State) -> bool {
        let score = state.score();
        score.is_feasible() && self.ceiling.is_none_or(|ceiling| score.is_as_sound_as(&ceiling))
    }

    /// Returns the needs that are left.
    fn greedily(&self, state: &mut State, needs: &[Need], greedy_order: GreedyOrder) -> Vec<Need> {
        const SAMPLE: usize = 32;
        let (mut unmet, mut patience) = (Vec::new(), PATIENCE);
        let mut cursor = needs.first().map_or(0, |need| state.placement.partition(need.replica()).index());
        for &need in needs {
            let suits = |&(replica, to): &(ReplicaId, Spot)| {
                state.rules.penalty(&state.placement, replica, to).is_some_and(|penalty| penalty.hard <= 0)
            };
            let fullness = |&(replica, to): &(ReplicaId, Spot)| ordered(fullness(&state.placement, replica, to));
            let choice = match need {
                _ if patience == 0 => None,
                Need::Leader(replica) => {
                    leaders(state, replica).min_by_key(|choice| (choice.0 != replica, fullness(choice)))
                }
                Need::Host(replica) if !has_source(&state.placement, state.placement.partition(replica)) => {
                    self.revivals(&state.placement, replica).find(suits)
                }
                Need::Host(replica) => {
                    let (earlier, later) = self.hosts.split_at(cursor % self.hosts.len().max(1));
                    let in_turn = later.iter().chain(earlier).inspect(|_| cursor += 1);
                    let roomy = in_turn.filter(might_have_room(&state.placement, replica));
                    let mut suitable = roomy.map(|&host| arrival(&state.placement, replica, host)).filter(suits);
                    let choice = match greedy_order {
                        GreedyOrder::Next => suitable.next(),
                        GreedyOrder::Emptiest => suitable.take(SAMPLE).min_by_key(fullness),
                        GreedyOrder::Fullest => suitable.take(SAMPLE).max_by_key(fullness),
                    };
                    patience -= usize::from(choice.is_none());
                    choice
                }
            };
            match choice {
                Some((replica, to)) => state.set(replica, to),
                None => unmet.push(need),
            }
        }
        unmet
    }

    /// The stopped copies of a replica's partition that could be started.
    fn revivals<'a>(
        &'a self,
        placement: &'a Placement,
        replica: ReplicaId,
    ) -> impl Iterator<Item = (ReplicaId, Spot)> + 'a {
        let is_stopped = move |&copy: &ReplicaId| {
            let spot = placement.spots[copy];
            placement.found(copy).state == ReplicaState::Inactive && !spot.active && self.hosts.contains(&spot.host)
        };
        placement.siblings(replica).filter(is_stopped).map(|copy| arrival(placement, copy, placement.spots[copy].host))
    }
}

/// A quick test that rules out most hosts of a full cluster. A dormant copy holds its room already.
fn might_have_room(placement: &Placement, replica: ReplicaId) -> impl Fn(&&HostId) -> bool {
    let (size, spots) =
        (&placement.model.sizes[placement.row(replica).size], placement.spots_of(placement.partition(replica)));
    move |&&host| !placement.lacks_room(host, size) || spots.iter().any(|spot| spot.host == host)
}

/// A follower on a host, under the id of the dormant copy that lies there, if one does.
fn arrival(placement: &Placement, replica: ReplicaId, host: HostId) -> (ReplicaId, Spot) {
    let is_dormant_there = |&copy: &ReplicaId| placement.spots[copy].host == host && !placement.spots[copy].active;
    let id = placement.replicas(placement.partition(replica)).find(is_dormant_there).unwrap_or(replica);
    (id, Spot::follower(host, placement.row(replica).size))
}

/// The replicas of a partition that could take its lead.
fn leaders(state: &State, replica: ReplicaId) -> impl Iterator<Item = (ReplicaId, Spot)> {
    let placement = &state.placement;
    successors(placement, replica)
        .filter(move |&(id, to)| state.rules.penalty_of(placement, id, to, is_final).is_some())
}

/// The live replicas that could lead in a replica's place. If it was lost with its host, a standby must: the partition
/// can't wait for a new copy.
fn successors(placement: &Placement, replica: ReplicaId) -> impl Iterator<Item = (ReplicaId, Spot)> {
    let (origin, replicas) = (placement.origin(replica), placement.replicas(placement.partition(replica)));
    let is_standby = move |id| placement.is_live(id, placement.origin(id));
    let fails_over = origin.leads && placement.state_at(origin).is_away() && replicas.clone().any(is_standby);
    let leading =
        replicas.filter(move |&id| !fails_over || is_standby(id)).map(|id| (id, placement.spots[id].leading(true)));
    leading.filter(|&(id, to)| placement.is_live(id, to))
}

/// Whether a new replica of the partition would have something to copy, or needs nothing.
fn has_source(placement: &Placement, partition: PartitionId) -> bool {
    let is_source = |replica| {
        let is_revived = placement.found(replica).state == ReplicaState::Inactive && placement.spots[replica].active;
        is_revived || placement.is_live(replica, placement.origin(replica))
    };
    placement.model.workload_of(partition).restarts()
        || placement.replicas(partition).any(is_source)
        || !crate::rules::has_data(placement, partition)
}

/// The largest share of any of a host's resources that a replica would take.
pub(super) fn bulk(placement: &Placement, replica: ReplicaId, host: HostId) -> f32 {
    let amounts = placement.model.sizes[placement.row(replica).size].iter().zip(&placement.model.limit[host]);
    amounts.map(|(&size, &limit)| share(size, limit)).fold(0.0, f32::max)
}

/// How full a host would be, on the tightest of the resources that the replica adds to.
pub(super) fn fullness(placement: &Placement, replica: ReplicaId, to: Spot) -> f32 {
    let room = placement.load[to.host].iter().zip(&placement.model.limit[to.host]);
    let growing = placement.growth(replica, to).zip(room).filter(|&(growth, _)| growth > 0);
    growing.map(|(growth, (load, &limit))| share(load + growth, limit)).fold(0.0, f32::max)
}

/// Of an unlimited resource, a share so small that it only breaks ties.
fn share(amount: i128, limit: i128) -> f32 {
    (to_f64(amount) / if limit == UNLIMITED { 1e15 } else { to_f64(limit.max(1)) }) as f32
}
