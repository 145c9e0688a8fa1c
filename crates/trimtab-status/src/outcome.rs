use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// What a command has done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// In a line.
    pub message: String,
    /// A line for each entry of the files, or each partition, that changed.
    pub changes: Vec<String>,
}

impl Outcome {
    /// One with no list of changes.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), changes: Vec::new() }
    }
}

/// What `accept-loss` would give up.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LossPreview {
    /// It has a line for each partition.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// A hash of those lines. A command that gives it is refused if it would do anything else.
    pub fingerprint: String,
}

/// What `apply` would do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApplyPreview {
    /// It says that nothing is stored.
    pub message: String,
    /// A line for each entry of the files that would change.
    pub changes: Vec<String>,
    /// The plan file of the steps that would follow.
    pub plan: Box<RawValue>,
}
