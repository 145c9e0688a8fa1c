//! When to plan, and what to ask of the planner.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::text::counted;
use trimtab_core::{
    Change, Cluster, Departure, Effort, Fault, HostState, HostUtilization, Op, Options, Plan, Planner, Quantity,
    Status, Step,
};
use trimtab_status::{Event, Trouble};

use super::composing::{View, make_plannable};
use super::host::{HostName, Intent, Presence};
use super::partition::Phase;
use super::schedule::{Schedule, key_of};
use super::spec::{larger_of, resources_of, size_of};
use super::state_copy::StateCopy;
use super::verdict::Verdict;
use super::{Manager, tenancy, troubles};
use crate::Key;

/// A plan to be made. It takes long, so it runs on another thread.
#[derive(Debug)]
pub struct Job {
    state_copy: StateCopy,
    is_at_rest: bool,
    effort: Effort,
    is_stale: Arc<AtomicBool>,
}

/// What a [`Job`] has made.
#[derive(Debug)]
pub struct Planned {
    schedule: Schedule,
    verdict: Verdict,
    is_stale: Arc<AtomicBool>,
}

impl Manager {
    pub(super) fn job(&mut self) -> Option<Job> {
        let (now, lease, execution) = (self.now.moment, self.config.lease, &mut self.execution);
        if std::mem::take(&mut execution.invalidations.is_unnoted) {
            execution.invalidations.span = Some((execution.invalidations.span.map_or(now, |(first, _)| first), now));
        }
        let is_after = |wait| now >= execution.planned_at + wait;
        let is_due = match execution.invalidations.span {
            // Changes come in bursts, as when a fleet's agents start.
            Some((first, last)) => now >= last + lease / 20 || now >= first + lease / 2,
            None if execution.is_replan_requested && execution.schedule.steps() == 0 => is_after(lease / 10),
            None => (execution.is_replan_requested || execution.has_new_use) && is_after(2 * lease),
        };
        let is_due = is_due && execution.job.is_none();
        // Unknown is not absent: a host that has yet to report to this manager may hold anything.
        if !is_due || self.hosts.values().any(|host| host.is_online() && host.heard.is_none()) {
            return None;
        }
        execution.set_aside();
        (execution.invalidations.span, execution.is_replan_requested, execution.has_new_use) = (None, false, false);
        // A step that ends while the plan is being made may end a brief outage that the plan still goes by.
        (execution.leads_to_rest, execution.needs_follow_up) = (true, execution.busy > 0);
        let (is_stale, is_at_rest) = (execution.job.insert(Arc::default()).clone(), execution.is_at_rest);
        Some(Job { state_copy: self.state_copy(self.now), is_at_rest, effort: self.config.effort, is_stale })
    }

    /// A job has ended. If anything that it went by has changed since, its plan is thrown away.
    pub fn planned(&mut self, Planned { schedule, verdict, is_stale }: Planned) {
        let execution = &mut self.execution;
        let is_own = execution.job.take_if(|job| Arc::ptr_eq(job, &is_stale)).is_some();
        if !is_own || is_stale.load(Ordering::Relaxed) {
            return;
        }
        let is_news = schedule.steps() > 0 || verdict.is_partial != execution.verdict.is_partial;
        let event = is_news.then(|| Event::new("plan", verdict.summary.clone()));
        execution.leads_to_rest &= !verdict.repairs_only;
        execution.needs_follow_up = verdict.repairs_only && (execution.needs_follow_up || schedule.steps() > 0);
        (execution.schedule, execution.verdict) = (schedule, Arc::new(verdict));
        (execution.is_current, execution.planned_at) = (true, self.now.moment);
        execution.handovers.require_trials();
        event.into_iter().for_each(|event| self.note(event));
    }
}

impl Job {
    /// Plans.
    pub fn run(self) -> Planned {
        let is_stale = self.is_stale.clone();
        let mut options = Options::default().stop_when(move || is_stale.load(Ordering::Relaxed));
        options.effort = self.effort;
        let (schedule, verdict) = self.schedule(options).unwrap_or_else(|cause| {
            let (summary, troubles) = (format!("no plan: {cause}"), vec![Trouble::new("plan", cause)]);
            (Schedule::default(), Verdict { summary, is_partial: true, troubles, ..Verdict::default() })
        });
        Planned { schedule, verdict, is_stale: self.is_stale }
    }

