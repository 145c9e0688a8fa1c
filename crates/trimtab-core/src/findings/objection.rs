//! Why a replica can't go to a host.

use super::{ClosedPlace, DomainName, Facts, HostOwner, Measure, PartitionName, ReplicaSet, WorkloadName};
use crate::{Domains, Name, Quantity};

/// A rule that keeps a replica off some hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reason {
    pub rule: Name,
    /// How many hosts it rules out.
    pub hosts: usize,
    /// What it objects to on the nearest miss.
    pub objection: Objection,
}

/// What a rule has against one replica on one host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objection {
    /// The host has too little free.
    NoRoom { host: Name, shortages: Vec<Shortage> },
    /// The same for transient resources, each with how much of it moves keep until the plan is over.
    NoTransientRoom { host: Name, kept: Vec<(Name, Quantity)> },
    /// The replica needs so many of the host's devices. The last that it would take has too little free.
    NoDeviceRoom { host: Name, device: Name, shortage: Shortage, needed: usize },
    /// The host has too few devices that are active.
    TooFewDevices { host: Name, open: usize, needed: usize },
    /// The replica is past the host's `largest_replica`.
    TooLarge { host: Name, resource: Name, needed: Quantity, max: Quantity },
    /// The state of the host or of the device is in the way.
    Closed(ClosedPlace),
    /// No host at all takes replicas.
    NoOpenHost,
    /// The host has a replica of the partition already.
    HasReplica { host: Name, partition: PartitionName },
    /// The host fails the workload's `require` or `avoid`.
    Labels { host: Name, workload: WorkloadName, mismatches: Vec<LabelMismatch> },
    /// The host fails the workload's `prefer`.
    NotPreferred { host: Name, workload: WorkloadName },
    /// The host has taints that the workload doesn't tolerate.
    Tainted { host: Name, workload: WorkloadName, taints: Vec<Name> },
    /// The host is reserved for another tenant.
    Reserved { host: Name, tenant: Name },
    /// The host is kept for replicas that lose theirs.
    Spare { host: Name },
    /// The host has another owner.
    Owned { host: Name, owner: HostOwner },
    /// The partition keeps failing on the host.
    Barred { partition: PartitionName, host: Name },
    /// All of the host's addresses are taken.
    NoFreeAddress { host: Name, addresses: usize },
    /// The stopped copy on the host would need an address.
    CopyHasNoAddress { host: Name },
    /// The replica must be resized, and its host is away.
    CannotResize { host: Name },
    /// With what the replica `adds`, the domain would be past its `max` of the set.
    DomainFull { domain: DomainName, set: ReplicaSet, measure: Measure, adds: Quantity, max: Quantity },
    /// The replica is needed in another domain, which without it has less than its `min` of the set.
    NeededElsewhere { domain: DomainName, set: ReplicaSet, measure: Measure, min: Quantity },
    /// The domain holds its share of the set.
    HasItsShare { domain: DomainName, set: ReplicaSet, measure: Measure },
    /// The set needs another domain to reach its `min_domains`.
    TooFewDomains { domain: DomainName, set: ReplicaSet, count: usize, needed: usize },
    /// Another domain holds fewer of the set.
    Uneven { domain: DomainName, set: ReplicaSet, measure: Measure, among: Domains },
    /// Fewer domains are left than the spread's `expected_domains`.
    ExpectsMoreDomains { domain: DomainName, set: ReplicaSet, measure: Measure, expected: usize, left: usize },
    /// The rest of the set is in as many other domains as it may use.
    SetIsElsewhere { set: ReplicaSet, domain: DomainName, max: usize },
    /// The domain has no replica of the workloads that this one must be `near`. At most three are named.
    NoneNear { domain: DomainName, workload: WorkloadName, others: Vec<WorkloadName> },
    /// The domain has a replica of a workload that this one must keep apart from.
    TooNear { domain: DomainName, workload: WorkloadName, other: WorkloadName },
    /// The domain has no replica of a workload that this one depends on.
    LacksDependency { domain: DomainName, workload: WorkloadName, needs: WorkloadName },
    /// Other workloads depend on this replica where it is.
    DependedOn { label: Name, workload: WorkloadName },
    /// The replica would take its tenant past a quota.
    Quota { tenant: Name, resource: Name, used: Quantity, needed: Quantity, quota: Quantity },
    /// The tenant's pool has its `max_hosts`.
    PoolFull { tenant: Name, hosts: usize, max: usize },
    /// The tenant's pool has too little room for the hosts of an isolated workload.
    PoolTooSmall { workload: WorkloadName, needed: usize, tenant: Name, room: usize, max: usize },
    /// An isolated workload can't have its hosts. If enough are `available`, they are too small or can't be cleared.
    TooFewHosts { workload: WorkloadName, needed: usize, available: usize },
    /// An isolated workload takes no further host.
    HasItsHosts { workload: WorkloadName, needed: usize, has: usize },
    /// The host has its share of an isolated workload.
    FillsHostsEvenly { workload: WorkloadName, hosts: usize, host: Name, count: usize },
    /// The partition has had data, and has no live replica to copy.
    NoSource { partition: PartitionName },
    /// The partition is pinned.
    Pinned { partition: PartitionName },
    /// Under `stay_put`, the replica's host is not being emptied.
    StaysPut { partition: PartitionName },
    /// A move would restart the replica.
    WouldRestart { partition: PartitionName },
    /// The partition's leader is away, and can't hand over.
    LeaderAway { partition: PartitionName },
    /// Under `wait_for_offline`, the partition has a replica on this offline host.
    WaitsForOffline { partition: PartitionName, host: Name },
    /// The disruption budget allows no disruption.
    Budget { budget: Name },
    /// The workload's own `blocked` or `undrainable`.
    Blocked { cause: String },
    /// The replica is on the host now, and breaks the rule there.
    AlreadyViolates { host: Name },
    /// A host has room, but no safe order of steps was found.
    NoSafeOrder,
    /// All that a plan file keeps of any of the others.
    Recorded { facts: Box<Facts>, message: String },
}

