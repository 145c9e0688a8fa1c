//! What one tenant may see and change.
//!
//! Nothing here censors a finished answer. A tenant's answers are worked out from a copy of the state that holds nothing of any
//! other, so no message, hint or plan can name what it must not.

mod rights;
mod troubles;
mod view;

use rustc_hash::FxHashSet;
use trimtab_core::{Cluster, Op, Step, Workload};
use trimtab_format::{Source, read_cluster};
use trimtab_status::Progress;

pub(super) use self::troubles::troubles_by_tenant;
use super::partition::{Partition, Phase, Replica};
use super::snapshot::Observed;
use super::spec::Spec;
use super::{Manager, Refusal, StateCopy};
use crate::Key;
use crate::manager::review::{Purpose, Review};

impl Manager {
    /// How far it has come with one tenant's workloads, or else with all. No tenant waits for another's steps.
    pub fn progress_for(&self, tenant: Option<&str>) -> Progress {
        let Some(tenant) = tenant else { return self.progress() };
        let Progress { paused, planning, braked, outdated, .. } = self.progress();
        let is_own = |key: &Key| self.spec.owner(key.workload()) == Some(tenant);
        let partial = self.execution.verdict.troubles_of(tenant).next().is_some();
        let steps_waiting = self.execution.schedule.steps_of(|workload| self.spec.owner(workload) == Some(tenant));
        let mut progress =
            Progress { paused, planning, braked, outdated, partial, steps_waiting, ..Progress::default() };
        let mut creating = 0;
        let mut is_settled = !self.pending.urgent.iter().chain(&self.pending.partitions).any(is_own);
        let is_up = |replica: &&Replica| self.hosts.get(&replica.host).is_some_and(|host| !host.is_down());
        for (_, partition) in self.partitions.iter().filter(|(key, _)| is_own(key)) {
            progress.partial |= partition.health.is_lost;
            progress.unavailable += usize::from(partition.health.is_unavailable);
            progress.read_only += usize::from(partition.health.is_read_only);
            creating += usize::from(partition.health.is_creating);
            progress.partitions += 1;
            progress.replicas += partition.replicas.iter().filter(is_up).count();
            progress.steps_running += usize::from(partition.published.is_busy);
            progress.copies += partition.published.copies.len();
            is_settled &= !self.has_verb_to_come(partition);
        }
        for (name, host) in self.hosts.iter().filter(|(_, host)| !host.is_removed()) {
            if !self.spec.host(name).is_some_and(|host| view::is_reserved_against(host, tenant)) {
                *progress.hosts_by_state.entry(host.state().as_str().into()).or_default() += 1;
            }
        }
        progress.converged = is_settled && !planning && progress.steps_running + steps_waiting == 0;
        progress.unavailable += if progress.converged { creating } else { 0 };
        progress
    }

    /// A host that is busy may be so for another tenant, so this goes by the partition.
    fn has_verb_to_come(&self, partition: &Partition) -> bool {
        let is_due = |replica: &Replica| {
            let is_due = match replica.phase {
                Phase::Live | Phase::Dormant | Phase::Missing => false,
                Phase::Syncing => partition.may_catch_up(replica, &self.hosts),
                _ => true,
            };
            is_due && self.hosts.get(&replica.host).is_some_and(|host| host.is_online())
        };
        partition.published.is_electing || partition.replicas.iter().any(is_due)
    }
}

