use std::path::PathBuf;

use trimtab_api::question::Diff;
use trimtab_api::{Input, Request};
use trimtab_core::Titles;
use trimtab_format::what_if::from_flags;
use trimtab_format::{Source, refuse_stdin_twice};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::{render, what_if};

/// Measure how far apart two assignments are
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A cluster file or a plan file; `-` is standard input
    baseline: PathBuf,
    /// The cluster file or plan file to compare with it
    other: PathBuf,
    #[command(flatten)]
    what_if: what_if::Flags,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab diff cluster.yaml plan.json   What does the plan change?
  trimtab diff plan.json today.yaml     How far has the cluster drifted since?

The exit status is 0 however far apart they are.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        refuse_stdin_twice([&self.baseline, &self.other])?;
        let baseline = Input::read([&self.baseline])?;
        let mut request = Request::new(Diff { other: (&Source::read(&self.other)?).into() });
        request.what_if = from_flags(&self.what_if.0)?;
        let response = baseline.ask(&request)?;
        self.output.respond(&response, |diff| render::diff(diff, &Titles::of(response.planner.cluster())))
    }
}
