//! `reservation`: a host that is reserved for a tenant runs only that tenant.

use super::Draft;
use super::terms::Term;
use crate::model::{HostId, Model, WorkloadRow};

pub(super) fn add(draft: &mut Draft) {
    Term::add(draft, "reservation", allows, objection);
}

pub(super) fn allows(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    let tenant = workload.tenant.map(|tenant| &model.tenants[tenant].name);
    model.hosts[host].reserved_for.as_ref().is_none_or(|holder| tenant == Some(holder))
}

fn objection(model: &Model, _: &WorkloadRow, host: HostId) -> String {
    let host = &model.hosts[host];
    format!("{} is reserved for {}", host.name, host.reserved_for.as_deref().unwrap_or_default())
}
