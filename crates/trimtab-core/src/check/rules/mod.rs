//! The hard rules that a standing layout can break. Those about change, such as `pinned`, are the replay's.

pub(super) mod admission;
pub(super) mod arrivals;
mod barred;
mod capacity;
mod dependency;
mod group;
mod isolation;
mod replicas;
mod size;
pub(super) mod spread;
mod state;
mod tenant;

pub(super) use replicas::SURPLUS;

use super::breaches::Breaches;
use crate::model::{Layout, Model};

/// Violations are listed in this order.
pub(super) const RULES: &[fn(&Model, &Layout, &mut Breaches)] = &[
    capacity::judge,
    state::judge,
    admission::judge,
    barred::judge,
    spread::judge,
    group::judge,
    dependency::judge,
    isolation::judge_hosts,
    isolation::judge_workloads,
    tenant::judge_pools,
    tenant::judge_quotas,
    size::judge,
    replicas::judge,
];
