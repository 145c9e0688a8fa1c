//! One leader at a time. A new one is named only once the old has confirmed `follow`, or its lease has surely run out.

use super::{Bar, Cause, Context, Leadership, Partition, Permission, Replica, Tenure};
use crate::manager::host::{HostName, Hosts};
use crate::wire::{Record, Role, Verb};

impl Partition {
    pub fn tenure(&self) -> Tenure {
        self.leadership.as_ref().map_or(Tenure::Over, |leadership| leadership.tenure)
    }

    /// The epoch of its latest leadership, or 0.
    pub fn granted_epoch(&self) -> u64 {
        self.leadership.as_ref().map_or(0, |leadership| leadership.epoch)
    }

    /// The host that is ordered to lead.
    pub fn leader(&self) -> Option<&HostName> {
        let current = self.leadership.as_ref().filter(|it| matches!(it.tenure, Tenure::Granted | Tenure::Confirmed));
        current.map(|leadership| &leadership.host)
    }

    /// The replica whose `lead` has succeeded.
    pub fn confirmed_leader(&self) -> Option<&Replica> {
        self.replica(self.leader().filter(|_| self.tenure() == Tenure::Confirmed)?)
    }

    pub fn is_electing(&self, hosts: &Hosts) -> bool {
        let has_candidate = || self.has_live_replica(hosts);
        self.desired.is_led && self.tenure() != Tenure::Confirmed && has_candidate()
    }

    pub fn may_be_led_by(&self, host: &str) -> bool {
        self.leadership
            .as_ref()
            .is_some_and(|it| it.host == host && !matches!(it.tenure, Tenure::Over | Tenure::Unknown))
    }

    pub(super) fn observe_role(&mut self, host: &str, record: &Record, context: &mut Context) {
        if self.replica(host).is_some() && context.store.is_credible(record.latest_epoch()) {
            self.epoch = self.epoch.max(record.latest_epoch());
        }
        // Its agent has followed another in this epoch, and so refuses it.
        let epoch = self.granted_epoch();
        if self.leader().is_some_and(|leader| leader == host) && record.epoch < epoch && record.followed == epoch {
            self.revoke(context);
        }
        let Some(leadership) = self.leadership.as_mut().filter(|it| it.host == host && it.epoch == record.epoch) else {
            return;
        };
        match (leadership.tenure, record.role) {
            (Tenure::Unknown | Tenure::Over, _) => {}
            (_, Role::Follower) => leadership.tenure = Tenure::Over,
            (Tenure::Granted, Role::Leader) => {
                (leadership.tenure, self.has_lead_failed) = (Tenure::Confirmed, false);
                let is_disproved = |bar: &mut Bar| bar.host == host && bar.cause == Cause::Failing(Verb::Lead);
                context.signals.invalidates_plan |= self.bars.extract_if(.., is_disproved).count() > 0;
            }
            (_, Role::Resigning) => self.revoke(context),
            _ => {}
        }
    }

    /// An agent that has the order to follow, and doesn't lead, never will in that epoch.
    pub(super) fn observe_obedience(&mut self, host: &str, stamp: u64, role: Role) {
        let has_order = self.replica(host).is_some_and(|replica| replica.stamp == stamp);
        if let Some(leadership) = self.leadership.as_mut().filter(|it| it.host == host && it.tenure == Tenure::Revoked)
            && has_order
            && role == Role::Follower
        {
            leadership.tenure = Tenure::Over;
        }
    }

    fn revoke(&mut self, context: &mut Context) {
        let Some(host) = self.leader().cloned() else { return };
        let ends_by = context.hosts.get(&host).map_or(context.grace_ends, |host| host.leased_until);
        self.leadership.iter_mut().for_each(|it| (it.tenure, it.ends_by) = (Tenure::Revoked, ends_by));
        if let Some(index) = self.position(&host) {
            self.restamp(index, context);
        }
    }

