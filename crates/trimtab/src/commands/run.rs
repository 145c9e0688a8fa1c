use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::CheckedPlan;
use trimtab_run::{Ending, Preview, Progress, Report, Run, RunOptions};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::operator::{Process, progress_display};
use crate::output::{self, Output};
use crate::plan_files::PlanFiles;
use crate::render;
use crate::systems::{ChosenSystem, live_commands};

/// Carry a plan out on a running system
#[derive(clap::Args)]
#[command(subcommand_value_name = "SYSTEM", subcommand_help_heading = "Systems")]
#[command(subcommands = live_commands::<Shared>(|live| live.run), after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    system: ChosenSystem,
}

// The arguments that every system takes.
#[derive(clap::Args)]
struct Shared {
    #[command(flatten)]
    input: PlanFiles,
    /// Don't ask first
    #[arg(short, long)]
    yes: bool,
    /// Say what is left to do, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Undo what of the plan has run
    #[arg(long)]
    rollback: bool,
    /// Go on although partitions that the plan leaves alone have moved
    #[arg(long)]
    allow_drift: bool,
    /// Go on although replicas that lagged at the import still do
    #[arg(long)]
    allow_lagging: bool,
    /// Stop after so long without progress
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = humantime::parse_duration)]
    patience: Duration,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab run kafka cluster.yaml plan.json --bootstrap-server kafka-1:9092 --dry-run
  trimtab run kafka --help   Each system has flags and examples of its own

Run the same command again to resume. The exit status is 1 if the goal is not reached.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let shared: Shared = self.system.shared()?;
        shared.input.with_checked(|checked, _| shared.run(&self.system, checked))
    }
}

impl Shared {
    fn run(&self, system: &ChosenSystem, checked: &CheckedPlan) -> Result<Answer, Failure> {
        let mut options = RunOptions::default();
        (options.rollback, options.patience) = (self.rollback, self.patience);
        (options.allow_drift, options.allow_lagging) = (self.allow_drift, self.allow_lagging);
        let mut driver = (system.live().run.driver)(&system.matches)?;
        let run = Run::new(checked, &mut *driver, options)?;
        let preview = run.preview();
        let page = render::run_preview(&preview, self.rollback, self.dry_run);
        if self.dry_run {
            self.output.print(|| page, || preview_json(&preview))?;
            let is_blocked = preview.progress.obstacle.is_some_and(|obstacle| obstacle.is_final());
            return Ok((!is_blocked && preview.shortfalls.is_empty()).into());
        }
        if preview.acts {
            self.output.preview(&page)?;
            match self.yes.then_some(true).or_else(|| output::confirm("Go on?")) {
                Some(true) => {}
                Some(false) => return self.output.preview(&render::nothing_changed()).map(|()| Answer::No),
                None => {
                    return Err(Failure::Usage(
                        "there was no answer, so nothing was changed. A script passes --yes".into(),
                    ));
                }
            }
        }
        let report = run.execute(&mut Process::new(progress_display())?)?;
        self.output.print(|| render::run_report(&report, self.rollback), || report_json(&report))?;
        Ok(report.is_success().into())
    }
}

fn progress_json(progress: &Progress) -> Value {
    json!({
        "changes": progress.changes,
        "done": progress.done,
        "bytes_left": progress.bytes_left,
        "seconds_left": progress.time_left.map(|time| time.as_secs()),
        "obstacle": progress.obstacle.as_ref().map(|it| json!({"code": it.code(), "message": it.to_string()})),
    })
}

fn preview_json(preview: &Preview) -> Value {
    let places = |places: &[trimtab_run::Place]| {
        Vec::from_iter(places.iter().map(|it| json!({"host": it.host, "devices": it.devices})))
    };
    let left = preview.left.iter().map(|change| {
        let (before, after) = (places(&change.before), places(&change.after));
        json!({"workload": change.partition.workload, "partition": change.partition.name, "before": before, "after": after, "bytes": change.bytes()})
    });
    json!({"progress": progress_json(&preview.progress), "left": Vec::from_iter(left), "shortfalls": preview.shortfalls, "warnings": preview.warnings})
}

fn report_json(report: &Report) -> Value {
    let shortfalls = if let Ending::FallsShort(shortfalls) = &report.ending { &shortfalls[..] } else { &[] };
    json!({
        "ending": report.ending.code(),
        "progress": progress_json(&report.progress),
        "shortfalls": shortfalls,
        "deleted": Vec::from_iter(report.deleted.iter().map(ToString::to_string)),
        "failures": Vec::from_iter(report.failures.iter().map(ToString::to_string)),
    })
}
