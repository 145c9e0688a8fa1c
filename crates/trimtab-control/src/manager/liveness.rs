//! Verdicts on silent hosts.

use trimtab_status::Event;

use super::Manager;
use super::config::with_clock_margin;
use super::host::{Host, HostName, Presence};
use super::store::Entry;

/// When more than this share of the hosts is silent, the fault is more likely the network's than theirs.
const MOST_SILENT: f64 = 0.3;

impl Manager {
    pub(super) fn tick(&mut self) {
        let now = self.now.moment;
        let was_frozen = now > std::mem::replace(&mut self.last_tick, now) + self.config.lease / 2;
        if was_frozen || !self.is_confirmed() {
            self.patient_until = self.patient_until.max(now + with_clock_margin(self.config.lease));
        }
        if now >= self.grace_ends {
            self.store.shorten_leases(self.config.lease);
        }
        self.find_outgrown_workloads();
        while self.timers.first().is_some_and(|&(at, _)| at <= now) {
            self.pending.partitions.extend(self.timers.pop_first().map(|(_, key)| key));
        }
        if self.is_braked() {
            self.braked_at = now;
        }
        let verdicts = self.hosts.iter().filter_map(|(name, host)| Some((name.clone(), self.verdict_on(name, host)?)));
        for (name, verdict) in verdicts.collect::<Vec<_>>() {
            self.judge(&name, verdict);
        }
    }

    fn verdict_on(&self, name: &str, host: &Host) -> Option<Presence> {
        let now = self.now.moment;
        let is_silent = now >= self.patient_until && now >= host.leased_until;
        // Hosts come back from a wide outage one by one, so the wait for the last of them starts anew.
        let is_overdue = now - host.since.max(self.braked_at) >= self.config.down_after && now > self.braked_at;
        match host.record.presence {
            Presence::Online if is_silent || self.has_left(name, host) => Some(Presence::Offline),
            Presence::Offline if is_silent && is_overdue => Some(Presence::Down),
            _ => None,
        }
    }

    /// Whether its agent is shutting down, and has confirmed that it leads nothing.
    fn has_left(&self, name: &str, host: &Host) -> bool {
        let mut partitions = host.partitions.iter().filter_map(|key| self.partitions.get(key));
        host.is_leaving && !partitions.any(|partition| partition.may_be_led_by(name))
    }

    /// Whether so many hosts are silent that only an operator may declare one lost.
    pub(super) fn is_braked(&self) -> bool {
        let hosts =
            self.hosts.values().filter(|host| !matches!(host.record.presence, Presence::Expected | Presence::Removed));
        let is_silent = |host: &&Host| {
            !host.is_online() || host.heard.is_none_or(|heard| self.now.moment > heard + self.config.doubt())
        };
        let silent = hosts.clone().filter(is_silent).count();
        silent > 1 && silent as f64 > MOST_SILENT * hosts.count() as f64
    }

    pub(super) fn judge(&mut self, name: &HostName, verdict: Presence) {
        let Some(host) = self.hosts.get_mut(name) else { return };
        let was = std::mem::replace(&mut host.record.presence, verdict);
        host.since = self.now.moment;
        self.store.put(Entry::Host(name), &host.record);
        let (kind, message) = match (was, verdict) {
            (Presence::Expected | Presence::Removed, _) => ("joined", "has joined"),
            (_, Presence::Online) => ("online", "is back"),
            (_, Presence::Offline) if host.is_leaving => ("offline", "is offline: its agent has shut down"),
            (_, Presence::Offline) => ("offline", "is offline: its lease has run out"),
            _ => ("lost", "is down: its replicas will be made anew elsewhere"),
        };
        self.note(Event::new(kind, format!("{name} {message}")).on(name));
        match (was, verdict) {
            (Presence::Online, Presence::Offline) | (Presence::Offline, Presence::Online) => self.execution.interrupt(),
            _ => self.execution.invalidate(),
        }
        self.touch_host(name);
    }

    pub(super) fn touch_host(&mut self, name: &str) {
        self.pending.partitions.extend(self.hosts.get(name).into_iter().flat_map(|host| &host.partitions).cloned());
    }
}
