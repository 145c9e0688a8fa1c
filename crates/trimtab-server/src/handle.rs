//! What the tasks that serve requests share with the [manager loop](crate::manager loop).

use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore, mpsc, oneshot, watch};
use tokio::{task, time};
use trimtab_control::manager::{Manager, Now, StateCopy};
use trimtab_control::routes::RouteTable;

use crate::limits;
use crate::manager_loop::{Input, ManagerCall};
use crate::metrics::Metrics;
use crate::problem::Problem;
use crate::store::StoreInfo;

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
    pub state_copies: Arc<Semaphore>,
    pub questions: Arc<Semaphore>,
    /// Held from a review to its command, so that two don't make each other stale.
    pub reviewing: Mutex<()>,
    pub metrics: Metrics,
    pub store_info: watch::Receiver<StoreInfo>,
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
        let known = self.store_info.borrow().managers.clone();
        if known.is_empty() { vec![self.address.clone()] } else { known }
    }

    /// Why the manager loop dropped a link or a reply.
    pub fn why_dropped(&self) -> Problem {
        self.standing().err().unwrap_or_else(|| Problem::unavailable("the manager has started afresh; try again"))
    }

    /// Waits until this manager doesn't lead, which ends every stream and long poll.
    pub async fn interruption(&self) -> Problem {
        let _ = self.standing.subscribe().wait_for(Result::is_err).await;
        self.why_dropped()
    }

    /// Has the manager loop run something on the manager. The result comes once all that it saw or did is stored.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Manager, Now) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        self.standing()?;
        let (reply, result) = oneshot::channel();
        let call: ManagerCall = Box::new(|manager, now| {
            let value = work(manager, now);
            Box::new(|| drop(reply.send(value)))
        });
        let exchange = async {
            self.inbox.send(Input::ManagerCall(call)).await.map_err(|_| Problem::stopping())?;
            result.await.map_err(|_| self.why_dropped())
        };
        let late = |_| Problem::unavailable("the manager has not answered in time; a command may still take effect");
        time::timeout(limits::REPLY, exchange).await.map_err(late)?
    }

    /// Works on a copy of the cluster, as a tenant sees it or else whole, off the manager loop's thread and the runtime's.
    pub async fn state_copy<T: Send + 'static>(
        &self,
        tenant: Option<String>,
        work: impl FnOnce(StateCopy) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let turn = self.state_copies.clone().acquire_owned().await.map_err(Problem::bug)?;
        let state_copy = self.ask(move |manager, now| manager.copy_state_for(tenant.as_deref(), now)).await?;
        // The turn goes with the work, which carries on if the caller hangs up.
        task::spawn_blocking(move || (work(state_copy), turn).0).await.map_err(Problem::bug)
    }

    /// Lets the manager loop finish its round, and waits for its end.
    pub async fn stop(&self) {
        let _ = self.inbox.send(Input::Stop).await;
        self.stopped().await;
    }

    pub async fn stopped(&self) {
        self.inbox.closed().await;
    }
}
