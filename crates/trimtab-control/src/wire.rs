//! What an agent and a manager say to each other.
//!
//! Each side states how things should be, or are, and never what has changed. A message repeats all that the other
//! side has not acknowledged, so the latest makes every earlier one needless.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::{Key, Moment};

/// From an agent: every tenth of a lease, and whenever it has news.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Heartbeat {
    /// The host that it runs.
    pub host: String,
    /// Which agent this is.
    pub session: Session,
    /// The last [`Answer::link`] that it took up, or 0.
    pub link: u64,
    /// When it was sent, by the agent's clock.
    pub sent: Moment,
    /// What the host is. It is sent for as long as `reports` are complete.
    pub registration: Option<Registration>,
    /// How its replicas are.
    pub reports: Batch<Report>,
    /// The version of the last orders that it has taken.
    pub orders_taken: u64,
    /// Whether those orders leave it no verb to run.
    pub is_idle: bool,
    /// Whether it is shutting down.
    pub is_leaving: bool,
    /// The latest that it has been told, or has in a record.
    pub revision: Revision,
}

/// How far a store had come. A manager that hears of a revision which its own store lacks is on an old copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// Names the store, and every copy of it.
    pub store: u64,
    /// The serial number of its latest change to what is applied or to a membership, or 0.
    pub serial: u64,
}

/// From a manager: in reply to a heartbeat, and whenever it has new orders.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// The [`Session::nonce`] of the agent that it is for.
    pub nonce: u64,
    /// Names this pairing of manager and agent. A later pairing has a larger number, and starts from nothing.
    pub link: u64,
    /// The [`Heartbeat::sent`] from which the lease runs. Without it, this only offers the link.
    pub renews: Option<Moment>,
    /// How long a lease is.
    pub lease: Duration,
    /// How the host's replicas should be.
    pub orders: Batch<Order>,
    /// The version of the last reports that it has taken.
    pub reports_taken: u64,
    /// Why this agent may not run the host. It must step down and exit.
    pub refusal: Option<String>,
    /// How far the manager's store has come.
    pub revision: Revision,
}

/// The entries that the other side has not acknowledged.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch<T> {
    /// Grows with every change, within one link.
    pub version: u64,
    /// Whether there are no entries but these.
    pub is_complete: bool,
    /// `None` withdraws an entry.
    pub entries: Vec<(Key, Option<T>)>,
}

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self { version: 0, is_complete: false, entries: Vec::new() }
    }
}

/// One run of an agent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// Drawn at random when its state directory was made.
    pub identity: u64,
    /// How many runs have locked that directory, this one included.
    pub run: u64,
    /// Drawn at random for this run.
    pub nonce: u64,
}

impl Session {
    /// A session with these fields.
    pub fn new(identity: u64, run: u64, nonce: u64) -> Self {
        Self { identity, run, nonce }
    }
}

/// A host, as its agent describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Registration {
    /// Quantities as a cluster file writes them, such as `32Gi`.
    pub capacity: BTreeMap<String, String>,
    /// Its zone, rack and so on.
    pub labels: BTreeMap<String, String>,
    /// Where clients and peers reach its service.
    pub endpoint: Option<String>,
}

/// How one replica should be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Order {
    /// What to do about its data.
    pub goal: Goal,
    /// Changes whenever the replica joins or leaves its peers. A copy counts only if it began under the present stamp.
    pub stamp: u64,
    /// The partition's latest epoch.
    pub epoch: u64,
    /// Whether it should lead in that epoch.
    pub leads: bool,
    /// For a leader, the version of `peers`.
    pub roster: u64,
    /// The other replicas' endpoints, the leader first.
    pub peers: Vec<String>,
    /// What it may use, as in `cpu=0.5,disk=1024`.
    pub resources: String,
    /// The address of its host that it holds.
    pub address: Option<String>,
    /// For a leader, whether too few replicas are in sync for it to take writes.
    pub is_read_only: bool,
    /// To record, if this replica is one of the members.
    pub membership: Option<Arc<Membership>>,
}

