use std::path::{Path, PathBuf};

use serde::Serialize;
use trimtab_api::Response;
use trimtab_api::question::{Check, CheckPlan};
use trimtab_client::admin::call;
use trimtab_core::{Findings, Titles};
use trimtab_format::{Source, read_plan, refuse_stdin_twice};
use trimtab_status::{Status, Trouble};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::Output;
use crate::render;

/// Say what is missing or broken now, or whether a plan is safe to run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,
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

The exit status is 1 if the check fails, or if the manager that is asked has a partition that is not served.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        match &self.plan {
            Some(file) => self.check_plan(file),
            None => self.check_cluster(),
        }
    }

    fn check_cluster(&self) -> Result<Answer, Failure> {
        let mut response = self.input.ask(Check {})?;
        // A cluster file has no word for a leader or a replica that is there and doesn't serve.
        let live = self.input.remote()?.map(|mut remote| remote.send(&call::status())).transpose()?;
        if live.as_ref().is_some_and(|live| !live.progress.is_available()) {
            response.answer.status = trimtab_core::Status::Partial;
        }
        let findings = || render::findings(&response.answer, live.as_ref(), &Titles::of(response.planner.cluster()));
        let json = || Json { response: &response, live: live.as_ref().map(Availability::of) };
        self.output.print(|| render::with_unchecked(findings(), &response.unchecked), json)?;
        Ok(response.answer.status.into())
    }

    fn check_plan(&self, file: &Path) -> Result<Answer, Failure> {
        refuse_stdin_twice(self.input.files.iter().map(PathBuf::as_path).chain([file]))?;
        let request = self.input.request(CheckPlan { plan: read_plan(&Source::read(file)?)? })?;
        let response = self.input.read()?.ask(&request)?;
        let plan = &request.question.plan;
        self.output.respond(&response, |safety| render::safety(plan, safety.tasks.as_ref().err(), safety.is_stale))
    }
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    response: &'a Response<Findings>,
    #[serde(flatten)]
    live: Option<Availability<'a>>,
}

/// What a manager says of the same cluster.
#[derive(Serialize)]
struct Availability<'a> {
    available: bool,
    unavailable: usize,
    read_only: usize,
    outages: Vec<&'a Trouble>,
}

impl<'a> Availability<'a> {
    fn of(Status { progress, troubles, .. }: &'a Status) -> Self {
        let outages = troubles.iter().filter(|trouble| trouble.is_outage()).collect();
        Self {
            available: progress.is_available(),
            unavailable: progress.unavailable,
            read_only: progress.read_only,
            outages,
        }
    }
}
