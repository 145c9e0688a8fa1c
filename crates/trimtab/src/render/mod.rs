//! Answers for people: the verdict first, then the detail, capped so that it fits a screen or two.

mod check;
mod cost;
mod diff;
mod explain;
mod headroom;
mod live;
mod maintenance;
mod notes;
mod page;
mod plan;
mod run;
mod status;
mod steps;
mod tenancy;
mod trouble;
mod usage;
mod utilization;

pub use check::{findings, safety, with_unchecked};
pub use diff::diff;
pub use explain::{explanation, point_to_explain};
pub use headroom::{buy, fit, shrink, survival};
pub use live::{event, headline, loss, outcome, routes};
pub use maintenance::maintenance;
pub use notes::{exported, imported};
pub use page::{BAD, Page, Text};
pub use plan::{plan, point_to_file, preview, report};
pub use run::{nothing_changed, plan_duration, round, run_preview, run_progress, run_report};
pub use status::{ending, status};
use trimtab_report::wording as words;
pub use usage::usage;
pub use words::remaining;
