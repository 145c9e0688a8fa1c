//! The goal `balance`: bring every host into its band, then do it with fewer moves.

use itertools::Itertools;

use super::anneal::{Job, LEADS_PER_MOVE, RelaxedRanges, Targets, Trim};
use super::shards::{SHARD_HOSTS, shard_count};
use super::{Search, is_worthwhile, workers};
use crate::goals::Bands;
use crate::model::{Amount, HostId, Id, Owner, ReplicaId};
use crate::placement::{Score, Spot};
use crate::state::{Mark, State};
use crate::{Effort, Goal};

/// If fewer than one host in so many is out of its band, only those and some neighbours are looked at.
const HOSTS_PER_TROUBLED: usize = 40;
const NEIGHBOURS: usize = 512;
const NEIGHBOURS_PER_TROUBLED: usize = 16;
const LAST_FEW: usize = 8;
/// With fewer hosts, the ranking decides among all that are within tolerance.
const CENTRED_HOSTS: usize = 100;

impl Search<'_> {
    pub(super) fn balance(&mut self, bands: &Bands) {
        // Replicas seldom pass between owners, so each owner's hosts are balanced apart, with any that are empty.
        let has_owners = self.state.model().workloads.iter().any(|workload| workload.owner != Owner::Shared);
        let owner_of =
            |state: &State, host| if has_owners { state.placement.owner_of(host) } else { Some(Owner::Shared) };
        for peers in &bands.peer_sets {
            let owners: Vec<_> = peers.iter().filter_map(|&host| owner_of(self.state, host)).sorted().dedup().collect();
            for owner in owners {
                let is_usable = |&host: &HostId| owner_of(self.state, host).is_none_or(|holder| holder == owner);
                self.balance_hosts(bands, &peers.iter().copied().filter(is_usable).collect_vec());
            }
        }
    }

    fn balance_hosts(&mut self, bands: &Bands, peers: &[HostId]) {
        let troubled =
            |state: &State| peers.iter().copied().filter(|&host| is_troubled(state, bands, host)).collect_vec();
        let are_few = |troubled: &[HostId]| troubled.len() * HOSTS_PER_TROUBLED < peers.len();

        // A cap is spent on the best moves of the whole cluster, so it can't be shared out beforehand.
        let may_split = self.options.repair_only || !self.state.allowance.caps_moves();
        let shards = shard_count(peers.len());
        let shards_helped =
            may_split && shards > 0 && !are_few(&troubled(self.state)) && self.balance_in_shards(bands, peers, shards);
        let around = |search: &mut Self, neighbours: usize| {
            let troubled = troubled(search.state);
            let size = neighbours + NEIGHBOURS_PER_TROUBLED * troubled.len();
            match are_few(&troubled) {
                true => search.neighbourhood(&troubled, size, |_, host| peers.binary_search(&host).is_ok()),
                false => peers.to_vec(),
            }
        };
        let hosts = around(self, self.scaled(NEIGHBOURS).max(64));
        let job = Job::new(&hosts, Targets::Bands(bands), self.rng.seed(), self.options);
        if !shards_helped {
            let (start, cost_of_rules) = (self.state.mark(), self.state.score().move_cost);
            if let Some(relaxed_ranges) = approach(&job, self.state) {
                let job = Job { relaxed_ranges: Some(&relaxed_ranges), ..job };
                self.trim_both_ways(&job, Trim::first(self.trials_per_move()), start);
            }
            self.reheat(&job, cost_of_rules, start);
        } else if !troubled(self.state).is_empty() {
            job.reach(self.state, reach_trials(&hosts));
            // Even a quick plan must end within tolerance, so the last few hosts get a wider search.
            if (1..=LAST_FEW).contains(&troubled(self.state).len()) {
                let hosts = around(self, NEIGHBOURS);
                Job { hosts: &hosts, ..job }.reach(self.state, 4 * reach_trials(&hosts));
            }
        }
    }

    /// Anneals on from here, and on another core from `start`, and keeps the better result. The first steps toward
    /// balance move the largest replicas, and so much is built on those moves that annealing seldom undoes them.
    fn trim_both_ways(&mut self, job: &Job, trim: Trim, start: Mark) {
        /// With more, it takes too long to copy the state.
        const MOST_REPLICAS: usize = 100_000;
        let is_worth_two = trim.trials_per_move > 0 && !self.is_small() && self.state.spots().len() <= MOST_REPLICAS;
        let way_back = if is_worth_two { self.state.changes_since(start) } else { Vec::new() };
        if way_back.is_empty() {
            return job.trim(self.state, trim);
        }
        let before = self.state.score();
        let outcomes = workers::run_each(self.state, &[false, true], |state, &is_afresh| {
            let (mark, mut trim) = (state.mark(), trim.clone());
            if is_afresh {
                state.set_all(&way_back);
                trim.expected_moves = (before.moves as usize).min(way_back.len());
            }
            job.trim(state, trim);
            (state.score(), state.outcome_since(mark))
        });
        // Out of tolerance, a negligible gain is not worth a move.
        let epsilon = self.state.goal_tracker.epsilon(self.state.model());
        let mean_cost = (before.move_cost / i128::from(before.moves.max(1))).max(1);
        let charge = |score: &Score| score.goal.signum() * epsilon * (score.move_cost / mean_cost);
        let charged = |score: Score| Score { goal: score.goal + charge(&score), ..score };
        if let Some((_, outcome)) = outcomes.into_iter().min_by_key(|&(score, _)| charged(score)) {
            self.state.set_all(&outcome);
        }
    }

    /// A small plan takes next to no time, and each of its moves matters, so it is annealed a few times more. So is any
    /// plan that is out of tolerance. One that is within it at `least_cost` can't be bettered.
    fn reheat(&mut self, job: &Job, least_cost: Amount, start: Mark) {
        const REHEATS: usize = 6;
        const TRIALS_PER_REPLICA: usize = 1_700;
        const MOST_TRIALS: usize = 170_000;
        let trials = self.scaled((TRIALS_PER_REPLICA * self.state.spots().len()).min(MOST_TRIALS));
        let (mut failures, mut before) = (0, self.state.score());
        // A trim gives a few leader changes the trials of one move.
        let per_move = |score: Score| trials / (score.moves as usize + score.leads as usize / LEADS_PER_MOVE).max(1);
        for _ in 0..REHEATS {
            let is_large = per_move(before) < self.trials_per_move();
            let is_good = before.move_cost <= least_cost || is_large;
            // With nothing to spend, hosts are out of range for lack of moves, and not for lack of trials.
            let is_held_back = is_large && !self.state.allowance.has_room(&before);
            let is_in_range = job.relax(self.state).is_empty();
            if self.is_small() || (is_in_range && is_good) || is_held_back || failures > 1 || self.options.should_stop()
            {
                return;
            }
            let job = Job { seed: self.rng.seed(), ..*job };
            if !is_in_range && job.reach(self.state, trials) == 0 {
                return;
            }
            let reached = Score { leads: self.state.score().leads.max(before.leads), ..before };
            self.trim_both_ways(&job, Trim::again(per_move(reached).max(self.trials_per_move())), start);
            let after = self.state.score();
            failures += usize::from(after.goal > 0 && !is_worthwhile(Goal::Balance, &before, &after));
            before = after;
        }
    }

    /// Replicas that are only added can be placed anywhere for free. With them, hosts are brought well inside their
    /// bands, so that the cluster can drift for longer before anything must move.
    pub(super) fn centre(&mut self) {
        const NARROWING: f64 = 3.0;
        const MOST_TRIALS_PER_HOST: usize = 100;
        const SAMPLED_PER_HOST: usize = 12;
        let (placement, before) = (&self.state.placement, self.state.score());
        let (trials, hosts) = (self.scaled(800_000), placement.model.hosts.len());
        let is_mostly_new = 2 * (before.steps - before.moves - before.leads) as usize > placement.spots.len();
        if before.goal > 0 || !is_mostly_new || !(CENTRED_HOSTS..trials / 100).contains(&hosts) {
            return;
        }
        let spares = placement.spare_hosts();
        let narrow =
            Bands::of(&placement.model, &placement.load, &spares, &|_| placement.model.policy.tolerance / NARROWING);
        let replica_index = placement.replica_index.clone();
        // Setting up takes longer than the moves, and a sample of the replicas gives enough choice.
        let stride = (placement.spots.len() / hosts / SAMPLED_PER_HOST).max(1);
        let is_new = |replica: ReplicaId| {
            replica.index().is_multiple_of(stride) && replica_index.origin[replica] == Spot::NOWHERE
        };
        for peers in &narrow.peer_sets {
            let (mark, job) =
                (self.state.mark(), Job::new(peers, Targets::Bands(&narrow), self.rng.seed(), self.options));
            if job.relax(self.state).is_empty() {
                continue;
            }
            Job { is_free: Some(&is_new), ..job }
                .polish(self.state, (trials * peers.len() / hosts).min(MOST_TRIALS_PER_HOST * peers.len()));
            if self.state.score() > before {
                self.state.rollback(mark);
            }
        }
    }

    pub(super) fn trials_per_move(&self) -> usize {
        /// Each change is told to every rule that binds the replica, so with more than so many, fewer trials are made.
        const USUAL_RULES: usize = 8;
        let trials = if self.options.effort == Effort::Quick { 0 } else { self.scaled(1_200) };
        trials * USUAL_RULES / self.state.rules.mean_per_workload().max(USUAL_RULES)
    }

    /// Sends back what need not have moved, and changes no host's standing for the worse.
    pub(super) fn trim_within_limits(&mut self, hosts: &[HostId]) {
        let job = Job::new(hosts, Targets::Limits, self.rng.seed(), self.options);
        let relaxed_ranges = job.relax(self.state);
        Job { relaxed_ranges: Some(&relaxed_ranges), ..job }.trim(self.state, Trim::first(self.scaled(200)));
    }
}

fn reach_trials(hosts: &[HostId]) -> usize {
    200 * hosts.len() + 2_000
}

/// Brings hosts as near to their bands as it can. Returns those that stay outside, or `None` if it got nowhere.
pub(super) fn approach(job: &Job, state: &mut State) -> Option<RelaxedRanges> {
    let (before, is_needed) = (state.score().goal, !job.relax(state).is_empty());
    if is_needed {
        let may_reach = state.allowance.has_room(&state.score()) || job.hosts.len() < SHARD_HOSTS;
        job.approach(state, if may_reach { reach_trials(job.hosts) } else { 0 });
    }
    (!is_needed || state.score().goal < before).then(|| job.relax(state))
}

fn is_troubled(state: &State, bands: &Bands, host: HostId) -> bool {
    bands.distance(host, &state.placement.load[host]) > 0
}
