//! One partition on one node: its log, and what it does while it leads.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use tokio::sync::{Mutex, watch};
use tokio::task::{JoinSet, spawn_blocking};
use trimtab_client::Lease;

use crate::log::Log;
use crate::{Http, escape};

const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A leadership.
#[derive(Clone)]
pub struct Term {
    pub epoch: u64,
    pub peers: Vec<String>,
    pub may_write: bool,
    pub lease: Lease,
}

pub struct Replica {
    /// The partition's, escaped.
    name: String,
    path: PathBuf,
    /// `None` before `add` and after `drop`. Writes are refused then, so that a late one leaves nothing behind.
    log: Arc<Mutex<Option<Log>>>,
    term: watch::Sender<Option<Term>>,
    http: Http,
}

impl Replica {
    /// One with no log open.
    pub fn new(folder: &Path, partition: &str, http: Http) -> Self {
        let name = escape(partition);
        Self { path: folder.join(&name), name, log: Arc::default(), term: watch::Sender::new(None), http }
    }

    /// Opens its log, or makes it. What is there stays: the leader may count on it already.
    pub async fn open(&self) -> Result<()> {
        let path = self.path.clone();
        self.on_disk(move |log| {
            if log.is_none() {
                *log = Some(Log::open(&path).with_context(|| format!("can't open {}", path.display()))?);
            }
            Ok(())
        })
        .await
    }

    pub async fn remove(&self) -> Result<()> {
        let path = self.path.clone();
        self.on_disk(move |log| {
            *log = None;
            match std::fs::remove_file(path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => Ok(()),
            }
        })
        .await
    }

    /// Merges in all that the leader has.
    pub async fn copy_from(&self, leader: &str) -> Result<()> {
        let copy = self.http.expect(Method::GET, &self.url_at(leader), String::new()).await?;
        let copy = serde_json::from_str(&copy)?;
        self.with_log(|log| log.merge(copy)).await
    }

    pub fn set_term(&self, term: Option<Term>) {
        self.term.send_replace(term);
    }

    /// Its leadership, while the lease holds.
    pub fn term(&self) -> Result<Term> {
        self.term.borrow().clone().filter(|term| term.lease.is_held()).context("this replica doesn't lead")
    }

    /// Reads as the leader. The lease is looked at last, so that nobody else can have led by the time of the read.
    pub async fn read<T: Send + 'static>(&self, look: impl FnOnce(&Log) -> T + Send + 'static) -> Result<T> {
        let epoch = self.term()?.epoch;
        let seen = self.with_log(|log| Ok(look(log))).await?;
        self.term_in(epoch).map(|_| seen)
    }

    /// Returns once every peer has the value on disk. One that can't be reached holds it up until it is a peer no more.
    pub async fn write(&self, key: String, value: String) -> Result<()> {
        let epoch = self.term()?.epoch;
        self.writable_peers_in(epoch)?;
        let batch = serde_json::to_string(&self.with_log(move |log| log.put(epoch, key, value)).await?)?;
        let (mut changes, mut stored) = (self.term.subscribe(), Vec::new());
        loop {
            let mut missing = self.writable_peers_in(epoch)?;
            missing.retain(|peer| !stored.contains(peer));
            if missing.is_empty() {
                return Ok(());
            }
            tokio::select! {
                () = self.send(&batch, &missing) => stored.extend(missing),
                _ = changes.changed() => {}
            }
        }
    }

    pub async fn with_log<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Log) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.on_disk(|log| work(log.as_mut().context("the partition has no replica here")?)).await
    }

    /// The lock goes with the work to its thread. So even if a verb is cancelled, the next can't overtake it.
    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Option<Log>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut log = self.log.clone().lock_owned().await;
        spawn_blocking(move || work(&mut log)).await?
    }

    fn term_in(&self, epoch: u64) -> Result<Term> {
        let term = self.term()?;
        ensure!(term.epoch == epoch, "epoch {epoch} is over");
        Ok(term)
    }

    fn writable_peers_in(&self, epoch: u64) -> Result<Vec<String>> {
        let term = self.term_in(epoch)?;
        ensure!(term.may_write, "too few replicas are in sync to take a write");
        Ok(term.peers)
    }

    /// Tries each peer until it has stored the batch. It may be restarting, or its `add` may be yet to begin.
    async fn send(&self, batch: &str, peers: &[String]) {
        let mut sends = JoinSet::new();
        for peer in peers {
            let (http, url, body) = (self.http.clone(), self.url_at(peer), batch.to_owned());
            sends.spawn(async move {
                while http.expect(Method::POST, &url, body.clone()).await.is_err() {
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            });
        }
        sends.join_all().await;
    }

    fn url_at(&self, peer: &str) -> String {
        format!("http://{peer}/replicas/{}", self.name)
    }
}
