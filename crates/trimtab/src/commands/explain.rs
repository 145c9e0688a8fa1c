use std::time::Instant;

use serde::Serialize;
use trimtab_core::{Explanation, Name, Question, Titles};

use super::Answer;
use crate::failure::Failure;
use crate::input::Input;
use crate::output::Output;
use crate::planning::Planning;
use crate::render;

/// Say why a replica is unplaced, stuck, moved or where it is, and what would fix it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    input: Input,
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
    pub fn run(mut self, start: Instant) -> Result<Answer, Failure> {
        let plan_command = self.planning.command("plan", &self.input);
        self.input.what_if.0.extend(self.planning.max_moves());
        let mut question = Question::default();
        (question.subject, question.host) = (self.subject, self.host.map(Name::from));
        let mut planner = self.input.load()?;
        let explanation = planner.explain(&question, &self.planning.options(start))?;
        let page = || render::explanation(&explanation, &question, &plan_command, &Titles::of(planner.cluster()));
        self.output.print_about(&planner, page, || Json::of(&explanation))?;
        Ok(explanation.status.into())
    }
}

/// Its keys are a contract: add to them, and rename none.
#[derive(Serialize)]
struct Json<'a> {
    status: &'a str,
    verdict: &'a str,
    example: Option<&'a str>,
    tally: &'a str,
    hosts: Vec<Prospect<'a>>,
    replicas: Vec<Account<'a>>,
    fixes: Vec<Fix<'a>>,
    cut_short: bool,
}

#[derive(Serialize)]
struct Prospect<'a> {
    host: &'a str,
    rules: Vec<&'a str>,
    messages: &'a [String],
}

#[derive(Serialize)]
struct Account<'a> {
    workload: &'a str,
    partition: &'a str,
    fate: &'a str,
    from: Option<&'a str>,
    host: Option<&'a str>,
    reasons: &'a [String],
}

#[derive(Serialize)]
struct Fix<'a> {
    message: &'a str,
    flags: &'a [String],
}

impl<'a> Json<'a> {
    fn of(explanation: &'a Explanation) -> Self {
        let hosts = explanation.hosts.iter().map(|it| Prospect {
            host: &it.host,
            rules: it.rules.iter().map(Name::as_str).collect(),
            messages: &it.messages,
        });
        let replicas = explanation.replicas.iter().map(|it| Account {
            workload: &it.workload,
            partition: &it.partition,
            fate: it.fate.as_str(),
            from: it.from.as_deref(),
            host: it.host.as_deref(),
            reasons: &it.reasons,
        });
        Self {
            status: explanation.status.as_str(),
            verdict: &explanation.verdict,
            example: explanation.example.as_deref(),
            tally: &explanation.tally,
            hosts: hosts.collect(),
            replicas: replicas.collect(),
            fixes: explanation.fixes.iter().map(|it| Fix { message: &it.message, flags: &it.flags }).collect(),
            cut_short: explanation.cut_short,
        }
    }
}
