//! The results, as a Markdown table.

use std::fmt;
use std::time::Duration;

pub const HEADER: &str = "\
| Case | Status | Time | Memory | Moves | Move cost | Bound | Waves | Least waves | Imbalance | Hosts used |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|";

/// What planning took, and what it gave.
#[derive(Default)]
pub struct Outcome {
    pub partial: bool,
    pub time: Duration,
    pub peak_bytes: u64,
    pub moves: usize,
    pub move_cost: f64,
    pub move_cost_bound: f64,
    pub waves: usize,
    pub least_waves: usize,
    pub imbalance: f64,
    pub hosts_used: usize,
    /// The share of all GPU capacity that the placed replicas use, if there is any.
    pub gpu_allocated: Option<f64>,
}

impl Outcome {
    /// One outcome for two clusters: moves and hosts add up, and the rest is the worse of the two.
    pub fn merge(self, other: Self) -> Self {
        Self {
            partial: self.partial || other.partial,
            time: self.time.max(other.time),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
            moves: self.moves + other.moves,
            move_cost: self.move_cost + other.move_cost,
            move_cost_bound: self.move_cost_bound + other.move_cost_bound,
            waves: self.waves.max(other.waves),
            least_waves: self.least_waves.max(other.least_waves),
            imbalance: self.imbalance.max(other.imbalance),
            hosts_used: self.hosts_used + other.hosts_used,
            gpu_allocated: self.gpu_allocated.or(other.gpu_allocated),
        }
    }
}

/// The cells that follow the case's name.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = if self.partial { "partial" } else { "ok" };
        let allocated = self.gpu_allocated.map(|share| format!(", {:.1}% of GPU allocated", 100.0 * share));
        let status = status.to_owned() + &allocated.unwrap_or_default();
        write!(f, "{status} | {:.2} s | {} MiB | ", self.time.as_secs_f64(), self.peak_bytes >> 20)?;
        write!(f, "{} | {:.0} | {:.0} | ", self.moves, self.move_cost, self.move_cost_bound)?;
        write!(f, "{} | {} | {:.1}% | {}", self.waves, self.least_waves, 100.0 * self.imbalance, self.hosts_used)
    }
}
