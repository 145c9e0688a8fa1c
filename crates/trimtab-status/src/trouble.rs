use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::Key;

/// Something that is wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trouble {
    /// `outdated`, `lost`, `unavailable`, `read-only`, `stopped`, `failure`, `barred`, `unplaced`, `violation`, `label`,
    /// `orphan`, `brake` or `plan`.
    pub kind: String,
    /// The workload that it is about.
    pub workload: Option<String>,
    /// The partition of that workload that it is about.
    pub partition: Option<String>,
    /// The host that it is about.
    pub host: Option<String>,
    /// For people.
    pub message: String,
}

impl Trouble {
    /// One that is about the cluster as a whole.
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), ..Self::default() }
    }

    /// One that is about a partition, whose key begins the sentence.
    pub fn about(kind: &str, key: &Key, message: impl Display) -> Self {
        let (workload, partition) = (Some(key.workload().into()), Some(key.partition().into()));
        Self { workload, partition, ..Self::new(kind, format!("{key} {message}")) }
    }

    /// The same trouble, on a host.
    #[must_use]
    pub fn on(self, host: &str) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    /// Whether it keeps a partition from being served.
    pub fn is_outage(&self) -> bool {
        matches!(self.kind.as_str(), "outdated" | "lost" | "unavailable" | "read-only")
    }
}
