//! Judges a cluster, and replays a plan from scratch.

use crate::{Name, Status, Unplaced, Violation};

/// What is missing or broken in a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Findings {
    /// Whether all is well.
    pub status: Status,
    /// The replicas that are missing.
    pub unplaced: Vec<Unplaced>,
    /// The hard rules that are broken.
    pub violations: Vec<Violation>,
}

/// Why a plan is not safe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// The wave at fault, from 1; `None` if it is the plan's end or its own account.
    pub wave: Option<usize>,
    /// The step at fault within that wave, from 1.
    pub step: Option<usize>,
    /// The rule that it breaks.
    pub rule: Name,
    /// What goes wrong.
    pub message: String,
}
