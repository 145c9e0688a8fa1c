//! `max_hosts` and `quota`: a tenant's limits.

use rustc_hash::FxHashSet;

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::check::definitions::all_counted;
use crate::measures::add;
use crate::model::{Amount, Grid, HostId, Layout, Model, Table, TenantId};
use crate::{Cause, Quantity};

pub(super) fn judge_pools(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let mut pools = Table::<TenantId, FxHashSet<HostId>>::filled(model.tenants.len(), FxHashSet::default());
    for workload in model.workloads.iter() {
        if let Some(tenant) = workload.tenant.filter(|&tenant| model.tenants[tenant].max_hosts.is_some()) {
            pools[tenant].extend(all_counted(model, layout, workload));
        }
    }
    for (id, tenant) in model.tenants.entries() {
        let (has, Some(max)) = (pools[id].len() as u32, tenant.max_hosts) else { continue };
        breaches.report(("max_hosts", Subject::Tenant(id), Aspect::Whole), has.saturating_sub(max), || {
            Cause::PoolTooLarge { tenant: tenant.name.clone(), hosts: has as usize, max: max as usize }
        });
    }
}

pub(super) fn judge_quotas(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let used = active_use(model, layout);
    for (id, tenant) in model.tenants.entries() {
        for (resource, quota) in tenant.quota.iter() {
            let Some(index) = model.resource_id(resource) else { continue };
            let used = used[id][index];
            breaches.report(("quota", Subject::Tenant(id), Aspect::Resource(index)), used - quota.0, || {
                Cause::OverQuota {
                    tenant: tenant.name.clone(),
                    resource: resource.clone(),
                    used: Quantity(used),
                    quota,
                }
            });
        }
    }
}

/// What the active replicas of each tenant with a quota use, with their leaders' extra.
fn active_use(model: &Model, layout: &Layout) -> Grid<TenantId, Amount> {
    let mut used = Grid::filled(model.tenants.len(), model.resources.len(), 0);
    for workload in model.workloads.iter() {
        let Some(tenant) = workload.tenant.filter(|&tenant| !model.tenants[tenant].quota.is_empty()) else { continue };
        for partition in workload.partitions() {
            let sizes = layout.of(partition).iter().filter(|held| held.is_active()).map(|held| held.size);
            let extra = sizes.clone().next().and(model.partitions[partition].leader);
            sizes.chain(extra).for_each(|size| add(&mut used[tenant], &model.sizes[size]));
        }
    }
    used
}
