//! Judges a cluster, and replays a plan from scratch. It reads the model's facts, and nothing of the search.

/// Returns a [`Fault`] against `$rule` unless `$holds`. The message is built only then.
macro_rules! ensure {
    ($holds:expr, $rule:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::Fault::new($rule, format!($($message)+)));
        }
    };
}

mod breach_summary;
mod breaches;
mod checked_plan;
mod definitions;
mod directory;
mod order;
mod outcome;
mod owners;
mod position;
mod replay;
mod rules;
mod sets;
mod summary;

pub(crate) use breach_summary::BreachSummary;
pub use checked_plan::CheckedPlan;
pub use order::{Departure, Task};
pub(crate) use outcome::{Outcome, judge};
pub use position::Position;
pub(crate) use replay::{replay, replay_unordered};
