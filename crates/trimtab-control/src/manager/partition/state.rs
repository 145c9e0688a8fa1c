//! What is known of a partition.

use serde::{Deserialize, Serialize};

use super::replica::Replica;
use crate::Moment;
use crate::manager::host::HostName;
use crate::manager::spec::Desired;
use crate::wire::Verb;

/// All but the fields that are skipped is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::manager) struct Partition {
    /// The one that should lead comes first.
    pub replicas: Vec<Replica>,
    /// Whether it has had a replica since it was last deleted. If so, a new one must be a copy.
    pub has_data: bool,
    /// The largest epoch that it is known to have had.
    pub epoch: u64,
    /// The latest, even if it is over.
    pub leadership: Option<Leadership>,
    /// The stamp of the last change to the leader's peers.
    pub roster: u64,
    /// That of its [`Membership`](crate::wire::Membership), or 0 before the first.
    #[serde(default)]
    pub version: u64,
    /// Whether fewer replicas are in sync than its workload asks for.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_read_only: bool,
    /// Whether its data came from before this store, so that a copy from another store is only an older one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inherited: bool,
    /// The host that a step is handing the lead to.
    #[serde(rename = "heir", default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<HostName>,
    #[serde(skip)]
    pub desired: Desired,
    #[serde(skip)]
    pub bars: Vec<Bar>,
    /// Since when a replica could have led, had the first not been awaited.
    #[serde(skip)]
    pub(super) waiting_since: Option<Moment>,
    /// Until then a handover, or its first `lead`, is no outage.
    #[serde(skip)]
    pub(super) leader_due: Moment,
    /// Whether a `lead` has failed since one last succeeded.
    #[serde(skip)]
    pub(super) has_lead_failed: bool,
    /// Whether it waits for its members to bear out what the store says of it.
    #[serde(skip)]
    pub(super) is_unconfirmed: bool,
    /// Whether its recovery waits because agents hold partitions of its workload that are not declared.
    #[serde(skip)]
    pub is_outgrown: bool,
    #[serde(skip)]
    pub health: Health,
    #[serde(skip)]
    pub published: Published,
}

/// What the store, the routes and the throttle were last told of a partition.
#[derive(Clone, Debug, Default)]
pub(in crate::manager) struct Published {
    pub record: u64,
    pub route: u64,
    pub membership: u64,
    pub health: Health,
    pub copies: Copies,
    pub is_busy: bool,
    pub is_electing: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::manager) struct Leadership {
    pub host: HostName,
    pub epoch: u64,
    pub tenure: Tenure,
    /// Once it is revoked, by when its lease has run out. Later renewals of the host's lease come with the order to
    /// follow, and so don't count.
    #[serde(skip)]
    pub ends_by: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum Tenure {
    /// The partition is being [recovered](super::recovery). The manager of another store may have named a leader.
    Unknown,
    Granted,
    /// Its `lead` has succeeded.
    Confirmed,
    Revoked,
    Over,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::manager) struct Health {
    /// It has never been served, and nothing is known to be in its way. None of the rest is then so.
    pub is_creating: bool,
    /// It has no live replica, or no leader where it needs one.
    pub is_unavailable: bool,
    pub is_leaderless: bool,
    pub is_under_replicated: bool,
    pub is_lost: bool,
    pub is_read_only: bool,
    /// It is without a leader since a `lead` failed, or keeps off a host on which that did.
    pub fails_to_lead: bool,
}

/// A host that the partition keeps off for a while.
#[derive(Clone, Debug)]
pub(in crate::manager) struct Bar {
    pub host: HostName,
    pub cause: Cause,
    /// When it may be tried again, unless that time has come.
    pub until: Option<Moment>,
    pub(super) strikes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::manager) enum Cause {
    Failing(Verb),
    /// Its check has reported it as failed for as long as a host may be away.
    Failed,
    Cancelled,
}

/// The copies under way: each one's target, and the host that it takes the place of.
pub(in crate::manager) type Copies = Vec<(HostName, Option<HostName>)>;
