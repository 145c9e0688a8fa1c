use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::fs::{Access, access};
use tokio::process::Command;

/// A hook or a check, that could be run when the agent started.
pub struct Program {
    path: PathBuf,
    host: String,
}

impl Program {
    /// A bare name that is no file here is looked for in `PATH`.
    pub fn find(name: &Path, host: &str) -> Result<Self, String> {
        let search = env::var_os("PATH").filter(|_| name.parent() == Some(Path::new("")) && !name.exists());
        let found =
            search.iter().flat_map(env::split_paths).map(|folder| folder.join(name)).find(|path| path.is_file());
        let refuse = |cause: &dyn ToString| format!("{}: {}", name.display(), cause.to_string());
        let path = std::path::absolute(found.as_deref().unwrap_or(name)).map_err(|error| refuse(&error))?;
        if !path.metadata().map_err(|error| refuse(&error))?.is_file() {
            return Err(refuse(&"it is not a file"));
        }
        access(&path, Access::EXEC_OK).map_err(|_| refuse(&"it is not executable; try `chmod +x`"))?;
        Ok(Self { path, host: host.into() })
    }

    /// With the agent's environment, but for anything that speaks of a token.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TRIMTAB_TOKEN")) {
            command.env_remove(name);
        }
        command.env("TRIMTAB_HOST", &self.host).stdin(Stdio::null());
        command
    }
}
