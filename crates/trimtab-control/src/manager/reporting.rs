//! Works out what is running, waiting or stuck, and why.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use trimtab_core::{Op, Plan, Step};

use super::composing;
use super::host::Presence;
use super::partition::{Partition, Phase, Replica, Tenure};
use super::schedule::Wait;
use super::spec::resources_of;
use super::status::counted;
use super::survey::Survey;
use super::{HostStatus, Manager, Progress, Status, StepStatus, Trouble, WorkloadStatus};
use crate::Key;
use crate::wire::Failure;

/// A status lists no more steps of a kind than this, and no more troubles.
pub(super) const MOST_LISTED: usize = 200;

impl Trouble {
    pub(super) fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), ..Self::default() }
    }

    pub(super) fn about(kind: &str, key: &Key, message: impl std::fmt::Display) -> Self {
        Self { workload: Some(key.workload().into()), ..Self::new(kind, format!("{key} {message}")) }
    }

    pub(super) fn on(self, host: &str) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    pub(super) fn of_plan(plan: &Plan) -> impl Iterator<Item = Self> {
        let unplaced = plan.unplaced.iter().take(MOST_LISTED).map(|it| {
            let reasons = it.reasons.iter().map(|reason| format!("{}: {}", reason.rule, reason.message)).join("; ");
            let reasons = if reasons.is_empty() { "no host is open" } else { &reasons };
            let key = Key::new(&it.workload, &it.partition);
            Self::about("unplaced", &key, format_args!("lacks {} ({reasons})", counted(it.count as usize, "replica")))
        });
        let violations = plan.violations.iter().take(MOST_LISTED);
        unplaced.chain(violations.map(|it| Self::new("violation", format!("{}: {}", it.rule, it.message))))
    }
}

impl Manager {
    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let execution = &self.execution;
        let mut progress = Progress {
            paused: self.ledger.is_paused(),
            partial: execution.verdict.is_partial,
            planning: !execution.is_current || execution.is_invited,
            braked: self.is_braked() && self.now.moment >= self.patient_until,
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
        progress
    }

    pub(super) fn waiting_steps(&self, tenant: Option<&str>) -> Vec<StepStatus> {
        let is_shown = |step: &Step| tenant.is_none() || self.spec.owner(&step.workload) == tenant;
        let tasks = self.execution.schedule.next_tasks().filter(|task| task.steps.iter().all(is_shown));
        let steps = tasks.flat_map(|task| task.steps.iter().map(|step| waiting(step, task.wait.as_ref())));
        steps.take(MOST_LISTED).sorted().collect()
    }
}

fn waiting(step: &Step, wait: Option<&Wait>) -> StepStatus {
    let host = step.op.host();
    let detail = match wait {
        None => "waits for its partition's last step".into(),
        Some(Wait::Pause) => "waits for `resume`".into(),
        Some(Wait::Gate(_)) => format!("waits for others to make way on {host}"),
        Some(Wait::Rest) => "rests after its last move".into(),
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
        detail,
    }
}

impl Survey {
    /// What is running, waiting or stuck, and why.
    pub fn status(&self) -> Status {
        if let Some(tenant) = &self.tenant {
            return self.view_of(tenant).status();
        }
        let running = self.partitions.iter().flat_map(|(key, partition)| {
            partition.replicas.iter().filter_map(move |replica| self.running(key, partition, replica))
        });
        let mut steps: Vec<_> = running.k_smallest(MOST_LISTED).collect();
        steps.extend(self.waiting.iter().cloned());
        let (hosts, workloads, troubles) =
            (self.host_statuses(&self.partitions), self.workload_statuses(), self.troubles());
        Status { progress: self.progress.clone(), hosts, workloads, steps, troubles }
    }

