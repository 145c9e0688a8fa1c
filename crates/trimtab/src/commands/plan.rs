use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use trimtab_api::destination;
use trimtab_api::question::{self, TimeBound};
use trimtab_core::Status;
use trimtab_format::{STANDARD_STREAM, is_plan, write_plan};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::{self, Format, Output};
use crate::planning::Planning;
use crate::{render, stop};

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
    /// Cap the bytes copied for the goal and soft rules, as in 500Gi; repairs are never capped
    #[arg(long, value_name = "BYTES", value_parser = trimtab_api::parse_bytes)]
    max_bytes: Option<u64>,
    /// Cap those bytes so that the plan runs in this time at --throttle, as in 2h
    #[arg(long, value_name = "TIME", conflicts_with = "no_waves", value_parser = humantime::parse_duration)]
    finish_within: Option<Duration>,
    /// The bytes a second that each host may copy
    #[arg(long, value_name = "BYTES", default_value = "50Mi", requires = "finish_within", value_parser = trimtab_systems::parse_rate)]
    throttle: NonZeroU64,
}

const EXAMPLES: &str = "\
Examples:
  trimtab plan cluster.yaml                          See what would move, and why
  trimtab plan cluster.yaml -o plan.json             Keep the plan
  trimtab plan imported.json policy.yaml             Amend one file with another
  trimtab plan cluster.yaml plan.json -o plan.json   Carry on from the last plan
  trimtab plan cluster.yaml --drain zone=a           See what emptying a zone would take
  trimtab plan cluster.yaml --finish-within 2h       The best that can be copied in two hours
  trimtab plan cluster.yaml --format json            Print the plan file, not the summary

The exit status is 1 if a replica stays unplaced, a hard rule stays broken, or the plan overruns --finish-within.";

impl Args {
    pub fn run(mut self, start: Instant) -> Result<Answer, Failure> {
        if self.destination.take_if(|path| path == Path::new(STANDARD_STREAM)).is_some() {
            self.output.format = Format::Json;
        }
        let finish_within =
            self.finish_within.map(|time| TimeBound { seconds: time.as_secs(), rate_limit: self.throttle });
        let request =
            self.input.request(question::Plan { no_waves: self.no_waves, max_bytes: self.max_bytes, finish_within })?;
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
            || is_text.then(|| render::plan(planner, plan, stop::cause())),
        );
        written?;
        let checked = self.finish_within.and_then(|_| planner.check_plan(plan).ok());
        let duration = checked.map(|checked| trimtab_run::duration(&checked, self.throttle));
        let fits = duration <= self.finish_within;
        match page {
            Some(mut page) => {
                render::point_to_file(&mut page, plan, destination);
                duration
                    .into_iter()
                    .for_each(|duration| render::plan_duration(&mut page, duration, self.throttle, fits));
                render::point_to_explain(&mut page, plan, &explain_command);
                output::print_page(&page)?;
            }
            None => output::print_with(|out| write_plan(plan, out))?,
        }
        Ok((plan.status == Status::Ok && fits).into())
    }
}
