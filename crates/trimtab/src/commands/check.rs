use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use trimtab_format::{Source, read_plan};

use super::Answer;
use crate::failure::Failure;
use crate::input::{self, Input};
use crate::output::Output;
use crate::{json, render};

/// Say what is missing or broken now, or whether a plan is safe to run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Replay this plan, perhaps edited or old, on the cluster
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab check cluster.yaml                    Is anything missing or broken now?
  trimtab check cluster.yaml --plan plan.json   Is every wave of this plan safe?
  trimtab check cluster.yaml plan.json          Will all be well once it has run?

The exit status is 1 if the check fails.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        match &self.plan {
            Some(file) => self.check_plan(file),
            None => self.check_cluster(),
        }
    }

    fn check_cluster(&self) -> Result<Answer, Failure> {
        let findings = ManuallyDrop::new(self.input.load()?.check());
        self.output.print(|| render::findings(&findings), || json::Findings::of(&findings))?;
        Ok(findings.status.into())
    }

    fn check_plan(&self, file: &Path) -> Result<Answer, Failure> {
        input::refuse_stdin_twice(self.input.files.iter().map(PathBuf::as_path).chain([file]))?;
        let planner = self.input.load()?;
        let plan = ManuallyDrop::new(read_plan(&Source::read(file)?)?);
        let fault = planner.check_plan(&plan).err();
        self.output.print(|| render::safety(&plan, fault.as_ref()), || json::Safety::of(fault.as_ref()))?;
        Ok(if fault.is_none() { Answer::Yes } else { Answer::No })
    }
}
