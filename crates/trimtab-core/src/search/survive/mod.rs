//! `policy.survive`: moves that let a cluster lose a host or a domain, and a guard on all later moves.
//!
//! An assignment's **exposure** is the number of replicas that would find no place, summed over all losses. Measuring
//! it tries every loss, so it is no part of the score.

mod remedies;

use std::cmp::Reverse;

use itertools::Itertools;
use remedies::remedies;

use super::heuristic::ordered;
use super::losses::{Domain, Losses};
use super::placing::{bulk, fullness};
use crate::Options;
use crate::model::{HostId, Layout, Model, PartitionId, ReplicaId};
use crate::placement::Spot;
use crate::state::{Attempt, State};

/// Up to so many pairs of a replica and a host, every single move is tried.
const FEW_PAIRS: usize = 600;

/// With more stranded replicas the cluster is far too full, and small gains would take hundreds of rounds.
const MANY_STRANDED: usize = 1_000;

type Changes = Vec<(ReplicaId, Spot)>;

/// The losses that the policy asks a cluster to survive.
pub(crate) struct SurvivalGuard {
    domains: Vec<Domain>,
    spares: Vec<HostId>,
}

/// A loss that is not survived, with each stranded replica's partition and host.
pub(super) type UnsurvivedLoss<'a> = (&'a Domain, Vec<(PartitionId, HostId)>);

pub(super) fn exposure_of(unsurvived_losses: &[UnsurvivedLoss]) -> usize {
    unsurvived_losses.iter().map(|(_, stranded)| stranded.len()).sum()
}

impl SurvivalGuard {
    pub fn new(state: &State) -> Option<Self> {
        let labels = state.model().policy.survive.iter().sorted();
        let domains = labels.flat_map(|label| Domain::all(state.model(), label)).collect_vec();
        (!domains.is_empty()).then(|| Self { domains, spares: state.placement.spare_hosts() })
    }

    pub fn exposure(&self, state: &State) -> usize {
        self.exposure_in(state.model(), &state.layout())
    }

    pub fn exposure_in(&self, model: &Model, layout: &Layout) -> usize {
        exposure_of(&self.unsurvived_losses(&mut self.losses(model, layout)))
    }

    pub(super) fn unsurvived(&self, state: &State) -> Vec<UnsurvivedLoss<'_>> {
        self.unsurvived_losses(&mut self.losses(state.model(), &state.layout()))
    }

    /// Makes moves that lower the exposure, within the state's allowance. Returns what it was before.
    pub fn mend(&self, state: &mut State, options: &Options) -> usize {
        let mut unsurvived_losses = self.unsurvived(state);
        let (before, mut trials) = (exposure_of(&unsurvived_losses), trials(state));
        while let Some((changes, left)) = self.best_remedy(state, &unsurvived_losses, &mut trials, options) {
            state.set_all(&changes);
            unsurvived_losses = left;
        }
        before
    }

    /// Makes those of some changes that help, and that together leave the exposure within `limit`.
    pub fn keep_harmless(&self, state: &mut State, changes: &Changes, limit: usize, options: &Options) {
        let partitions = state.by_partition(changes);
        let mut queue = std::collections::VecDeque::from([&partitions[..]]);
        for _ in 0..trials(state) {
            let Some(part) = queue.pop_front().filter(|_| !options.should_stop()) else { break };
            let before = state.score();
            let is_kept = state.attempt(|state| {
                part.iter().for_each(|changes| state.set_all(changes));
                // The score is asked first because it costs far less.
                state.score() < before && self.exposure(state) <= limit
            });
            if !is_kept && part.len() > 1 {
                queue.extend(part.chunks(part.len().div_ceil(2)));
            }
        }
    }

    /// Built afresh, so that the verdict depends on the assignment and not on the way to it.
    fn losses(&self, model: &Model, layout: &Layout) -> Losses {
        Losses::new(model, layout, &self.spares, Losses::LEAST_BUDGET)
    }

    fn unsurvived_losses(&self, losses: &mut Losses) -> Vec<UnsurvivedLoss<'_>> {
        unsurvived_losses_among(losses, &self.domains.iter().collect_vec())
    }

    /// The remedy that leaves the least exposed, and then costs least. A large cluster takes the first that helps.
    fn best_remedy(
        &self,
        state: &mut State,
        unsurvived_losses: &[UnsurvivedLoss],
        trials: &mut usize,
        options: &Options,
    ) -> Option<(Changes, Vec<UnsurvivedLoss<'_>>)> {
        let is_small = state.spots().len() * state.model().hosts.len() <= FEW_PAIRS;
        let weak = unsurvived_losses.iter().map(|&(domain, _)| domain).collect_vec();
        let exposure = exposure_of(unsurvived_losses);
        let (mut least, mut best) = (if exposure > MANY_STRANDED { exposure / 2 } else { exposure }, None);
        for changes in remedies(state, unsurvived_losses, is_small, *trials) {
            if *trials == 0 || least == 0 || (best.is_some() && !is_small) || options.should_stop() {
                break;
            }
            *trials -= 1;
            let mark = state.mark();
            state.set_all(&changes);
            let mut losses = self.losses(state.model(), &state.layout());
            state.rollback(mark);
            if exposure_of(&unsurvived_losses_among(&mut losses, &weak)) < least {
                let left = self.unsurvived_losses(&mut losses);
                if exposure_of(&left) < least {
                    (least, best) = (exposure_of(&left), Some((changes, left)));
                }
            }
        }
        best
    }
}

