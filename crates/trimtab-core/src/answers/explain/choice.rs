//! Why a replica has its host and not another. It claims only what trying the other shows.

use std::cmp::Reverse;

use super::explanation::{PlacementReason, Verdict};
use crate::goals::{Rank, Ranking};
use crate::model::{HostId, ReplicaId};
use crate::placement::{Score, Spot};
use crate::rules::Tier;
use crate::state::State;
use crate::{Advantage, Goal};

/// How a replica's host compares with the best of the others. `None` if there is nothing to add to its being there.
pub(super) fn of_host(change: &mut State, replica: ReplicaId) -> Option<PlacementReason> {
    let (mark, now) = (change.mark(), change.spot(replica));
    let is_arrival = change.placement.is_arrival(replica, now);
    go_back_to_turn(change, replica);
    let (placement, ranking) = (&change.placement, Ranking::new(change.model()));
    let fits =
        |&host: &HostId| host != now.host && change.rules.objectors(placement, replica, now.on(host)).next().is_none();
    let is_left = |&host: &HostId| host == placement.origin(replica).host;
    let others: Vec<_> = placement.model.hosts.ids().filter(|host| !is_left(host) && fits(host)).collect();
    let runner_up =
        others.into_iter().min_by_key(|&host| (score_on(change, replica, host), rank(change, &ranking, replica, host)));
    let reason = runner_up.map_or(Some(PlacementReason::OnlyHost), |other| {
        let [host, runner_up] = [now.host, other].map(|host| change.model().host_name(host));
        if is_arrival {
            return Some(PlacementReason::Chosen {
                host,
                runner_up,
                advantage: advantage(change, &ranking, replica, other),
            });
        }
        let criterion =
            rank(change, &ranking, replica, now.host).advantage_over(&rank(change, &ranking, replica, other))?;
        Some(PlacementReason::Outranks { host, runner_up, criterion })
    });
    change.rollback(mark);
    reason
}

/// Why a replica is not on another host that fits it.
pub(super) fn against(change: &mut State, replica: ReplicaId, other: HostId) -> Verdict {
    let (now, ranking) = (change.spot(replica), Ranking::new(change.model()));
    let [own, host] = [now.host, other].map(|host| change.model().host_name(host));
    let partition = change.placement.partition_name(replica);
    if !change.placement.is_arrival(replica, now) {
        return Verdict::NeedNotGo { partition, host, own };
    }
    Verdict::GoesElsewhere { partition, host, own, advantage: advantage(change, &ranking, replica, other) }
}

/// Under `fit`, new replicas choose one at a time, so those that chose later are taken away.
fn go_back_to_turn(change: &mut State, replica: ReplicaId) {
    let placement = &change.placement;
    let is_new = |replica| !placement.origin(replica).is_placed();
    if placement.model.policy.goal == Goal::Fit && is_new(replica) {
        let turn = |replica| (Reverse(placement.workload(replica).priority), replica);
        let later: Vec<_> =
            placement.spots.ids().filter(|&other| is_new(other) && turn(other) > turn(replica)).collect();
        later.into_iter().for_each(|other| change.set(other, Spot::NOWHERE));
    }
}

fn score_on(change: &mut State, replica: ReplicaId, host: HostId) -> Score {
    change.score_after(|state| _ = state.send(replica, host))
}

fn rank(change: &State, ranking: &Ranking, replica: ReplicaId, host: HostId) -> Rank {
    let placement = &change.placement;
    let had_surplus = |other: ReplicaId| {
        let (origin, is_gone) = (placement.origin(other), !placement.spots[other].is_placed());
        origin.host == host && origin.active && is_gone && placement.shortfall(placement.partition(other)) == 0
    };
    let frees_surplus =
        change.placement.replicas_of(placement.row(replica).workload).take(MOST_SIBLINGS).any(had_surplus);
    ranking.rank(placement, replica, host, frees_surplus)
}

/// How many of a workload's replicas are searched for a dropped one, for each host.
const MOST_SIBLINGS: usize = 2000;

/// The first thing, in the order of what a plan strives for, in which the replica's host beats another.
fn advantage(change: &mut State, ranking: &Ranking, replica: ReplicaId, other: HostId) -> Option<Advantage> {
    let (now, here, there) = (change.spot(replica), change.score(), score_on(change, replica, other));
    let (placement, goal) = (&change.placement, change.model().policy.goal);
    let criterion = rank(change, ranking, replica, now.host).advantage_over(&rank(change, ranking, replica, other));
    if there < here {
        return None;
    }
    if there.rules() > here.rules() {
        let to = now.on(other);
        let strained = change.rules.of(placement.row(replica).workload).find(|(kind, rule)| {
            !kind.tier.is_hard()
                && rule.penalty(placement, replica, to).total > rule.penalty(placement, replica, now).total
        });
        return Some(strained.map_or(Advantage::Rules, |(kind, rule)| Advantage::Rule {
            rule: placement.model.rule_name(kind.name).into(),
            is_soft: kind.tier == Tier::Soft,
            objection: rule.objection(placement, replica, to).into(),
        }));
    }
    if there.goal > here.goal {
        return Some(Advantage::Goal(goal));
    }
    criterion.map(Advantage::Rank).or((there > here).then_some(Advantage::FewerSteps))
}
