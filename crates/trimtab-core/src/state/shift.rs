//! Changes that keep a partition whole: one leader, and each copy that was found under its own id.

use super::State;
use crate::model::{Held, HostId, PartitionId, ReplicaId};
use crate::placement::Spot;

impl State {
    /// Puts a replica on a host that has no active one of its partition, reusing a copy that was found there.
    /// Returns the id that it goes by afterwards.
    pub fn send(&mut self, replica: ReplicaId, host: HostId) -> ReplicaId {
        let partition = self.placement.partition(replica);
        let (to, origin) = (self.placement.spot_on(replica, host), self.placement.origin(replica));
        let mut moving = replica;
        if origin.is_placed() && !origin.active && origin.host != host {
            // A dormant copy goes back to sleep where it was, and an idle id travels instead.
            let idle = self.placement.idle_ids(partition).next();
            if let Some(idle) = idle {
                self.set(replica, if self.spot(replica).is_placed() { origin } else { Spot::NOWHERE });
                moving = idle;
            }
        }
        let native = self.placement.native(partition, host).unwrap_or(moving);
        if native != moving {
            let elsewhere = self.spot(native);
            let at_own_origin = elsewhere.host == self.placement.origin(moving).host;
            debug_assert!(!(elsewhere.active && at_own_origin));
            self.set(moving, if elsewhere.active { elsewhere } else { Spot::NOWHERE });
        }
        self.set(native, to);
        native
    }

    /// Takes a replica off its host. If it led, the fittest of the others takes over.
    pub fn lift(&mut self, replica: ReplicaId) {
        let led = self.spot(replica).leads;
        self.set(replica, Spot::NOWHERE);
        if led {
            self.elect(self.placement.partition(replica));
        }
    }

    /// Makes an active replica its partition's leader.
    pub fn lead(&mut self, leader: ReplicaId) {
        for replica in self.placement.replicas(self.placement.partition(leader)) {
            self.set(replica, self.spot(replica).leading(replica == leader));
        }
    }

    /// Gives a partition that needs a leader the one that scores best.
    pub fn elect(&mut self, partition: PartitionId) {
        let has_leader = self.placement.spots_of(partition).iter().any(|spot| spot.leads);
        if has_leader || self.model().workload_of(partition).leader.is_none() {
            return;
        }
        let mut best = None;
        for replica in self.placement.replicas(partition) {
            if self.spot(replica).active {
                let quality = (self.score_after(|state| state.lead(replica)), self.placement.found(replica).position);
                best = best.into_iter().chain([(quality, replica)]).min();
            }
        }
        if let Some((_, leader)) = best {
            self.lead(leader);
        }
    }

    /// Makes a partition what `list` says, keeping each replica that is already on one of its hosts.
    pub fn adopt(&mut self, partition: PartitionId, list: &[Held]) {
        let leader = self.model().workload_of(partition).leader.and(list.iter().position(Held::is_active));
        let replicas = self.placement.replicas(partition);
        let mut spots = vec![Spot::NOWHERE; replicas.clone().count()];
        let origins = self.placement.origins_of(partition);
        let mut newcomers = Vec::new();
        for (position, held) in list.iter().enumerate() {
            let spot = Spot::of(held, leader == Some(position));
            match origins.iter().position(|origin| origin.host == held.host) {
                Some(native) => spots[native] = spot,
                None => newcomers.push(spot),
            }
        }
        // Copies pair up with departures before any counts as new; a leader with a leader, and then as they are now.
        let now = self.placement.spots_of(partition);
        newcomers.sort_by_key(|spot| !now.iter().any(|known| known.host == spot.host));
        for spot in newcomers {
            let idle = (0..spots.len()).filter(|&index| !spots[index].is_placed());
            let fittest = idle.min_by_key(|&index| {
                let origin = origins[index];
                (!origin.active, origin.is_placed(), now[index].host != spot.host, origin.leads != spot.leads)
            });
            if let Some(index) = fittest {
                spots[index] = spot;
            }
        }
        replicas.zip(spots).for_each(|(replica, spot)| self.set(replica, spot));
    }
}
