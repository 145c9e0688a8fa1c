//! What operators ask of a manager.

use std::sync::Arc;

use itertools::Itertools;
use trimtab_core::Cluster;
use trimtab_core::text::counted;
use trimtab_status::{Event, Outcome};

use super::host::{HostName, HostRecord, Intent, Presence};
use super::now::Now;
use super::partition::{Partition, Phase, Replica};
use super::refusal::Refusal;
use super::review::{Purpose, Review};
use super::spec::Spec;
use super::store::Entry;
use super::{Manager, Partitions, composing};
use crate::Key;

/// A message names no more hosts than this, and an event no more changes.
const MOST_NAMED: usize = 8;

/// A command, and who gives it.
#[derive(Clone, Debug)]
pub struct Request {
    actor: String,
    id: Option<String>,
    digest: String,
    command: Command,
}

impl Request {
    /// A request that is given again with the same `id` takes effect once, across restarts too.
    pub fn new(actor: impl Into<String>, id: Option<String>, command: Command) -> Self {
        Self { actor: actor.into(), id, digest: String::new(), command }
    }

    /// With a digest of what was asked, an `id` that comes again with another request is refused.
    #[must_use]
    pub fn with_digest(self, digest: impl Into<String>) -> Self {
        Self { digest: digest.into(), ..self }
    }
}

/// A change to what is intended. A selector is a host's name, or `label=value`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Command {
    /// Stores reviewed files.
    Apply(Box<Review>),
    /// Empties hosts.
    Drain(String),
    /// Lets hosts take no more replicas.
    Cordon(String),
    /// Opens hosts again, which cancels a drain.
    Uncordon(String),
    /// Declares silent hosts lost.
    Down(String),
    /// Forgets hosts.
    Remove {
        /// The hosts.
        selector: String,
        /// Whether a partition's last copy may be forgotten with them.
        allow_delete: bool,
    },
    /// Lets partitions that wait for their data go on from the best copy that is left, or from nothing.
    AcceptLoss {
        /// The partitions.
        partitions: Partitions,
        /// The fingerprint of a [preview](Manager::preview_loss). The command is refused if it would do anything else.
        confirmed: Option<String>,
    },
    /// Ends running steps.
    Cancel(Partitions),
    /// Starts no more steps. Leaders still fail over.
    Pause,
    /// Starts steps again.
    Resume,
}

impl Manager {
    /// Carries out a command. The shell replies only once the next effects' writes are stored.
    pub fn command(&mut self, Request { actor, id, digest, command }: Request, now: Now) -> Result<Outcome, Refusal> {
        self.now = now;
        if let Some(outcome) = id.as_ref().and_then(|id| self.outcome_of(&actor, id, &digest)) {
            return outcome;
        }
        if let Some(outdated) = self.outdated_store() {
            return Err(Refusal::Conflict(outdated));
        }
        let (kind, outcome) = match &command {
            Command::Apply(review) if review.purpose == Purpose::Restore => ("restore", self.apply(review)?),
            Command::Apply(review) => ("apply", self.apply(review)?),
            Command::Drain(selector) => ("drain", self.intend(selector, Intent::Draining, "draining")?),
            Command::Cordon(selector) => ("cordon", self.intend(selector, Intent::Cordoned, "cordoned")?),
            Command::Uncordon(selector) => ("uncordon", self.intend(selector, Intent::Active, "uncordoned")?),
            Command::Down(selector) => ("down", self.declare_down(selector)?),
            Command::Remove { selector, allow_delete } => ("remove", self.remove(selector, *allow_delete)?),
            Command::AcceptLoss { partitions, confirmed } => {
                ("accept-loss", self.accept_loss(partitions, confirmed.as_deref())?)
            }
            Command::Cancel(partitions) => ("cancel", self.cancel(partitions)?),
            Command::Pause => ("pause", self.set_paused(true)),
            Command::Resume => ("resume", self.set_paused(false)),
        };
        let details =
            if outcome.changes.is_empty() { String::new() } else { format!(": {}", listed(&outcome.changes)) };
        let event = Event { actor: Some(actor.clone()), ..Event::new(kind, format!("{}{details}", outcome.message)) };
        match command {
            Command::Apply(review) if review.changes_nothing() => {}
            Command::Apply(review) => self.note(Event { tenant: review.tenant, ..event }),
            Command::AcceptLoss { partitions: Partitions { workload, .. }, .. }
            | Command::Cancel(Partitions { workload, .. }) => {
                let tenant = self.spec.owner(&workload).map(Into::into);
                self.note(Event { workload: Some(workload), tenant, ..event });
            }
            _ => self.note(event),
        }
        if let Some(id) = id {
            let changes = outcome.changes.iter().take(MOST_NAMED).cloned().collect();
            self.store.remember(actor, id, digest, Outcome { message: outcome.message.clone(), changes });
        }
        Ok(outcome)
    }

    /// What a request with this id has done, if it is among the latest.
    pub fn outcome_of(&self, actor: &str, id: &str, digest: &str) -> Option<Result<Outcome, Refusal>> {
        let (first, outcome) = self.store.answer_to(actor, id)?;
        let reused =
            || Refusal::Conflict(format!("the idempotency key {id} was used for another command; take a new one"));
        Some(if first == digest { Ok(outcome.clone()) } else { Err(reused()) })
    }

    fn select(&self, selector: &str) -> Result<Vec<HostName>, Refusal> {
        if selector.is_empty() {
            return Err(Refusal::Invalid("a selector is a host's name, or `label=value`".into()));
        }
        let selected = Cluster::new(composing::hosts(&self.spec, &self.hosts), []).select(selector);
        let names = selected.map_err(|invalid| Refusal::Invalid(invalid.to_string()))?;
        Ok(names.iter().map(|name| name.as_str().into()).collect())
    }

