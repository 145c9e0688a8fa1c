use std::io;
use std::path::PathBuf;

/// Why a client or an agent can't start, or can't go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A manager's address is not one.
    #[error("{0:?} is not a manager's address, which looks like 127.0.0.1:7070")]
    Address(String),
    /// The token can't be sent.
    #[error("a token is one word of printable ASCII")]
    Token,
    /// TLS is asked for, and an address has `http://`.
    #[error("an address has http://, and https:// or a CA file asks for TLS; all managers are reached in one way")]
    MixedSecurity,
    /// A file of a token, or of certificates, is unreadable or wrong.
    #[error("can't use {path}: {cause}")]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The connection is closed.
    #[error("the connection is closed")]
    Closed,
    /// A manager has refused the agent.
    #[error("the manager refused this agent: {0}")]
    Refused(String),
    /// Another agent has locked the state directory.
    #[error("{0} is in use by another agent")]
    InUse(PathBuf),
    /// The state directory was made for another host.
    #[error("{path} belongs to the host {host:?}; give each host a state directory of its own")]
    OtherHost {
        /// The directory.
        path: PathBuf,
        /// The host that it was made for.
        host: String,
    },
    /// A newer version has written the state.
    #[error("{path} has format {format}, which needs a newer trimtab")]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format's version.
        format: u64,
    },
    /// The state is not as an agent wrote it.
    #[error("{path} is damaged at line {line}: {cause}")]
    Damaged {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The state can't be read or written.
    #[error("can't keep the agent's state in {path}: {cause}")]
    Disk {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}
