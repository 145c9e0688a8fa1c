use std::io::Write;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use trimtab_control::manager::Outcome;
use trimtab_format::{Source, read_plan};

use super::Answer;
use crate::change::Change;
use crate::failure::Failure;
use crate::output::{self, Format};
use crate::remote::{self, Call, Remote};
use crate::{input, render};

/// Give a manager policy, tenants, groups and workloads, all or nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Cluster files in YAML or JSON. They amend what is stored, key by key; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show what would change and what would move, and store nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Accept a change that deletes data: fewer partitions, or `replicas: 0`
    #[arg(long)]
    allow_delete: bool,
    /// Accept new partitions of a workload with data. Most keys then belong elsewhere, and the service must move them
    #[arg(long)]
    allow_repartition: bool,
    #[command(flatten)]
    change: Change,
}

const EXAMPLES: &str = "\
Examples:
  trimtab apply cluster.yaml --dry-run      See what would change, and what would move
  trimtab apply cluster.yaml --wait         Store it, and wait until every replica is in place
  trimtab apply fewer.yaml --allow-delete   Store a change that deletes data

What the files don't name stays. With --dry-run or --wait, the exit status is 1 if the plan is partial.";

#[derive(Deserialize)]
struct Preview {
    plan: Box<RawValue>,
}

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let call = Call::post("/v1/apply").with("allow_delete", self.allow_delete).with("dry_run", self.dry_run);
        let call = call.with_any("allow_repartition", self.allow_repartition.then_some(true));
        let call = call.sending(&input::read_files(&self.files)?)?;
        if self.dry_run { self.preview(&call) } else { self.change.send(&call) }
    }

    fn preview(&self, call: &Call) -> Result<Answer, Failure> {
        let body = Remote::new(&self.change.server)?.bytes(call)?;
        let plan = read_plan(&Source::new("the manager's plan", remote::parse::<Preview>(&body)?.plan.get())?)?;
        match self.change.output.format {
            Format::Json => output::print_with(|out| out.write_all(&body).and_then(|()| writeln!(out)))?,
            Format::Text => {
                let mut page = render::outcome(&remote::parse::<Outcome>(&body)?);
                render::preview(&mut page, &plan);
                output::print_page(&page)?;
            }
        }
        Ok(plan.status.into())
    }
}
