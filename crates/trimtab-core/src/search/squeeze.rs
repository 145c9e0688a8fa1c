//! For very full clusters: put replicas where they nearly fit, then shuffle until everything does.

use itertools::Itertools;

use super::Search;
use super::anneal::{self, Targets};
use super::heuristic::ordered;
use crate::model::{HostId, ReplicaId};
use crate::rules::Tier;
use crate::state::{Attempt, State};

/// The shuffle gets so many trials for each need that is forced in, and for a few more, up to a limit.
const TRIALS_PER_NEED: usize = 2_000;
const SPARE_NEEDS: usize = 10;
const MOST_NEEDS_PAID_FOR: usize = 500;

impl Search<'_> {
    /// Meets the needs that lack only room, as far as the hosts have room between them.
    pub(super) fn squeeze_in(&mut self, needs: &[ReplicaId], keeps_allotment: bool) {
        // Replicas can't pass between owners, so a shuffle among all hosts would waste most of its trials.
        self.renew_budget();
        let by_owner = needs.iter().copied().into_group_map_by(|&need| self.state.placement.workload(need).owner);
        for (owner, needs) in by_owner.into_iter().sorted().take_while(|_| !self.options.should_stop()) {
            let hosts = self.neighbourhood(&[], usize::MAX, |search, host| {
                let placement = &search.state.placement;
                match placement.residents(host) {
                    [] => !(keeps_allotment && search.host_picker.heuristic.avoids(placement, owner, host)),
                    residents => residents.iter().any(|&it| placement.workload(it).owner == owner),
                }
            });
            self.squeeze_among(&needs, &hosts);
        }
    }

    fn squeeze_among(&mut self, needs: &[ReplicaId], hosts: &[HostId]) {
        self.attempt(|search| {
            let forced = search.force_smallest(needs, hosts);
            if forced > 0 {
                let paid_for = (forced + SPARE_NEEDS).min(MOST_NEEDS_PAID_FOR);
                search.shuffle_to_fit(hosts, search.scaled(TRIALS_PER_NEED) * paid_for);
                search.retreat(hosts);
            }
            forced > 0
        });
    }

    /// Forces needs onto hosts, from the end of the list, while their free room adds up. Returns how many.
    fn force_smallest(&mut self, needs: &[ReplicaId], hosts: &[HostId]) -> usize {
        let (mut free, mut forced) = (self.state.placement.free_room(hosts), 0);
        for &need in needs.iter().rev().take(hosts.len().max(64)) {
            let Some(replica) = self.still_needed(need) else { continue };
            let placement = &self.state.placement;
            let size = placement.model.sizes[placement.row(replica).size].to_vec();
            if !placement.may_move(replica) || size.iter().zip(&free).any(|(size, free)| size > free) {
                continue;
            }
            let (mark, before) = (self.state.mark(), self.state.score().rules());
            let is_forced = self.force(replica, hosts).is_some() || self.force_with_companions(replica, hosts, true);
            if is_forced && self.state.score().rules() < before {
                free.iter_mut().zip(size).for_each(|(free, size)| *free -= size);
                forced += 1;
            } else {
                self.state.rollback(mark);
            }
        }
        forced
    }

    /// Takes arrivals back off the hosts that are still overfilled, the smallest that suffices first.
    fn retreat(&mut self, hosts: &[HostId]) {
        for &host in hosts {
            while self.state.score().overfilled > 0 {
                let (placement, before) = (&self.state.placement, self.state.score());
                let is_culprit = |&replica: &ReplicaId| {
                    placement.is_arrival(replica, placement.spots[replica])
                        && self.state.rules.broken_rule(placement, replica, |tier| tier == Tier::Room).is_some()
                };
                let culprits: Vec<_> = placement.residents(host).iter().copied().filter(is_culprit).sorted().collect();
                let go_back = |state: &mut State, replica| match state.placement.origin(replica) {
                    origin if origin.active => state.set(replica, origin.leading(state.spot(replica).leads)),
                    _ => state.lift(replica),
                };
                let scores = culprits
                    .into_iter()
                    .map(|culprit| (self.state.score_after(|state| go_back(state, culprit)), culprit));
                let Some((_, culprit)) = scores.min().filter(|(after, _)| after.overfilled < before.overfilled) else {
                    break;
                };
                go_back(self.state, culprit);
            }
        }
    }

    /// Sends a replica to the one of `hosts` that it overfills least, among those that other rules allow.
    pub(super) fn force(&mut self, replica: ReplicaId, hosts: &[HostId]) -> Option<ReplicaId> {
        let (state, placement) = (&*self.state, &self.state.placement);
        let heuristic = self.host_picker.heuristic.cost(placement, replica, placement.spots[replica].leads);
        let mut best = None;
        for &host in hosts.iter().filter(|&&host| host != placement.spots[replica].host) {
            let to = placement.spot_on(replica, host);
            let Some(shortage) = state.rules.shortage(placement, replica, to) else { continue };
            let room = (shortage, ordered(heuristic(host)));
            if best.is_some_and(|(penalty, best_room, _)| penalty == Default::default() && best_room <= room) {
                continue;
            }
            let penalty = state.rules.penalty_of(placement, replica, to, |kind| kind.tier != Tier::Room);
            best = best.into_iter().chain(penalty.map(|penalty| (penalty, room, host))).min();
        }
        drop(heuristic);
        self.host_picker.work += hosts.len();
        best.map(|(.., host)| self.state.send(replica, host))
    }

    /// Moves replicas among `hosts` until none is overfilled, or the trials are spent. Returns the trials made.
    pub(super) fn shuffle_to_fit(&mut self, hosts: &[HostId], trials: usize) -> usize {
        let job = anneal::Job::new(hosts, Targets::Limits, self.rng.seed(), self.options);
        if self.state.score().overfilled > 0 { job.reach(self.state, trials) } else { 0 }
    }

    /// `core`, which is in order, and other hosts in service that `suit`: all of them, or a sample if there are over
    /// `most`, or more than the processor's cache holds.
    pub(super) fn neighbourhood(
        &mut self,
        core: &[HostId],
        most: usize,
        suit: impl Fn(&Self, HostId) -> bool,
    ) -> Vec<HostId> {
        const MOST_REPLICAS: usize = 40_000;
        const FEWEST_HOSTS: usize = 100;
        let placement = &self.state.placement;
        let is_other =
            |&host: &HostId| placement.is_in_service(host) && core.binary_search(&host).is_err() && suit(self, host);
        let mut hosts: Vec<_> = placement.model.hosts.ids().filter(is_other).collect();
        let in_cache = MOST_REPLICAS * placement.model.hosts.len() / placement.spots.len().max(1);
        self.rng.keep_sample(&mut hosts, in_cache.max(FEWEST_HOSTS).min(most));
        hosts.extend(core);
        hosts.sort_unstable();
        hosts
    }
}
