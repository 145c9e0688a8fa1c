//! For small clusters: branch and bound over every assignment, and so the optimum if the budget lasts.
//!
//! It first tries those that differ from the best so far in one replica, then in two, and so on, so that a budget
//! that runs out has gone to the likeliest.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::Search;
use super::heuristic::ordered;
use crate::model::{Amount, HostId, PartitionId, ReplicaId, Table};
use crate::placement::{Score, Spot};
use crate::rules::Tier;
use crate::state::{Mark, State};
use crate::waves;

const MOST_HOSTS: usize = 16;
const MOST_REPLICAS: usize = 32;

/// The part of the score that a pass cares about.
pub(super) type View = fn(Score) -> Score;

/// The score once the changes have been carried out, detours included; `None` if they can't be.
pub(super) fn score_in_practice(state: &State) -> Option<Score> {
    let mut acted = state.clone();
    let schedule = waves::schedule(&mut acted);
    acted.track_goal();
    let score = schedule.charged_to(acted.score());
    (schedule.stuck.is_empty() && score.is_feasible() && state.allowance.covers(&score) && acted.justifies_evictions())
        .then_some(score)
}

impl Search<'_> {
    pub(super) fn is_small(&self) -> bool {
        self.state.model().hosts.len() <= MOST_HOSTS && self.state.spots().len() <= MOST_REPLICAS
    }

    /// How many nodes a pass may visit: more where that may well be all of them.
    fn nodes(&self) -> usize {
        if self.state.model().hosts.len() <= 6 && self.state.spots().len() <= 12 { 300_000 } else { 30_000 }
    }

    /// Looks for a better assignment than this one or the one at `fallback`, which is known to be reachable.
    pub(super) fn search_exhaustively(&mut self, view: View, fallback: Mark) {
        self.search_exhaustively_among(view, fallback, &|_| true);
    }

    /// The same among the assignments that pass a test which is too costly to be part of the score.
    pub(super) fn search_exhaustively_among(&mut self, view: View, fallback: Mark, passes: &dyn Fn(&State) -> bool) {
        let score = score_in_practice(self.state).or_else(|| {
            self.state.rollback(fallback);
            score_in_practice(self.state)
        });
        let Some(score) = score else { return };
        let start = self.state.mark();
        let partitions = self.partitions_hardest_first();
        let best = self.state.spots().clone();
        best.ids().for_each(|replica| self.state.set(replica, Spot::NOWHERE));
        let stages = stages(self.state, &partitions);
        let (nodes, hosts) = (self.scaled(self.nodes()), self.host_picker.open.clone());
        let mut tree = Tree {
            state: self.state,
            hosts,
            view,
            passes,
            stages,
            guide: best.clone(),
            best: (view(score), best),
            nodes,
            is_cut: true,
        };
        tree.widen();
        let best = tree.best.1;
        self.state.rollback(start);
        best.entries().for_each(|(replica, &spot)| self.state.set(replica, spot));
    }

    /// Those that lack something, then the highest priority, then the largest.
    fn partitions_hardest_first(&self) -> Vec<PartitionId> {
        let placement = &self.state.placement;
        let mut partitions: Vec<_> =
            placement.model.partitions.ids().filter(|&partition| !placement.spots_of(partition).is_empty()).collect();
        partitions.sort_by_key(|&partition| {
            let first = placement.replicas(partition).next();
            let is_whole = self.state.replica_counts_of(partition).unmet == 0;
            let bulk = first.map_or(0.0, |replica| self.host_picker.heuristic.bulk(placement, replica));
            (is_whole, Reverse(placement.model.workload_of(partition).priority), Reverse(ordered(bulk)))
        });
        partitions
    }
}

/// One partition's turn, and what is known of those after it.
struct Stage {
    replicas: Vec<ReplicaId>,
    /// What the later partitions add to the score for as long as they are unplaced.
    pending: Score,
    /// The most that they can add to the hosts' load.
    to_come: Vec<Amount>,
}

/// Expects every replica to be lifted.
fn stages(state: &State, partitions: &[PartitionId]) -> Vec<Stage> {
    let (placement, model) = (&state.placement, state.model());
    let (mut pending, mut to_come) = (Score::default(), vec![0; model.resources.len()]);
    let mut stages = Vec::new();
    for &partition in partitions.iter().rev() {
        stages.push(Stage { replicas: placement.replicas(partition).collect(), pending, to_come: to_come.clone() });
        pending = pending + state.replica_counts_of(partition);
        let usual = model.partitions[partition].size;
        for (resource, to_come) in to_come.iter_mut().enumerate() {
            let largest = |origin: &Spot| {
                model.sizes[usual][resource].max(if origin.is_placed() {
                    model.sizes[origin.size][resource]
                } else {
                    0
                })
            };
            *to_come += placement.origins_of(partition).iter().map(largest).sum::<Amount>();
            *to_come += model.partitions[partition].leader.map_or(0, |extra| model.sizes[extra][resource]);
        }
    }
    stages.reverse();
    stages
}

