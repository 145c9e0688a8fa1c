use trimtab_client::admin::call;

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::Output;
use crate::remote::Remote;
use crate::render;
use crate::server_flags::ServerFlags;

/// Show where a workload's partitions are served
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The workload's name
    workload: String,
    /// One of its partitions [default: all]
    partition: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    server: ServerFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab route orders
  trimtab route orders 3 --format json

The exit status is 1 if a partition has no live replica.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let workload = &self.workload;
        let mut answer = Remote::new(&self.server)?.send(&call::routes(workload))?;
        if answer.routes.is_empty() {
            return Err(Failure::Usage(format!("there is no workload `{workload}`; `trimtab status` lists them")));
        }
        if let Some(partition) = &self.partition {
            answer.routes.retain(|route| route.key.partition() == partition);
            if answer.routes.is_empty() {
                return Err(Failure::Usage(format!("the workload `{workload}` has no partition `{partition}`")));
            }
        }
        self.output.print(|| render::routes(workload, &answer.routes), || &answer)?;
        Ok(if answer.routes.iter().any(|route| route.replicas.is_empty()) { Answer::No } else { Answer::Yes })
    }
}
