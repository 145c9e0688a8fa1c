//! Starts a plan's steps. There is no barrier between waves: a task starts as soon as its prerequisites are over, and
//! the throttle has room for its copies.

use std::mem::replace;
use std::sync::Arc;

use itertools::Itertools;
use trimtab_core::{Op, Step};

use super::Manager;
use super::host::HostName;
use super::partition::Permission;
use super::schedule::{TaskId, Wait, key_of, keys_of};
use crate::Key;

impl Manager {
    /// Notes how far a partition has come, and starts its next task if that is safe. Returns whether it did.
    pub(super) fn advance(&mut self, key: &Key) -> bool {
        self.count_work(key);
        let schedule = &mut self.execution.schedule;
        let Some(partition) = self.partitions.get(key) else {
            schedule.release(key, false, |_| false);
            return false;
        };
        schedule.release(key, partition.is_busy(), |host| partition.is_clearing(host, &self.hosts));
        if partition.is_busy() {
            return false;
        }
        let Some(task) = schedule.next_task(key) else { return false };
        let steps = schedule.steps_in(task).to_vec();
        if let Some(wait) = self.obstacle(task, &steps) {
            if let Wait::Throttle(full) = &wait {
                self.execution.throttle.park(full.clone(), key.clone());
            }
            self.execution.schedule.hold(key, task, wait);
            return false;
        }
        self.execution.schedule.begin(task);
        for own in keys_of(&steps) {
            let steps = steps.iter().filter(|step| key_of(step) == own);
            self.change(&own, |partition, context| steps.for_each(|step| partition.start(step, context)));
            if own != *key {
                self.count_work(&own);
                self.pending.partitions.insert(own);
            }
        }
        true
    }

    /// Brings a partition's share of the cluster's counts up to date.
    fn count_work(&mut self, key: &Key) {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return };
        let execution = &mut self.execution;
        let (is_busy, is_electing) = (partition.is_busy(), partition.is_electing(&self.hosts));
        execution.busy += usize::from(is_busy);
        execution.busy -= usize::from(replace(&mut partition.published.is_busy, is_busy));
        execution.electing += usize::from(is_electing);
        execution.electing -= usize::from(replace(&mut partition.published.is_electing, is_electing));
        let copies = partition.copies(&self.hosts);
        if copies != partition.published.copies {
            execution.throttle.recount(&partition.published.copies, &copies);
            partition.published.copies = copies;
        }
    }

    fn obstacle(&mut self, task: TaskId, steps: &[Step]) -> Option<Wait> {
        if self.store.is_paused() {
            return Some(Wait::Pause);
        }
        let schedule = &self.execution.schedule;
        if let Some(prerequisite) = schedule.unfinished_prerequisite(task) {
            return Some(Wait::Prerequisite(prerequisite));
        }
        let is_busy = |key: &Key| self.partitions.get(key).is_some_and(|partition| partition.is_busy());
        if keys_of(steps).iter().any(|key| is_busy(key) || schedule.next_task(key) != Some(task)) {
            return Some(Wait::Partner);
        }
        let own = steps.iter().find_map(|step| self.obstacle_in_partition(step));
        own.or_else(|| self.full_throttle(steps).map(Wait::Throttle))
    }

    fn obstacle_in_partition(&mut self, step: &Step) -> Option<Wait> {
        let key = key_of(step);
        if self.change(&key, |partition, context| partition.is_resting(step, context)) {
            return Some(Wait::Cooldown);
        }
        let partition = self.partitions.get(&key)?;
        let replaces_leader = match &step.op {
            Op::Lead(_) => true,
            Op::Drop(host) => partition.desired.wanted > 0 && partition.leader().is_some_and(|it| it == host.as_str()),
            _ => false,
        };
        let is_stopped = self.execution.handovers.permission(key.workload()) == Permission::Stopped;
        if is_stopped && partition.confirmed_leader().is_some() && replaces_leader {
            return Some(Wait::FailingLead);
        }
        let makes_replica = matches!(step.op, Op::Add(_) | Op::Move { .. });
        (makes_replica && partition.replica(step.op.host()).is_some()).then_some(Wait::OldCopy)
    }

    /// The host that has no room for these steps' copies, or `Some(None)` if the cluster as a whole has none.
    fn full_throttle(&self, steps: &[Step]) -> Option<Option<HostName>> {
        let (limits, throttle) = (self.spec.cluster.policy.throttle, &self.execution.throttle);
        let would_copy = |step: &&Step| self.partitions.get(&key_of(step)).is_some_and(|it| it.would_copy(step));
        let copies = steps.iter().filter(would_copy).collect_vec();
        // With nothing under way, anything may start: a new partition's adds may have become copies since the plan.
        let exceeds = |running: u32, more: usize, most: u32| running > 0 && running + more as u32 > most;
        if !copies.is_empty() && limits.per_wave.is_some_and(|most| exceeds(throttle.copies, copies.len(), most)) {
            return Some(None);
        }
        let sources =
            copies.iter().filter_map(|step| if let Op::Move { from, .. } = &step.op { Some(from) } else { None });
        let sources = sources.filter(|from| self.hosts.get(from.as_str()).is_some_and(|host| !host.is_down()));
        let hosts = sources.chain(copies.iter().map(|step| step.op.host())).collect_vec();
        let more = |host| hosts.iter().filter(|&other| other == host).count();
        let full = hosts.iter().find(|&host| exceeds(throttle.copies_on(host), more(host), limits.per_host));
        full.map(|host| Some(host.as_str().into()))
    }
}
