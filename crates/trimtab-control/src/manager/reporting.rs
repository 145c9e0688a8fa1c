//! Works out what is running, waiting or stuck, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use trimtab_core::text::counted;
use trimtab_core::{Op, Step};
use trimtab_status::{HostStatus, Progress, Status, StepStatus, WorkloadHealth, WorkloadStatus};

use super::now::Now;
use super::partition::{Partition, Phase, Replica};
use super::schedule::Wait;
use super::spec::resources_of;
use super::state_copy::StateCopy;
use super::{Manager, composing};
use crate::Key;

/// A status lists no more steps of a kind than this, and no more troubles.
pub(super) const MOST_LISTED: usize = 200;
const FAILING_LEAD: &str = "waits until `lead` works again";

/// `is_stuck` says that a partition which is being created has no room, or nothing left to wait for.
fn count_health(counts: &mut WorkloadHealth, partition: &Partition, is_stuck: bool, now: Now) {
    let (health, is_stuck) = (partition.health, is_stuck && partition.health.is_creating);
    counts.unavailable += usize::from(health.is_unavailable || is_stuck);
    counts.leaderless += usize::from(health.is_leaderless || (is_stuck && partition.desired.is_led));
    counts.under_replicated += usize::from(health.is_under_replicated || is_stuck);
    counts.lost += usize::from(health.is_lost);
    counts.read_only += usize::from(health.is_read_only);
    let ages = partition.replicas.iter().filter_map(|replica| Some(now.seconds_since(replica.step_began_ms?)));
    counts.oldest_step_seconds = ages.fold(counts.oldest_step_seconds, u64::max);
}

impl Manager {
    /// What is amiss with each workload. It takes far less than a moment for each partition.
    pub fn health(&self, now: Now) -> BTreeMap<String, WorkloadHealth> {
        let (is_converged, unplaced) = (self.progress().converged, self.execution.verdict.unplaced());
        let mut all = rustc_hash::FxHashMap::<_, WorkloadHealth>::default();
        for (key, partition) in
            self.partitions.iter().filter(|(_, it)| it.desired.wanted > 0 || !it.replicas.is_empty())
        {
            let is_stuck = partition.health.is_creating && (is_converged || unplaced.contains(key.workload()));
            count_health(all.entry(key.workload()).or_default(), partition, is_stuck, now);
        }
        all.into_iter().map(|(workload, health)| (workload.into(), health)).collect()
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let execution = &self.execution;
        let mut progress = Progress {
            unavailable: execution.unavailable,
            read_only: execution.read_only,
            outdated: self.store.outdated().is_some(),
            paused: self.store.is_paused(),
            partial: execution.verdict.is_partial,
            planning: !execution.is_current || execution.is_replan_requested,
            braked: self.is_braked() && self.now.moment >= self.patient_until && self.store.outdated().is_none(),
            partitions: self.partitions.len(),
            steps_running: execution.busy,
            steps_waiting: execution.schedule.steps(),
            copies: execution.throttle.copies as usize,
            ..Progress::default()
        };
        let mut by_state = BTreeMap::<_, usize>::new();
        for host in self.hosts.values().filter(|host| !host.is_removed()) {
            *by_state.entry(host.state().as_str()).or_default() += 1;
            progress.busy_hosts += usize::from(host.is_online() && !host.is_settled());
            progress.replicas += if host.is_down() { 0 } else { host.partitions.len() };
        }
        progress.hosts_by_state = by_state.into_iter().map(|(state, count)| (state.into(), count)).collect();
        let work = progress.steps_running + progress.steps_waiting + progress.busy_hosts + execution.electing;
        progress.converged =
            work == 0 && !progress.planning && self.pending.urgent.is_empty() && self.pending.partitions.is_empty();
        progress.unavailable += if progress.converged { execution.creating } else { 0 };
        progress
    }

