//! What a partition's list of replicas amounts to: how many are missing or surplus, which steps lead to it, and
//! whether they would put data at risk. It binds every partition, so it is no entry of the rule set.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::shapes::spots_with;
use crate::model::{Model, PartitionId, Priority, ReplicaId, Table, WorkloadId};
use crate::placement::{Placement, Score, Spot};
use crate::{HostState, Objection, ReplicaState};

/// What one replica's trouble adds to `Score::unmet`.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    pub misplaced: i128,
    missing: i128,
    /// More than all that its own priority can lack, so only a higher priority is worth an eviction.
    evicted: i128,
}

pub(super) fn priority_weights(model: &Model) -> Table<WorkloadId, Weight> {
    /// Sums stay in range below this. Priorities that reach it tie in the score, and the order of repairs decides.
    const HEAVIEST: i128 = 1 << 88;
    /// A generous count of the rules that one replica can break.
    const TROUBLES: i128 = 8;
    let mut wanted: BTreeMap<Priority, i128> = BTreeMap::new();
    for workload in model.workloads.iter() {
        let replicas: i128 =
            workload.partitions().map(|partition| i128::from(model.partitions[partition].wanted)).sum();
        *wanted.entry(workload.priority).or_insert(1) += replicas;
    }
    let mut unit = 1_i128;
    let mut weights = BTreeMap::new();
    for (priority, replicas) in wanted {
        let evicted = (unit * replicas * TROUBLES).min(HEAVIEST);
        weights.insert(priority, Weight { misplaced: unit, missing: 2 * unit, evicted });
        unit = (evicted * replicas).min(HEAVIEST / TROUBLES);
    }
    model.workloads.iter().map(|workload| weights[&workload.priority]).collect()
}

#[derive(Clone)]
pub(crate) struct ReplicaCounts {
    weights: Arc<Table<WorkloadId, Weight>>,
}

/// A partition's replicas, by what has become of them.
#[derive(Default)]
struct FateCounts {
    were_active: i64,
    active: i64,
    added: i64,
    moved: i64,
    /// Those of them that stay on their host.
    moved_within: i64,
    dropped: i64,
    activated: i64,
    resized: i64,
    dormant: i64,
    discarded: i64,
    /// The leader is not the one that was found.
    has_new_leader: bool,
    /// Something changed that never may.
    has_forbidden_change: bool,
}

impl FateCounts {
    #[inline]
    fn of(placement: &Placement, partition: PartitionId) -> Self {
        let mut fates = Self::default();
        let ids = placement.replica_index.span(partition);
        for ((id, &spot), &origin) in ids.zip(placement.spots_of(partition)).zip(placement.origins_of(partition)) {
            fates.were_active += i64::from(origin.active);
            fates.active += i64::from(spot.active);
            fates.dormant += i64::from(spot.is_placed() && !spot.active);
            if spot == origin {
                continue;
            }
            fates.has_new_leader |= spot.leads && !origin.leads;
            fates.has_forbidden_change |= placement.frozen.contains(id);
            let stays = spot.is_at(origin);
            match (origin.is_placed(), origin.active, spot.active) {
                (false, ..) => fates.added += 1,
                (true, true, true) if stays => fates.resized += i64::from(spot.size != origin.size),
                (true, true, true) => {
                    fates.moved += 1;
                    fates.moved_within += i64::from(spot.host == origin.host);
                }
                (true, true, false) => fates.dropped += 1,
                (true, false, true) if stays => fates.activated += 1,
                (true, false, true) => fates.has_forbidden_change = true,
                (true, false, false) => fates.discarded += 1,
            }
            fates.has_forbidden_change |=
                origin.is_placed() && !stays && placement.model.state(origin.host) == HostState::Offline;
        }
        fates
    }
}

impl ReplicaCounts {
    pub fn new(placement: &Placement) -> Self {
        Self { weights: Arc::new(priority_weights(&placement.model)) }
    }

