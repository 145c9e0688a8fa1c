//! Who leads. Each candidate has a key on a lease, and the oldest key wins.
//!
//! Candidates poll. One linearizable read tells a standby that it has won and the leader that it still leads, and
//! there is no watch for a compaction to cancel.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::client::Client;
use super::members::{Members, SHORT_CALL};
use super::messages::{Compare, KeyValue, Put, Range};
use crate::store::{SUCCESSION, StoreError, StoreInfo};

/// The time between keep-alives, and between reads.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
const RETRY: Duration = Duration::from_millis(50);
/// A manager that has shown no interest for so long is stuck, or can't read the log, and must not keep the others out.
const IDLE_LIMIT: Duration = Duration::from_secs(20);
const SIZE_INTERVAL: Duration = Duration::from_secs(2);

/// A candidate's key, which is its own for as long as etcd has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElectionKey {
    key: Vec<u8>,
    created: i64,
}

impl ElectionKey {
    /// Keys are never made older, so an election key that has won stays the winner while this holds.
    pub fn is_still_there(&self) -> Compare {
        Compare::created_at(self.key.clone(), self.created)
    }
}

/// Why a write was turned down. The next read will say who leads instead.
pub const DEPOSED: StoreError = StoreError::Standby { leader: None };

/// The right to write, which ends with the election key that won it, even if a later election key wins too.
pub struct Fence<'a> {
    pub candidacy: &'a Candidacy,
    pub election_key: &'a ElectionKey,
}

impl Fence<'_> {
    /// Waits until it no longer holds, and says why.
    pub async fn lapse(&self) -> StoreError {
        loop {
            match self.holds_until() {
                Ok(_) => sleep(RETRY).await,
                Err(error) => return error,
            }
        }
    }

    pub fn holds_until(&self) -> Result<Instant, StoreError> {
        let (election_key, until) = self.candidacy.leadership()?;
        if election_key == *self.election_key { Ok(until) } else { Err(DEPOSED) }
    }
}

/// When a read was sent, and what it found: our election key if that has won, or else the winner's address.
type Read = (Instant, Result<ElectionKey, Option<String>>);

/// What is known of the election.
#[derive(Debug, Default)]
struct ElectionState {
    /// The last that was answered.
    read: Option<Read>,
    /// When the last try began, answered or not.
    tried: Option<Instant>,
    failure: Option<StoreError>,
}

/// It stands for as long as it lives.
pub struct Candidacy {
    candidate: Arc<Candidate>,
    tasks: JoinSet<()>,
}

struct Candidate {
    members: Arc<Members>,
    prefix: String,
    address: String,
    lease: watch::Sender<Option<i64>>,
    election: watch::Sender<ElectionState>,
    store_info: watch::Sender<StoreInfo>,
    wake: Notify,
    /// When its manager last asked how it stands.
    asked: watch::Sender<Instant>,
}

impl Candidacy {
    pub fn start(members: Arc<Members>, prefix: &str, address: &str, store_info: watch::Sender<StoreInfo>) -> Self {
        let (prefix, address, (lease, election, wake)) =
            (format!("{prefix}/election/"), address.into(), Default::default());
        let asked = watch::Sender::new(Instant::now());
        let candidate = Arc::new(Candidate { members, prefix, address, lease, election, store_info, wake, asked });
        let mut tasks = JoinSet::new();
        tasks.spawn(candidate.clone().poll());
        tasks.spawn(candidate.clone().keep_alive());
        tasks.spawn(candidate.clone().poll_size());
        Self { candidate, tasks }
    }

    /// Waits for a new read, or for its failure.
    pub async fn refresh(&self) {
        let (asked, mut election) = (Instant::now(), self.candidate.election.subscribe());
        self.candidate.asked.send_replace(asked);
        self.candidate.wake.notify_one();
        let _ = election.wait_for(|election| election.tried >= Some(asked)).await;
    }

    /// The winning election key if it is ours, and until when that may be relied on.
    pub fn leadership(&self) -> Result<(ElectionKey, Instant), StoreError> {
        self.candidate.asked.send_replace(Instant::now());
        let election = self.candidate.election.borrow();
        match election.read.clone().filter(|(sent, _)| sent.elapsed() < SUCCESSION) {
            Some((sent, Ok(election_key))) => Ok((election_key, sent + SUCCESSION)),
            Some((_, Err(leader))) => Err(StoreError::Standby { leader }),
            // With no failure, it was this process that stood still.
            None => Err(election.failure.clone().unwrap_or(DEPOSED)),
        }
    }

