//! What agents and clients are told of a partition. An order says only what is safe to do now.

use super::{Partition, Phase, Replica, Tenure};
use crate::Key;
use crate::manager::Hosts;
use crate::manager::host::Host;
use crate::routes::{Member, Route};
use crate::wire::{Goal, Order};

impl Partition {
    pub fn order_for(&self, replica: &Replica, hosts: &Hosts) -> Order {
        let goal = match replica.phase {
            Phase::Adopting => Goal::Adopt,
            // One that is late must copy the others, which may have taken writes by now.
            Phase::Founding if !self.has_data || self.terms.restarts || self.has_live_replica(hosts) => Goal::Add,
            Phase::Adding if self.may_catch_up(replica, hosts) => Goal::Add,
            Phase::Syncing if self.may_catch_up(replica, hosts) => Goal::Sync,
            Phase::Abandoned => Goal::Drop,
            Phase::Dropping if self.may_drop(replica, hosts) => Goal::Drop,
            _ => Goal::Keep,
        };
        let leads = self.leader() == Some(&replica.host);
        // A leader writes to those that are joining too. Any other replica can learn only from one that is live.
        let is_told_of = |other: &&Replica| if leads { other.is_peer } else { self.is_serving(other, hosts) };
        let peers = self.replicas.iter().filter(|other| other.host != replica.host);
        let peers = peers.filter(is_told_of).filter_map(|other| hosts.get(&other.host)?.endpoint().cloned());
        Order {
            goal,
            stamp: replica.stamp,
            epoch: self.leadership.as_ref().map_or(0, |leadership| leadership.epoch),
            leads,
            roster: if leads { self.roster } else { 0 },
            peers: peers.collect(),
            resources: replica.size.to_string(),
            address: replica.address.clone(),
        }
    }

    pub fn forget_order(&mut self, host: &str) {
        self.replicas.iter_mut().filter(|replica| replica.host == host).for_each(|replica| replica.seen.order = None);
    }

    /// Whether the leader has been told of the last change to a replica's standing.
    fn has_leader_heard_of(&self, replica: &Replica) -> bool {
        self.confirmed_leader().is_some_and(|leader| leader.seen.roster >= replica.stamp)
    }

    pub fn has_live_replica(&self, hosts: &Hosts) -> bool {
        self.replicas.iter().any(|replica| self.is_serving(replica, hosts))
    }

    pub fn may_catch_up(&self, replica: &Replica, hosts: &Hosts) -> bool {
        if !replica.is_peer || !self.is_usable(replica, hosts) {
            return false;
        }
        if self.has_live_replica(hosts) {
            return !self.terms.is_led || self.has_leader_stood_aside() || self.has_leader_heard_of(replica);
        }
        // With no source, it must lack nothing: it is whole, or else all that was whole is lost and it may start anew.
        let is_to_come = |other: &Replica| other.is_whole && !hosts.get(&other.host).is_some_and(Host::is_down);
        let starts_anew = (self.terms.restarts || !self.has_data) && !self.replicas.iter().any(is_to_come);
        self.tenure() == Tenure::Over && (replica.is_whole || starts_anew)
    }

    fn may_drop(&self, replica: &Replica, hosts: &Hosts) -> bool {
        match self.leader() {
            Some(_) => self.has_leader_heard_of(replica),
            None => !self.terms.guards_data() || (!self.terms.is_led && self.has_live_replica(hosts)),
        }
    }

    pub fn route(&self, key: &Key, hosts: &Hosts) -> Route {
        let member = |replica: &Replica| Member {
            host: replica.host.to_string(),
            endpoint: hosts.get(&replica.host).and_then(Host::endpoint).cloned(),
            address: replica.address.clone(),
        };
        Route {
            key: key.clone(),
            replicas: self.replicas.iter().filter(|replica| self.is_serving(replica, hosts)).map(member).collect(),
            leader: self.confirmed_leader().map(|leader| leader.host.to_string()),
            epoch: self.leadership.as_ref().map_or(0, |leadership| leadership.epoch),
        }
    }
}
