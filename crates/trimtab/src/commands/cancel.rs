use trimtab_client::admin::call;

use crate::answer::Answer;
use crate::change::Change;
use crate::failure::Failure;

/// End a running step that hangs, so that it is planned elsewhere
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The workload
    workload: String,
    /// One of its partitions [default: all that have a step running]
    partition: Option<String>,
    /// Only the steps on this host; for a move, its target
    #[arg(long)]
    host: Option<String>,
    #[command(flatten)]
    change: Change,
}

const EXAMPLES: &str = "\
Examples:
  trimtab cancel orders 3            End the copy of orders/3, and drop what it has made so far
  trimtab cancel orders --host a2    End every step of orders on a2

The partition then keeps off that host for three leases. To keep it off for good, cordon the host.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        self.change.send(&call::cancel(&self.workload, self.partition.as_deref(), self.host.as_deref()))
    }
}
