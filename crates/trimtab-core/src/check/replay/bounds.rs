//! No wave ends with a `max` or a `min` worse off. On a single host, what leaves makes no room under a `max` yet.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::guard::Guard;
use super::wave::{Change, Wave};
use crate::check::order::{Constraints, Counter, Leaving, Source};
use crate::check::position::Position;
use crate::check::sets::{chosen, measured_domain, open_domains};
use crate::model::{
    Amount, Bound, DomainId, HOST_LABEL, Held, Layout, Model, PartitionId, RuleId, RuleRow, SetId, WorkloadId,
};
use crate::{Cause, Fault};

type Key = (RuleId, SetId, DomainId);

/// What steps take of the room under a `max` or above a `min`. What they free is negative.
type Takes = SmallVec<[(Position, Amount); 2]>;

pub(super) struct Bounds<'a> {
    model: &'a Model,
    amounts: FxHashMap<Key, Amount>,
    /// For each `min`, the domains to which it applies.
    open: FxHashMap<RuleId, Vec<DomainId>>,
    /// The steps under way, which have yet to bring what the cluster already lists.
    departures: Vec<(usize, WorkloadId)>,
}

/// Whether a rule needs running totals here. A partition's spread needs none: its list is short.
fn is_counted(rule: &RuleRow) -> bool {
    matches!(rule.bound, Bound::Max(_) | Bound::Min(_)) && !rule.is_partition_spread()
}

fn amounts<'a>(
    model: &'a Model,
    rule: &'a RuleRow,
    partition: PartitionId,
    list: &'a [Held],
) -> impl Iterator<Item = (DomainId, Amount)> {
    chosen(model, rule, partition, list)
        .filter_map(|(host, amount)| Some((measured_domain(model, rule, host)?, amount)))
}