    fn schedule(&self, mut options: Options) -> Result<(Schedule, Verdict), String> {
        let (mut planner, mut troubles) = self.state_copy.planner(&mut options, self.is_at_rest)?;
        let mut plan = planner.plan(&options).map_err(|error| error.to_string())?;
        let schedule = self.state_copy.schedule(&planner, &plan).map_err(|fault| fault.to_string())?;
        // Only handovers are ever left out.
        plan.summary.leads -= plan.steps().count() - schedule.steps();
        troubles.extend(troubles::left_by(&plan));
        let stalled = self.state_copy.stalled_drains();
        let is_partial = plan.status != Status::Ok
            || !stalled.is_empty()
            || self.state_copy.partitions.iter().any(|(_, it)| it.is_lost(&self.state_copy.hosts));
        troubles.extend(stalled);
        let by_tenant = tenancy::troubles_by_tenant(&plan, &self.state_copy.spec);
        let verdict = Verdict {
            summary: summary(&plan, is_partial),
            is_partial,
            troubles,
            by_tenant,
            repairs_only: options.repair_only,
        };
        Ok((schedule, verdict))
    }
}

impl StateCopy {
    /// A planner for the cluster as it will be once the steps under way are over, and the options that it calls for.
    pub(super) fn planner(&self, options: &mut Options, is_at_rest: bool) -> Result<(Planner, Vec<Trouble>), String> {
        let mut cluster = self.compose(View::Ahead);
        cluster.policy.max_moves = is_at_rest.then_some(0).or(cluster.policy.max_moves);
        let (mut planner, troubles) = make_plannable(cluster).map_err(|error| error.to_string())?;
        // A brief outage moves no data. With a host away the means are not the real ones, so balance waits.
        options.repair_only = self.has_brief_outage();
        if options.repair_only {
            let hosts = allow_leader_overload(planner.cluster(), &planner.utilization(&planner.cluster().assignment));
            if !hosts.is_empty() {
                planner.apply_all(hosts).map_err(|error| error.to_string())?;
            }
        }
        Ok((planner, troubles))
    }

    /// Has the checker give each step its prerequisites, among them the steps that are under way.
    fn schedule(&self, planner: &Planner, plan: &Plan) -> Result<Schedule, Fault> {
        if plan.waves.is_empty() {
            return Ok(Schedule::default());
        }
        let (leaving, departures): (Vec<_>, Vec<_>) = self.departures(planner.cluster()).unzip();
        let leaving: Vec<_> = leaving.into_iter().zip(departures.iter().map(|it| it.host.as_str())).collect();
        let checked = planner.check_plan_during(plan, &departures)?;
        let waves = self.without_stopped_handovers(plan);
        // If another step needs one of those handovers, they all stay in the plan, and wait.
        let shorter = waves.as_ref().and_then(|waves| checked.with_waves(waves).ok());
        Ok(Schedule::new(shorter.as_ref().unwrap_or(&checked), &leaving))
    }

    /// What the steps under way have yet to free. `cluster` is the one that was planned for, with measured use.
    fn departures(&self, cluster: &Cluster) -> impl Iterator<Item = (&Key, Departure)> {
        self.partitions.iter().flat_map(move |(key, partition)| {
            partition.departures().filter_map(move |(replica, size)| {
                let workload = &cluster.workloads[self.spec.position(key.workload())?];
                let measured = workload.overrides.get(key.partition()).map(|own| size_of(&own.resources));
                let departure = Departure {
                    workload: workload.name.clone(),
                    partition: key.partition().into(),
                    host: replica.host.as_str().into(),
                    resources: resources_of(&larger_of(size, &measured.unwrap_or_default())),
                    address: replica.address.as_deref().map(Into::into),
                };
                Some((key, departure))
            })
        })
    }

    /// Pinning keeps a partition's replicas in place, but not its leader. A handover that a drop needs is kept.
    fn without_stopped_handovers(&self, plan: &Plan) -> Option<Vec<Vec<Step>>> {
        let is_stopped = |step: &&Step| self.stopped.contains(step.workload.as_str());
        let drops = plan.steps().filter(is_stopped).filter(|step| matches!(step.op, Op::Drop(_)));
        let shrinking: BTreeSet<_> = drops.map(key_of).collect();
        let is_kept =
            |step: &&Step| !(is_stopped(step) && matches!(step.op, Op::Lead(_))) || shrinking.contains(&key_of(step));
        let waves = plan.waves.iter().map(|wave| wave.iter().filter(is_kept).cloned().collect_vec());
        (!plan.steps().all(|step| is_kept(&step))).then(|| waves.filter(|wave| !wave.is_empty()).collect())
    }

