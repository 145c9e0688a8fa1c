//! The hosts that a workload's own terms allow, worked out once for all workloads with the same terms.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::model::{HostId, Id, Model, Table, WorkloadId, WorkloadRow};
use crate::{Host, Name};

/// Whether a workload may be on a host, whatever else runs there.
pub(super) type Test = fn(&Model, &WorkloadRow, HostId) -> bool;

const TESTS: [Test; 4] = [selects, tolerates, is_unreserved, Model::rules_allow];

/// Whether a host's label has one of the values, which the model keeps sorted.
pub(crate) fn matches(host: &Host, (label, values): (&Name, &Vec<Name>)) -> bool {
    host.label(label).is_some_and(|value| values.binary_search(value).is_ok())
}

/// Every label of `require` matches, and none of `avoid` does.
pub(super) fn selects(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    let host = &model.hosts[host];
    workload.require.iter().all(|term| matches(host, term)) && !workload.avoid.iter().any(|term| matches(host, term))
}

pub(super) fn tolerates(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    model.hosts[host].taints.iter().all(|taint| workload.tolerate.contains(taint))
}

/// The host is not reserved for another tenant.
pub(super) fn is_unreserved(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    let tenant = workload.tenant.map(|tenant| &model.tenants[tenant].name);
    model.hosts[host].reserved_for.as_ref().is_none_or(|holder| tenant == Some(holder))
}

pub(crate) struct Eligibility {
    class: Table<WorkloadId, usize>,
    allowed: Vec<FixedBitSet>,
    hosts_allowed: Vec<usize>,
}

impl Eligibility {
    pub(super) fn new(model: &Model) -> Self {
        let (mut classes, mut allowed) = (FxHashMap::default(), Vec::new());
        let class = model.workloads.iter().map(|row| {
            *classes.entry((&row.require, &row.avoid, &row.tolerate, row.tenant, &row.confined_to)).or_insert_with(
                || {
                    let mut hosts = FixedBitSet::with_capacity(model.hosts.len());
                    let passes = |&host: &HostId| TESTS.iter().all(|allows| allows(model, row, host));
                    hosts.extend(model.hosts.ids().filter(passes).map(Id::index));
                    allowed.push(hosts);
                    allowed.len() - 1
                },
            )
        });
        let class = class.collect();
        Self { class, hosts_allowed: allowed.iter().map(|hosts| hosts.count_ones(..)).collect(), allowed }
    }

    /// Equal for workloads with the same terms.
    pub fn class(&self, workload: WorkloadId) -> usize {
        self.class[workload]
    }

    pub fn hosts_allowed(&self, workload: WorkloadId) -> usize {
        self.hosts_allowed[self.class[workload]]
    }

    #[inline]
    pub fn allows(&self, workload: WorkloadId, host: HostId) -> bool {
        self.allowed[self.class[workload]].contains(host.index())
    }

    /// The workloads that one of the tests keeps off at least one host.
    pub(super) fn workloads_refused_by(&self, model: &Model, allows: Test) -> Vec<WorkloadId> {
        let mut by_class = vec![None; self.allowed.len()];
        let refused = model.workloads.entries().filter(|&(workload, row)| {
            let mut hosts = self.allowed[self.class[workload]].zeroes().map(HostId::new);
            *by_class[self.class[workload]].get_or_insert_with(|| hosts.any(|host| !allows(model, row, host)))
        });
        refused.map(|(workload, _)| workload).collect()
    }
}