    /// Why a partition can have no new replica on any host.
    pub fn objection(placement: &Placement, partition: PartitionId) -> Option<Objection> {
        let is_live = |replica| placement.is_live(replica, placement.spots[replica]);
        let is_stranded = has_data(placement, partition) && !placement.replicas(partition).any(is_live);
        (is_stranded && !placement.model.workload_of(partition).restarts())
            .then(|| Objection::NoSource { partition: placement.model.partition_name(partition) })
    }

    /// Adds a partition's part of the score (`sign` 1), or takes it away (-1).
    #[inline]
    pub fn count(&self, placement: &Placement, partition: PartitionId, sign: i64, score: &mut Score) {
        let (row, fates) = (&placement.model.partitions[partition], FateCounts::of(placement, partition));
        let wanted = i64::from(row.wanted);
        let evicted = (wanted.min(fates.were_active) - fates.active).max(0);
        if fates.active < wanted {
            let weight = &self.weights[row.workload];
            let missing = wanted - fates.active - evicted;
            score.unmet += i128::from(sign * missing) * weight.missing + i128::from(sign * evicted) * weight.evicted;
        }
        let deleted = wanted == 0;
        score.surplus += sign * ((fates.active - wanted).max(0) + if deleted { fates.dormant } else { 0 });
        let leads = i64::from(fates.has_new_leader && fates.were_active > 0);
        let copies = fates.added + fates.moved + fates.activated;
        let steps = copies + fates.dropped + fates.resized + fates.discarded + leads;
        if steps == 0 {
            return;
        }
        score.steps += sign * steps;
        score.leads += sign * leads;
        score.discards += if deleted { 0 } else { sign * fates.discarded };
        // Starting a stopped copy in place of a live one changes a replica's host too, so `max_moves` counts it.
        score.moves += sign * fates.activated.min(fates.dropped);
        if fates.moved > 0 {
            score.moves += sign * fates.moved;
            let cost = placement.model.cost_of_moving(partition);
            let saved = i128::from(fates.moved_within) * (cost - Model::cost_within_host(cost));
            score.move_cost += i128::from(sign) * (i128::from(fates.moved) * cost - saved);
        }
        if fates.dormant + fates.discarded > 0 {
            score.last_resorts += sign * bypassed_copies(placement, partition);
        }
        let is_only_born = steps == fates.added && !placement.origins_of(partition)[0].is_placed() && !row.lost;
        if fates.has_forbidden_change || (!is_only_born && is_unsafe_change(placement, partition, &fates, evicted)) {
            score.forbidden += sign;
        }
    }
}

/// The needed copies that are made afresh although a dormant one lies on an open host.
fn bypassed_copies(placement: &Placement, partition: PartitionId) -> i64 {
    let fates = placement.spots_of(partition).iter().zip(placement.origins_of(partition));
    let state = |spot: &Spot| placement.state_at(*spot);
    let is_needed = |origin: &Spot| !origin.is_placed() || state(origin).must_empty();
    let fresh = fates.clone().filter(|(spot, origin)| spot.active && spot.host != origin.host && is_needed(origin));
    let unused =
        fates.filter(|(spot, origin)| origin.is_placed() && !origin.active && !spot.active && state(origin).is_open());
    fresh.count().min(unused.count()) as i64
}

/// Whether no safe steps could lead to the partition as it now is.
fn is_unsafe_change(placement: &Placement, partition: PartitionId, fates: &FateCounts, evicted: i64) -> bool {
    let (row, workload) = (&placement.model.partitions[partition], placement.model.workload_of(partition));
    let replicas = placement.replicas(partition);
    let any = |test: &dyn Fn(ReplicaId) -> bool| replicas.clone().any(test);
    let was_live = any(&|replica| placement.is_live(replica, placement.origin(replica)));
    let was_inactive = |replica| placement.found(replica).state == ReplicaState::Inactive;
    if fates.added + fates.moved + fates.activated > 0 && !was_live && !workload.restarts() {
        let is_revived = any(&|replica| was_inactive(replica) && placement.spots[replica].active);
        if has_data(placement, partition) && !is_revived {
            return true;
        }
    }
    if fates.has_new_leader && fates.were_active > 0 {
        let leads_unfit =
            |replica| placement.spots[replica].leads && !placement.is_live(replica, placement.spots[replica]);
        if any(&leads_unfit) {
            return true;
        }
    }
    let spots = placement.spots_of(partition);
    if fates.discarded > 0
        && any(&|replica| !placement.spots[replica].is_placed() && is_last_copy(placement, replica, spots))
    {
        return true;
    }
    if fates.dropped == 0 {
        return false;
    }
    if evicted > 0 {
        return !workload.stateless || row.pinned;
    }
    // Dropping one replica and adding another is a move in disguise.
    fates.added > 0
        || any(&|replica| {
            let origin = placement.origin(replica);
            origin.active && !placement.spots[replica].active && leaves_too_few(placement, replica, origin, spots)
        })
}

