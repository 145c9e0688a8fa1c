//! When every step waits for another, a replica steps aside onto a third host.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Action, Scheduler, next_step};
use crate::model::{HostId, ReplicaId};
use crate::placement::Spot;

/// How often one replica may step aside.
const MOST_DETOURS: usize = 2;
/// How many replicas, and hosts for each, are tried when no ring shows which.
const MOST_TRIED: usize = 32;

impl Scheduler<'_> {
    pub(super) fn take_detours(&mut self) {
        if self.state.rules.end_state_only {
            return;
        }
        let pending = self.queues.pending();
        let is_moving = |&replica: &ReplicaId| {
            let (now, target) = (self.state.spot(replica), self.target[replica]);
            let moves_alone = self.state.placement.workload(replica).moves_with.is_none();
            now.active && target.active && now.host != target.host && moves_alone
        };
        let cost = |&replica: &ReplicaId| {
            let taken = self.schedule.detoured.iter().filter(|&&other| other == replica).count();
            (taken, self.state.model().cost_of_moving(self.state.placement.partition(replica)))
        };
        let movers = pending.iter().copied().filter(is_moving).filter(|replica| cost(replica).0 < MOST_DETOURS);
        let movers: Vec<_> = movers.sorted_by_cached_key(cost).collect();
        let awaited: FxHashSet<_> = pending.iter().map(|&replica| self.target[replica].host).collect();
        // In a short plan one detour may well free every ring, so they are taken one at a time.
        let rings_at_once = if pending.len() > MOST_TRIED { usize::MAX } else { 0 };
        for ring in self.rings(&movers).into_iter().take(rings_at_once) {
            movers
                .iter()
                .filter(|mover| ring.contains(mover))
                .any(|&mover| self.step_aside(mover, &ring, &awaited, false));
        }
        // A host that must lose several replicas for one to fit shows no gain from the first.
        for is_patient in [false, true] {
            if self.wave.scheduled_steps.is_empty() && pending.len() > 1 {
                movers.iter().take(MOST_TRIED).any(|&mover| self.step_aside(mover, &pending, &awaited, is_patient));
            }
        }
    }

    /// Rings of replicas that each wait for the next one's host, no host in two of them.
    fn rings(&self, movers: &[ReplicaId]) -> Vec<Vec<ReplicaId>> {
        let mut leaver: BTreeMap<HostId, ReplicaId> =
            movers.iter().rev().map(|&mover| (self.state.spot(mover).host, mover)).collect();
        let mut rings = Vec::new();
        while let Some((_, first)) = leaver.pop_first() {
            let mut path = vec![first];
            let mut awaited = self.target[first].host;
            while let Some(next) = leaver.remove(&awaited) {
                path.push(next);
                awaited = self.target[next].host;
            }
            if let Some(start) = path.iter().position(|&mover| self.state.spot(mover).host == awaited) {
                rings.push(path.split_off(start));
            }
        }
        rings
    }

    /// Moves a replica to a host that can take it now, where that helps one of those `waiting`. It prefers a host
    /// that nothing else waits for.
    fn step_aside(
        &mut self,
        replica: ReplicaId,
        waiting: &[ReplicaId],
        awaited: &FxHashSet<HostId>,
        is_patient: bool,
    ) -> bool {
        let placement = &self.state.placement;
        let (partition, action) = (placement.partition(replica), Action::Move { from: placement.spots[replica].host });
        let is_neutral = |&host: &HostId| {
            host != placement.spots[replica].host
                && placement.is_in_service(host)
                && placement
                    .replicas(partition)
                    .all(|other| self.target[other].host != host && placement.origin(other).host != host)
        };
        let (wanted, free): (Vec<_>, Vec<_>) =
            placement.model.hosts.ids().filter(is_neutral).partition(|host| awaited.contains(host));
        let spots = free
            .into_iter()
            .chain(wanted)
            .map(|host| placement.with_devices(replica, placement.spot_on(replica, host)));
        let spots: Vec<_> = spots.filter(|&spot| self.may_start(replica, action, spot)).take(MOST_TRIED).collect();
        let is_near = |&other: &ReplicaId| {
            placement.partition(other) == partition || self.target[other].host == placement.spots[replica].host
        };
        let others = waiting.iter().copied().filter(|&other| other != replica);
        let others: Vec<_> = others.sorted_by_key(|other| !is_near(other)).take(MOST_TRIED).collect();
        let (before, wanted) = (self.obstacles(&others), self.passed_over + 1);
        let helps = |&spot: &Spot| {
            let mark = self.state.mark();
            self.state.set(replica, spot);
            let after = self.obstacles(&others);
            self.state.rollback(mark);
            after < before
                || (is_patient
                    && after == before
                    && others.iter().any(|&other| self.target[other].host == self.state.spot(replica).host))
        };
        let helpful: Vec<_> = spots.into_iter().filter(helps).take(wanted).collect();
        let Some(&aside) = helpful.get(self.passed_over) else {
            self.passed_over -= helpful.len();
            return false;
        };
        self.passed_over = 0;
        self.schedule.detour_cost += self.state.model().cost_of_moving(partition);
        let (model, now, end) = (self.state.model(), self.state.spot(replica).host, self.target[replica].host);
        let price = |from, to| model.price_of_move(partition, from, to).iter().sum::<i128>();
        self.schedule.detour_price +=
            (price(now, aside.host) + price(aside.host, end) - price(now, end)).max(0) + model.price_of_busiest(1);
        self.schedule.detoured.push(replica);
        self.queues.remove(replica);
        self.start(replica, action, aside)
    }

    /// How many rules hold up the next steps of some replicas.
    fn obstacles(&self, replicas: &[ReplicaId]) -> usize {
        let (placement, target) = (&self.state.placement, &self.target);
        let steps =
            replicas.iter().filter_map(|&replica| Some((replica, next_step(placement, replica, target[replica])?.1)));
        steps.map(|(replica, to)| self.state.rules.blockers(placement, replica, to, target).count()).sum()
    }
}
