//! One partition's state machine: its replicas, its leadership, and the step that it is in the middle of.
//!
//! What keeps acknowledged writes safe is one rule. A replica is **whole** for as long as every leader has had it
//! among its peers, and only a whole replica may lead.

mod leadership;
mod membership;
mod orders;
mod reports;
mod steps;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(super) use leadership::{Leadership, Tenure};
pub(super) use steps::Copies;

use super::host::Host;
use super::ledger::Ledger;
use super::spec::{Size, Terms};
use super::{Config, Event, HostName, Hosts};
use crate::wire::{Failure, Role};
use crate::{Key, Moment};

/// All but the fields that are skipped is stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Partition {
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
    /// The host that a step is handing the lead to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heir: Option<HostName>,
    #[serde(skip)]
    pub terms: Terms,
    #[serde(skip)]
    pub bars: Vec<Bar>,
    /// Since when a replica could have led, had the first not been awaited.
    #[serde(skip)]
    waiting_since: Option<Moment>,
    #[serde(skip)]
    pub published: Published,
}

/// What the store, the routes and the throttle were last told of a partition.
#[derive(Clone, Debug, Default)]
pub(super) struct Published {
    pub record: u64,
    pub route: u64,
    pub copies: Copies,
    pub is_busy: bool,
    pub is_electing: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replica {
    pub host: HostName,
    pub phase: Phase,
    /// Whether the leader is to have it among its peers.
    pub is_peer: bool,
    /// Whether it has every write that was acknowledged.
    pub is_whole: bool,
    /// Renewed whenever it must catch up, or joins or leaves the peers.
    pub stamp: u64,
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
pub(super) struct Arrival {
    /// The host whose replica goes once this one is ready.
    pub replaces: Option<HostName>,
    pub why: HostName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// An operator says that it exists, and its agent has yet to take that in.
    Adopting,
    /// It is being made empty, for a new partition.
    Founding,
    /// It is being copied.
    Adding,
    /// It exists, and has to catch up.
    Syncing,
    Live,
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
pub(super) struct Seen {
    /// The last epoch in which it led.
    pub epoch: u64,
    /// The version of the peers that it has been told, as a leader.
    pub roster: u64,
    pub role: Option<Role>,
    pub failed_since: Option<Moment>,
    pub failure: Option<Box<Failure>>,
    /// What it is measured to use, as plans have been given it.
    pub usage: BTreeMap<String, f64>,
    pub rests_until: Moment,
    /// A hash of the last order that its agent was sent.
    pub order: Option<u64>,
}

/// A host on which a partition has kept failing.
#[derive(Clone, Debug)]
pub(super) struct Bar {
    pub host: HostName,
    /// When it may be tried again, unless that time has come.
    pub until: Option<Moment>,
    pub strikes: u32,
}

/// What a partition knows of all else, and what it has to tell.
pub(super) struct World<'a> {
    pub key: &'a Key,
    pub now: Moment,
    pub config: &'a Config,
    pub hosts: &'a Hosts,
    pub ledger: &'a mut Ledger,
    pub grace_ends: Moment,
    pub news: News,
}

#[derive(Default)]
pub(super) struct News {
    pub events: Vec<Event>,
    /// Something has happened that no plan foresaw.
    pub upsets_plan: bool,
    /// The same, but it may pass.
    pub interrupts_plan: bool,
    /// A better plan may be possible, once the present one has run.
    pub invites_plan: bool,
    /// A replica's measured use has changed.
    pub has_new_use: bool,
    pub wake_at: Option<Moment>,
    /// The hosts that it no longer has a replica on.
    pub vacated: Vec<HostName>,
}

impl World<'_> {
    fn host_is(&self, name: &str, test: impl FnOnce(&Host) -> bool) -> bool {
        self.hosts.get(name).is_some_and(test)
    }

    /// Whether a host has missed no heartbeats. One that has may be dead, with its lease yet to run out.
    fn is_sure(&self, name: &str) -> bool {
        let is_recent = |heard| self.now <= heard + self.config.doubt();
        self.host_is(name, |host| host.is_online() && !host.is_leaving && host.heard.is_some_and(is_recent))
    }

    /// Whether the time has come. If not, the partition is looked at again then.
    fn has_reached(&mut self, at: Moment) -> bool {
        if self.now < at {
            self.news.wake_at = Some(self.news.wake_at.map_or(at, |earlier| earlier.min(at)));
        }
        self.now >= at
    }

    fn tell(&mut self, kind: &str, host: &str, message: String) {
        let event = Event::new(kind, format!("{} {message}", self.key)).on(host);
        self.news.events.push(Event { workload: Some(self.key.workload().into()), ..event });
    }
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
            size,
            address,
            arrival,
            resized_from: None,
            seen,
        }
    }

    pub fn is_resizing(&self) -> bool {
        self.resized_from.is_some()
    }
}

