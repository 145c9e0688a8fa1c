//! The entries of a store, read at a manager's start.

use std::collections::BTreeMap;

use trimtab_status::Event;

use super::host::{HostName, HostRecord};
use super::partition::Partition;
use super::spec::Spec;
use super::store::{Unreadable, parse};
use crate::Key;

#[derive(Default)]
pub(super) struct Contents {
    pub spec: Spec,
    pub hosts: Vec<(HostName, HostRecord)>,
    pub partitions: Vec<(Key, Partition)>,
    pub events: Vec<Event>,
}

impl Contents {
    /// `stored` is what is left once the manager's counters and flags have been taken out.
    pub fn read(stored: BTreeMap<String, Vec<u8>>) -> Result<Self, Unreadable> {
        let mut contents = Self::default();
        for (key, value) in stored {
            match key.split_once('/').unwrap_or((&key, "")) {
                ("spec", _) => contents.spec = Spec::read(value).map_err(|error| Unreadable::damaged(&key, error))?,
                ("host", name) => contents.hosts.push((name.into(), parse(&key, &value)?)),
                ("event", _) => contents.events.push(parse(&key, &value)?),
                (kind, rest) => {
                    let partition = partition_key(rest).filter(|_| kind == "partition");
                    let partition = partition.ok_or_else(|| Unreadable::damaged(&key, "this is no known key"))?;
                    contents.partitions.push((partition, parse(&key, &value)?));
                }
            }
        }
        Ok(contents)
    }
}

fn partition_key(text: &str) -> Option<Key> {
    let (length, names) = text.split_once('/')?;
    let (workload, rest) = names.split_at_checked(length.parse().ok()?)?;
    Some(Key::new(workload, rest.strip_prefix('/')?))
}
