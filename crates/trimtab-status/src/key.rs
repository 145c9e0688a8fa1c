use std::cmp::Ordering;
use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// One partition of one workload. Keys sort by workload, and then by partition with `2` before `10`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    workload: CompactString,
    partition: CompactString,
}

impl Key {
    /// The key of a workload's partition.
    pub fn new(workload: &str, partition: &str) -> Self {
        Self { workload: workload.into(), partition: partition.into() }
    }

    /// The workload's name.
    pub fn workload(&self) -> &str {
        &self.workload
    }

    /// The partition's name.
    pub fn partition(&self) -> &str {
        &self.partition
    }

    fn rank(&self) -> (&str, usize, &str) {
        (&self.workload, self.partition.len(), &self.partition)
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.workload, self.partition)
    }
}
