//! All that the sources say, in Kafka's terms.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_format::{Diagnostic, Error, Source};

use super::placement::Constraints;
use super::{BrokerId, brokers, describe, json, kcat, note};
use crate::common::Notes;

#[derive(Default)]
pub(super) struct Metadata {
    pub topics: BTreeMap<String, Topic>,
    /// Those that `kafka-broker-api-versions.sh` lists, or else kcat.
    pub listed: BTreeMap<BrokerId, Broker>,
    /// Whether that list would show a rack.
    pub shows_racks: bool,
    /// Those that are listed, and didn't answer.
    pub silent: BTreeSet<BrokerId>,
    /// Those that kcat lists.
    pub reachable: BTreeSet<BrokerId>,
    /// What `kafka-log-dirs.sh` lists, by broker and path.
    pub log_dirs: BTreeMap<BrokerId, BTreeMap<String, LogDir>>,
    /// Only a running cluster tells it.
    pub cluster_id: Option<String>,
}

#[derive(Default)]
pub(super) struct LogDir {
    pub has_failed: bool,
    /// Each with its size.
    pub copies: BTreeMap<Copy, u64>,
    /// Whether its broker puts no new replica in it.
    pub is_cordoned: bool,
    /// That of its volume. Only a running broker tells it.
    pub space: Option<Space>,
}

