//! How a live cluster stands.

use std::time::{Duration, SystemTime};

use trimtab_status::{Event, Progress};

use super::{counted, number};

/// `2 steps running and 14 waiting`.
pub fn remaining(progress: &Progress) -> String {
    match (progress.steps_running, progress.steps_waiting) {
        (0, 0) if progress.busy_hosts > 0 => format!("waiting for {}", counted(progress.busy_hosts, "host")),
        (0, 0) => "planning".into(),
        (running, 0) => format!("{} running", counted(running, "step")),
        (0, waiting) => format!("{} waiting", counted(waiting, "step")),
        (running, waiting) => format!("{} running and {} waiting", counted(running, "step"), number(waiting)),
    }
}

/// `24 replicas of 8 partitions, with 5 hosts`.
pub fn holdings(progress: &Progress) -> String {
    let (replicas, partitions) = (counted(progress.replicas, "replica"), counted(progress.partitions, "partition"));
    format!("{replicas} of {partitions}, with {}", counted(progress.hosts_by_state.values().sum(), "host"))
}

/// The age of a step, in its largest two units: `45s`, `3h 20m`.
pub fn age(seconds: u64) -> String {
    let whole = humantime::format_duration(Duration::from_secs(seconds)).to_string();
    Vec::from_iter(whole.split(' ').take(2)).join(" ")
}

/// When an event happened, in UTC: `2030-01-31T09:30:00Z`.
pub fn timestamp(event: &Event) -> String {
    // humantime can't write a year after 9999.
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(event.time_ms.min(253_402_300_799_000));
    humantime::format_rfc3339_seconds(time).to_string()
}
