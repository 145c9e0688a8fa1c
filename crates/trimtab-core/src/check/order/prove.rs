//! Proves that every order which some prerequisites allow is safe, without trying any.
//!
//! For a counter, the proof matches each unit that a task takes with a unit of the room that was there, or of a free
//! that the task waits for, and uses no unit twice. So whichever tasks have started, no more is taken than is there.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::constraints::{Constraints, Counter, History, Source, Use};
use super::task::Task;
use crate::check::position::Position;
use crate::model::Model;
use crate::{Fault, Step};

const RULE: &str = "prerequisite";

/// A task or a departure, by index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Awaited {
    Task(usize),
    Departure(usize),
}

struct Proof<'a> {
    model: &'a Model,
    waves: &'a [Vec<Step>],
    tasks: &'a [Task],
    task_of: Vec<Vec<usize>>,
}

pub(in crate::check) fn prove(
    model: &Model,
    constraints: &Constraints,
    waves: &[Vec<Step>],
    tasks: &[Task],
) -> Result<(), Fault> {
    let proof = Proof { model, waves, tasks, task_of: task_of(waves, tasks, constraints.departures)? };
    for &(at, other, rule) in &constraints.joins {
        let (step, rule, is_joined) = (proof.step(at), model.rule_name(rule), proof.task(at) == proof.task(other));
        at.blame(|| {
            ensure!(is_joined, RULE, "{step} must start together with {}, for the rule `{rule}`", proof.step(other));
            Ok(())
        })?;
    }
    for &(at, source, rule) in &constraints.waits {
        proof.ensure_waits(at, source, || format!("for the rule `{}`", model.rule_name(rule)))?;
    }
    constraints.histories.iter().try_for_each(|history| proof.counter(history))
}

/// Each step's task, if each step has exactly one, and no task can wait for ever.
fn task_of(waves: &[Vec<Step>], tasks: &[Task], departures: usize) -> Result<Vec<Vec<usize>>, Fault> {
    let mut task_of: Vec<Vec<_>> = waves.iter().map(|wave| vec![None; wave.len()]).collect();
    let wave_of = |task: &Task| task.steps.iter().map(|at| at.wave).all_equal_value().ok();
    for (index, task) in tasks.iter().enumerate() {
        let wave = wave_of(task);
        let is_earlier =
            |&other: &usize| tasks.get(other).and_then(|it| it.steps.first()).is_some_and(|at| Some(at.wave) < wave);
        ensure!(wave.is_some(), RULE, "task {index} has no step, or has steps of several waves");
        ensure!(
            task.waits_for.iter().all(is_earlier),
            RULE,
            "task {index} waits for one that is not of an earlier wave"
        );
        ensure!(task.departures.iter().all(|&it| it < departures), RULE, "task {index} waits for an unknown departure");
        for at in &task.steps {
            let slot = task_of.get_mut(at.wave).and_then(|wave| wave.get_mut(at.step));
            let is_new = slot.is_some_and(|slot| slot.replace(index).is_none());
            ensure!(is_new, RULE, "task {index} has a step that the plan lacks, or that another task has");
        }
    }
    let whole = task_of.into_iter().map(|wave| wave.into_iter().collect()).collect::<Option<_>>();
    whole.ok_or_else(|| Fault::new(RULE, "a step is in no task".into()))
}

impl Proof<'_> {
    fn step(&self, at: Position) -> &Step {
        &self.waves[at.wave][at.step]
    }

    fn task(&self, at: Position) -> usize {
        self.task_of[at.wave][at.step]
    }

    fn awaited(&self, source: Source) -> Awaited {
        match source {
            Source::Step(at) => Awaited::Task(self.task(at)),
            Source::Departure(index) => Awaited::Departure(index),
        }
    }

    fn prerequisites(&self, at: Position) -> impl Iterator<Item = Awaited> {
        let Task { waits_for, departures, .. } = &self.tasks[self.task(at)];
        waits_for.iter().copied().map(Awaited::Task).chain(departures.iter().copied().map(Awaited::Departure))
    }

    fn ensure_waits(&self, at: Position, source: Source, purpose: impl Fn() -> String) -> Result<(), Fault> {
        let other = || match source {
            Source::Step(other) => self.step(other).to_string(),
            Source::Departure(_) => "a step that is under way".into(),
        };
        at.blame(|| {
            ensure!(
                self.prerequisites(at).contains(&self.awaited(source)),
                RULE,
                "{} must wait for {}, {}",
                self.step(at),
                other(),
                purpose()
            );
            Ok(())
        })
    }

    fn counter(&self, history: &History) -> Result<(), Fault> {
        let purpose = || format!("to be sure of {}", self.describe(&history.counter));
        let (mut room, mut required_frees) = (history.room, Vec::new());
        // What is left of each free, and which are whose.
        let (mut left, mut frees) = (Vec::new(), FxHashMap::<Awaited, Vec<usize>>::default());
        for &entry in &history.uses {
            match entry {
                Use::Free(source, mut amount) => {
                    if room < 0 {
                        required_frees.push(source);
                        (room, amount) = ((room + amount).min(0), (room + amount).max(0));
                    }
                    frees.entry(self.awaited(source)).or_default().push(left.len());
                    left.push(amount);
                }
                Use::Take(at, mut amount) => {
                    required_frees.iter().try_for_each(|&source| self.ensure_waits(at, source, purpose))?;
                    // The room that was there serves any task, so it is used last.
                    for &free in self.prerequisites(at).filter_map(|it| frees.get(&it)).flatten().sorted() {
                        let drawn = amount.min(left[free]);
                        (amount, left[free]) = (amount - drawn, left[free] - drawn);
                    }
                    room -= amount;
                    at.blame(|| {
                        ensure!(room >= 0, RULE, "{} waits for too few steps {}", self.step(at), purpose());
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    fn describe(&self, counter: &Counter) -> String {
        let model = self.model;
        match *counter {
            Counter::Room(host, resource) => {
                format!("its {} on host {}", model.resources[resource], model.hosts[host].name)
            }
            Counter::Device(slot) => {
                let host = &model.hosts[model.devices.slots[slot].host].name;
                format!("its room on device {} of host {host}", model.device_of(slot).name)
            }
            Counter::Address(host, _) => format!("its address on host {}", model.hosts[host].name),
            Counter::Bound(id, set, _) | Counter::Moving(id, set) => {
                let rule = &model.rules[id];
                format!("the rule `{}` for {}", model.rule_name(rule.name), rule.selection.set_name(model, set))
            }
            Counter::Budget(ref name) => format!("the disruption budget {name}"),
        }
    }
}
