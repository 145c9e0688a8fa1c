//! `size`: an active replica has its workload's resources.

use itertools::izip;

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::model::{Held, Layout, Model, SizeId};
use crate::{Cause, Quantity, WrongSize};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let misfits = layout.of(partition).iter().filter(|held| held.is_active() && held.size != row.size);
        breaches.report(("size", Subject::Partition(partition), Aspect::Whole), misfits.clone().count() as u32, || {
            Cause::WrongSize {
                partition: model.partition_name(partition),
                differences: misfits.flat_map(|held| differences(model, held, row.size)).collect(),
            }
        });
    }
}

fn differences(model: &Model, held: &Held, due: SizeId) -> impl Iterator<Item = WrongSize> {
    let amounts = izip!(&model.resources, &model.sizes[held.size], &model.sizes[due]);
    amounts.filter(|(_, has, due)| has != due).map(|(resource, &has, &due)| WrongSize {
        host: model.host_name(held.host),
        resource: resource.clone(),
        has: Quantity(has),
        wanted: Quantity(due),
    })
}
