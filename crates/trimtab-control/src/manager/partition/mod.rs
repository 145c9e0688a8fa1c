//! One partition's state machine: its replicas, its leadership, and the step that it is in the middle of.
//!
//! What keeps acknowledged writes safe is one rule. A replica is **whole** for as long as every leader has had it
//! among its peers, and only a whole replica may lead.

mod bars;
mod health;
mod leadership;
mod loss;
mod membership;
mod orders;
mod recovery;
mod replica;
mod reports;
mod steps;

use serde::{Deserialize, Serialize};

pub(super) use bars::{Bar, Cause};
pub(super) use health::Health;
pub(super) use leadership::{Leadership, Tenure};
pub(super) use recovery::Shortfall;
pub(super) use replica::{Arrival, Phase, Replica};
pub(super) use steps::Copies;

use super::handovers::Permission;
use super::host::Host;
use super::ledger::Ledger;
use super::spec::Terms;
use super::{Config, Event, HostName, Hosts};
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heir: Option<HostName>,
    #[serde(skip)]
    pub terms: Terms,
    #[serde(skip)]
    pub bars: Vec<Bar>,
    /// Since when a replica could have led, had the first not been awaited.
    #[serde(skip)]
    waiting_since: Option<Moment>,
    /// Until then a handover, or its first `lead`, is no outage.
    #[serde(skip)]
    leader_due: Moment,
    /// Whether a `lead` has failed since one last succeeded.
    #[serde(skip)]
    has_lead_failed: bool,
    /// Whether it waits for its members to bear out what the store says of it.
    #[serde(skip)]
    is_unconfirmed: bool,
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
pub(super) struct Published {
    pub record: u64,
    pub route: u64,
    pub membership: u64,
    pub health: Health,
    pub copies: Copies,
    pub is_busy: bool,
    pub is_electing: bool,
}

/// What a partition knows of all else, and what it has to tell.
pub(super) struct World<'a> {
    pub key: &'a Key,
    pub now: Moment,
    /// Milliseconds since 1970.
    pub wall_ms: u64,
    pub config: &'a Config,
    pub hosts: &'a Hosts,
    pub ledger: &'a mut Ledger,
    pub grace_ends: Moment,
    /// Whether a leader that works may be given up.
    pub handovers: Permission,
    /// Whether agents hold partitions of its workload that are not declared.
    pub is_outgrown: bool,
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
    /// It has given up a leader that works; or it would, and may not yet.
    pub hands_over: bool,
    pub awaits_handover: bool,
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

impl Partition {
    /// Comes out of the store, which holds no times.
    pub fn wake(&mut self, grace_ends: Moment) {
        self.leadership.iter_mut().for_each(|leadership| leadership.ends_by = grace_ends);
        self.published.membership = self.digest_of_membership();
        self.published.record = super::revision::digest(&super::ledger::encode(self));
    }

    /// Takes every step that what is known now calls for.
    pub fn revise(&mut self, world: &mut World) {
        self.review_bars(world);
        if self.is_recovering() {
            self.recover(world);
        }
        if !self.is_recovering() {
            self.carry_on(world);
        }
        self.date_steps(world);
        self.health = self.assess(world);
    }

    fn carry_on(&mut self, world: &mut World) {
        self.is_unconfirmed = !self.is_confirmed_by_agents(world);
        self.forget_missing(world);
        self.give_up_hopeless_steps(world);
        self.end_leadership_if_due(world);
        self.note_absences(world);
        if !self.is_unconfirmed {
            self.elect(world);
            self.note_restarts(world);
            self.update_peers(world);
            self.forget_missing(world);
            self.finish_steps(world);
        }
        self.has_data &= self.terms.guards_data() || !self.is_empty();
        self.count_in_sync(world);
        self.version_membership(world);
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

    /// Whether a replica can be reached, and works.
    fn is_usable(&self, replica: &Replica, hosts: &Hosts) -> bool {
        hosts.get(&replica.host).is_some_and(Host::is_online)
            && replica.phase != Phase::Missing
            && replica.seen.failed_since.is_none()
            && !(replica.phase == Phase::Syncing && self.is_barred_from(&replica.host))
    }

    pub fn is_serving(&self, replica: &Replica, hosts: &Hosts) -> bool {
        let is_in_doubt = self.is_recovering() && self.terms.keeps_data();
        replica.phase == Phase::Live && self.is_usable(replica, hosts) && !is_in_doubt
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