    pub(super) fn waiting_steps(&self, tenant: Option<&str>, now: Now) -> Vec<StepStatus> {
        let age = now.moment.saturating_sub(self.execution.planned_at).as_secs();
        let is_shown = |step: &Step| tenant.is_none() || self.spec.owner(&step.workload) == tenant;
        let steps = self.execution.schedule.next_steps().filter(|(step, _)| is_shown(step));
        steps.take(MOST_LISTED).map(|(step, wait)| waiting(step, wait, age)).sorted().collect()
    }
}

fn waiting(step: &Step, wait: Option<&Wait>, age_seconds: u64) -> StepStatus {
    let host = step.op.host();
    let detail = match wait {
        None => "waits for its partition's last step".into(),
        Some(Wait::Pause) => "waits for `resume`".into(),
        Some(Wait::Prerequisite(_)) => format!("waits for others to make way on {host}"),
        Some(Wait::Partner) => "waits for a step that it must start with".into(),
        Some(Wait::Cooldown) => "rests after its last move".into(),
        Some(Wait::FailingLead) => FAILING_LEAD.into(),
        Some(Wait::OldCopy) => format!("waits for {host} to drop its old copy"),
        Some(Wait::Throttle(Some(full))) => format!("waits for the throttle of {full}"),
        Some(Wait::Throttle(None)) => "waits for the throttle of the cluster".into(),
    };
    StepStatus {
        key: Key::new(&step.workload, &step.partition),
        op: step.op.as_str().into(),
        host: host.to_string(),
        from: if let Op::Move { from, .. } = &step.op { Some(from.to_string()) } else { None },
        why: Some(step.why.to_string()),
        running: false,
        age_seconds,
        detail,
    }
}

impl StateCopy {
    /// What is running, waiting or stuck, and why.
    pub fn status(&self) -> Status {
        if let Some(tenant) = &self.tenant {
            let mut status = self.view_of(tenant).status();
            for why in status.steps.iter_mut().filter_map(|step| step.why.as_mut()) {
                *why = self.spec.rule_as_seen_by(tenant, why).into();
            }
            return status;
        }
        let running = self.partitions.iter().flat_map(|(key, partition)| {
            partition.replicas.iter().filter_map(move |replica| self.running(key, partition, replica))
        });
        let oldest_first = |step: &StepStatus| (Reverse(step.age_seconds), step.key.clone(), step.host.clone());
        let mut steps: Vec<_> = running.k_smallest_by_key(MOST_LISTED, oldest_first).collect();
        steps.extend(self.waiting.iter().cloned());
        let (hosts, workloads, troubles) =
            (self.host_statuses(&self.partitions), self.workload_statuses(), self.troubles());
        let unavailable = workloads.iter().map(|workload| workload.health.unavailable).sum();
        let progress = Progress { unavailable, ..self.progress.clone() };
        Status { available: progress.is_available(), progress, hosts, workloads, steps, troubles }
    }

    fn running(&self, key: &Key, partition: &Partition, replica: &Replica) -> Option<StepStatus> {
        let host = self.hosts.get(&replica.host)?;
        let (op, doing) = partition.running_step(replica, &self.hosts)?;
        let is_stopped = partition.successor.as_ref() == Some(&replica.host) && self.stopped.contains(key.workload());
        let is_held_up =
            matches!(replica.phase, Phase::Adding | Phase::Syncing) && !partition.may_catch_up(replica, &self.hosts);
        let detail = match &replica.seen.failure {
            _ if !host.is_online() => format!("waits for {}", replica.host),
            Some(failure) => format!("`{}` has failed {}", failure.verb, counted(failure.count as usize, "time")),
            None if is_stopped && partition.confirmed_leader().is_some() => FAILING_LEAD.into(),
            None if replica.phase == Phase::Dropping && !partition.may_drop(replica, &self.hosts) => {
                "waits until the partition is served without it".into()
            }
            None if is_held_up && partition.leader().is_some() => "waits for the leader to hear of it".into(),
            None if is_held_up => "waits for a live replica".into(),
            None => doing.into(),
        };
        Some(StepStatus {
            key: key.clone(),
            op: op.into(),
            host: replica.host.to_string(),
            from: replica.replaces().map(ToString::to_string),
            why: replica.arrival.as_ref().map(|arrival| arrival.why.to_string()),
            running: true,
            age_seconds: replica.step_began_ms.map_or(0, |began| self.now.seconds_since(began)),
            detail,
        })
    }

