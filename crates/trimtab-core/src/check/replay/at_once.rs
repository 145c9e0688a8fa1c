//! No wave splits a group that moves at once.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::guard::Guard;
use super::sequence::follow;
use super::wave::Wave;
use crate::Fault;
use crate::check::definitions::counted_hosts;
use crate::check::order::Constraints;
use crate::check::position::Position;
use crate::model::{GroupId, Model};

pub(super) struct AtOnce<'a> {
    model: &'a Model,
    /// The latest step of any member of each group.
    last: FxHashMap<GroupId, Position>,
}

impl<'a> AtOnce<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, last: FxHashMap::default() }
    }
}

impl Guard for AtOnce<'_> {
    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        let (model, mut judged) = (self.model, FxHashSet::default());
        wave.check_each(|change| {
            let group = model.workload_of(change.partition).moves_with;
            follow(group.and_then(|group| self.last.insert(group, change.at)), change.at, "group", order);
            let Some(group) = group.filter(|&group| change.removed().is_some() && judged.insert(group)) else {
                return Ok(());
            };
            let group = &model.groups[group];
            let partitions = || group.members.iter().flat_map(|&member| model.workloads[member].partitions());
            let was_together =
                partitions().flat_map(|partition| counted_hosts(model, wave.before(partition))).all_equal();
            let is_together =
                partitions().flat_map(|partition| counted_hosts(model, wave.after(partition))).all_equal();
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
