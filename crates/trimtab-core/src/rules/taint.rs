//! `taint`: a workload tolerates every taint of its hosts.

use itertools::Itertools;

use super::Draft;
use super::terms::Term;
use crate::model::{HostId, Model, WorkloadRow};

pub(super) fn add(draft: &mut Draft) {
    Term::add(draft, "taint", allows, objection);
}

pub(super) fn allows(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    model.hosts[host].taints.iter().all(|taint| workload.tolerate.contains(taint))
}

fn objection(model: &Model, workload: &WorkloadRow, host: HostId) -> String {
    let host = &model.hosts[host];
    let taints = host.taints.iter().filter(|taint| !workload.tolerate.contains(taint)).sorted().format(" and ");
    format!("{} is tainted {taints}, which {} doesn't tolerate", host.name, workload.title)
}
