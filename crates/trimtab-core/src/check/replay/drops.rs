//! An active replica is dropped only if it is surplus, or evicted for a replica of higher priority.

use fixedbitset::FixedBitSet;

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::definitions::{active, any_live, counted_hosts, is_live};
use crate::check::order::Constraints;
use crate::check::position::Position;
use crate::measures::leader;
use crate::model::{Held, Id, Layout, Model, PartitionId, Priority};
use crate::{Fault, HostState};

pub(super) struct Drops<'a> {
    model: &'a Model,
    /// The drops that left a partition with fewer active replicas than it wants.
    shortfalls: Vec<(Position, PartitionId)>,
    evictions: Vec<(Position, PartitionId)>,
    evicted: FixedBitSet,
    added: FixedBitSet,
    /// Of the replicas that took room anywhere.
    strongest_priority: Option<Priority>,
}

impl<'a> Drops<'a> {
    pub fn new(model: &'a Model) -> Self {
        let none = FixedBitSet::with_capacity(model.partitions.len());
        Self {
            model,
            shortfalls: Vec::new(),
            evictions: Vec::new(),
            evicted: none.clone(),
            added: none,
            strongest_priority: None,
        }
    }

    fn check_drop(&mut self, wave: &Wave, change: &Change, old: &Held) -> Result<(), Fault> {
        let (model, partition) = (self.model, change.partition);
        let (row, rest, host) = (&model.partitions[partition], wave.after(partition), &model.hosts[old.host].name);
        let title = || model.partition_name(partition);
        let leads = leader(model, partition, wave.before(partition)) == Some(old.host);
        ensure!(!leads || active(rest) == 0, "leader", "{} is led from {host}, which must hand over first", title());
        if active(rest) < row.wanted {
            ensure!(!row.pinned, "pinned", "{} is pinned to {host}", title());
            self.shortfalls.push((change.at, partition));
        }
        if is_needed(model, partition, old, rest) {
            let may_go = model.workload_of(partition).stateless && !row.pinned;
            ensure!(may_go, "replicas", "{} wants {} and can't spare its replica on {host}", title(), row.wanted);
        }
        if evicts(model, wave, change) {
            self.evictions.push((change.at, partition));
            self.evicted.insert(partition.index());
        }
        Ok(())
    }

    fn takes_room(&self, change: &Change) -> bool {
        let (Action::Resize { old } | Action::MoveWithin { old, .. }) = change.action else {
            return change.arrival().is_some();
        };
        let (sizes, new) = (&self.model.sizes, self.model.partitions[change.partition].size);
        sizes[new].iter().zip(&sizes[old.size]).any(|(new, old)| new > old)
    }
}

impl Guard for Drops<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| {
            if self.takes_room(change) {
                self.strongest_priority =
                    self.strongest_priority.max(Some(self.model.workload_of(change.partition).priority));
            }
            match change.action {
                Action::Drop { old } if old.is_active() => self.check_drop(wave, change, &old)?,
                Action::Add { .. } => self.added.insert(change.partition.index()),
                _ => {}
            }
            Ok(())
        })
    }

    fn end(&self, _end: &Layout) -> Result<(), Fault> {
        let model = self.model;
        for &(at, partition) in &self.shortfalls {
            at.blame(|| {
                let is_move = self.added[partition.index()] && !self.evicted[partition.index()];
                ensure!(
                    !is_move,
                    "replicas",
                    "{} changes host by a drop and an add, not a move",
                    model.partition_name(partition)
                );
                Ok(())
            })?;
        }
        self.evictions.iter().try_for_each(|&(at, partition)| {
            at.blame(|| {
                let is_outranked = Some(model.workload_of(partition).priority) < self.strongest_priority;
                ensure!(
                    is_outranked,
                    "eviction",
                    "{} is evicted, but nothing of higher priority takes room",
                    model.partition_name(partition)
                );
                Ok(())
            })
        })
    }
}

/// Whether a step takes a replica that its partition needs off a host that still runs it.
pub(super) fn evicts(model: &Model, wave: &Wave, change: &Change) -> bool {
    let Action::Drop { old } = change.action else { return false };
    let is_running = old.is_active() && model.state_of(&old) != HostState::Down;
    is_running && is_needed(model, change.partition, &old, wave.after(change.partition))
}

/// Whether `rest` is too little without `old`. A replica on a down host is lost already, so one other will do.
fn is_needed(model: &Model, partition: PartitionId, old: &Held, rest: &[Held]) -> bool {
    let wanted = model.partitions[partition].wanted;
    let enough = if model.state_of(old) == HostState::Down { wanted.min(1) } else { wanted };
    let is_last_live = is_live(model, old) && !any_live(model, rest);
    counted_hosts(model, rest).count() < enough as usize || (is_last_live && enough > 0)
}
