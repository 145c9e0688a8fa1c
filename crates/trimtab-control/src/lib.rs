//! The logic of the control plane, as two state machines: an [`agent::Agent`] for each host, and one manager.
//!
//! Neither has a socket, a thread or a clock. A shell tells each what has happened and when, and then takes its
//! effects: what to store, and what to do once that is stored. Messages may be lost, repeated or late.
//!
//! This crate is the inside of `trimtab-client` and `trimtab-server`. What they re-export is stable; the rest may
//! change in any release.

pub mod agent;
#[cfg(feature = "manager")]
pub mod manager;
mod outbox;
pub mod routes;
pub mod wire;

pub use trimtab_status::Key;

/// A reading of a machine's own monotonic clock, from any origin. Readings of two machines are never compared.
pub type Moment = std::time::Duration;
