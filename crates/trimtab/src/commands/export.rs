use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use clap::{Arg, Args as _, Command, value_parser};
use itertools::Itertools;
use trimtab_core::{CheckedPlan, Status};
use trimtab_systems::{Exported, ExportedFile, SYSTEMS, System, note};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::plan_files::PlanFiles;
use crate::systems::{self, ChosenSystem};
use crate::{destination, render};

/// Turn a plan into another system's files
#[derive(clap::Args)]
#[command(subcommand_value_name = "TARGET", subcommand_help_heading = "Targets")]
#[command(subcommands = SYSTEMS.iter().map(subcommand), after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    target: ChosenSystem,
}

// The arguments that every target takes.
#[derive(clap::Args)]
struct Shared {
    #[command(flatten)]
    input: PlanFiles,
    /// Write into this folder, which is made if need be
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab export kafka cluster.yaml plan.json -o waves
  trimtab export table cluster.yaml plan.json -o steps
  trimtab export proxmox --help   Each target has flags and examples of its own

The exit status is 1 if the plan isn't safe, or if its goal is not reached once the files have run.";

fn subcommand(system: &System) -> Command {
    system.export_command().map(Shared::augment_args).unwrap_or_else(|_| {
        // Whatever follows, the answer is why there is no such export.
        let rest = Arg::new("rest").num_args(0..).value_parser(value_parser!(OsString)).allow_hyphen_values(true);
        Command::new(system.name()).hide(true).arg(rest.hide(true))
    })
}

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        self.target.system.export_command().map_err(|reason| Failure::Usage(reason.into()))?;
        let shared: Shared = self.target.shared()?;
        shared.input.with_checked(|checked, accepted| shared.export(&self.target, checked, accepted))
    }
}

impl Shared {
    fn export(
        &self,
        ChosenSystem { system, matches }: &ChosenSystem,
        checked: &CheckedPlan,
        accepted: &[&String],
    ) -> Result<Answer, Failure> {
        let (plan, inputs) = (checked.plan(), self.input.paths());
        let Exported { files, mut notes, falls_short, .. } = system.export(matches, checked)?;
        for fact in accepted {
            notes.about(note::accepted_unchecked(), fact);
        }
        for name in self.leftovers(&files) {
            notes.about(note::leftover_file(), name);
        }
        let paths = destination::write_all(&self.folder, &files, &inputs)?;
        self.output.print(|| render::exported(plan, &paths, &notes, falls_short), || systems::json(&paths, &notes))?;
        Ok((!falls_short && plan.status == Status::Ok).into())
    }

    /// What an earlier export has left in the folder. It isn't deleted, since that plan's rollback may still be wanted.
    fn leftovers(&self, files: &[ExportedFile]) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let exported = names.filter(|name| SYSTEMS.iter().any(|system| system.may_have_written(name)));
        let own: HashSet<_> = files.iter().map(|file| &file.name).collect();
        exported.filter(|name| !own.contains(name)).sorted()
    }
}