    /// The hosts, with what these partitions have on each.
    pub(super) fn host_statuses(&self, partitions: &[(Key, Arc<Partition>)]) -> Vec<HostStatus> {
        let described = composing::hosts(&self.spec, &self.hosts).into_iter().zip(self.hosts.iter());
        let mut statuses: BTreeMap<&str, _> = described
            .map(|(described, (name, host))| {
                let status = HostStatus {
                    name: name.to_string(),
                    state: described.state.as_str().into(),
                    intent: host.record.intent.state().as_str().into(),
                    labels: described
                        .labels
                        .iter()
                        .map(|(label, value)| (label.to_string(), value.to_string()))
                        .collect(),
                    endpoint: host.endpoint().cloned(),
                    capacity: described
                        .capacity
                        .iter()
                        .map(|(name, amount)| (name.to_string(), amount.to_f64()))
                        .collect(),
                    used: described.capacity.iter().map(|(name, _)| (name.to_string(), 0.0)).collect(),
                    ..HostStatus::default()
                };
                (name.as_str(), status)
            })
            .collect();
        let mut sizes = rustc_hash::FxHashMap::default();
        for (key, partition) in partitions {
            let workload = self.spec.workload(key.workload());
            let extra = |resource: &str| workload?.leader_resources_of(key.partition()).find(|it| it.0 == resource);
            for replica in partition.replicas.iter().filter(|replica| replica.phase != Phase::Missing) {
                let Some(status) = statuses.get_mut(replica.host.as_str()) else { continue };
                let leads = partition.leader() == Some(&replica.host);
                let size = sizes.entry(&*replica.size).or_insert_with(|| resources_of(&replica.size));
                status.replicas += 1;
                status.leaders += usize::from(leads);
                for (resource, used) in &mut status.used {
                    let declared = [size.get(resource), extra(resource).filter(|_| leads).map(|it| it.1)];
                    let count = f64::from(resource == "replicas" || (resource == "leaders" && leads));
                    let declared = declared.into_iter().flatten().map(|amount| amount.to_f64()).sum::<f64>() + count;
                    *used += replica.seen.usage.get(resource).copied().unwrap_or(declared);
                }
            }
        }
        statuses.into_values().collect()
    }

    fn workload_statuses(&self) -> Vec<WorkloadStatus> {
        let status = |workload: &trimtab_core::Workload| WorkloadStatus {
            name: workload.name.to_string(),
            tenant: workload.tenant.as_ref().map(ToString::to_string),
            led: workload.leader,
            ..WorkloadStatus::default()
        };
        let mut statuses: Vec<_> = self.spec.cluster.workloads.iter().map(status).collect();
        let unplaced = self.verdict.unplaced();
        for (key, partition) in self.partitions.iter().filter(|(_, partition)| partition.desired.is_declared) {
            let Some(status) = self.spec.position(key.workload()).map(|position| &mut statuses[position]) else {
                continue;
            };
            status.partitions += 1;
            status.wanted += partition.desired.wanted as usize;
            status.live +=
                partition.replicas.iter().filter(|replica| partition.is_serving(replica, &self.hosts)).count();
            let is_stuck = self.progress.converged || unplaced.contains(key.workload());
            count_health(&mut status.health, partition, is_stuck, self.now);
            if partition.health.is_creating && !is_stuck {
                status.creating += 1;
                status.creating_replicas += partition.desired.wanted as usize;
            }
        }
        // The spec keeps a deleted workload, which is of no interest once its last replica has gone.
        let held = self.partitions.iter().filter(|(_, partition)| !partition.replicas.is_empty());
        let held: rustc_hash::FxHashSet<_> = held.map(|(key, _)| key.workload()).collect();
        statuses.retain(|status| status.wanted > 0 || held.contains(status.name.as_str()));
        statuses.sort_by(|left, right| left.name.cmp(&right.name));
        statuses
    }
}
