//! `state`: no replica stays on a draining or down host, and no leader on one that is away.

use crate::Cause;
use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::any_live;

use crate::model::{Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (partition, row) in model.partitions.entries() {
        let (list, subject) = (layout.of(partition), Subject::Partition(partition));
        let stranded = list.iter().filter(|held| held.is_active() && model.state_of(held).must_empty());
        breaches.report(("state", subject, Aspect::Whole), stranded.clone().count() as u32, || Cause::MustLeave {
            partition: model.partition_name(partition),
            places: stranded.map(|held| model.closed_place(held.host, held.devices)).collect(),
            is_pinned: row.pinned,
            blockers: Vec::new(),
        });
        let leader = row.leader.and_then(|_| list.iter().find(|held| held.is_active()));
        if let Some(leader) = leader.filter(|held| model.state_of(held).is_away()) {
            breaches.report(("state", subject, Aspect::Leader), any_live(model, list), || Cause::LeaderAway {
                partition: model.partition_name(partition),
                place: model.closed_place(leader.host, leader.devices),
            });
        }
    }
}
