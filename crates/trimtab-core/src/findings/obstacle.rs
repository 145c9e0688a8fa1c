//! Why a host can't be lost or restarted, or why no more partitions fit.

use super::{Objection, PartitionName, Violation};
use crate::{Name, Quantity};

/// What stops replicas from being placed again, or a host from being away.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// A replica finds no host, perhaps only once the others have theirs. `None` means that no other host is open.
    NoHost { partition: PartitionName, is_beside_others: bool, nearest_miss: Option<Objection> },
    /// No replica of a partition can take its lead.
    NoLeader { partition: PartitionName, nearest_miss: Option<Objection> },
    /// The standby with the most room has too little to lead.
    NoRoomToLead { partition: PartitionName, host: Name, resource: Name, needed: Quantity, limit: Quantity },
    /// A rule lets no standby lead.
    MayNotLead { partition: PartitionName, rule: Name },
    /// A partition would have no live replica to copy.
    NoSource { partition: PartitionName },
    /// A partition is pinned.
    Pinned { partition: PartitionName },
    /// There is room, but only in breach of this rule.
    BreaksRule { rule: Name },
    /// A partition has no other live replica until the cluster is repaired.
    AwaitsRepair { partition: PartitionName },
    /// A partition has no more live replicas than an outage must leave.
    MinActive { partition: PartitionName, live: usize, needed: usize },
    /// A partition would be live in only one domain of a label of `policy.survive`.
    OneDomain { partition: PartitionName, label: Name },
    /// While the host is away, the cluster would not keep `policy.survive`.
    OutageNotSurvived,
    /// With one more partition, more replicas would find no place after a loss of `policy.survive`.
    GrowthNotSurvived { labels: Vec<Name> },
    /// A drain leaves a partition on the host.
    CannotLeave { partition: PartitionName, violation: Option<Box<Violation>> },
    /// A drain would evict a replica.
    Evicts { partition: PartitionName },
    /// The moves have no safe order.
    NoSafeOrder,
    /// No more than so many partitions were tried.
    TrialLimit { most: u64 },
}

impl Obstacle {
    /// The partition that it is about, if it is about one.
    pub fn partition(&self) -> Option<&PartitionName> {
        match self {
            Self::NoHost { partition, .. }
            | Self::NoLeader { partition, .. }
            | Self::NoRoomToLead { partition, .. }
            | Self::MayNotLead { partition, .. }
            | Self::NoSource { partition }
            | Self::Pinned { partition }
            | Self::AwaitsRepair { partition }
            | Self::MinActive { partition, .. }
            | Self::OneDomain { partition, .. }
            | Self::CannotLeave { partition, .. }
            | Self::Evicts { partition } => Some(partition),
            Self::BreaksRule { .. }
            | Self::OutageNotSurvived
            | Self::GrowthNotSurvived { .. }
            | Self::NoSafeOrder
            | Self::TrialLimit { .. } => None,
        }
    }
}
