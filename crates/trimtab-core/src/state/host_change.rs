//! Closing and reopening hosts in place, at a cost that doesn't grow with the number of replicas elsewhere.

use std::sync::Arc;

use itertools::Itertools;

use super::{Mark, State};
use crate::HostState;
use crate::model::HostId;

impl State {
    /// Goes back to the assignment as it was found, with hosts in other states. The spares stay the same.
    pub fn set_host_states(&mut self, states: &[(HostId, HostState)]) {
        self.rollback(Mark::START);
        let placement = &self.placement;
        let residents: Vec<_> =
            states.iter().flat_map(|&(host, _)| placement.residents(host)).copied().sorted().dedup().collect();
        let partitions: Vec<_> = residents.iter().map(|&replica| placement.partition(replica)).dedup().collect();
        // Count out all that is on those hosts, and count it in again in the new states.
        partitions
            .iter()
            .for_each(|&partition| self.replica_counts.count(&self.placement, partition, -1, &mut self.counted));
        for &replica in &residents {
            self.rules.count(&self.placement, replica, self.spot(replica), -1);
            self.placement.leave(replica);
        }
        let mut is_patched = true;
        for &(host, state) in states {
            let was = std::mem::replace(&mut Arc::make_mut(&mut self.placement.model).hosts[host].state, state);
            is_patched &= self.rules.follow_host(&self.placement, host, was);
        }
        self.rules.rebase(&self.placement);
        for &replica in &residents {
            let origin = self.placement.origin(replica);
            self.placement.enter(replica, origin);
            self.rules.count(&self.placement, replica, origin, 1);
        }
        self.rules.rebase(&self.placement);
        partitions
            .iter()
            .for_each(|&partition| self.replica_counts.count(&self.placement, partition, 1, &mut self.counted));
        if !is_patched {
            *self = self.as_found();
        }
        self.restart();
    }
}
