//! `state`: no replica stays on a draining or down host, and no leader on one that is away.

use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::any_live;
use crate::measures::leader;
use crate::model::{Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let (list, subject) = (layout.of(partition), Subject::Partition(partition));
        let stranded = list.iter().filter(|held| held.is_active() && model.state(held.host).must_empty());
        breaches.report(("state", subject, Aspect::Whole), stranded.clone().count() as u32, || Cause::MustLeave {
            partition: model.partition_name(partition),
            hosts: stranded.map(|held| (model.host_name(held.host), model.state(held.host))).collect(),
            is_pinned: row.pinned,
            blockers: Vec::new(),
        });
        if let Some(leader) = leader(model, partition, list).filter(|&host| model.state(host).is_away()) {
            breaches.report(("state", subject, Aspect::Leader), any_live(model, list), || Cause::LeaderAway {
                partition: model.partition_name(partition),
                host: model.host_name(leader),
                state: model.state(leader),
            });
        }
    }
}
