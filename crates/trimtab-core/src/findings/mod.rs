//! What the planner and the checker find, as values with their rule, subjects and amounts.
//!
//! Each displays as a sentence. Those are all written in `words/`, and nothing reads one back.

// A variant's fields are named for their part in what the variant says.
#![allow(missing_docs)]

mod fault;
mod objection;
mod obstacle;
mod preference;
mod subjects;
mod violation;

pub use fault::Fault;
pub use objection::{LabelMismatch, Objection, Reason, Shortage};
pub use obstacle::Obstacle;
pub use preference::{Advantage, Criterion};
pub use subjects::{ClosedPlace, DomainName, Facts, HostOwner, Measure, PartitionName, ReplicaSet, Unit, WorkloadName};
pub use violation::{Cause, Refusal, Violation, WrongSize};
