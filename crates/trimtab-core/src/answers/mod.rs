//! Answers to an operator's questions, each found by trying.

mod error;
mod explain;
mod fix;
mod grow;
mod headroom;
mod maintenance;
mod names;
mod setting;
mod what_if;

pub use error::AnswerError;
pub use explain::{Account, Explanation, Fate, Prospect, Question};
pub use fix::Fix;
pub use headroom::{Fit, Loss, Repairs, Shrink, Survival};
pub use maintenance::{Batch, Blocked, Maintenance};
pub use setting::Setting;
pub use what_if::WhatIf;
