//! A replica's measured use. The agent smooths it, so that a change of manager forgets nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Moment;

/// A reading that comes so long after the last counts for half.
const SMOOTHING: Duration = Duration::from_secs(30);
/// A smaller change, as a share of what was last reported, is not reported.
const NOTABLE: f64 = 0.05;

#[derive(Debug, Default)]
pub(super) struct Usage {
    pub reported: BTreeMap<String, f64>,
    smoothed: BTreeMap<String, f64>,
    measured_at: Moment,
}

impl Usage {
    pub fn observe(&mut self, amounts: &BTreeMap<String, f64>, now: Moment) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.measured_at, now));
        let weight = elapsed.div_duration_f64(elapsed + SMOOTHING);
        for (resource, &amount) in amounts.iter().filter(|(_, amount)| amount.is_finite() && **amount >= 0.0) {
            let smoothed = self.smoothed.entry(resource.clone()).or_insert(amount);
            *smoothed += weight * (amount - *smoothed);
            if self.reported.get(resource).is_none_or(|reported| (*smoothed - reported).abs() > NOTABLE * reported) {
                self.reported.insert(resource.clone(), *smoothed);
            }
        }
    }
}