impl<'a> Bounds<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        let mut bounds =
            Self { model, amounts: FxHashMap::default(), open: FxHashMap::default(), departures: Vec::new() };
        for (id, rule) in model.rules.entries().filter(|(_, rule)| !rule.is_soft && is_counted(rule)) {
            bounds.open.extend(matches!(rule.bound, Bound::Min(_)).then(|| (id, open_domains(model, rule))));
            for partition in rule.selection.workloads.iter().flat_map(|&id| model.workloads[id].partitions()) {
                for (domain, amount) in amounts(model, rule, partition, start.of(partition)) {
                    for set in rule.selection.sets_of(model, partition) {
                        *bounds.amounts.entry((id, set, domain)).or_default() += amount;
                    }
                }
            }
        }
        bounds
    }

    fn check_spreads(&self, wave: &Wave, change: &Change) -> Result<(), Fault> {
        let (model, partition) = (self.model, change.partition);
        let Some(host) = change.arrival() else { return Ok(()) };
        for (id, rule) in model.hard_rules_of(partition).filter(|(_, rule)| rule.is_partition_spread()) {
            let (&Bound::Max(max), Some(domain)) = (&rule.bound, model.domain(rule.label, host)) else { continue };
            let count = |list| amounts(model, rule, partition, list).filter(|it| it.0 == domain).count() as Amount;
            let after = count(wave.after(partition));
            if after > max && after > count(wave.before(partition)) {
                return Err(self.fault((id, SetId(partition.0), domain), after));
            }
        }
        Ok(())
    }

    /// By how much each partition's steps change each amount.
    fn flows(&self, wave: &Wave) -> BTreeMap<Key, Takes> {
        let (model, mut flows) = (self.model, BTreeMap::<Key, Takes>::new());
        for &Change { at, partition, .. } in wave.first_changes() {
            for (id, rule) in model.hard_rules_of(partition).filter(|(_, rule)| is_counted(rule)) {
                let mut own = BTreeMap::<DomainId, Amount>::new();
                for (list, sign) in [(wave.before(partition), -1), (wave.after(partition), 1)] {
                    amounts(model, rule, partition, list)
                        .for_each(|(domain, it)| *own.entry(domain).or_default() += sign * it);
                }
                for (domain, flow) in own.into_iter().filter(|&(_, flow)| flow != 0) {
                    let sets = rule.selection.sets_of(model, partition).into_iter();
                    sets.for_each(|set| flows.entry((id, set, domain)).or_default().push((at, flow)));
                }
            }
        }
        flows
    }

    /// How far an amount is from its bound, and by what a rise in it takes of that. `None` if the bound doesn't apply.
    fn room(&self, key @ (id, set, domain): Key) -> Option<(Amount, Amount)> {
        let (rule, amount) = (&self.model.rules[id], self.amounts.get(&key).copied().unwrap_or(0));
        match rule.bound {
            Bound::Max(max) => Some((max - amount, 1)),
            Bound::Min(min) if min > 0 && self.open[&id].binary_search(&domain).is_ok() => {
                rule.selection.wanted_in(self.model, set).next().map(|_| (amount - min, -1))
            }
            _ => None,
        }
    }

    fn check_flows(&self, key: Key, flows: &Takes, order: &mut Constraints) -> Result<(), Fault> {
        let (rule, Some((room, sign))) = (&self.model.rules[key.0], self.room(key)) else { return Ok(()) };
        let (takes, frees): (Takes, Takes) = flows.iter().map(|&(at, flow)| (at, sign * flow)).partition(|it| it.1 > 0);
        let (taken, freed): (Amount, Amount) = (takes.iter().map(|it| it.1).sum(), frees.iter().map(|it| -it.1).sum());
        let counted = if rule.label == HOST_LABEL && sign > 0 { taken } else { taken - freed };
        if let Some(&(first, _)) = takes.first().filter(|_| counted > room.max(0)) {
            let amount = self.amounts.get(&key).copied().unwrap_or(0) + sign * counted;
            return first.blame(|| Err(self.fault(key, amount)));
        }
        let counter = || Counter::Bound(key.0, key.1, key.2);
        if taken > room.max(0) {
            // They fit only as a swap, so all are one task, and only what that changes on balance counts.
            flows.iter().for_each(|&(step, _)| order.join(step, takes[0].0, rule.name));
            match taken - freed {
                net @ 1.. => order.take(counter(), takes[0].0, net),
                net => order.free(counter(), takes[0].0, -net, room),
            }
        } else {
            takes.iter().for_each(|&(step, amount)| order.take(counter(), step, amount));
            frees.iter().for_each(|&(step, amount)| order.free(counter(), step, -amount, room - taken));
        }
        let is_member = |workload| rule.selection.workloads_in(self.model, key.1).any(|it| it == workload);
        for &(index, _) in self.departures.iter().filter(|&&(_, workload)| sign < 0 && is_member(workload)) {
            takes.iter().for_each(|&(step, _)| order.wait(step, Source::Departure(index), rule.name));
        }
        Ok(())
    }

    fn fault(&self, (id, set, domain): Key, amount: Amount) -> Fault {
        let (model, rule) = (self.model, &self.model.rules[id]);
        let (set, domain, measure) =
            (rule.selection.set_name(model, set), model.domain_name(rule.label, domain), rule.measure(model, amount));
        let cause = match rule.bound {
            Bound::Min(min) => Cause::UnderMin { set, domain, measure, min: rule.quantity(min), others: 0 },
            Bound::Max(max) => Cause::OverMax { set, domain, measure, max: rule.quantity(max) },
            _ => unreachable!("no other bound is counted here"),
        };
        Fault::new(model.rule_name(rule.name), format!("after this wave, {cause}"))
    }
}

impl Guard for Bounds<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        let (model, Some(partition)) = (self.model, leaving.partition) else { return };
        self.departures.push((leaving.index, model.partitions[partition].workload));
        for (id, rule) in model.hard_rules_of(partition).filter(|(_, rule)| is_counted(rule)) {
            let roles = rule.selection.roles_in(partition);
            let amount = rule.resource.map_or(1, |resource| leaving.size[resource]);
            let domain = measured_domain(model, rule, leaving.host).filter(|_| roles.leader || roles.followers);
            for (set, domain) in itertools::iproduct!(rule.selection.sets_of(model, partition), domain) {
                if let Some((room, 1)) = self.room((id, set, domain)) {
                    order.free_on_departure(Counter::Bound(id, set, domain), leaving, amount, room);
                }
            }
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        wave.check_each(|change| self.check_spreads(wave, change))?;
        for (key, flows) in self.flows(wave) {
            self.check_flows(key, &flows, order)?;
            *self.amounts.entry(key).or_default() += flows.iter().map(|it| it.1).sum::<Amount>();
        }
        Ok(())
    }
}
