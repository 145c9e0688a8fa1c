//! Carries a plan out. There is no barrier between waves: a step starts as soon as the steps that it needs are over,
//! and the throttle has a place for it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;
use trimtab_core::{Op, Step};

use super::handovers::{Handovers, Permission};
use super::partition::{Copies, News};
use super::planning::Verdict;
use super::schedule::{Schedule, Task, Wait};
use super::{HostName, Manager};
use crate::{Key, Moment};

#[derive(Debug, Default)]
pub(super) struct Execution {
    pub schedule: Schedule,
    pub verdict: Arc<Verdict>,
    /// Whether the schedule is that of a plan that still holds.
    pub is_current: bool,
    /// Whether to plan again, though nothing is amiss with the present plan.
    pub is_invited: bool,
    /// Measured use never stops changing, so it is planned for seldom, and `converged` takes no notice of it.
    pub has_new_use: bool,
    /// Whether a plan for the goal has run to its end, and nothing has happened since but blips. Plans then move no
    /// data for the goal: from other leaders, the search might find a gain that it had not found before.
    pub is_at_rest: bool,
    /// Whether the end of the latest plan would be such a rest.
    pub leads_to_rest: bool,
    /// Whether the latest plan only repairs, and may itself end the blip that keeps balance waiting.
    pub needs_sequel: bool,
    /// Set to tell the job that is running that its input is stale.
    pub job: Option<Arc<AtomicBool>>,
    pub upsets: Upsets,
    pub planned_at: Moment,
    /// The partitions that are in the middle of a step.
    pub busy: usize,
    /// Those that have a live replica, and are yet to have a leader.
    pub electing: usize,
    /// The counts of their [`Health`](super::partition::Health).
    pub unavailable: usize,
    pub read_only: usize,
    pub creating: usize,
    pub throttle: Throttle,
    pub handovers: Handovers,
}

/// When the plan was first and last upset, as far as has been noted.
#[derive(Debug, Default)]
pub(super) struct Upsets {
    pub is_unnoted: bool,
    pub span: Option<(Moment, Moment)>,
}

/// The copies under way, whichever plan began them, and the partitions that wait for a place.
#[derive(Debug, Default)]
pub(super) struct Throttle {
    pub copies: u32,
    by_host: FxHashMap<HostName, u32>,
    /// By the host that is full. `None` is the cluster as a whole.
    waiting: FxHashMap<Option<HostName>, VecDeque<Key>>,
    /// Those that have had a place freed since they were last found full.
    eased: Vec<Option<HostName>>,
}

impl Throttle {
    fn recount(&mut self, before: &Copies, after: &Copies) {
        let hosts = |copies: &Copies| copies.clone().into_iter().flat_map(|(to, from)| from.into_iter().chain([to]));
        hosts(after).for_each(|host| *self.by_host.entry(host).or_default() += 1);
        for host in hosts(before) {
            self.by_host.entry(host.clone()).and_modify(|count| *count -= 1);
            self.eased.push(Some(host));
        }
        self.copies = self.copies + after.len() as u32 - before.len() as u32;
        self.eased.extend((!before.is_empty()).then_some(None));
    }

    fn park(&mut self, full: Option<HostName>, key: Key) {
        self.eased.retain(|eased| *eased != full);
        self.waiting.entry(full).or_default().push_back(key);
    }

    fn next_to_try(&mut self) -> Option<Key> {
        loop {
            match self.waiting.get_mut(self.eased.last()?).and_then(VecDeque::pop_front) {
                Some(key) => return Some(key),
                None => self.eased.pop(),
            };
        }
    }
}

impl Execution {
    /// The cluster has changed for good.
    pub fn invalidate(&mut self) {
        self.is_at_rest = false;
        self.interrupt();
    }

    /// Throws the plan away, and any that is being made. Steps under way go on.
    pub fn interrupt(&mut self) {
        self.leads_to_rest = false;
        self.job.iter().for_each(|is_stale| is_stale.store(true, Ordering::Relaxed));
        self.upsets.is_unnoted = true;
        self.set_aside();
    }

    pub fn set_aside(&mut self) {
        if std::mem::take(&mut self.is_current) {
            self.schedule = Schedule::default();
            self.throttle.waiting.clear();
        }
    }

    pub fn hear(&mut self, news: &News) {
        self.is_invited |= news.invites_plan;
        self.has_new_use |= news.has_new_use;
        if news.has_new_use {
            (self.is_at_rest, self.leads_to_rest) = (false, false);
        }
        if news.upsets_plan {
            self.invalidate();
        } else if news.interrupts_plan {
            self.interrupt();
        }
    }

