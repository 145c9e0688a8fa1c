use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::PlanError;

/// How to plan. Only `effort`, `repair_only`, `end_state_only`, pacing and stopping change the result.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// How much work to spend on a plan with fewer moves.
    pub effort: Effort,
    /// Makes no move for the goal or a soft rule.
    pub repair_only: bool,
    /// Looks for no safe order: the plan has [`unordered_steps`](crate::Plan::unordered_steps), and no waves.
    pub end_state_only: bool,
    /// The most threads to use. By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// For trials that ask only what can be repaired.
    pub(crate) ignores_goal: bool,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    stops: Vec<Arc<dyn Fn() -> bool + Send + Sync>>,
    pace: Option<Arc<dyn Fn() -> f64 + Send + Sync>>,
}

impl Options {
    /// Calls `report` as the search advances, from any thread.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(report));
        self
    }

    /// Asks `stop` every few milliseconds. Once it says yes, the best safe plan so far is the result.
    ///
    /// With several of these, any one ends the search.
    #[must_use]
    pub fn stop_when(mut self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        self.stops.push(Arc::new(stop));
        self
    }

    /// Under the goal `cost`, has the search take the caller's time in place of its effort. `used` says what share
    /// of that time has gone, from 0 to 1. The plan then depends on the speed of the machine.
    #[must_use]
    pub fn pace_by(mut self, used: impl Fn() -> f64 + Send + Sync + 'static) -> Self {
        self.pace = Some(Arc::new(used));
        self
    }

    pub(crate) fn time_used(&self) -> Option<f64> {
        self.pace.as_ref().map(|used| used())
    }

    /// Runs `work` with the number of threads asked for.
    pub(crate) fn with_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, PlanError> {
        /// More would only cost memory.
        const MOST_THREADS: usize = 256;
        let Some(threads) = self.threads else { return Ok(work()) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get().min(MOST_THREADS)).build();
        Ok(pool.map_err(|error| PlanError::Threads(error.to_string()))?.install(work))
    }

    pub(crate) fn report(&self, stage: &'static str, done: usize, total: usize) {
        if let Some(report) = &self.progress {
            report(Progress { stage, done, total });
        }
    }

    pub(crate) fn should_stop(&self) -> bool {
        self.stops.iter().any(|stop| stop())
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("effort", &self.effort)
            .field("repair_only", &self.repair_only)
            .field("end_state_only", &self.end_state_only)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

/// How much work to spend on a plan with fewer moves. It is counted in trials, never in time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effort {
    /// Little more than reaching the goal takes.
    Quick,
    /// About a second for 30,000 replicas.
    #[default]
    Normal,
    /// About fifteen times that.
    Thorough,
}

/// How far the search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, such as `placing` or `balancing`.
    pub stage: &'static str,
    /// How much of this stage is done.
    pub done: usize,
    /// How much there is in all.
    pub total: usize,
}
