//! Where a manager keeps what must outlive it.

mod embedded;
#[cfg(feature = "etcd")]
mod etcd;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use embedded::Embedded;
#[cfg(feature = "etcd")]
pub use etcd::Etcd;
use tokio::sync::watch;

/// The lease of an election, and how long a read that found it won is relied on.
#[cfg(feature = "etcd")]
pub const SUCCESSION: Duration = Duration::from_secs(3);

/// Every key, with its value.
pub type Entries = Vec<(String, Vec<u8>)>;
/// A key's new value. `None` deletes it.
pub type Write = (String, Option<Vec<u8>>);

/// A map that one manager at a time is in charge of. Its methods may block.
pub trait Store: Send + 'static {
    /// What messages call it.
    fn name(&self) -> String;

    /// Takes charge, and reads everything. It changes nothing that is stored.
    ///
    /// This comes first, and again after any error.
    fn load(&mut self) -> Result<Entries, StoreError>;

    /// Makes all of the writes durable, in order. After an error, either all or none are.
    fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError>;

    /// Until when no other manager can be in charge, for a store that can change hands. It is asked often.
    fn confirmed_until(&mut self) -> Result<Option<Instant>, StoreError> {
        Ok(None)
    }

    /// Lets another manager take charge, since this one can't make use of the store.
    fn resign(&mut self) {}

    /// What it learns of its surroundings, whether or not it is in charge.
    fn store_info(&self) -> watch::Receiver<StoreInfo> {
        watch::Sender::default().subscribe()
    }
}

/// What a shared store knows besides its entries.
#[derive(Clone, Debug, Default)]
pub struct StoreInfo {
    /// The addresses of those that stand for election, in order.
    pub managers: Vec<String>,
    /// The size of its database.
    pub bytes: Option<i64>,
}

/// How to reach the etcd cluster that several managers share.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EtcdSettings {
    /// Its members, as in `http://127.0.0.1:2379`.
    pub urls: Vec<String>,
    /// Every key starts with this and a slash. Managers with different prefixes have nothing to do with each other.
    pub prefix: String,
    /// The PEM file of the authority that signed etcd's certificates, if the system doesn't trust it.
    pub ca: Option<PathBuf>,
    /// The PEM files of a certificate to show to etcd, and of its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// Whether the leading manager compacts etcd's history. That is the history of every key, not only its own.
    pub compacts: bool,
}

impl EtcdSettings {
    /// The prefix unless another is set.
    pub const DEFAULT_PREFIX: &str = "trimtab";
    /// The shortest lease for hosts. A change of manager must be over well within one.
    pub const SHORTEST_LEASE: Duration = Duration::from_secs(10);

    /// These members, and the default prefix.
    pub fn new(urls: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let urls = urls.into_iter().map(Into::into).collect();
        Self { urls, prefix: Self::DEFAULT_PREFIX.into(), ca: None, identity: None, compacts: true }
    }
}

/// Why a store can't be used. Each message names the store.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another manager is in charge of a store that they share: this one was never elected, or is deposed.
    #[error("this manager is a standby{}", if leader.is_none() { ", and none leads yet" } else { "" })]
    Standby {
        /// The address of the one that leads, if any does.
        leader: Option<String>,
    },
    /// Another manager has it open, and it can't be shared.
    #[error("{0} is in use by another manager")]
    InUse(String),
    /// There is no room to write.
    #[error("{0} can't be written: the disk is full")]
    Full(String),
    /// etcd's database has reached its quota.
    #[error("{0} is full: compact it, defragment it and disarm its alarm")]
    OverQuota(String),
    /// It doesn't answer, or has no quorum. That may pass, so a server waits for it, even at the start.
    #[error("{0} doesn't serve: {1}")]
    Unreachable(String, String),
    /// It has lost commits that this manager has seen, and with them perhaps epochs that must never be given again.
    #[error(
        "{0} has been wiped, or put back from a backup; start the managers on a new prefix, and restore a snapshot"
    )]
    Rewound(String),
    /// It doesn't hold what was written.
    #[error("{0} is damaged ({1}), and is left as it is; restore a snapshot into an empty store")]
    Damaged(String, String),
    /// It is whole, but this release doesn't understand it.
    #[error("{0} can't be read, and is left as it is: {1}")]
    Unreadable(String, String),
    /// Any other failure to read or write.
    #[error("can't use {0}: {1}")]
    Io(String, String),
}
