use serde::{Deserialize, Serialize};

/// One thing that happened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// One more than the last event's.
    pub id: u64,
    /// Milliseconds since 1970.
    pub time_ms: u64,
    /// A command's name, or else `joined`, `offline`, `online`, `lost`, `plan`, `failure`, `outdated` or `refused`.
    pub kind: String,
    /// Who gave the command. Without it, the manager acted by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// The host that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The workload that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload: Option<String>,
    /// The tenant that it is about, if it is about no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// For people.
    pub message: String,
}

impl Event {
    /// One that is yet to get its id and its time.
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into(), ..Self::default() }
    }

    /// The same event, on a host.
    #[must_use]
    pub fn on(self, host: &str) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    /// Whether a tenant is shown it: it is about that tenant alone, or stops or starts everyone's moves.
    pub fn is_for(&self, tenant: &str) -> bool {
        self.tenant.as_deref() == Some(tenant) || matches!(self.kind.as_str(), "pause" | "resume")
    }
}

/// The answer of `/v1/events`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Events {
    /// The oldest comes first.
    pub events: Vec<Event>,
}
