//! The control plane as real processes: managers, agents with a hook, and the store under constant writes.
//!
//! They need the binaries `trimtab` and `trimtab-kv`, which `cargo test --workspace` builds.
#![cfg(unix)]

mod commands;
mod etcd;
mod failures;
mod harness;
mod limits;
mod outages;
mod released;
mod slips;
mod store;
mod verbs;
