//! An assignment under change, with its running totals, and undo.
//!
//! [`State::set`] is the only way that anything changes. It keeps the [`Score`] exact, so any compound change is
//! judged by making it, comparing scores, and rolling back.

mod host_change;
mod shift;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::goals::GoalTracker;
use crate::model::{HostId, Id, Layout, Model, PartitionId, ReplicaId, Table};
use crate::placement::{Allowance, Placement, ReplicaIndex, Score, Spot};
use crate::rules::{Kind, ReplicaCounts, RuleSet, Tier};

#[derive(Clone)]
pub(crate) struct State {
    pub placement: Placement,
    pub rules: RuleSet,
    pub goal_tracker: GoalTracker,
    pub allowance: Allowance,
    replica_counts: ReplicaCounts,
    /// The part of the score that comes from the replica counts.
    counted: Score,
    /// Each change, as the replica and the spot that it left.
    journal: Vec<(ReplicaId, Spot)>,
}

/// A moment to roll back to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark(usize);

impl Mark {
    /// The assignment as it was found.
    pub const START: Self = Self(0);
}

/// Trial and error, for the state itself and for whatever works on one.
pub(crate) trait Attempt {
    fn state_mut(&mut self) -> &mut State;

    /// Makes a change, and keeps it only if it succeeds and lowers the score.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) -> bool {
        let (mark, before) = (self.state_mut().mark(), self.state_mut().score());
        let is_better = change(self) && self.state_mut().score() < before;
        if !is_better {
            self.state_mut().rollback(mark);
        }
        is_better
    }
}

impl Attempt for State {
    fn state_mut(&mut self) -> &mut State {
        self
    }
}

impl State {
    pub fn new(model: Arc<Model>, layout: &Layout, spares: &[HostId]) -> Self {
        let replica_index = ReplicaIndex::new(&model, layout);
        let mut placement = Placement::new(model, replica_index, spares);
        let mut rules = RuleSet::new(&placement);
        for replica in placement.spots.ids() {
            let origin = placement.origin(replica);
            if origin.is_placed() {
                placement.enter(replica, origin);
                rules.count(&placement, replica, origin, 1);
            }
        }
        rules.rebase(&placement);
        let replica_counts = ReplicaCounts::new(&placement);
        let mut counted = Score::default();
        for partition in placement.model.partitions.ids() {
            replica_counts.count(&placement, partition, 1, &mut counted);
        }
        let goal_tracker = GoalTracker::new(&placement);
        Self {
            placement,
            rules,
            goal_tracker,
            allowance: Allowance::UNLIMITED,
            replica_counts,
            counted,
            journal: Vec::new(),
        }
    }

    /// A new state whose start is where this one is now.
    pub fn as_found(&self) -> Self {
        Self::new(self.placement.model.clone(), &self.layout(), &self.placement.spare_hosts())
    }

    pub fn model(&self) -> &Model {
        &self.placement.model
    }

    pub fn spot(&self, replica: ReplicaId) -> Spot {
        self.placement.spots[replica]
    }

    #[inline]
    pub fn score(&self) -> Score {
        let mut score = self.firm_score() + self.rules.non_monotonic_score();
        score.goal = self.goal_tracker.distance();
        score.forbidden += i64::from(!self.allowance.covers(&score));
        score
    }

    /// The part of the score that placing more partitions can't lower, their own replica counts aside.
    #[inline]
    pub fn firm_score(&self) -> Score {
        self.counted + self.rules.firm_score()
    }

    pub fn lacks_replicas(&self) -> bool {
        self.counted.unmet > 0
    }

    /// Whether every evicted replica has a lower priority than some replica that the plan starts or enlarges. Under
    /// `stay_put` that one must be on its host, as a scheduler preempts nowhere else.
    pub fn justifies_evictions(&self) -> bool {
        if !self.lacks_replicas() {
            return true;
        }
        let placement = &self.placement;
        let changes = self.changes_since(Mark::START);
        let site = |spot: Spot| self.model().stays_put.then_some(spot.host);
        let (mut evicted, mut gained) = (Vec::new(), Vec::new());
        for (replica, origin) in changes {
            let (spot, sizes, priority) =
                (self.spot(replica), &self.model().sizes, placement.workload(replica).priority);
            let grows = || sizes[spot.size].iter().zip(&sizes[origin.size]).any(|(now, before)| now > before);
            if origin.active && !spot.active && placement.shortfall(placement.partition(replica)) > 0 {
                evicted.push((site(origin), priority));
            } else if spot.active && (placement.is_arrival(replica, spot) || grows()) {
                gained.push((site(spot), priority));
            }
        }
        let strongest = itertools::Itertools::into_grouping_map(gained.into_iter()).max();
        evicted.iter().all(|(site, priority)| Some(priority) < strongest.get(site))
    }