    pub(super) fn end_leadership_if_due(&mut self, context: &mut Context) {
        if let Some(host) = self.leader() {
            let is_fit = self.replica(host).is_some_and(|replica| self.is_serving(replica, context.hosts))
                && context.host_is(host, |host| !host.is_leaving)
                && !self.holds_up_its_successor(host)
                && self.leadership.as_ref().is_some_and(|leadership| leadership.epoch == self.epoch);
            let better = self.best_candidate(context).filter(|better| better.host != *host);
            let yields = better.is_some_and(|better| {
                self.successor.as_ref() == Some(&better.host)
                    || (self.is_barred_from(host) && !self.is_barred_from(&better.host))
            });
            let works = self.tenure() == Tenure::Confirmed;
            if !is_fit || !self.desired.is_led || (yields && !works) {
                self.revoke(context);
            } else if yields {
                self.hand_over(context);
            }
        }
        if let Some(last) = self.leadership.as_mut().filter(|last| last.tenure == Tenure::Revoked)
            && context.has_reached(last.ends_by)
        {
            last.tenure = Tenure::Over;
        }
    }

    /// Gives up a leader that works, if its workload's handovers may go on.
    fn hand_over(&mut self, context: &mut Context) {
        if context.handovers == Permission::Granted && self.is_confirmed_by_agents(context) {
            self.revoke(context);
            (self.leader_due, context.signals.hands_over) = (context.now + context.config.handover(), true);
        } else {
            context.signals.awaits_handover = true;
        }
    }

    /// A leader that can't be told of its peers would keep the replica that is to replace it from ever starting.
    fn holds_up_its_successor(&self, host: &str) -> bool {
        let failure = self.replica(host).and_then(|replica| replica.seen.failure.as_ref());
        self.is_condemned(host) && failure.is_some_and(|failure| matches!(failure.verb, Verb::Lead | Verb::Peers))
    }

    /// Whether such a leader has confirmed `follow`, so that nothing is written until its successor leads.
    pub(super) fn has_leader_stood_aside(&self) -> bool {
        let last = self.leadership.as_ref().filter(|last| last.tenure == Tenure::Over && self.is_condemned(&last.host));
        last.and_then(|last| self.replica(&last.host)).is_some_and(|last| last.seen.role == Some(Role::Follower))
    }

    fn is_condemned(&self, host: &str) -> bool {
        self.is_barred_from(host) && self.is_being_replaced(host)
    }

    /// The successor, or else the last leader, or else the first in the list that is staying.
    fn best_candidate(&self, context: &Context) -> Option<&Replica> {
        let candidates =
            self.replicas.iter().filter(|it| self.is_serving(it, context.hosts) && context.is_sure(&it.host));
        candidates.filter(|replica| !self.is_condemned(&replica.host)).min_by_key(|replica| {
            let is_closed = context.host_is(&replica.host, |host| !host.state().is_open());
            let is_last = self.leadership.as_ref().is_some_and(|last| last.host == replica.host);
            let (is_barred, is_successor) =
                (self.is_barred_from(&replica.host), self.successor.as_ref() == Some(&replica.host));
            (is_barred, !is_successor, !is_last, self.is_being_replaced(&replica.host), is_closed)
        })
    }

    pub(super) fn elect(&mut self, context: &mut Context) {
        if !self.desired.is_led || self.tenure() != Tenure::Over {
            return;
        }
        let Some(host) = self.best_candidate(context).map(|replica| replica.host.clone()) else { return };
        let index = self.position(&host).unwrap_or_default();
        // The plan chose the first replica to lead a new partition, so it is given a while to be ready.
        if self.leadership.is_none() && index > 0 && !self.replicas[0].phase.is_leaving() {
            let since = *self.waiting_since.get_or_insert(context.now);
            if !context.has_reached(since + context.config.lease) {
                return;
            }
        }
        context.signals.interrupts_plan |= index > 0 && self.successor.as_ref() != Some(&host);
        if self.leadership.is_none() {
            self.leader_due = context.now + context.config.handover();
        }
        self.replicas[..=index].rotate_right(1);
        self.epoch = self.epoch.max(context.store.epoch_floor()) + 1;
        self.leadership = Some(Leadership { host, epoch: self.epoch, tenure: Tenure::Granted, ends_by: context.now });
        self.waiting_since = None;
        // The last leader has lost its exemption.
        self.note_absences(context);
    }
}
