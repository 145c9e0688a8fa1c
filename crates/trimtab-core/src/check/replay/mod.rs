//! Applies waves one by one, and stops at the first that isn't safe.
//!
//! Each step is first judged alone and applied to its partition's list. Then each [`Guard`] judges the wave as a
//! whole, against its own running totals, and at last the plan as a whole.

mod addresses;
mod admission;
mod at_once;
mod caps;
mod data;
mod drops;
mod isolation;
mod kept;
mod lists;
mod mobility;
mod room;
mod span;
mod throttle;
mod wave;

use super::breaches::Breaches;
use super::directory::Directory;
use super::facts::active;
use super::rules::{arrivals, spread};
use super::{Fault, Outcome, findings};
use crate::model::{Amount, Layout, Model};
use crate::{Quantity, Step};
use lists::Lists;
use wave::{Action, Wave};

/// One concern of safety. A wave must cost it no more than the wave's own size.
trait Guard {
    /// Judges a wave whose steps have been applied to the lists.
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault>;

    /// Judges what only the plan's end can show.
    fn end(&self, _end: &Layout) -> Result<(), Fault> {
        Ok(())
    }
}

/// Where a step is in the plan, counted from 0.
#[derive(Clone, Copy)]
struct Position {
    wave: usize,
    step: usize,
}

impl Position {
    /// Runs a check, and lays its fault at this step.
    fn blame<T>(self, check: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        check().map_err(|fault| Fault { wave: Some(self.wave + 1), step: Some(self.step + 1), ..fault })
    }
}

/// Where the waves lead from `start`, if every one is safe and they leave no rule worse off.
pub(crate) fn replay(model: &Model, start: &Layout, waves: &[Vec<Step>]) -> Result<Outcome, Fault> {
    replay_in_order(model, start, waves, Wave::new(model, Lists::new(model, start)))
}

/// The same where a wave may have several steps of one partition, which the executor takes as one.
pub(crate) fn replay_folded(model: &Model, start: &Layout, waves: &[Vec<Step>]) -> Result<Outcome, Fault> {
    replay_in_order(model, start, waves, Wave::new(model, Lists::new(model, start)).folding())
}

fn replay_in_order(model: &Model, start: &Layout, waves: &[Vec<Step>], blank: Wave) -> Result<Outcome, Fault> {
    let guards: &mut [&mut dyn Guard] = &mut [
        &mut admission::Admission::new(model, start),
        &mut mobility::Mobility::new(model),
        &mut at_once::AtOnce::new(model),
        &mut data::Data::new(model, start),
        &mut drops::Drops::new(model),
        &mut addresses::Addresses::new(model, start),
        &mut throttle::Throttle::new(model, start),
        &mut room::Room::new(model, start),
        &mut isolation::Isolation::new(model, start),
        &mut caps::Caps::new(model, start),
        &mut span::Span::new(model, start),
    ];
    run(model, start, waves.iter().map(Vec::as_slice), blank, guards)
}

/// Where steps lead that claim no safe order, if each may be taken at all and they leave no rule worse off.
pub(crate) fn replay_unordered<'a>(
    model: &Model,
    start: &Layout,
    steps: impl IntoIterator<Item = &'a Step>,
) -> Result<Outcome, Fault> {
    let guards: &mut [&mut dyn Guard] = &mut [
        &mut admission::Admission::new(model, start),
        &mut data::Data::new(model, start),
        &mut drops::Drops::new(model),
        &mut addresses::Addresses::new(model, start),
        &mut mobility::Mobility::new(model),
        &mut kept::Kept::new(model, start),
    ];
    // Each step stands as a wave of its own.
    let blank = Wave::new(model, Lists::new(model, start));
    let outcome = run(model, start, steps.into_iter().map(std::slice::from_ref), blank, guards);
    outcome.map_err(|fault| Fault { wave: None, step: fault.wave, ..fault })
}

fn run<'a>(
    model: &Model,
    start: &Layout,
    waves: impl Iterator<Item = &'a [Step]>,
    mut wave: Wave,
    guards: &mut [&mut dyn Guard],
) -> Result<Outcome, Fault> {
    let mut waves = waves.peekable();
    let has_steps = waves.peek().is_some();
    let directory = Directory::new(model);
    let mut moves = Moves::default();
    for (number, steps) in waves.enumerate() {
        wave.apply(number, steps, &directory)?;
        guards.iter_mut().try_for_each(|guard| guard.wave(&wave))?;
        moves.count(model, &wave);
    }
    let layout = wave.into_layout();
    guards.iter().try_for_each(|guard| guard.end(&layout))?;
    spread::check_arrivals(model, start, &layout)?;
    arrivals::check_caps(model, start, &layout)?;
    moves.check_caps(model, start)?;
    let breaches = Breaches::described(model, &layout);
    if !breaches.is_empty() && has_steps {
        breaches.ensure_no_worse_than(&Breaches::measured(model, start))?;
    }
    let breaches = breaches.binding(model);
    Ok(Outcome {
        stranded: breaches.stranded(),
        findings: findings(model, &layout, breaches),
        layout,
        move_cost: moves.cost,
    })
}

#[derive(Default)]
struct Moves {
    count: u64,
    cost: Amount,
}

impl Moves {
    fn count(&mut self, model: &Model, wave: &Wave) {
        for change in wave.changes.iter().filter(|change| matches!(change.action, Action::Move { .. })) {
            self.count += 1;
            self.cost += model.cost_of_moving(change.partition);
        }
    }

    /// The caps bind optional moves only. A move is known to be optional only if nothing was missing or broken.
    fn check_caps(&self, model: &Model, start: &Layout) -> Result<(), Fault> {
        let is_complete = || model.partitions.entries().all(|(id, row)| active(start.of(id)) == row.wanted);
        let had_work = || !is_complete() || !Breaches::measured(model, start).is_empty();
        let (count, cost) = (self.count, Quantity(self.cost));
        if let Some(max) = model.policy.max_moves {
            ensure!(count <= max || had_work(), "max_moves", "the plan has {count} optional moves, and may have {max}");
        }
        if let Some(max) = model.policy.max_move_cost {
            let [shown, allowed] = [cost, max].map(Quantity::rounded);
            ensure!(
                cost <= max || had_work(),
                "max_move_cost",
                "the plan's optional moves cost {shown}, and may cost {allowed}"
            );
        }
        Ok(())
    }
}
