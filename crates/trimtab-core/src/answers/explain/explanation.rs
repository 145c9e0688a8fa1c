//! The answer to a question about replicas.

use crate::{
    Advantage, Criterion, Fix, Goal, HostState, Name, Objection, Op, PartitionName, Quantity, ReplicaSet, ReplicaState,
    Status, Violation,
};

/// The answer to a [`Question`](crate::Question). It speaks of the plan that the same options give.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// Partial if a replica that was asked about stays missing, or in breach of a hard rule.
    pub status: Status,
    /// The answer in short.
    pub verdict: Verdict,
    /// The partition for one of whose replicas `tally` and `hosts` speak.
    pub example: Option<PartitionName>,
    /// How many hosts fit that replica, and what is wrong with the rest. For a host alone, what it carries.
    pub tally: Option<HostSummary>,
    /// Each host, the nearest miss first, or only the host that was asked about.
    pub hosts: Vec<HostExplanation>,
    /// The replicas that were asked about: those in trouble first, and those that stay last.
    pub replicas: Vec<ReplicaExplanation>,
    /// Changes that would end the trouble and make nothing else worse: the cheapest first, and one of a kind.
    pub fixes: Vec<Fix>,
    /// Whether the caller stopped the search early, so that fixes may be lacking.
    pub cut_short: bool,
}

/// The answer in short.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's fields are named for their part in what it says")]
pub enum Verdict {
    /// Nothing was asked about, and the plan leaves nothing in trouble.
    #[default]
    NoTrouble,
    /// How many replicas end in each way. On a host, each that arrives is added and each that leaves is dropped.
    Replicas { topic: Topic, counts: Vec<(Fate, usize)> },
    /// The replica is on the host that was asked about.
    IsOn { partition: PartitionName, host: Name },
    /// Hard rules keep it off that host.
    CannotGo { partition: PartitionName, host: Name, objections: Vec<Objection> },
    /// It would fit there, but stays on its `own` host.
    NeedNotGo { partition: PartitionName, host: Name, own: Name },
    /// It would fit there, but goes to its `own` host, which may have no advantage.
    GoesElsewhere { partition: PartitionName, host: Name, own: Name, advantage: Option<Advantage> },
}

/// What a question is about.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Topic {
    Replicas(ReplicaSet),
    Host { host: Name, state: HostState },
}

/// What the hosts offer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostSummary {
    /// Each resource that one host has a limit on, with what it uses after the plan and that limit.
    Load(Vec<(Name, Quantity, Quantity)>),
    /// How the hosts suit one replica.
    Fit {
        /// How many there are.
        hosts: usize,
        /// How many are ruled out for each reason. A host counts once, for its most basic objection.
        excluded: Vec<(Exclusion, usize)>,
    },
}

/// Why a host is ruled out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Exclusion {
    /// It has too little of these resources.
    Lacks(Vec<Name>),
    /// It takes no replicas.
    State(HostState),
    /// The workload is `blocked`, for this cause.
    Blocked(String),
    /// Any other rule.
    Rule(Name),
}

/// What keeps a replica off one host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostExplanation {
    /// The host.
    pub host: Name,
    /// The hard rules in the way, each with what it objects to. There are none if the replica fits.
    pub objections: Vec<(Name, Objection)>,
}

/// What the plan does with one replica, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplicaExplanation {
    /// Its workload.
    pub workload: Name,
    /// Its partition.
    pub partition: Name,
    /// What becomes of it.
    pub fate: Fate,
    /// The host that it leaves.
    pub from: Option<Name>,
    /// The host that it ends on.
    pub host: Option<Name>,
    /// Why.
    pub reasons: Vec<PlacementReason>,
}

/// What becomes of a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Fate {
    /// It has no host. One entry stands for all that a partition lacks.
    Unplaced,
    /// It stays in breach of a hard rule.
    Stuck,
    /// It changes host.
    Moved,
    /// It is new, or a dormant copy that is started.
    Added,
    /// It is removed.
    Dropped,
    /// It is already there.
    Stays,
}

impl Fate {
    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unplaced => "unplaced",
            Self::Stuck => "stuck",
            Self::Moved => "moved",
            Self::Added => "added",
            Self::Dropped => "dropped",
            Self::Stays => "stays",
        }
    }
}

/// One reason why a replica ends as it does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's fields are named for their part in what it says")]
pub enum PlacementReason {
    /// So many of the partition's replicas found no host.
    NoPlace { missing: usize, wanted: u32 },
    /// It breaks a hard rule where it is.
    Violates { rule: Name, violation: Option<Violation> },
    /// It is a dormant copy.
    LeftAlone(ReplicaState),
    /// It is pinned where it is.
    Pinned,
    /// It stays on a host that takes no new replicas.
    OnClosedHost(HostState),
    /// Nothing calls for a move.
    NeedNotMove,
    /// A partition of higher priority takes its room.
    Evicted { by: PartitionName },
    /// Its step makes room.
    MakesRoom { op: Op, other: Option<PartitionName> },
    /// Its step gives the partition the number of replicas that it wants.
    Wanted { op: Op, replicas: u32 },
    /// Its step serves the goal.
    ForGoal { op: Op, goal: Goal },
    /// Its step serves a rule, which may have been broken before.
    ForRule { op: Op, rule: Name, violation: Option<Violation> },
    /// No other host would take it.
    OnlyHost,
    /// It goes to `host` and not to the next best, over which that may have no advantage.
    Chosen { host: Name, runner_up: Name, advantage: Option<Advantage> },
    /// It stays on `host`, which also ranks above the next best.
    Outranks { host: Name, runner_up: Name, criterion: Criterion },
}
