//! Data is never replaced by an empty copy, and its last copy is never dropped.

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::definitions::any_live;
use crate::check::order::Constraints;
use crate::model::{Held, Layout, Model};
use crate::{Fault, ReplicaState};

pub(super) struct Data<'a> {
    model: &'a Model,
    start: &'a Layout,
}

impl<'a> Data<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start }
    }

    fn check_source(&self, wave: &Wave, &Change { partition, .. }: &Change) -> Result<(), Fault> {
        let model = self.model;
        let has_data = model.partitions[partition].lost || self.start.of(partition).iter().any(holds_data);
        let needs_source = has_data && !model.workload_of(partition).restarts();
        ensure!(
            !needs_source || any_live(model, wave.before(partition)),
            "data",
            "{} has no live replica to copy from, so an empty one would replace its data",
            model.partition_name(partition)
        );
        Ok(())
    }

    fn check_other_copy(&self, wave: &Wave, &Change { partition, .. }: &Change) -> Result<(), Fault> {
        let model = self.model;
        let is_needed = model.partitions[partition].wanted > 0 && !model.workload_of(partition).stateless;
        let is_kept = wave.after(partition).iter().any(|held| holds_data(held) && !model.state_of(held).is_away());
        ensure!(
            is_kept || !is_needed,
            "data",
            "{} has no other copy of its data in reach",
            model.partition_name(partition)
        );
        Ok(())
    }
}

impl Guard for Data<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| match change.action {
            Action::Add { .. } | Action::Move { .. } | Action::MoveWithin { .. } => self.check_source(wave, change),
            Action::Activate { old } if !holds_data(&old) => self.check_source(wave, change),
            Action::Drop { old } if old.state == ReplicaState::Inactive => self.check_other_copy(wave, change),
            _ => Ok(()),
        })
    }
}

fn holds_data(held: &Held) -> bool {
    held.state != ReplicaState::Reserved
}
