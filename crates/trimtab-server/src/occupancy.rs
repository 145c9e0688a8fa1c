//! Keeps room on the port. Once it is full, each new connection closes the one that is of least use, so callers that
//! do nothing can't keep an agent or a health check out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::task::{AbortHandle, Id};

use crate::limits;

/// The open files that are kept for the store, the tokens and the log, and for connections that are closing.
const RESERVED_FILES: usize = 96;
/// A caller that has only just connected has had no time to ask anything.
const FIRST_REQUEST: Duration = Duration::from_secs(1);

/// What a connection has been used for. Its requests carry this as an extension.
#[derive(Clone)]
pub struct Activity(Arc<Mutex<Use>>);

struct Use {
    opened: Instant,
    latest: Instant,
    requests: usize,
    heartbeat: Option<Instant>,
}

/// Counts a request or a stream for as long as it lives.
pub struct Request(Activity);

impl Activity {
    pub fn new() -> Self {
        let now = Instant::now();
        Self(Arc::new(Mutex::new(Use { opened: now, latest: now, requests: 0, heartbeat: None })))
    }

    pub fn request(&self) -> Request {
        let mut usage = self.lock();
        (usage.requests, usage.latest) = (usage.requests + 1, Instant::now());
        Request(self.clone())
    }

    /// How much it would be missed. A live agent's connection is never closed.
    fn worth(&self) -> Option<(bool, Instant)> {
        let usage = self.lock();
        let is_agent = usage.heartbeat.is_some_and(|heard| heard.elapsed() < limits::SILENCE);
        (!is_agent).then(|| (usage.requests > 0 || usage.opened.elapsed() < FIRST_REQUEST, usage.latest))
    }

    fn lock(&self) -> MutexGuard<'_, Use> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Request {
    pub fn note_heartbeat(&self) {
        self.0.lock().heartbeat = Some(Instant::now());
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        let mut usage = self.0.lock();
        (usage.requests, usage.latest) = (usage.requests - 1, Instant::now());
    }
}

/// The open connections, by their tasks.
pub struct Occupancy {
    connections: HashMap<Id, (AbortHandle, Activity)>,
    most: usize,
}

impl Occupancy {
    pub fn new() -> Self {
        let files = open_files_allowed();
        Self { connections: HashMap::new(), most: files - RESERVED_FILES.min(files / 2) }
    }

    pub fn admit(&mut self, task: AbortHandle, activity: Activity) {
        if self.connections.len() >= self.most {
            self.make_room();
        }
        self.connections.insert(task.id(), (task, activity));
    }

    /// Whether another connection may be opened beside so many, of which some may be closing.
    pub fn has_files_for(&self, open: usize) -> bool {
        open <= self.most || open == self.connections.len()
    }

    pub fn forget(&mut self, task: Id) {
        self.connections.remove(&task);
    }

    /// Closes a few at once, so that a flood doesn't cost a search for each connection.
    pub fn make_room(&mut self) {
        let worth = |(id, (_, activity)): (&Id, &(AbortHandle, Activity))| Some((activity.worth()?, *id));
        let mut candidates = Vec::from_iter(self.connections.iter().filter_map(worth));
        candidates.sort_unstable_by_key(|&(worth, _)| worth);
        candidates.truncate(candidates.len().div_ceil(32));
        tracing::debug!(count = candidates.len(), "closing idle connections, to make room");
        candidates.iter().filter_map(|(_, id)| self.connections.remove(id)).for_each(|(task, _)| task.abort());
    }
}

#[cfg(unix)]
fn open_files_allowed() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn open_files_allowed() -> usize {
    usize::MAX
}
