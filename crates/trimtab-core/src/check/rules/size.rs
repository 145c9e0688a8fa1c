//! `size`: an active replica has its workload's resources.

use itertools::{Itertools, izip};

use crate::Quantity;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::model::{Held, Layout, Model, SizeId};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let misfits = layout.of(partition).iter().filter(|held| held.is_active() && held.size != row.size);
        breaches.report(("size", Subject::Partition(partition), Aspect::Whole), misfits.clone().count() as u32, || {
            let misfits = misfits.map(|held| difference(model, held, row.size)).format("; ");
            format!("{} has {misfits}", model.title(partition))
        });
    }
}

fn difference(model: &Model, held: &Held, due: SizeId) -> String {
    let amounts =
        izip!(&model.resources, &model.sizes[held.size], &model.sizes[due]).filter(|(_, has, due)| has != due);
    let amounts = amounts.map(|(resource, &has, &due)| {
        format!("{} of {resource} instead of {}", Quantity(has).rounded(), Quantity(due).rounded())
    });
    format!("{} on host {}", amounts.format(" and "), model.hosts[held.host].name)
}
