//! A partition's steps keep their order, so whatever is judged by its own list holds in any order of the others.

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::wave::Wave;
use crate::Fault;
use crate::check::order::{Constraints, Source};
use crate::check::position::Position;
use crate::model::PartitionId;

#[derive(Default)]
pub(super) struct Sequence {
    last: FxHashMap<PartitionId, Position>,
}

impl Guard for Sequence {
    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        if order.is_recording() {
            for change in &wave.changes {
                follow(self.last.insert(change.partition, change.at), change.at, "step", order);
            }
        }
        Ok(())
    }
}

/// A step starts with the last of its kind if that is of the same wave, and otherwise after it.
pub(super) fn follow(last: Option<Position>, step: Position, rule: &'static str, order: &mut Constraints) {
    match last {
        Some(last) if last.wave == step.wave => order.join(step, last, rule),
        Some(last) => order.wait(step, Source::Step(last), rule),
        None => {}
    }
}
