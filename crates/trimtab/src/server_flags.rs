//! The flags of every command that talks to a manager.

use std::ffi::OsString;
use std::path::Path;

use trimtab_client::Settings;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ServerFlags {
    /// The managers, with commas, each HOST:PORT or https://HOST:PORT [default: 127.0.0.1:7070]
    #[arg(long, env = "TRIMTAB_SERVER", value_name = "ADDR")]
    pub server: Option<String>,
    #[command(flatten)]
    pub credentials: Credentials,
}

// Not paths, which clap would refuse if a variable is set to nothing.
#[derive(Clone, clap::Args)]
pub struct Credentials {
    /// A file that holds the token to send to the manager
    #[arg(long, env = "TRIMTAB_TOKEN_FILE", hide_env_values = true, value_name = "FILE")]
    token_file: Option<OsString>,
    /// Reach the manager with TLS, and trust the certificates in this file, not the system's
    #[arg(long, env = "TRIMTAB_CA_FILE", value_name = "FILE")]
    ca_file: Option<OsString>,
}

impl ServerFlags {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let refuse = |flag| move |error| Failure::Usage(format!("{flag}: {error}"));
        let mut settings = match self.server.as_deref().map(str::trim) {
            None | Some("") => Settings::default(),
            Some(list) => {
                Settings::new(list.split(',').filter(|it| !it.trim().is_empty())).map_err(refuse("--server"))?
            }
        };
        if let Some(path) = given(&self.credentials.token_file) {
            settings = settings.with_token_file(path).map_err(refuse("--token-file"))?;
        }
        if let Some(path) = given(&self.credentials.ca_file) {
            settings = settings.with_ca_file(path).map_err(refuse("--ca-file"))?;
        }
        Ok(settings)
    }
}

impl Credentials {
    /// Each flag that is given, with its value.
    pub fn arguments(&self) -> impl Iterator<Item = [String; 2]> {
        let flags = [("--token-file", &self.token_file), ("--ca-file", &self.ca_file)];
        flags.into_iter().filter_map(|(flag, path)| Some([flag.into(), given(path)?.display().to_string()]))
    }
}

fn given(path: &Option<OsString>) -> Option<&Path> {
    path.as_ref().filter(|path| !path.is_empty()).map(Path::new)
}
