use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use trimtab_client::{Agent, Error, Health, Key, Outcome, Service, Task, Verb};
use trimtab_proto::v1::{Goal, Order};

use crate::manager::soon;

/// A service that lists its verbs. An order's resources may tell its `add` to `hang` or `panic`.
#[derive(Default)]
pub struct Recorder {
    pub tasks: watch::Sender<Vec<Task>>,
    pub health: watch::Sender<Health>,
    /// Locked by an `add` that hangs.
    busy: tokio::sync::Mutex<()>,
}

impl Recorder {
    fn record(&self, task: &Task) -> Outcome {
        self.tasks.send_modify(|tasks| tasks.push(task.clone()));
        Ok(())
    }
}

impl Service for Recorder {
    async fn add(&self, task: &Task) -> Outcome {
        self.record(task)?;
        match task.resources.as_str() {
            "hang" => {
                let _busy = self.busy.lock().await;
                pending().await
            }
            "panic" => panic!("out of luck"),
            _ => Ok(()),
        }
    }

    async fn drop(&self, task: &Task) -> Outcome {
        assert!(self.busy.try_lock().is_ok(), "an `add` is still running");
        self.record(task)
    }

    async fn lead(&self, task: &Task) -> Outcome {
        self.record(task)
    }

    async fn follow(&self, task: &Task) -> Outcome {
        self.record(task)
    }

    async fn check(&self, _: &[Key]) -> Outcome<Health> {
        Ok(self.health.borrow().clone())
    }

    fn check_interval(&self) -> Duration {
        Duration::from_millis(20)
    }
}

/// An agent that is running.
pub struct Host {
    pub service: Arc<Recorder>,
    run: JoinHandle<Result<(), Error>>,
    shutdown: oneshot::Sender<()>,
}

impl Host {
    pub fn start(agent: Agent) -> Self {
        let (service, (shutdown, signal)) = (Arc::<Recorder>::default(), oneshot::channel());
        Self { run: tokio::spawn(agent.run(service.clone(), async { _ = signal.await })), service, shutdown }
    }

    /// Waits for a verb, and gives its first task.
    pub async fn runs(&self, verb: Verb) -> Task {
        let find = |tasks: &Vec<Task>| tasks.iter().find(|task| task.verb == verb).cloned();
        find(&soon(self.service.tasks.subscribe().wait_for(|tasks| find(tasks).is_some())).await.unwrap()).unwrap()
    }

    pub fn verbs(&self) -> Vec<Verb> {
        self.service.tasks.borrow().iter().map(|task| task.verb).collect()
    }

    pub async fn ends(&mut self) -> Result<(), Error> {
        soon(&mut self.run).await.unwrap()
    }

    pub async fn leave(self) {
        drop(self.shutdown);
        soon(self.run).await.unwrap().unwrap();
    }
}

pub fn order(goal: Goal) -> Order {
    Order { goal: goal.into(), stamp: 1, ..Order::default() }
}

pub fn leading(epoch: u64) -> Order {
    Order { leads: true, epoch, ..order(Goal::Add) }
}
