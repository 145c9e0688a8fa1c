//! A cluster as its owner describes it: plain data, by name. The cluster file has the same shape.

mod assignment;
mod device;
mod edits;
mod host;
mod matching;
mod policy;
mod prices;
mod resources;
mod rule;
mod titles;
mod workload;

pub(crate) use assignment::partition_order;
pub use assignment::{Assignment, Replica, ReplicaState};
pub use device::{Device, DeviceState};
pub use host::{Host, HostState};
pub(crate) use matching::{Matcher, Roles};
pub use policy::{Goal, Policy, Throttle};
pub use prices::{Prices, Routes, Stranded};
pub use resources::Resources;
pub(crate) use rule::Attribute;
pub use rule::Rule;
pub use titles::Titles;
pub(crate) use titles::partition_title;
pub use workload::{Dependency, Domains, Group, Override, Partitions, Scope, Selector, Spread, Tenant, Workload};

use crate::Name;

/// Hosts, workloads, the rules between them, and where each replica is today.
///
/// Nothing is checked until it is given to a [`Planner`](crate::Planner).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Cluster {
    /// What plans strive for, and how fast they may go.
    pub policy: Policy,
    /// The hosts, in any order.
    pub hosts: Vec<Host>,
    /// The owners of workloads, with their limits.
    pub tenants: Vec<Tenant>,
    /// Sets of workloads that keep apart or together.
    pub groups: Vec<Group>,
    /// The user's own rules. An earlier soft one outranks a later one.
    pub rules: Vec<Rule>,
    /// The workloads, in any order.
    pub workloads: Vec<Workload>,
    /// Where each replica is today.
    pub assignment: Assignment,
    /// Whether a plan may delete the data of partitions that their workload no longer has.
    pub allow_delete: bool,
    /// Hosts whose replicas go to a successor wherever the rules allow, as (old, new). With any, plans only repair.
    pub(crate) replacements: Vec<(Name, Name)>,
    /// Each is a workload, a partition, and a host that it must keep off.
    pub(crate) bars: Vec<[Name; 3]>,
}

impl Cluster {
    /// A cluster with the default policy and nothing placed.
    pub fn new(hosts: impl IntoIterator<Item = Host>, workloads: impl IntoIterator<Item = Workload>) -> Self {
        Self { hosts: hosts.into_iter().collect(), workloads: workloads.into_iter().collect(), ..Self::default() }
    }

    /// Each resource that a host lists or that is unlimited, perhaps several times.
    pub(crate) fn listed_resources(&self) -> impl Iterator<Item = &Name> + Clone {
        self.hosts.iter().flat_map(Host::listed_resources).chain(&self.policy.unlimited)
    }

    /// Keeps one partition off one host, where it is known to fail. This is the rule `barred`, which no file holds.
    /// A bar that names nothing in the cluster has no effect.
    pub fn bar(&mut self, workload: impl Into<Name>, partition: impl Into<Name>, host: impl Into<Name>) {
        self.bars.push([workload.into(), partition.into(), host.into()]);
    }
}
