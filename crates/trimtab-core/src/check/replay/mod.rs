//! Applies waves one by one, and stops at the first that isn't safe.
//!
//! Each step is first judged alone and applied to its partition's list. Then each [`Guard`] judges the wave as a
//! whole, against its own running totals, and at last the plan as a whole.

mod addresses;
mod admission;
mod affinities;
mod at_once;
mod bounds;
mod chosen_hosts;
mod data;
mod devices;
mod drops;
mod guard;
mod isolation;
mod kept;
mod lists;
mod mobility;
mod room;
mod sequence;
mod span;
mod throttle;
mod wave;

use guard::Guard;
use lists::Lists;
use wave::{Action, Wave};

use super::definitions::active;
use super::directory::Directory;
use super::order::{Constraints, Departure, Leaving};
use super::outcome::{Outcome, findings};
use super::rules::{self, arrivals};
use crate::model::{Amount, Layout, Model};
use crate::{Fault, Quantity, Step};

/// Where the waves lead from `start`, if every one is safe and they leave no rule worse off.
pub(crate) fn replay(model: &Model, start: &Layout, waves: &[Vec<Step>]) -> Result<Outcome, Fault> {
    Replay { model, start, waves, merges_steps: false }.run(&[], &mut Constraints::default())
}

pub(super) struct Replay<'a> {
    pub model: &'a Model,
    pub start: &'a Layout,
    pub waves: &'a [Vec<Step>],
    /// Whether a wave may have several steps of any kind for one partition, which the executor takes as one.
    pub merges_steps: bool,
}

impl Replay<'_> {
    /// Where the waves lead, and what any other order of their steps must keep to.
    pub fn with_constraints(self, departures: &[Departure]) -> Result<(Outcome, Constraints), Fault> {
        let mut order = Constraints::recording(departures.len());
        Ok((self.run(departures, &mut order)?, order))
    }

    fn run(self, departures: &[Departure], order: &mut Constraints) -> Result<Outcome, Fault> {
        let Self { model, start, waves, merges_steps } = self;
        let guards: &mut [&mut dyn Guard] = &mut [
            &mut sequence::Sequence::default(),
            &mut admission::Admission::new(model, start),
            &mut mobility::Mobility::new(model),
            &mut at_once::AtOnce::new(model),
            &mut data::Data::new(model, start),
            &mut drops::Drops::new(model),
            &mut addresses::Addresses::new(model, start),
            &mut throttle::Throttle::new(model, start),
            &mut devices::NamedDevices(model),
            &mut devices::DeviceRoom::new(model, start),
            &mut room::Room::new(model, start),
            &mut isolation::Isolation::new(model, start),
            &mut bounds::Bounds::new(model, start),
            &mut chosen_hosts::ChosenHosts(model),
            &mut span::Span::new(model, start),
            &mut affinities::Affinities::new(model, start),
        ];
        for leaving in departures.iter().enumerate().filter_map(|(index, it)| Leaving::of(model, index, it)) {
            guards.iter_mut().for_each(|guard| guard.departure(&leaving, order));
        }
        let blank = Wave::new(model, Lists::new(model, start), merges_steps);
        run(model, start, waves.iter().map(Vec::as_slice), blank, guards, order)
    }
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
        &mut devices::NamedDevices(model),
        &mut kept::Kept::new(model, start),
    ];
    // Each step stands as a wave of its own.
    let (waves, blank) =
        (steps.into_iter().map(std::slice::from_ref), Wave::new(model, Lists::new(model, start), false));
    let outcome = run(model, start, waves, blank, guards, &mut Constraints::default());
    let outcome = outcome.map_err(|fault| Fault { wave: None, step: fault.wave, ..fault })?;
    affinities::check_end(model, start, &outcome.layout).map(|()| outcome)
}

fn run<'a>(
    model: &Model,
    start: &Layout,
    waves: impl Iterator<Item = &'a [Step]>,
    mut wave: Wave,
    guards: &mut [&mut dyn Guard],
    order: &mut Constraints,
) -> Result<Outcome, Fault> {
    let mut waves = waves.peekable();
    let has_steps = waves.peek().is_some();
    let directory = Directory::new(model);
    let mut moves = Moves::default();
    for (number, steps) in waves.enumerate() {
        wave.apply(number, steps, &directory)?;
        guards.iter_mut().try_for_each(|guard| guard.wave(&wave, order))?;
        moves.count(model, &wave);
    }
    let layout = wave.into_layout();
    guards.iter().try_for_each(|guard| guard.end(&layout))?;
    arrivals::check(model, start, &layout)?;
    moves.check_caps(model, start)?;
    let breaches = rules::breaches(model, &layout);
    if !breaches.is_empty() && has_steps {
        breaches.ensure_no_worse_than(model, &rules::excesses(model, start))?;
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
        for change in &wave.changes {
            if let Action::Move { old, new } | Action::MoveWithin { old, new } = change.action {
                self.count += 1;
                self.cost += model.cost_of_move(change.partition, old.host, new.host);
            }
        }
    }

    /// The caps bind optional moves only. A move is known to be optional only if nothing was missing or broken.
    fn check_caps(&self, model: &Model, start: &Layout) -> Result<(), Fault> {
        let is_complete = || model.partitions.entries().all(|(id, row)| active(start.of(id)) == row.wanted);
        let had_work = || !is_complete() || !rules::excesses(model, start).is_empty();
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
