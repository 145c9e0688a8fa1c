//! `isolation`: a host has one owner, and an isolated workload fills exactly its hosts, evenly.

use itertools::Itertools;

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::{all_counted, tally};
use crate::check::owners::Owners;
use crate::model::{HOST_LABEL, Layout, Model};
use crate::{Cause, HostState};

pub(super) fn judge_hosts(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let owners = Owners::new(model, layout);
    for (id, host) in model.hosts.entries().filter(|(_, host)| host.state != HostState::Down) {
        let intruders = owners.of(id).skip(1).count() as u32;
        breaches.report(("isolation", Subject::Host(id), Aspect::Whole), intruders, || Cause::MixedOwners {
            host: host.name.clone(),
            owners: owners.of(id).sorted().map(|owner| model.owner_name(owner)).collect(),
        });
    }
}

pub(super) fn judge_workloads(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for (id, workload) in model.workloads.entries() {
        let Some(asked) = workload.isolated_hosts else { continue };
        if workload.partitions().all(|partition| layout.of(partition).is_empty()) {
            continue;
        }
        let subject = Subject::Workload(id);
        let due = asked.min(workload.partitions().map(|partition| model.partitions[partition].wanted).sum());
        let counts = tally(model, HOST_LABEL, all_counted(model, layout, workload));
        let has = counts.len() as u32;
        breaches.report(("isolation", subject, Aspect::Whole), has.abs_diff(due), || Cause::WrongHostCount {
            workload: workload.called(),
            hosts: has as usize,
            needed: due as usize,
        });
        let with_missing_hosts = counts.iter().map(|&(_, count)| count).chain((has < due).then_some(0));
        if let Some((fewest, most)) = with_missing_hosts.minmax().into_option().filter(|_| has <= due) {
            breaches.report(("isolation", subject, Aspect::Evenness), (most - fewest).saturating_sub(1), || {
                Cause::UnevenHosts { workload: workload.called(), fewest: fewest as usize, most: most as usize }
            });
        }
    }
}
