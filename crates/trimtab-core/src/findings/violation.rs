//! Hard rules that are broken.

use super::{ClosedPlace, DomainName, Facts, HostOwner, Measure, PartitionName, Reason, ReplicaSet, WorkloadName};
use crate::{Domains, Name, Quantity};

/// A hard rule that is broken in one place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    pub rule: Name,
    pub cause: Cause,
}

/// Where a rule is broken, and by how much.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A host, or one of its devices, uses more than it may.
    OverCapacity { host: Name, device: Option<Name>, resource: Name, used: Quantity, limit: Quantity },
    /// A partition is on hosts that it must leave. In a plan, `blockers` says what keeps it there.
    MustLeave { partition: PartitionName, places: Vec<ClosedPlace>, is_pinned: bool, blockers: Vec<Reason> },
    /// A partition is led from a host that is away, though a live replica could lead.
    LeaderAway { partition: PartitionName, place: ClosedPlace },
    /// A replica is on a host that its workload may not use.
    NotAdmitted { partition: PartitionName, host: Name, refusal: Refusal },
    /// A partition is led from a host that a rule doesn't let it lead from.
    NotAdmittedToLead { partition: PartitionName, host: Name, refusal: Refusal },
    /// A partition is on hosts on which it keeps failing.
    Barred { partition: PartitionName, hosts: Vec<Name> },
    /// A domain holds more of a set than its `max`.
    OverMax { set: ReplicaSet, domain: DomainName, measure: Measure, max: Quantity },
    /// A domain holds less of a set than its `min`, and so do `others` more.
    UnderMin { set: ReplicaSet, domain: DomainName, measure: Measure, min: Quantity, others: usize },
    /// A domain holds more or less of a set than its share, which is the nearest amount that would do.
    OffShare { set: ReplicaSet, domain: DomainName, measure: Measure, share: Quantity },
    /// A set is in fewer domains than its `min_domains`.
    TooFewDomains { set: ReplicaSet, label: Name, domains: usize, needed: usize },
    /// A domain holds too many more than the emptiest, which is `None` if it is expected and doesn't exist.
    Uneven { set: ReplicaSet, domain: DomainName, measure: Measure, emptiest: Option<(Name, Quantity)>, among: Domains },
    /// A set is in more domains than its `max_domains`, which for a group that stays together is one.
    TooManyDomains { set: ReplicaSet, label: Name, domains: usize, max: usize },
    /// Replicas are in a domain that lacks the workload that they depend on.
    LacksDependency { workload: WorkloadName, domain: DomainName, count: usize, needs: WorkloadName },
    /// A host runs the replicas of several owners.
    MixedOwners { host: Name, owners: Vec<HostOwner> },
    /// An isolated workload has too many hosts, or too few.
    WrongHostCount { workload: WorkloadName, hosts: usize, needed: usize },
    /// An isolated workload's counts on its hosts differ by more than one.
    UnevenHosts { workload: WorkloadName, fewest: usize, most: usize },
    /// A tenant's pool has more than its `max_hosts`.
    PoolTooLarge { tenant: Name, hosts: usize, max: usize },
    /// A tenant uses more than its quota.
    OverQuota { tenant: Name, resource: Name, used: Quantity, quota: Quantity },
    /// Replicas have other resources than their workload asks for.
    WrongSize { partition: PartitionName, differences: Vec<WrongSize> },
    /// A partition runs more replicas than it wants.
    Surplus { partition: PartitionName, running: usize, wanted: usize },
    /// All that a plan file keeps of any of the others.
    Recorded { facts: Box<Facts>, message: String },
}

/// Why a host is not for a workload.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    Required { label: Name, values: Vec<Name> },
    Avoided { label: Name, value: Name },
    Taint(Name),
    Reserved { tenant: Name },
}

/// One resource of one replica that differs from its workload's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WrongSize {
    pub host: Name,
    pub resource: Name,
    pub has: Quantity,
    pub wanted: Quantity,
}

impl Violation {
    pub fn new(rule: impl Into<Name>, cause: Cause) -> Self {
        Self { rule: rule.into(), cause }
    }

    /// Its subjects and amounts. Where several hosts are at fault, the host is the first of them.
    pub fn facts(&self) -> Facts {
        let facts = Facts::default();
        let on = |host: Option<&Name>| Facts { host: host.cloned(), ..Facts::default() };
        match &self.cause {
            Cause::OverCapacity { host, device, resource, used, limit } => {
                facts.device(host, device.as_ref()).amounts(resource, *used, *limit)
            }
            Cause::MustLeave { partition, places, .. } => {
                places.first().map(|it| facts.place(it)).unwrap_or_default().partition(partition)
            }
            Cause::LeaderAway { partition, place } => facts.partition(partition).place(place),
            Cause::NotAdmitted { partition, host, .. } | Cause::NotAdmittedToLead { partition, host, .. } => {
                facts.partition(partition).host(host)
            }
            Cause::Barred { partition, hosts } => on(hosts.first()).partition(partition),
            Cause::OverMax { set, domain, measure, max: limit }
            | Cause::UnderMin { set, domain, measure, min: limit, .. }
            | Cause::OffShare { set, domain, measure, share: limit } => {
                facts.set(set).domain(domain).measure(measure, Some(*limit))
            }
            Cause::TooFewDomains { set, label, domains, needed } => {
                facts.set(set).label(label).counts(*domains, *needed)
            }
            Cause::Uneven { set, domain, measure, .. } => facts.set(set).domain(domain).measure(measure, None),
            Cause::TooManyDomains { set, label, domains, max } => facts.set(set).label(label).counts(*domains, *max),
            Cause::LacksDependency { workload, domain, count, .. } => {
                facts.workload(workload).domain(domain).counts(*count, 0)
            }
            Cause::MixedOwners { host, .. } => facts.host(host),
            Cause::WrongHostCount { workload, hosts, needed } => facts.workload(workload).counts(*hosts, *needed),
            Cause::UnevenHosts { workload, fewest, most } => facts.workload(workload).counts(*most, fewest + 1),
            Cause::PoolTooLarge { tenant, hosts, max } => facts.tenant(tenant).counts(*hosts, *max),
            Cause::OverQuota { tenant, resource, used, quota } => facts.tenant(tenant).amounts(resource, *used, *quota),
            Cause::WrongSize { partition, differences } => {
                let first = differences.first().map(|it| facts.host(&it.host).amounts(&it.resource, it.has, it.wanted));
                first.unwrap_or_default().partition(partition)
            }
            Cause::Surplus { partition, running, wanted } => facts.partition(partition).counts(*running, *wanted),
            Cause::Recorded { facts, .. } => (**facts).clone(),
        }
    }
}

impl Refusal {
    /// The rule that refuses.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Required { .. } | Self::Avoided { .. } => "selector",
            Self::Taint(_) => "taint",
            Self::Reserved { .. } => "reservation",
        }
    }
}
