//! How many hosts each tenant and isolated workload has once a plan has run, and how many more it would need.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cluster, Host, HostState, Name, Plan, Quantity, Unplaced, Workload};

/// How a tenant or an isolated workload fares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tenancy {
    /// Whether it is a tenant or a workload.
    pub occupant: Occupant,
    /// Its name.
    pub name: Name,
    /// The hosts that hold its replicas, down ones aside.
    pub hosts: usize,
    /// A pool's `max_hosts`, or the hosts that an isolated workload is due.
    pub limit: Option<usize>,
    /// The replicas that it lacks.
    pub unplaced: usize,
    /// The hosts that isolation still owes it, or that its unplaced replicas would fill if each were as large as any
    /// open host. Replicas that a quota keeps out don't count, since no host would help them.
    pub more_hosts: usize,
}

/// Whom a [`Tenancy`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Occupant {
    /// A tenant, with its isolated workloads.
    Tenant,
    /// A workload with `isolated_hosts`.
    IsolatedWorkload,
}

/// How each tenant, then each isolated workload, fares once a plan has run, in order of name.
pub fn tenancy(cluster: &Cluster, plan: &Plan) -> Vec<Tenancy> {
    let outcome = Outcome::new(cluster, plan);
    let by_tenant = cluster.workloads.iter().into_group_map_by(|workload| workload.tenant.as_ref());
    let tenants = cluster.tenants.iter().sorted_by_key(|tenant| &tenant.name).map(|tenant| {
        let workloads = by_tenant.get(&Some(&tenant.name)).map_or(&[][..], Vec::as_slice);
        outcome.of(Occupant::Tenant, &tenant.name, tenant.max_hosts.map(|most| most as usize), workloads)
    });
    let isolated = cluster.workloads.iter().filter(|workload| workload.isolated_hosts.is_some());
    let isolated = isolated
        .sorted_by_key(|workload| &workload.name)
        .map(|workload| outcome.of(Occupant::IsolatedWorkload, &workload.name, hosts_due(workload), &[workload]));
    tenants.chain(isolated).collect()
}

/// A plan's end, indexed for questions about a few workloads.
struct Outcome<'a> {
    cluster: &'a Cluster,
    plan: &'a Plan,
    down: FxHashSet<&'a Name>,
    unplaced: FxHashMap<&'a Name, Vec<&'a Unplaced>>,
}

impl<'a> Outcome<'a> {
    fn new(cluster: &'a Cluster, plan: &'a Plan) -> Self {
        let down = cluster.hosts.iter().filter(|host| host.state == HostState::Down).map(|host| &host.name).collect();
        let unplaced = plan.unplaced.iter().into_group_map_by(|partition| &partition.workload).into_iter().collect();
        Self { cluster, plan, down, unplaced }
    }

    fn of(&self, occupant: Occupant, name: &Name, limit: Option<usize>, workloads: &[&Workload]) -> Tenancy {
        let (isolated, sharing): (Vec<_>, Vec<_>) = workloads.iter().partition(|it| it.isolated_hosts.is_some());
        let unplaced = workloads.iter().flat_map(|workload| self.unplaced_of(workload));
        Tenancy {
            occupant,
            name: name.clone(),
            hosts: self.hosts_of(workloads),
            limit,
            unplaced: unplaced.map(|partition| partition.count as usize).sum(),
            more_hosts: self.hosts_to_fit(&sharing)
                + isolated.iter().map(|it| self.hosts_to_isolate(it)).sum::<usize>(),
        }
    }

    fn unplaced_of(&self, workload: &Workload) -> impl Iterator<Item = &Unplaced> {
        self.unplaced.get(&workload.name).into_iter().flatten().copied()
    }

    fn hosts_of(&self, workloads: &[&Workload]) -> usize {
        let partitions = workloads.iter().flat_map(|workload| self.plan.assignment.partitions(&workload.name));
        let hosts: FxHashSet<_> = partitions.flat_map(|(_, replicas)| replicas).map(|replica| &replica.host).collect();
        hosts.difference(&self.down).count()
    }

    fn hosts_to_isolate(&self, workload: &Workload) -> usize {
        let owed = hosts_due(workload).unwrap_or(0).saturating_sub(self.hosts_of(&[workload]));
        owed.max(self.hosts_to_fit(&[workload]))
    }

