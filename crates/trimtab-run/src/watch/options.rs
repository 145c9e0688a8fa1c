//! When a watch may move, and how much.

use std::time::Duration;

use trimtab_core::Options;

use crate::RunOptions;

const HOUR: Duration = Duration::from_secs(3600);

/// The hours of each day in which moves may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// When it opens, as the time since midnight.
    pub from: Duration,
    /// When it closes, which may be on the next day.
    pub to: Duration,
}

impl Window {
    /// How long it stays open, if it is open at a time of day.
    pub(super) fn time_left(self, time_of_day: Duration) -> Option<Duration> {
        let until_closing = |time: Duration| if time < self.to { self.to - time } else { 24 * HOUR + self.to - time };
        Some(until_closing(time_of_day)).filter(|&left| left <= until_closing(self.from))
    }
}

/// How to keep watch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WatchOptions {
    /// How to run plans. With `None` they are only reported.
    pub run: Option<RunOptions>,
    /// How to plan.
    pub search: Options,
    /// The period over which load is averaged.
    pub smoothing: Duration,
    /// By how much a plan must lower the imbalance of some resource.
    pub min_gain: f64,
    /// For how long every round must have found such a plan.
    pub lasting: Duration,
    /// For how long the cluster must have been at rest.
    pub settle: Duration,
    /// For how long a partition that has moved then moves only for a repair.
    pub cooldown: Duration,
    /// The most bytes to copy in any 24 hours.
    pub budget: Option<u64>,
    /// When moves may start.
    pub window: Option<Window>,
    /// The facts for which plans may be unchecked.
    pub accept_unchecked: Vec<String>,
}

impl Default for WatchOptions {
    fn default() -> Self {
        Self {
            run: None,
            search: Options::default(),
            smoothing: 24 * HOUR,
            min_gain: 0.05,
            lasting: HOUR,
            settle: HOUR / 4,
            cooldown: 7 * 24 * HOUR,
            budget: None,
            window: None,
            accept_unchecked: Vec::new(),
        }
    }
}
