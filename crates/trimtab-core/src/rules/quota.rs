//! `quota`: a tenant's active replicas use at most its quota.

use super::{Draft, Kind, Rule, Tier};
use crate::model::{Amount, ReplicaId, TenantId, WorkloadId, to_f64};
use crate::placement::{Breach, Placement, Spot};
use crate::{Objection, Quantity};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    for (tenant, spec) in model.tenants.entries() {
        for (name, quota) in spec.quota.iter() {
            let Some(resource) = model.resource_id(name) else { continue };
            let members = draft.workloads(|workload| model.workloads[workload].tenant == Some(tenant));
            let rule = Quota { tenant, resource, quota: quota.0, used: 0, inherited: 0, members: members.clone() };
            draft.add(Kind::new("quota", Tier::Shared), rule, members);
        }
    }
}

/// One tenant's quota of one resource.
#[derive(Clone)]
struct Quota {
    tenant: TenantId,
    resource: usize,
    quota: Amount,
    used: Amount,
    inherited: Amount,
    members: Vec<WorkloadId>,
}

impl Quota {
    fn amount(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Amount {
        if spot.active { placement.footprint(replica, spot).of(self.resource) } else { 0 }
    }

    fn breach(&self, used: Amount) -> Breach {
        let thousandths = |over: Amount| match over {
            ..=0 => 0,
            _ => (1e3 * to_f64(over) / to_f64(self.quota.max(1))).min(1e9) as i64 + 1,
        };
        Breach { new: thousandths(used - self.quota.max(self.inherited)), total: thousandths(used - self.quota) }
    }

    fn used_by_others(&self, placement: &Placement, replica: ReplicaId) -> Amount {
        self.used - self.amount(placement, replica, placement.spots[replica])
    }
}

impl Rule for Quota {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        let before = self.breach(self.used);
        self.used += Amount::from(sign) * self.amount(placement, replica, spot);
        self.breach(self.used) - before
    }

    fn rebase(&mut self, _: &Placement) {
        self.inherited = self.used;
    }

    /// No host is better than another, so only a new breach is penalty.
    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        let used = self.used_by_others(placement, replica) + self.amount(placement, replica, to);
        Breach { total: 0, ..self.breach(used) }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let model = &placement.model;
        Objection::Quota {
            tenant: model.tenants[self.tenant].name.clone(),
            resource: model.resources[self.resource].clone(),
            used: Quantity(self.used_by_others(placement, replica)),
            needed: Quantity(self.amount(placement, replica, to)),
            quota: Quantity(self.quota),
        }
    }

    fn rivals(&self, placement: &Placement, replica: ReplicaId, _: Spot) -> Vec<ReplicaId> {
        let priority = placement.workload(replica).priority;
        let weaker = self.members.iter().filter(|&&member| placement.model.workloads[member].priority < priority);
        weaker
            .flat_map(|&member| placement.replicas_of(member))
            .filter(|&other| placement.spots[other].active)
            .collect()
    }
}
