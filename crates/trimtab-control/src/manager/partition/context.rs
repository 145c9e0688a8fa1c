//! What passes between a partition and the rest of the manager.

use trimtab_status::Event;

use crate::manager::config::Config;
use crate::manager::host::{Host, HostName, Hosts};
use crate::manager::spec::Spec;
use crate::manager::store::Store;
use crate::{Key, Moment};

/// What a partition knows of all else, and what it has to tell.
pub(in crate::manager) struct Context<'a> {
    pub key: &'a Key,
    pub now: Moment,
    /// Milliseconds since 1970.
    pub wall_ms: u64,
    pub config: &'a Config,
    pub spec: &'a Spec,
    pub hosts: &'a Hosts,
    pub store: &'a mut Store,
    pub grace_ends: Moment,
    /// Whether a leader that works may be given up.
    pub handovers: Permission,
    /// Whether agents hold partitions of its workload that are not declared.
    pub is_outgrown: bool,
    pub signals: Signals,
}

#[derive(Default)]
pub(in crate::manager) struct Signals {
    pub events: Vec<Event>,
    /// Something has happened that no plan foresaw.
    pub invalidates_plan: bool,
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

impl Context<'_> {
    pub(super) fn host_is(&self, name: &str, test: impl FnOnce(&Host) -> bool) -> bool {
        self.hosts.get(name).is_some_and(test)
    }

    /// Whether a host has missed no heartbeats. One that has may be dead, with its lease yet to run out.
    pub(super) fn is_sure(&self, name: &str) -> bool {
        let is_recent = |heard| self.now <= heard + self.config.doubt();
        self.host_is(name, |host| host.is_online() && !host.is_leaving && host.heard.is_some_and(is_recent))
    }

    /// Whether the time has come. If not, the partition is looked at again then.
    pub(super) fn has_reached(&mut self, at: Moment) -> bool {
        if self.now < at {
            self.signals.wake_at = Some(self.signals.wake_at.map_or(at, |earlier| earlier.min(at)));
        }
        self.now >= at
    }

    pub(super) fn tell(&mut self, kind: &str, host: &str, message: String) {
        let event = Event::new(kind, format!("{} {message}", self.key)).on(host);
        self.signals.events.push(Event { workload: Some(self.key.workload().into()), ..event });
    }
}

/// Whether a partition may give up a leader that works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::manager) enum Permission {
    Granted,
    AfterTrial,
    Stopped,
}
