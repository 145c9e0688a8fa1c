//! The systems that trimtab plans for, one module each.
//!
//! An importer turns a system's own output into a cluster. An exporter turns a
//! [`CheckedPlan`](trimtab_core::CheckedPlan) into files for that system's tools. Both tell in [`Notes`] all that they
//! assumed or left out. A [`Driver`](trimtab_run::Driver) lets the runner carry a plan out on the running system.

mod common;
pub mod helix;
pub mod kafka;
pub mod kubernetes;
pub mod proxmox;
pub mod roadef;
pub mod table;

use std::collections::BTreeMap;

pub use common::{
    Exported, ExportedFile, HostOptions, Imported, Inputs, Live, LiveCommand, Note, NoteKind, Notes, System, note,
    parse_rate,
};
use trimtab_core::{Cluster, Name, Plan};

/// Every system, in the order in which help lists them.
pub const SYSTEMS: &[System] =
    &[table::SYSTEM, proxmox::SYSTEM, helix::SYSTEM, kafka::SYSTEM, kubernetes::SYSTEM, roadef::SYSTEM];

/// Where the system that a cluster was imported from would not follow a plan, by name, each with the reason. The
/// planner can't know of these, so they belong beside its own [`unchecked`](trimtab_core::Summary::unchecked).
pub fn objections(cluster: &Cluster, plan: &Plan) -> BTreeMap<Name, String> {
    SYSTEMS.iter().filter_map(|system| system.objection(cluster, plan)).collect()
}
