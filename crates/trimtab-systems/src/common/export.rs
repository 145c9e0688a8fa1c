//! What an export gives, and the plans that it refuses.

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Op, Plan, Status, Step, WhatIf};
use trimtab_format::{Diagnostic, Error};

use super::notes::Notes;

/// A plan as files for another system.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// In the order in which they are used.
    pub files: Vec<ExportedFile>,
    /// What they will do, and what of the plan they leave undone.
    pub notes: Notes,
    /// Whether the goal is not reached once they have run: the plan is partial, or the system can't take some steps.
    pub falls_short: bool,
}

/// One file of an export.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExportedFile {
    /// With no folder in it.
    pub name: String,
    /// A script starts with `#!`.
    pub text: String,
}

impl Exported {
    pub(crate) fn of(checked: &CheckedPlan) -> Self {
        Self { falls_short: checked.findings().status != Status::Ok, ..Self::default() }
    }

    pub(crate) fn add(&mut self, name: impl Into<String>, text: impl Into<String>) {
        self.files.push(ExportedFile { name: name.into(), text: text.into() });
    }
}

/// A plan's waves, for an export that carries them out, and that has no way to name a device.
pub(crate) fn waves<'a>(checked: &CheckedPlan<'a>) -> Result<&'a [Vec<Step>], Error> {
    let waves = waves_with_devices(checked)?;
    let takes_device = |step: &&Step| !step.devices.is_empty() && matches!(step.op, Op::Add(_) | Op::Move { .. });
    let Some(step) = waves.iter().flatten().find(takes_device) else { return Ok(waves) };
    let message = format!("the step `{step}` names a device, which this export can't pass on");
    Err(Diagnostic::new(message).help("`trimtab export table` lists such steps, to be run by other means").into())
}

/// The same for an export that passes devices on.
pub(crate) fn waves_with_devices<'a>(checked: &CheckedPlan<'a>) -> Result<&'a [Vec<Step>], Error> {
    if !checked.plan().unordered_steps.is_empty() {
        let message = "the plan is only an end state, with no safe order";
        return Err(Diagnostic::new(message).help("plan again without --no-waves").into());
    }
    let unchecked = checked.unchecked();
    if checked.waves().is_empty() || unchecked.is_empty() {
        return Ok(checked.waves());
    }
    let help =
        format!("then plan again; or to take that risk, export with --accept-unchecked {}", unchecked.keys().join(","));
    let refusal =
        |(fact, message)| Diagnostic::new(format!("the plan is not checked for {fact}: {message}")).help(&help);
    Err(Error::new(unchecked.iter().map(refusal)))
}

/// Has the checker judge the waves that an export will really run, where they differ from the plan's.
pub(crate) fn check_as_exported(checked: &CheckedPlan, waves: &[Vec<Step>], help: &str) -> Result<(), Error> {
    let unsafe_rest = |fault| {
        Diagnostic::new(format!("some steps can't be taken as planned, and then the rest is not safe: {fault}"))
    };
    checked.with_waves(waves).map(drop).map_err(|fault| unsafe_rest(fault).help(help).into())
}

/// For a system that would take a made-up host's name for a real one's.
pub(crate) fn refuse_added_hosts(plan: &Plan) -> Result<(), Diagnostic> {
    if !plan.what_if.iter().any(|what_if| matches!(what_if, WhatIf::AddHosts { .. })) {
        return Ok(());
    }
    let help = "add the real hosts, and import and plan again";
    Err(Diagnostic::new("the plan was made with --add-hosts, so some of its hosts don't exist").help(help))
}
