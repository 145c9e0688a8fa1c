//! A plan's waves, loosened into what each step really waits for.
//!
//! A step that brings something to a host may count on what earlier waves take away: room, an address, a place under
//! a `max`. Each such thing is a **gate**, which opens for a wave once every earlier step that frees it is over.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;
use trimtab_core::Step;

use super::HostName;
use crate::Key;

pub(super) type GateId = usize;

/// What one wave does to one partition: a step, or several adds.
#[derive(Debug, Default)]
pub(super) struct Task {
    /// From 1. Wave 0 is the steps that were under way when the plan was made.
    pub wave: usize,
    pub steps: Vec<Step>,
    pub needs: Vec<GateId>,
    pub frees: Vec<GateId>,
    pub wait: Option<Wait>,
}

/// Why a task has not started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Wait {
    Pause,
    Gate(GateId),
    Rest,
    /// It would give up a leader that works, while its workload fails to `lead`.
    FailingLead,
    /// Its target still has the copy that an earlier step is dropping.
    OldCopy,
    /// The host that is full, or `None` for the cluster as a whole.
    Throttle(Option<HostName>),
}

#[derive(Debug, Default)]
struct Gate {
    /// By wave, how many steps that free it are not over.
    outstanding: BTreeMap<usize, usize>,
    waiting: Vec<Key>,
}

#[derive(Debug, Default)]
pub(super) struct Schedule {
    tasks: FxHashMap<Key, VecDeque<Task>>,
    gates: Vec<Gate>,
    /// For each partition, what its steps under way will free, each with its wave.
    under_way: FxHashMap<Key, Vec<(GateId, usize)>>,
    to_try: VecDeque<Key>,
    steps: usize,
}

impl Schedule {
    pub fn add_gate(&mut self) -> GateId {
        self.gates.push(Gate::default());
        self.gates.len() - 1
    }

    /// Tasks are added in order of wave.
    pub fn add(&mut self, key: Key, task: Task) {
        task.frees.iter().for_each(|&gate| *self.gates[gate].outstanding.entry(task.wave).or_default() += 1);
        self.to_try.push_back(key.clone());
        self.steps += task.steps.len();
        match task.wave {
            0 => drop(self.begin(&key, task)),
            _ => self.tasks.entry(key).or_insert_with(|| VecDeque::with_capacity(1)).push_back(task),
        }
    }

    /// How many steps have not started.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The same, for some partitions.
    pub fn steps_of(&self, is_counted: impl Fn(&Key) -> bool) -> usize {
        let tasks = self.tasks.iter().filter(|(key, _)| is_counted(key)).flat_map(|(_, tasks)| tasks);
        tasks.map(|task| task.steps.len()).sum()
    }

    /// Each partition's next task.
    pub fn next_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter_map(VecDeque::front)
    }

    pub fn next_to_try(&mut self) -> Option<Key> {
        self.to_try.pop_front()
    }

    pub fn try_all(&mut self) {
        self.to_try.extend(self.tasks.keys().cloned());
    }

    pub fn closed_gate(&self, task: &Task) -> Option<GateId> {
        let is_closed =
            |&gate: &GateId| self.gates[gate].outstanding.keys().next().is_some_and(|&wave| wave < task.wave);
        task.needs.iter().copied().find(is_closed)
    }

    /// It must be begun, or put back.
    pub fn take_next(&mut self, key: &Key) -> Option<Task> {
        self.tasks.get_mut(key)?.pop_front()
    }

    pub fn put_back(&mut self, key: &Key, task: Task, wait: Wait) {
        if let Wait::Gate(gate) = wait {
            self.gates[gate].waiting.push(key.clone());
        }
        self.tasks.entry(key.clone()).or_default().push_front(Task { wait: Some(wait), ..task });
    }

    pub fn begin(&mut self, key: &Key, task: Task) -> Vec<Step> {
        if self.tasks.get(key).is_some_and(VecDeque::is_empty) {
            self.tasks.remove(key);
        }
        if !task.frees.is_empty() {
            self.under_way.entry(key.clone()).or_default().extend(task.frees.iter().map(|&gate| (gate, task.wave)));
        }
        self.steps -= task.steps.len();
        task.steps
    }

    /// A partition's steps are over, drops and all.
    pub fn release(&mut self, key: &Key) {
        for (gate, wave) in self.under_way.remove(key).into_iter().flatten() {
            let gate = &mut self.gates[gate];
            gate.outstanding.entry(wave).and_modify(|count| *count -= 1);
            if gate.outstanding.get(&wave) == Some(&0) {
                gate.outstanding.remove(&wave);
                self.to_try.extend(gate.waiting.drain(..));
            }
        }
    }
}
