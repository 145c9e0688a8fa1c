//! Each target is one file here, which gives files by name. What is common to all is done once.

mod roadef;

use std::fs;
use std::path::PathBuf;

use itertools::Itertools;
use trimtab_core::{Cluster, Plan};
use trimtab_format::{Source, read_plan};

use super::Answer;
use crate::failure::Failure;
use crate::render::{self, Page, Text};
use crate::{destination, input, output};

/// Turn a plan into another system's files
#[derive(clap::Args)]
#[command(subcommand_value_name = "TARGET", subcommand_help_heading = "Targets", disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Target {
    /// solution.txt, for the ROADEF/EURO 2012 machine reassignment challenge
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
}

/// Each file's name and text.
type Files = Vec<(String, String)>;

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        match self.target {
            Target::Roadef(paths) => paths.export(roadef::files),
        }
    }
}

impl Paths {
    /// Nothing is written for a plan that the checker refuses.
    fn export(&self, files: impl FnOnce(&Cluster, &Plan) -> Result<Files, Failure>) -> Result<Answer, Failure> {
        let inputs = || self.files.iter().chain([&self.plan]);
        input::refuse_stdin_twice(inputs())?;
        let sources: Vec<_> = inputs().map(|file| Source::read(file)).try_collect()?;
        let plan = read_plan(&sources[self.files.len()])?;
        let planner = input::planner(&sources[..self.files.len()], self.allow_delete, &plan.what_if)?;
        if let Err(fault) = planner.check_plan(&plan) {
            output::print_page(&render::safety(&plan, Some(&fault), false))?;
            return Ok(Answer::No);
        }
        let files = files(planner.cluster(), &plan)?
            .into_iter()
            .map(|(name, text)| (self.folder.join(name), text))
            .collect_vec();
        fs::create_dir_all(&self.folder).map_err(|error| destination::cannot_write(&self.folder, &error))?;
        files.iter().try_for_each(|(path, _)| destination::vet(path, inputs().zip(&sources), |_| true))?;
        files.iter().try_for_each(|(path, text)| destination::write(path, |file| file.write_all(text.as_bytes())))?;
        let written = files.iter().map(|(path, _)| path.display()).join(", ");
        output::print_page(&Page::new(Text::plain(format!("Wrote {written}."))))?;
        Ok(Answer::Yes)
    }
}
