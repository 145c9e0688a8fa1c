//! Replica placement and rebalancing: where each replica should go, and how to get there safely with few moves.
//!
//! Describe a [`Cluster`], give it to a [`Planner`], and read the [`Plan`]. Every plan has passed an independent
//! checker, and the same cluster always gives the same plan.
//!
//! ```
//! use trimtab_core::{Change, Cluster, Host, HostState, Op, Options, Planner, Spread, Status, Workload};
//!
//! let hosts = ["a1", "a2", "b1", "b2"].map(|name| Host::new(name).with_capacity("disk", 100).with_label("zone", &name[..1]));
//! let orders = Workload::new("orders").with_partitions(4).with_replicas(2).with_resource("disk", 10).with_spread(Spread::by("zone"));
//! let mut planner = Planner::new(Cluster::new(hosts, [orders]))?;
//!
//! let plan = planner.plan(&Options::default())?;
//! assert_eq!((plan.status, plan.summary.adds), (Status::Ok, 8));
//!
//! // The plan has run, and now a host must go.
//! planner.apply(Change::Assign(plan.assignment))?;
//! planner.apply(Change::SetHostState("a1".into(), HostState::Draining))?;
//! let plan = planner.plan(&Options::default())?;
//! assert_eq!(plan.summary.moves, 2);
//! for step in plan.steps() {
//!     assert_eq!(step.op, Op::Move { from: "a1".into(), to: "a2".into() });
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answers;
mod bound;
mod check;
mod cluster;
mod error;
mod findings;
mod fingerprint;
mod goals;
mod invalid;
mod measures;
mod model;
mod name;
mod options;
mod placement;
mod plan;
mod planner;
mod quantity;
mod rules;
mod search;
mod state;
mod suggest;
pub mod text;
mod waves;
mod what_if;
mod words;

pub use answers::{
    Batch, Blocked, Buy, DeviceUtilization, Exclusion, Explanation, Fate, Fit, Fix, HostExplanation, HostSummary,
    HostUtilization, Limit, Loss, Maintenance, Offer, PlacementReason, Purchase, Question, Remedy, Repairs,
    ReplicaExplanation, ResourceUtilization, Shrink, Survival, Topic, Usage, UsageBy, Verdict,
};
pub use check::{CheckedPlan, Departure, Position, Task};
pub use cluster::{
    Assignment, Cluster, Dependency, Device, DeviceState, Domains, Goal, Group, Host, HostState, Override, Partitions,
    Policy, Prices, Replica, ReplicaState, Resources, Routes, Rule, Scope, Selector, Spread, Stranded, Tenant,
    Throttle, Titles, Workload,
};
pub use error::{AnswerError, PlanError};
pub use findings::{
    Advantage, Cause, ClosedPlace, Criterion, DomainName, Facts, Fault, HostOwner, LabelMismatch, Measure, Objection,
    Obstacle, PartitionName, Reason, Refusal, ReplicaSet, Shortage, Unit, Violation, WorkloadName, WrongSize,
};
pub use invalid::{Invalid, Mistake};
pub use measures::{Diff, Difference, Occupant, Role, Tenancy, diff, tenancy};
pub use name::Name;
pub use options::{Effort, Options, Progress};
pub use plan::{Cost, Findings, Op, Plan, Status, Step, Summary, Unplaced};
pub use planner::{Change, Planner};
pub use quantity::{Quantity, QuantityError};
pub use what_if::WhatIf;
