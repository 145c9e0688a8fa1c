use trimtab_client::admin::{Error, call};

use crate::answer::Answer;
use crate::failure::Failure;
use crate::output::{self, Format, Output};
use crate::remote::Remote;
use crate::render;
use crate::server_flags::ServerFlags;

/// Show what a manager has running, waiting or stuck, and why
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    server: ServerFlags,
}

const EXAMPLES: &str = "\
Examples:
  trimtab status
  trimtab status --format json | jq .converged

The exit status is 1 if a partition is not served, or can take no writes.";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let call = call::status();
        let body = Remote::new(&self.server)?.send_raw(&call)?;
        let status = call.parse(&body)?;
        match self.output.format {
            Format::Text => output::print_page(&render::status(&status))?,
            Format::Json => {
                // It has keys besides the status, such as the manager's role.
                let whole = serde_json::from_slice::<serde_json::Value>(&body);
                output::print_json(&whole.map_err(|error| Error::Malformed(error.to_string()))?)?;
            }
        }
        Ok(status.progress.is_available().into())
    }
}
