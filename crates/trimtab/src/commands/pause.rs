use trimtab_client::admin::call;

use crate::answer::Answer;
use crate::change::{self, Change};
use crate::failure::Failure;
use crate::output::Output;
use crate::server_flags::ServerFlags;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start no more moves. Leaders still fail over
    #[command(after_help = "Examples:\n  trimtab pause")]
    Pause {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        server: ServerFlags,
    },
    /// Let moves start again, after `pause` or `restore`
    #[command(after_help = "Examples:\n  trimtab resume\n  trimtab resume --wait")]
    Resume(Change),
}

impl Command {
    pub fn run(self) -> Result<Answer, Failure> {
        match self {
            Self::Pause { output, server } => change::send(&server, &output, &call::pause()),
            Self::Resume(change) => change.send(&call::resume()),
        }
    }
}
