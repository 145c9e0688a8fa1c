//! How far apart two assignments are.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools};

use super::leader;
use crate::cluster::partition_order;
use crate::model::{Held, Layout, Model};
use crate::{Assignment, Name, Replica, ReplicaState};

/// How an assignment differs from a baseline.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// The share of its replicas that the baseline doesn't have on that host in that role.
    pub divergence: f64,
    /// How many of its replicas the baseline has on the same host in the same role.
    pub matched: usize,
    /// How many replicas it has.
    pub total: usize,
    /// The replicas that differ, by workload, partition and host.
    pub replicas: Vec<Difference>,
}

/// A replica that only one side has, or that has another role on each.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Its workload.
    pub workload: Name,
    /// Its partition.
    pub partition: Name,
    /// Its host.
    pub host: Name,
    /// Its role in the baseline, if it is there.
    pub baseline: Option<Role>,
    /// Its role in the other assignment, if it is there.
    pub other: Option<Role>,
}

/// What a replica does for its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// It leads.
    Leader,
    /// It serves, and doesn't lead.
    Active,
    /// It only holds room.
    Reserved,
    /// It is stopped, and holds data.
    Inactive,
}

impl Role {
    /// The word for it in output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Leader => "leader",
            Self::Active => "active",
            Self::Reserved => "reserved",
            Self::Inactive => "inactive",
        }
    }

    fn of(state: ReplicaState, leads: bool) -> Self {
        match state {
            ReplicaState::Active if leads => Self::Leader,
            ReplicaState::Active => Self::Active,
            ReplicaState::Reserved => Self::Reserved,
            ReplicaState::Inactive => Self::Inactive,
        }
    }
}

/// Compares an assignment with a baseline. The order of a list counts only in `led_workloads`, for who leads.
pub fn diff(baseline: &Assignment, other: &Assignment, led_workloads: &[Name]) -> Diff {
    let led_workloads: BTreeSet<&Name> = led_workloads.iter().collect();
    let mut diff = Diff::default();
    for workload in baseline.workloads().merge(other.workloads()).dedup() {
        let is_led = led_workloads.contains(workload);
        let in_order = |left: &(&Name, _), right: &(&Name, _)| partition_order(left.0, right.0);
        for lists in baseline.partitions(workload).merge_join_by(other.partitions(workload), in_order) {
            let (partition, before, after) = paired(lists);
            let (before, after) = (roles(before.unwrap_or_default(), is_led), roles(after.unwrap_or_default(), is_led));
            for roles in before.merge_join_by(after, |left, right| left.0.cmp(right.0)) {
                let (host, baseline, other) = paired(roles);
                diff.total += usize::from(other.is_some());
                if baseline == other {
                    diff.matched += 1;
                } else {
                    let (workload, partition, host) = (workload.clone(), partition.clone(), host.clone());
                    diff.replicas.push(Difference { workload, partition, host, baseline, other });
                }
            }
        }
    }
    diff.divergence = unmatched_share(diff.matched, diff.total, diff.replicas.is_empty());
    diff
}

/// The divergence of [`diff`], by id.
pub(crate) fn divergence(model: &Model, before: &Layout, after: &Layout) -> f64 {
    let (mut matched, mut total) = (0, 0);
    for partition in model.partitions.ids() {
        let (old, new) = (before.of(partition), after.of(partition));
        let (old_leader, new_leader) = (leader(model, partition, old), leader(model, partition, new));
        let place = |held: &Held, leader| (held.host, Role::of(held.state, leader == Some(held.host)));
        let was_there = |held: &&Held| old.iter().any(|was| place(was, old_leader) == place(held, new_leader));
        matched += new.iter().filter(was_there).count();
        total += new.len();
    }
    unmatched_share(matched, total, before == after)
}

fn unmatched_share(matched: usize, total: usize, are_equal: bool) -> f64 {
    match total {
        _ if are_equal => 0.0,
        0 => 1.0,
        _ => (total - matched) as f64 / total as f64,
    }
}

/// Each replica's host and role, by host.
fn roles(replicas: &[Replica], is_led: bool) -> impl Iterator<Item = (&Name, Role)> {
    let leader = replicas.iter().position(|replica| is_led && replica.state == ReplicaState::Active);
    let roles =
        replicas.iter().enumerate().map(|(at, replica)| (&replica.host, Role::of(replica.state, Some(at) == leader)));
    roles.sorted_by_key(|&(host, _)| host)
}

/// The key that two sides were joined on, and what each has under it.
fn paired<K, V>(entry: EitherOrBoth<(K, V)>) -> (K, Option<V>, Option<V>) {
    match entry {
        EitherOrBoth::Both((key, left), (_, right)) => (key, Some(left), Some(right)),
        EitherOrBoth::Left((key, left)) => (key, Some(left), None),
        EitherOrBoth::Right((key, right)) => (key, None, Some(right)),
    }
}
