use trimtab_api::question::Maintenance;
use trimtab_core::Titles;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::Output;
use crate::render;

/// Sort hosts into the fewest batches for a rolling restart
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Restart only these hosts: a name, or label=value. Repeatable [default: all]
    #[arg(long, value_name = "SELECTOR")]
    hosts: Vec<String>,
    /// First move off each batch the replicas that would block it, and give that plan
    #[arg(long)]
    evacuate: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: InputFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab maintenance cluster.yaml                  Every host
  trimtab maintenance cluster.yaml --hosts zone=a   The hosts of one zone
  trimtab maintenance cluster.yaml --evacuate       Move VMs and other lone replicas out of the way

Every partition keeps its workload's `min_active` live replicas: by default all but one, and at least one.
The exit status is 1 if a host is blocked.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let response = self.input.ask(Maintenance { hosts: self.hosts, evacuate: self.evacuate })?;
        let titles = Titles::of(response.planner.cluster());
        self.output.respond(&response, |answer| render::maintenance(answer, self.evacuate, &titles))
    }
}
