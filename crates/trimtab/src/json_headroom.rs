//! What `headroom` and `maintenance` print with `--format json`. The keys are a contract: add, and rename none.

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use trimtab_core::{self as core, Name};
use trimtab_format::write_plan;

#[derive(Serialize)]
pub struct Survival<'a> {
    survives: bool,
    proven: bool,
    domains: usize,
    failures: Vec<Loss<'a>>,
    fixes: Vec<Fix<'a>>,
    repairs: Repairs,
}

#[derive(Serialize)]
struct Loss<'a> {
    domain: &'a str,
    served: bool,
    reason: &'a str,
    proven: bool,
}

#[derive(Serialize)]
struct Fix<'a> {
    message: &'a str,
    flags: &'a [String],
}

#[derive(Serialize)]
struct Repairs {
    steps: usize,
    status: &'static str,
}

impl From<core::Repairs> for Repairs {
    fn from(repairs: core::Repairs) -> Self {
        Self { steps: repairs.steps, status: repairs.status.as_str() }
    }
}

impl<'a> Survival<'a> {
    pub fn of(survival: &'a core::Survival) -> Self {
        let loss =
            |it: &'a core::Loss| Loss { domain: &it.domain, served: it.served, reason: &it.reason, proven: it.proven };
        Self {
            survives: survival.survives(),
            proven: survival.proven(),
            domains: survival.domains,
            failures: survival.failures.iter().map(loss).collect(),
            fixes: survival.fixes.iter().map(|it| Fix { message: &it.message, flags: &it.flags }).collect(),
            repairs: survival.repairs.into(),
        }
    }
}

#[derive(Serialize)]
pub struct Fit<'a> {
    more: Option<u64>,
    bound: Option<u64>,
    limited_by: Option<&'a str>,
    reason: Option<&'a str>,
    size: std::collections::BTreeMap<&'a str, crate::json::Exact>,
    unlimited: bool,
    proven: bool,
    repairs: Repairs,
}

impl<'a> Fit<'a> {
    pub fn of(fit: &'a core::Fit) -> Self {
        Self {
            more: fit.more,
            bound: fit.bound,
            limited_by: fit.limited_by.as_deref(),
            reason: fit.reason.as_deref(),
            size: crate::json::amounts(&fit.size),
            unlimited: fit.more.is_none(),
            proven: fit.proven(),
            repairs: fit.repairs.into(),
        }
    }
}

#[derive(Serialize)]
pub struct Shrink<'a> {
    removable: Vec<&'a str>,
    bound: usize,
    proven: bool,
    moves: usize,
}

impl<'a> Shrink<'a> {
    pub fn of(shrink: &'a core::Shrink) -> Self {
        let moves = shrink.plan.as_ref().map_or(0, |plan| plan.summary.moves);
        Self { removable: names(&shrink.removable), bound: shrink.bound, proven: shrink.proven(), moves }
    }
}

#[derive(Serialize)]
pub struct Maintenance<'a> {
    batches: Vec<Vec<&'a str>>,
    blocked: Vec<Blocked<'a>>,
    proven: bool,
    plans: Vec<PlanFile<'a>>,
}

#[derive(Serialize)]
struct Blocked<'a> {
    host: &'a str,
    reason: &'a str,
}

impl<'a> Maintenance<'a> {
    pub fn of(answer: &'a core::Maintenance) -> Self {
        Self {
            batches: answer.batches.iter().map(|batch| names(&batch.hosts)).collect(),
            blocked: answer.blocked.iter().map(|it| Blocked { host: &it.host, reason: &it.reason }).collect(),
            proven: answer.proven,
            plans: answer.batches.iter().filter_map(|batch| batch.plan.as_ref().map(PlanFile)).collect(),
        }
    }
}

fn names(names: &[Name]) -> Vec<&str> {
    names.iter().map(Name::as_str).collect()
}

/// A plan, just as its file has it.
struct PlanFile<'a>(&'a core::Plan);

impl Serialize for PlanFile<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut file = Vec::new();
        write_plan(self.0, &mut file).map_err(S::Error::custom)?;
        serde_json::from_slice::<&RawValue>(&file).map_err(S::Error::custom)?.serialize(serializer)
    }
}
