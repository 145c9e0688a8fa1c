//! A remedy as a change to a cluster, so that it can be tried.

use super::{Limit, Remedy};
use crate::{Cluster, HostState, Name, Override, PartitionName, Partitions, Spread, Workload};

impl Remedy {
    /// A copy of a cluster with some remedies applied. `None` if the cluster lacks what one names.
    pub fn apply_all(remedies: &[Self], cluster: &Cluster) -> Option<Cluster> {
        let mut cluster = cluster.clone();
        remedies.iter().try_for_each(|remedy| remedy.apply(&mut cluster))?;
        Some(cluster)
    }

    fn apply(&self, cluster: &mut Cluster) -> Option<()> {
        use Remedy::*;
        let Cluster { policy, hosts, tenants, groups, rules, workloads, .. } = cluster;
        match self {
            RaiseMaxHosts { tenant, to, .. } => tenants.iter_mut().find(|it| it.name == *tenant)?.max_hosts = Some(*to),
            RaiseQuota { tenant, resource, to, .. } => {
                _ = tenants.iter_mut().find(|it| it.name == *tenant)?.quota.set(resource, *to)
            }
            RaiseMaxUtilization { resource, to, .. } => _ = policy.max_utilization.insert(resource.clone(), *to),
            RaiseGroupMax { group, to, .. } => groups.iter_mut().find(|it| it.name == *group)?.max = *to,
            RaiseSpreadMax { workload, index, to, .. } => spread(cluster, &workload.name, *index)?.max = Some(*to),
            EaseRule { rule, limit, to, .. } => {
                let (rule, count) = (rules.iter_mut().find(|it| it.name == *rule)?, Some(to.to_f64() as u32));
                match limit {
                    Limit::Max => rule.max = Some(*to),
                    Limit::Min => rule.min = Some(*to),
                    Limit::Skew => rule.skew = Some(*to),
                    Limit::MaxDomains => rule.max_domains = count,
                    Limit::MinDomains => rule.min_domains = count,
                }
            }
            SoftenRule { rule } => rules.iter_mut().find(|it| it.name == *rule)?.soft = true,
            AllowDisruption { budget } => _ = policy.budgets.insert(budget.clone(), 1),
            LowerSpareHosts { to, .. } => policy.spare_hosts = *to,
            AllowMoves { .. } => policy.stay_put = false,
            UnpinWorkload { workload } => named(workloads, &workload.name)?.pinned = false,
            UnpinPartition { partition } => overrides(workloads, partition)?.pinned = Some(false),
            Tolerate { workload, all, .. } => named(workloads, &workload.name)?.tolerate.clone_from(all),
            DropRequire { workload, label } => _ = named(workloads, &workload.name)?.require.remove(label),
            DropAvoid { workload, label } => _ = named(workloads, &workload.name)?.avoid.remove(label),
            SoftenSpread { workload, index, .. } => spread(cluster, &workload.name, *index)?.soft = true,
            SoftenGroup { group } => groups.iter_mut().find(|it| it.name == *group)?.soft = true,
            EndReservation { host } => hosts.iter_mut().find(|it| it.name == *host)?.reserved_for = None,
            Reopen { host, .. } => hosts.iter_mut().find(|it| it.name == *host)?.state = HostState::Active,
            ShareHosts { workload } => named(workloads, &workload.name)?.isolated_hosts = None,
            LowerResource { workload, places, resource, to, .. } => {
                let workload = named(workloads, workload)?;
                for place in places {
                    match place {
                        Some(partition) => {
                            _ = workload.overrides.entry(partition.clone()).or_default().resources.set(resource, *to)
                        }
                        None => _ = workload.resources.set(resource, *to),
                    }
                }
            }
            LowerIsolatedHosts { workload, to, .. } => named(workloads, &workload.name)?.isolated_hosts = Some(*to),
            LowerReplicas { workload, to, .. } => named(workloads, &workload.name)?.replicas = *to,
            LowerPartitionReplicas { partition, to, .. } => overrides(workloads, partition)?.replicas = Some(*to),
            LowerPartitions { workload, to, .. } => {
                named(workloads, &workload.name)?.partitions = Partitions::Count(*to)
            }
            AddHosts { count, like, labels, .. } => cluster.add_hosts(*count, like, labels).ok()?,
            Survive { labels, .. } => policy.survive.clone_from(labels),
        }
        Some(())
    }
}

fn named<'a>(workloads: &'a mut [Workload], name: &Name) -> Option<&'a mut Workload> {
    workloads.iter_mut().find(|workload| workload.name == *name)
}

fn overrides<'a>(workloads: &'a mut [Workload], name: &PartitionName) -> Option<&'a mut Override> {
    Some(named(workloads, &name.workload)?.overrides.entry(name.partition.clone()).or_default())
}

/// The spreads that a workload takes from the policy become its own.
fn spread<'a>(cluster: &'a mut Cluster, workload: &Name, index: usize) -> Option<&'a mut Spread> {
    named(&mut cluster.workloads, workload)?.spread.get_or_insert_with(|| cluster.policy.spread.clone()).get_mut(index)
}
