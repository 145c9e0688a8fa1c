//! Learns from agents which replicas have every write, when the store doesn't know: after a restore, or when the
//! first sign of a partition is a replica that nobody ordered.
//!
//! A replica comes to have every write only after one that has them has recorded it as a member. So each membership is
//! known to a member of the one before it. Take the latest that any agent reports: if all of its members report too,
//! and none knows of a later one, then no write was acknowledged without those that it has as in sync.

use std::sync::Arc;

use super::{Context, Leadership, Partition, Phase, Replica, Tenure};
use crate::Moment;
use crate::manager::host::{Host, HostName, Hosts, Presence};
use crate::wire::{Data, Member, Membership};

/// Why a partition has no copy in service that is known to have every write.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::manager) struct Shortfall {
    /// The hosts that may have one, and whose agents are silent.
    pub silent: Vec<HostName>,
    /// Those on which it has failed.
    pub failed: Vec<HostName>,
    /// Those whose agents run, and don't have it.
    pub missing: Vec<HostName>,
}

impl Shortfall {
    /// Whether waiting alone would never end it.
    pub fn is_loss(&self) -> bool {
        self.silent.is_empty() && self.failed.is_empty()
    }

    pub fn hosts(&self) -> impl Iterator<Item = &HostName> {
        self.silent.iter().chain(&self.failed).chain(&self.missing)
    }

    fn unless_empty(self) -> Result<(), Self> {
        if self.hosts().next().is_none() { Ok(()) } else { Err(self) }
    }
}

impl Partition {
    pub fn is_recovering(&self) -> bool {
        self.tenure() == Tenure::Unknown
    }

    /// Serves nothing until agents have settled it. A leader that another manager named may go on until `leases_end`.
    pub fn begin_recovery(&mut self, leases_end: Moment) {
        if self.desired.is_led || self.desired.keeps_data() {
            let (host, ends_by) = (HostName::default(), leases_end);
            self.leadership = Some(Leadership { host, epoch: 0, tenure: Tenure::Unknown, ends_by });
            self.successor = None;
            self.replicas.iter_mut().for_each(|replica| replica.seen.data = None);
        }
    }

    /// Whether agents are still being given time to report, and leaders to step down.
    pub fn is_within_grace(&self, now: Moment) -> bool {
        self.leadership.as_ref().is_some_and(|it| it.tenure == Tenure::Unknown && now < it.ends_by)
    }

    /// Why its writes are out of reach, if they are.
    pub fn shortfall(&self, hosts: &Hosts) -> Option<Shortfall> {
        if !self.desired.keeps_data() {
            return None;
        }
        if self.is_recovering() {
            return self.hosts_in_sync(hosts).err();
        }
        let mut shortfall = Shortfall::default();
        for replica in self.replicas.iter().filter(|replica| replica.is_whole) {
            let list = match replica.phase {
                _ if self.is_usable(replica, hosts) => return None,
                Phase::Missing => &mut shortfall.missing,
                _ if hosts.get(&replica.host).is_some_and(Host::is_online) => &mut shortfall.failed,
                _ => &mut shortfall.silent,
            };
            list.push(replica.host.clone());
        }
        self.has_data.then_some(shortfall)
    }

    /// Whether no agent has a copy with every write, as far as is known.
    pub fn is_lost(&self, hosts: &Hosts) -> bool {
        self.shortfall(hosts).is_some_and(|shortfall| shortfall.is_loss())
    }

    /// Ends the recovery, if it can be.
    pub(super) fn recover(&mut self, context: &mut Context) {
        let ends_by = self.leadership.as_ref().map_or(context.now, |leadership| leadership.ends_by);
        self.is_outgrown = context.is_outgrown && self.desired.keeps_data();
        if !context.has_reached(ends_by) {
            return;
        }
        let in_sync = match self.desired.keeps_data() {
            true => self.hosts_in_sync(context.hosts).ok(),
            false => Some(self.replicas.iter().filter(|it| it.is_whole).map(|it| it.host.clone()).collect()),
        };
        match in_sync {
            Some(in_sync) => self.go_on_from(&in_sync, context),
            // A host with no replica of it may be what it waits for, and that host's report doesn't come here.
            None => _ = context.has_reached(context.now + context.config.doubt()),
        }
    }

