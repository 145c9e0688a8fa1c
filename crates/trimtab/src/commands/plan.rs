use std::path::{Path, PathBuf};
use std::time::Instant;

use trimtab_api::question;
use trimtab_format::{STANDARD_STREAM, is_plan, write_plan};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::{destination, render, stop};

/// Find the fewest safe moves that repair and balance a cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,
    /// Write the plan file here, whole or not at all
    #[arg(short = 'o', long = "output", value_name = "PLAN")]
    destination: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
    /// Give an end state alone, with no safe order of steps to reach it
    #[arg(long)]
    no_waves: bool,
}

const EXAMPLES: &str = "\
Examples:
  trimtab plan cluster.yaml                          See what would move, and why
  trimtab plan cluster.yaml -o plan.json             Keep the plan
  trimtab plan imported.json policy.yaml             Amend one file with another
  trimtab plan cluster.yaml plan.json -o plan.json   Carry on from the last plan
  trimtab plan cluster.yaml --drain zone=a           See what emptying a zone would take
  trimtab plan cluster.yaml --format json            Print the plan file, not the summary

The exit status is 1 if a replica stays unplaced or a hard rule stays broken.";

impl Args {
    pub fn run(mut self, start: Instant) -> Result<Answer, Failure> {
        if self.destination.take_if(|path| path == Path::new(STANDARD_STREAM)).is_some() {
            self.output.format = Format::Json;
        }
        let request = self.input.request(question::Plan { no_waves: self.no_waves })?;
        let input = self.input.read()?;
        if let Some(path) = &self.destination {
            // Only a plan file may be replaced by the plan that carries on from it.
            destination::check_writable(path, self.input.with_files(input.sources()), |source| !is_plan(source))?;
        }
        let explain_command = self.planning.command("explain", &self.input);
        let response = self.planning.ask(input, request, start)?;
        let (planner, plan) = (&response.planner, &response.answer);

        let (destination, is_text) = (self.destination.as_deref(), matches!(self.output.format, Format::Text));
        let (written, page) = rayon::join(
            || destination.map_or(Ok(()), |path| destination::write(path, |file| write_plan(plan, file))),
            || is_text.then(|| render::plan(planner, plan, stop::cause(), destination)),
        );
        written?;
        match page {
            Some(mut page) => {
                render::point_to_explain(&mut page, plan, &explain_command);
                output::print_page(&page)?;
            }
            None => output::print_with(|out| write_plan(plan, out))?,
        }
        Ok(plan.status.into())
    }
}
