//! Answers to an operator's questions, each found by trying.

mod bisect;
mod explain;
mod grow;
mod headroom;
mod maintenance;
mod names;
mod remedy;
mod usage;
mod utilization;

pub use explain::{
    Exclusion, Explanation, Fate, HostExplanation, HostSummary, PlacementReason, Question, ReplicaExplanation, Topic,
    Verdict,
};
pub use headroom::{Buy, Fit, Loss, Offer, Purchase, Repairs, Shrink, Survival};
pub use maintenance::{Batch, Blocked, Maintenance};
pub use remedy::{Fix, Limit, Remedy};
pub use usage::{Usage, UsageBy};
pub use utilization::{DeviceUtilization, HostUtilization, ResourceUtilization};
