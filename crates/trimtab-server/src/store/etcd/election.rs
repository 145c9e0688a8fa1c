//! Who leads. Each candidate has a key on a lease, and the oldest key wins.
//!
//! Candidates poll. One linearizable read tells a standby that it has won and the leader that it still leads, and
//! there is no watch for a compaction to cancel.

use std::sync::Arc;
use std::time::{Duration, Instant};

use etcd_client::{Client, Compare, CompareOp, GetOptions, KeyValue, PutOptions};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::members::{Members, SHORT_CALL};
use crate::store::{SUCCESSION, StoreError, Vitals};

/// The time between keep-alives, and between reads.
const PULSE: Duration = Duration::from_millis(400);
const RETRY: Duration = Duration::from_millis(50);
/// A manager that has shown no interest for so long is stuck, or can't read the log, and must not keep the others out.
const NEGLECT: Duration = Duration::from_secs(20);
const WEIGHING: Duration = Duration::from_secs(2);

/// A candidate's key, which is its own for as long as etcd has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    key: Vec<u8>,
    created: i64,
}

impl Ticket {
    /// Keys are never made older, so a ticket that has won stays the winner while this holds.
    pub fn is_still_there(&self) -> Compare {
        Compare::create_revision(self.key.clone(), CompareOp::Equal, self.created)
    }
}

/// Why a write was turned down. The next read will say who leads instead.
pub const DEPOSED: StoreError = StoreError::Standby { leader: None };

/// The right to write, which ends with the ticket that won it, even if a later ticket wins too.
pub struct Fence<'a> {
    pub candidacy: &'a Candidacy,
    pub ticket: &'a Ticket,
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
        let (ticket, until) = self.candidacy.mandate()?;
        if ticket == *self.ticket { Ok(until) } else { Err(DEPOSED) }
    }
}

/// When a read was sent, and what it found: our ticket if that has won, or else the winner's address.
type Read = (Instant, Result<Ticket, Option<String>>);

/// What is known of the election.
#[derive(Debug, Default)]
struct Tally {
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
    tally: watch::Sender<Tally>,
    vitals: watch::Sender<Vitals>,
    hurry: Notify,
    /// When its manager last asked how it stands.
    asked: watch::Sender<Instant>,
}

impl Candidacy {
    pub fn start(members: Arc<Members>, prefix: &str, address: &str, vitals: watch::Sender<Vitals>) -> Self {
        let (prefix, address, (lease, tally, hurry)) =
            (format!("{prefix}/election/"), address.into(), Default::default());
        let asked = watch::Sender::new(Instant::now());
        let candidate = Arc::new(Candidate { members, prefix, address, lease, tally, vitals, hurry, asked });
        let mut tasks = JoinSet::new();
        tasks.spawn(candidate.clone().poll());
        tasks.spawn(candidate.clone().keep_alive());
        tasks.spawn(candidate.clone().weigh());
        Self { candidate, tasks }
    }

    /// Waits for a new read, or for its failure.
    pub async fn refresh(&self) {
        let (asked, mut tally) = (Instant::now(), self.candidate.tally.subscribe());
        self.candidate.asked.send_replace(asked);
        self.candidate.hurry.notify_one();
        let _ = tally.wait_for(|tally| tally.tried >= Some(asked)).await;
    }

    /// The winning ticket if it is ours, and until when that may be relied on.
    pub fn mandate(&self) -> Result<(Ticket, Instant), StoreError> {
        self.candidate.asked.send_replace(Instant::now());
        let tally = self.candidate.tally.borrow();
        match tally.read.clone().filter(|(sent, _)| sent.elapsed() < SUCCESSION) {
            Some((sent, Ok(ticket))) => Ok((ticket, sent + SUCCESSION)),
            Some((_, Err(leader))) => Err(StoreError::Standby { leader }),
            // With no failure, it was this process that stood still.
            None => Err(tally.failure.clone().unwrap_or(DEPOSED)),
        }
    }

    /// Gives up its lease, so that the next in line need not wait for that to run out.
    pub async fn withdraw(mut self) {
        self.tasks.shutdown().await;
        let Some(lease) = *self.candidate.lease.borrow() else { return };
        let revoke = self.candidate.members.call(SHORT_CALL, |mut etcd| async move { etcd.lease_revoke(lease).await });
        let _ = timeout(SHORT_CALL, revoke).await;
    }
}

