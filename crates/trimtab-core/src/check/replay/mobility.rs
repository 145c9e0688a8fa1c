//! Whether a replica may move or start at all: `blocked`, `budget`, `stay_put` and `wait_for_offline`.

use std::collections::BTreeMap;

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::order::{Constraints, Counter, Leaving};
use crate::check::position::Position;
use crate::model::{Amount, HostId, Model};
use crate::{Fault, HostState, Name};

pub(super) struct Mobility<'a> {
    model: &'a Model,
    /// The steps of the wave that use each budget.
    disruptions: BTreeMap<&'a Name, Vec<Position>>,
}

impl<'a> Mobility<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, disruptions: BTreeMap::new() }
    }

    fn check_arrival(&self, wave: &Wave, &Change { partition, .. }: &Change) -> Result<(), Fault> {
        let model = self.model;
        if let Some(cause) = &model.workload_of(partition).blocked {
            return Err(Fault::new(
                "blocked",
                format!("{} can start on no host: {cause}", model.partition_name(partition)),
            ));
        }
        let mut others = wave.after(partition).iter().filter(|held| model.policy.wait_for_offline && held.is_active());
        if let Some(offline) = others.find(|held| model.state(held.host) == HostState::Offline) {
            let (title, host) = (model.partition_name(partition), &model.hosts[offline.host].name);
            return Err(Fault::new("wait_for_offline", format!("{title} waits for offline host {host}")));
        }
        Ok(())
    }

    fn check_disruption(&mut self, &Change { at, partition, .. }: &Change, from: HostId) -> Result<(), Fault> {
        let (model, workload) = (self.model, self.model.workload_of(partition));
        let leaves = || format!("{} leaves host {}", model.partition_name(partition), model.hosts[from].name);
        ensure!(
            !model.stays_put || model.state(from).is_being_emptied(),
            "stay_put",
            "{}, which is not drained",
            leaves()
        );
        if let Some(cause) = &workload.undrainable {
            return Err(Fault::new("blocked", format!("{}, though {cause}", leaves())));
        }
        for budget in &workload.budgets {
            let (used, most) = (self.disruptions.entry(budget).or_default(), model.policy.budgets[budget]);
            used.push(at);
            ensure!(
                used.len() <= most as usize,
                "budget",
                "{}, and the disruption budget {budget} allows {most} in a wave",
                leaves()
            );
        }
        Ok(())
    }
}

impl Guard for Mobility<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        let model = self.model;
        let workload = leaving.workload.filter(|_| model.state(leaving.host) != HostState::Down);
        for name in workload.into_iter().flat_map(|workload| &model.workloads[workload].budgets) {
            order.free_on_departure(Counter::Budget(name.clone()), leaving, 1, model.policy.budgets[name].into());
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| {
            if change.arrival().is_some() {
                self.check_arrival(wave, change)?;
            }
            match change.action {
                Action::Move { old, .. } if self.model.state(old.host) != HostState::Down => {
                    self.check_disruption(change, old.host)
                }
                _ => Ok(()),
            }
        })?;
        // A step holds its share of a budget only while it runs.
        for (name, steps) in std::mem::take(&mut self.disruptions) {
            let room = Amount::from(self.model.policy.budgets[name]) - steps.len() as Amount;
            steps.iter().for_each(|&step| order.take(Counter::Budget(name.clone()), step, 1));
            steps.iter().for_each(|&step| order.free(Counter::Budget(name.clone()), step, 1, room));
        }
        Ok(())
    }
}
