//! What operators are told of a cluster.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Key, Trouble};

/// How far a manager has come. It is cheap enough to poll.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Whether the plan covers every acknowledged change, and no step or verb remains.
    pub converged: bool,
    /// The partitions with no live replica, or with no leader where they should have one, but for those being created.
    #[serde(default)]
    pub unavailable: usize,
    /// The partitions whose leaders may take no writes, since too few replicas are in sync.
    #[serde(default)]
    pub read_only: usize,
    /// Whether the store has been found to be an old copy, so that the manager grants nothing.
    #[serde(default)]
    pub outdated: bool,
    /// Whether steps are kept from starting.
    pub paused: bool,
    /// Whether the latest plan leaves a replica unplaced or a hard rule broken.
    pub partial: bool,
    /// Whether a plan is being made, or is due.
    pub planning: bool,
    /// Whether so many hosts are silent that only the `down` command declares any lost.
    pub braked: bool,
    /// How many hosts are in each state.
    pub hosts_by_state: BTreeMap<String, usize>,
    /// The hosts that have a verb to run, or have not been heard from.
    pub busy_hosts: usize,
    /// The partitions that are known.
    pub partitions: usize,
    /// The replicas on hosts that are not down, whatever their state.
    pub replicas: usize,
    /// The partitions that are in the middle of a step.
    pub steps_running: usize,
    /// The steps that have not started.
    pub steps_waiting: usize,
    /// The copies under way.
    pub copies: usize,
}

impl Progress {
    /// Whether every partition is served, for writes too.
    pub fn is_available(&self) -> bool {
        self.unavailable + self.read_only == 0 && !self.outdated
    }
}

/// All that an operator may ask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The figures.
    #[serde(flatten)]
    pub progress: Progress,
    /// Whether every partition is served, for writes too.
    #[serde(default)]
    pub available: bool,
    /// In order of name.
    pub hosts: Vec<HostStatus>,
    /// In order of name.
    pub workloads: Vec<WorkloadStatus>,
    /// Those that are running, then those that wait: at most 200 of each.
    pub steps: Vec<StepStatus>,
    /// At most 200.
    pub troubles: Vec<Trouble>,
}

/// One host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostStatus {
    /// Its name.
    pub name: String,
    /// Its state, as in a cluster file.
    pub state: String,
    /// The state that it has when it is not away.
    pub intent: String,
    /// Its zone, rack and so on.
    pub labels: BTreeMap<String, String>,
    /// Where its service is reached.
    pub endpoint: Option<String>,
    /// The replicas on it, those coming and going included.
    pub replicas: usize,
    /// How many of them lead.
    pub leaders: usize,
    /// What it has.
    pub capacity: BTreeMap<String, f64>,
    /// What those replicas use: as measured, or else as declared.
    pub used: BTreeMap<String, f64>,
}

/// One workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkloadStatus {
    /// Its name.
    pub name: String,
    /// Its owner.
    pub tenant: Option<String>,
    /// Its partitions.
    pub partitions: usize,
    /// The replicas that it wants.
    pub wanted: usize,
    /// Those that are live.
    pub live: usize,
    /// Whether its partitions have leaders.
    pub led: bool,
    /// What is amiss with its partitions.
    #[serde(flatten)]
    pub health: WorkloadHealth,
    /// The partitions that have never had data, and are being created with nothing in their way.
    pub creating: usize,
    /// The replicas that those want.
    pub creating_replicas: usize,
}

/// How many of a workload's partitions have each kind of trouble. Those that are being created have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkloadHealth {
    /// With no live replica, or with no leader where they should have one.
    pub unavailable: usize,
    /// With no leader where they should have one.
    pub leaderless: usize,
    /// With fewer live replicas than they want.
    pub under_replicated: usize,
    /// With no copy that has every write on any agent.
    pub lost: usize,
    /// With a leader that may take no writes, since too few replicas are in sync.
    pub read_only: usize,
    /// The age of its oldest running step, or 0.
    pub oldest_step_seconds: u64,
}

/// One step, or other work on a replica.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepStatus {
    /// The partition.
    #[serde(flatten)]
    pub key: Key,
    /// As in a plan file, or `sync` or `adopt`.
    pub op: String,
    /// The host that it acts on; for a move, the target.
    pub host: String,
    /// For a move, the host that is left.
    pub from: Option<String>,
    /// The rule or goal that it serves, if that is known.
    pub why: Option<String>,
    /// Whether it has started.
    pub running: bool,
    /// How long it has run, or else waited since it was planned.
    #[serde(default)]
    pub age_seconds: u64,
    /// What it is doing, or waiting for.
    pub detail: String,
}
