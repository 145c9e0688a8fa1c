use trimtab_control::manager::Status;

use super::Answer;
use crate::failure::Failure;
use crate::output::{self, Format, Output};
use crate::remote::{self, Call, Remote};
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
        let body = Remote::new(&self.server)?.bytes(&Call::get("/v1/status"))?;
        let status: Status = remote::parse(&body)?;
        match self.output.format {
            Format::Text => output::print_page(&render::status(&status))?,
            Format::Json => output::print_json(&remote::parse::<serde_json::Value>(&body)?)?,
        }
        Ok(if status.progress.is_available() { Answer::Yes } else { Answer::No })
    }
}
