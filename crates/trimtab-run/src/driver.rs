//! What a system supplies so that plans can run on it.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use trimtab_core::{CheckedPlan, Name, Step};

use crate::{Change, Partition, Place};

/// One system, such as Kafka, as the runner sees it.
///
/// The runner keeps no record. It goes by what [`observe`](Self::observe) shows, and says again and again what it
/// wants. So every call must be safe to repeat, from another process too. Nothing may change before
/// [`claim`](Self::claim).
pub trait Driver {
    /// The bytes a second that each host may copy, if that is limited.
    fn rate_limit(&self) -> Option<NonZeroU64>;

    /// The plan's waves as this system can take them. It refuses a plan for another cluster.
    fn adapt(&mut self, checked: &CheckedPlan) -> Result<Adapted, Failure>;

    /// Reads the system. Later calls may go by what this has found.
    fn observe(&mut self) -> Result<Observation, Failure>;

    /// Keeps other runners out, and takes over what a killed one has left.
    fn claim(&mut self) -> Result<(), Failure>;

    /// Keeps new replicas off hosts that the plan empties, for good. They are among the [open](Observation::open_hosts).
    fn close(&mut self, _hosts: &[Name]) -> Result<(), Failure> {
        Ok(())
    }

    /// Why a change can't start beside those that are running, such as a lack of real room.
    fn objection(&self, change: &Change, running: &[&Change]) -> Option<String>;

    /// What a running change waits for, if there is more to say than that it makes no progress.
    fn awaited(&self, _change: &Change) -> Option<String> {
        None
    }

    /// What it has done since it was last asked, in sentences, if the counts of changes don't say enough.
    fn news(&mut self) -> Vec<String> {
        Vec::new()
    }

    /// Takes each change one stage further if it is ready for that, and doesn't wait. These are all that are running.
    fn advance(&mut self, running: &[&Change]) -> Result<(), Failure>;

    /// Undoes those of the changes that are still copying.
    fn cancel(&mut self, running: &[&Change]) -> Result<(), Failure>;

    /// Puts back every setting that was changed since the claim or taken over by it, and lets other runners in. A
    /// copy that still goes on keeps its rate limit, and that is a failure. After a temporary one, it is called again.
    fn release(&mut self) -> Result<(), Failure>;
}

/// A plan as one system can take it.
#[derive(Clone, Debug, Default)]
pub struct Adapted {
    /// The checker judges them again. The steps of one partition in a wave are one change.
    pub waves: Vec<Vec<Step>>,
    /// What of the plan they leave undone, in sentences.
    pub shortfalls: Vec<String>,
    /// What else to know before they run, in sentences.
    pub warnings: Vec<String>,
}

/// A system at one moment.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// The hosts that are running.
    pub hosts: BTreeSet<Name>,
    /// Those on which the system may put new replicas by itself, if the driver could [close](Driver::close) them.
    pub open_hosts: BTreeSet<Name>,
    /// Every partition.
    pub partitions: BTreeMap<Partition, Observed>,
    /// Whether settings of another run are in place, which a claim and a release would put back.
    pub has_leftovers: bool,
    /// What is missing of the goal besides the changes that are left, in sentences.
    pub shortfalls: Vec<String>,
    /// What to know before a run, in sentences.
    pub warnings: Vec<String>,
}

impl Observation {
    /// Whether leftovers can be put back now. Copies that a killed run has left must keep their rate limit.
    pub(crate) fn has_idle_leftovers(&self) -> bool {
        self.has_leftovers && self.partitions.values().all(|observed| observed.target.is_none())
    }
}

/// A partition at one moment.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// Its replicas in order, with any that are being copied.
    pub places: Vec<Place>,
    /// The hosts of those that are behind or away.
    pub lagging: Vec<Name>,
    /// While the system copies it, the hosts that it will end on.
    pub target: Option<Vec<Name>>,
    /// Whether it is not yet as its list says, and [`advance`](Driver::advance) could see to that with no copy.
    pub is_unsettled: bool,
    /// The size of one replica, if that is known.
    pub size: Option<u64>,
    /// What is left to copy.
    pub bytes_left: u64,
    /// A number that changes whenever it fails over or restarts.
    pub epoch: u64,
}

/// Why a call of a driver has failed, in a sentence that holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// It may work later.
    #[error("{0}")]
    Temporary(String),
    /// Trying again is no use.
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    /// The same with another sentence.
    #[must_use]
    pub fn map(self, reword: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Temporary(sentence) => Self::Temporary(reword(sentence)),
            Self::Refused(sentence) => Self::Refused(reword(sentence)),
        }
    }
}
