use crate::{DomainName, PartitionName, ReplicaSet, WorkloadName};

says!(WorkloadName, |workload| workload.title);
says!(PartitionName, |partition| partition.title);
says!(DomainName, |domain| format!("{} {}", domain.label, domain.value));
says!(ReplicaSet, |set| match set {
    Self::Partition(partition) => partition.to_string(),
    Self::Workload(workload) => workload.to_string(),
    Self::Group(group) => format!("group {group}"),
});
