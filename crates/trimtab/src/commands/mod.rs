//! Each command reads its arguments, asks the library, and prints the answer.

pub mod accept_loss;
#[cfg(unix)]
pub mod agent;
pub mod apply;
pub mod cancel;
pub mod check;
pub mod completions;
pub mod diff;
pub mod events;
pub mod explain;
pub mod export;
pub mod headroom;
pub mod hosts;
pub mod import;
pub mod maintenance;
pub mod man;
pub mod pause;
pub mod plan;
pub mod report;
pub mod restore;
pub mod route;
pub mod run;
pub mod schema;
pub mod serve;
pub mod snapshot;
pub mod status;
pub mod token;
pub mod usage;
pub mod watch;
