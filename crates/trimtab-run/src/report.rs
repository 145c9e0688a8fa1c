//! What a run tells before it starts, on its way, and at its end.

use std::num::NonZeroU64;
use std::time::Duration;

use trimtab_core::Name;

use crate::{Change, Failure, Obstacle, Partition};

/// How far a run has come.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// How many changes the plan has.
    pub changes: usize,
    /// How many are over.
    pub done: usize,
    /// How many are running.
    pub running: usize,
    /// The bytes that were left to copy when this run began.
    pub bytes: u64,
    /// The bytes that are left.
    pub bytes_left: u64,
    /// An estimate, if there is anything to go by.
    pub time_left: Option<Duration>,
    /// Why changes that are ready don't start.
    pub obstacle: Option<Obstacle>,
    /// What has happened since progress was last shown, in sentences.
    pub news: Vec<String>,
}

/// What a run would do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Preview {
    /// Where it would start from.
    pub progress: Progress,
    /// The changes that are not over, in order.
    pub left: Vec<Change>,
    /// How many partitions are [unsettled](crate::Observed::is_unsettled).
    pub unsettled: usize,
    /// The hosts that it would close to new replicas, and leave so.
    pub closes: Vec<Name>,
    /// Whether it would take over settings of another run.
    pub has_leftovers: bool,
    /// What will still be missing of the goal, in sentences.
    pub shortfalls: Vec<String>,
    /// What else to know first, in sentences.
    pub warnings: Vec<String>,
    /// The bytes a second that each host may copy.
    pub rate_limit: Option<NonZeroU64>,
    /// Whether it would change anything.
    pub acts: bool,
}

/// How a run has ended.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// Every change is over, and the goal is reached.
    Reached,
    /// Every change is over, and these sentences say what is missing.
    FallsShort(Vec<String>),
    /// The rest would take more bytes or time than the options allow.
    Paused,
    /// The operator has interrupted it.
    Interrupted,
    /// It can't go on.
    Stopped(Obstacle),
}

impl Ending {
    /// Its name in JSON and in metrics.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Reached => "reached",
            Self::FallsShort(_) => "falls_short",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Stopped(_) => "stopped",
        }
    }
}

/// What a run has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// How it has ended.
    pub ending: Ending,
    /// How far it had come. The changes that were running have been cancelled.
    pub progress: Progress,
    /// The bytes of the changes that it has started.
    pub bytes_started: u64,
    /// The partitions whose changes were skipped, since they have been deleted.
    pub deleted: Vec<Partition>,
    /// What could not be cancelled or put back.
    pub failures: Vec<Failure>,
}

impl Report {
    /// Whether the goal is reached, and nothing is left behind.
    pub fn is_success(&self) -> bool {
        self.ending == Ending::Reached && self.failures.is_empty()
    }
}
