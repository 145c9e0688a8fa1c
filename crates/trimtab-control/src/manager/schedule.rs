//! The tasks of a checked plan that have yet to start, and what each waits for.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{CheckedPlan, Op, Step};

use super::host::HostName;
use crate::Key;

/// The plan's tasks come first, in its order. Then each step that was under way when it was made has one.
pub(super) type TaskId = usize;

/// Why a task has not started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    Pause,
    Prerequisite(TaskId),
    /// It has a step of another partition, which is busy with an earlier one.
    Partner,
    Cooldown,
    /// It would give up a leader that works, while its workload fails to `lead`.
    FailingLead,
    /// Its target still has the copy that an earlier step is dropping.
    OldCopy,
    /// The host that is full, or `None` for the cluster as a whole.
    Throttle(Option<HostName>),
}

#[derive(Debug, Default)]
struct Task {
    /// There are none once it has started.
    steps: Vec<Step>,
    waits_for: Vec<TaskId>,
    wait: Option<Wait>,
    /// How many of its partitions are not done with it.
    unfinished: usize,
    /// The partitions to try again once none is.
    dependants: Vec<Key>,
}

/// One partition's part in a task that has started.
#[derive(Debug)]
struct Started {
    task: TaskId,
    /// The hosts that it takes a replica off.
    vacates: Vec<HostName>,
    /// Whether nothing is left to do but drop those replicas.
    is_dropping: bool,
}

#[derive(Debug, Default)]
pub(super) struct Schedule {
    tasks: Vec<Task>,
    /// Each partition's tasks that have not started, in order.
    queues: FxHashMap<Key, VecDeque<TaskId>>,
    under_way: FxHashMap<Key, Vec<Started>>,
    to_try: VecDeque<Key>,
    steps: usize,
}

pub(super) fn key_of(step: &Step) -> Key {
    Key::new(&step.workload, &step.partition)
}

/// The partitions of some steps, each once.
pub(super) fn keys_of(steps: &[Step]) -> Vec<Key> {
    steps.iter().map(key_of).sorted().dedup().collect()
}

impl Schedule {
    /// `leaving` has the partition and the host of each departure that the plan was checked with.
    pub fn new(checked: &CheckedPlan, leaving: &[(&Key, &str)]) -> Self {
        let (mut schedule, planned) = (Self::default(), checked.tasks());
        for (id, task) in planned.iter().enumerate() {
            let steps = task.steps.iter().map(|&at| checked.step(at).clone()).collect_vec();
            let keys = keys_of(&steps);
            // A partition takes its own steps in turn, and need not wait for its last drop. That copy has stopped serving,
            // so it holds only room on its own host, and `Wait::OldCopy` sees to that.
            let is_own = |key: &Key| matches!(&keys[..], [only] if only == key);
            let is_own_task = |other: TaskId| schedule.tasks[other].steps.iter().all(|step| is_own(&key_of(step)));
            let tasks = task.waits_for.iter().copied().filter(|&other| !is_own_task(other));
            let departures = task.departures.iter().filter(|&&index| !is_own(leaving[index].0));
            let waits_for = tasks.chain(departures.map(|index| planned.len() + index)).collect();
            schedule.steps += steps.len();
            schedule.tasks.push(Task { steps, waits_for, unfinished: keys.len(), ..Task::default() });
            for key in keys {
                schedule.queues.entry(key.clone()).or_insert_with(|| VecDeque::with_capacity(1)).push_back(id);
                schedule.to_try.push_back(key);
            }
        }
        for &(key, host) in leaving {
            let started = Started { task: schedule.tasks.len(), vacates: vec![host.into()], is_dropping: false };
            schedule.under_way.entry(key.clone()).or_default().push(started);
            schedule.tasks.push(Task { unfinished: 1, ..Task::default() });
            // It may have ended while the plan was being made.
            schedule.to_try.push_front(key.clone());
        }
        schedule
    }

    /// How many steps have not started.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The same, for some workloads.
    pub fn steps_of(&self, is_counted: impl Fn(&str) -> bool) -> usize {
        self.tasks.iter().flat_map(|task| &task.steps).filter(|step| is_counted(&step.workload)).count()
    }

    /// Each partition's next steps, with what they were last found to wait for.
    pub fn next_steps(&self) -> impl Iterator<Item = (&Step, Option<&Wait>)> {
        let fronts = self.queues.iter().filter_map(|(key, queue)| Some((key, &self.tasks[*queue.front()?])));
        fronts.flat_map(|(key, task)| {
            task.steps.iter().filter(move |step| key_of(step) == *key).map(|step| (step, task.wait.as_ref()))
        })
    }

    pub fn next_to_try(&mut self) -> Option<Key> {
        self.to_try.pop_front()
    }

    pub fn try_all(&mut self) {
        self.to_try.extend(self.queues.keys().cloned());
    }

    pub fn next_task(&self, key: &Key) -> Option<TaskId> {
        self.queues.get(key)?.front().copied()
    }

    pub fn steps_in(&self, task: TaskId) -> &[Step] {
        &self.tasks[task].steps
    }

    pub fn unfinished_prerequisite(&self, task: TaskId) -> Option<TaskId> {
        self.tasks[task].waits_for.iter().copied().find(|&other| self.tasks[other].unfinished > 0)
    }

    /// Notes what a partition's next task waits for.
    pub fn hold(&mut self, key: &Key, task: TaskId, wait: Wait) {
        if self.tasks[task].wait.as_ref() == Some(&wait) {
            return;
        }
        if let Wait::Prerequisite(other) = wait {
            self.tasks[other].dependants.push(key.clone());
        }
        self.tasks[task].wait = Some(wait);
    }

    /// The task must be the next of each of its partitions.
    pub fn begin(&mut self, task: TaskId) {
        let steps = std::mem::take(&mut self.tasks[task].steps);
        self.steps -= steps.len();
        for key in keys_of(&steps) {
            if self.queues.get_mut(&key).is_some_and(|queue| queue.pop_front().is_some() && queue.is_empty()) {
                self.queues.remove(&key);
            }
            let vacates = steps.iter().filter(|step| key_of(step) == key).filter_map(|step| match &step.op {
                Op::Move { from: host, .. } | Op::Drop(host) => Some(host.as_str().into()),
                _ => None,
            });
            let started = Started { task, vacates: vacates.collect(), is_dropping: false };
            self.under_way.entry(key).or_default().push(started);
        }
    }

    /// Ends a partition's part in each task whose steps are over, drops and all. `is_busy` says whether its latest
    /// step is still under way, and `is_clearing` whether a host still has a replica of it to drop.
    pub fn release(&mut self, key: &Key, is_busy: bool, is_clearing: impl Fn(&str) -> bool) {
        let Some(started) = self.under_way.get_mut(key) else { return };
        started.iter_mut().for_each(|it| it.is_dropping |= !is_busy);
        for over in started.extract_if(.., |it| it.is_dropping && !it.vacates.iter().any(|host| is_clearing(host))) {
            let task = &mut self.tasks[over.task];
            task.unfinished -= 1;
            if task.unfinished == 0 {
                self.to_try.extend(task.dependants.drain(..));
            }
        }
        if started.is_empty() {
            self.under_way.remove(key);
        }
    }
}