    /// To the planner, the replicas of an offline host stay. If that host is being drained, all is not well.
    fn stalled_drains(&self) -> Vec<Trouble> {
        let is_stalled = |name: &&HostName| {
            self.hosts
                .get(*name)
                .is_some_and(|host| host.state() == HostState::Offline && host.record.intent == Intent::Draining)
        };
        let replicas = self.partitions.iter().flat_map(|(_, partition)| &partition.replicas);
        let hosts: BTreeSet<_> =
            replicas.filter(|it| it.phase.is_active()).map(|it| &it.host).filter(is_stalled).collect();
        let message =
            |name| format!("state: {name} is offline, so its drain waits until it is back, or is declared `down`");
        hosts.into_iter().map(|name| Trouble::new("violation", message(name)).on(name)).collect()
    }

    fn has_brief_outage(&self) -> bool {
        let is_away =
            |host: &super::Host| host.state() == HostState::Offline && host.record.presence != Presence::Expected;
        let is_missed = |name: &str| self.hosts.get(name).is_some_and(|host| host.state() == HostState::Offline);
        self.hosts.values().any(|host| is_away(host) && host.record.intent.state().is_open())
            || self.partitions.iter().any(|(_, partition)| {
                let has_source = || partition.has_live_replica(&self.hosts);
                partition.replicas.iter().filter(|replica| replica.phase.is_active()).any(|replica| {
                    let is_returning = replica.phase == Phase::Syncing && replica.is_peer && replica.arrival.is_none();
                    is_missed(&replica.host) || (is_returning && has_source())
                })
            })
    }
}

/// Leaders fail over even where that strains capacity. This gives each such host just enough more that it is full and
/// not overfull, so that nothing moves on their account.
fn allow_leader_overload(cluster: &Cluster, usage: &[HostUtilization]) -> Vec<Change> {
    let mut extras = FxHashMap::<(&str, &str), f64>::default();
    for workload in cluster.workloads.iter().filter(|workload| workload.leader) {
        let leaders =
            cluster.assignment.partitions(&workload.name).filter_map(|(name, list)| Some((name, list.first()?)));
        for (partition, leader) in leaders {
            let extra =
                workload.leader_resources_of(partition).map(|(resource, amount)| (resource.as_str(), amount.to_f64()));
            for (resource, amount) in extra.chain([("leaders", 1.0)]) {
                *extras.entry((&leader.host, resource)).or_default() += amount;
            }
        }
    }
    let overfull = usage.iter().filter(|host| host.resources.iter().any(|resource| resource.over_limit));
    let forgive = |usage: &HostUtilization| {
        let mut host = cluster.hosts.iter().find(|host| host.name == usage.host)?.clone();
        for resource in usage.resources.iter().filter(|resource| resource.over_limit) {
            let ratio = cluster.policy.max_utilization.get(&resource.resource).copied().unwrap_or(1.0);
            let extra = extras.get(&(usage.host.as_str(), resource.resource.as_str())).copied().unwrap_or(0.0);
            let enough = (resource.used.to_f64() / ratio).min(resource.capacity?.to_f64() + extra / ratio);
            host.capacity.set(&resource.resource, Quantity::from_thousandths((enough * 1e3).ceil() as u128)?);
        }
        Some(Change::PutHost(Box::new(host)))
    };
    overfull.filter_map(forgive).collect()
}

fn summary(plan: &Plan, is_partial: bool) -> String {
    let it = &plan.summary;
    let counts = [(it.moves, "move"), (it.adds, "add"), (it.drops, "drop"), (it.leads, "handover")];
    let counts = counts.into_iter().chain([(it.resizes, "resize"), (it.activates, "activation")]);
    let counts = counts.filter(|&(count, _)| count > 0).map(|(count, step)| counted(count, step));
    let steps = Some(counts.collect::<Vec<_>>().join(", ")).filter(|steps| !steps.is_empty());
    let ending = if is_partial { "; some replicas stay unplaced, or some rules broken" } else { "" };
    format!("planned {}{ending}", steps.as_deref().unwrap_or("no step"))
}
