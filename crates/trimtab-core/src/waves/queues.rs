//! The steps that wait, arranged so that the hosts with the most to copy are served first.
//!
//! The busiest host sets the least number of waves. Keeping it busy in every wave comes close to that.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use super::{Scheduler, copying_hosts, next_step};
use crate::model::{HostId, ReplicaId, Table};
use crate::placement::{Placement, Spot};

#[derive(Default)]
pub(super) struct Queues {
    /// Steps that the throttle doesn't count.
    unthrottled: Vec<ReplicaId>,
    /// Each copy waits at the busier of its two hosts.
    by_host: BTreeMap<HostId, VecDeque<ReplicaId>>,
    copies_left: FxHashMap<HostId, i64>,
}

impl Queues {
    pub fn new(placement: &Placement, target: &Table<ReplicaId, Spot>, changed: &[ReplicaId]) -> Self {
        let mut queues = Self::default();
        for &replica in changed {
            for host in Self::hosts(placement, replica, target[replica]) {
                *queues.copies_left.entry(host).or_default() += 1;
            }
        }
        let (leaders, others): (Vec<_>, Vec<_>) = changed.iter().partition(|&&replica| target[replica].leads);
        leaders.into_iter().chain(others).for_each(|replica| queues.enqueue(placement, replica, target[replica]));
        queues
    }

    fn hosts(placement: &Placement, replica: ReplicaId, target: Spot) -> impl Iterator<Item = HostId> + use<> {
        let step = next_step(placement, replica, target);
        step.map_or([None; 2], |(action, to)| copying_hosts(placement, replica, action, to.host)).into_iter().flatten()
    }

    pub fn enqueue(&mut self, placement: &Placement, replica: ReplicaId, target: Spot) {
        match Self::hosts(placement, replica, target).max_by_key(|host| self.copies_left.get(host)) {
            Some(host) => self.by_host.entry(host).or_default().push_back(replica),
            None => self.unthrottled.extend(next_step(placement, replica, target).map(|_| replica)),
        }
    }

    /// Lets the scheduler start what it can.
    pub fn offer(&mut self, scheduler: &mut Scheduler) {
        self.unthrottled.retain(|&replica| !scheduler.advance(replica));
        let mut queues: Vec<_> = self.by_host.iter_mut().collect();
        queues.sort_by_key(|(host, _)| Reverse(self.copies_left.get(host).copied()));
        for (&host, queue) in queues {
            for _ in 0..queue.len() {
                if scheduler.is_saturated(host) {
                    break;
                }
                let Some(replica) = queue.pop_front() else { break };
                let hosts = Self::hosts(&scheduler.state.placement, replica, scheduler.target[replica]);
                if scheduler.advance(replica) {
                    hosts.for_each(|host| *self.copies_left.entry(host).or_default() -= 1);
                } else {
                    queue.push_back(replica);
                }
            }
        }
        self.by_host.retain(|_, queue| !queue.is_empty());
    }

    pub fn pending(&self) -> Vec<ReplicaId> {
        let mut pending: Vec<_> = self.by_host.values().flatten().chain(&self.unthrottled).copied().collect();
        pending.sort_unstable();
        pending
    }

    pub fn remove(&mut self, replica: ReplicaId) {
        self.by_host.values_mut().for_each(|queue| queue.retain(|&other| other != replica));
    }
}
