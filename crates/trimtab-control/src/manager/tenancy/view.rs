//! The cluster as one tenant sees it: its own workloads, on hosts that have only the room that others leave.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::{Cluster, Host, HostState, Quantity, Workload};

use crate::Key;
use crate::manager::composing;
use crate::manager::partition::Partition;
use crate::manager::spec::Spec;
use crate::manager::state_copy::StateCopy;
use crate::manager::verdict::Verdict;

type Partitions = [(Key, Arc<Partition>)];

pub(super) fn is_reserved_against(host: &Host, tenant: &str) -> bool {
    host.reserved_for.as_ref().is_some_and(|owner| owner != tenant)
}

impl StateCopy {
    pub(in crate::manager) fn view_of(&self, tenant: &str) -> Self {
        let is_own = |workload: &str| self.spec.owner(workload) == Some(tenant);
        let (partitions, others): (Vec<_>, Vec<_>) =
            self.partitions.iter().cloned().partition(|(key, _)| is_own(key.workload()));
        let stored = &self.spec.cluster;

        let mut cluster = Cluster::new([], stored.workloads.iter().filter(|it| is_own(&it.name)).cloned());
        cluster.workloads.iter_mut().for_each(|workload| workload.depends_on.retain(|need| is_own(&need.workload)));
        let joined: FxHashSet<_> = cluster.workloads.iter().flat_map(|workload| &workload.groups).collect();
        cluster.groups = stored.groups.iter().filter(|group| joined.contains(&group.name)).cloned().collect();
        cluster.tenants = stored.tenants.iter().filter(|known| known.name == tenant).cloned().collect();
        // An admin's rule binds the tenant too, but it may name other tenants and their workloads.
        cluster.rules = stored.rules.iter().filter(|rule| rule.owner.as_deref() == Some(tenant)).cloned().collect();
        cluster.hosts = self.hosts_left(tenant, &cluster, &partitions, &others);
        cluster.policy = stored.policy.clone();
        // Balance is of the whole cluster, so a plan of a part could only guess at its moves.
        cluster.policy.max_moves = Some(0);

        let spec = Spec::new(cluster);
        let hosts = self.hosts.iter().filter(|(name, _)| spec.host(name).is_some()).map(|(name, host)| {
            let mut host = host.outline();
            host.record.registration.capacity.clear();
            (name.clone(), host)
        });
        let hosts = Arc::new(hosts.collect());
        let verdict = Verdict { troubles: self.verdict.troubles_of(tenant).collect(), ..Verdict::default() };
        Self {
            now: self.now,
            tenant: None,
            is_view: true,
            spec: Arc::new(spec),
            hosts,
            partitions,
            orphans: Vec::new(),
            stopped: self.stopped.iter().filter(|workload| is_own(workload)).cloned().collect(),
            // The evidence may name another's partition.
            outdated: self
                .outdated
                .as_ref()
                .map(|_| "the store is an old copy; an admin can see how to recover".into()),
            verdict: Arc::new(verdict),
            progress: self.progress.clone(),
            waiting: self.waiting.clone(),
        }
    }

    /// The hosts that aren't reserved for another, each less what others use of it.
    fn hosts_left(&self, tenant: &str, seen: &Cluster, own: &Partitions, others: &Partitions) -> Vec<Host> {
        let (named, held) = (hosts_named(seen), hosts_of(own.iter()));
        let stored = &self.spec.cluster;
        let pools: FxHashSet<_> =
            stored.tenants.iter().filter(|it| it.max_hosts.is_some()).map(|it| &it.name).collect();
        let is_alone =
            |it: &Workload| it.isolated_hosts.is_some() || it.tenant.as_ref().is_some_and(|it| pools.contains(it));
        let alone = others.iter().filter(|(key, _)| self.spec.workload(key.workload()).is_some_and(is_alone));
        let taken = hosts_of(alone);
        let used: FxHashMap<_, _> = self.host_statuses(others).into_iter().map(|it| (it.name, it.used)).collect();

        let mut hosts = composing::hosts(&self.spec, &self.hosts);
        let is_in_use = |name: &str| named.contains(name) || held.contains(name);
        hosts.retain(|host| !is_reserved_against(host, tenant) || is_in_use(&host.name));
        for host in &mut hosts {
            let name = host.name.as_str();
            let is_closed = is_reserved_against(host, tenant) || (taken.contains(name) && !held.contains(name));
            let left = host.capacity.iter().map(|(resource, amount)| {
                let ratio = stored.policy.max_utilization.get(resource).copied().unwrap_or(1.0);
                let used = used.get(name).and_then(|used| used.get(resource.as_str())).copied().unwrap_or(0.0);
                let left = amount.thousandths().saturating_sub((used / ratio * 1e3).round() as u128);
                (resource.clone(), Quantity::from_thousandths(left).filter(|_| !is_closed).unwrap_or(Quantity::ZERO))
            });
            host.capacity = left.collect();
            if is_closed {
                host.capacity.set("replicas", Quantity::ZERO);
            }
            host.reserved_for.take_if(|owner| owner != tenant);
            host.annotations.clear();
            // As in any spec: states are kept with the hosts.
            host.state = HostState::Active;
        }
        hosts
    }
}

fn hosts_named(cluster: &Cluster) -> FxHashSet<&str> {
    let selectors = cluster.workloads.iter().flat_map(|it| [&it.require, &it.avoid, &it.prefer]);
    let selectors = selectors.chain(cluster.rules.iter().flat_map(|rule| rule.host_selectors().map(|it| it.1)));
    let weighed = cluster.rules.iter().filter(|rule| rule.by == "host").flat_map(|rule| rule.shares.keys());
    selectors.filter_map(|selector| selector.get("host")).flatten().chain(weighed).map(|name| name.as_str()).collect()
}

fn hosts_of<'a>(partitions: impl Iterator<Item = &'a (Key, Arc<Partition>)>) -> FxHashSet<&'a str> {
    partitions.flat_map(|(_, it)| &it.replicas).map(|replica| replica.host.as_str()).collect()
}
