//! The loop: tell the state machine what has happened, and carry out its effects. Nothing in it blocks.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use trimtab_control::Moment;
use trimtab_control::agent::{Agent as Machine, Effects};
use trimtab_control::wire::Heartbeat;

use super::checks::Checks;
use super::link::{Link, LinkEvent};
use super::verbs::{VerbEnd, Verbs};
use super::writer::{AfterWrite, Writer};
use crate::{Connection, Error, Health, Key, Lease, Service, Verb, clock};

/// How often an agent that is stopping looks whether it is done.
const STOPPING_PACE: Duration = Duration::from_millis(20);

pub(super) struct Shell<S> {
    machine: Machine,
    writer: Writer,
    verbs: Verbs<S>,
    checks: Checks<S>,
    heartbeats: watch::Sender<Option<Heartbeat>>,
    news: mpsc::Receiver<LinkEvent>,
    /// Dropping it ends the link.
    _link: JoinSet<()>,
    lease: Lease,
    leaderships: HashMap<Key, Lease>,
    /// Set once it is stopping: what `run` will give.
    verdict: Option<Result<(), Error>>,
}

impl<S: Service> Shell<S> {
    pub fn new(machine: Machine, writer: Writer, connection: Connection, service: Arc<S>) -> Self {
        let ((heartbeats, latest), (events_sender, news)) = (watch::channel(None), mpsc::channel(16));
        let mut link = JoinSet::new();
        link.spawn(Link::new(latest, events_sender).keep(connection));
        Self {
            machine,
            writer,
            verbs: Verbs::new(service.clone()),
            checks: Checks::new(service),
            heartbeats,
            news,
            _link: link,
            lease: Lease::new(),
            leaderships: HashMap::new(),
            verdict: None,
        }
    }

    pub async fn run(mut self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let mut shutdown = pin!(shutdown);
        loop {
            self.act();
            if self.is_done() {
                return self.verdict.unwrap_or(Ok(()));
            }
            let pause = self.machine.next_wake().saturating_sub(clock::now());
            tokio::select! {
                Some(news) = self.news.recv() => self.hear(news),
                ending = self.verbs.next_ending() => self.finish(ending),
                committed = self.writer.committed() => match committed {
                    Ok(after_write) => self.perform(after_write),
                    Err(error) => self.stop(Err(error)),
                },
                health = self.checks.next(&self.machine) => self.note(health),
                () = &mut shutdown, if self.verdict.is_none() => self.stop(Ok(())),
                () = tokio::time::sleep(if self.verdict.is_some() { STOPPING_PACE } else { pause }) => {}
            }
            // Whatever else is ready shares this turn's commit and heartbeat.
            while let Ok(news) = self.news.try_recv() {
                self.hear(news);
            }
            while let Some(ending) = self.verbs.try_next_ending() {
                self.finish(ending);
            }
        }
    }

    fn act(&mut self) {
        loop {
            let Effects { records, resigned, cancelled, calls, heartbeat, .. } = self.machine.effects(clock::now());
            // In this order, so that a renewal never shows in a leadership that has been given up.
            resigned.iter().filter_map(|key| self.leaderships.remove(key)).for_each(|lease| lease.end());
            self.lease.extend_to(self.machine.deadline().unwrap_or_default());
            cancelled.iter().for_each(|key| self.verbs.cancel(key));

            // A `follow` need not wait for the disk: after a crash, the next run would only repeat it.
            let (follows, calls) = calls.into_iter().partition(|call| call.verb == Verb::Follow);
            self.perform(AfterWrite { calls: follows, heartbeat: None });
            let released = self.writer.submit(records, AfterWrite { calls, heartbeat });
            self.perform(released);

            let (cancelled, has_failed) = (HashSet::<_>::from_iter(cancelled), self.writer.has_failed());
            let unstarted = self.writer.recall(|key| has_failed || cancelled.contains(key));
            if unstarted.is_empty() {
                return;
            }
            for call in unstarted {
                self.finish((call.key, Err("it never started: the agent's disk is slow or has failed".into())));
            }
        }
    }

    fn perform(&mut self, AfterWrite { calls, heartbeat }: AfterWrite) {
        for call in calls {
            let lease = match call.verb {
                Verb::Lead | Verb::Peers => {
                    self.leaderships.entry(call.key.clone()).or_insert(self.lease.child()).clone()
                }
                Verb::Follow => Lease::new(),
                _ => self.lease.clone(),
            };
            self.verbs.start(call, lease);
        }
        if heartbeat.is_some() {
            self.heartbeats.send_replace(heartbeat);
        }
    }

    fn hear(&mut self, news: LinkEvent) {
        match news {
            LinkEvent::Connected => self.machine.connected(),
            LinkEvent::Answered(answer) => {
                self.machine.answered(answer);
                if let Some(reason) = self.machine.refusal() {
                    self.stop(Err(Error::Refused(reason.into())));
                }
            }
            LinkEvent::Ended(error) => self.stop(Err(error)),
        }
    }

    fn finish(&mut self, (key, result): VerbEnd) {
        self.machine.finished(&key, result, clock::now());
    }

    fn note(&mut self, Health { failed, restarted, usage }: Health) {
        self.machine.checked(&failed);
        for key in &restarted {
            tracing::info!(partition = key.to_string(), "restarted, says the check");
            self.machine.restarted(key);
        }
        for (key, amounts) in &usage {
            self.machine.measured(key, amounts, clock::now());
        }
    }

    /// The first error is the verdict.
    fn stop(&mut self, verdict: Result<(), Error>) {
        if !matches!(self.verdict, Some(Err(_))) {
            tracing::info!(cause = verdict.as_ref().err().map(ToString::to_string), "stepping down, to stop");
            self.verdict = Some(verdict);
            self.machine.leave(clock::now());
        }
    }

    fn is_done(&self) -> bool {
        // After an error no manager will hear of its leaving, so there is no point in waiting for that.
        let now = if matches!(self.verdict, Some(Err(_))) { Moment::MAX } else { clock::now() };
        self.machine.is_done(now) && !self.writer.is_busy()
    }
}
