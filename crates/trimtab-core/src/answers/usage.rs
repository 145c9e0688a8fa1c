//! Who uses what.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::measures::{add, footprint, imbalance, spares};
use crate::model::{Amount, HostId, Id, LEADERS, Layout, Model, WorkloadId, WorkloadRow};
use crate::{Invalid, Name, Planner, Quantity, Resources};

/// What to sum usage by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum UsageBy {
    /// Each host.
    #[default]
    Host,
    /// Each workload.
    Workload,
    /// Each tenant.
    Tenant,
    /// Each value of a label of hosts.
    Label(Name),
}

/// `host`, `workload` or `tenant`; any other word is a label.
impl From<&str> for UsageBy {
    fn from(word: &str) -> Self {
        match word {
            "host" => Self::Host,
            "workload" => Self::Workload,
            "tenant" => Self::Tenant,
            label => Self::Label(label.into()),
        }
    }
}

/// Who uses what.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Usage {
    /// What the replicas of each host, workload, tenant or label value use, whatever their state. Every entry lists
    /// the same resources: the hosts', `replicas`, and `leaders` if any workload has them.
    pub usage: BTreeMap<Name, Resources>,
    /// The same for workloads with no tenant, or hosts without the label, if they have any replica.
    pub unattributed: Option<Resources>,
    /// For each workload and each resource that it uses, the mean size of one replica over its partitions.
    pub average_partition_weight: BTreeMap<Name, BTreeMap<Name, f64>>,
    /// For each balanced resource, the largest relative distance of a host from the mean.
    pub imbalance: BTreeMap<Name, f64>,
}

impl Planner {
    /// Who uses what today. A label that no host has is a mistake.
    pub fn usage(&self, by: &UsageBy) -> Result<Usage, Invalid> {
        let (model, layout) = (self.model(), self.layout());
        let (usage, unattributed) = match by {
            UsageBy::Host => sums(model, layout, model.hosts.iter().map(|host| &host.name), |_, host| Some(host)),
            UsageBy::Workload => sums(model, layout, model.workloads.iter().map(|row| &row.name), |id, _| Some(id)),
            UsageBy::Tenant => {
                let names = model.tenants.iter().map(|tenant| &tenant.name);
                sums(model, layout, names, |workload, _| model.workloads[workload].tenant)
            }
            UsageBy::Label(name) => {
                let label = model.label(name);
                if label.values.is_empty() {
                    return Err(unknown_label(model, name));
                }
                sums(model, layout, label.values.iter(), |_, host| label.domain[host])
            }
        };
        let weights = model.workloads.iter().map(|workload| (workload.name.clone(), average_weight(model, workload)));
        Ok(Usage {
            usage,
            unattributed,
            average_partition_weight: weights.collect(),
            imbalance: imbalance(model, layout, &spares(model, layout)),
        })
    }
}

/// The use of each of `names`, and of the replicas that `user_of` gives to none of them.
fn sums<'a, User: Id>(
    model: &Model,
    layout: &Layout,
    names: impl ExactSizeIterator<Item = &'a Name>,
    user_of: impl Fn(WorkloadId, HostId) -> Option<User>,
) -> (BTreeMap<Name, Resources>, Option<Resources>) {
    let nothing = vec![0; model.resources.len()];
    let (mut totals, mut rest) = (vec![nothing.clone(); names.len()], None);
    for (partition, row) in model.partitions.entries() {
        for (host, size) in footprint(model, partition, layout.of(partition)) {
            let total = match user_of(row.workload, host) {
                Some(user) => &mut totals[user.index()],
                None => rest.get_or_insert_with(|| nothing.clone()),
            };
            add(total, &model.sizes[size]);
        }
    }
    let has_leaders = model.workloads.iter().any(|workload| workload.leader.is_some());
    let named = |total: Vec<Amount>| -> Resources {
        let shown = (0..total.len()).filter(|&resource| resource != LEADERS || has_leaders);
        shown.map(|resource| (&model.resources[resource], Quantity(total[resource]))).collect()
    };
    (names.cloned().zip(totals.into_iter().map(named)).collect(), rest.map(named))
}

fn average_weight(model: &Model, workload: &WorkloadRow) -> BTreeMap<Name, f64> {
    let mut total = vec![0; model.resources.len()];
    for partition in workload.partitions() {
        add(&mut total, &model.sizes[model.partitions[partition].size]);
    }
    let count = workload.partitions().count() as f64;
    let used = model.resources.iter().zip(total).skip(LEADERS + 1).filter(|&(_, sum)| sum > 0);
    used.map(|(resource, sum)| (resource.clone(), Quantity(sum).to_f64() / count)).collect()
}

fn unknown_label(model: &Model, name: &Name) -> Invalid {
    let labels = model.hosts.iter().flat_map(|host| host.labels.keys()).map(Name::as_str).sorted().dedup();
    let choices = ["host", "workload", "tenant"].into_iter().chain(labels).format(", ");
    Invalid::of("by", format!("no host has the label `{name}`"), Some(format!("choose one of {choices}")))
}
