//! What a manager stores: JSON values under text keys. `tests/fixtures` has a store of each version.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trimtab_status::Outcome;

use super::now::Now;
use crate::Key;
use crate::wire::Revision;

/// The version of the stored data that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 2;
/// How many serial numbers are set aside with one write.
const SERIALS_RESERVED: u64 = 1 << 20;
/// How far ahead of the clock, in microseconds, a counter that an agent reports may be. It is over a century.
const FARTHEST_AHEAD: u64 = 1 << 52;
/// A request is known as a repeat if it is among so many of the last.
const MOST_REQUESTS: usize = 1_000;
/// The revisions of so many of the last managers are told from those of another copy of the store.
const MOST_RUNS: usize = 8;

/// Why a manager can't start from a store.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unreadable {
    /// A later release wrote it.
    #[error("the store has format version {0}, and this release reads up to {FORMAT_VERSION}; upgrade trimtab")]
    Newer(u32),
    /// An entry makes no sense.
    #[error("the store is damaged at `{entry}`: {cause}")]
    Damaged {
        /// Its key.
        entry: String,
        /// What is wrong with it.
        cause: String,
    },
}

impl Unreadable {
    pub(super) fn damaged(entry: impl Display, cause: impl Display) -> Self {
        Self::Damaged { entry: entry.to_string(), cause: cause.to_string() }
    }
}

