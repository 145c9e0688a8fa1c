//! A run's hold on a cluster: its lock, and a rate limit that stays for as long as a copy needs it.

use std::num::NonZeroU64;
use std::thread;
use std::time::Duration;

use trimtab_run::{Change, Failure};

use super::lock::{self, Lock};
use super::rate_limit::RateLimit;
use super::{brokers, key, reading, records};
use crate::kafka::BrokerId;
use crate::kafka::client::Client;
use crate::kafka::metadata::Metadata;
use crate::kafka::waves::title;

/// How often it is tried to put the settings back, a second apart.
const TRIES: usize = 4;

/// Whether a run, alive or killed, has its lock or its settings in the cluster. A user who only reads may lack the
/// permission to look, which a claim would name.
pub(super) fn has_leftovers(client: &mut Client) -> bool {
    let records = records::read(client).unwrap_or_default();
    lock::locks(&records).next().is_some() || RateLimit::of(&records, &client.brokers()).is_in_force()
}

pub(super) struct Claim {
    lock: Lock,
    rate_limit: RateLimit,
    /// Those of this run, and those that a killed one has left.
    limited: Vec<LimitedCopy>,
}

struct LimitedCopy {
    topic: String,
    partition: u32,
    target: Vec<BrokerId>,
}

impl LimitedCopy {
    fn key(&self) -> (&str, u32) {
        (&self.topic, self.partition)
    }

    fn is_under_way(&self, metadata: &Metadata) -> bool {
        metadata.find(self.key()).is_some_and(|it| it.is_changing_dirs || it.target.as_ref() == Some(&self.target))
    }
}

impl Claim {
    pub fn take(client: &mut Client, metadata: &Metadata) -> Result<Self, Failure> {
        let (lock, records) = Lock::take(client)?;
        let rate_limit = RateLimit::of(&records, &client.brokers());
        let inherited =
            metadata.numbered_partitions().filter(|_| rate_limit.is_in_force()).map(|(topic, partition, it)| {
                LimitedCopy { topic: topic.into(), partition, target: it.target.clone().unwrap_or_default() }
            });
        Ok(Self { limited: inherited.filter(|copy| copy.is_under_way(metadata)).collect(), lock, rate_limit })
    }

    pub fn check(&self) -> Result<(), Failure> {
        self.lock.check()
    }

    /// Limits the running changes, and no others. While another plan's copies go on, its settings stay as they are.
    pub fn limit(
        &mut self,
        client: &mut Client,
        metadata: &Metadata,
        rate: Option<NonZeroU64>,
        running: &[&Change],
    ) -> Result<(), Failure> {
        self.check()?;
        self.limited.retain(|copy| copy.is_under_way(metadata) && running.iter().all(|it| key(it) != Some(copy.key())));
        let has_orphans = !self.limited.is_empty();
        self.limited.extend(running.iter().filter_map(|change| {
            key(change).map(|(topic, partition)| LimitedCopy {
                topic: topic.into(),
                partition,
                target: brokers(&change.after),
            })
        }));
        if has_orphans { Ok(()) } else { self.rate_limit.apply(client, rate, running) }
    }

    pub fn release(mut self, client: &mut Client) -> Result<(), Failure> {
        let mut outcome = self.put_back(client);
        for _ in 1..TRIES {
            if let Err(Failure::Temporary(_)) = outcome {
                thread::sleep(Duration::from_secs(1));
                outcome = self.put_back(client);
            }
        }
        let unfinished = |cause| format!("the rate limit is not all put back: {cause}. The next run will see to it");
        let given_up = self.lock.give_up(client).map_err(|failure| failure.to_string());
        // The claim is gone, so a second call could mend nothing.
        outcome.map_err(unfinished).and(given_up).map_err(Failure::Refused)
    }

    fn put_back(&mut self, client: &mut Client) -> Result<(), Failure> {
        if !self.rate_limit.is_in_force() {
            return Ok(());
        }
        self.check()?;
        let metadata = reading::read(client)?;
        match self.limited.iter().find(|copy| copy.is_under_way(&metadata)) {
            Some(copy) => Err(Failure::Temporary(format!("{} is still being copied", title(copy.key())))),
            None => self.rate_limit.put_back(client),
        }
    }
}
