//! `replicas`: a partition runs no more replicas than it wants. One on a host that is away can't be helped yet.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::facts::so_many;
use crate::model::{Layout, Model};

pub(in crate::check) const SURPLUS: &str = "replicas";

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let running = layout.of(partition).iter().filter(|held| held.is_active() && !model.state(held.host).is_away());
        let running = running.count() as u32;
        breaches.report(
            (SURPLUS, Subject::Partition(partition), Aspect::Whole),
            running.saturating_sub(row.wanted),
            || format!("{} runs {}, and wants {}", model.title(partition), so_many(running, "replica"), row.wanted),
        );
    }
}