impl LogDir {
    pub fn bytes(&self) -> u64 {
        self.copies.values().copied().fold(0, u64::saturating_add)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Space {
    pub total: u64,
    pub free: u64,
}

impl Space {
    pub fn used(self) -> u64 {
        self.total.saturating_sub(self.free)
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Copy {
    pub topic: String,
    pub partition: u32,
    /// It is a second copy, on its way from another log dir of the same broker.
    pub is_future: bool,
}

#[derive(Default, PartialEq)]
pub(super) struct Broker {
    pub rack: Option<String>,
    pub is_fenced: bool,
}

#[derive(Default)]
pub(super) struct Topic {
    pub partition_count: Option<u32>,
    pub min_in_sync: Option<u32>,
    pub constraints: Option<Constraints>,
    pub is_being_deleted: bool,
    pub partitions: BTreeMap<u32, Partition>,
}

/// What each kind of source says of a partition. The first that speaks gives its replicas.
#[derive(Default)]
pub(super) struct Partition {
    pub described: Option<Row>,
    /// By kcat. Once all is read, it stands in for a description that is missing.
    pub reported: Option<Row>,
    pub assigned: Option<Vec<BrokerId>>,
    /// The size of each copy on disk.
    pub copies: BTreeMap<BrokerId, u64>,
    /// Whether a copy is on its way from one log dir to another.
    pub is_changing_dirs: bool,
    /// The list that a reassignment leads to. Only a running cluster tells this, and the leader's epoch.
    pub target: Option<Vec<BrokerId>>,
    pub epoch: u32,
}

/// A line of `kafka-topics.sh --describe`.
#[derive(PartialEq)]
pub(super) struct Row {
    pub leader: Option<BrokerId>,
    pub replicas: Vec<BrokerId>,
    pub in_sync: BTreeSet<BrokerId>,
    pub is_moving: bool,
    pub has_observers: bool,
}

impl Row {
    /// One that shows no reassignment, if it has replicas and none twice.
    pub fn settled(leader: Option<BrokerId>, replicas: Vec<BrokerId>, in_sync: Vec<BrokerId>) -> Option<Self> {
        let (is_valid, in_sync) = (!replicas.is_empty() && replicas.iter().all_unique(), in_sync.into_iter().collect());
        is_valid.then_some(Self { leader, replicas, in_sync, is_moving: false, has_observers: false })
    }
}

impl Metadata {
    pub fn of(sources: &[Source], notes: &mut Notes) -> Result<Self, Error> {
        let mut metadata = Self::default();
        for source in sources {
            let found = [
                describe::read(source, &mut metadata)?,
                brokers::read(source, &mut metadata)?,
                kcat::read(source, &mut metadata)?,
                json::read(source, &mut metadata, notes)?,
            ];
            if !found.contains(&true) {
                let failure = lines(source).find(|line| line.starts_with("Error") || line.contains("Exception"));
                let message = match failure {
                    Some(_) => "this is a tool's error message, not its output",
                    None if source.text().trim().is_empty() => "this file is empty",
                    None => "this file holds no topic, broker, log dir or current assignment of Kafka's",
                };
                let help = "give it what `kafka-topics.sh --describe`, `kafka-log-dirs.sh --describe`, \
                            `kafka-broker-api-versions.sh` or `kcat -L` prints, or reassignment JSON";
                return Err(mistake(source, failure.unwrap_or(&source.text()[..0]), message).help(help).into());
            }
        }
        for (name, _) in metadata.topics.iter().filter(|(_, topic)| topic.is_being_deleted) {
            notes.about(note::deleted_topic(), name);
        }
        metadata.topics.retain(|_, topic| !topic.is_being_deleted);
        for partition in metadata.topics.values_mut().flat_map(|topic| topic.partitions.values_mut()) {
            partition.described = partition.described.take().or(partition.reported.take());
        }
        if metadata.listed.is_empty() {
            metadata.listed = metadata.reachable.iter().map(|&id| (id, Broker::default())).collect();
        }
        Ok(metadata)
    }

    /// The size that the model gives a copy on a broker, if it is a replica there.
    pub fn replica_size(&self, copy: &Copy, broker: BrokerId) -> Option<u64> {
        let partition = self.find((&copy.topic, copy.partition)).filter(|_| !copy.is_future)?;
        partition.size().filter(|_| partition.list().is_none_or(|list| list.contains(&broker)))
    }

    /// Whether every replica on a broker should be in its log dirs.
    pub fn has_sound_log_dirs(&self, broker: BrokerId) -> bool {
        self.log_dirs.get(&broker).is_some_and(|dirs| dirs.values().all(|dir| !dir.has_failed))
    }

    pub fn topic(&mut self, name: &str) -> &mut Topic {
        self.topics.entry(name.to_owned()).or_default()
    }

    pub fn partition(&mut self, topic: &str, number: u32) -> &mut Partition {
        self.topic(topic).partitions.entry(number).or_default()
    }

    pub fn known_partition(&mut self, topic: &str, number: u32) -> Option<&mut Partition> {
        self.topics.get_mut(topic)?.partitions.get_mut(&number)
    }

    pub fn find(&self, (topic, number): (&str, u32)) -> Option<&Partition> {
        self.topics.get(topic)?.partitions.get(&number)
    }

    /// The log dir and the size of a partition's copy on a broker.
    pub fn copy_on(&self, broker: BrokerId, (topic, partition): (&str, u32), is_future: bool) -> Option<(&str, u64)> {
        let copy = Copy { topic: topic.into(), partition, is_future };
        self.log_dirs.get(&broker)?.iter().find_map(|(path, dir)| Some((path.as_str(), *dir.copies.get(&copy)?)))
    }

    /// Each with its topic and its number.
    pub fn numbered_partitions(&self) -> impl Iterator<Item = (&str, u32, &Partition)> {
        self.topics
            .iter()
            .flat_map(|(name, topic)| topic.partitions.iter().map(move |(&number, it)| (name.as_str(), number, it)))
    }

    pub fn partitions(&self) -> impl Iterator<Item = &Partition> {
        self.topics.values().flat_map(|topic| topic.partitions.values())
    }

    /// The size of one copy of everything.
    pub fn bytes(&self) -> u64 {
        self.partitions().filter_map(Partition::size).fold(0, u64::saturating_add)
    }
}

impl Partition {
    /// Its replicas, if a source gives their order.
    pub fn list(&self) -> Option<&[BrokerId]> {
        self.described.as_ref().map(|row| row.replicas.as_slice()).or(self.assigned.as_deref())
    }

    pub fn replicas(&self) -> Vec<BrokerId> {
        self.list().map_or_else(|| self.copies.keys().copied().collect(), Vec::from)
    }

    pub fn is_moving(&self) -> bool {
        self.described.as_ref().is_some_and(|row| row.is_moving)
    }

    /// A smaller copy is behind, or further compacted. A new one may grow to the largest.
    pub fn size(&self) -> Option<u64> {
        self.copies.values().copied().max()
    }
}

/// Each line, trimmed. Files that were joined may have a byte-order mark on any.
pub(super) fn lines(source: &Source) -> impl Iterator<Item = &str> {
    source.text().split(['\n', '\r']).map(|line| line.trim_matches(|it: char| it.is_whitespace() || it == '\u{FEFF}'))
}

/// A mistake in `part`, which is a slice of the source's text.
pub(super) fn mistake(source: &Source, part: &str, message: impl AsRef<str>) -> Diagnostic {
    Diagnostic::new(message).at_text(source, part)
}

/// Fills a slot, and tells whether that agrees with what it held.
pub(super) fn agrees<T: PartialEq>(slot: &mut Option<T>, value: T) -> bool {
    slot.replace(value).is_none_or(|earlier| Some(earlier) == *slot)
}

pub(super) const CUT_SHORT: &str = "the output is cut short, wrapped or filtered: save it whole, with `> topics.txt`";
pub(super) const ONE_MOMENT: &str = "give it the output of one cluster at one time";