    /// Returns whether it is at rest.
    pub fn review_rest(&mut self) -> bool {
        if self.is_current && self.schedule.steps() + self.busy == 0 {
            self.is_at_rest |= self.leads_to_rest;
            self.is_invited |= std::mem::take(&mut self.needs_sequel);
        }
        self.is_at_rest
    }

    /// A partition whose step may have become free to start.
    pub fn next_to_try(&mut self) -> Option<Key> {
        self.throttle.next_to_try().or_else(|| self.schedule.next_to_try())
    }
}

impl Manager {
    /// Notes how far a partition has come, and starts its next step if that is safe. Returns whether it did.
    pub(super) fn advance(&mut self, key: &Key) -> bool {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else {
            self.execution.schedule.release(key);
            return false;
        };
        let execution = &mut self.execution;
        let (is_busy, copies) = (partition.is_busy(), partition.copies(&self.hosts));
        execution.busy += usize::from(is_busy);
        execution.busy -= usize::from(std::mem::replace(&mut partition.published.is_busy, is_busy));
        let is_electing = partition.is_electing(&self.hosts);
        execution.electing += usize::from(is_electing);
        execution.electing -= usize::from(std::mem::replace(&mut partition.published.is_electing, is_electing));
        if copies != partition.published.copies {
            execution.throttle.recount(&partition.published.copies, &copies);
            partition.published.copies = copies;
        }
        if is_busy {
            return false;
        }
        if !partition.is_clearing(&self.hosts) {
            execution.schedule.release(key);
        }
        let Some(task) = execution.schedule.take_next(key) else { return false };
        if let Some(wait) = self.obstacle(key, &task) {
            if let Wait::Throttle(full) = &wait {
                self.execution.throttle.park(full.clone(), key.clone());
            }
            self.execution.schedule.put_back(key, task, wait);
            return false;
        }
        let steps = self.execution.schedule.begin(key, task);
        self.change(key, |partition, world| steps.iter().for_each(|step| partition.start(step, world)));
        true
    }

    fn obstacle(&mut self, key: &Key, task: &Task) -> Option<Wait> {
        if self.ledger.is_paused() {
            return Some(Wait::Pause);
        }
        if let Some(gate) = self.execution.schedule.closed_gate(task) {
            return Some(Wait::Gate(gate));
        }
        if self.change(key, |partition, world| task.steps.iter().any(|step| partition.is_resting(step, world))) {
            return Some(Wait::Rest);
        }
        let partition = self.partitions.get(key)?;
        let unseats = |step: &Step| match &step.op {
            Op::Lead(_) => true,
            Op::Drop(host) => partition.terms.wanted > 0 && partition.leader().is_some_and(|it| it == host.as_str()),
            _ => false,
        };
        let is_stopped = self.execution.handovers.permission(key.workload()) == Permission::Stopped;
        if is_stopped && partition.confirmed_leader().is_some() && task.steps.iter().any(unseats) {
            return Some(Wait::FailingLead);
        }
        let makes_replica = |step: &&Step| matches!(step.op, Op::Add(_) | Op::Move { .. });
        if task.steps.iter().filter(makes_replica).any(|step| partition.replica(step.op.host()).is_some()) {
            return Some(Wait::OldCopy);
        }
        self.full_throttle(task.steps.iter().filter(|step| partition.would_copy(step)).collect()).map(Wait::Throttle)
    }

    fn full_throttle(&self, copies: Vec<&Step>) -> Option<Option<HostName>> {
        let (limits, throttle) = (self.spec.cluster.policy.throttle, &self.execution.throttle);
        // With nothing under way, anything may start: a new partition's adds may have become copies since the plan.
        let exceeds = |most: u32| throttle.copies > 0 && throttle.copies + copies.len() as u32 > most;
        if !copies.is_empty() && limits.per_wave.is_some_and(exceeds) {
            return Some(None);
        }
        let sources =
            copies.iter().filter_map(|step| if let Op::Move { from, .. } = &step.op { Some(from) } else { None });
        let sources = sources.filter(|from| self.hosts.get(from.as_str()).is_some_and(|host| !host.is_down()));
        let mut hosts = sources.chain(copies.iter().map(|step| step.op.host()));
        let full =
            hosts.find(|host| throttle.by_host.get(host.as_str()).is_some_and(|&count| count >= limits.per_host));
        full.map(|host| Some(host.as_str().into()))
    }
}
