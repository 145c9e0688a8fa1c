//! Answers to an operator's questions, each found by trying.

mod fix;
mod setting;
mod what_if;

pub use fix::Fix;
pub use setting::Setting;
pub use what_if::WhatIf;
