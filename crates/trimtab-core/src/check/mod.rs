//! Judges a cluster, and replays a plan from scratch. It reads the model's facts, and nothing of the search.

/// Returns a [`Fault`] against `$rule` unless `$holds`. The message is built only then.
macro_rules! ensure {
    ($holds:expr, $rule:expr, $($message:tt)+) => {
        if !$holds {
            return Err($crate::check::Fault::new($rule, format!($($message)+)));
        }
    };
}

mod account;
mod breaches;
mod directory;
mod facts;
mod ledger;
mod owners;
mod replay;
mod rules;

pub(crate) use ledger::Ledger;
pub(crate) use replay::{replay, replay_folded, replay_unordered};

use crate::model::{Amount, Layout, Model, PartitionId};
use crate::{Name, Plan, Status, Unplaced, Violation};
use breaches::Breaches;

/// What is missing or broken in a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Findings {
    /// Whether all is well.
    pub status: Status,
    /// The replicas that are missing.
    pub unplaced: Vec<Unplaced>,
    /// The hard rules that are broken.
    pub violations: Vec<Violation>,
}

/// Why a plan is not safe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// The wave at fault, from 1; `None` if it is the plan's end or its own account.
    pub wave: Option<usize>,
    /// The step at fault within that wave, or among the unordered steps, from 1.
    pub step: Option<usize>,
    /// The rule that it breaks.
    pub rule: Name,
    /// What goes wrong.
    pub message: String,
}

impl Fault {
    fn new(rule: &str, message: String) -> Self {
        Self { wave: None, step: None, rule: rule.into(), message }
    }
}

/// Where safe waves lead.
pub(crate) struct Outcome {
    /// In exact list order.
    pub layout: Layout,
    pub findings: Findings,
    /// Each partition that stays on a host that it must leave, with the index of that violation.
    pub stranded: Vec<(usize, PartitionId)>,
    pub move_cost: Amount,
}

/// What is missing or broken in a layout. It gives no reasons for what is unplaced: that takes a search.
pub(crate) fn judge(model: &Model, layout: &Layout) -> Findings {
    findings(model, layout, Breaches::described(model, layout).binding(model))
}

/// Whether a plan's waves are safe, and it tells the truth about where they lead. Its summary plays no part.
pub(crate) fn check_plan(model: &Model, layout: &Layout, plan: &Plan) -> Result<(), Fault> {
    if plan.unordered_steps.is_empty() {
        return account::check(model, plan, &replay(model, layout, &plan.waves)?);
    }
    ensure!(plan.waves.is_empty(), "wave", "the plan has both waves and unordered steps");
    account::check(model, plan, &replay_unordered(model, layout, &plan.unordered_steps)?)
}

fn findings(model: &Model, layout: &Layout, breaches: Breaches) -> Findings {
    let unplaced = model.partitions.entries().filter_map(|(partition, row)| {
        let count = row.wanted.saturating_sub(facts::active(layout.of(partition)));
        (count > 0).then(|| Unplaced {
            workload: model.workloads[row.workload].name.clone(),
            partition: model.partition_names[partition].clone(),
            count,
            reasons: Vec::new(),
        })
    });
    let (unplaced, violations): (Vec<_>, _) = (unplaced.collect(), breaches.into_violations());
    let status = if unplaced.is_empty() && violations.is_empty() { Status::Ok } else { Status::Partial };
    Findings { status, unplaced, violations }
}
