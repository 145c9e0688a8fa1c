//! Two shapes that most rules have, so that each such rule is one function and a message.

use smallvec::SmallVec;

use super::Rule;
use crate::model::{HostId, Id, PartitionId, ReplicaId, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::{HostState, Objection};

/// A rule that looks at one replica in its spot, and at nothing else.
pub(crate) trait ReplicaRule: Clone + Send + Sync {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach;

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection;

    fn suspects(&self, _placement: &Placement, _host: HostId) -> bool {
        true
    }
}

#[derive(Clone)]
pub(crate) struct PerReplica<R>(pub R);

impl<R: ReplicaRule> Rule for PerReplica<R> {
    fn is_local(&self) -> bool {
        true
    }

    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        self.0.judge(placement, replica, spot) * sign
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        self.0.judge(placement, replica, to)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        self.0.objection(placement, replica, to.host)
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        self.0.suspects(placement, host)
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        to.is_placed() && self.0.judge(placement, replica, to).new > 0
    }
}

/// A rule that looks at the replicas of one partition, and at nothing else.
pub(crate) trait PartitionRule: Clone + Send + Sync {
    /// `spots` has one for each of the partition's ids. With none placed, there is no breach.
    fn judge(&self, placement: &Placement, partition: PartitionId, spots: &[Spot]) -> Breach;

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection;

    /// A shortcut: true only if there is no breach with the replica at `to`, nor with it nowhere.
    fn is_plainly_met(&self, _placement: &Placement, _replica: ReplicaId, _to: Spot) -> bool {
        false
    }

    /// As [`Rule::follow_host`].
    fn follow_host(&mut self, _placement: &Placement, _host: HostId, _was: HostState) -> bool {
        true
    }

    /// Whether a wave may not take the partition from where it is to `next`, on its way to `target`.
    fn blocks(&self, _placement: &Placement, _partition: PartitionId, _next: &[Spot], _target: &[Spot]) -> bool {
        false
    }

    fn suspects(&self, _placement: &Placement, _host: HostId) -> bool {
        true
    }
}

#[derive(Clone)]
pub(crate) struct PerPartition<R>(pub R);

/// The spots of a replica's partition, with that replica elsewhere.
#[inline]
pub(super) fn spots_with(placement: &Placement, replica: ReplicaId, to: Spot) -> (SmallVec<[Spot; 6]>, usize) {
    let span = placement.replica_index.span(placement.partition(replica));
    let index = replica.index() - span.start;
    let mut spots = SmallVec::from_slice(&(*placement.spots)[span]);
    spots[index] = to;
    (spots, index)
}

impl<R: PartitionRule> Rule for PerPartition<R> {
    fn is_local(&self) -> bool {
        true
    }

    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        self.penalty(placement, replica, spot) * sign
    }

    #[inline]
    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if self.0.is_plainly_met(placement, replica, to) {
            return Breach::NONE;
        }
        let partition = placement.partition(replica);
        let (mut spots, index) = spots_with(placement, replica, to);
        let with = self.0.judge(placement, partition, &spots);
        spots[index] = Spot::NOWHERE;
        with - self.0.judge(placement, partition, &spots)
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        self.0.objection(placement, replica, to.host)
    }

    fn follow_host(&mut self, placement: &Placement, host: HostId, was: HostState) -> bool {
        self.0.follow_host(placement, host, was)
    }

    fn violates(&self, placement: &Placement, replica: ReplicaId) -> bool {
        let partition = placement.partition(replica);
        placement.spots[replica].active && self.0.judge(placement, partition, placement.spots_of(partition)).total > 0
    }

    fn suspects(&self, placement: &Placement, host: HostId) -> bool {
        self.0.suspects(placement, host)
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, _: Spot) -> Vec<ReplicaId> {
        placement.siblings(replica).filter(|&sibling| placement.spots[sibling].active).collect()
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, target: &Table<ReplicaId, Spot>) -> bool {
        let partition = placement.partition(replica);
        let target = &(**target)[placement.replica_index.span(partition)];
        self.0.blocks(placement, partition, &spots_with(placement, replica, to).0, target)
    }
}
