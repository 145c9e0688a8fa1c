//! `selector`, `taint` and `reservation`: the hosts that a workload may use, whatever else runs there.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::counted_hosts;
use crate::model::{HostId, Layout, Model, WorkloadRow};
use crate::{Cause, Host, Name, Refusal};

/// The first thing that keeps a workload off a host.
pub(in crate::check) fn refusal(model: &Model, workload: &WorkloadRow, host: HostId) -> Option<Refusal> {
    let host: &Host = &model.hosts[host];
    let matching = |label: &Name, values: &[Name]| host.label(label).filter(|value| values.contains(value));
    if let Some((label, values)) = workload.require.iter().find(|(label, values)| matching(label, values).is_none()) {
        return Some(Refusal::Required { label: label.clone(), values: values.to_vec() });
    }
    if let Some((label, value)) =
        workload.avoid.iter().find_map(|(label, values)| Some((label, matching(label, values)?)))
    {
        return Some(Refusal::Avoided { label: label.clone(), value: value.clone() });
    }
    if let Some(taint) = host.taints.iter().filter(|taint| !workload.tolerate.contains(taint)).min() {
        return Some(Refusal::Taint(taint.clone()));
    }
    let is_own = |name: &Name| workload.tenant.is_some_and(|tenant| model.tenants[tenant].name == *name);
    host.reserved_for.as_ref().filter(|name| !is_own(name)).map(|tenant| Refusal::Reserved { tenant: tenant.clone() })
}

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for partition in model.partitions.ids() {
        for host in counted_hosts(model, layout.of(partition)) {
            // A replica can't arrive where it is refused, so these never grow, and each can stand alone.
            if let Some(refusal) = refusal(model, model.workload_of(partition), host) {
                breaches.report((refusal.rule(), Subject::Partition(partition), Aspect::Whole), 1, || {
                    Cause::NotAdmitted {
                        partition: model.partition_name(partition),
                        host: model.host_name(host),
                        refusal,
                    }
                });
            }
        }
    }
}
