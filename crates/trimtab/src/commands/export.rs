use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, Args as _, Command, value_parser};
use trimtab_api::{Export, files_and_notes};
use trimtab_core::CheckedPlan;
use trimtab_systems::{SYSTEMS, System};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::plan_files::PlanFiles;
use crate::render;
use crate::systems::ChosenSystem;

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
        let export = Export::write(system, matches, checked, accepted, &self.folder, &self.input.paths())?;
        let Export { paths, notes, falls_short, .. } = &export;
        let page = || render::exported(checked.plan(), paths, notes, *falls_short);
        self.output.print(page, || files_and_notes(paths, notes))?;
        Ok(export.reaches_goal.into())
    }
}
