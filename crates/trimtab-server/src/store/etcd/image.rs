//! The entries as a log of commits makes them, and the sweep that keeps that log short.
//!
//! A log that only grew would take ever longer to read, and writing all the entries afresh would hold up heartbeats.
//! So once the log is twice their size, each commit also repeats a slice of them. When every entry has been repeated,
//! the log from before the sweep is not needed.

use std::collections::BTreeMap;
use std::ops::Bound;

use prost::{DecodeError, Message};

use crate::store::{Entries, Write};

/// What a chunk is taken to cost besides its bytes, so that many small commits are swept away too.
const OVERHEAD: usize = 256;
/// The least that a commit repeats during a sweep, and the least waste that starts one.
const SLICE: usize = 128 << 10;

/// One commit, in protobuf. Several that are laid end to end read as one.
#[derive(Message)]
struct Batch {
    #[prost(message, repeated, tag = "1")]
    changes: Vec<Change>,
}

#[derive(Message)]
struct Change {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(bytes = "vec", optional, tag = "2")]
    value: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Image {
    entries: BTreeMap<String, Vec<u8>>,
    weight: usize,
    /// That of the log which a new reader would have to read.
    log_weight: usize,
    /// What the commit that is being stored takes off that, by ending a sweep.
    relief: usize,
    sweep: Option<Sweep>,
}

struct Sweep {
    /// The chunk that it began at, and the log's weight then.
    start: u64,
    log_weight: usize,
    /// The entries from here on are yet to be repeated.
    rest: Bound<String>,
}

impl Image {
    pub fn entries(&self) -> Entries {
        self.entries.clone().into_iter().collect()
    }

    /// Takes in whole commits, which were stored in so many chunks.
    pub fn replay(&mut self, commits: &[u8], chunks: usize) -> Result<(), DecodeError> {
        for Change { key, value } in Batch::decode(commits)?.changes {
            self.weight += value.as_ref().map_or(0, |value| weight(&key, value));
            let old = match value {
                Some(value) => self.entries.insert(key.clone(), value),
                None => self.entries.remove(&key),
            };
            self.weight -= old.map_or(0, |old| weight(&key, &old));
        }
        self.log_weight += commits.len() + chunks * OVERHEAD;
        self.log_weight -= std::mem::take(&mut self.relief);
        Ok(())
    }

    /// The bytes of a commit that will begin at this chunk. If it ends a sweep, also the chunk where that began.
    ///
    /// Unless they are stored, [`abandon_sweep`](Self::abandon_sweep) must follow.
    pub fn compose(&mut self, writes: &[Write], chunk: u64) -> (Vec<u8>, Option<u64>) {
        if self.sweep.is_none() && self.log_weight > 2 * self.weight + SLICE {
            self.sweep = Some(Sweep { start: chunk, log_weight: self.log_weight, rest: Bound::Unbounded });
        }
        // A sweep must outrun the writes, or it would never end.
        let size: usize = writes.iter().map(|(key, value)| weight(key, value.as_deref().unwrap_or_default())).sum();
        let (mut changes, swept_from) = self.sweep_on(SLICE.max(2 * size));
        changes.extend(writes.iter().cloned().map(|(key, value)| Change { key, value }));
        (Batch { changes }.encode_to_vec(), swept_from)
    }

    pub fn abandon_sweep(&mut self) {
        (self.sweep, self.relief) = (None, 0);
    }

    fn sweep_on(&mut self, mut budget: usize) -> (Vec<Change>, Option<u64>) {
        let mut changes = Vec::new();
        let Some(sweep) = self.sweep.take() else { return (changes, None) };
        for (key, value) in self.entries.range((sweep.rest.clone(), Bound::Unbounded)) {
            if budget == 0 {
                self.sweep = Some(Sweep { rest: Bound::Included(key.clone()), ..sweep });
                return (changes, None);
            }
            budget = budget.saturating_sub(weight(key, value));
            changes.push(Change { key: key.clone(), value: Some(value.clone()) });
        }
        self.relief = sweep.log_weight;
        (changes, Some(sweep.start))
    }
}

fn weight(key: &str, value: &[u8]) -> usize {
    key.len() + value.len() + 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_since_the_last_whole_sweep_is_enough_and_stays_short() {
        let (mut rng, mut image, mut expected) = (fastrand::Rng::with_seed(1), Image::default(), BTreeMap::new());
        let (mut log, mut first, mut sweeps) = (Vec::<Vec<u8>>::new(), 0, 0);
        for _ in 0..1500 {
            let write = |_| {
                let value = (rng.u8(..4) > 0).then(|| vec![rng.u8(..); rng.usize(..8000)]);
                (rng.u8(..200).to_string(), value)
            };
            let writes = Vec::from_iter((0..3).map(write));
            expected.extend(writes.clone());
            let (commit, swept_from) = image.compose(&writes, log.len() as u64);
            image.replay(&commit, 1).unwrap();
            log.push(commit);
            if let Some(start) = swept_from {
                (first, sweeps) = (start as usize, sweeps + 1);
                let mut fresh = Image::default();
                fresh.replay(&log[first..].concat(), 0).unwrap();
                let live = expected.clone().into_iter().filter_map(|(key, value)| Some((key, value?)));
                assert!(fresh.entries() == Vec::from_iter(live));
            }
            assert!(log[first..].iter().map(Vec::len).sum::<usize>() < 5 * image.weight + 2 * SLICE);
        }
        assert!(sweeps > 5, "{sweeps}");
    }
}
