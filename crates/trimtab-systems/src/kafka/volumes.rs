//! The sizes of log dirs, as running brokers measure them.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::metadata::{LogDir, Metadata, Space};
use super::{BrokerId, note};
use crate::common::Notes;

/// One log dir's part of its volume.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    pub size: u64,
    /// What is in use beside the broker's logs.
    pub other_files: u64,
}

/// Whether every log dir that works has a size. Brokers tell it from Kafka 3.3.
pub(super) fn are_measured(metadata: &Metadata) -> bool {
    let mut working = metadata.log_dirs.values().flat_map(BTreeMap::values).filter(|dir| !dir.has_failed).peekable();
    working.peek().is_some() && working.all(|dir| dir.space.is_some())
}

/// The share of each of a broker's dirs, by path. Dirs on one volume split it equally.
pub(super) fn shares<'a>(broker: BrokerId, metadata: &'a Metadata, notes: &mut Notes) -> BTreeMap<&'a str, Share> {
    let dirs = metadata.log_dirs.get(&broker).into_iter().flatten();
    let measured = dirs.clone().filter_map(|(path, dir)| Some((path.as_str(), dir.space?)));
    let share = |(path, space): (&'a str, Space)| {
        let neighbours =
            dirs.clone().filter(|(other, _)| *other == path || share_a_volume(metadata, [path, other])).collect_vec();
        if neighbours.len() > 1 {
            notes.about(note::shared_volume(), broker);
        }
        let (logs, count) =
            (neighbours.iter().map(|(_, dir)| dir.bytes()).fold(0, u64::saturating_add), neighbours.len() as u64);
        (path, Share { size: space.total / count, other_files: space.used().saturating_sub(logs) / count })
    };
    measured.map(share).collect()
}

/// Kafka doesn't tell. Empty disks look alike too, so two paths are taken to share one only if they look so on every
/// broker that has both.
fn share_a_volume(metadata: &Metadata, [one, other]: [&str; 2]) -> bool {
    metadata
        .log_dirs
        .values()
        .filter_map(|dirs| dirs.get(one).zip(dirs.get(other)))
        .all(|(one, other)| look_alike(one, other))
}

/// Each is measured at a moment of its own, while logs grow.
fn look_alike(one: &LogDir, other: &LogDir) -> bool {
    const DRIFT: u64 = 64 << 20;
    one.space.zip(other.space).is_none_or(|(left, right)| {
        left.total == right.total
            && left.free.abs_diff(right.free) <= DRIFT
            && left.used() + DRIFT >= one.bytes() + other.bytes()
    })
}
