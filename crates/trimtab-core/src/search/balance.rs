//! The goal `balance`: bring every host into its band, then do it with fewer moves.
//!
//! A large cluster is dealt into shards that each look like the whole. They are balanced apart, on all cores and
//! within the processor's cache, and what is left over when they are joined is balanced last.

use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;

use super::anneal::{Excuses, Job, Targets};
use super::appeal::ordered;
use super::{Search, crew};
use crate::goals::Bands;
use crate::model::{HostId, PartitionId, ReplicaId, Table, to_f64};
use crate::rules::Tier;
use crate::state::{Spot, State};

/// The fewest hosts in a shard. With fewer, replicas have too little choice.
const SHARD_HOSTS: usize = 400;
/// How far into their cooling shards are joined.
const JOIN: f32 = 0.5;

impl Search<'_> {
    pub(super) fn balance(&mut self, bands: &Bands) {
        // Replicas seldom pass between owners, so each owner's hosts are balanced apart, with any that are empty.
        let owner_of = |state: &State, host| {
            state.placement.residents(host).iter().map(|&replica| state.placement.workload(replica).owner).max()
        };
        for pool in &bands.pools {
            let owners: Vec<_> = pool.iter().filter_map(|&host| owner_of(self.state, host)).sorted().dedup().collect();
            for owner in owners {
                let is_usable = |&host: &HostId| owner_of(self.state, host).is_none_or(|holder| holder == owner);
                self.balance_hosts(bands, &pool.iter().copied().filter(is_usable).collect_vec());
            }
        }
    }

    fn balance_hosts(&mut self, bands: &Bands, pool: &[HostId]) {
        let is_mostly_well = |state: &State, share: usize| {
            pool.iter().filter(|&&host| is_troubled(state, bands, host)).count() * share < pool.len()
        };
        let shards = (pool.len() / SHARD_HOSTS) & !1;
        // A cap is spent on the best moves of the whole cluster, so it can't be shared out beforehand.
        let is_split = shards > 0 && !self.state.allowance.caps_moves() && !is_mostly_well(self.state, 40);
        let is_trimmed = is_split && self.balance_in_shards(bands, pool, shards);
        let troubled: Vec<_> = pool.iter().copied().filter(|&host| is_troubled(self.state, bands, host)).collect();
        let hosts = match is_mostly_well(self.state, 40) {
            true => self.neighbourhood(&troubled, self.scaled(512).max(64) + 16 * troubled.len(), |_, host| {
                pool.binary_search(&host).is_ok()
            }),
            false => pool.to_vec(),
        };
        let job = Job::new(&hosts, Targets::Bands(bands), self.dice.seed(), self.options);
        if is_trimmed {
            if !troubled.is_empty() {
                job.reach(self.state, reach_trials(&hosts));
            }
        } else if let Some(excuses) = approach(&job, self.state) {
            Job { excuses: Some(&excuses), ..job }.trim(self.state, self.trials_per_move(), 0.0..1.0);
        }
    }

    fn trials_per_move(&self) -> usize {
        self.scaled(1_600)
    }

    /// Two shards that move replicas of one partition may clash, and one must then give way. So they cool freely
    /// at first, and once joined they finish with each partition left to one shard. Returns whether that helped.
    fn balance_in_shards(&mut self, bands: &Bands, pool: &[HostId], count: usize) -> bool {
        let shards = deal(self.state, bands, pool, count);
        let turns: Vec<_> = (0..count).map(|shard| (shard, self.dice.seed())).collect();
        let (options, trials, done) = (self.options, self.trials_per_move(), AtomicUsize::new(0));
        let (start, before) = (self.state.mark(), self.state.score());
        let job = |shard: usize, seed| {
            options.report("balancing", done.fetch_add(1, Ordering::Relaxed), 2 * count);
            Job::new(&shards[shard], Targets::Bands(bands), seed, options)
        };
        let outcomes = crew::run_each(self.state, &turns, |state, &(shard, seed)| {
            let (start, job) = (state.mark(), job(shard, seed));
            let excuses = approach(&job, state);
            if excuses.is_some() {
                Job { excuses: excuses.as_ref(), ..job }.trim(state, trials, 0.0..JOIN);
            }
            (state.outcome_since(start), excuses)
        });
        outcomes.iter().for_each(|(outcome, _)| self.join(outcome));
        let keepers = self.keepers(&shards);
        let roster = self.state.placement.roster.clone();
        let outcomes = crew::run_each(self.state, &turns, |state, &(shard, seed)| {
            let (start, job) = (state.mark(), job(shard, !seed));
            let is_free = |replica| keepers[roster.partition[replica]] == shard;
            if let Some(excuses) = &outcomes[shard].1 {
                Job { excuses: Some(excuses), is_free: Some(&is_free), ..job }.trim(state, trials, JOIN..1.0);
            }
            state.outcome_since(start)
        });
        outcomes.iter().for_each(|outcome| self.join(outcome));
        self.shuffle_to_fit(pool, 200 * pool.len());
        let is_joined = self.state.score() <= before;
        if !is_joined {
            self.state.rollback(start);
        }
        is_joined
    }

    /// The one shard that may change each partition: one that holds a moved replica of it, if any does.
    fn keepers(&mut self, shards: &[Vec<HostId>]) -> Table<PartitionId, usize> {
        let placement = &self.state.placement;
        let mut shard_of = Table::filled(placement.model.hosts.len(), None);
        shards
            .iter()
            .enumerate()
            .for_each(|(shard, hosts)| hosts.iter().for_each(|&host| shard_of[host] = Some(shard)));
        let mut keeper = |partition| {
            let spots = placement.spots_of(partition).iter().zip(placement.origins_of(partition));
            let candidates = spots.filter(|(spot, _)| spot.active).filter_map(|(spot, origin)| {
                Some((spot.host != origin.host, self.dice.below(1 << 16), shard_of[spot.host]?))
            });
            candidates.max().map_or(0, |(.., shard)| shard)
        };
        placement.model.partitions.ids().map(&mut keeper).collect()
    }

    /// Takes over a shard's changes, but for those that clash with an earlier shard's.
    fn join(&mut self, outcome: &[(ReplicaId, Spot)]) {
        let (start, rules) = (self.state.mark(), self.state.score().rules());
        let earlier: Vec<_> = outcome.iter().map(|&(replica, _)| (replica, self.state.spot(replica))).collect();
        self.state.set_all(outcome);
        let roster = self.state.placement.roster.clone();
        for earlier in earlier.chunk_by(|left, right| roster.partition[left.0] == roster.partition[right.0]) {
            let (mark, clashed) = (self.state.mark(), self.state.score().rules());
            let offends = |&(replica, _): &_| {
                self.state.rules.offence(&self.state.placement, replica, |tier| tier != Tier::Room).is_some()
            };
            if clashed > rules && earlier.iter().any(offends) {
                self.state.set_all(earlier);
                if self.state.score().rules() >= clashed {
                    self.state.rollback(mark);
                }
            }
        }
        if self.state.score().rules() > rules {
            self.state.rollback(start);
        }
    }

    /// Sends back what need not have moved, and changes no host's standing for the worse.
    pub(super) fn trim_within_limits(&mut self, hosts: &[HostId]) {
        let job = Job::new(hosts, Targets::Limits, self.dice.seed(), self.options);
        let excuses = job.excuse(self.state);
        Job { excuses: Some(&excuses), ..job }.trim(self.state, self.scaled(200), 0.0..1.0);
    }
}

