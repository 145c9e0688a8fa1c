//! Whether a replica may move or start at all: `blocked`, `budget`, `stay_put`, `wait_for_offline`, and a written
//! rule's `pinned` and `max_moving`.

use std::collections::BTreeMap;

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::order::{Constraints, Counter, Leaving};
use crate::check::position::Position;
use crate::measures::leader;
use crate::model::{Amount, Bound, Held, Model, PartitionId};
use crate::{Fault, HostState};

pub(super) struct Mobility<'a> {
    model: &'a Model,
    /// For each budget and `max_moving` that the wave uses, how many moves it allows, and those that it has.
    disruptions: BTreeMap<Counter, (u32, Vec<Position>)>,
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

    /// The limits on moves at once that a replica is under, each with its size. `leads` is `None` if that is unknown.
    fn limits(&self, partition: PartitionId, leads: Option<bool>) -> impl Iterator<Item = (Counter, u32)> + use<'a> {
        let model = self.model;
        let budgets = model.workload_of(partition).budgets.iter();
        let written = model.hard_rules_of(partition).filter_map(move |(id, rule)| {
            let (Bound::MaxMoving(most), roles) = (&rule.bound, rule.selection.roles_in(partition)) else {
                return None;
            };
            let is_chosen = leads.map_or(roles.leader || roles.followers, |leads| roles.includes(leads));
            is_chosen.then(|| {
                rule.selection.sets_of(model, partition).into_iter().map(move |set| (Counter::Moving(id, set), *most))
            })
        });
        budgets.map(|name| (Counter::Budget(name.clone()), model.policy.budgets[name])).chain(written.flatten())
    }

    /// A rule that pins only leaders or only followers. Pins on whole partitions are each step's own affair.
    fn check_pinned_role(&self, wave: &Wave, change: &Change) -> Result<(), Fault> {
        let (model, partition) = (self.model, change.partition);
        let before = wave.before(partition);
        let leader = leader(model, partition, before).and_then(|host| before.iter().find(|held| held.host == host));
        for (_, rule) in model.hard_rules_of(partition).filter(|(_, rule)| rule.bound == Bound::Pinned) {
            let (roles, name) = (rule.selection.roles_in(partition), model.rule_name(rule.name));
            if let Some(old) = change.moved() {
                let is_pinned = roles.includes(leader.is_some_and(|it| it.host == old.host));
                ensure!(
                    !is_pinned,
                    name,
                    "{} is pinned to {}",
                    model.partition_name(partition),
                    model.hosts[old.host].name
                );
            } else if matches!(change.action, Action::Lead) && roles.leader != roles.followers {
                let is_away = leader.is_none_or(|it| model.state_of(it).is_away());
                ensure!(
                    is_away,
                    name,
                    "the roles in {} are pinned, and its leader is up",
                    model.partition_name(partition)
                );
            }
        }
        Ok(())
    }

    fn check_disruption(
        &mut self,
        wave: &Wave,
        &Change { at, partition, .. }: &Change,
        old: &Held,
    ) -> Result<(), Fault> {
        let (model, workload, from) = (self.model, self.model.workload_of(partition), old.host);
        let leaves = || format!("{} leaves host {}", model.partition_name(partition), model.hosts[from].name);
        ensure!(
            !model.stays_put || model.state_of(old).is_being_emptied(),
            "stay_put",
            "{}, which is not drained",
            leaves()
        );
        if let Some(cause) = &workload.undrainable {
            return Err(Fault::new("blocked", format!("{}, though {cause}", leaves())));
        }
        for (counter, most) in
            self.limits(partition, Some(leader(model, partition, wave.before(partition)) == Some(from)))
        {
            let (_, used) = self.disruptions.entry(counter.clone()).or_insert((most, Vec::new()));
            used.push(at);
            let (rule, limit) = match counter {
                _ if used.len() <= most as usize => continue,
                Counter::Moving(id, _) => (model.rule_name(model.rules[id].name), "its `max_moving`".into()),
                Counter::Budget(name) => ("budget", format!("the disruption budget {name}")),
                _ => continue,
            };
            return Err(Fault::new(rule, format!("{}, and {limit} allows {most} in a wave", leaves())));
        }
        Ok(())
    }
}

impl Guard for Mobility<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        let partition = leaving.partition.filter(|_| self.model.state(leaving.host) != HostState::Down);
        for (counter, most) in partition.into_iter().flat_map(|partition| self.limits(partition, None)) {
            order.free_on_departure(counter, leaving, 1, most.into());
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| {
            if change.arrival().is_some() {
                self.check_arrival(wave, change)?;
            }
            self.check_pinned_role(wave, change)?;
            let running = change.moved().filter(|old| self.model.state_of(old) != HostState::Down);
            running.map_or(Ok(()), |old| self.check_disruption(wave, change, &old))
        })?;
        // A step holds its share of a budget only while it runs.
        for (counter, (most, steps)) in std::mem::take(&mut self.disruptions) {
            let room = Amount::from(most) - steps.len() as Amount;
            steps.iter().for_each(|&step| order.take(counter.clone(), step, 1));
            steps.iter().for_each(|&step| order.free(counter.clone(), step, 1, room));
        }
        Ok(())
    }
}
