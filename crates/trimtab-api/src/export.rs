//! From a checked plan to a folder of another system's files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use itertools::Itertools;
use trimtab_core::{CheckedPlan, Status};
use trimtab_format::Error;
use trimtab_systems::{Exported, ExportedFile, Notes, SYSTEMS, System, note};

use crate::destination;

/// What an export has written.
#[non_exhaustive]
pub struct Export {
    /// The files, in the order in which they are used.
    pub paths: Vec<PathBuf>,
    /// What they will do, and what of the plan they leave undone.
    pub notes: Notes,
    /// Whether they leave a replica unplaced, a rule broken or a step undone.
    pub falls_short: bool,
    /// Whether they don't, and the plan itself says that it is whole. If not, the command line exits with 1.
    pub reaches_goal: bool,
}

impl Export {
    /// Runs a system's [export command](System::export_command). `accepted` are the unchecked facts that the caller
    /// has [accepted](CheckedPlan::accept_unchecked). None of the `inputs` is overwritten.
    pub fn write(
        system: &System,
        arguments: &ArgMatches,
        checked: &CheckedPlan,
        accepted: &[&String],
        folder: &Path,
        inputs: &[PathBuf],
    ) -> Result<Self, Error> {
        let Exported { files, mut notes, falls_short, .. } = system.export(arguments, checked)?;
        for fact in accepted {
            notes.about(note::accepted_unchecked(), fact);
        }
        for name in leftovers(folder, &files) {
            notes.about(note::leftover_file(), name);
        }
        let paths = destination::write_all(folder, &files, inputs)?;
        Ok(Self { paths, notes, falls_short, reaches_goal: !falls_short && checked.plan().status == Status::Ok })
    }
}

/// What an earlier export has left in the folder. It isn't deleted, since that plan's rollback may still be wanted.
fn leftovers(folder: &Path, files: &[ExportedFile]) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let exported = names.filter(|name| SYSTEMS.iter().any(|system| system.may_have_written(name)));
    let own: HashSet<_> = files.iter().map(|file| &file.name).collect();
    exported.filter(|name| !own.contains(name)).sorted()
}
