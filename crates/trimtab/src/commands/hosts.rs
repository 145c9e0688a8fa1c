//! The life cycle of hosts.

use trimtab_client::admin::call;

use crate::answer::Answer;
use crate::change::Change;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Move every replica off some hosts, safely
    #[command(after_help = DRAIN)]
    Drain(Hosts),
    /// Keep new replicas off some hosts. Those that are there stay
    #[command(after_help = "Examples:\n  trimtab cordon a1\n  trimtab cordon rack=r7")]
    Cordon(Hosts),
    /// Open some hosts again, and cancel their drain
    #[command(after_help = "Examples:\n  trimtab uncordon a1\n  trimtab uncordon zone=a --wait")]
    Uncordon(Hosts),
    /// Declare silent hosts lost, so that their replicas are made anew elsewhere
    #[command(after_help = "Examples:\n  trimtab down a1 --wait\n  trimtab down zone=c")]
    Down(Hosts),
    /// Forget some hosts. It is refused while one has the last copy of a partition
    #[command(
        after_help = "Examples:\n  trimtab drain a1 --wait && trimtab remove a1\n  trimtab remove a1 --allow-delete"
    )]
    Remove {
        #[command(flatten)]
        hosts: Hosts,
        /// Remove them even so, and lose that data
        #[arg(long)]
        allow_delete: bool,
    },
}

const DRAIN: &str = "\
Examples:
  trimtab drain a1 --wait                     Return once a1 is empty
  trimtab drain zone=a --wait --timeout 1h    Empty a zone
  trimtab plan --server ADDR --drain zone=a   First see what it would take";

#[derive(clap::Args)]
pub struct Hosts {
    /// A host's name, or label=value
    selector: String,
    #[command(flatten)]
    change: Change,
}

impl Command {
    pub fn run(self) -> Result<Answer, Failure> {
        match self {
            Self::Drain(hosts) => hosts.change.send(&call::drain(&hosts.selector)),
            Self::Cordon(hosts) => hosts.change.send(&call::cordon(&hosts.selector)),
            Self::Uncordon(hosts) => hosts.change.send(&call::uncordon(&hosts.selector)),
            Self::Down(hosts) => hosts.change.send(&call::down(&hosts.selector)),
            Self::Remove { hosts, allow_delete } => hosts.change.send(&call::remove(&hosts.selector, allow_delete)),
        }
    }
}
