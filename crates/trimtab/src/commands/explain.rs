use std::time::Instant;

use trimtab_api::question::Explain;
use trimtab_core::{Name, Titles};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::input::InputFlags;
use crate::output::Output;
use crate::planning::Planning;
use crate::render;

/// Say why a replica is unplaced, stuck, moved or where it is, and what would fix it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: InputFlags,
    /// The replicas to explain [default: the first workload that the plan leaves in trouble]
    #[arg(long = "for", value_name = "WORKLOAD[/PARTITION]")]
    subject: Option<String>,
    /// With --for: why not on this host? Alone: what is on it, and what arrives and leaves?
    #[arg(long)]
    host: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    planning: Planning,
}

const EXAMPLES: &str = "\
Examples:
  trimtab explain cluster.yaml --for db                 Why does it not fit, and what would help?
  trimtab explain cluster.yaml --for orders/3           Why is it there, or why does it move?
  trimtab explain cluster.yaml --for orders/3 --host a1 Why not on a1?
  trimtab explain cluster.yaml --host a1                What is on a1, and what comes and goes?

It explains the plan that `trimtab plan` gives with the same files and flags.
The exit status is 1 if a replica that was asked about stays unplaced, or in breach of a hard rule.";

impl Args {
    pub fn run(self, start: Instant) -> Result<Answer, Failure> {
        let question = Explain { subject: self.subject, host: self.host.map(Name::from) };
        let request = self.input.request(question.clone())?;
        let response = self.planning.ask(self.input.read()?, request, start)?;
        let (plan_command, titles) =
            (self.planning.command("plan", &self.input), Titles::of(response.planner.cluster()));
        self.output
            .respond(&response, |explanation| render::explanation(explanation, &question, &plan_command, &titles))
    }
}
