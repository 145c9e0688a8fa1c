//! `selector`, `taint` and `reservation`: the hosts that a workload may use, whatever else runs there.

use std::fmt;

use itertools::Itertools;

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::facts::counted;
use crate::model::{HostId, Layout, Model, WorkloadRow};
use crate::{Host, Name};

/// Why a host is not for a workload. It reads on from "host a1, which".
#[derive(Clone, Copy)]
pub(in crate::check) enum Refusal<'a> {
    Required { label: &'a Name, values: &'a [Name] },
    Avoided { label: &'a Name, value: &'a Name },
    Taint(&'a Name),
    Reserved(&'a Name),
}

impl Refusal<'_> {
    pub fn rule(self) -> &'static str {
        match self {
            Self::Required { .. } | Self::Avoided { .. } => "selector",
            Self::Taint(_) => "taint",
            Self::Reserved(_) => "reservation",
        }
    }
}

impl fmt::Display for Refusal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Required { label, values } => {
                write!(f, "lacks the required {label} {}", values.iter().format(" or "))
            }
            Self::Avoided { label, value } => write!(f, "has the avoided {label} {value}"),
            Self::Taint(taint) => write!(f, "has the untolerated taint {taint}"),
            Self::Reserved(tenant) => write!(f, "is reserved for tenant {tenant}"),
        }
    }
}

/// The first thing that keeps a workload off a host.
pub(in crate::check) fn refusal<'a>(model: &'a Model, workload: &'a WorkloadRow, host: HostId) -> Option<Refusal<'a>> {
    let host: &Host = &model.hosts[host];
    let matching = |label: &Name, values: &[Name]| host.label(label).filter(|value| values.contains(value));
    if let Some((label, values)) = workload.require.iter().find(|(label, values)| matching(label, values).is_none()) {
        return Some(Refusal::Required { label, values });
    }
    if let Some((label, value)) =
        workload.avoid.iter().find_map(|(label, values)| Some((label, matching(label, values)?)))
    {
        return Some(Refusal::Avoided { label, value });
    }
    if let Some(taint) = host.taints.iter().filter(|taint| !workload.tolerate.contains(taint)).min() {
        return Some(Refusal::Taint(taint));
    }
    let is_own = |name: &Name| workload.tenant.is_some_and(|tenant| model.tenants[tenant].name == *name);
    host.reserved_for.as_ref().filter(|name| !is_own(name)).map(Refusal::Reserved)
}

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    for partition in model.partitions.ids() {
        for host in counted(model, layout.of(partition)) {
            // A replica can't arrive where it is refused, so these never grow, and each can stand alone.
            if let Some(refusal) = refusal(model, model.workload_of(partition), host) {
                breaches.report((refusal.rule(), Subject::Partition(partition), Aspect::Whole), 1, || {
                    format!("{} is on host {}, which {refusal}", model.title(partition), model.hosts[host].name)
                });
            }
        }
    }
}
