use std::collections::BTreeMap;

use crate::Key;
use crate::wire::Batch;

/// The latest value of each key, kept until the other side has it.
#[derive(Debug)]
pub(crate) struct Outbox<T> {
    version: u64,
    taken: u64,
    entries: BTreeMap<Key, (u64, Option<T>)>,
}

impl<T: Clone> Outbox<T> {
    /// Starts a link with everything that there is.
    pub fn new(all: impl IntoIterator<Item = (Key, T)>) -> Self {
        Self { version: 1, taken: 0, entries: all.into_iter().map(|(key, value)| (key, (1, Some(value)))).collect() }
    }

    pub fn put(&mut self, key: Key, value: Option<T>) {
        self.version += 1;
        self.entries.insert(key, (self.version, value));
    }

    pub fn acknowledge(&mut self, version: u64) {
        if version > self.taken {
            self.taken = version.min(self.version);
            self.entries.retain(|_, (changed, _)| *changed > version);
        }
    }

    pub fn is_delivered(&self) -> bool {
        self.taken == self.version
    }

    pub fn batch(&self) -> Batch<T> {
        let entries = self.entries.iter().map(|(key, (_, value))| (key.clone(), value.clone())).collect();
        Batch { version: self.version, is_complete: self.taken == 0, entries }
    }
}
