//! One host: what is intended for it, what is known of it, and the link to its agent.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use trimtab_core::HostState;

use super::now::Now;
use crate::outbox::Outbox;
use crate::wire::{Order, Registration, Report, Session};
use crate::{Key, Moment};

pub(super) type HostName = CompactString;
pub(super) type Hosts = BTreeMap<HostName, Host>;

/// What is stored of a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct HostRecord {
    pub intent: Intent,
    pub presence: Presence,
    /// The last agent to have run it.
    pub session: Option<Session>,
    pub registration: Registration,
    /// The [`Session::identity`] that it had when the snapshot that was restored was taken, if that says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_identity: Option<u64>,
}

impl HostRecord {
    /// That of a host that is not in the cluster: no longer, or not yet.
    pub fn removed() -> Self {
        Self { presence: Presence::Removed, ..Self::default() }
    }

    /// If so, its agent can't say what the host has been given since the snapshot.
    pub fn has_other_state_than_snapshot(&self) -> bool {
        self.session.zip(self.snapshot_identity).is_some_and(|(session, identity)| session.identity != identity)
    }
}

/// What operators want of a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent {
    #[default]
    Active,
    Ready,
    Provisioned,
    Cordoned,
    Retiring,
    Draining,
}

impl Intent {
    const STATES: [(Self, HostState); 6] = [
        (Self::Active, HostState::Active),
        (Self::Ready, HostState::Ready),
        (Self::Provisioned, HostState::Provisioned),
        (Self::Cordoned, HostState::Cordoned),
        (Self::Retiring, HostState::Retiring),
        (Self::Draining, HostState::Draining),
    ];

    /// `None` for the states that are observed, not intended.
    pub fn of(state: HostState) -> Option<Self> {
        Self::STATES.into_iter().find(|&(_, known)| known == state).map(|(intent, _)| intent)
    }

    pub fn state(self) -> HostState {
        Self::STATES[self as usize].1
    }
}

/// The last verdict on a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Presence {
    /// A file names it, and no agent has come yet.
    #[default]
    Expected,
    Online,
    Offline,
    Down,
    /// It is kept only to tell its agent so.
    Removed,
}

#[derive(Debug)]
pub(super) struct Host {
    pub record: HostRecord,
    pub link: Option<Link>,
    /// When this manager last renewed its lease.
    pub heard: Option<Moment>,
    /// By then every lease that it was ever given has run out.
    pub leased_until: Moment,
    /// When it got its present verdict, or this manager started.
    pub since: Moment,
    pub is_leaving: bool,
    /// The partitions that have a replica on it.
    pub partitions: BTreeSet<Key>,
    /// The replicas that it holds of partitions that nobody has declared. They are left alone.
    pub orphans: BTreeMap<Key, Report>,
}

/// This manager's pairing with one run of an agent.
#[derive(Debug)]
pub(super) struct Link {
    pub number: u64,
    pub session: Session,
    pub connection: u64,
    /// That of the last heartbeat to renew the lease.
    pub sent: Option<Moment>,
    pub reports_taken: u64,
    /// There are none until the agent has said what it holds.
    pub orders: Option<Outbox<Order>>,
    pub is_idle: bool,
    /// Whether orders have gone out since it last spoke. More wait until it does, since each answer repeats them all.
    pub is_awaited: bool,
}

impl Host {
    pub fn new(record: HostRecord, now: Now, leased_until: Moment) -> Self {
        let (partitions, orphans) = Default::default();
        Self {
            record,
            link: None,
            heard: None,
            leased_until,
            since: now.moment,
            is_leaving: false,
            partitions,
            orphans,
        }
    }

    /// A copy that is enough to plan with.
    pub fn outline(&self) -> Self {
        let (partitions, orphans) = Default::default();
        Self { record: self.record.clone(), link: None, partitions, orphans, ..*self }
    }

    /// Whether it is taken to be running. After a restart that is so until the grace is over.
    pub fn is_online(&self) -> bool {
        self.record.presence == Presence::Online
    }

    pub fn is_down(&self) -> bool {
        self.record.presence == Presence::Down
    }

    pub fn is_removed(&self) -> bool {
        self.record.presence == Presence::Removed
    }

    pub fn endpoint(&self) -> Option<&String> {
        self.record.registration.endpoint.as_ref()
    }

    /// Whether it has taken every order, and has no verb left to run.
    pub fn is_settled(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.is_idle && link.orders.as_ref().is_some_and(Outbox::is_delivered))
    }

    /// As a plan sees it.
    pub fn state(&self) -> HostState {
        match self.record.presence {
            Presence::Online if !self.is_leaving => self.record.intent.state(),
            Presence::Down | Presence::Removed => HostState::Down,
            _ => HostState::Offline,
        }
    }
}
