//! Who and what a finding is about.

use crate::{HostState, Name, Quantity, Titles};

/// A workload. It displays as its [title](crate::Workload::title).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkloadName {
    pub name: Name,
    pub title: Name,
}

/// A partition. It displays as people call it: `orders/3`, or `db1 (qemu/100)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionName {
    pub workload: Name,
    pub partition: Name,
    pub title: Name,
}

impl PartitionName {
    /// A partition that goes by its [path](Self::path).
    pub fn new(workload: &str, partition: &str) -> Self {
        Self { workload: workload.into(), partition: partition.into(), title: format!("{workload}/{partition}").into() }
    }

    /// A partition that goes by its title, if it has one.
    pub fn titled(titles: &Titles, workload: &str, partition: &str) -> Self {
        Self { title: titles.partition(workload, partition).into(), ..Self::new(workload, partition) }
    }

    /// `workload/partition`, for programs.
    pub fn path(&self) -> String {
        format!("{}/{}", self.workload, self.partition)
    }
}

/// The hosts that have one value of a label, such as `zone a`. Under the label `host` it is one host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DomainName {
    pub label: Name,
    pub value: Name,
}

/// A host that is not open, or such a device of it. It displays as `draining host 3`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClosedPlace {
    pub host: Name,
    pub device: Option<Name>,
    pub state: HostState,
}

/// The replicas that a rule counts together.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplicaSet {
    Partition(PartitionName),
    Workload(WorkloadName),
    Group(Name),
    Tenant(Name),
    /// Those of the workloads that have one value of a label.
    Labelled {
        label: Name,
        value: Name,
    },
    /// All that a rule chooses.
    Rule(Name),
}

/// How much of a set is in a domain.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measure {
    pub amount: Quantity,
    pub unit: Unit,
}

/// What a rule counts or sums.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    Replicas,
    Leaders,
    Followers,
    Resource(Name),
}

/// Whose replicas a host runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostOwner {
    /// Workloads that have no hosts of their own.
    Shared,
    /// A tenant with `max_hosts`.
    Pool(Name),
    /// A workload with `isolated_hosts`.
    Isolated(Name),
}

/// The subjects and amounts of a finding, in one shape for every kind. Each is there only where it applies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    pub host: Option<Name>,
    pub device: Option<Name>,
    pub workload: Option<Name>,
    pub partition: Option<Name>,
    pub tenant: Option<Name>,
    pub group: Option<Name>,
    /// The label that the rule counts by.
    pub label: Option<Name>,
    /// The value of that label.
    pub domain: Option<Name>,
    pub resource: Option<Name>,
    /// What was measured: an amount of the resource, or else a count of replicas, hosts or domains.
    pub amount: Option<Quantity>,
    /// What the rule allows, or asks for.
    pub limit: Option<Quantity>,
}

impl Facts {
    pub(crate) fn is_about(&self, name: &PartitionName) -> bool {
        self.workload.as_ref() == Some(&name.workload) && self.partition.as_ref() == Some(&name.partition)
    }

    pub(super) fn host(self, host: &Name) -> Self {
        Self { host: Some(host.clone()), ..self }
    }

    pub(super) fn device(self, host: &Name, device: Option<&Name>) -> Self {
        Self { device: device.cloned(), ..self.host(host) }
    }

    pub(super) fn place(self, place: &ClosedPlace) -> Self {
        self.device(&place.host, place.device.as_ref())
    }

    pub(super) fn workload(self, workload: &WorkloadName) -> Self {
        Self { workload: Some(workload.name.clone()), ..self }
    }

    pub(super) fn partition(self, name: &PartitionName) -> Self {
        Self { workload: Some(name.workload.clone()), partition: Some(name.partition.clone()), ..self }
    }

    pub(super) fn tenant(self, tenant: &Name) -> Self {
        Self { tenant: Some(tenant.clone()), ..self }
    }

    pub(super) fn group(self, group: &Name) -> Self {
        Self { group: Some(group.clone()), ..self }
    }

    pub(super) fn set(self, set: &ReplicaSet) -> Self {
        match set {
            ReplicaSet::Partition(partition) => self.partition(partition),
            ReplicaSet::Workload(workload) => self.workload(workload),
            ReplicaSet::Group(group) => self.group(group),
            ReplicaSet::Tenant(tenant) => self.tenant(tenant),
            ReplicaSet::Labelled { .. } | ReplicaSet::Rule(_) => self,
        }
    }

    pub(super) fn measure(self, Measure { amount, unit }: &Measure, limit: Option<Quantity>) -> Self {
        let resource = if let Unit::Resource(resource) = unit { Some(resource.clone()) } else { None };
        Self { resource, amount: Some(*amount), limit, ..self }
    }

    pub(super) fn label(self, label: &Name) -> Self {
        Self { label: Some(label.clone()), ..self }
    }

    pub(super) fn domain(self, DomainName { label, value }: &DomainName) -> Self {
        let host = (label == "host").then(|| value.clone());
        Self { host, domain: Some(value.clone()), ..self.label(label) }
    }

    pub(super) fn amounts(self, resource: &Name, amount: Quantity, limit: Quantity) -> Self {
        Self { resource: Some(resource.clone()), amount: Some(amount), limit: Some(limit), ..self }
    }

    pub(super) fn counts(self, count: usize, limit: usize) -> Self {
        Self { amount: Some((count as u64).into()), limit: Some((limit as u64).into()), ..self }
    }
}