/// A resource of which a host has too little.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shortage {
    pub resource: Name,
    pub free: Quantity,
    /// How much more it would take.
    pub short: Quantity,
}

/// A label of a host that a workload's `require` or `avoid` objects to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LabelMismatch {
    pub label: Name,
    /// The host's value, if it has the label.
    pub value: Option<Name>,
    /// The values that would do. `None` if it is the host's value that is avoided.
    pub required: Option<Vec<Name>>,
}

impl ReplicaSet {
    fn group(&self) -> Option<Name> {
        if let Self::Group(group) = self { Some(group.clone()) } else { None }
    }
}

impl Reason {
    pub fn new(rule: impl Into<Name>, hosts: usize, objection: Objection) -> Self {
        Self { rule: rule.into(), hosts, objection }
    }
}

impl Objection {
    /// What stands in the way, and the amounts. The replica's own partition is left out, since the asker knows it.
    pub fn facts(&self) -> Facts {
        let facts = Facts::default();
        let sum = |left: &Quantity, right: &Quantity| Quantity(left.0 + right.0);
        match self {
            Self::NoRoom { host, shortages } => {
                let first = shortages.first().map(|it| facts.amounts(&it.resource, sum(&it.free, &it.short), it.free));
                first.unwrap_or_default().host(host)
            }
            Self::NoTransientRoom { host, kept } => {
                Facts { resource: kept.first().map(|(resource, _)| resource.clone()), ..facts.host(host) }
            }
            Self::TooLarge { host, resource, needed, max } => facts.host(host).amounts(resource, *needed, *max),
            Self::Labels { host, mismatches, .. } => {
                Facts { label: mismatches.first().map(|it| it.label.clone()), ..facts.host(host) }
            }
            Self::Reserved { host, tenant } => facts.host(host).tenant(tenant),
            Self::NoDeviceRoom { host, device, shortage: it, .. } => {
                facts.device(host, Some(device)).amounts(&it.resource, sum(&it.free, &it.short), it.free)
            }
            Self::TooFewDevices { host, open, needed } => facts.host(host).counts(*needed, *open),
            Self::Closed(place) => facts.place(place),
            Self::HasReplica { host, .. }
            | Self::NotPreferred { host, .. }
            | Self::Tainted { host, .. }
            | Self::Spare { host }
            | Self::Owned { host, .. }
            | Self::Barred { host, .. }
            | Self::NoFreeAddress { host, .. }
            | Self::CopyHasNoAddress { host }
            | Self::CannotResize { host }
            | Self::FillsHostsEvenly { host, .. }
            | Self::WaitsForOffline { host, .. }
            | Self::AlreadyViolates { host } => facts.host(host),
            Self::DomainFull { domain, set, measure, adds, max } => {
                let facts = Facts { group: set.group(), ..facts.domain(domain).measure(measure, Some(*max)) };
                Facts { amount: Some(sum(&measure.amount, adds)), ..facts }
            }
            Self::NeededElsewhere { domain, measure, min, .. } => facts.domain(domain).measure(measure, Some(*min)),
            Self::TooFewDomains { domain, .. }
            | Self::HasItsShare { domain, .. }
            | Self::Uneven { domain, .. }
            | Self::ExpectsMoreDomains { domain, .. }
            | Self::NoneNear { domain, .. }
            | Self::TooNear { domain, .. }
            | Self::LacksDependency { domain, .. } => facts.domain(domain),
            Self::SetIsElsewhere { set, domain, .. } => Facts { group: set.group(), ..facts.domain(domain) },
            Self::DependedOn { label, .. } => facts.label(label),
            Self::Quota { tenant, resource, used, needed, quota } => {
                facts.tenant(tenant).amounts(resource, sum(used, needed), *quota)
            }
            Self::PoolFull { tenant, hosts, max } => facts.tenant(tenant).counts(hosts + 1, *max),
            Self::PoolTooSmall { tenant, needed, room, .. } => facts.tenant(tenant).counts(*needed, *room),
            Self::TooFewHosts { needed, available, .. } => facts.counts(*needed, *available),
            Self::HasItsHosts { needed, has, .. } => facts.counts(has + 1, *needed),
            Self::NoOpenHost
            | Self::NoSource { .. }
            | Self::Pinned { .. }
            | Self::StaysPut { .. }
            | Self::WouldRestart { .. }
            | Self::LeaderAway { .. }
            | Self::Budget { .. }
            | Self::Blocked { .. }
            | Self::NoSafeOrder => facts,
            Self::Recorded { facts, .. } => (**facts).clone(),
        }
    }
}