struct Tree<'a> {
    state: &'a mut State,
    hosts: Vec<HostId>,
    view: View,
    passes: &'a dyn Fn(&State) -> bool,
    stages: Vec<Stage>,
    /// The assignment from which differences are counted.
    guide: Table<ReplicaId, Spot>,
    best: (Score, Table<ReplicaId, Spot>),
    nodes: usize,
    /// Whether a branch was left out for differing too much.
    is_cut: bool,
}

impl Tree<'_> {
    /// Searches ever further from the best so far, and starts near again whenever that changes.
    fn widen(&mut self) {
        let mut differences = 1;
        while self.is_cut && self.nodes > 0 {
            self.is_cut = false;
            self.branch(0, 0, differences);
            let is_improved = self.guide != self.best.1;
            differences = if is_improved { 1 } else { differences + 1 + differences / 3 };
            self.guide.clone_from(&self.best.1);
        }
    }

    /// Tries every spot for the `index`th replica of a stage, and for all after it.
    fn branch(&mut self, stage: usize, index: usize, differences: usize) {
        let Some(current) = self.stages.get(stage) else { return self.judge() };
        let Some(&replica) = current.replicas.get(index) else {
            if self.is_promising(stage) {
                self.branch(stage + 1, 0, differences);
            }
            return;
        };
        let mark = self.state.mark();
        for spot in self.spots_for(replica, differences > 0) {
            if self.nodes == 0 {
                return;
            }
            if spot.is_placed() && !self.has_room(replica, spot) {
                continue;
            }
            self.nodes -= 1;
            self.state.set(replica, spot);
            if self.state.firm_score().overfilled == 0 {
                self.branch(stage, index + 1, differences - usize::from(spot != self.guide[replica]));
            }
            self.state.rollback(mark);
        }
    }

    fn has_room(&self, replica: ReplicaId, spot: Spot) -> bool {
        self.state.rules.penalty_of(&self.state.placement, replica, spot, |kind| kind.tier == Tier::Room).is_some()
    }

    /// The guide's spot first. Then its origin, each other host and nowhere, each as a follower and as the leader.
    fn spots_for(&mut self, replica: ReplicaId, may_differ: bool) -> SmallVec<[Spot; 16]> {
        let (placement, guide) = (&self.state.placement, self.guide[replica]);
        let spots = placement.spots_of(placement.partition(replica));
        let is_taken = |host| spots.iter().any(|spot| spot.host == host);
        let may_lead = placement.workload(replica).leader.is_some() && !spots.iter().any(|spot| spot.leads);
        let is_possible = |spot: &Spot| !spot.is_placed() || (!is_taken(spot.host) && (may_lead || !spot.leads));
        if !may_differ {
            self.is_cut = true;
            return [guide].into_iter().filter(is_possible).collect();
        }
        let (origin, size) = (placement.origin(replica), placement.row(replica).size);
        let may_travel = origin.active == origin.is_placed() && placement.may_move(replica);
        let is_foreign = |&host: &HostId| may_travel && placement.native(placement.partition(replica), host).is_none();
        let renewed = origin.is_placed() && (origin.size != size || !origin.active);
        let hosts = renewed.then_some(origin.host).into_iter().chain(self.hosts.iter().copied().filter(is_foreign));
        let fresh = hosts.map(|host| placement.with_devices(replica, Spot::follower(host, size)));
        let places =
            origin.is_placed().then_some(origin.leading(false)).into_iter().chain(fresh).chain([Spot::NOWHERE]);
        let places =
            places.flat_map(|spot| [spot].into_iter().chain(placement.other_devices(replica, Spot { size, ..spot })));
        let roles = places.flat_map(|spot| [Some(spot), spot.active.then_some(spot.leading(true))]).flatten();
        [guide].into_iter().chain(roles.filter(|&spot| spot != guide)).filter(is_possible).collect()
    }

    /// Whether the partitions up to a stage are whole, and leave hope of beating the best.
    fn is_promising(&self, stage: usize) -> bool {
        let (stage, placement) = (&self.stages[stage], &self.state.placement);
        let spots = placement.spots_of(placement.partition(stage.replicas[0]));
        let needs_leader =
            placement.workload(stage.replicas[0]).leader.is_some() && spots.iter().any(|spot| spot.active);
        if needs_leader != spots.iter().any(|spot| spot.leads) {
            return false;
        }
        let mut floor = self.state.firm_score() - stage.pending;
        if !self.state.allowance.covers(&floor) || (self.view)(floor) >= self.best.0 {
            return false;
        }
        floor.goal = self.state.goal_tracker.least_distance(placement, &stage.to_come);
        (self.view)(floor) < self.best.0
    }

    fn judge(&mut self) {
        const NODES_PER_SCHEDULE: usize = 50;
        if (self.view)(self.state.score()) < self.best.0 {
            self.nodes = self.nodes.saturating_sub(NODES_PER_SCHEDULE);
            if let Some(score) = score_in_practice(self.state).map(self.view).filter(|&score| score < self.best.0)
                && (self.passes)(self.state)
            {
                self.best = (score, self.state.spots().clone());
            }
        }
    }
}