    fn running(&self, key: &Key, partition: &Partition, replica: &Replica) -> Option<StepStatus> {
        let host = self.hosts.get(&replica.host)?;
        let (op, doing) = match replica.phase {
            Phase::Adopting => ("adopt", "adopting"),
            Phase::Founding => ("add", "creating"),
            Phase::Abandoned | Phase::Dropping if host.is_online() => ("drop", "dropping"),
            Phase::Live if replica.replaces().is_some() => ("move", "handing over"),
            _ if replica.replaces().is_some() => ("move", "copying"),
            Phase::Adding => ("add", "copying"),
            Phase::Syncing if host.is_online() => ("sync", "catching up"),
            _ if replica.is_resizing() => ("resize", "resizing"),
            _ if partition.heir.as_ref() == Some(&replica.host) && replica.arrival.is_none() => {
                ("lead", "handing over")
            }
            _ => return None,
        };
        let is_held_up =
            matches!(replica.phase, Phase::Adding | Phase::Syncing) && !partition.may_catch_up(replica, &self.hosts);
        let detail = match &replica.seen.failure {
            _ if !host.is_online() => format!("waits for {}", replica.host),
            Some(failure) => format!("`{}` has failed {}", failure.verb, counted(failure.count as usize, "time")),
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
            let extra = self.spec.workload(key.workload()).map(|workload| &workload.leader_resources);
            for replica in &partition.replicas {
                let Some(status) = statuses.get_mut(replica.host.as_str()) else { continue };
                let leads = partition.leader() == Some(&replica.host);
                let size = sizes.entry(&*replica.size).or_insert_with(|| resources_of(&replica.size));
                status.replicas += 1;
                status.leaders += usize::from(leads);
                for (resource, used) in &mut status.used {
                    let declared = [size.get(resource), extra.filter(|_| leads).and_then(|extra| extra.get(resource))];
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
        let unplaced = self.verdict.troubles.iter().filter(|trouble| trouble.kind == "unplaced");
        let unplaced: rustc_hash::FxHashSet<_> = unplaced.filter_map(|trouble| trouble.workload.as_deref()).collect();
        for (key, partition) in self.partitions.iter().filter(|(_, partition)| partition.terms.is_declared) {
            let Some(status) = self.spec.position(key.workload()).map(|position| &mut statuses[position]) else {
                continue;
            };
            status.partitions += 1;
            status.wanted += partition.terms.wanted as usize;
            status.live +=
                partition.replicas.iter().filter(|replica| partition.is_serving(replica, &self.hosts)).count();
            if !self.is_unavailable(partition) {
                continue;
            }
            if self.is_being_created(partition) && !unplaced.contains(key.workload()) {
                status.creating += 1;
                status.creating_replicas += partition.terms.wanted as usize;
            } else {
                status.unavailable += 1;
            }
        }
        // The spec keeps a deleted workload, which is of no interest once its last replica has gone.
        let held = self.partitions.iter().filter(|(_, partition)| !partition.replicas.is_empty());
        let held: rustc_hash::FxHashSet<_> = held.map(|(key, _)| key.workload()).collect();
        statuses.retain(|status| status.wanted > 0 || held.contains(status.name.as_str()));
        statuses.sort_by(|left, right| left.name.cmp(&right.name));
        statuses
    }

    fn is_unavailable(&self, partition: &Partition) -> bool {
        let has_live = partition.has_live_replica(&self.hosts);
        partition.terms.wanted > 0 && (!has_live || (partition.terms.is_led && partition.confirmed_leader().is_none()))
    }

    fn is_being_created(&self, partition: &Partition) -> bool {
        let is_well = |replica: &Replica| {
            replica.seen.failure.is_none() && self.hosts.get(&replica.host).is_some_and(|host| host.is_online())
        };
        let is_new = !partition.has_data && partition.leadership.is_none();
        is_new && !self.progress.converged && partition.bars.is_empty() && partition.replicas.iter().all(is_well)
    }

    fn troubles(&self) -> Vec<Trouble> {
        let silent = self.hosts.values().filter(|host| host.record.presence == Presence::Offline).count();
        let brake = format!(
            "{} silent, which is too many to be declared lost without the `down` command",
            counted(silent, "host")
        );
        let brake = (self.progress.braked && silent > 0).then(|| Trouble::new("brake", brake));
        let own = self.partitions.iter().flat_map(|(key, partition)| self.troubles_of(key, partition));
        let orphans = self.orphans.iter().map(|(host, key)| {
            Trouble::about("orphan", key, format_args!("is on {host}, and is left alone since nobody has declared it"))
                .on(host)
        });
        let all = brake.into_iter().chain(own.k_smallest(MOST_LISTED)).chain(self.verdict.troubles.iter().cloned());
        all.chain(orphans).take(MOST_LISTED).collect()
    }

    fn troubles_of(&self, key: &Key, partition: &Partition) -> Vec<Trouble> {
        let mut troubles = Vec::new();
        for Replica { host, seen, .. } in &partition.replicas {
            let message = match seen.failure.as_deref() {
                Some(Failure { verb, message, .. }) => format!("fails to `{verb}` on {host}: {message}"),
                None if seen.failed_since.is_some() => format!("has failed on {host}, says its check"),
                None => continue,
            };
            troubles.push(Trouble::about("failure", key, message).on(host));
        }
        for (host, until) in partition.bars.iter().filter_map(|bar| Some((&bar.host, bar.until?))) {
            let left = until.saturating_sub(self.now.moment).as_secs() + 1;
            let message = format_args!("has kept failing on {host}, and keeps off it for at least {left} s");
            troubles.push(Trouble::about("barred", key, message).on(host));
        }
        let has_live = partition.has_live_replica(&self.hosts);
        if partition.is_lost() {
            let remedy = "adopt a copy with an `assignment`, or delete it and declare it again";
            troubles.push(Trouble::about(
                "lost",
                key,
                format_args!("has lost every copy, and is not made anew empty; {remedy}"),
            ));
        } else if partition.tenure() == Tenure::Unknown {
            let message = "has no leader until a lease has passed and its hosts have said which of them led last";
            troubles.push(Trouble::about("unavailable", key, message));
        } else if partition.has_data && partition.terms.wanted > 0 && !has_live {
            let whole =
                partition.replicas.iter().filter(|replica| replica.is_whole).map(|replica| &replica.host).join(" or ");
            let waits = if whole.is_empty() {
                "for a replica to catch up".into()
            } else {
                format!("for {whole}, which has its latest writes")
            };
            troubles.push(Trouble::about("unavailable", key, format_args!("waits {waits}")));
        }
        troubles
    }
}