    /// A quick test of a replica's move, which most moves that a rule would refuse fail. It asks only of the
    /// replica's own partition, so it holds for a move that is part of a swap.
    #[inline]
    pub fn is_plausible(&self, replica: ReplicaId, to: Spot) -> bool {
        let placement = &self.placement;
        let is_there = |sibling| placement.origin(sibling).host == to.host || self.spot(sibling).host == to.host;
        let is_local = |kind: Kind| kind.tier == Tier::Own && kind.local;
        !placement.siblings(replica).any(is_there) && self.rules.penalty_of(placement, replica, to, is_local).is_some()
    }

    /// Holds replicas as they were found. The state must be at its start.
    pub fn freeze(&mut self, replicas: &[ReplicaId]) {
        self.placement.frozen.grow(self.spots().len());
        self.placement.frozen.extend(replicas.iter().map(|replica| replica.index()));
    }

    /// Lets the frozen replicas change again. They must be as they were found.
    pub fn thaw(&mut self) {
        self.placement.frozen.clear();
    }

    /// Goes back to the assignment as it was found.
    pub fn restart(&mut self) {
        self.rollback(Mark::START);
        self.allowance = Allowance::UNLIMITED;
        self.track_goal();
    }

    /// What one partition's replica count and steps add to the score.
    pub fn replica_counts_of(&self, partition: PartitionId) -> Score {
        let mut score = Score::default();
        self.replica_counts.count(&self.placement, partition, 1, &mut score);
        score
    }

    /// Puts one replica in a spot, whatever the rules say. If the spot has no devices yet, this chooses them.
    #[inline]
    pub fn set(&mut self, replica: ReplicaId, to: Spot) {
        let (from, to) = (self.spot(replica), self.placement.with_devices(replica, to));
        if from != to {
            self.journal.push((replica, from));
            self.write(replica, to);
        }
    }