fn unsurvived_losses_among<'a>(losses: &mut Losses, domains: &[&'a Domain]) -> Vec<UnsurvivedLoss<'a>> {
    let stranded = losses.try_each(domains, |failed_rebuild| failed_rebuild.stranded());
    domains.iter().zip(stranded).filter_map(|(&domain, stranded)| Some((domain, stranded?))).collect()
}

/// Few hosts that, as they are now, would have room for all that some losses strand.
pub(super) fn hosts_to_keep_free(state: &State, losses: Vec<UnsurvivedLoss>) -> Vec<HostId> {
    let (placement, mut kept) = (&state.placement, Vec::new());
    let in_service = placement.model.hosts.ids().filter(|&host| placement.is_in_service(host)).collect_vec();
    let Some(&yardstick) = in_service.first() else { return kept };
    let size = |&replica: &ReplicaId| Reverse(ordered(bulk(placement, replica, yardstick)));
    let losses = losses.into_iter().map(|(domain, stranded)| {
        let replicas = stranded.into_iter().filter_map(|(partition, _)| placement.replicas(partition).next());
        (domain, replicas.sorted_by_key(size).collect_vec())
    });
    for (domain, stranded) in losses.sorted_by_key(|(_, stranded)| stranded.first().map(size)) {
        let mut taken = Vec::new();
        for replica in stranded {
            let suits = |&host: &HostId| {
                let is_free = !domain.contains(host) && !taken.contains(&host) && placement.spots[replica].host != host;
                is_free && state.rules.penalty(placement, replica, placement.spot_on(replica, host)).is_some()
            };
            // The tightest fit is the host that balance misses least.
            let fullness = |&host: &HostId| ordered(fullness(placement, replica, placement.spot_on(replica, host)));
            let known = kept.iter().copied().find(suits);
            let host = known.or_else(|| in_service.iter().copied().filter(suits).max_by_key(fullness));
            kept.extend(host.filter(|_| known.is_none()));
            taken.extend(host);
        }
    }
    kept
}

/// How many assignments one step of a round may measure.
fn trials(state: &State) -> usize {
    /// How many replicas and hosts they may have between them.
    const WORK: usize = 100_000;
    (WORK / (state.spots().len() + state.model().hosts.len())).clamp(8, 2_000)
}
