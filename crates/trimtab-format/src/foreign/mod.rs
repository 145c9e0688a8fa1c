//! Other tools' formats, one module each. An importer gives an [`Imported`], and an exporter an [`Exported`].

pub mod helix;
mod hosts;
pub mod kafka;
pub mod kubernetes;
mod notes;
pub mod proxmox;
pub mod roadef;
pub mod table;

use trimtab_core::{Cluster, Plan, Step};

pub use hosts::HostOptions;
pub use notes::{Note, NoteKind, Notes};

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

/// A plan as files for another tool.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// In the order in which they are used.
    pub files: Vec<ExportedFile>,
    /// What they will do, and what of the plan they leave undone.
    pub notes: Notes,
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
    pub(crate) fn add(&mut self, name: impl Into<String>, text: impl Into<String>) {
        self.files.push(ExportedFile { name: name.into(), text: text.into() });
    }
}

/// A plan's waves, for an export that carries them out.
fn waves(plan: &Plan) -> Result<&[Vec<Step>], Diagnostic> {
    if plan.unordered_steps.is_empty() {
        return Ok(&plan.waves);
    }
    Err(Diagnostic::new("the plan is only an end state, with no safe order").help("plan again without --no-waves"))
}

/// For a tool that would take a made-up host's name for a real one's.
fn refuse_pretend_hosts(plan: &Plan) -> Result<(), Diagnostic> {
    if !plan.what_if.iter().any(|word| word == "--add-hosts") {
        return Ok(());
    }
    let help = "add the real hosts, and import and plan again";
    Err(Diagnostic::new("the plan was made with --add-hosts, so some of its hosts don't exist").help(help))
}
