//! `selector`, `taint` and `reservation`: the hosts that a workload may use, whatever else runs there.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::counted_hosts;
use crate::model::{HostId, Layout, Model, WorkloadRow};
use crate::{Cause, Host, Name, Refusal, Selector};

/// The first label of a host that a `require` or an `avoid` objects to.
pub(in crate::check) fn label_refusal(host: &Host, require: &Selector, avoid: &Selector) -> Option<Refusal> {
    let matching = |label: &Name, values: &[Name]| host.label(label).filter(|value| values.contains(value));
    if let Some((label, values)) = require.iter().find(|(label, values)| matching(label, values).is_none()) {
        return Some(Refusal::Required { label: label.clone(), values: values.to_vec() });
    }
    let (label, value) = avoid.iter().find_map(|(label, values)| Some((label, matching(label, values)?)))?;
    Some(Refusal::Avoided { label: label.clone(), value: value.clone() })
}

/// The first of a workload's own keys that keeps it off a host.
pub(in crate::check) fn refusal(model: &Model, workload: &WorkloadRow, host: HostId) -> Option<Refusal> {
    let host: &Host = &model.hosts[host];
    if let Some(refusal) = label_refusal(host, &workload.require, &workload.avoid) {
        return Some(refusal);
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
