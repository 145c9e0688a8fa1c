//! What a shell gives an agent, and what it gets back.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Key;
use crate::wire::{Heartbeat, Record, Registration, Verb};

/// What an agent is, and how it behaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The name of its host.
    pub host: String,
    /// What the host has.
    pub registration: Registration,
    /// Whether leaders go on when the lease runs out. Only for services that fence by epoch.
    pub keep_leading: bool,
    /// The time limit of `add` and `sync`.
    pub copy_limit: Duration,
    /// The time limit of the other verbs.
    pub verb_limit: Duration,
}

impl Config {
    /// A host with nothing listed, a day for a copy, and 30 seconds for any other verb.
    pub fn new(host: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            registration: Registration::default(),
            keep_leading: false,
            copy_limit: Duration::from_secs(24 * 60 * 60),
            verb_limit: Duration::from_secs(30),
        }
    }
}

/// A verb to run, and what the service is told with it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The partition.
    pub key: Key,
    /// The verb.
    pub verb: Verb,
    /// For `lead`, `follow` and `peers`, that of the leadership. Otherwise the partition's latest.
    pub epoch: u64,
    /// The other replicas' endpoints, the leader first. Empty for a new partition.
    pub peers: Vec<String>,
    /// What the replica may use, as in `cpu=0.5,disk=1024`.
    pub resources: String,
    /// The address of the host that it holds.
    pub address: Option<String>,
    /// For `lead` and `peers`, whether enough replicas are in sync for the leader to take writes.
    pub may_write: bool,
}

/// What the shell must do, in the order of the fields.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Effects {
    /// To store, all or none. `None` deletes.
    pub records: BTreeMap<Key, Option<Record>>,
    /// The leaderships that the lease covers no longer. A `follow` is on its way for each.
    pub resigned: Vec<Key>,
    /// The partitions whose running verb is to be ended. [`finished`](super::Agent::finished) is still owed, once it really has.
    pub cancelled: Vec<Key>,
    /// To run. Each is owed one [`finished`](super::Agent::finished).
    pub calls: Vec<Call>,
    /// To send. It may take the place of any that is not sent yet.
    pub heartbeat: Option<Heartbeat>,
}
