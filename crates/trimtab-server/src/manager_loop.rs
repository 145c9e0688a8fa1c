//! The thread that owns the manager and its store.
//!
//! It works in rounds: take all that has arrived, store what that changes in one commit, and only then let anything
//! out. So the longer a commit takes, the more the next one holds. A manager whose writes were not stored knows more
//! than its store does, so it is thrown away, and another is started from what the store holds.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::{Mutex, Semaphore, mpsc, oneshot, watch};
use tokio::task::{self, JoinHandle};
use tokio::{runtime, time};
use trimtab_control::manager::{Config, Job, Manager, Now, Planned, TICK};
use trimtab_control::routes::RouteTable;
use trimtab_control::wire::{Answer, Heartbeat};

use crate::handle::{Handle, Shared};
use crate::metrics::Metrics;
use crate::problem::Problem;
use crate::store::{Store, StoreError};
use crate::{Error, limits};

const FIRST_RETRY: Duration = Duration::from_millis(100);
/// Well within a lease, so that a store that recovers in time costs no leader.
const LONGEST_RETRY: Duration = Duration::from_secs(1);
/// After a planner's panic, the manager carries on for so long before it starts afresh.
const REST_AFTER_PANIC: Duration = Duration::from_secs(30);

pub enum Input {
    /// An agent's connection, and where its latest answer goes.
    Linked(u64, watch::Sender<Option<Answer>>),
    Heard(u64, Heartbeat),
    Unlinked(u64),
    ManagerCall(ManagerCall),
    /// The end of a job of that term. `None` if it panicked.
    Planned(u64, Option<Planned>),
    Stop,
}

/// A command or a question. It runs at once, and its reply waits for the commit.
pub type ManagerCall = Box<dyn FnOnce(&mut Manager, Now) -> Reply + Send>;
pub type Reply = Box<dyn FnOnce() + Send>;

pub struct ManagerLoop<S> {
    store: S,
    config: Config,
    origin: Instant,
    /// Counts the managers that were started.
    term: u64,
    inbox: mpsc::Receiver<Input>,
    handle: Handle,
    links: HashMap<u64, watch::Sender<Option<Answer>>>,
    replies: Vec<Reply>,
    /// Told how the first term began.
    started: Option<oneshot::Sender<Result<(), StoreError>>>,
    retry: Duration,
}

/// Why a term is over.
enum End {
    Stop,
    Store(StoreError),
    PlannerPanicked,
}

impl From<StoreError> for End {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl<S: Store> ManagerLoop<S> {
    /// Returns once the manager leads, or is known to be a standby.
    pub async fn spawn(store: S, config: Config, address: String) -> Result<(Handle, JoinHandle<()>), Error> {
        let ((sender, inbox), (started, start)) = (mpsc::channel(limits::INBOX), oneshot::channel());
        let handle = Arc::new(Shared {
            address,
            inbox: sender,
            standing: watch::Sender::new(Err(Problem::unavailable("the manager is starting"))),
            routes: watch::Sender::new(RouteTable::default()),
            events: watch::Sender::new(()),
            state_copies: Arc::new(Semaphore::new(limits::STATE_COPIES)),
            questions: Arc::new(Semaphore::new(limits::QUESTIONS)),
            reviewing: Mutex::new(()),
            metrics: Metrics::new(),
            store_info: store.store_info(),
        });
        let manager_loop = Self {
            store,
            config,
            origin: Instant::now(),
            term: 0,
            inbox,
            handle: handle.clone(),
            links: HashMap::new(),
            replies: Vec::new(),
            started: Some(started),
            retry: FIRST_RETRY,
        };
        let thread = task::spawn_blocking(|| manager_loop.run());
        start.await.map_err(|_| Error::Bug)??;
        Ok((handle, thread))
    }

    fn run(mut self) {
        loop {
            let Err(end) = self.lead();
            match end {
                End::Stop => break,
                End::PlannerPanicked => self.step_down(Problem::bug("the planner panicked")),
                End::Store(error) => {
                    if self.blame_store(error).is_break() {
                        break;
                    }
                }
            }
            if self.wait_to_retry().is_break() {
                break;
            }
        }
        self.step_down(Problem::stopping());
    }

    /// One term: a manager, from its start to its end.
    fn lead(&mut self) -> Result<Infallible, End> {
        let (stored, elected) = (self.store.load()?, Instant::now());
        let mut manager = Manager::start(self.config, stored, self.now())
            .map_err(|cause| StoreError::Unreadable(self.store.name(), cause.to_string()))?;
        self.term += 1;
        let mut has_more = self.settle(&mut manager)?;
        self.step_up(elected);
        manager.outdated_store().inspect(|outdated| tracing::error!("{outdated}"));
        let mut inputs = Vec::new();
        loop {
            self.receive(&mut inputs, if has_more { Duration::ZERO } else { TICK });
            let taken = inputs.drain(..).try_for_each(|input| self.take(&mut manager, input));
            has_more = self.settle(&mut manager)?;
            taken?;
        }
    }

    /// Takes all that is in the inbox, waiting a while if there is nothing.
    fn receive(&mut self, inputs: &mut Vec<Input>, patience: Duration) {
        if !patience.is_zero() || !self.inbox.is_empty() {
            let _ = runtime::Handle::current()
                .block_on(time::timeout(patience, self.inbox.recv_many(inputs, limits::INBOX)));
        }
    }

