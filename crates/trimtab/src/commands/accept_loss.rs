use std::io::{self, IsTerminal, Write};

use trimtab_client::admin::call::AcceptLoss;

use crate::answer::Answer;
use crate::change::Change;
use crate::failure::Failure;
use crate::output;
use crate::remote::Remote;
use crate::render;

/// Give up the writes that a partition waits for, and go on from its best remaining copy, or from nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The workload
    workload: String,
    /// One of its partitions [default: all that wait for their data]
    partition: Option<String>,
    /// Go on from what this host has, even if its agent has lost its record of that
    #[arg(long, value_name = "HOST")]
    from: Option<String>,
    /// Say what would be given up, and change nothing
    #[arg(long, conflicts_with = "wait")]
    dry_run: bool,
    /// Don't ask first. Only a terminal is ever asked
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    change: Change,
}

const EXAMPLES: &str = "\
Examples:
  trimtab accept-loss orders --dry-run     See what would be given up
  trimtab accept-loss orders 3 --wait      Go on with one partition
  trimtab accept-loss orders --from a1     a1 has its data, and only its --state is gone

Look at `trimtab status` first: if the host that it names comes back, nothing is lost.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let loss =
            AcceptLoss { workload: &self.workload, partition: self.partition.as_deref(), from: self.from.as_deref() };
        let preview = Remote::new(&self.change.server)?.send(&loss.preview())?;
        let page = render::loss(&preview.outcome);
        if self.dry_run {
            self.change.output.print(|| page, || &preview)?;
            return Ok(Answer::Yes);
        }
        self.change.output.preview(&page)?;
        if !self.yes && io::stdin().is_terminal() && output::confirm("This can't be undone. Go on?") != Some(true) {
            let _ = writeln!(io::stderr(), "Nothing was changed.");
            return Ok(Answer::No);
        }
        self.change.send_shown(&loss.commit(&preview))
    }
}
