//! The answers of `--format json`. Their keys are a contract: add to them, and rename none.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use trimtab_control::manager::{Status, Trouble};
use trimtab_core::{self as core, Name, Quantity, Resources, Role};
use trimtab_format::foreign::{Note, Notes};

/// An answer, with what the cluster's description lacks.
#[derive(Serialize)]
pub struct WithUnchecked<'a, J> {
    #[serde(flatten)]
    answer: J,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    unchecked: BTreeMap<&'a str, &'a str>,
}

impl<'a, J> WithUnchecked<'a, J> {
    pub fn of(answer: J, policy: &'a core::Policy) -> Self {
        Self { answer, unchecked: by_name(&policy.unchecked, String::as_str) }
    }
}

#[derive(Serialize)]
pub struct Findings<'a> {
    status: &'a str,
    #[serde(flatten)]
    live: Option<Availability<'a>>,
    unplaced: Vec<Unplaced<'a>>,
    violations: Vec<Violation<'a>>,
}

#[derive(Serialize)]
struct Availability<'a> {
    available: bool,
    unavailable: usize,
    read_only: usize,
    outages: Vec<&'a Trouble>,
}

#[derive(Serialize)]
struct Unplaced<'a> {
    workload: &'a str,
    partition: &'a str,
    count: u32,
    reasons: Vec<Reason<'a>>,
}

#[derive(Serialize)]
struct Reason<'a> {
    rule: &'a str,
    hosts: usize,
    message: &'a str,
}

#[derive(Serialize)]
struct Violation<'a> {
    rule: &'a str,
    message: &'a str,
}

impl<'a> Findings<'a> {
    pub fn of(findings: &'a core::Findings) -> Self {
        let reason = |it: &'a core::Reason| Reason { rule: &it.rule, hosts: it.hosts, message: &it.message };
        let unplaced = findings.unplaced.iter().map(|it| Unplaced {
            workload: &it.workload,
            partition: &it.partition,
            count: it.count,
            reasons: it.reasons.iter().map(reason).collect(),
        });
        let violations = findings.violations.iter().map(|it| Violation { rule: &it.rule, message: &it.message });
        let (unplaced, violations) = (unplaced.collect(), violations.collect());
        Self { status: findings.status.as_str(), live: None, unplaced, violations }
    }

    /// With what a manager says of the same cluster.
    pub fn with_live(self, live: Option<&'a Status>) -> Self {
        let Some(Status { progress, troubles, .. }) = live else { return self };
        let (available, unavailable, read_only) = (progress.is_available(), progress.unavailable, progress.read_only);
        let outages = troubles.iter().filter(|trouble| trouble.is_outage()).collect();
        let status = if available { self.status } else { core::Status::Partial.as_str() };
        Self { status, live: Some(Availability { available, unavailable, read_only, outages }), ..self }
    }
}

#[derive(Serialize)]
pub struct Safety<'a> {
    safe: bool,
    /// Said only of a plan without waves, of which `safe` then judges the end alone.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    end_state_only: bool,
    stale: bool,
    fault: Option<Fault<'a>>,
}

#[derive(Serialize)]
struct Fault<'a> {
    wave: Option<usize>,
    step: Option<usize>,
    rule: &'a str,
    message: &'a str,
}

impl<'a> Safety<'a> {
    pub fn of(plan: &core::Plan, fault: Option<&'a core::Fault>, stale: bool) -> Self {
        let fault = fault.map(|it| Fault { wave: it.wave, step: it.step, rule: &it.rule, message: &it.message });
        Self { safe: fault.is_none(), end_state_only: !plan.unordered_steps.is_empty(), stale, fault }
    }
}

#[derive(Serialize)]
pub struct Report<'a> {
    /// The file that was written; none if the plan isn't safe.
    report: Option<String>,
    status: Option<&'a str>,
    #[serde(flatten)]
    safety: Safety<'a>,
}

impl<'a> Report<'a> {
    pub fn of(path: &std::path::Path, plan: &core::Plan, safety: Safety<'a>) -> Self {
        let report = safety.safe.then(|| path.display().to_string());
        Self { report, status: safety.safe.then(|| plan.status.as_str()), safety }
    }
}

#[derive(Serialize)]
pub struct Usage<'a> {
    usage: BTreeMap<&'a str, BTreeMap<&'a str, Exact>>,
    unattributed: Option<BTreeMap<&'a str, Exact>>,
    average_partition_weight: BTreeMap<&'a str, BTreeMap<&'a str, f64>>,
    imbalance: BTreeMap<&'a str, f64>,
}

impl<'a> Usage<'a> {
    pub fn of(usage: &'a core::Usage) -> Self {
        let figures = |figures| by_name(figures, |&figure: &f64| figure);
        Self {
            usage: by_name(&usage.usage, amounts),
            unattributed: usage.unattributed.as_ref().map(amounts),
            average_partition_weight: by_name(&usage.average_partition_weight, figures),
            imbalance: figures(&usage.imbalance),
        }
    }
}

fn by_name<'a, V, J>(map: &'a BTreeMap<Name, V>, convert: impl Fn(&'a V) -> J) -> BTreeMap<&'a str, J> {
    map.iter().map(|(name, value)| (name.as_str(), convert(value))).collect()
}

pub fn amounts(resources: &Resources) -> BTreeMap<&str, Exact> {
    resources.iter().map(|(name, amount)| (name.as_str(), Exact(amount))).collect()
}

/// A quantity with all of its digits, which a float would lose.
pub struct Exact(Quantity);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.0.to_string()).map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

#[derive(Serialize)]
pub struct Diff<'a> {
    divergence: f64,
    matched: usize,
    total: usize,
    replicas: Vec<Difference<'a>>,
}

#[derive(Serialize)]
struct Difference<'a> {
    workload: &'a str,
    partition: &'a str,
    host: &'a str,
    baseline: Option<&'a str>,
    other: Option<&'a str>,
}

impl<'a> Diff<'a> {
    pub fn of(diff: &'a core::Diff) -> Self {
        let replicas = diff.replicas.iter().map(|it| Difference {
            workload: &it.workload,
            partition: &it.partition,
            host: &it.host,
            baseline: it.baseline.map(Role::as_str),
            other: it.other.map(Role::as_str),
        });
        Self { divergence: diff.divergence, matched: diff.matched, total: diff.total, replicas: replicas.collect() }
    }
}

/// What an import or an export has written, and its notes.
pub fn foreign(files: &[PathBuf], notes: &Notes) -> Value {
    let note = |note: &Note| json!({"kind": note.kind.as_str(), "message": note.message, "subjects": note.subjects});
    let files = Vec::from_iter(files.iter().map(|path| path.display().to_string()));
    json!({"files": files, "notes": Vec::from_iter(notes.iter().map(note))})
}