/// The replicas of a partition that have every write, or are on their way to that. Each of them records it, so that
/// a manager which has lost its store can learn who may lead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Membership {
    /// The store of which its version is a [`Revision`].
    pub store: u64,
    /// Grows with every change to the rest.
    pub version: u64,
    /// The partition's latest epoch.
    pub epoch: u64,
    /// In order of host.
    pub members: Vec<Member>,
}

/// One replica of a [`Membership`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its host.
    pub host: CompactString,
    /// Whether it has every write that was acknowledged.
    pub is_in_sync: bool,
    /// A record with an older membership than this is of another copy on the same host.
    pub joined: u64,
}

/// What an agent should do about a replica's data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// Start nothing, and end nothing.
    #[default]
    Keep,
    /// Take the replica to exist.
    Adopt,
    /// Make it, or if it is made, catch up.
    Add,
    /// Catch up.
    Sync,
    /// Remove it.
    Drop,
}

/// How one replica is.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// What the agent has stored of it.
    pub record: Record,
    /// The stamp of the order in force, or 0.
    pub stamp: u64,
    /// Whether the service says that it has failed.
    pub is_failed: bool,
    /// Whether the service says that it has restarted, and it has not caught up or led since.
    pub has_restarted: bool,
    /// The verb that keeps failing.
    pub failure: Option<Failure>,
    /// What it is measured to use, smoothed.
    pub usage: BTreeMap<String, f64>,
}

/// What an agent stores of a replica.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// How much of it exists.
    pub data: Data,
    /// The stamp under which its last `add` or `sync` to succeed began. It is 0 only if the replica was never whole.
    pub caught_up: u64,
    /// The last epoch in which it began to lead.
    pub epoch: u64,
    /// How that leadership stands.
    pub role: Role,
    /// The version of the peers that it has been told, as a leader.
    pub roster: u64,
    /// The resources that it was last given.
    pub resources: String,
    /// The address that it was given.
    pub address: Option<String>,
    /// The last epoch in which it was a member and was not to lead. It leads only in a later one.
    #[serde(default)]
    pub followed: u64,
    /// The last that it was a member of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub membership: Option<Arc<Membership>>,
}

impl Record {
    /// The version of its membership, or 0.
    pub fn version(&self) -> u64 {
        self.membership.as_ref().map_or(0, |membership| membership.version)
    }

    /// The highest epoch that it knows of.
    pub fn latest_epoch(&self) -> u64 {
        self.epoch.max(self.followed)
    }
}

/// How much of a replica exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Data {
    /// Nothing.
    #[default]
    Absent,
    /// An `add` or a `drop` has begun, and not succeeded.
    Partial,
    /// All.
    Held,
}

/// How a replica's leadership stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It surely doesn't lead.
    #[default]
    Follower,
    /// Its `lead` has begun, and not succeeded.
    Rising,
    /// It leads.
    Leader,
    /// It has given up, and its `follow` has not succeeded.
    Resigning,
}

/// A verb that has failed, one or more times in a row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// The verb.
    pub verb: Verb,
    /// How many times.
    pub count: u32,
    /// The last time's error, or its hook's last lines.
    pub message: String,
}

impl Failure {
    /// After so many in a row, a verb is not expected to succeed, though it is still tried.
    pub(crate) const MOST: u32 = 3;
    /// A failure with these fields.
    pub fn new(verb: Verb, count: u32, message: String) -> Self {
        Self { verb, count, message }
    }
}

/// What a service is asked to do with a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verb {
    /// Make it, and return when it is ready to serve.
    Add,
    /// It was away: catch up.
    Sync,
    /// Start leading in an epoch.
    Lead,
    /// Stop leading.
    Follow,
    /// To a leader: its peers have changed.
    Peers,
    /// Take new resources.
    Resize,
    /// Remove it.
    Drop,
}

impl Verb {
    /// Every verb.
    pub const ALL: &[Self] = &[Self::Add, Self::Sync, Self::Lead, Self::Follow, Self::Peers, Self::Resize, Self::Drop];

    /// The word that a hook is given.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Sync => "sync",
            Self::Lead => "lead",
            Self::Follow => "follow",
            Self::Peers => "peers",
            Self::Resize => "resize",
            Self::Drop => "drop",
        }
    }

    /// Whether it copies data, and so may take hours.
    pub fn copies(self) -> bool {
        matches!(self, Self::Add | Self::Sync)
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
