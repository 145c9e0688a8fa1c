//! Why one host was chosen over another.

use super::Objection;
use crate::{Goal, Name};

/// The first thing, in the order of what a plan strives for, in which one host beats another.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advantage {
    /// A rule that is not hard objects to the other host.
    Rule { rule: Name, is_soft: bool, objection: Box<Objection> },
    /// It keeps the rules better, taken together.
    Rules,
    /// It is better for the goal.
    Goal(Goal),
    /// It ranks higher.
    Rank(Criterion),
    /// It takes fewer steps.
    FewerSteps,
}

/// What the ranking of hosts goes by, in order. Each names what the better host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Criterion {
    NotSpare,
    ReservedCopy,
    InactiveCopy,
    DroppedSurplus,
    ReservedForTenant,
    OwnSwitch,
    SlowDisk,
    RemoteStorage,
    Size,
    Skew,
    Cost,
    State,
    OsVersion,
    Name,
}
