use trimtab_api::question::Usage;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::Output;
use crate::render;

/// Show who uses what
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,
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
        let response = self.input.ask(Usage { by: Some(self.by.as_str().into()) })?;
        self.output.respond(&response, |usage| render::usage(usage, &self.by))
    }
}