    /// Gives up its lease, so that the next in line need not wait for that to run out.
    pub async fn withdraw(mut self) {
        self.tasks.shutdown().await;
        let Some(lease) = *self.candidate.lease.borrow() else { return };
        let revoke = self.candidate.members.call(SHORT_CALL, |etcd| etcd.revoke(lease));
        let _ = timeout(SHORT_CALL, revoke).await;
    }
}

impl Candidate {
    async fn poll(self: Arc<Self>) {
        loop {
            let (start, mut pause) = (Instant::now(), POLL_INTERVAL);
            let result = self.stand().await;
            self.election.send_modify(|election| {
                election.tried = Some(start);
                match result {
                    Ok(read) => (election.read, election.failure) = (Some(read), None),
                    Err(error) => (election.failure, pause) = (Some(error), RETRY),
                }
            });
            let _ = timeout(pause, self.wake.notified()).await;
        }
    }

    /// Reads the election, and enters it if we are not in it.
    async fn stand(&self) -> Result<Read, StoreError> {
        let (mut sent, mut keys) = self.keys().await?;
        if !keys.iter().any(|key| self.is_own(key)) {
            // Whatever was known is now known to be wrong, even if entering fails.
            self.election.send_modify(|election| election.read = None);
            if !self.is_idle() {
                self.enter().await?;
                (sent, keys) = self.keys().await?;
            }
        }
        let address_of = |key: &KeyValue| String::from_utf8_lossy(&key.value).into_owned();
        let mut managers = Vec::from_iter(keys.iter().map(address_of));
        managers.sort();
        managers.dedup();
        self.store_info.send_if_modified(|store_info| {
            std::mem::replace(&mut store_info.managers, managers) != store_info.managers
        });
        let winner = match keys.iter().min_by_key(|key| key.create_revision) {
            Some(key) if self.is_own(key) => Ok(ElectionKey { key: key.key.clone(), created: key.create_revision }),
            // A key with our address is our last run's, and sending callers there would send them in circles.
            winner => Err(winner.map(address_of).filter(|leader| *leader != self.address)),
        };
        Ok((sent, winner))
    }

    /// The candidates' keys, and when the read that found them was sent.
    async fn keys(&self) -> Result<(Instant, Vec<KeyValue>), StoreError> {
        let read = |etcd: Client| async move {
            let sent = Instant::now();
            Ok((sent, etcd.get(Range::with_prefix(&self.prefix)).await?))
        };
        self.members.call(SHORT_CALL, read).await
    }

    fn is_idle(&self) -> bool {
        self.asked.borrow().elapsed() > IDLE_LIMIT
    }

    fn is_own(&self, key: &KeyValue) -> bool {
        *self.lease.borrow() == Some(key.lease)
    }

    async fn enter(&self) -> Result<(), StoreError> {
        let seconds = SUCCESSION.as_secs() as i64;
        let lease = self.members.call(SHORT_CALL, |etcd| etcd.grant_lease(seconds)).await?;
        self.lease.send_replace(Some(lease));
        let put = Put::new(format!("{}{lease:x}", self.prefix), self.address.as_str()).with_lease(lease);
        self.members.call(SHORT_CALL, |etcd| etcd.put(put.clone())).await
    }

    /// A keep-alive succeeds after the key is deleted, so only a read proves anything.
    async fn keep_alive(self: Arc<Self>) {
        loop {
            let (lease, mut pause) = (self.lease.borrow().filter(|_| !self.is_idle()), POLL_INTERVAL);
            if let Some(lease) = lease {
                pause = self
                    .members
                    .call(SHORT_CALL, |etcd| etcd.keep_alive(lease))
                    .await
                    .map_or(RETRY, |()| POLL_INTERVAL);
            }
            sleep(pause).await;
        }
    }

    async fn poll_size(self: Arc<Self>) {
        loop {
            let bytes = self.members.call(SHORT_CALL, Client::database_bytes).await.ok();
            self.store_info.send_if_modified(|store_info| std::mem::replace(&mut store_info.bytes, bytes) != bytes);
            sleep(SIZE_INTERVAL).await;
        }
    }
}
