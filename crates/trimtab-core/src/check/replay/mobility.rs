//! Whether a replica may move or start at all: `blocked`, `budget`, `stay_put` and `wait_for_offline`.

use rustc_hash::FxHashMap;

use super::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::Fault;
use crate::model::{HostId, Model};
use crate::{HostState, Name};

pub(super) struct Mobility<'a> {
    model: &'a Model,
    /// How much of each budget the wave has used.
    disruptions: FxHashMap<&'a Name, u32>,
}

impl<'a> Mobility<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, disruptions: FxHashMap::default() }
    }

    fn check_arrival(&self, wave: &Wave, &Change { partition, .. }: &Change) -> Result<(), Fault> {
        let model = self.model;
        if let Some(cause) = &model.workload_of(partition).blocked {
            return Err(Fault::new("blocked", format!("{} can start on no host: {cause}", model.title(partition))));
        }
        let mut others = wave.after(partition).iter().filter(|held| model.policy.wait_for_offline && held.is_active());
        if let Some(offline) = others.find(|held| model.state(held.host) == HostState::Offline) {
            let (title, host) = (model.title(partition), &model.hosts[offline.host].name);
            return Err(Fault::new("wait_for_offline", format!("{title} waits for offline host {host}")));
        }
        Ok(())
    }

    fn check_disruption(&mut self, &Change { partition, .. }: &Change, from: HostId) -> Result<(), Fault> {
        let (model, workload) = (self.model, self.model.workload_of(partition));
        let leaves = || format!("{} leaves host {}", model.title(partition), model.hosts[from].name);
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
            *used += 1;
            ensure!(
                *used <= most,
                "budget",
                "{}, and the disruption budget {budget} allows {most} in a wave",
                leaves()
            );
        }
        Ok(())
    }
}

impl Guard for Mobility<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        self.disruptions.clear();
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
        })
    }
}
