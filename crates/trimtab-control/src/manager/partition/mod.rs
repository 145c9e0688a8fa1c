//! One partition's state machine: its replicas, its leadership, and the step that it is in the middle of.
//!
//! What keeps acknowledged writes safe is one rule. A replica is **whole** for as long as every leader has had it
//! among its peers, and only a whole replica may lead.

mod bars;
mod context;
mod health;
mod leadership;
mod loss;
mod membership;
mod orders;
mod recovery;
mod replica;
mod reports;
mod state;
mod steps;

pub(super) use context::{Context, Permission, Signals};
pub(super) use recovery::Shortfall;
pub(super) use replica::{Arrival, Phase, Replica};
pub(super) use state::{Bar, Cause, Copies, Health, Leadership, Partition, Tenure};

use super::digest::digest;
use super::host::{Host, Hosts};
use super::store::encode;
use crate::Moment;

impl Partition {
    /// Comes out of the store, which holds no times.
    pub fn wake(&mut self, grace_ends: Moment) {
        self.leadership.iter_mut().for_each(|leadership| leadership.ends_by = grace_ends);
        self.published.membership = self.digest_of_membership();
        self.published.record = digest(&encode(self));
    }

    /// Takes every step that what is known now calls for.
    pub fn revise(&mut self, context: &mut Context) {
        self.review_bars(context);
        if self.is_recovering() {
            self.recover(context);
        }
        if !self.is_recovering() {
            self.carry_on(context);
        }
        self.date_steps(context);
        self.health = self.assess(context);
    }

    fn carry_on(&mut self, context: &mut Context) {
        self.is_unconfirmed = !self.is_confirmed_by_agents(context);
        self.forget_missing(context);
        self.give_up_hopeless_steps(context);
        self.end_leadership_if_due(context);
        self.note_absences(context);
        if !self.is_unconfirmed {
            self.elect(context);
            self.note_restarts(context);
            self.update_peers(context);
            self.forget_missing(context);
            self.finish_steps(context);
        }
        self.has_data &= self.desired.guards_data() || !self.is_empty();
        self.count_in_sync(context);
        self.version_membership(context);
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
        let is_in_doubt = self.is_recovering() && self.desired.keeps_data();
        replica.phase == Phase::Live && self.is_usable(replica, hosts) && !is_in_doubt
    }

    /// Whether nothing is left to remember it for.
    pub fn is_finished(&self) -> bool {
        !self.desired.is_declared && self.replicas.is_empty() && self.tenure() == Tenure::Over
    }

    fn restamp(&mut self, index: usize, context: &mut Context) {
        self.roster = context.store.serial();
        self.replicas[index].stamp = self.roster;
    }

    /// Forgets a replica.
    pub fn remove(&mut self, host: &str, context: &mut Context) {
        let Some(index) = self.position(host) else { return };
        if self.replicas[index].is_peer {
            self.restamp(index, context);
        }
        context.signals.vacated.push(self.replicas.remove(index).host);
        for arrival in self.replicas.iter_mut().filter_map(|replica| replica.arrival.as_mut()) {
            arrival.replaces.take_if(|old| old == host);
        }
    }
}