impl StateCopy {
    /// Reviews files in the tenant's view, and then puts its workloads among everyone's.
    pub(super) fn review_for(&self, tenant: &str, files: &[Source], purpose: Purpose) -> Result<Review, Refusal> {
        if purpose == Purpose::Restore {
            return Err(Refusal::Forbidden("only an admin may restore".into()));
        }
        let view = self.view_of(tenant);
        let (mut wanted, mut states) = view.merge(files)?;
        // A snapshot's capacities and states are soon out of date. Any other file means to set them, and is refused.
        let is_snapshot = |alone: Cluster| {
            let lists_every_host = alone.hosts.len() == view.spec.cluster.hosts.len();
            !alone.workloads.is_empty() && (lists_every_host || alone.assignment.iter().next().is_some())
        };
        if read_cluster(files).is_ok_and(is_snapshot) {
            wanted
                .hosts
                .iter_mut()
                .zip(&view.spec.cluster.hosts)
                .for_each(|(host, seen)| host.capacity.clone_from(&seen.capacity));
            states.clear();
        }
        Observed::take_from(&mut wanted);
        wanted.rules.iter_mut().for_each(|rule| _ = rule.owner.get_or_insert_with(|| tenant.into()));
        rights::check(tenant, self, &view.spec, &wanted, &states, files)?;
        let seen = view.review_merged(wanted, states, files, purpose)?;
        if seen.adopted.iter().next().is_some() {
            return Err(Refusal::Forbidden("only an admin may adopt replicas; leave the `assignment` out".into()));
        }
        // The cause would be in another's words.
        let unfit = |_| {
            Refusal::Conflict("this doesn't suit the rest of the cluster; an admin's `apply --dry-run` says why".into())
        };
        let whole = self.review_merged(self.graft(tenant, &seen.spec), Vec::new(), files, purpose).map_err(unfit)?;
        self.guard_others(tenant, &whole)?;
        Ok(Review { after: seen.after, tenant: Some(tenant.into()), ..whole })
    }

    /// The stored spec with a tenant's rules and workloads in place, each still needing what it needed of others.
    fn graft(&self, tenant: &str, own: &Spec) -> Cluster {
        let mut cluster = self.spec.cluster.clone();
        for rule in &own.cluster.rules {
            match cluster.rules.iter_mut().find(|stored| stored.name == rule.name) {
                Some(stored) => stored.clone_from(rule),
                None => cluster.rules.push(rule.clone()),
            }
        }

        for mut workload in own.cluster.workloads.iter().cloned() {
            let Some(position) = self.spec.position(&workload.name) else {
                cluster.workloads.push(workload);
                continue;
            };
            let stored = &mut cluster.workloads[position];
            let (seen, unseen): (Vec<_>, Vec<_>) =
                stored.depends_on.iter().cloned().partition(|need| self.spec.owner(&need.workload) == Some(tenant));
            workload.depends_on = if workload.depends_on == seen {
                stored.depends_on.clone()
            } else {
                [workload.depends_on, unseen].concat()
            };
            *stored = workload;
        }
        cluster
    }

    /// A priority was granted to a workload as it was, so no change may let it in at the cost of another tenant's
    /// replicas: not to itself, nor to what it depends on.
    fn guard_others(&self, tenant: &str, review: &Review) -> Result<(), Refusal> {
        let spec = &review.spec;
        let workloads = || spec.cluster.workloads.iter();
        let is_anothers = |workload: &str| spec.owner(workload) != Some(tenant);
        let is_favoured = |workload: &Workload| workload.priority > 0 && !is_anothers(&workload.name);
        if review.changes_nothing()
            || !workloads().any(is_favoured)
            || !workloads().any(|it| it.stateless && is_anothers(&it.name))
        {
            return Ok(());
        }
        let no_plan = |_| Refusal::Conflict("no plan can be made; an admin can see why".into());
        let is_drop = |step: &&Step| matches!(step.op, Op::Drop(_)) && is_anothers(&step.workload);
        let gainer = |step: &Step| spec.workload(&step.makes_room_for.as_ref()?.workload).filter(|it| is_favoured(it));
        let plan = review.preview().map_err(no_plan)?;
        let evictions = Vec::from_iter(plan.steps().filter(is_drop).filter_map(|step| Some((step, gainer(step)?))));
        if evictions.is_empty() {
            return Ok(());
        }
        let victim = |step: &Step| (step.workload.clone(), step.partition.clone(), step.op.host().clone());
        let due: FxHashSet<_> = self.preview().map_err(no_plan)?.steps().filter(is_drop).map(victim).collect();
        evictions.into_iter().find(|(step, _)| !due.contains(&victim(step))).map_or(Ok(()), |(_, workload)| {
            let name = &workload.name;
            Err(Refusal::Forbidden(format!("{name} would evict replicas of others, so only an admin may apply this")))
        })
    }
}