    fn intend(&mut self, selector: &str, intent: Intent, verb: &str) -> Result<Outcome, Refusal> {
        let names = self.select(selector)?;
        for name in &names {
            if let Some(host) = self.hosts.get_mut(name).filter(|host| host.record.intent != intent) {
                host.record.intent = intent;
                self.store.put(Entry::Host(name), &host.record);
                self.execution.invalidate();
                self.touch_host(name);
            }
        }
        Ok(Outcome::new(format!("{verb} {}", listed(&names))))
    }

    fn declare_down(&mut self, selector: &str) -> Result<Outcome, Refusal> {
        let (running, silent): (Vec<_>, Vec<_>) =
            self.select(selector)?.into_iter().partition(|name| self.hosts[name].is_online());
        if silent.is_empty() {
            let hosts = listed(&running);
            return Err(Refusal::Conflict(format!(
                "the lease of {hosts} has not run out; only a silent host can be declared lost, and `drain` empties one that runs"
            )));
        }
        for name in &silent {
            if !self.hosts[name].is_down() {
                self.judge(name, Presence::Down);
            }
        }
        let spared = if running.is_empty() { String::new() } else { format!("; still running: {}", listed(&running)) };
        Ok(Outcome::new(format!("declared {} down{spared}", listed(&silent))))
    }

    fn remove(&mut self, selector: &str, allow_delete: bool) -> Result<Outcome, Refusal> {
        let names = self.select(selector)?;
        if let Some(objection) = names.iter().find_map(|name| self.objection_to_removing(name, &names, allow_delete)) {
            return Err(Refusal::Conflict(objection));
        }
        let is_whole_there = |key: &&Key, name: &str| self.partitions[*key].replica(name).is_some_and(|it| it.is_whole);
        let of_host = |name| self.hosts[name].partitions.iter().filter(move |key| is_whole_there(key, name));
        let weakened: Vec<_> = names.iter().flat_map(|name: &HostName| of_host(name)).cloned().collect();
        for name in &names {
            for key in self.hosts[name].partitions.clone() {
                self.change(&key, |partition, context| partition.remove(name, context));
                self.pending.urgent.insert(key);
            }
            let Some(host) = self.hosts.get_mut(name) else { continue };
            // Its agent would only join again, unless it is told.
            let session = host.record.session.filter(|_| host.is_online());
            host.record = HostRecord { session, ..HostRecord::removed() };
            (host.link, host.orphans) = Default::default();
            match session {
                Some(_) => self.store.put(Entry::Host(name), &host.record),
                None => self.store.delete(Entry::Host(name)),
            }
        }
        weakened.iter().for_each(|key| self.change(key, Partition::fall_back_on_older_copy));
        let mut cluster = self.spec.cluster.clone();
        cluster.hosts.retain(|host| !names.iter().any(|name| host.name == name.as_str()));
        self.set_spec(Arc::new(Spec::new(cluster)));
        Ok(Outcome::new(format!("removed {}", listed(&names))))
    }

    fn objection_to_removing(&self, name: &HostName, all: &[HostName], allow_delete: bool) -> Option<String> {
        let host = &self.hosts[name];
        let is_last_copy = |key: &&Key| {
            let partition = &self.partitions[*key];
            let is_here = |replica: &Replica| replica.host == *name && (replica.is_whole || replica.phase.is_held());
            let is_sure = |replica: &Replica| replica.phase != Phase::Missing && !partition.is_recovering();
            let remains = |replica: &Replica| replica.is_whole && is_sure(replica) && !all.contains(&replica.host);
            partition.desired.guards_data()
                && partition.replicas.iter().any(is_here)
                && !partition.replicas.iter().any(remains)
        };
        if let Some(key) = host.partitions.iter().find(is_last_copy).filter(|_| !allow_delete) {
            let remedy = if host.is_online() { "drain it first" } else { "bring it back and drain it" };
            return Some(format!(
                "{name} has the last copy of {key}; {remedy}, or pass --allow-delete to lose the data"
            ));
        }
        let replicas = host.partitions.iter().filter_map(|key| self.partitions[key].replica(name));
        let running = replicas.filter(|replica| !matches!(replica.phase, Phase::Abandoned | Phase::Missing)).count();
        if host.is_online() && running > 0 {
            return Some(format!(
                "{name} is running {}; drain it first, or stop its agent",
                counted(running, "replica")
            ));
        }
        let names_it = |selector: &trimtab_core::Selector| {
            selector.get("host").is_some_and(|hosts| hosts.iter().any(|it| it == name.as_str()))
        };
        let mut workloads = self.spec.cluster.workloads.iter();
        let workload = workloads.find(|it| [&it.require, &it.avoid, &it.prefer].into_iter().any(names_it))?;
        Some(format!("the workload {} names {name}; apply it without that first", workload.name))
    }

    fn set_paused(&mut self, paused: bool) -> Outcome {
        if self.store.set_paused(paused) {
            self.execution.schedule.try_all();
        }
        Outcome::new(if paused { "paused: no more steps start, and leaders still fail over" } else { "resumed" })
    }
}

fn listed(names: &[impl std::fmt::Display]) -> String {
    let more = if names.len() > MOST_NAMED { format!(" and {} more", names.len() - MOST_NAMED) } else { String::new() };
    format!("{}{more}", names.iter().take(MOST_NAMED).format(", "))
}
