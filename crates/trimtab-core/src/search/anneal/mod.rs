//! Brings the load of each of some hosts into a range, at the least move cost. A range is a balance band, or just
//! the host's limits, so one engine balances, packs and squeezes.

mod flat_state;
mod lanes;
mod moves;
pub(super) mod priced;
mod schedule;
mod walk;

use flat_state::{FlatState, Lane};
use rustc_hash::FxHashMap;
pub(super) use schedule::{Acceptance, Trim};
use walk::Walk;

use super::heuristic::ordered;
use crate::Options;
use crate::goals::{Bands, GoalTracker};
use crate::model::{Amount, HostId, LEADERS, ReplicaId, UNLIMITED, to_f64};
use crate::state::State;

#[derive(Clone, Copy)]
pub(super) enum Targets<'a> {
    Bands(&'a Bands),
    Limits,
}

/// Hosts that can't be brought into range, each with a load that will do instead.
pub(super) type RelaxedRanges = FxHashMap<HostId, Vec<Amount>>;

pub(super) struct Job<'a> {
    /// In order. Replicas move only among these.
    pub hosts: &'a [HostId],
    pub targets: Targets<'a>,
    pub seed: u64,
    pub options: &'a Options,
    pub relaxed_ranges: Option<&'a RelaxedRanges>,
    /// Which replicas may change, if not all.
    pub is_free: Option<&'a (dyn Fn(ReplicaId) -> bool + Sync)>,
}

/// So many leader changes earn the trials of one move.
pub(super) const LEADS_PER_MOVE: usize = 8;

enum Stage {
    Approach(usize),
    Polish(usize),
    Reach(usize),
    Trim(Trim),
}

impl<'a> Job<'a> {
    pub fn new(hosts: &'a [HostId], targets: Targets<'a>, seed: u64, options: &'a Options) -> Self {
        Self { hosts, targets, seed, options, relaxed_ranges: None, is_free: None }
    }

    /// Takes the most gainful moves first, and none that gains next to nothing. Then it tries to reach the ranges.
    pub fn approach(&self, state: &mut State, trials_to_reach: usize) {
        self.run(state, Stage::Approach(trials_to_reach));
    }

    /// Makes only changes that bring hosts nearer to their ranges, whatever they cost.
    pub fn polish(&self, state: &mut State, most_trials: usize) {
        self.run(state, Stage::Polish(most_trials));
    }

    /// Tries to get every host into range, by way of worse states. Returns the trials that it took.
    pub fn reach(&self, state: &mut State, most_trials: usize) -> usize {
        self.run(state, Stage::Reach(most_trials))
    }

    /// Does as well with fewer moves.
    pub fn trim(&self, state: &mut State, trim: Trim) {
        if trim.trials_per_move > 0 && (trim.expected_moves > 0 || state.score().moves + state.score().leads > 0) {
            // The walk has its own measure of the goal, so the state is spared keeping one meanwhile.
            let goal_tracker = std::mem::replace(&mut state.goal_tracker, GoalTracker::idle(&state.placement));
            self.run(state, Stage::Trim(trim));
            state.goal_tracker = goal_tracker;
            state.goal_tracker.catch_up(&state.placement);
        }
    }

    /// Relaxes the range of each host that is out of range now.
    pub fn relax(&self, state: &State) -> RelaxedRanges {
        let placement = &state.placement;
        let is_out_of_range = |&&host: &&HostId| {
            let load = &placement.load[host];
            load.iter().zip(&placement.model.limit[host]).any(|(load, limit)| load > limit)
                || matches!(self.targets, Targets::Bands(bands) if bands.distance(host, load) > 0)
        };
        self.hosts.iter().filter(is_out_of_range).map(|&host| (host, placement.load[host].to_vec())).collect()
    }

    fn run(&self, state: &mut State, stage: Stage) -> usize {
        let lanes = self.lanes(state);
        match lanes.len() {
            _ if self.hosts.len() < 2 => 0,
            0..=4 => self.run_with::<1>(state, &lanes, stage),
            5..=8 => self.run_with::<2>(state, &lanes, stage),
            9..=16 => self.run_with::<4>(state, &lanes, stage),
            17..=32 => self.run_with::<8>(state, &lanes, stage),
            _ => self.run_with::<{ (crate::Cluster::MAX_RESOURCES + LEADERS + 1).div_ceil(4) }>(state, &lanes, stage),
        }
    }

    fn run_with<const N: usize>(&self, state: &mut State, lanes: &[Lane], stage: Stage) -> usize {
        let flat_state = FlatState::<N>::new(state, self, lanes);
        let mut walk = Walk::new(flat_state, self.seed, self.options);
        match stage {
            Stage::Approach(trials) => {
                walk.descend();
                walk.reach(trials);
            }
            Stage::Polish(trials) => walk.polish(trials),
            Stage::Reach(trials) => walk.reach(trials),
            Stage::Trim(trim) => walk.trim(trim),
        }
        walk.finish()
    }

    /// The resources that are balanced, then those that are limited, the fullest first.
    fn lanes(&self, state: &State) -> Vec<Lane> {
        let (placement, model) = (&state.placement, state.model());
        let total =
            |amount: &dyn Fn(HostId) -> Amount| self.hosts.iter().map(|&host| to_f64(amount(host))).sum::<f64>();
        let replicas = self.hosts.iter().map(|&host| placement.residents(host).len()).sum::<usize>() as f64;
        let mut lanes = Vec::new();
        for resource in 0..model.resources.len() {
            let is_balanced = matches!(self.targets, Targets::Bands(bands) if bands.resources.contains(&resource));
            let is_limited = self.hosts.iter().any(|&host| model.limit[host][resource] < UNLIMITED);
            let used = total(&|host| placement.load[host][resource]);
            if used > 0.0 && (is_balanced || is_limited) {
                let fullness = used / total(&|host| model.capacity[host][resource]).max(used);
                let per_amount = if resource == LEADERS { 1e-3 } else { replicas / used };
                lanes.push((!is_balanced, -ordered(fullness as f32), Lane { resource, per_amount }));
            }
        }
        lanes.sort_by_key(|&(is_only_limited, fullness, _)| (is_only_limited, fullness));
        lanes.into_iter().map(|(.., lane)| lane).collect()
    }
}
