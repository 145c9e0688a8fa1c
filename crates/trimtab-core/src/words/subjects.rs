use crate::text::{counted, number};
use crate::{ClosedPlace, DomainName, Measure, PartitionName, Quantity, ReplicaSet, Unit, WorkloadName};

says!(WorkloadName, |workload| workload.title);
says!(PartitionName, |partition| partition.title);
says!(ClosedPlace, |place| match &place.device {
    Some(device) => format!("{} device {device} of host {}", place.state.as_str(), place.host),
    None => format!("{} host {}", place.state.as_str(), place.host),
});
says!(DomainName, |domain| format!("{} {}", domain.label, domain.value));
says!(ReplicaSet, |set| match set {
    Self::Partition(partition) => partition.to_string(),
    Self::Workload(workload) => workload.to_string(),
    Self::Group(group) => format!("group {group}"),
    Self::Tenant(tenant) => format!("tenant {tenant}"),
    Self::Labelled { label, value } => format!("{label}={value}"),
    Self::Rule(rule) => format!("the set `{rule}`"),
});

says!(Measure, |measure| match &measure.unit {
    Unit::Replicas => counted(whole(measure.amount), "replica"),
    Unit::Leaders => counted(whole(measure.amount), "leader"),
    Unit::Followers => counted(whole(measure.amount), "follower"),
    Unit::Resource(resource) => format!("{} of {resource}", measure.amount.rounded()),
});

impl Measure {
    /// Another amount in the same unit, without the unit.
    pub(super) fn figure(&self, amount: Quantity) -> String {
        if matches!(self.unit, Unit::Resource(_)) { amount.rounded() } else { number(whole(amount)) }
    }

    /// `2 of orders`, `2 leaders of orders`, or `8 of cpu from orders`.
    pub(super) fn of(&self, set: &ReplicaSet) -> String {
        match self.unit {
            Unit::Replicas => format!("{} of {set}", self.figure(self.amount)),
            Unit::Resource(_) => format!("{self} from {set}"),
            _ => format!("{self} of {set}"),
        }
    }
}

fn whole(count: Quantity) -> usize {
    count.to_f64() as usize
}
