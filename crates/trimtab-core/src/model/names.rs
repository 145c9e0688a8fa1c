//! From ids back to the names that findings carry.

use super::{DomainId, HOST_LABEL, HostId, Id, LabelId, Model, Owner, PartitionId, WorkloadRow};
use crate::cluster::partition_title;
use crate::{DomainName, HostOwner, Name, PartitionName, WorkloadName};

impl WorkloadRow {
    pub fn called(&self) -> WorkloadName {
        WorkloadName { name: self.name.clone(), title: self.title.clone() }
    }
}

impl Model {
    pub fn host_name(&self, host: HostId) -> Name {
        self.hosts[host].name.clone()
    }

    pub fn partition_name(&self, id: PartitionId) -> PartitionName {
        let (workload, partition) = (self.workload_of(id), self.partition_names[id].clone());
        let stands_alone = workload.title != workload.name && workload.partitions.len() == 1;
        let title = partition_title(&workload.title, stands_alone, &partition).into();
        PartitionName { workload: workload.name.clone(), partition, title }
    }

    pub fn domain_name(&self, label: LabelId, domain: DomainId) -> DomainName {
        DomainName { label: self.labels[label].name.clone(), value: self.labels[label].values[domain].clone() }
    }

    /// A host without the label is a domain of its own.
    pub fn domain_of_host(&self, label: LabelId, host: HostId) -> DomainName {
        match self.domain(label, host) {
            Some(domain) => self.domain_name(label, domain),
            None => self.domain_name(HOST_LABEL, DomainId::new(host.index())),
        }
    }

    pub fn owner_name(&self, owner: Owner) -> HostOwner {
        match owner {
            Owner::Shared => HostOwner::Shared,
            Owner::Pool(tenant) => HostOwner::Pool(self.tenants[tenant].name.clone()),
            Owner::Isolated(workload) => HostOwner::Isolated(self.workloads[workload].name.clone()),
        }
    }
}
