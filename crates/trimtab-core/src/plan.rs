//! A plan, by name. The plan file has the same shape.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use crate::{Assignment, Name, PartitionName, Quantity, Reason, Resources, Violation, WhatIf};

/// Safe steps from today's assignment to a better one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// Whether all is well once it has run.
    pub status: Status,
    /// Its figures.
    pub summary: Summary,
    /// The steps. Those of one wave may run at once, and the plan may stop after any wave.
    pub waves: Vec<Vec<Step>>,
    /// In place of waves, if only an end state was asked for: the steps that it takes, in no order known to be safe.
    pub unordered_steps: Vec<Step>,
    /// Where each replica ends up.
    pub assignment: Assignment,
    /// The replicas that are still missing then.
    pub unplaced: Vec<Unplaced>,
    /// The hard rules that are still broken then.
    pub violations: Vec<Violation>,
    /// Under `policy.stay_put`, moves that are no part of the plan, and that would let it do more.
    pub would_help: Vec<Step>,
    /// The workloads whose partitions have leaders, so that the assignment can be read alone.
    pub led_workloads: Vec<Name>,
    /// The what-ifs that it was made with, in order. Whoever applied them records them here.
    pub what_if: Vec<WhatIf>,
}

impl Plan {
    /// Every step, wave by wave.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.waves.iter().flatten()
    }
}

/// Whether all is well.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Every replica is placed, and no hard rule is broken.
    #[default]
    Ok,
    /// Something is unplaced or broken.
    Partial,
}

impl Status {
    /// The word for it in a plan file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Partial => "partial",
        }
    }
}

/// A plan's figures.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The number of `move` steps.
    pub moves: usize,
    /// The number of `add` steps.
    pub adds: usize,
    /// The number of `drop` steps.
    pub drops: usize,
    /// The number of `lead` steps.
    pub leads: usize,
    /// The number of `resize` steps.
    pub resizes: usize,
    /// The number of `activate` steps.
    pub activates: usize,
    /// The number of waves.
    pub waves: usize,
    /// The size of what is moved, in the policy's `move_cost` resource.
    pub move_cost: Quantity,
    /// No plan reaches this one's rules and balance for less.
    pub move_cost_bound: Quantity,
    /// For each balanced resource, the largest relative distance of a host from the mean, before the plan.
    pub imbalance_before: BTreeMap<Name, f64>,
    /// The same, after it.
    pub imbalance_after: BTreeMap<Name, f64>,
    /// The same for a device and the mean of its own host, before the plan.
    pub device_imbalance_before: BTreeMap<Name, f64>,
    /// The same, after it.
    pub device_imbalance_after: BTreeMap<Name, f64>,
    /// The hosts that hold a replica after it.
    pub hosts_used: usize,
    /// The share of replicas that end on another host, or in another role, than they began.
    pub divergence: f64,
    /// A hash of the input that ignores order. It tells a stale plan.
    pub fingerprint: String,
    /// Whether the caller stopped the search early. The plan is safe all the same.
    pub cut_short: bool,
    /// Under `policy.survive`, a host or a domain whose loss would not be survived if the plan came nearer to its goal.
    pub limited_by_loss_of: Option<Name>,
    /// For each soft rule that is still not met, how many replicas are at odds with it.
    pub unmet_wishes: BTreeMap<Name, usize>,
    /// What the plan can't vouch for, each with the reason.
    pub unchecked: BTreeMap<Name, String>,
    /// By how much repairs take the plan past `max_moves` and `max_move_cost`.
    pub over_caps: Resources,
    /// Whether only an end state was asked for, so that there are no waves.
    pub end_state_only: bool,
    /// Under the goal `cost`, that of the assignment before the plan.
    pub cost_before: Option<Cost>,
    /// The same after it, with its moves.
    pub cost_after: Option<Cost>,
}