    /// Takes the copies on these hosts to have every write. All others must catch up.
    pub(super) fn go_on_from(&mut self, in_sync: &[HostName], context: &mut Context) {
        for index in 0..self.replicas.len() {
            let replica = &mut self.replicas[index];
            if !in_sync.contains(&replica.host) {
                self.exclude(index, context);
            } else if replica.phase != Phase::Missing {
                (replica.phase, replica.is_whole, replica.joined) = (Phase::Live, true, 0);
                self.restamp(index, context);
            }
        }
        self.has_data = !in_sync.is_empty();
        if self.is_recovering() {
            (self.is_inherited, self.is_outgrown) = (self.is_inherited || self.has_data, false);
            let whole = self.replicas.iter().rev().filter(|replica| replica.is_whole);
            let last = whole.max_by_key(|replica| replica.seen.epoch).filter(|_| self.desired.is_led);
            let over = |host| Leadership { host, epoch: self.epoch, tenure: Tenure::Over, ends_by: context.now };
            self.leadership = last.map(|last| over(last.host.clone()));
        }
        self.replicas.iter_mut().for_each(|replica| replica.seen.membership = None);
        context.signals.invalidates_plan = true;
    }

    fn latest_membership(&self) -> Option<&Arc<Membership>> {
        self.replicas.iter().filter_map(|replica| replica.seen.membership.as_ref()).max_by_key(|it| it.version)
    }

    /// The hosts whose copies have every write. There are none if nothing was ever written.
    fn hosts_in_sync(&self, hosts: &Hosts) -> Result<Vec<HostName>, Shortfall> {
        if self.is_outgrown {
            return Err(Shortfall::default());
        }
        let Some(latest) = self.latest_membership() else { return self.hosts_as_listed(hosts) };
        let has_reported =
            |member: &&Member| self.replica(&member.host).is_some_and(|it| it.seen.version >= member.joined.max(1));
        let mut shortfall = Shortfall::default();
        for Member { host, .. } in latest.members.iter().filter(|member| !has_reported(member)) {
            let has_answered = hosts.get(host).is_some_and(|host| host.heard.is_some() && host.is_online());
            if has_answered { &mut shortfall.missing } else { &mut shortfall.silent }.push(host.clone());
        }
        // A snapshot that shares no replica with it may be of a new start, after a deletion or a loss that was accepted.
        let is_member = |replica: &Replica| latest.members.iter().any(|member| member.host == replica.host);
        let listed = self.replicas.iter().filter(|replica| replica.is_whole);
        if !listed.clone().any(is_member) {
            let awaited = listed.filter(|replica| hosts.get(&replica.host).is_some_and(is_awaited));
            shortfall.silent.extend(awaited.map(|replica| replica.host.clone()));
        }
        shortfall.unless_empty()?;

        let holds = |member: &&Member| self.replica(&member.host).is_some_and(Replica::is_reported_held);
        let in_sync = latest.members.iter().filter(|member| member.is_in_sync).filter(holds);
        let in_sync: Vec<_> = in_sync.map(|member| member.host.clone()).collect();
        let has_led_since =
            self.desired.is_led && self.replicas.iter().any(|replica| replica.seen.epoch > latest.epoch);
        if in_sync.is_empty() || has_led_since { Err(Shortfall::default()) } else { Ok(in_sync) }
    }

    /// No agent has a membership. So every host must report, and each replica that is listed must still be there.
    fn hosts_as_listed(&self, hosts: &Hosts) -> Result<Vec<HostName>, Shortfall> {
        let is_listed = |name: &str| self.replica(name).is_some_and(|replica| replica.is_whole);
        let mut shortfall = Shortfall::default();
        for (name, host) in hosts {
            let matters = is_listed(name) || !self.has_data;
            let lacks_it = match self.has_data {
                true => is_listed(name) && !self.replica(name).is_some_and(Replica::is_reported_held),
                false => host.record.has_other_state_than_snapshot(),
            };
            if is_awaited(host) || (matters && host.is_down() && host.heard.is_none()) {
                shortfall.silent.push(name.clone());
            } else if lacks_it {
                shortfall.missing.push(name.clone());
            }
        }
        let held = self.replicas.iter().filter(|replica| replica.is_reported_held());
        if self.has_data && !self.replicas.iter().any(|replica| replica.is_whole) {
            return Err(Shortfall::default());
        }
        shortfall.unless_empty()?;
        // The last to lead has every write. Where there are no leaders, all that were listed do.
        let last = held.clone().rev().max_by_key(|replica| (replica.seen.epoch, replica.is_whole));
        let in_sync = held.filter(|replica| match self.desired.is_led {
            true => last.is_some_and(|last| last.host == replica.host),
            false => replica.is_whole,
        });
        Ok(in_sync.map(|replica| replica.host.clone()).collect())
    }
}

/// Whether a host has yet to report, and may still.
fn is_awaited(host: &Host) -> bool {
    host.heard.is_none() && matches!(host.record.presence, Presence::Online | Presence::Offline)
}

impl Replica {
    pub(super) fn is_reported_held(&self) -> bool {
        self.seen.data == Some(Data::Held)
    }
}
