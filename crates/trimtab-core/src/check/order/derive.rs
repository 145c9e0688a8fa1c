//! Gives each step few prerequisites. A step that takes from a counter uses the room that is there, and then waits for
//! the earliest frees that nothing else counts on.

use std::collections::VecDeque;

use super::constraints::{Constraints, History, Source, Use};
use super::task::Task;
use crate::Step;
use crate::check::position::Position;

pub(in crate::check) fn derive(constraints: &Constraints, waves: &[Vec<Step>]) -> Vec<Task> {
    let (mut tasks, task_of) = group(constraints, waves);
    let mut wait = |step: Position, source| {
        let task = &mut tasks[task_of[step.wave][step.step]];
        match source {
            Source::Step(earlier) => task.waits_for.push(task_of[earlier.wave][earlier.step]),
            Source::Departure(index) => task.departures.push(index),
        }
    };
    constraints.waits.iter().for_each(|&(step, source, _)| wait(step, source));
    constraints.histories.iter().for_each(|history| share_out(history, &mut wait));
    for list in tasks.iter_mut().flat_map(|task| [&mut task.waits_for, &mut task.departures]) {
        list.sort_unstable();
        list.dedup();
    }
    tasks
}

/// The tasks without their prerequisites, and each step's task.
fn group(constraints: &Constraints, waves: &[Vec<Step>]) -> (Vec<Task>, Vec<Vec<usize>>) {
    // Each step points at an earlier step of its task, or else at itself.
    let mut parents: Vec<Vec<usize>> = waves.iter().map(|wave| (0..wave.len()).collect()).collect();
    for &(left, right, _) in &constraints.joins {
        let parents = &mut parents[left.wave];
        let [left, right] = [left.step, right.step].map(|step| root(parents, step));
        parents[left.max(right)] = left.min(right);
    }
    let mut tasks = Vec::<Task>::new();
    let mut task_of: Vec<Vec<usize>> = vec![Vec::new(); waves.len()];
    for (wave, parents) in parents.iter().enumerate() {
        for (step, &parent) in parents.iter().enumerate() {
            let task = task_of[wave].get(parent).copied().unwrap_or(tasks.len());
            match tasks.get_mut(task) {
                Some(task) => task.steps.push(Position { wave, step }),
                None => tasks.push(Task { steps: vec![Position { wave, step }], ..Task::default() }),
            }
            task_of[wave].push(task);
        }
    }
    (tasks, task_of)
}

fn root(parents: &mut [usize], mut step: usize) -> usize {
    while parents[step] != step {
        parents[step] = parents[parents[step]];
        step = parents[step];
    }
    step
}

fn share_out(history: &History, wait: &mut impl FnMut(Position, Source)) {
    let (mut room, mut unused) = (history.room, VecDeque::new());
    // The frees that bring the counter within its limit. Every take waits for them.
    let mut required_frees = Vec::new();
    for &entry in &history.uses {
        match entry {
            Use::Free(source, amount) => {
                let owed = (-room).clamp(0, amount);
                room += owed;
                required_frees.extend((owed > 0).then_some(source));
                unused.extend((amount > owed).then_some((source, amount - owed)));
            }
            Use::Take(step, amount) => {
                required_frees.iter().for_each(|&source| wait(step, source));
                let mut lacking = amount - room.clamp(0, amount);
                room -= amount - lacking;
                while let Some((source, left)) = unused.front_mut().filter(|_| lacking > 0) {
                    wait(step, *source);
                    let drawn = lacking.min(*left);
                    (lacking, *left) = (lacking - drawn, *left - drawn);
                    if *left == 0 {
                        unused.pop_front();
                    }
                }
            }
        }
    }
}