/// One thing done to one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The partition's workload.
    pub workload: Name,
    /// The partition.
    pub partition: Name,
    /// What is done.
    pub op: Op,
    /// The replica's devices on the host that the step [acts on](Op::host).
    pub devices: Vec<Name>,
    /// For a move, the devices that it leaves.
    pub from_devices: Vec<Name>,
    /// The address that the new replica of an add or a move takes.
    pub address: Option<Name>,
    /// The rule or goal that the step serves.
    pub why: Name,
    /// For a step that makes room, the partition that gets it.
    pub makes_room_for: Option<Box<PartitionName>>,
}

impl Step {
    /// A step with no devices and no address.
    pub fn new(workload: impl Into<Name>, partition: impl Into<Name>, op: Op, why: impl Into<Name>) -> Self {
        let (workload, partition, why) = (workload.into(), partition.into(), why.into());
        let (devices, from_devices, address, makes_room_for) = Default::default();
        Self { workload, partition, op, devices, from_devices, address, why, makes_room_for }
    }

    /// Where it acts, for people: `3`, or `3:/d1` on a device.
    pub fn place(&self) -> String {
        place(self.op.host(), &self.devices)
    }

    /// The same for where a move starts.
    pub fn source(&self) -> Option<String> {
        if let Op::Move { from, .. } = &self.op { Some(place(from, &self.from_devices)) } else { None }
    }
}

fn place(host: &Name, devices: &[Name]) -> String {
    if devices.is_empty() { host.to_string() } else { format!("{host}:{}", devices.iter().format(",")) }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{} ", self.op.as_str(), self.workload, self.partition)?;
        match (self.source(), &self.op) {
            (Some(source), _) => write!(f, "from {source} to {}", self.place()),
            (_, Op::Drop(_) | Op::Lead(_)) => write!(f, "from {}", self.place()),
            _ => write!(f, "on {}", self.place()),
        }
    }
}

/// What a [`Step`] does, and on which host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// Supplies a missing replica, last in the list.
    Add(Name),
    /// Copies a replica, then drops the old one. The copy takes its place in the list.
    Move {
        /// The host that it leaves.
        from: Name,
        /// The host that it arrives on. It is the same for a move between devices.
        to: Name,
    },
    /// Removes a replica.
    Drop(Name),
    /// Puts a replica at the front of the list. No data moves.
    Lead(Name),
    /// Gives a replica its workload's resources, in place.
    Resize(Name),
    /// Starts a reserved or inactive copy, last in the list.
    Activate(Name),
}

impl Op {
    /// The word for it in a plan file.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Add(_) => "add",
            Self::Move { .. } => "move",
            Self::Drop(_) => "drop",
            Self::Lead(_) => "lead",
            Self::Resize(_) => "resize",
            Self::Activate(_) => "activate",
        }
    }

    /// The host that it acts on; for a move, the target.
    pub fn host(&self) -> &Name {
        match self {
            Self::Move { to: host, .. }
            | Self::Add(host)
            | Self::Drop(host)
            | Self::Lead(host)
            | Self::Resize(host)
            | Self::Activate(host) => host,
        }
    }
}

/// A partition that lacks replicas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unplaced {
    /// Its workload.
    pub workload: Name,
    /// The partition.
    pub partition: Name,
    /// How many it lacks.
    pub count: u32,
    /// Every rule that keeps one off at least one open host, the most hosts first.
    pub reasons: Vec<Reason>,
}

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

/// What an assignment and the moves to it cost, at the policy's [`Prices`](crate::Prices).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// The sum of the other fields.
    pub total: Quantity,
    /// For use above the hosts' targets.
    pub over_target: Quantity,
    /// For free room that nothing could use.
    pub stranded: Quantity,
    /// For the size of what moves.
    pub move_cost: Quantity,
    /// For where moves go from and to.
    pub routes: Quantity,
    /// For the moves of the workload that has the most.
    pub busiest_workload: Quantity,
}
