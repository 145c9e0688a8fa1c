//! `barred`: no active replica is on a host that its partition must keep off.

use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::model::{Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for bars in Vec::from_iter(&model.bars).chunk_by(|left, right| left.0 == right.0) {
        let partition = bars[0].0;
        let active = layout.of(partition).iter().filter(|held| held.is_active());
        let barred = active.filter(|held| bars.iter().any(|&&(_, host)| host == held.host));
        let hosts: Vec<_> = barred.map(|held| model.host_name(held.host)).collect();
        breaches.report(("barred", Subject::Partition(partition), Aspect::Whole), hosts.len() as u32, || {
            Cause::Barred { partition: model.partition_name(partition), hosts }
        });
    }
}
