//! `replicas`: a partition runs no more replicas than it wants. One on a host that is away can't be helped yet.

use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, SURPLUS, Subject};
use crate::model::{Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let running = layout.of(partition).iter().filter(|held| held.is_active() && !model.state_of(held).is_away());
        let running = running.count() as u32;
        breaches.report(
            (SURPLUS, Subject::Partition(partition), Aspect::Whole),
            running.saturating_sub(row.wanted),
            || Cause::Surplus {
                partition: model.partition_name(partition),
                running: running as usize,
                wanted: row.wanted as usize,
            },
        );
    }
}
