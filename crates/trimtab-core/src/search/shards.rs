//! Balancing in shards. A large cluster is dealt into shards that each look like the whole, and they are balanced
//! apart, on all cores and within the processor's cache.

use std::sync::atomic::{AtomicUsize, Ordering};

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::anneal::{Job, Targets, Trim};
use super::balance::approach;
use super::heuristic::ordered;
use super::host_picker::Range;
use super::{Search, workers};
use crate::goals::Bands;
use crate::model::{HostId, Id, PartitionId, ReplicaId, Table, to_f64};
use crate::placement::Spot;
use crate::rules::Tier;
use crate::state::{Mark, State};

/// The fewest hosts in a shard. With fewer, replicas have too little choice.
pub(super) const SHARD_HOSTS: usize = 400;
/// Each further shard is one more that may move a replica of the same partition, and so clash.
const MOST_SHARDS: usize = 4;

/// How many shards to deal so many hosts into: none, or an even number, so that two cores finish together.
pub(super) fn shard_count(hosts: usize) -> usize {
    (hosts / SHARD_HOSTS / 2 * 2).min(MOST_SHARDS)
}

/// How far into their cooling shards are joined.
const JOIN: f32 = 0.5;

impl Search<'_> {
    /// Two shards that move replicas of one partition may clash, and one must then give way. So they cool freely
    /// at first, and once joined they finish with each partition left to one shard. Returns whether that helped.
    pub(super) fn balance_in_shards(&mut self, bands: &Bands, peers: &[HostId], count: usize) -> bool {
        let shards = deal(self.state, bands, peers, count);
        let turns: Vec<_> = (0..count).map(|shard| (shard, self.rng.seed())).collect();
        let (options, trials, done) = (self.options, self.trials_per_move(), AtomicUsize::new(0));
        let (start, before) = (self.state.mark(), self.state.score());
        if trials > 0 {
            self.gather(&shards);
        }
        let job = |shard: usize, seed| {
            options.report("balancing", done.fetch_add(1, Ordering::Relaxed), 2 * count);
            Job::new(&shards[shard], Targets::Bands(bands), seed, options)
        };
        let changeable: FixedBitSet = match options.repair_only {
            // With nothing to spend, no shard may use what another saves.
            true => self.state.changes_since(Mark::START).iter().map(|(replica, _)| replica.index()).collect(),
            false => self.shortlist(bands, peers),
        };
        let may_change = |replica: ReplicaId| changeable.contains(replica.index());
        let outcomes = workers::run_each(self.state, &turns, |state, &(shard, seed)| {
            let (start, job) = (state.mark(), Job { is_free: Some(&may_change), ..job(shard, seed) });
            let relaxed_ranges = approach(&job, state);
            if relaxed_ranges.is_some() {
                Job { relaxed_ranges: relaxed_ranges.as_ref(), ..job }.trim(state, Trim::first(trials).part(0.0..JOIN));
            }
            (state.outcome_since(start), relaxed_ranges)
        });
        outcomes.iter().for_each(|(outcome, _)| self.join(outcome));
        if trials > 0 {
            let owning_shards = self.owning_shards(&shards);
            let replica_index = self.state.placement.replica_index.clone();
            let outcomes = workers::run_each(self.state, &turns, |state, &(shard, seed)| {
                let (start, job) = (state.mark(), job(shard, !seed));
                let is_free = |replica| may_change(replica) && owning_shards[replica_index.partition[replica]] == shard;
                if let Some(relaxed_ranges) = &outcomes[shard].1 {
                    let job = Job { relaxed_ranges: Some(relaxed_ranges), is_free: Some(&is_free), ..job };
                    job.trim(state, Trim::first(trials).part(JOIN..1.0));
                }
                state.outcome_since(start)
            });
            outcomes.iter().for_each(|outcome| self.join(outcome));
        }
        self.shuffle_to_fit(peers, 200 * peers.len());
        let is_joined = self.state.score() <= before;
        if !is_joined {
            self.state.rollback(start);
        }
        is_joined
    }

    /// Brings each replica that a repair has moved into the shard of the host that it left, so that it can still go
    /// back, and a better one leave in its stead.
    fn gather(&mut self, shards: &[Vec<HostId>]) {
        const HOSTS_TRIED: usize = 64;
        let shard_of = shard_of(self.state, shards);
        for (replica, origin) in self.state.changes_since(Mark::START).into_iter().filter(|(_, origin)| origin.active) {
            let spot = self.state.spot(replica);
            let Some(shard) = shard_of[origin.host].filter(|&shard| spot.active && shard_of[spot.host] != Some(shard))
            else {
                continue;
            };
            let is_neutral =
                |&host: &HostId| self.state.placement.native(self.state.placement.partition(replica), host).is_none();
            let hosts: Vec<_> =
                (0..HOSTS_TRIED).filter_map(|_| self.rng.pick(&shards[shard])).filter(is_neutral).collect();
            if let Some(host) =
                self.host_picker.best(self.state, replica, &Range { only: Some(&hosts), ..Range::default() })
            {
                let (mark, before) = (self.state.mark(), self.state.score());
                self.state.set(replica, spot.on(host));
                if self.state.score().without_goal() > before.without_goal() {
                    self.state.rollback(mark);
                }
            }
        }
    }

    /// The one shard that may change each partition: one that holds a moved replica of it, if any does.
    fn owning_shards(&mut self, shards: &[Vec<HostId>]) -> Table<PartitionId, usize> {
        let placement = &self.state.placement;
        let shard_of = shard_of(self.state, shards);
        let mut owning_shard = |partition| {
            let spots = placement.spots_of(partition).iter().zip(placement.origins_of(partition));
            let candidates = spots.filter(|(spot, _)| spot.active).filter_map(|(spot, origin)| {
                Some((spot.host != origin.host, self.rng.below(1 << 16), shard_of[spot.host]?))
            });
            candidates.max().map_or(0, |(.., shard)| shard)
        };
        placement.model.partitions.ids().map(&mut owning_shard).collect()
    }

    /// Takes over a shard's changes, but for those that clash with an earlier shard's.
    fn join(&mut self, outcome: &[(ReplicaId, Spot)]) {
        let (start, rules) = (self.state.mark(), self.state.score().rules());
        let earlier: Vec<_> = outcome.iter().map(|&(replica, _)| (replica, self.state.spot(replica))).collect();
        self.state.set_all(outcome);
        for partition in self.state.by_partition(&earlier) {
            let (mark, clashed) = (self.state.mark(), self.state.score().rules());
            let violates = |&(replica, _): &_| {
                self.state.rules.broken_rule(&self.state.placement, replica, |tier| tier != Tier::Room).is_some()
            };
            if clashed > rules && partition.iter().any(violates) {
                self.state.set_all(partition);
                if self.state.score().rules() >= clashed {
                    self.state.rollback(mark);
                }
            }
        }
        if self.state.score().rules() > rules {
            // A clash may be with a replica that this shard has left in place, so only trying each change finds it.
            self.state.rollback(start);
            let changes = self.state.by_partition(outcome);
            self.state.make_each_that_passes(changes, |_, after| after.rules() <= rules);
        }
    }
}

fn shard_of(state: &State, shards: &[Vec<HostId>]) -> Table<HostId, Option<usize>> {
    let mut shard_of = Table::filled(state.model().hosts.len(), None);
    shards.iter().enumerate().for_each(|(shard, hosts)| hosts.iter().for_each(|&host| shard_of[host] = Some(shard)));
    shard_of
}

/// Deals hosts out so that each shard has the same sizes of host, and is as full as the whole in every resource.
fn deal(state: &State, bands: &Bands, peers: &[HostId], count: usize) -> Vec<Vec<HostId>> {
    let band = |host, resource| bands.band(host, resource);
    let unit: Vec<f64> = (bands.resources.iter())
        .map(|&resource| peers.iter().map(|&host| band(host, resource).per_share).sum::<f64>() / peers.len() as f64)
        .collect();
    let excess = |host: HostId| -> Vec<f64> {
        let lanes = bands.resources.iter().zip(&unit).map(|(&resource, unit)| match band(host, resource).per_share {
            0.0 => 0.0,
            per_share => (to_f64(state.placement.load[host][resource]) - 1.0 / per_share) * unit,
        });
        lanes.collect()
    };
    let by_excess = peers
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
