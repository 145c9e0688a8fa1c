//! Batches under `policy.stay_put`, where a replica leaves only a host that is drained.

use itertools::Itertools;

use super::batching::Quorums;
use super::{Batch, Blocked, Maintenance};
use crate::answers::grow::grow;
use crate::model::HostId;
use crate::{AnswerError, Change, HostState, Op, Options, Plan, Planner};

/// The plans that are tried for one batch.
const TRIALS: usize = 16;

pub(super) fn in_batches(
    mut planner: Planner,
    hosts: &[HostId],
    options: &Options,
) -> Result<Maintenance, AnswerError> {
    let mut options = options.clone().on_progress(|_| {});
    options.repair_only = true;
    let (mut waiting, mut batches, mut blocked) = (hosts.to_vec(), Vec::new(), Vec::new());
    while let Some(&first) = waiting.first() {
        if let Err(reason) = drain(&planner, &[first], &options)? {
            blocked.push(Blocked { host: planner.model().hosts[waiting.remove(0)].name.clone(), reason });
            continue;
        }
        let groups = Quorums::new(planner.model(), planner.layout()).first_fit(waiting.iter().copied());
        let others = groups.into_iter().find(|group| group.contains(&first)).unwrap_or_default();
        let others = others.into_iter().filter(|&host| host != first).collect_vec();
        let with_first = |others: &[HostId]| [&[first], others].concat();
        let drains = |others: &[HostId]| drain(&planner, &with_first(others), &options).map(|plan| plan.is_ok());
        let batch = with_first(&grow(&others, others.len(), TRIALS, drains)?);
        let plan = drain(&planner, &batch, &options)?.ok();
        plan.iter().try_for_each(|plan| planner.apply(Change::Assign(plan.assignment.clone())))?;
        waiting.retain(|host| !batch.contains(host));
        batches.push(Batch::new(planner.model(), &batch, plan));
    }
    Ok(Maintenance { proven: batches.len() <= 1, batches, blocked })
}

/// The plan that empties some hosts and evicts nothing, or what stands in its way.
fn drain(planner: &Planner, hosts: &[HostId], options: &Options) -> Result<Result<Plan, String>, AnswerError> {
    let names = hosts.iter().sorted().map(|&host| &planner.model().hosts[host].name).collect_vec();
    let mut cluster = planner.cluster().clone();
    let drained = cluster.hosts.iter_mut().filter(|host| names.contains(&&host.name) && !host.state.is_away());
    drained.for_each(|host| host.state = HostState::Draining);
    let mut plan = Planner::new(cluster)?.plan(options)?;
    let mut held = plan.assignment.iter();
    if let Some((workload, partition, _)) = held.find(|(.., list)| list.iter().any(|it| names.contains(&&it.host))) {
        let subject = format!("{workload}/{partition} ");
        let told = plan.violations.iter().find(|violation| violation.message.starts_with(&subject));
        return Ok(Err(told.map_or(subject + "can't leave it", |violation| violation.message.clone())));
    }
    drop(held);
    if let Some(step) = plan.steps().find(|step| matches!(step.op, Op::Drop(_)) && step.why == "priority") {
        return Ok(Err(format!("its drain would evict {}/{}", step.workload, step.partition)));
    }
    plan.what_if = names.iter().flat_map(|name| ["--drain".to_owned(), name.to_string()]).collect();
    Ok(Ok(plan))
}
