//! The verbs that are running, each a task of its own.

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::{Id, JoinError, JoinSet};
use trimtab_control::agent::Call;

use crate::{Key, Lease, Outcome, Service, Task, Verb};

/// A partition, and how its verb has ended.
pub(super) type VerbEnd = (Key, Result<(), String>);

pub(super) struct Verbs<S> {
    service: Arc<S>,
    tasks: JoinSet<Outcome>,
    running: HashMap<Id, (Key, Verb)>,
    /// To drop one cancels its verb.
    wanted: HashMap<Key, watch::Sender<()>>,
}

impl<S: Service> Verbs<S> {
    pub fn new(service: Arc<S>) -> Self {
        Self { service, tasks: JoinSet::new(), running: HashMap::new(), wanted: HashMap::new() }
    }

    pub fn start(&mut self, call: Call, lease: Lease) {
        let (key, verb, (wanted, cancel)) = (call.key.clone(), call.verb, watch::channel(()));
        tracing::debug!(partition = key.to_string(), %verb, epoch = call.epoch, "started");
        let id = self.tasks.spawn(run(self.service.clone(), Task::new(call, lease, cancel))).id();
        self.wanted.insert(key.clone(), wanted);
        self.running.insert(id, (key, verb));
    }

    pub fn cancel(&mut self, key: &Key) {
        self.wanted.remove(key);
    }

    /// Waits for a verb to end, or for ever.
    pub async fn next_ending(&mut self) -> VerbEnd {
        let Some(joined) = self.tasks.join_next_with_id().await else { return pending().await };
        self.ending(joined)
    }

    /// A verb that has ended already.
    pub fn try_next_ending(&mut self) -> Option<VerbEnd> {
        self.tasks.try_join_next_with_id().map(|joined| self.ending(joined))
    }

    fn ending(&mut self, joined: Result<(Id, Outcome), JoinError>) -> VerbEnd {
        let (id, outcome) = joined.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
        let (key, verb) = self.running.remove(&id).expect("each task is listed when it starts");
        let (result, partition) = (outcome.map_err(|error| error.to_string()), key.to_string());
        match (&result, self.wanted.remove(&key)) {
            (Ok(()), _) => tracing::info!(partition, %verb, "done"),
            (Err(_), None) => tracing::info!(partition, %verb, "cancelled"),
            (Err(cause), Some(_)) => tracing::warn!(partition, %verb, cause, "failed"),
        }
        (key, result)
    }
}

async fn run<S: Service>(service: Arc<S>, task: Task) -> Outcome {
    let given_up = async {
        task.cancelled().await;
        if !S::GRACE.is_zero() {
            tokio::time::sleep(S::GRACE).await;
        }
    };
    tokio::select! {
        biased;
        () = given_up => Err("it was cancelled".into()),
        outcome = dispatch(&*service, &task) => outcome,
    }
}

async fn dispatch(service: &impl Service, task: &Task) -> Outcome {
    match task.verb {
        Verb::Add => service.add(task).await,
        Verb::Sync => service.sync(task).await,
        Verb::Lead => service.lead(task).await,
        Verb::Follow => service.follow(task).await,
        Verb::Peers => service.peers(task).await,
        Verb::Resize => service.resize(task).await,
        Verb::Drop => service.drop(task).await,
        verb => Err(format!("this agent doesn't know the verb `{verb}`").into()),
    }
}
