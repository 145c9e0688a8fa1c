//! Compacts etcd's history. By default etcd keeps every old value for ever, and takes no write once it is full.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;

use super::client::Client;
use super::members::Members;

/// As often as Kubernetes' API server does it.
const PERIOD: Duration = Duration::from_secs(5 * 60);
/// etcd doesn't tell its quota, so a burst of commits is compacted long before it could fill even a small one.
const MOST_BYTES: usize = 512 << 10;
/// What a commit is taken to add besides its writes: the head, and etcd's own bookkeeping.
const OVERHEAD: usize = 512;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Compactor {
    members: Arc<Members>,
    /// What has been written since the last compaction began, and when that was.
    bytes: usize,
    since: Option<Instant>,
    running: Option<JoinHandle<()>>,
}

impl Compactor {
    pub fn new(members: Arc<Members>) -> Self {
        Self { members, bytes: 0, since: None, running: None }
    }

    /// Counts a commit, which etcd stored at `revision`. No manager reads an old revision, so none is kept.
    pub fn count(&mut self, bytes: usize, revision: i64) {
        self.bytes += bytes + OVERHEAD;
        let is_due = self.bytes >= MOST_BYTES || self.since.is_none_or(|since| since.elapsed() >= PERIOD);
        if is_due && self.running.as_ref().is_none_or(JoinHandle::is_finished) {
            (self.bytes, self.since) = (0, Some(Instant::now()));
            self.running = Some(tokio::spawn(compact(self.members.clone(), revision)));
        }
    }
}

async fn compact(members: Arc<Members>, revision: i64) {
    let call = |etcd: Client| async move {
        match etcd.compact(revision).await {
            // Someone else has compacted further.
            Err(status) if status.code() == tonic::Code::OutOfRange => Ok(()),
            result => result,
        }
    };
    if let Err(error) = members.call(PATIENCE, call).await {
        tracing::warn!(%error, "can't compact etcd's history");
    }
}
