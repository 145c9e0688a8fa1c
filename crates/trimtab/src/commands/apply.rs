use std::io::Write;
use std::path::PathBuf;

use itertools::Itertools;
use trimtab_api::Input;
use trimtab_client::admin::Call;
use trimtab_client::admin::call::Apply;
use trimtab_format::{Source, read_plan};
use trimtab_status::{ApplyPreview, Outcome};

use crate::answer::Answer;
use crate::change::Change;
use crate::failure::Failure;
use crate::output::{self, Format};
use crate::remote::Remote;
use crate::render;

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

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let input = Input::read(&self.files)?;
        let files = input.sources().iter().map(|source| (source.name(), source.text())).collect_vec();
        let apply = Apply { files: &files, allow_delete: self.allow_delete, allow_repartition: self.allow_repartition };
        if self.dry_run { self.preview(&apply.preview()) } else { self.change.send(&apply.commit()) }
    }

    fn preview(&self, call: &Call<ApplyPreview>) -> Result<Answer, Failure> {
        let body = Remote::new(&self.change.server)?.send_raw(call)?;
        let ApplyPreview { message, changes, plan } = call.parse(&body)?;
        let plan = read_plan(&Source::new("the manager's plan", plan.get())?)?;
        match self.change.output.format {
            Format::Json => output::print_with(|out| out.write_all(&body).and_then(|()| writeln!(out)))?,
            Format::Text => {
                let mut page = render::outcome(&Outcome { message, changes });
                render::preview(&mut page, &plan);
                output::print_page(&page)?;
            }
        }
        Ok(plan.status.into())
    }
}