/// Whether the partition has had data, so that a new replica must be a copy.
pub(crate) fn has_data(placement: &Placement, partition: PartitionId) -> bool {
    let holds_data =
        |replica| placement.origin(replica).is_placed() && placement.found(replica).state != ReplicaState::Reserved;
    placement.model.partitions[partition].lost || placement.replicas(partition).any(holds_data)
}

/// Whether a dormant copy is all that is left of its partition's data, if the others are at `rest`.
fn is_last_copy(placement: &Placement, replica: ReplicaId, rest: &[Spot]) -> bool {
    let holds_data = |(other, spot): (ReplicaId, &Spot)| {
        let is_there = spot.is_placed() && !placement.state_at(*spot).is_away();
        is_there && (spot.active || placement.found(other).state == ReplicaState::Inactive)
    };
    placement.found(replica).state == ReplicaState::Inactive
        && placement.row(replica).wanted > 0
        && !placement.workload(replica).stateless
        && !placement.replicas(placement.partition(replica)).zip(rest).any(holds_data)
}

/// Whether dropping an active replica from `from` leaves too few, if the others are at `rest`.
fn leaves_too_few(placement: &Placement, replica: ReplicaId, from: Spot, rest: &[Spot]) -> bool {
    let wanted = placement.row(replica).wanted as usize;
    let enough = if placement.counts(from) { wanted } else { wanted.min(1) };
    let mut others = placement.replicas(placement.partition(replica)).zip(rest);
    let is_last_live = placement.is_live(replica, from) && !others.any(|(other, &spot)| placement.is_live(other, spot));
    rest.iter().filter(|&&spot| placement.counts(spot)).count() < enough || (is_last_live && enough > 0)
}

/// Whether a step must wait for another of its partition.
pub(super) fn blocks(placement: &Placement, replica: ReplicaId, to: Spot, target: &Table<ReplicaId, Spot>) -> bool {
    let (from, partition) = (placement.spots[replica], placement.partition(replica));
    let active = |spots: &[Spot]| spots.iter().filter(|spot| spot.active).count();
    let wanted = placement.row(replica).wanted as usize;
    if to.is_placed() {
        let is_empty_shell = !from.active && placement.found(replica).state == ReplicaState::Reserved;
        let needs_source = (!to.is_at(from) || is_empty_shell) && !placement.workload(replica).restarts();
        let has_source = || placement.replicas(partition).any(|other| placement.is_live(other, placement.spots[other]));
        let is_full = active(placement.spots_of(partition)) >= wanted;
        // An activation may overfill the list, and an add may not, so adds go first where they can.
        let awaits_add = |other: ReplicaId| target[other].active && !placement.spots[other].is_placed();
        return (needs_source && has_data(placement, partition) && !has_source())
            || (!from.is_placed() && is_full)
            || (from.is_placed() && !from.active && has_source() && placement.siblings(replica).any(awaits_add));
    }
    let (rest, _) = spots_with(placement, replica, to);
    if !from.active {
        return is_last_copy(placement, replica, &rest);
    }
    let at_the_end = active(&(**target)[placement.replica_index.span(partition)]);
    let is_eviction = at_the_end < wanted && active(&rest) >= at_the_end;
    let hands_over = from.leads && active(&rest) > 0;
    hands_over || (!is_eviction && (active(&rest) < wanted || leaves_too_few(placement, replica, from, &rest)))
}
