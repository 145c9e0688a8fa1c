//! The hard rules that a standing layout can break. Those about change, such as `pinned`, are the replay's.

pub(super) mod admission;
pub(super) mod arrivals;
mod barred;
mod bounds;
mod capacity;
mod dependency;
mod evenness;
mod isolation;
mod replicas;
mod shares;
mod size;
mod state;
mod tenant;

use super::breaches::Breaches;
use crate::model::{Layout, Model};

/// Where a layout breaks the hard rules, with the causes.
pub(super) fn breaches(model: &Model, layout: &Layout) -> Breaches {
    judge(model, layout, Breaches::new(true))
}

/// The same without causes, to compare against.
pub(super) fn excesses(model: &Model, layout: &Layout) -> Breaches {
    judge(model, layout, Breaches::new(false))
}

fn judge(model: &Model, layout: &Layout, mut breaches: Breaches) -> Breaches {
    RULES.iter().for_each(|rule| rule(model, layout, &mut breaches));
    breaches
}

/// Violations are listed in this order.
const RULES: &[fn(&Model, &Layout, &mut Breaches)] = &[
    capacity::judge,
    state::judge,
    admission::judge,
    barred::judge,
    bounds::judge,
    dependency::judge,
    isolation::judge_hosts,
    isolation::judge_workloads,
    tenant::judge_pools,
    tenant::judge_quotas,
    size::judge,
    replicas::judge,
];
