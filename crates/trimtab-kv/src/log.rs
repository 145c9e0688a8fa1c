//! One partition's data: a file of JSON lines that only grows, and a map of what they add up to.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// The order of one key's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    epoch: u64,
    sequence: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    key: String,
    value: String,
    version: Version,
}

/// What the leader of an epoch has sent. It is also one line of the file, so it is stored whole or not at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    epoch: u64,
    entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Log {
    file: File,
    /// The latest that it has heard of.
    epoch: u64,
    entries: BTreeMap<String, Entry>,
    bytes: u64,
    has_failed: bool,
}

impl Log {
    /// Reads the file, or makes it.
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut text = Vec::new();
        file.read_to_end(&mut text)?;
        // A line without its end was cut short by a crash, and so was never acknowledged.
        text.truncate(text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        let mut log = Self { file, epoch: 0, entries: BTreeMap::new(), bytes: text.len() as u64, has_failed: false };
        for (line, number) in text.split_inclusive(|&byte| byte == b'\n').zip(1..) {
            log.remember(serde_json::from_slice(line).with_context(|| format!("line {number} is damaged"))?);
        }
        log.file.set_len(log.bytes)?;
        log.file.sync_all()?;
        #[cfg(unix)]
        File::open(path.with_file_name("."))?.sync_all()?;
        Ok(log)
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.entries.get(key).map(|entry| entry.value.clone())
    }

    /// Stores a leader's own write, and returns what its peers must store.
    pub fn put(&mut self, epoch: u64, key: String, value: String) -> Result<Batch> {
        let version = Version { epoch, sequence: self.version(&key).sequence.saturating_add(1) };
        let batch = Batch { epoch, entries: vec![Entry { key, value, version }] };
        self.merge(batch.clone())?;
        Ok(batch)
    }

    /// Everything, for a replica that is catching up.
    pub fn copy(&self) -> Batch {
        Batch { epoch: self.epoch, entries: self.entries.values().cloned().collect() }
    }

    /// From now on, refuses what comes from an earlier epoch.
    pub fn fence(&mut self, epoch: u64) -> Result<()> {
        self.merge(Batch { epoch: epoch.max(self.epoch), entries: Vec::new() })
    }

    /// Stores the entries that are newer than its own, and returns once they are on disk.
    pub fn merge(&mut self, mut batch: Batch) -> Result<()> {
        ensure!(!self.has_failed, "its disk has failed");
        ensure!(batch.epoch >= self.epoch, "epoch {} is over: this replica has seen {}", batch.epoch, self.epoch);
        batch.entries.retain(|entry| entry.version > self.version(&entry.key));
        if batch.epoch > self.epoch || !batch.entries.is_empty() {
            self.append(&batch)?;
            self.remember(batch);
        }
        Ok(())
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether a write to the file has failed. Nobody knows how the file ends then, so it takes no more.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    fn version(&self, key: &str) -> Version {
        self.entries.get(key).map(|entry| entry.version).unwrap_or_default()
    }

    fn append(&mut self, batch: &Batch) -> Result<()> {
        let line = serde_json::to_string(batch)? + "\n";
        let written = self.file.write_all(line.as_bytes()).and_then(|()| self.file.sync_data());
        self.has_failed = written.is_err();
        self.bytes += line.len() as u64;
        written.context("can't write its log")
    }

    fn remember(&mut self, batch: Batch) {
        self.epoch = batch.epoch;
        self.entries.extend(batch.entries.into_iter().map(|entry| (entry.key.clone(), entry)));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn put(log: &mut Log, epoch: u64, value: &str) -> Result<Batch> {
        log.put(epoch, "key".into(), value.into())
    }

    #[test]
    fn a_copy_never_undoes_a_write_that_overtook_it() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (mut leader, mut joiner) = (Log::open(&folder.path().join("a"))?, Log::open(&folder.path().join("b"))?);
        put(&mut leader, 1, "old")?;
        leader.put(1, "other".into(), "copied".into())?;
        let copy = leader.copy();
        joiner.merge(put(&mut leader, 1, "new")?)?;
        joiner.merge(copy)?;
        assert_eq!(joiner.get("key").as_deref(), Some("new"));
        assert_eq!(joiner.copy(), leader.copy());
        Ok(())
    }

    #[test]
    fn a_later_epoch_wins_over_any_number_of_writes() -> Result<()> {
        let folder = tempfile::tempdir()?;
        let (mut deposed, mut leader) = (Log::open(&folder.path().join("a"))?, Log::open(&folder.path().join("b"))?);
        put(&mut deposed, 1, "never")?;
        put(&mut deposed, 1, "acknowledged")?;
        deposed.merge(put(&mut leader, 2, "kept")?)?;
        assert_eq!(deposed.get("key").as_deref(), Some("kept"));
        Ok(())
    }

    #[test]
    fn a_fence_outlasts_a_restart_and_never_moves_back() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        Log::open(file.path())?.fence(5)?;
        let mut log = Log::open(file.path())?;
        log.fence(3)?;
        assert_eq!(put(&mut log, 4, "late").unwrap_err().to_string(), "epoch 4 is over: this replica has seen 5");
        assert_eq!(log.get("key"), None);
        Ok(())
    }

    #[test]
    fn a_write_cut_short_at_any_byte_is_forgotten() -> Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let mut log = Log::open(file.path())?;
        put(&mut log, 1, "whole\n")?;
        let kept = log.bytes() as usize;
        put(&mut log, 1, "cut é")?;
        let text = fs::read(file.path())?;
        for length in kept..text.len() {
            fs::write(file.path(), &text[..length])?;
            Log::open(file.path())?.fence(2)?;
            assert_eq!(Log::open(file.path())?.get("key").as_deref(), Some("whole\n"));
        }
        Ok(())
    }

    #[test]
    fn a_damaged_log_is_refused_untouched() -> Result<()> {
        let (file, text) = (tempfile::NamedTempFile::new()?, "{\"epoch\":1,\"entries\":[]}\nnoise\nmore");
        fs::write(file.path(), text)?;
        assert_eq!(Log::open(file.path()).unwrap_err().to_string(), "line 2 is damaged");
        assert_eq!(fs::read_to_string(file.path())?, text);
        Ok(())
    }
}
