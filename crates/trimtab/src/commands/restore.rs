use std::path::PathBuf;

use trimtab_client::admin::call;
use trimtab_format::Source;

use crate::answer::Answer;
use crate::change;
use crate::failure::Failure;
use crate::output::Output;
use crate::server_flags::ServerFlags;

/// Fill a manager's empty store from a snapshot
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What `snapshot` wrote; `-` is standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    server: ServerFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab restore backup.yaml && trimtab status

A snapshot may be old, so the manager starts paused. Look at its status, and then run `trimtab resume`.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let file = Source::read(&self.file)?;
        change::send(&self.server, &self.output, &call::restore((file.name(), file.text())))
    }
}
