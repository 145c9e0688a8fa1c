//! Carries a checked plan out on a live system, and keeps watch over one.
//!
//! Ordering, progress, drift, resuming and the watch loop are here. A system supplies a [`Driver`], and the caller an
//! [`Operator`] with the clock, so this crate does no I/O.

mod change;
mod driver;
mod estimate;
mod obstacle;
mod queue;
mod report;
mod route;
mod run;
mod tracker;
mod watch;
mod work;

pub use change::{Change, Partition, Place};
pub use driver::{Adapted, Driver, Failure, Observation, Observed};
pub use estimate::{Deadline, capped, duration, plan_within};
pub use obstacle::Obstacle;
pub use report::{Ending, Preview, Progress, Report};
pub use run::{Operator, Run, RunOptions};
pub use watch::{Disturbance, Round, Verdict, WatchOptions, Watcher, Window};
