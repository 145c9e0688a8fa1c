use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use trimtab_control::manager::Status;
use trimtab_core::Titles;
use trimtab_format::{Source, read_plan};

use super::Answer;
use crate::failure::Failure;
use crate::input::{self, Input};
use crate::output::Output;
use crate::remote::Call;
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

The exit status is 1 if the check fails, or if the manager that is asked has a partition that is not served.";

impl Args {
    pub fn run(mut self) -> Result<Answer, Failure> {
        match self.plan.take() {
            Some(file) => self.check_plan(&file),
            None => self.check_cluster(),
        }
    }

    fn check_cluster(&self) -> Result<Answer, Failure> {
        let planner = self.input.load()?;
        let findings = ManuallyDrop::new(planner.check());
        // A cluster file has no word for a leader or a replica that is there and doesn't serve.
        let live: Option<Status> = self.input.remote()?.map(|mut it| it.ask(&Call::get("/v1/status"))).transpose()?;
        let live = live.as_ref();
        let page = || render::findings(&findings, live, &Titles::of(planner.cluster()));
        self.output.print_about(&planner, page, || json::Findings::of(&findings).with_live(live))?;
        Ok(if live.is_none_or(|live| live.progress.is_available()) { findings.status.into() } else { Answer::No })
    }

    fn check_plan(&mut self, file: &Path) -> Result<Answer, Failure> {
        input::refuse_stdin_twice(self.input.files.iter().map(PathBuf::as_path).chain([file]))?;
        let plan = ManuallyDrop::new(read_plan(&Source::read(file)?)?);
        self.input.what_if.follow(&plan.what_if);
        let planner = self.input.load()?;
        let fault = planner.check_plan(&plan).err();
        let made_for = &plan.summary.fingerprint;
        let is_stale = !made_for.is_empty() && *made_for != planner.fingerprint();
        let page = || render::safety(&plan, fault.as_ref(), is_stale);
        let json = || json::Safety::of(&plan, fault.as_ref(), is_stale);
        self.output.print_with_doubts(&planner, &plan.summary.unchecked, page, json)?;
        Ok(if fault.is_none() { Answer::Yes } else { Answer::No })
    }
}
