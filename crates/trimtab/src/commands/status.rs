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
  trimtab status --format json | jq .converged";

impl Args {
    pub fn run(self) -> Result<Answer, Failure> {
        let body = Remote::new(&self.server)?.bytes(&Call::get("/v1/status"))?;
        match self.output.format {
            Format::Text => output::print_page(&render::status(&remote::parse(&body)?))?,
            Format::Json => output::print_json(&remote::parse::<serde_json::Value>(&body)?)?,
        }
        Ok(Answer::Yes)
    }
}
