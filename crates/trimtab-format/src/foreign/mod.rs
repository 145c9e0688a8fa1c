//! Other tools' formats, one module each. An importer gives an [`Imported`], and an exporter an [`Exported`].

pub mod helix;
mod hosts;
pub mod kafka;
pub mod kubernetes;
mod notes;
pub mod proxmox;
pub mod roadef;
pub mod table;

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Cluster, Name, Plan, Planner, Status, Step};

pub use hosts::HostOptions;
pub use notes::{Note, NoteKind, Notes};

use crate::Error;
use crate::error::Diagnostic;

/// A cluster as another tool describes it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// What could be expressed.
    pub cluster: Cluster,
    /// All that was assumed, pinned or left out.
    pub notes: Notes,
}

impl Imported {
    /// Records a fact that the input lacks. Verdicts then say so, and exports wait.
    fn lacks(&mut self, fact: &str, message: impl Into<String>) {
        let message = message.into();
        self.notes.add(NoteKind::Warning, format!("not checked, so an export will wait: {message}"));
        self.cluster.policy.unchecked.insert(fact.into(), message);
    }
}

/// A plan as files for another tool.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// In the order in which they are used.
    pub files: Vec<ExportedFile>,
    /// What they will do, and what of the plan they leave undone.
    pub notes: Notes,
    /// Whether the goal is not reached once they have run: the plan is partial, or the tool can't take some steps.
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
    fn of(plan: &Plan) -> Self {
        Self { falls_short: plan.status != Status::Ok, ..Self::default() }
    }

    pub(crate) fn add(&mut self, name: impl Into<String>, text: impl Into<String>) {
        self.files.push(ExportedFile { name: name.into(), text: text.into() });
    }
}

/// Where the system that a cluster was imported from would not follow a plan, by name, each with the reason. The
/// planner can't know of these, so they belong beside its own [`unchecked`](trimtab_core::Summary::unchecked).
pub fn objections(cluster: &Cluster, plan: &Plan) -> BTreeMap<Name, String> {
    let all = [("failback", proxmox::failback(cluster, plan)), ("rebalancer", helix::placed_by_helix(cluster, plan))];
    all.into_iter().filter_map(|(name, objection)| Some((name.into(), objection?))).collect()
}

/// A plan's waves, for an export that carries them out.
fn waves<'a>(cluster: &Cluster, plan: &'a Plan) -> Result<&'a [Vec<Step>], Error> {
    if !plan.unordered_steps.is_empty() {
        let message = "the plan is only an end state, with no safe order";
        return Err(Diagnostic::new(message).help("plan again without --no-waves").into());
    }
    let unchecked = &cluster.policy.unchecked;
    if plan.waves.is_empty() || unchecked.is_empty() {
        return Ok(&plan.waves);
    }
    let help =
        format!("then plan again; or to take that risk, export with --accept-unchecked {}", unchecked.keys().join(","));
    let refusal =
        |(fact, message)| Diagnostic::new(format!("the plan is not checked for {fact}: {message}")).help(&help);
    Err(Error::new(unchecked.iter().map(refusal)))
}

/// Has the checker judge the waves that an export will really run, where they differ from the plan's.
fn check_as_exported(cluster: &Cluster, waves: &[Vec<Step>], help: &str) -> Result<(), Error> {
    let planner = Planner::new(cluster.clone()).map_err(|invalid| Error::locate(&invalid, &[]))?;
    let unsafe_rest = |fault| {
        Diagnostic::new(format!("some steps can't be taken as planned, and then the rest is not safe: {fault}"))
    };
    planner.check_waves(waves).map(drop).map_err(|fault| unsafe_rest(fault).help(help).into())
}

/// For a tool that would take a made-up host's name for a real one's.
fn refuse_pretend_hosts(plan: &Plan) -> Result<(), Diagnostic> {
    if !plan.what_if.iter().any(|word| word == "--add-hosts") {
        return Ok(());
    }
    let help = "add the real hosts, and import and plan again";
    Err(Diagnostic::new("the plan was made with --add-hosts, so some of its hosts don't exist").help(help))
}
