//! When leaderships end and begin, and when clients learn of them. All times are on this process's clock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use trimtab_client::{Key, Outcome, Router, Service, Task};

use super::fleet::{Fleet, WATCHED};

/// A service with no data, which notes each change of leader in the watched workload.
#[derive(Default)]
pub struct Recorder {
    follows: Mutex<HashMap<Key, Instant>>,
    leads: watch::Sender<Vec<Lead>>,
}

#[derive(Clone)]
struct Lead {
    key: Key,
    epoch: u64,
    /// When the leader before it was told to follow.
    followed: Option<Instant>,
    led: Instant,
}

impl Recorder {
    /// The partitions whose leaders have stepped down since the last call. A watched one that is led again is left out.
    pub async fn take_follows(&self) -> Vec<Key> {
        self.follows.lock().await.drain().map(|(key, _)| key).collect()
    }
}

impl Service for Recorder {
    async fn add(&self, _: &Task) -> Outcome {
        Ok(())
    }

    async fn drop(&self, _: &Task) -> Outcome {
        Ok(())
    }

    async fn follow(&self, task: &Task) -> Outcome {
        self.follows.lock().await.insert(task.key.clone(), Instant::now());
        Ok(())
    }

    async fn lead(&self, task: &Task) -> Outcome {
        if task.key.workload() == WATCHED {
            let followed = self.follows.lock().await.remove(&task.key);
            let lead = Lead { key: task.key.clone(), epoch: task.epoch, followed, led: Instant::now() };
            self.leads.send_modify(|leads| leads.push(lead));
        }
        Ok(())
    }
}

/// One client's first sight of one new leader.
pub struct Sighting {
    lead: Lead,
    seen: Instant,
}

impl Sighting {
    pub fn since_follow(&self) -> Result<Duration> {
        Ok(self.seen - self.lead.followed.with_context(|| format!("{} was not handed over", self.lead.key))?)
    }

    pub fn since_lead(&self) -> Duration {
        self.seen - self.lead.led
    }
}

/// Clients, each with a router on a connection of its own.
pub struct Watchers {
    clients: JoinSet<Result<Vec<Sighting>>>,
    is_over: watch::Sender<bool>,
}

impl Watchers {
    pub async fn start(fleet: &Fleet, count: usize) -> Result<Self> {
        let (leads, is_over, mut clients) = (&fleet.recorder.leads, watch::Sender::new(false), JoinSet::new());
        leads.send_modify(Vec::clear);
        for _ in 0..count {
            clients.spawn(observe(fleet.router(&[WATCHED]).await?, leads.subscribe(), is_over.subscribe()));
        }
        Ok(Self { clients, is_over })
    }

    /// Waits until every client has seen every leader so far.
    pub async fn finish(self) -> Result<Vec<Sighting>> {
        self.is_over.send_replace(true);
        let sightings: Result<Vec<_>> = self.clients.join_all().await.into_iter().collect();
        Ok(sightings?.into_iter().flatten().collect())
    }
}

async fn observe(
    router: Router,
    leads: watch::Receiver<Vec<Lead>>,
    mut is_over: watch::Receiver<bool>,
) -> Result<Vec<Sighting>> {
    let (mut sightings, mut awaited) = (Vec::new(), Vec::new());
    let is_known =
        |lead: &mut Lead| router.route(&lead.key).is_some_and(|it| it.leader.is_some() && it.epoch >= lead.epoch);
    loop {
        let (revision, is_last) = (router.revision(), *is_over.borrow_and_update());
        awaited.extend_from_slice(&leads.borrow()[sightings.len() + awaited.len()..]);
        sightings.extend(awaited.extract_if(.., is_known).map(|lead| Sighting { lead, seen: Instant::now() }));
        if is_last && awaited.is_empty() {
            return Ok(sightings);
        }
        tokio::select! {
            changed = router.wait_for_change(revision) => changed.map(drop)?,
            changed = is_over.changed() => changed?,
        }
    }
}