    /// Enough for the unplaced replicas of one partition to be apart, and for the sum of each resource.
    fn hosts_to_fit(&self, workloads: &[&Workload]) -> usize {
        let mut apart = 0;
        let mut demand = FxHashMap::<Name, u128>::default();
        for workload in workloads {
            let within_quota = |partition: &&Unplaced| partition.reasons.iter().all(|reason| reason.rule != "quota");
            for partition in self.unplaced_of(workload).filter(within_quota) {
                apart = apart.max(partition.count as usize);
                let mut size = workload.resources.clone();
                size.extend(workload.overrides.get(&partition.partition).iter().flat_map(|it| it.resources.iter()));
                for (resource, amount) in size.iter() {
                    *demand.entry(resource.clone()).or_default() += amount.thousandths() * u128::from(partition.count);
                }
            }
        }
        let filled = demand.iter().filter_map(|(resource, total)| Some(total.div_ceil(self.largest_room(resource)?)));
        filled.map(|hosts| usize::try_from(hosts).unwrap_or(usize::MAX)).fold(apart, usize::max)
    }

    /// The most of a resource that an empty open host offers, in thousandths, if any offers some.
    fn largest_room(&self, resource: &Name) -> Option<u128> {
        let capacity = |host: &Host| host.capacity_of(resource).filter(|_| host.state.is_open());
        let largest: Quantity = self.cluster.hosts.iter().filter_map(capacity).max()?;
        let usable = self.cluster.policy.max_utilization.get(resource).copied().unwrap_or(1.0);
        Some(largest.times(usable).thousandths()).filter(|&room| room > 0)
    }
}

/// An isolated workload gets fewer hosts than it asks for only if it has fewer replicas.
fn hosts_due(workload: &Workload) -> Option<usize> {
    let overridden = workload.overrides.values().filter_map(|it| it.replicas).map(u64::from).collect_vec();
    let ordinary = workload.partitions.count().saturating_sub(overridden.len() as u64);
    let replicas = ordinary.saturating_mul(workload.replicas.into()).saturating_add(overridden.iter().sum());
    Some(replicas.min(workload.isolated_hosts?.into()) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Reason, Tenant};

    /// Tenant `shop` with a pool of 3, on hosts of 10 CPUs.
    fn shop(workloads: impl IntoIterator<Item = Workload>) -> Cluster {
        let hosts = ["a", "b", "c"].map(|name| Host::new(name).with_capacity("cpu", 10));
        let owned = workloads.into_iter().map(|workload| Workload { tenant: Some("shop".into()), ..workload });
        Cluster { tenants: vec![Tenant { max_hosts: Some(3), ..Tenant::new("shop") }], ..Cluster::new(hosts, owned) }
    }

    fn lacking(workload: &str, partitions: u64, rule: &str) -> Plan {
        let reasons = vec![Reason::new(rule, 0, crate::Objection::NoOpenHost)];
        let one = |partition| Unplaced { workload: workload.into(), partition, count: 1, reasons: reasons.clone() };
        Plan { unplaced: (0..partitions).map(Name::of_number).map(one).collect(), ..Plan::default() }
    }

    #[test]
    fn a_pool_counts_each_host_once_and_no_down_host() {
        let mut cluster = shop([Workload::new("db").with_replicas(2), Workload::new("web")]);
        cluster.hosts[2].state = HostState::Down;
        let mut plan = Plan::default();
        plan.assignment.set("db", "0", ["a", "c"]);
        plan.assignment.set("web", "0", ["a"]);
        let shop = &tenancy(&cluster, &plan)[0];
        assert_eq!((shop.hosts, shop.limit, shop.more_hosts), (1, Some(3), 0));
    }

    #[test]
    fn unplaced_replicas_need_the_hosts_they_would_fill_unless_a_quota_keeps_them_out() {
        let cluster = shop([Workload::new("web").with_partitions(5).with_resource("cpu", 5)]);
        let need =
            |rule| tenancy(&cluster, &lacking("web", 5, rule)).iter().map(|it| (it.unplaced, it.more_hosts)).next();
        assert_eq!((need("max_hosts"), need("quota")), (Some((5, 3)), Some((5, 0))));
    }

    #[test]
    fn an_isolated_workload_is_due_no_more_hosts_than_it_has_replicas() {
        let cluster = shop([Workload { isolated_hosts: Some(6), ..Workload::new("db").with_partitions(4) }]);
        let found = tenancy(&cluster, &lacking("db", 4, "isolation"));
        let needs = found.iter().map(|it| (it.occupant, it.limit, it.more_hosts)).collect_vec();
        assert_eq!(needs, [(Occupant::Tenant, Some(3), 4), (Occupant::IsolatedWorkload, Some(4), 4)]);
    }
}
