//! `state`: no replica stays on a draining or down host, and no leader on one that is away.

use itertools::Itertools;

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::facts::any_live;
use crate::measures::leader;
use crate::model::{HostId, Layout, Model};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let described = |host: HostId| format!("{} host {}", model.state(host).as_str(), model.hosts[host].name);
    for (partition, row) in model.partitions.entries() {
        let (list, subject) = (layout.of(partition), Subject::Partition(partition));
        let stranded = list.iter().filter(|held| held.is_active() && model.state(held.host).must_empty());
        breaches.report(("state", subject, Aspect::Whole), stranded.clone().count() as u32, || {
            let hosts = stranded.map(|held| described(held.host)).format(" and ");
            format!("{} is {} {hosts}", model.title(partition), if row.pinned { "pinned to" } else { "on" })
        });
        if let Some(leader) = leader(model, partition, list).filter(|&host| model.state(host).is_away()) {
            breaches.report(("state", subject, Aspect::Leader), any_live(model, list), || {
                format!(
                    "{} is led from {}, though a live replica could lead",
                    model.title(partition),
                    described(leader)
                )
            });
        }
    }
}