fn reach_trials(hosts: &[HostId]) -> usize {
    200 * hosts.len() + 2_000
}

/// Brings hosts as near to their bands as it can. Returns those that stay outside, or `None` if it got nowhere.
fn approach(job: &Job, state: &mut State) -> Option<Excuses> {
    let (before, is_needed) = (state.score().goal, !job.excuse(state).is_empty());
    if is_needed {
        job.descend(state);
    }
    if !job.excuse(state).is_empty() && (state.allowance.has_room(&state.score()) || job.hosts.len() < SHARD_HOSTS) {
        job.reach(state, reach_trials(job.hosts));
    }
    (!is_needed || state.score().goal < before).then(|| job.excuse(state))
}

fn is_troubled(state: &State, bands: &Bands, host: HostId) -> bool {
    bands.distance(host, &state.placement.load[host]) > 0
}

/// Deals hosts out so that each shard has the same sizes of host, and is as full as the whole in every resource.
fn deal(state: &State, bands: &Bands, pool: &[HostId], count: usize) -> Vec<Vec<HostId>> {
    let band = |host, resource| bands.band(host, resource);
    let unit: Vec<f64> = (bands.resources.iter())
        .map(|&resource| pool.iter().map(|&host| band(host, resource).per_share).sum::<f64>() / pool.len() as f64)
        .collect();
    let excess = |host: HostId| -> Vec<f64> {
        let lanes = bands.resources.iter().zip(&unit).map(|(&resource, unit)| match band(host, resource).per_share {
            0.0 => 0.0,
            per_share => (to_f64(state.placement.load[host][resource]) - 1.0 / per_share) * unit,
        });
        lanes.collect()
    };
    let by_excess = pool
        .iter()
        .map(|&host| (excess(host), host))
        .sorted_by_cached_key(|(excess, _)| ordered(excess.iter().sum::<f64>() as f32));
    let mut shards = vec![(vec![0.0; unit.len()], Vec::new()); count];
    // Each shard takes one of every hand of alike hosts: the one that best offsets what it has.
    for hand in &by_excess.chunks(count) {
        let mut waiting: Vec<usize> = (0..count).collect();
        for (excess, host) in hand {
            let alignment = |shard: usize| shards[shard].0.iter().zip(&excess).map(|(sum, own)| sum * own).sum::<f64>();
            let turn = waiting.iter().position_min_by_key(|&shard| ordered(alignment(shard) as f32)).unwrap_or(0);
            let (sums, hosts) = &mut shards[waiting.swap_remove(turn)];
            sums.iter_mut().zip(&excess).for_each(|(sum, own)| *sum += own);
            hosts.push(host);
        }
    }
    shards.into_iter().map(|(_, hosts)| hosts.into_iter().sorted().collect()).collect()
}
