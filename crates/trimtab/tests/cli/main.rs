//! The binary, run as a user would run it.

mod answers;
mod examples;
mod plan;
mod process;
mod support;
