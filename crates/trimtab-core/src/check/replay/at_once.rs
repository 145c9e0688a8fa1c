//! No wave splits a group that moves at once.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Guard;
use super::wave::Wave;
use crate::check::Fault;
use crate::check::facts::counted;
use crate::model::Model;

pub(super) struct AtOnce<'a> {
    model: &'a Model,
}

impl<'a> AtOnce<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model }
    }
}

impl Guard for AtOnce<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        let (model, mut judged) = (self.model, FxHashSet::default());
        wave.check_each(|change| {
            let group = model.workload_of(change.partition).moves_with;
            let Some(group) = group.filter(|&group| change.removed().is_some() && judged.insert(group)) else {
                return Ok(());
            };
            let group = &model.groups[group];
            let partitions = || group.members.iter().flat_map(|&member| model.workloads[member].partitions());
            let was_together = partitions().flat_map(|partition| counted(model, wave.before(partition))).all_equal();
            let is_together = partitions().flat_map(|partition| counted(model, wave.after(partition))).all_equal();
            ensure!(
                is_together || !was_together,
                "group",
                "group {} moves at once, and this wave splits it",
                group.spec.name
            );
            Ok(())
        })
    }
}
