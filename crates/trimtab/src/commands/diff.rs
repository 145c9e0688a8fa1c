use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use trimtab_core::{Assignment, Name, Plan, Planner, Titles};
use trimtab_format::{Source, is_plan, read_plan};

use super::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::{input, json, render, what_if};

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
        input::refuse_stdin_twice([&self.baseline, &self.other])?;
        let what_if = &self.what_if.0;
        let (baseline, other) = (Side::read(&self.baseline, what_if)?, Side::read(&self.other, what_if)?);
        if !what_if.is_empty() && matches!((&baseline, &other), (Side::Plan(_), Side::Plan(_))) {
            return Err(Failure::Usage("what-if flags change a cluster file, and both of these are plans".into()));
        }
        let led_workloads = [baseline.led_workloads(), other.led_workloads()].concat();
        let diff = trimtab_core::diff(baseline.assignment(), other.assignment(), &led_workloads);
        let titles = baseline.titles().or(other.titles()).unwrap_or_default();
        self.output.print(|| render::diff(&diff, &titles), || json::Diff::of(&diff))?;
        Ok(Answer::Yes)
    }
}

enum Side {
    Cluster(ManuallyDrop<Planner>),
    Plan(ManuallyDrop<Plan>),
}

impl Side {
    fn read(file: &Path, what_if: &[String]) -> Result<Self, Failure> {
        let source = Source::read(file)?;
        Ok(if is_plan(&source) {
            Self::Plan(ManuallyDrop::new(read_plan(&source)?))
        } else {
            // Comparing deletes nothing, so partitions that are on their way out are no mistake.
            Self::Cluster(input::planner(&[source], true, what_if)?)
        })
    }

    fn assignment(&self) -> &Assignment {
        match self {
            Self::Cluster(planner) => &planner.cluster().assignment,
            Self::Plan(plan) => &plan.assignment,
        }
    }

    fn titles(&self) -> Option<Titles> {
        if let Self::Cluster(planner) = self { Some(Titles::of(planner.cluster())) } else { None }
    }

    fn led_workloads(&self) -> Vec<Name> {
        match self {
            Self::Cluster(planner) => {
                let led = planner.cluster().workloads.iter().filter(|workload| workload.leader);
                led.map(|workload| workload.name.clone()).collect()
            }
            Self::Plan(plan) => plan.led_workloads.clone(),
        }
    }
}
