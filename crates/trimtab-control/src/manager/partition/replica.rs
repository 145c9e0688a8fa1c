//! One replica: what is intended for it, which is stored, and what is observed of it, which is not.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Moment;
use crate::manager::host::HostName;
use crate::manager::spec::Size;
use crate::wire::{Data, Failure, Membership, Role};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::manager) struct Replica {
    pub host: HostName,
    pub phase: Phase,
    /// Whether the leader is to have it among its peers.
    pub is_peer: bool,
    /// Whether it has every write that was acknowledged.
    pub is_whole: bool,
    /// Renewed whenever it must catch up, or joins or leaves the peers.
    pub stamp: u64,
    /// Its stamp when it last joined the peers without every write, or 0.
    #[serde(default)]
    pub joined: u64,
    /// The serial number up to which it had every write, if it has no longer. It ranks the copies that are behind.
    #[serde(default)]
    pub whole_until: u64,
    /// When its running step began, in milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_began_ms: Option<u64>,
    pub size: Size,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// The step that brought it, until that is over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arrival: Option<Box<Arrival>>,
    /// The size that it had, until it is known to have the new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resized_from: Option<Size>,
    #[serde(skip)]
    pub seen: Seen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::manager) struct Arrival {
    /// The host whose replica goes once this one is ready.
    pub replaces: Option<HostName>,
    pub why: HostName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::manager) enum Phase {
    /// An operator says that it exists, and its agent has yet to take that in.
    Adopting,
    /// It is being made empty, for a new partition.
    Founding,
    /// It is being copied.
    Adding,
    /// It exists, and has to catch up.
    Syncing,
    Live,
    /// Its agent runs and doesn't have it, perhaps because it was started on the wrong state directory.
    Missing,
    /// It exists, and is not wanted or not known. It is left alone until a plan has a use for it or for its room.
    Dormant,
    /// It was never finished, and is being removed.
    Abandoned,
    Dropping,
}

impl Phase {
    pub fn is_arriving(self) -> bool {
        matches!(self, Self::Founding | Self::Adding)
    }

    pub fn is_leaving(self) -> bool {
        matches!(self, Self::Abandoned | Self::Dropping)
    }

    /// Whether its agent has been known to hold it, and is meant to still.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Syncing | Self::Live | Self::Dormant)
    }

    pub fn is_active(self) -> bool {
        !self.is_leaving() && self != Self::Dormant
    }
}

/// What is observed of a replica. Agents say it again to each manager, so none of it is stored.
#[derive(Clone, Debug, Default)]
pub(in crate::manager) struct Seen {
    /// The last epoch in which it led.
    pub epoch: u64,
    /// The version of the peers that it has been told, as a leader.
    pub roster: u64,
    pub role: Option<Role>,
    pub data: Option<Data>,
    /// The version of the membership that it has recorded, and during a recovery that membership.
    pub version: u64,
    pub membership: Option<Arc<Membership>>,
    pub has_restarted: bool,
    pub failed_since: Option<Moment>,
    pub failure: Option<Box<Failure>>,
    /// What it is measured to use, as plans have been given it.
    pub usage: BTreeMap<String, f64>,
    pub rests_until: Moment,
    /// A hash of the last order that its agent was sent.
    pub order: Option<u64>,
}

impl Replica {
    pub fn new(host: HostName, phase: Phase, size: Size) -> Self {
        let (address, arrival, seen) = Default::default();
        Self {
            host,
            phase,
            is_peer: false,
            is_whole: false,
            stamp: 0,
            joined: 0,
            whole_until: 0,
            step_began_ms: None,
            size,
            address,
            arrival,
            resized_from: None,
            seen,
        }
    }

    /// Whether it has every write, or is on its way to that.
    pub fn is_member(&self) -> bool {
        self.is_peer || self.is_whole
    }

    pub fn is_resizing(&self) -> bool {
        self.resized_from.is_some()
    }
}
