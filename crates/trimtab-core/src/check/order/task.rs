use crate::check::position::Position;
use crate::{Name, Resources};

/// Steps that start together, and what must be over before they do.
///
/// Most tasks have one step. Several share one if they are safe only as a whole: the adds of one partition, a group
/// that moves at once, or replicas that swap places under a `max`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// Its steps, which are all of one wave.
    pub steps: Vec<Position>,
    /// The tasks that it waits for, by index. They are of earlier waves.
    pub waits_for: Vec<usize>,
    /// The [departures](Departure) that it waits for, by index.
    pub departures: Vec<usize>,
}

/// A replica that the cluster no longer lists, but that is still on its host, since a step is under way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    /// Its workload.
    pub workload: Name,
    /// Its partition.
    pub partition: Name,
    /// The host that it is leaving.
    pub host: Name,
    /// What it uses there. It is also taken to lead, if its workload has leaders.
    pub resources: Resources,
    /// The address that it holds.
    pub address: Option<Name>,
}
