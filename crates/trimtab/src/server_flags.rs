//! The flags of every command that talks to a manager.

use std::fs;
use std::path::PathBuf;

use trimtab_client::Settings;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ServerFlags {
    /// The managers, with commas [default: 127.0.0.1:7070]
    #[arg(long, env = "TRIMTAB_SERVER", value_name = "ADDR")]
    pub server: Option<String>,
    /// A file that holds the token to send
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,
}

impl ServerFlags {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let settings = match self.server.as_deref().map(str::trim) {
            None | Some("") => Settings::default(),
            Some(list) => Settings::new(list.split(',').filter(|address| !address.trim().is_empty()))
                .map_err(|error| Failure::Usage(format!("--server: {error}")))?,
        };
        let Some(path) = &self.token_file else { return Ok(settings) };
        let refuse = |cause: String| Failure::Usage(format!("--token-file {}: {cause}", path.display()));
        let token = fs::read_to_string(path).map_err(|error| refuse(error.to_string()))?;
        settings.with_token(&token).map_err(|error| refuse(error.to_string()))
    }
}
