//! Changes that turn an answer to yes.

mod apply;
mod edits;

use std::collections::BTreeMap;

use crate::{HostState, Name, PartitionName, Quantity, ReplicaSet, Step, WhatIf, WorkloadName};

/// Changes that together turn an answer to yes. They have been tried.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fix {
    /// What to do.
    pub remedies: Vec<Remedy>,
}

impl Fix {
    /// The what-ifs that apply it.
    pub fn edits(&self) -> Vec<WhatIf> {
        self.remedies.iter().flat_map(Remedy::edits).collect()
    }
}

/// One of the numbers in a written rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named for its key")]
pub enum Limit {
    Max,
    Min,
    Skew,
    MaxDomains,
    MinDomains,
}

impl Limit {
    /// Its key in a cluster file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Max => "max",
            Self::Min => "min",
            Self::Skew => "skew",
            Self::MaxDomains => "max_domains",
            Self::MinDomains => "min_domains",
        }
    }
}

/// One change to a cluster. A spread is known by its `index` among the workload's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant and field is named for what it does")]
pub enum Remedy {
    RaiseMaxHosts {
        tenant: Name,
        from: u32,
        to: u32,
    },
    RaiseQuota {
        tenant: Name,
        resource: Name,
        from: Quantity,
        to: Quantity,
    },
    RaiseMaxUtilization {
        resource: Name,
        from: f64,
        to: f64,
    },
    RaiseGroupMax {
        group: Name,
        from: u32,
        to: u32,
    },
    RaiseSpreadMax {
        workload: WorkloadName,
        index: usize,
        label: Name,
        from: u32,
        to: u32,
    },
    /// Raise a written rule's upper bound, or lower its lower one.
    EaseRule {
        rule: Name,
        limit: Limit,
        from: Quantity,
        to: Quantity,
    },
    SoftenRule {
        rule: Name,
    },
    AllowDisruption {
        budget: Name,
    },
    LowerSpareHosts {
        from: u32,
        to: u32,
    },
    /// Lift `policy.stay_put`, which forbids these moves.
    AllowMoves {
        moves: Vec<Step>,
    },
    UnpinWorkload {
        workload: WorkloadName,
    },
    UnpinPartition {
        partition: PartitionName,
    },
    /// Tolerate `more` taints, which makes `all` of them.
    Tolerate {
        workload: WorkloadName,
        more: Vec<Name>,
        all: Vec<Name>,
    },
    DropRequire {
        workload: WorkloadName,
        label: Name,
    },
    DropAvoid {
        workload: WorkloadName,
        label: Name,
    },
    SoftenSpread {
        workload: WorkloadName,
        index: usize,
        label: Name,
    },
    SoftenGroup {
        group: Name,
    },
    EndReservation {
        host: Name,
    },
    Reopen {
        host: Name,
        state: HostState,
    },
    ShareHosts {
        workload: WorkloadName,
    },
    /// Lower an amount in each of `places`: a partition's override, or `None` for the workload's own.
    LowerResource {
        subject: ReplicaSet,
        workload: Name,
        places: Vec<Option<Name>>,
        resource: Name,
        from: Quantity,
        to: Quantity,
    },
    LowerIsolatedHosts {
        workload: WorkloadName,
        from: u32,
        to: u32,
    },
    LowerReplicas {
        workload: WorkloadName,
        from: u32,
        to: u32,
    },
    LowerPartitionReplicas {
        partition: PartitionName,
        from: u32,
        to: u32,
    },
    LowerPartitions {
        workload: WorkloadName,
        from: u64,
        to: u64,
    },
    /// Add copies of a host with other `labels`. `domains` are those of its own labels that decide where they help.
    AddHosts {
        count: usize,
        like: Name,
        labels: BTreeMap<Name, Name>,
        domains: BTreeMap<Name, Name>,
    },
    /// Run a plan of so many moves, with these labels as `policy.survive`.
    Survive {
        labels: Vec<Name>,
        moves: usize,
    },
}