impl Candidate {
    async fn poll(self: Arc<Self>) {
        loop {
            let (start, mut pause) = (Instant::now(), PULSE);
            let result = self.stand().await;
            self.tally.send_modify(|tally| {
                tally.tried = Some(start);
                match result {
                    Ok(read) => (tally.read, tally.failure) = (Some(read), None),
                    Err(error) => (tally.failure, pause) = (Some(error), RETRY),
                }
            });
            let _ = timeout(pause, self.hurry.notified()).await;
        }
    }

    /// Reads the election, and enters it if we are not in it.
    async fn stand(&self) -> Result<Read, StoreError> {
        let (mut sent, mut keys) = self.keys().await?;
        if !keys.iter().any(|key| self.is_own(key)) {
            // Whatever was known is now known to be wrong, even if entering fails.
            self.tally.send_modify(|tally| tally.read = None);
            if !self.is_neglected() {
                self.enter().await?;
                (sent, keys) = self.keys().await?;
            }
        }
        let address_of = |key: &KeyValue| String::from_utf8_lossy(key.value()).into_owned();
        let mut managers = Vec::from_iter(keys.iter().map(address_of));
        managers.sort();
        managers.dedup();
        self.vitals.send_if_modified(|vitals| std::mem::replace(&mut vitals.managers, managers) != vitals.managers);
        let winner = match keys.iter().min_by_key(|key| key.create_revision()) {
            Some(key) if self.is_own(key) => Ok(Ticket { key: key.key().into(), created: key.create_revision() }),
            // A key with our address is our last run's, and sending callers there would send them in circles.
            winner => Err(winner.map(address_of).filter(|leader| *leader != self.address)),
        };
        Ok((sent, winner))
    }

    /// The candidates' keys, and when the read that found them was sent.
    async fn keys(&self) -> Result<(Instant, Vec<KeyValue>), StoreError> {
        let read = |mut etcd: Client| async move {
            let sent = Instant::now();
            Ok((sent, etcd.get(self.prefix.as_str(), Some(GetOptions::new().with_prefix())).await?.take_kvs()))
        };
        self.members.call(SHORT_CALL, read).await
    }

    fn is_neglected(&self) -> bool {
        self.asked.borrow().elapsed() > NEGLECT
    }

    fn is_own(&self, key: &KeyValue) -> bool {
        *self.lease.borrow() == Some(key.lease())
    }

    async fn enter(&self) -> Result<(), StoreError> {
        let seconds = SUCCESSION.as_secs() as i64;
        let grant = self.members.call(SHORT_CALL, |mut etcd| async move { etcd.lease_grant(seconds, None).await });
        let lease = grant.await?.id();
        self.lease.send_replace(Some(lease));
        let put = |mut etcd: Client| async move {
            let key = format!("{}{lease:x}", self.prefix);
            etcd.put(key, self.address.as_str(), Some(PutOptions::new().with_lease(lease))).await
        };
        self.members.call(SHORT_CALL, put).await.map(drop)
    }

    /// A keep-alive succeeds after the key is deleted, so only a read proves anything.
    async fn keep_alive(self: Arc<Self>) {
        loop {
            let (lease, mut pause) = (self.lease.borrow().filter(|_| !self.is_neglected()), PULSE);
            if let Some(lease) = lease {
                let renew = |mut etcd: Client| async move { etcd.lease_keep_alive(lease).await.map(drop) };
                pause = self.members.call(SHORT_CALL, renew).await.map_or(RETRY, |()| PULSE);
            }
            sleep(pause).await;
        }
    }

    async fn weigh(self: Arc<Self>) {
        loop {
            let status = self.members.call(SHORT_CALL, |mut etcd| async move { etcd.status().await }).await;
            let bytes = status.ok().map(|status| status.db_size());
            self.vitals.send_if_modified(|vitals| std::mem::replace(&mut vitals.bytes, bytes) != bytes);
            sleep(WEIGHING).await;
        }
    }
}
