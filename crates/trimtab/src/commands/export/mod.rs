//! Each target is one file here, which gives files by name, and notes. What is common to all is done once.

mod kafka;
mod proxmox;
mod table;

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use trimtab_core::{Cluster, Plan, Status};
use trimtab_format::foreign::{Exported, ExportedFile, NoteKind, helix, roadef};
use trimtab_format::{Error, Source, read_plan};

use super::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::{destination, input, json, output, render};

/// Turn a plan into another system's files
#[derive(clap::Args)]
#[command(subcommand_value_name = "TARGET", subcommand_help_heading = "Targets", disable_help_subcommand = true)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Target {
    Table(table::Args),
    Proxmox(proxmox::Args),
    /// IdealState records for Apache Helix, and run.py, which posts them in order
    #[command(after_help = "Example:
  trimtab export helix cluster.yaml plan.json -o records
  records/run.py http://localhost:8100/admin/v2/clusters/shop --dry-run")]
    Helix(Paths),
    Kafka(kafka::Args),
    /// Nothing: Kubernetes places pods itself, so a plan only answers what-if questions
    #[command(hide = true)]
    Kubernetes {
        #[arg(hide = true, trailing_var_arg = true, allow_hyphen_values = true)]
        ignored: Vec<std::ffi::OsString>,
    },
    /// solution.txt, for the ROADEF/EURO 2012 machine reassignment challenge
    #[command(after_help = "Examples:\n  trimtab export roadef cluster.json plan.json -o result")]
    Roadef(Paths),
}

#[derive(clap::Args)]
struct Paths {
    /// The cluster files that the plan was made from
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The plan file
    plan: PathBuf,
    /// Write into this folder, which is made if need be
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    folder: PathBuf,
    /// Accept partitions that their workload no longer has, as the plan did
    #[arg(long)]
    allow_delete: bool,
    /// Take the risk of what the import could not check, such as racks or disk
    #[arg(long, value_name = "WHAT,...", value_delimiter = ',')]
    accept_unchecked: Vec<String>,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab export kafka cluster.yaml plan.json -o waves
  trimtab export table cluster.yaml plan.json -o steps
  trimtab export proxmox --help   Each target has flags and examples of its own

The exit status is 1 if the plan isn't safe, or if its goal is not reached once the files have run.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        match self.target {
            Target::Table(args) => args.run(),
            Target::Proxmox(args) => args.run(),
            Target::Helix(paths) => paths.export(helix::export),
            Target::Kafka(args) => args.run(),
            Target::Kubernetes { .. } => Err(Failure::Usage(
                "there is no export for Kubernetes: its scheduler picks the node of every new pod, and takes no plan. \
                 Use plans to answer what-if questions, or `trimtab export table` for a list of the steps"
                    .into(),
            )),
            Target::Roadef(paths) => paths.export(roadef::export),
        }
    }
}

impl Paths {
    /// Nothing is written for a plan that the checker refuses.
    fn export(&self, export: impl FnOnce(&Cluster, &Plan) -> Result<Exported, Error>) -> Result<Answer, Failure> {
        let inputs = || self.files.iter().chain([&self.plan]);
        input::refuse_stdin_twice(inputs())?;
        let sources: Vec<_> = inputs().map(|file| Source::read(file)).try_collect()?;
        let plan = read_plan(&sources[self.files.len()])?;
        let planner = input::planner(&sources[..self.files.len()], self.allow_delete, &plan.what_if)?;
        if let Err(fault) = planner.check_plan(&plan) {
            output::print_page(&render::safety(&plan, Some(&fault), false))?;
            return Ok(Answer::No);
        }
        let mut cluster = Cow::Borrowed(planner.cluster());
        let accepted = self
            .accept_unchecked
            .iter()
            .filter_map(|fact| cluster.to_mut().policy.unchecked.remove_entry(fact.as_str()));
        let accepted = accepted.collect_vec();
        let Exported { files, mut notes, falls_short, .. } = export(&cluster, &plan)?;
        for (fact, _) in accepted {
            notes.about(NoteKind::Warning, "you have accepted that the plan is not checked for", fact);
        }
        for name in self.leftovers(&files) {
            notes.about(NoteKind::Warning, "files of another plan are in the folder, and no part of this one", name);
        }
        let paths = destination::write_all(&self.folder, &files, &inputs().cloned().collect_vec())?;
        self.output.print(|| render::exported(&plan, &paths, &notes, falls_short), || json::foreign(&paths, &notes))?;
        Ok(if falls_short || plan.status != Status::Ok { Answer::No } else { Answer::Yes })
    }

    /// What an earlier export has left in the folder. It isn't deleted, since that plan's rollback may still be wanted.
    fn leftovers(&self, files: &[ExportedFile]) -> impl Iterator<Item = String> {
        const STEMS: [&str; 6] = ["wave-", "rollback-", "elect-", "throttle-", "order.json", "run."];
        let own: HashSet<_> = files.iter().map(|file| &file.name).collect();
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| STEMS.iter().any(|stem| name.starts_with(stem)) && !own.contains(name)).sorted()
    }
}