    fn write(&mut self, replica: ReplicaId, to: Spot) {
        let (from, partition) = (self.spot(replica), self.placement.partition(replica));
        let changes_only_role = from.leading(to.leads) == to;
        let is_told = |kind: &Kind| !(changes_only_role && kind.ignores_roles);
        self.replica_counts.count(&self.placement, partition, -1, &mut self.counted);
        if from.is_placed() {
            self.rules.count_in(is_told, &self.placement, replica, from, -1);
            self.placement.leave(replica);
            self.goal_tracker.count(&self.placement, replica, from, -1);
        }
        if to.is_placed() {
            self.placement.enter(replica, to);
            self.rules.count_in(is_told, &self.placement, replica, to, 1);
            self.goal_tracker.count(&self.placement, replica, to, 1);
        }
        self.replica_counts.count(&self.placement, partition, 1, &mut self.counted);
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    /// Undoes all changes since `mark`. It leaves the allowance and the goal's targets as they are.
    pub fn rollback(&mut self, mark: Mark) {
        const WORTH_COMPACTING: usize = 64;
        if self.journal.len() - mark.0 > WORTH_COMPACTING {
            self.compact(mark);
        }
        while self.journal.len() > mark.0
            && let Some((replica, spot)) = self.journal.pop()
        {
            if self.spot(replica) != spot {
                self.write(replica, spot);
            }
        }
    }

    /// The score that a change would give.
    pub fn score_after(&mut self, change: impl FnOnce(&mut Self)) -> Score {
        let mark = self.mark();
        change(self);
        let score = self.score();
        self.rollback(mark);
        score
    }

    /// Makes each group of changes that `passes`, given the scores before and after it. One may pass only once another
    /// has been made, so those that are refused are tried again. Returns whether all were made.
    pub fn make_each_that_passes(
        &mut self,
        mut groups: Vec<&[(ReplicaId, Spot)]>,
        passes: impl Fn(&Score, &Score) -> bool,
    ) -> bool {
        let mut left = usize::MAX;
        while groups.len() < left {
            left = groups.len();
            groups.retain(|changes| {
                let (mark, before) = (self.mark(), self.score());
                self.set_all(changes);
                let is_refused = !passes(&before, &self.score());
                if is_refused {
                    self.rollback(mark);
                }
                is_refused
            });
        }
        groups.is_empty()
    }

    /// Forgets the way from `mark` to here, and so every later mark, to keep the journal short.
    pub fn compact(&mut self, mark: Mark) {
        let mut seen = FxHashSet::default();
        let mut tail = self.journal.split_off(mark.0);
        tail.retain(|&(replica, spot)| seen.insert(replica) && self.placement.spots[replica] != spot);
        self.journal.append(&mut tail);
    }

    pub fn journal_len(&self) -> usize {
        self.journal.len()
    }

    /// The replicas that differ from how they were at `mark`, in order, each with its spot then.
    pub fn changes_since(&self, mark: Mark) -> Vec<(ReplicaId, Spot)> {
        let journal = &self.journal[mark.0..];
        // Where most replicas have changed, a pass over all of them takes less time than a sort.
        if 4 * journal.len() > self.spots().len() {
            let mut earlier = self.spots().clone();
            journal.iter().rev().for_each(|&(replica, spot)| earlier[replica] = spot);
            let earlier = earlier.entries().map(|(replica, &spot)| (replica, spot));
            return earlier.filter(|&(replica, spot)| self.spot(replica) != spot).collect();
        }
        let mut changes = journal.to_vec();
        changes.sort_by_key(|&(replica, _)| replica);
        changes.dedup_by_key(|&mut (replica, _)| replica);
        changes.retain(|&(replica, spot)| self.spot(replica) != spot);
        changes
    }

    /// The same replicas, each with its spot now: what [`State::set_all`] needs to get here again.
    pub fn outcome_since(&self, mark: Mark) -> Vec<(ReplicaId, Spot)> {
        self.changes_since(mark).into_iter().map(|(replica, _)| (replica, self.spot(replica))).collect()
    }

    pub fn set_all(&mut self, spots: &[(ReplicaId, Spot)]) {
        // Devices are chosen by the room that there is once all have left theirs.
        if self.model().has_devices() && spots.len() > 1 {
            let unchosen = spots.iter().filter(|(_, spot)| spot.devices.is_empty());
            unchosen.for_each(|&(replica, _)| self.set(replica, Spot::NOWHERE));
        }
        spots.iter().for_each(|&(replica, spot)| self.set(replica, spot));
    }

    /// Splits changes, which are in order of replica, into those of each partition.
    pub fn by_partition<'a>(&self, changes: &'a [(ReplicaId, Spot)]) -> Vec<&'a [(ReplicaId, Spot)]> {
        let partition = |&(replica, _): &(ReplicaId, Spot)| self.placement.partition(replica);
        changes.chunk_by(|left, right| partition(left) == partition(right)).collect()
    }

    pub fn spots(&self) -> &Table<ReplicaId, Spot> {
        &self.placement.spots
    }

    pub fn layout(&self) -> Layout {
        self.placement.replica_index.layout(self.model(), self.spots())
    }

    /// Sets the goal's targets by the load that hosts carry now.
    pub fn track_goal(&mut self) {
        self.goal_tracker = GoalTracker::new(&self.placement);
    }

    /// Holds room for a replica on its way to `to` (`sign` 1), or lets go of it (-1). It stays where it is
    /// meanwhile, and the score takes no notice.
    pub fn hold_room(&mut self, replica: ReplicaId, to: Spot, sign: i64) {
        if to.is_placed() {
            let growth: smallvec::SmallVec<[_; 8]> = self.placement.growth(replica, to).collect();
            for (load, growth) in self.placement.load[to.host].iter_mut().zip(growth) {
                *load += growth.max(0) * i128::from(sign);
            }
            for (slot, growth) in self.placement.device_growth(replica, to) {
                self.placement.devices.slots[slot].used += growth * i128::from(sign);
            }
        }
        self.rules.hold(&self.placement, replica, to, sign);
    }
}
