//! Which replicas are live, and which the leader must write to.

use std::sync::Arc;

use super::{Context, Partition, Phase, Replica};
use crate::manager::digest::digest;
use crate::manager::host::Host;
use crate::wire::{Data, Member, Membership};

impl Partition {
    /// A replica that was away has to catch up. The last leader is exempt, since no write was made without it. Where
    /// there are no leaders, so is the last to go.
    pub(super) fn note_absences(&mut self, context: &mut Context) {
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            let is_exempt = match self.desired.is_led {
                true => self.leadership.as_ref().is_some_and(|last| last.host == replica.host && replica.is_whole),
                false => !self.has_sure_replica(context),
            };
            if replica.phase == Phase::Live && !self.is_usable(replica, context.hosts) && !is_exempt {
                self.replicas[index].phase = Phase::Syncing;
                self.restamp(index, context);
                context.signals.interrupts_plan = true;
            }
        }
    }

    /// A replica whose service has restarted catches up, once there is another to take writes without it.
    pub(super) fn note_restarts(&mut self, context: &mut Context) {
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            let is_source = |other: &Replica| {
                let may_write = !self.desired.is_led || self.confirmed_leader().is_some_and(|it| it.host == other.host);
                other.host != replica.host
                    && may_write
                    && self.is_serving(other, context.hosts)
                    && context.is_sure(&other.host)
            };
            if replica.seen.has_restarted && replica.phase == Phase::Live && self.replicas.iter().any(is_source) {
                self.exclude(index, context);
                context.signals.interrupts_plan = true;
            }
        }
    }

    fn has_sure_replica(&self, context: &Context) -> bool {
        self.replicas.iter().any(|replica| self.is_serving(replica, context.hosts) && context.is_sure(&replica.host))
    }

    /// Whether no member could know more than the store does. If the store is an old copy, one that has not reported
    /// or no longer has it may have led since, and until the grace is over some other agent may still show that.
    pub(super) fn is_confirmed_by_agents(&self, context: &mut Context) -> bool {
        let members = self.replicas.iter().filter(|replica| replica.is_member());
        let unheard = members.clone().filter_map(|it| context.hosts.get(&it.host)).filter(|host| host.heard.is_none());
        let is_in_doubt = unheard.clone().next().is_some() || members.clone().any(|it| it.phase == Phase::Missing);
        !is_in_doubt || (!unheard.clone().any(Host::is_online) && context.has_reached(context.grace_ends))
    }

    /// Peers join as soon as they can be reached. They are left out only while there is someone to write without them,
    /// so that a cluster that falls silent all at once keeps every replica whole.
    pub(super) fn update_peers(&mut self, context: &mut Context) {
        let is_written_to = match self.desired.is_led {
            true => self.leader().is_some_and(|leader| context.is_sure(leader)),
            false => self.has_sure_replica(context),
        };
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            let belongs = replica.phase.is_active() && self.is_usable(replica, context.hosts);
            if belongs && !replica.is_peer {
                self.replicas[index].is_peer = true;
                self.restamp(index, context);
                let replica = &mut self.replicas[index];
                replica.joined = if replica.is_whole { replica.joined } else { replica.stamp };
            } else if !belongs && is_written_to && (replica.is_peer || replica.is_whole) {
                self.exclude(index, context);
            }
        }
    }

    /// A replica that its agent doesn't have is waited for only as long as it has every write.
    pub(super) fn forget_missing(&mut self, context: &mut Context) {
        let keeps_data = self.desired.keeps_data();
        let is_needless = |replica: &Replica| replica.phase == Phase::Missing && !(replica.is_whole && keeps_data);
        while let Some(index) = self.replicas.iter().position(is_needless) {
            self.exclude(index, context);
            // Its agent may have what is left of it, or an earlier copy, and will not report that again.
            match self.replicas[index].seen.data {
                Some(Data::Held) => self.replicas[index].phase = Phase::Dormant,
                Some(Data::Partial) => self.replicas[index].phase = Phase::Abandoned,
                _ => self.remove(&self.replicas[index].host.clone(), context),
            }
            context.signals.invalidates_plan = true;
        }
    }

    /// The leader hears of a change in this as it does of one in its peers.
    pub(super) fn count_in_sync(&mut self, context: &mut Context) {
        let in_sync = self.replicas.iter().filter(|replica| replica.is_whole && replica.is_peer).count();
        let is_read_only = self.desired.min_in_sync > 1 && in_sync < self.desired.min_in_sync as usize;
        if std::mem::replace(&mut self.is_read_only, is_read_only) != is_read_only {
            self.roster = context.store.serial();
        }
    }

    /// What its members are to record. There is none while it is being learnt from them.
    pub fn membership(&self, store: u64) -> Option<Arc<Membership>> {
        let membership =
            || Membership { store, version: self.version, epoch: self.granted_epoch(), members: self.members() };
        (self.version > 0 && !self.is_recovering()).then(|| Arc::new(membership()))
    }

    fn members(&self) -> Vec<Member> {
        let member = |it: &Replica| Member { host: it.host.clone(), is_in_sync: it.is_whole, joined: it.joined };
        let mut members: Vec<_> = self.replicas.iter().filter(|replica| replica.is_member()).map(member).collect();
        members.sort_by(|left, right| left.host.cmp(&right.host));
        members
    }

    pub(super) fn digest_of_membership(&self) -> u64 {
        digest(&(self.granted_epoch(), self.members()))
    }

    /// Gives the membership a new version, if it has changed or has none.
    pub(super) fn version_membership(&mut self, context: &mut Context) {
        let digest = self.digest_of_membership();
        let has_changed = std::mem::replace(&mut self.published.membership, digest) != digest;
        let is_first = self.version == 0 && self.has_data && self.is_confirmed_by_agents(context);
        if has_changed || is_first {
            self.version = context.store.advance_revision();
        }
    }

    pub(super) fn exclude(&mut self, index: usize, context: &mut Context) {
        let is_known = !self.is_recovering();
        let replica = &mut self.replicas[index];
        if replica.is_whole && is_known {
            replica.whole_until = context.store.serial();
        }
        (replica.is_peer, replica.is_whole) = (false, false);
        replica.phase = match replica.phase {
            Phase::Founding => Phase::Adding,
            Phase::Live => Phase::Syncing,
            phase => phase,
        };
        self.restamp(index, context);
    }
}
