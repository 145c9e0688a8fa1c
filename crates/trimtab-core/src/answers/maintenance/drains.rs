//! Batches under `policy.stay_put`, where a replica leaves only a host that is drained.

use itertools::Itertools;

use super::batching::Quorums;
use super::{Batch, Blocked, Maintenance};
use crate::answers::grow::grow;
use crate::model::HostId;
use crate::{
    AnswerError, Change, HostState, Obstacle, Op, Options, PartitionName, Plan, Planner, Titles, Violation, WhatIf,
};

/// The plans that are tried for one batch.
const TRIALS: usize = 16;

pub(super) fn in_batches(
    mut planner: Planner,
    hosts: &[HostId],
    options: &Options,
) -> Result<Maintenance, AnswerError> {
    let (caller, mut options) = (options, options.clone().on_progress(|_| {}));
    options.repair_only = true;
    let (mut waiting, mut batches, mut blocked) = (hosts.to_vec(), Vec::new(), Vec::new());
    while let Some(&first) = waiting.first() {
        caller.report("evacuating", hosts.len() - waiting.len(), hosts.len());
        let mut plan = match drain(&planner, &[first], &options)? {
            Ok(plan) => plan,
            Err(obstacle) => {
                let host = planner.model().host_name(waiting.remove(0));
                blocked.push(Blocked { host, needed_by: 0, need: None, evacuation: Some(*obstacle) });
                continue;
            }
        };
        let groups = Quorums::new(planner.model(), planner.layout()).first_fit(waiting.iter().copied());
        let others = groups.into_iter().find(|group| group.contains(&first)).unwrap_or_default();
        let others = others.into_iter().filter(|&host| host != first).collect_vec();
        let with_first = |others: &[HostId]| [&[first], others].concat();
        let drains =
            |others: &[HostId]| drain(&planner, &with_first(others), &options).map(|it| it.map(|it| plan = it).is_ok());
        let batch = with_first(&grow(&others, others.len(), TRIALS, drains)?);
        planner.apply(Change::Assign(plan.assignment.clone()))?;
        waiting.retain(|host| !batch.contains(host));
        batches.push(Batch::new(planner.model(), &batch, Some(plan)));
    }
    Ok(Maintenance { proven: batches.len() <= 1, batches, blocked })
}

/// The plan that empties some hosts and evicts nothing, or what stands in its way.
fn drain(planner: &Planner, hosts: &[HostId], options: &Options) -> Result<Result<Plan, Box<Obstacle>>, AnswerError> {
    let names = hosts.iter().sorted().map(|&host| &planner.model().hosts[host].name).collect_vec();
    let mut cluster = planner.cluster().clone();
    let drained = cluster.hosts.iter_mut().filter(|host| names.contains(&&host.name) && !host.state.is_away());
    drained.for_each(|host| host.state = HostState::Draining);
    let mut plan = Planner::new(cluster)?.plan(options)?;
    let named = |workload, partition| -> PartitionName {
        PartitionName::titled(&Titles::of(planner.cluster()), workload, partition)
    };
    let left = plan.assignment.iter().find(|(.., list)| list.iter().any(|replica| names.contains(&&replica.host)));
    if let Some(partition) = left.map(|(workload, partition, _)| named(workload, partition)) {
        let is_about_it = |violation: &&Violation| violation.facts().is_about(&partition);
        let violation = plan.violations.iter().find(is_about_it).cloned().map(Box::new);
        return Ok(Err(Obstacle::CannotLeave { partition, violation }.into()));
    }
    if let Some(step) = plan.steps().find(|step| matches!(step.op, Op::Drop(_)) && step.why == "priority") {
        return Ok(Err(Obstacle::Evicts { partition: named(&step.workload, &step.partition) }.into()));
    }
    plan.what_if = names.iter().map(|name| WhatIf::Drain(name.to_string())).collect();
    Ok(Ok(plan))
}
