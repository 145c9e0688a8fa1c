use std::time::Duration;

use trimtab_core::Effort;

/// How patient a manager is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How long a host may be silent before it is offline, and its leaders move.
    pub lease: Duration,
    /// How long it may then be offline before its replicas are made anew elsewhere.
    pub down_after: Duration,
    /// How long a replica that has moved for balance stays before it moves for balance again.
    pub rest: Duration,
    /// Where managers are elected: how long one that is deposed may go on renewing leases. This one then renews only
    /// as far as [`Manager::confirmed`](super::Manager::confirmed) says.
    pub succession: Option<Duration>,
    /// How much work to spend on a plan with fewer moves.
    pub effort: Effort,
}

impl Config {
    /// A lease of this length, five minutes until a host is down, and three leases of rest.
    pub fn with_lease(lease: Duration) -> Self {
        Self {
            lease,
            down_after: Duration::from_secs(300),
            rest: lease.saturating_mul(3),
            succession: None,
            effort: Effort::Normal,
        }
    }

    /// A host that has been silent for so long has missed heartbeats, and may be dead.
    pub(super) fn doubt(&self) -> Duration {
        self.lease * 3 / 10
    }

    /// A handover that takes longer than this is an outage.
    pub(super) fn handover(&self) -> Duration {
        self.lease / 10
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::with_lease(Duration::from_secs(10))
    }
}

/// By when a lease has run out on any clock within 1% of this one.
pub(super) fn with_clock_margin(lease: Duration) -> Duration {
    lease + lease / 50
}
