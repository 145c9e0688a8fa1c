//! What the tasks that serve requests share with the [keeper](crate::keeper).

use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore, mpsc, oneshot, watch};
use tokio::{task, time};
use trimtab_control::manager::{Manager, Now, Survey};
use trimtab_control::routes::RouteTable;

use crate::keeper::{Errand, Input};
use crate::limits;
use crate::metrics::Metrics;
use crate::problem::Problem;
use crate::store::Vitals;

pub type Handle = Arc<Shared>;

pub struct Shared {
    /// The address that others reach this manager by.
    pub address: String,
    pub inbox: mpsc::Sender<Input>,
    /// `Ok` while this manager leads, and otherwise why it doesn't.
    pub standing: watch::Sender<Result<(), Problem>>,
    /// The routes as stored. Each watcher keeps its own revision, so none has a queue that could grow.
    pub routes: watch::Sender<RouteTable>,
    /// Changes with each event.
    pub events: watch::Sender<()>,
    pub surveys: Arc<Semaphore>,
    /// Held from a review to its command, so that two don't make each other stale.
    pub reviewing: Mutex<()>,
    pub metrics: Metrics,
    pub vitals: watch::Receiver<Vitals>,
}

impl Shared {
    pub fn standing(&self) -> Result<(), Problem> {
        self.standing.borrow().clone()
    }

    /// This manager's role, and the leader's address.
    pub fn role(&self, standing: Result<(), &Problem>) -> (&'static str, Option<String>) {
        match standing {
            Ok(()) => ("leader", Some(self.address.clone())),
            Err(problem) => ("standby", problem.leader.clone()),
        }
    }

    /// The addresses of all the managers that are known, this one included.
    pub fn managers(&self) -> Vec<String> {
        let known = self.vitals.borrow().managers.clone();
        if known.is_empty() { vec![self.address.clone()] } else { known }
    }

    /// Why the keeper dropped a link or a reply.
    pub fn excuse(&self) -> Problem {
        self.standing().err().unwrap_or_else(|| Problem::unavailable("the manager has started afresh; try again"))
    }

    /// Waits until this manager doesn't lead, which ends every stream and long poll.
    pub async fn interruption(&self) -> Problem {
        let _ = self.standing.subscribe().wait_for(Result::is_err).await;
        self.excuse()
    }

    /// Has the keeper run something on the manager. The result comes once all that it saw or did is stored.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Manager, Now) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        self.standing()?;
        let (reply, result) = oneshot::channel();
        let errand: Errand = Box::new(|manager, now| {
            let value = work(manager, now);
            Box::new(|| drop(reply.send(value)))
        });
        let exchange = async {
            self.inbox.send(Input::Errand(errand)).await.map_err(|_| Problem::stopping())?;
            result.await.map_err(|_| self.excuse())
        };
        let late = |_| Problem::unavailable("the manager has not answered in time; a command may still take effect");
        time::timeout(limits::REPLY, exchange).await.map_err(late)?
    }

    /// Works on a copy of the cluster, as a tenant sees it or else whole, off the keeper's thread and the runtime's.
    pub async fn survey<T: Send + 'static>(
        &self,
        tenant: Option<String>,
        work: impl FnOnce(Survey) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let turn = self.surveys.clone().acquire_owned().await.map_err(Problem::bug)?;
        let survey = self.ask(move |manager, now| manager.survey_for(tenant.as_deref(), now)).await?;
        // The turn goes with the work, which carries on if the caller hangs up.
        task::spawn_blocking(move || (work(survey), turn).0).await.map_err(Problem::bug)
    }

    /// Lets the keeper finish its round, and waits for its end.
    pub async fn stop(&self) {
        let _ = self.inbox.send(Input::Stop).await;
        self.stopped().await;
    }

    pub async fn stopped(&self) {
        self.inbox.closed().await;
    }
}
