use std::time::Duration;

use crate::Moment;

/// The time, by two clocks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Now {
    /// For leases, and all else that is timed.
    pub moment: Moment,
    /// Since 1970. It dates events and gives new counters a floor. No promise rests on it.
    pub wall: Duration,
}

impl Now {
    /// The time with these readings.
    pub fn new(moment: Moment, wall: Duration) -> Self {
        Self { moment, wall }
    }

    pub(super) fn wall_ms(self) -> u64 {
        self.wall.as_millis() as u64
    }

    pub(super) fn seconds_since(self, wall_ms: u64) -> u64 {
        self.wall_ms().saturating_sub(wall_ms) / 1000
    }
}
