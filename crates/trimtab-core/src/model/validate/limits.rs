//! The size of a cluster, judged from its counts before memory is spent on them.

use itertools::Itertools;

use super::listed_resources;
use super::report::{Path, Report};
use crate::{Cluster, Invalid, Workload};

impl Cluster {
    /// The most hosts that a cluster may have.
    pub const MAX_HOSTS: usize = 1_000_000;
    /// The most replicas that a cluster may want, or hold.
    pub const MAX_REPLICAS: usize = 50_000_000;
    /// The most resources that a cluster's hosts may list between them.
    pub const MAX_RESOURCES: usize = 256;
    /// The most rules that a cluster may have.
    pub const MAX_RULES: usize = 10_000;
    /// The most partitions that neither want a replica nor have one.
    pub const MAX_IDLE_PARTITIONS: usize = 1_000_000;
}

pub(super) fn check(cluster: &Cluster) -> Result<(), Invalid> {
    let mut report = Report::default();
    let mut at_most = |limit: usize, count: u128, what: &str, path: Path| {
        if count > limit as u128 {
            let message = format_args!("the cluster has {count} {what}, past the limit of {limit}");
            report.refuse(path, message, "check the figures, or plan it in parts");
        }
    };
    at_most(Cluster::MAX_HOSTS, cluster.hosts.len() as u128, "hosts", Path::of("hosts"));
    at_most(Cluster::MAX_RESOURCES, listed_resources(cluster).unique().count() as u128, "resources", Path::of("hosts"));
    at_most(Cluster::MAX_RULES, cluster.rules.len() as u128, "rules", Path::of("rules"));
    let wanted = cluster.workloads.iter().map(wanted).collect_vec();
    if let Some(largest) = wanted.iter().position_max().map(|index| &cluster.workloads[index]) {
        let key = if largest.partitions.count() > largest.replicas.into() { "partitions" } else { "replicas" };
        let path = Path::of("workloads").key(&largest.name).key(key);
        at_most(Cluster::MAX_REPLICAS, wanted.iter().sum(), "replicas", path);
    }
    let is_within_replicas = wanted.iter().sum::<u128>() <= Cluster::MAX_REPLICAS as u128;
    let idle = cluster.workloads.iter().filter(|workload| workload.replicas == 0).map(|workload| {
        let in_use = cluster.assignment.partitions(&workload.name).count() + workload.overrides.len();
        (u128::from(workload.partitions.count().saturating_sub(in_use as u64)), &workload.name)
    });
    if let Some((_, largest)) = idle.clone().max().filter(|_| is_within_replicas) {
        let (count, path) = (idle.map(|(count, _)| count).sum(), Path::of("workloads").key(largest).key("partitions"));
        at_most(Cluster::MAX_IDLE_PARTITIONS, count, "partitions with no replica", path);
    }
    let held = cluster.assignment.iter().map(|(_, _, replicas)| replicas.len() as u128).sum();
    at_most(Cluster::MAX_REPLICAS, held, "replicas in place", Path::of("assignment"));
    report.finish()
}

/// A partition takes memory even if it wants no replica, so it counts as one.
fn wanted(workload: &Workload) -> u128 {
    let counted = |replicas: u32| u128::from(replicas.max(1));
    let own = workload.overrides.values().filter_map(|own| own.replicas);
    let (overridden, theirs) = own.fold((0, 0), |(count, sum), replicas| (count + 1, sum + counted(replicas)));
    u128::from(workload.partitions.count().saturating_sub(overridden)) * counted(workload.replicas) + theirs
}