impl Partition {
    /// Comes out of the store, which holds no times.
    pub fn wake(&mut self, grace_ends: Moment) {
        self.leadership.iter_mut().for_each(|leadership| leadership.ends_by = grace_ends);
        self.published.record = super::revision::digest(&super::ledger::encode(self));
    }

    /// Takes every step that what is known now calls for.
    pub fn revise(&mut self, world: &mut World) {
        self.review_bars(world);
        self.give_up_hopeless_steps(world);
        self.end_leadership_if_due(world);
        self.note_absences(world);
        self.elect(world);
        self.update_peers(world);
        self.finish_steps(world);
        self.has_data &= self.terms.guards_data() || !self.is_empty();
    }

    /// Whether it has no replica but those that are leaving.
    pub fn is_empty(&self) -> bool {
        self.replicas.iter().all(|replica| replica.phase.is_leaving())
    }

    pub fn replica(&self, host: &str) -> Option<&Replica> {
        self.replicas.iter().find(|replica| replica.host == host)
    }

    fn position(&self, host: &str) -> Option<usize> {
        self.replicas.iter().position(|replica| replica.host == host)
    }

    pub fn is_barred_from(&self, host: &str) -> bool {
        self.bars.iter().any(|bar| bar.host == host && bar.until.is_some())
    }

    /// Whether a replica can be reached, and works.
    fn is_usable(&self, replica: &Replica, hosts: &Hosts) -> bool {
        hosts.get(&replica.host).is_some_and(Host::is_online)
            && replica.seen.failed_since.is_none()
            && !(replica.phase == Phase::Syncing && self.is_barred_from(&replica.host))
    }

    pub fn is_serving(&self, replica: &Replica, hosts: &Hosts) -> bool {
        replica.phase == Phase::Live && self.is_usable(replica, hosts)
    }

    /// Whether its data is gone, with nothing left to copy from.
    pub fn is_lost(&self) -> bool {
        let holds_data = |replica: &Replica| replica.phase.is_held() || replica.phase == Phase::Adopting;
        self.has_data && self.terms.wanted > 0 && !self.terms.restarts && !self.replicas.iter().any(holds_data)
    }

    /// Whether nothing is left to remember it for.
    pub fn is_finished(&self) -> bool {
        !self.terms.is_declared && self.replicas.is_empty() && self.tenure() == Tenure::Over
    }

    fn restamp(&mut self, index: usize, world: &mut World) {
        self.roster = world.ledger.serial();
        self.replicas[index].stamp = self.roster;
    }

    /// Forgets a replica.
    pub fn remove(&mut self, host: &str, world: &mut World) {
        let Some(index) = self.position(host) else { return };
        if self.replicas[index].is_peer {
            self.restamp(index, world);
        }
        world.news.vacated.push(self.replicas.remove(index).host);
        for arrival in self.replicas.iter_mut().filter_map(|replica| replica.arrival.as_mut()) {
            arrival.replaces.take_if(|old| old == host);
        }
    }
}
