//! Replica placement and rebalancing.

mod check;
mod cluster;
mod fingerprint;
mod invalid;
mod measures;
mod model;
mod name;
mod options;
mod plan;
mod planner;
mod quantity;

pub use check::{Fault, Findings};
pub use cluster::{
    Assignment, Cluster, Goal, Group, Host, HostState, Override, Partitions, Policy, Replica, ReplicaState, Resources,
    Scope, Selector, Spread, Tenant, Throttle, Workload,
};
pub use invalid::{Invalid, Mistake};
pub use measures::{
    Diff, Difference, HostUtilization, Occupant, ResourceUtilization, Role, Tenancy, Usage, UsageBy, diff, tenancy,
};
pub use name::Name;
pub use options::{Effort, Options, Progress};
pub use plan::{Op, Plan, Reason, Status, Step, Summary, Unplaced, Violation};
pub use planner::{PlanError, Planner};
pub use quantity::{Quantity, QuantityError};