    fn take(&mut self, manager: &mut Manager, input: Input) -> Result<(), End> {
        match input {
            Input::Linked(connection, answers) => drop(self.links.insert(connection, answers)),
            Input::Heard(connection, heartbeat) => manager.heard(connection, heartbeat, self.now()),
            Input::Unlinked(connection) => drop(self.links.remove(&connection)),
            Input::ManagerCall(call) => self.replies.push(call(manager, self.now())),
            Input::Planned(term, _) if term != self.term => {}
            Input::Planned(_, planned) => manager.planned(planned.ok_or(End::PlannerPanicked)?),
            Input::Stop => return Err(End::Stop),
        }
        Ok(())
    }

    /// Stores the manager's effects, and then carries them out. Says whether it has more.
    fn settle(&mut self, manager: &mut Manager) -> Result<bool, StoreError> {
        if let Some(until) = self.store.confirmed_until()? {
            manager.confirmed(until.saturating_duration_since(self.origin));
        }
        let effects = manager.effects(self.now());
        if !effects.writes.is_empty() {
            let start = Instant::now();
            self.store.commit(&effects.writes)?;
            self.handle.metrics.commits.observe(start.elapsed().as_secs_f64());
        }
        for (connection, answer) in effects.answers {
            if let Some(link) = self.links.get(&connection) {
                link.send_replace(Some(answer));
            }
        }
        if let Some(routes) = effects.routes {
            self.handle.routes.send_modify(|table| table.apply(routes));
        }
        for event in &effects.events {
            let (kind, actor, host) = (&event.kind, event.actor.as_deref(), event.host.as_deref());
            let message = event.message.replace(char::is_control, " ");
            match kind.as_str() {
                "outdated" => tracing::error!(id = event.id, kind, "{message}"),
                _ => tracing::info!(id = event.id, kind, actor, host, "{message}"),
            }
            self.handle.metrics.count_event(kind);
            self.handle.events.send_replace(());
        }
        self.replies.drain(..).for_each(|reply| reply());
        if let Some(job) = effects.job {
            self.plan(job);
        }
        Ok(effects.has_more)
    }

    /// Not on the runtime's threads, whose shutdown would wait for it.
    fn plan(&self, job: Job) {
        let (handle, term) = (self.handle.clone(), self.term);
        thread::spawn(move || {
            let start = Instant::now();
            let planned = panic::catch_unwind(AssertUnwindSafe(|| job.run())).ok();
            handle.metrics.plans.observe(start.elapsed().as_secs_f64());
            if planned.is_none() {
                tracing::error!("the planner panicked: this is a bug; please report it with a snapshot");
                thread::sleep(REST_AFTER_PANIC);
            }
            let _ = handle.inbox.blocking_send(Input::Planned(term, planned));
        });
    }

    fn step_up(&mut self, elected: Instant) {
        let _ = self.handle.standing.send_replace(Ok(()));
        self.announce_start();
        if self.term > 1 || self.config.succession.is_some() {
            tracing::info!(start_ms = elected.elapsed().as_millis(), "leading");
        }
    }

    /// If whoever started it has given up waiting, nobody else would ever stop it.
    fn announce_start(&mut self) {
        if self.started.take().is_some_and(|started| started.send(Ok(())).is_err()) {
            let _ = self.handle.inbox.try_send(Input::Stop);
        }
    }

    /// The cause comes first: those whose links and replies are dropped look there for why.
    fn step_down(&mut self, cause: Problem) {
        let _ = self.handle.standing.send_replace(Err(cause));
        self.links.clear();
        self.replies.clear();
    }

    /// A store that fails from the start is a mistake of the operator's, and ends the server, unless that may pass.
    fn blame_store(&mut self, error: StoreError) -> ControlFlow<()> {
        let is_standby = matches!(error, StoreError::Standby { .. });
        let may_pass = is_standby || matches!(error, StoreError::Unreachable(..));
        // A full store would elect no other, and this manager can still say what is wrong.
        if !may_pass && !matches!(error, StoreError::OverQuota(_)) {
            self.store.resign();
        }
        if let Some(started) = self.started.take_if(|_| !may_pass) {
            let _ = started.send(Err(error));
            return ControlFlow::Break(());
        }
        let (problem, before) = (Problem::from(error), self.handle.standing());
        if before.as_ref().err() != Some(&problem) {
            match is_standby {
                true => tracing::info!(leader = problem.leader, "standing by"),
                false => tracing::warn!(cause = %problem.message, "not leading"),
            }
        }
        self.retry = if before.is_ok() || may_pass { FIRST_RETRY } else { LONGEST_RETRY.min(self.retry * 2) };
        self.handle.metrics.store_failures.inc_by(u64::from(!is_standby));
        self.step_down(problem);
        self.announce_start();
        ControlFlow::Continue(())
    }

    /// Drops whatever arrives meanwhile, which tells its sender to look at the standing.
    fn wait_to_retry(&mut self) -> ControlFlow<()> {
        let (until, mut inputs) = (Instant::now() + self.retry, Vec::new());
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            self.receive(&mut inputs, left);
            if inputs.drain(..).any(|input| matches!(input, Input::Stop)) {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    fn now(&self) -> Now {
        Now::new(self.origin.elapsed(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }
}