pub(super) enum Entry<'a> {
    Meta,
    Spec,
    Host(&'a str),
    Partition(&'a Key),
    Event(u64),
    Request(u64),
}

impl Entry<'_> {
    fn key(&self) -> String {
        match self {
            Self::Meta => "meta".into(),
            Self::Spec => "spec".into(),
            Self::Host(name) => format!("host/{name}"),
            // The length says where the workload's name ends, since it may hold a slash itself.
            Self::Partition(key) => format!("partition/{}/{key}", key.workload().len()),
            Self::Event(id) => format!("event/{id}"),
            Self::Request(serial) => format!("request/{serial}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Meta {
    version: u32,
    /// Every serial number that was ever given out is below this.
    serial_ceiling: u64,
    /// Every new epoch is above this.
    epoch_floor: u64,
    /// No lease that may still be running is longer.
    longest_lease_ms: u64,
    paused: bool,
    /// Whether nothing has changed since a plan for the goal last ran to its end, but for hosts going and coming.
    #[serde(default)]
    at_rest: bool,
    /// The [`Revision::store`].
    #[serde(default)]
    id: u64,
    /// The first and the last revision of each manager that has made any, oldest first.
    #[serde(default)]
    runs: Vec<(u64, u64)>,
    /// Whether it was filled from a snapshot of a cluster that had hosts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_restored: bool,
    /// What has shown that this is an old copy of the store.
    #[serde(default)]
    outdated: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Answered {
    serial: u64,
    actor: String,
    id: String,
    #[serde(default)]
    digest: String,
    outcome: Outcome,
}

/// The counters and flags of the whole cluster, and the writes that are due.
#[derive(Debug)]
pub(super) struct Store {
    meta: Meta,
    stored_meta: Meta,
    serial: u64,
    /// Whether this manager has made a revision.
    has_run: bool,
    /// It grows with the clock, so a later manager believes whatever this one gives out.
    highest_credible: u64,
    answered: VecDeque<Answered>,
    writes: BTreeMap<String, Option<Vec<u8>>>,
}

pub(super) fn parse<T: DeserializeOwned>(key: &str, value: &[u8]) -> Result<T, Unreadable> {
    serde_json::from_slice(value).map_err(|error| Unreadable::damaged(key, error))
}

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys, and so always encode")
}

impl Store {
    /// Takes its own entries out of those that are stored.
    pub fn open(stored: &mut BTreeMap<String, Vec<u8>>, lease: Duration, now: Now) -> Result<Self, Unreadable> {
        let stored_meta = match stored.remove("meta") {
            Some(meta) => Self::read_meta(&meta)?,
            None if stored.is_empty() => Meta::default(),
            None => return Err(Unreadable::damaged("meta", "it is missing")),
        };
        let keys = stored.keys().filter(|key| key.starts_with("request/")).cloned().collect_vec();
        let requests = keys.iter().filter_map(|key| stored.remove_entry(key));
        let mut answered: Vec<Answered> = requests.map(|(key, value)| parse(&key, &value)).try_collect()?;
        answered.sort_by_key(|answered| answered.serial);
        let longest_lease_ms = stored_meta.longest_lease_ms.max(whole_millis(lease));
        // The wall clock puts a new store's serials above those of the store that it replaces.
        let clock = now.wall.as_micros() as u64;
        let (serial, highest_credible) = (stored_meta.serial_ceiling.max(clock), clock + FARTHEST_AHEAD);
        // Version 1 has no id. Copies of one such store get the same.
        let id = [stored_meta.id, stored_meta.serial_ceiling].into_iter().find(|&id| id > 0).unwrap_or(clock);
        let meta = Meta { version: FORMAT_VERSION, longest_lease_ms, id, ..stored_meta.clone() };
        let (answered, writes) = (answered.into(), BTreeMap::new());
        Ok(Self { meta, stored_meta, serial, has_run: false, highest_credible, answered, writes })
    }

    fn read_meta(value: &[u8]) -> Result<Meta, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match parse::<Versioned>("meta", value)?.version {
            version if version > FORMAT_VERSION => Err(Unreadable::Newer(version)),
            _ => parse("meta", value),
        }
    }

    /// A number above every one before it. Links, stamps and revisions are these.
    pub fn serial(&mut self) -> u64 {
        self.serial += 1;
        if self.serial >= self.meta.serial_ceiling {
            self.meta.serial_ceiling = self.serial + SERIALS_RESERVED;
        }
        self.serial
    }

    /// Counts a change that an older copy of the store would be unsafe without. Returns its serial number.
    pub fn advance_revision(&mut self) -> u64 {
        let (serial, has_run) = (self.serial(), std::mem::replace(&mut self.has_run, true));
        let runs = &mut self.meta.runs;
        let first = runs.pop_if(|_| has_run).map_or(serial, |(first, _)| first);
        runs.push((first, serial));
        runs.drain(..runs.len().saturating_sub(MOST_RUNS));
        serial
    }

    pub fn revision(&self) -> Revision {
        Revision { store: self.meta.id, serial: self.meta.runs.last().map_or(0, |&(_, last)| last) }
    }

    /// Whether another copy of this store made the revision. This one may have gone past its number since.
    pub fn lacks(&self, Revision { store, serial }: Revision) -> bool {
        let runs = &self.meta.runs;
        let is_forgotten = runs.len() == MOST_RUNS && serial < runs[0].0;
        let is_own = serial == 0 || is_forgotten || runs.iter().any(|&(first, last)| (first..=last).contains(&serial));
        store == self.meta.id && self.is_credible(serial) && !is_own
    }

    /// What has shown that this is an old copy of the store.
    pub fn outdated(&self) -> Option<&str> {
        self.meta.outdated.as_deref()
    }

    pub fn mark_outdated(&mut self, evidence: String) {
        self.meta.outdated = Some(evidence);
    }

    pub fn is_restored(&self) -> bool {
        self.meta.is_restored
    }

    pub fn mark_restored(&mut self) {
        self.meta.is_restored = true;
    }

    /// An agent has seen this number, perhaps from the manager of another store.
    pub fn pass_serial(&mut self, seen: u64) {
        if self.is_credible(seen) {
            self.serial = self.serial.max(seen);
        }
    }

    /// Whether to count on from a number that an agent reports. Otherwise one agent could use up everyone's numbers.
    pub fn is_credible(&self, counter: u64) -> bool {
        counter <= self.highest_credible
    }

    pub fn epoch_floor(&self) -> u64 {
        self.meta.epoch_floor
    }

    pub fn raise_epoch_floor(&mut self, floor: u64) {
        self.meta.epoch_floor = self.meta.epoch_floor.max(floor);
    }

    pub fn longest_lease(&self) -> Duration {
        Duration::from_millis(self.meta.longest_lease_ms)
    }

    /// Every longer lease has run out.
    pub fn shorten_leases(&mut self, lease: Duration) {
        self.meta.longest_lease_ms = whole_millis(lease);
    }

    pub fn is_paused(&self) -> bool {
        self.meta.paused
    }

    /// Returns whether that is a change.
    pub fn set_paused(&mut self, paused: bool) -> bool {
        std::mem::replace(&mut self.meta.paused, paused) != paused
    }

    pub fn is_at_rest(&self) -> bool {
        self.meta.at_rest
    }

    pub fn set_at_rest(&mut self, at_rest: bool) {
        self.meta.at_rest = at_rest;
    }

    /// The digest of the request with this id, and what it did.
    pub fn answer_to(&self, actor: &str, id: &str) -> Option<(&str, &Outcome)> {
        let answered = self.answered.iter().find(|answered| answered.id == id && answered.actor == actor);
        answered.map(|answered| (answered.digest.as_str(), &answered.outcome))
    }

    pub fn remember(&mut self, actor: String, id: String, digest: String, outcome: Outcome) {
        let answered = Answered { serial: self.serial(), actor, id, digest, outcome };
        self.put(Entry::Request(answered.serial), &answered);
        self.answered.push_back(answered);
        if self.answered.len() > MOST_REQUESTS
            && let Some(oldest) = self.take_oldest_of_busiest()
        {
            self.delete(Entry::Request(oldest.serial));
        }
    }

    /// So no caller can make the manager forget another's few requests.
    fn take_oldest_of_busiest(&mut self) -> Option<Answered> {
        let counts = self.answered.iter().map(|answered| &answered.actor).counts();
        let most = counts.values().max()?;
        let oldest = self.answered.iter().position(|answered| counts[&answered.actor] == *most)?;
        self.answered.remove(oldest)
    }

    pub fn put(&mut self, entry: Entry, value: &impl Serialize) {
        self.put_bytes(entry, encode(value));
    }

    pub fn put_bytes(&mut self, entry: Entry, value: Vec<u8>) {
        self.writes.insert(entry.key(), Some(value));
    }

    pub fn delete(&mut self, entry: Entry) {
        self.writes.insert(entry.key(), None);
    }

    pub fn take_writes(&mut self) -> Vec<(String, Option<Vec<u8>>)> {
        if self.meta != self.stored_meta {
            self.stored_meta = self.meta.clone();
            self.put_bytes(Entry::Meta, encode(&self.meta));
        }
        std::mem::take(&mut self.writes).into_iter().collect()
    }
}

fn whole_millis(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000) as u64
}
