//! The commands with which an operator decides for partitions that wait: `accept-loss` and `cancel`.

use itertools::Itertools;
use trimtab_core::Mistake;
use trimtab_core::text::counted;
use trimtab_status::{LossPreview, Outcome};

use super::Manager;
use super::digest::digest;
use super::host::{Host, HostName};
use super::now::Now;
use super::refusal::Refusal;
use crate::Key;

/// The partitions that a command is about.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Partitions {
    /// Their workload.
    pub workload: String,
    /// One of them, or else all that the command applies to.
    pub partition: Option<String>,
    /// For `accept-loss`, the host whose copy to go on from. For `cancel`, the host whose steps to end.
    pub host: Option<String>,
    /// The tenant that gives the command, which must own the workload.
    pub tenant: Option<String>,
}

impl Partitions {
    /// Those of a workload, or one of them.
    pub fn of(workload: impl Into<String>, partition: Option<String>) -> Self {
        Self { workload: workload.into(), partition, ..Self::default() }
    }
}

/// A partition that would go on from the copy on a host, or from nothing.
type Loss = (Key, Option<HostName>);

impl Manager {
    /// What `accept-loss` would give up, a line for each partition.
    pub fn preview_loss(&self, partitions: &Partitions, now: Now) -> Result<LossPreview, Refusal> {
        let changes = self.describe(&self.losses(partitions, now)?);
        let message = format!("accepting the loss gives up data of {}", counted(changes.len(), "partition"));
        Ok(LossPreview { fingerprint: fingerprint(&changes), outcome: Outcome { message, changes } })
    }

    pub(super) fn accept_loss(&mut self, partitions: &Partitions, confirmed: Option<&str>) -> Result<Outcome, Refusal> {
        let losses = self.losses(partitions, self.now)?;
        let message = format!("accepted the loss of data of {}", counted(losses.len(), "partition"));
        let outcome = Outcome { message, changes: self.describe(&losses) };
        if confirmed.is_some_and(|confirmed| confirmed != fingerprint(&outcome.changes)) {
            return Err(Refusal::Conflict("what would be given up has changed since it was shown; look again".into()));
        }
        for (key, kept) in losses {
            self.change(&key, |partition, context| partition.accept_loss(kept.as_ref(), context));
            self.pending.urgent.insert(key);
        }
        Ok(outcome)
    }

    fn describe(&self, losses: &[Loss]) -> Vec<String> {
        let line =
            |(key, kept): &Loss| format!("{key} {}", self.partitions[key].describe_loss(kept.as_ref(), &self.hosts));
        losses.iter().map(line).collect()
    }

    fn losses(&self, partitions: &Partitions, now: Now) -> Result<Vec<Loss>, Refusal> {
        let keys = self.keys_of(partitions)?;
        if let Some(outdated) = self.outdated_store() {
            return Err(Refusal::Conflict(outdated));
        }
        let chosen = partitions.host.as_deref().map(HostName::from);
        if let Some(name) = chosen.as_ref().filter(|name| !self.hosts.get(*name).is_some_and(Host::is_online)) {
            return Err(Refusal::Conflict(format!("no agent runs the host {name}, so its copy can't be used")));
        }
        // An agent that has yet to report may have the very copy that is missed, or the best that is left.
        let is_unheard = |host: &Host| host.is_online() && host.heard.is_none();
        let mut losses = Vec::new();
        for key in keys {
            let partition = &self.partitions[&key];
            let Some(shortfall) = partition.shortfall(&self.hosts) else { continue };
            let mut hosts = partition.replicas.iter().filter_map(|replica| self.hosts.get(&replica.host));
            if partition.is_within_grace(now.moment) || hosts.any(is_unheard) {
                return Err(Refusal::Conflict(format!(
                    "the hosts of {key} have a lease in which to report; try again then"
                )));
            }
            let has_had_it = |host: &HostName| partition.replica(host).is_some() || shortfall.hosts().contains(host);
            match &chosen {
                Some(host) if !has_had_it(host) && partitions.partition.is_none() => {}
                // As with an `assignment`, a tenant can't claim a copy that the manager never gave it.
                Some(host) if !has_had_it(host) && partitions.tenant.is_some() => {
                    return Err(Refusal::Forbidden(format!(
                        "{key} has had no copy on {host}; only an admin may adopt one"
                    )));
                }
                _ => losses.push((key, chosen.clone().or_else(|| partition.best_copy(&self.hosts).cloned()))),
            }
        }
        if losses.is_empty() {
            let subject = subject(partitions);
            return Err(Refusal::Conflict(match chosen {
                Some(host) => format!("{subject} both waits for its data and has had a copy on {host}"),
                None => format!("there is no loss to accept: {subject} waits for its data"),
            }));
        }
        Ok(losses)
    }

    pub(super) fn cancel(&mut self, partitions: &Partitions) -> Result<Outcome, Refusal> {
        let mut changes = Vec::new();
        for key in self.keys_of(partitions)? {
            let steps =
                self.change(&key, |partition, context| partition.cancel_steps(partitions.host.as_deref(), context));
            changes.extend(steps.iter().map(|(op, host)| format!("{op} of {key} on {host}")));
            self.pending.urgent.extend((!steps.is_empty()).then_some(key));
        }
        if changes.is_empty() {
            let place = partitions.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
            return Err(Refusal::Conflict(format!(
                "there is nothing to cancel: {} has a step{place} that can be ended. A `drop` can't be, and `pause` \
                 keeps steps from starting",
                subject(partitions)
            )));
        }
        Ok(Outcome { message: format!("cancelled {}", counted(changes.len(), "step")), changes })
    }

    fn keys_of(&self, Partitions { workload, partition, tenant, .. }: &Partitions) -> Result<Vec<Key>, Refusal> {
        let is_own = |name: &str| tenant.is_none() || self.spec.owner(name) == tenant.as_deref();
        let Some(found) = self.spec.workload(workload).filter(|_| is_own(workload)) else {
            let known = self.spec.cluster.workloads.iter().map(|it| it.name.as_str()).filter(|name| is_own(name));
            let help =
                Mistake::nearest(workload, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            // Another's workload gets the same answer as one that doesn't exist.
            return Err(match tenant {
                Some(tenant) => Refusal::Forbidden(format!("the tenant {tenant} has no workload `{workload}`{help}")),
                None => Refusal::Invalid(format!("there is no workload `{workload}`{help}")),
            });
        };
        let names = found.partitions.names().filter(|name| partition.as_ref().is_none_or(|it| name == it.as_str()));
        let keys = names.map(|name| Key::new(workload, &name)).sorted().collect_vec();
        match partition {
            Some(partition) if keys.is_empty() => {
                Err(Refusal::Invalid(format!("{workload} has no partition `{partition}`")))
            }
            _ => Ok(keys),
        }
    }
}

fn fingerprint(changes: &[String]) -> String {
    format!("{:016x}", digest(&changes))
}

/// The subject of a sentence that says what none of them does.
fn subject(Partitions { workload, partition, .. }: &Partitions) -> String {
    match partition {
        Some(partition) => format!("nothing of {workload}/{partition}"),
        None => format!("no partition of {workload}"),
    }
}
