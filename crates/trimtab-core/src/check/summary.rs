//! Compares what a plan says of its result with where its waves lead.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::directory::Directory;
use super::outcome::Outcome;
use crate::measures::{leader, lists_of, size_of};
use crate::model::{Held, Layout, Model, PartitionId};
use crate::text::counted;
use crate::{Assignment, Fault, Findings, Name, Plan, Replica, ReplicaState, Status, Unplaced};

pub(super) fn check(model: &Model, plan: &Plan, outcome: &Outcome) -> Result<(), Fault> {
    let directory = Directory::new(model);
    let assigned = plan.assignment.iter().map(|(workload, partition, _)| (workload, partition));
    for (workload, partition) in assigned.chain(plan.unplaced.iter().map(names)) {
        directory.partition(workload, partition)?;
    }
    check_assignment(model, &plan.assignment, &outcome.layout)?;
    check_unplaced(&plan.unplaced, &outcome.findings.unplaced)?;
    check_verdict(plan, &outcome.findings)
}

fn check_assignment(model: &Model, claimed: &Assignment, layout: &Layout) -> Result<(), Fault> {
    for (partition, claimed) in lists_of(model, claimed) {
        let list = layout.of(partition);
        let is_claimed = |held| claimed.iter().any(|replica| describes(model, partition, replica, held));
        let first_active = claimed.iter().find(|replica| replica.state == ReplicaState::Active);
        let is_first = |host| first_active.is_some_and(|replica| replica.host == model.hosts[host].name);
        ensure!(
            claimed.len() == list.len()
                && list.iter().all(is_claimed)
                && leader(model, partition, list).is_none_or(is_first),
            "assignment",
            "the plan's assignment of {} on [{}] differs from what its waves leave on [{}]",
            model.partition_name(partition),
            claimed.iter().map(|replica| &replica.host).format(", "),
            list.iter().map(|held| &model.hosts[held.host].name).format(", "),
        );
    }
    Ok(())
}

fn describes(model: &Model, partition: PartitionId, replica: &Replica, held: &Held) -> bool {
    let host = &model.hosts[held.host];
    replica.host == host.name
        && (replica.state, replica.lagging) == (held.state, held.lagging)
        && model.device_set(held.host, &replica.devices) == Ok(held.devices)
        && replica.address.as_ref() == held.address.map(|index| &host.addresses[index as usize])
        && match &replica.resources {
            Some(own) => size_of(model, own) == model.sizes[held.size],
            None => held.size == model.partitions[partition].size,
        }
}

fn check_unplaced(claimed: &[Unplaced], found: &[Unplaced]) -> Result<(), Fault> {
    let mut counts = BTreeMap::<_, (u32, u32)>::new();
    claimed.iter().for_each(|entry| counts.entry(names(entry)).or_default().0 = entry.count);
    found.iter().for_each(|entry| counts.entry(names(entry)).or_default().1 = entry.count);
    for ((workload, partition), (said, lacks)) in counts {
        ensure!(
            said == lacks,
            "unplaced",
            "{workload}/{partition} ends up lacking {}, but the plan says {said}",
            counted(lacks as usize, "replica")
        );
    }
    for Unplaced { workload, partition, count, reasons } in claimed {
        ensure!(*count == 0 || !reasons.is_empty(), "unplaced", "{workload}/{partition} is unplaced with no reason");
    }
    Ok(())
}

fn check_verdict(plan: &Plan, found: &Findings) -> Result<(), Fault> {
    let admitted: BTreeSet<&Name> = plan.violations.iter().map(|violation| &violation.rule).collect();
    for violation in &found.violations {
        ensure!(admitted.contains(&violation.rule), "violations", "the plan doesn't report that {violation}");
    }
    let (said, is) = (plan.status.as_str(), found.status.as_str());
    ensure!(plan.status == found.status, "status", "the plan says it is {said}, but its result is {is}");
    let is_consistent = plan.status != Status::Ok || admitted.is_empty();
    ensure!(is_consistent, "violations", "the plan is ok, yet reports {} as broken", admitted.iter().format(", "));
    Ok(())
}

fn names(entry: &Unplaced) -> (&Name, &Name) {
    (&entry.workload, &entry.partition)
}
