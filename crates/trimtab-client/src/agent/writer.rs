//! Group commit: holds back verbs and heartbeats until the records before them are stored, and never blocks.

use std::future::pending;
use std::{mem, panic};

use tokio::task::{JoinHandle, spawn_blocking};
use trimtab_control::agent::Call;
use trimtab_control::wire::Heartbeat;

use super::journal::{Changes, Journal};
use crate::{Error, Key};

/// What may be done once some records are stored.
#[derive(Default)]
pub(super) struct AfterWrite {
    pub calls: Vec<Call>,
    pub heartbeat: Option<Heartbeat>,
}

pub(super) struct Writer {
    disk: Disk,
    /// For the next commit.
    changes: Changes,
    /// What waits for the next commit, and for the one under way.
    waiting: AfterWrite,
    committing: AfterWrite,
}

enum Disk {
    Absent,
    Idle(Journal),
    Busy(JoinHandle<(Journal, Result<(), Error>)>),
    /// The journal is kept for its lock.
    Failed {
        _journal: Journal,
    },
}

impl Writer {
    pub fn new(journal: Option<Journal>) -> Self {
        let disk = journal.map_or(Disk::Absent, Disk::Idle);
        Self { disk, changes: Changes::new(), waiting: AfterWrite::default(), committing: AfterWrite::default() }
    }

    /// Takes changes and what depends on them, and gives what may be done at once.
    pub fn submit(&mut self, changes: Changes, after_write: AfterWrite) -> AfterWrite {
        self.changes.extend(changes);
        self.waiting.calls.extend(after_write.calls);
        self.waiting.heartbeat = after_write.heartbeat.or(self.waiting.heartbeat.take());
        match mem::replace(&mut self.disk, Disk::Absent) {
            Disk::Absent => self.changes.clear(),
            Disk::Idle(journal) if self.changes.is_empty() => self.disk = Disk::Idle(journal),
            Disk::Idle(mut journal) => {
                let changes = mem::take(&mut self.changes);
                self.committing = mem::take(&mut self.waiting);
                self.disk = Disk::Busy(spawn_blocking(move || {
                    let result = journal.commit(changes);
                    (journal, result)
                }));
            }
            busy_or_failed => {
                self.disk = busy_or_failed;
                return AfterWrite::default();
            }
        }
        mem::take(&mut self.waiting)
    }

    /// Waits for the commit under way, or for ever. Submit again after it, to start the next.
    pub async fn committed(&mut self) -> Result<AfterWrite, Error> {
        let Disk::Busy(commit) = &mut self.disk else { return pending().await };
        let (journal, result) = commit.await.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
        self.disk = if result.is_ok() { Disk::Idle(journal) } else { Disk::Failed { _journal: journal } };
        result.map(|()| mem::take(&mut self.committing))
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.disk, Disk::Busy(_))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.disk, Disk::Failed { .. })
    }

    /// Takes back the calls that have not started, of the partitions that `is_wanted` picks.
    pub fn recall(&mut self, is_wanted: impl Fn(&Key) -> bool) -> Vec<Call> {
        let held = [&mut self.waiting.calls, &mut self.committing.calls];
        held.into_iter().flat_map(|calls| calls.extract_if(.., |call| is_wanted(&call.key))).collect()
    }
}
