//! What agents and clients are told of a partition. An order says only what is safe to do now.

use std::sync::Arc;

use super::{Partition, Phase, Replica, Tenure};
use crate::Key;
use crate::manager::host::{Host, Hosts};
use crate::routes::{Member, Route};
use crate::wire::{Goal, Membership, Order};

impl Partition {
    pub fn order_for(&self, replica: &Replica, membership: Option<&Arc<Membership>>, hosts: &Hosts) -> Order {
        let goal = match replica.phase {
            _ if self.is_recovering() => Goal::Keep,
            Phase::Adopting => Goal::Adopt,
            // One that is late must copy the others, which may have taken writes by now.
            Phase::Founding if !self.has_data || self.desired.restarts || self.has_live_replica(hosts) => Goal::Add,
            Phase::Adding if self.may_catch_up(replica, hosts) => Goal::Add,
            Phase::Syncing if self.may_catch_up(replica, hosts) => Goal::Sync,
            Phase::Abandoned => Goal::Drop,
            Phase::Dropping if self.may_drop(replica, hosts) => Goal::Drop,
            _ => Goal::Keep,
        };
        // An order to lead that never arrived may be from an old copy of the store, so it is held back with all else.
        let is_leader = self.leader() == Some(&replica.host);
        let is_withheld = is_leader && self.is_unconfirmed && replica.seen.epoch < self.granted_epoch();
        let leads = is_leader && !is_withheld;
        // A leader writes to those that are joining too. Any other replica can learn only from one that is live.
        let is_told_of = |other: &&Replica| if leads { other.is_peer } else { self.is_serving(other, hosts) };
        let peers = self.replicas.iter().filter(|other| other.host != replica.host);
        let peers = peers.filter(is_told_of).filter_map(|other| hosts.get(&other.host)?.endpoint().cloned());
        Order {
            goal,
            stamp: replica.stamp,
            epoch: if is_withheld { replica.seen.epoch } else { self.granted_epoch() },
            leads,
            roster: if leads { self.roster } else { 0 },
            peers: peers.collect(),
            resources: replica.size.to_string(),
            address: replica.address.clone(),
            is_read_only: leads && self.is_read_only,
            membership: membership.filter(|_| replica.is_member() && replica.phase != Phase::Missing).cloned(),
        }
    }

    pub fn forget_order(&mut self, host: &str) {
        self.replicas.iter_mut().filter(|replica| replica.host == host).for_each(|replica| replica.seen.order = None);
    }

    /// Whether the leader has been told of the last change to a replica's standing.
    fn has_leader_heard_of(&self, replica: &Replica) -> bool {
        self.confirmed_leader().is_some_and(|leader| leader.seen.roster >= replica.stamp)
    }

    /// Whether a replica with every write has recorded that this one is a member, as recovery counts on. An agent that
    /// records no membership at all can't be waited for.
    fn is_recorded_as_member(&self, replica: &Replica) -> bool {
        let knows = |other: &Replica| other.seen.data.is_some() && !(1..replica.joined).contains(&other.seen.version);
        replica.is_whole || self.replicas.iter().any(|other| other.is_whole && other.phase.is_held() && knows(other))
    }

    pub fn has_live_replica(&self, hosts: &Hosts) -> bool {
        self.replicas.iter().any(|replica| self.is_serving(replica, hosts))
    }

    pub fn may_catch_up(&self, replica: &Replica, hosts: &Hosts) -> bool {
        if !replica.is_peer || !self.is_usable(replica, hosts) {
            return false;
        }
        if self.has_live_replica(hosts) {
            let needs_no_leader = !self.desired.is_led || self.has_leader_stood_aside();
            return self.has_leader_heard_of(replica) || (needs_no_leader && self.is_recorded_as_member(replica));
        }
        // With no source, it must lack nothing: it is whole, or else all that was whole is lost and it may start anew.
        let is_to_come = |other: &Replica| other.is_whole && !hosts.get(&other.host).is_some_and(Host::is_down);
        let starts_anew = (self.desired.restarts || !self.has_data) && !self.replicas.iter().any(is_to_come);
        self.tenure() == Tenure::Over && (replica.is_whole || starts_anew)
    }

    pub fn may_drop(&self, replica: &Replica, hosts: &Hosts) -> bool {
        match self.leader() {
            Some(_) => self.has_leader_heard_of(replica),
            None if !self.desired.guards_data() || !self.has_data => true,
            None => !self.desired.is_led && self.has_live_replica(hosts),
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
            epoch: self.granted_epoch(),
        }
    }
}
