//! Plan files.

use std::io::{self, Write};

use trimtab_core::{Op, Plan, Status};

use crate::document::Node;
use crate::error::Diagnostic;
use crate::schema::{Record, VERSION, Value, check_version, write_schema};
use crate::writer::{Style, Writer};
use crate::{Error, Source};

/// Whether a source is a plan file, not a cluster file.
pub fn is_plan(source: &Source) -> bool {
    source.document().is_ok_and(|document| has_keys_of_plan(document.root()))
}

/// A file with keys of both kinds is taken for a cluster file, where the stray ones are refused and not ignored.
pub(crate) fn has_keys_of_plan(root: Node) -> bool {
    let has_any = |keys: &[&str]| keys.iter().any(|key| root.get(key).is_some());
    has_any(&["waves", "status", "summary"])
        && !has_any(&["hosts", "workloads", "policy", "tenants", "groups", "rules"])
}

/// Reads a plan file. Unknown keys are ignored, and a missing status or count of steps is worked out.
pub fn read_plan(source: &Source) -> Result<Plan, Error> {
    let not_a_plan = || {
        let diagnostic = Diagnostic::new(format!("{} is not a plan file", source.name()));
        Error::from(
            diagnostic.help("`trimtab plan FILE -o plan.json` writes one; what `plan` prints is only a summary"),
        )
    };
    // A syntax error is of use only in what was meant as a plan.
    let is_meant = || source.text().trim().is_empty() || source.text().contains('{') || source.text().contains("op:");
    let mut document =
        source.document().map_err(|error| if is_meant() { error } else { not_a_plan() })?.refuse_lookalikes()?;
    document.ignores_unknown_keys = true;
    let root = document.root();
    if !has_keys_of_plan(root) {
        return Err(not_a_plan());
    }
    let mut plan = check_version(root).and_then(|()| Plan::read(root)).unwrap_or_default();
    document.check()?;
    let lacks = |key| root.get(key).is_none_or(Node::is_null);
    if lacks("summary") {
        count_steps(&mut plan);
    }
    if lacks("status") && !(plan.unplaced.is_empty() && plan.violations.is_empty()) {
        plan.status = Status::Partial;
    }
    Ok(plan)
}

/// Writes a plan file: JSON with one step and one partition a line, so that two plans can be compared by `diff`.
/// It buffers by itself.
pub fn write_plan(plan: &Plan, mut out: impl Write) -> io::Result<()> {
    Writer::file(&mut out, Style::Json, |out| {
        VERSION.write(out.key("version"));
        plan.write_keys(out);
    })
}

/// Writes the JSON Schema of a plan file. Unlike [`read_plan`], it allows no unknown key, since that is likely a slip.
pub fn write_plan_schema(out: impl Write) -> io::Result<()> {
    write_schema("trimtab plan file", Plan::described_keys(), Some(r"^\$schema$"), out)
}

fn count_steps(Plan { summary, waves, unordered_steps, .. }: &mut Plan) {
    summary.waves = waves.len();
    summary.end_state_only = !unordered_steps.is_empty();
    for step in waves.iter().flatten().chain(&*unordered_steps) {
        match step.op {
            Op::Move { .. } => summary.moves += 1,
            Op::Add(_) => summary.adds += 1,
            Op::Drop(_) => summary.drops += 1,
            Op::Lead(_) => summary.leads += 1,
            Op::Resize(_) => summary.resizes += 1,
            Op::Activate(_) => summary.activates += 1,
            _ => {}
        }
    }
}
