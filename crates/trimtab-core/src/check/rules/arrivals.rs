//! Under `stay_put` a domain may be over a cap as long as nothing arrives in it, even from within.

use crate::check::definitions::{all_counted, counted_hosts, hard_spreads, tally};
use crate::model::{HostId, Layout, Model, WorkloadRow};
use crate::{Fault, Scope};

pub(in crate::check) fn check_caps(model: &Model, start: &Layout, end: &Layout) -> Result<(), Fault> {
    if !model.stays_put {
        return Ok(());
    }
    let groups = model.groups.iter().filter(|group| !group.spec.soft && !group.spec.together);
    let groups = groups.map(|group| ("group", &group.spec.name, group.label, group.spec.max, group.members.clone()));
    let spreads = model.workloads.entries().flat_map(|(id, workload)| {
        let spreads = hard_spreads(workload, Scope::Workload);
        spreads.filter_map(move |(_, it)| Some(("spread", &workload.name, it.label, it.spec.max?, vec![id])))
    });
    for (rule, name, label, max, members) in groups.chain(spreads) {
        let members = members.iter().map(|&member| &model.workloads[member]);
        let entered = tally(model, label, members.clone().flat_map(|member| hosts(model, member, start, end)));
        for (domain, count) in tally(model, label, members.flat_map(|member| all_counted(model, end, member))) {
            ensure!(
                count <= max || entered.iter().all(|&(other, _)| other != domain),
                rule,
                "a replica arrives in {}, which ends with {count} of {name}, over the limit of {max}",
                model.domain_name(label, domain)
            );
        }
    }
    Ok(())
}

/// The host of each replica of a workload that has arrived.
pub(super) fn hosts<'a>(
    model: &'a Model,
    workload: &'a WorkloadRow,
    start: &'a Layout,
    end: &'a Layout,
) -> impl Iterator<Item = HostId> {
    workload.partitions().flat_map(move |partition| {
        let is_new = move |&host: &HostId| counted_hosts(model, start.of(partition)).all(|was| was != host);
        counted_hosts(model, end.of(partition)).filter(is_new)
    })
}
