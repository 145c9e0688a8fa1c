use trimtab_core::UsageBy;

use super::Answer;
use crate::failure::Failure;
use crate::input::Input;
use crate::output::Output;
use crate::{json, render};

/// Show who uses what
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Sum by `host`, `workload`, `tenant`, or a label of hosts
    #[arg(long, default_value = "host", value_name = "WHAT")]
    by: String,
    #[command(flatten)]
    output: Output,
}

const EXAMPLES: &str = "\
Examples:
  trimtab usage cluster.yaml                       By host
  trimtab usage cluster.yaml --by tenant           By tenant
  trimtab usage cluster.yaml plan.json --by zone   By zone, once a plan has run";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let (planner, by) = (self.input.load()?, UsageBy::from(self.by.as_str()));
        // The mistake's path is `by`, which here is a flag.
        let usage = planner.usage(&by).map_err(|invalid| Failure::Usage(format!("--{invalid}")))?;
        self.output.print(|| render::usage(&usage, &self.by), || json::Usage::of(&usage))?;
        Ok(Answer::Yes)
    }
}
