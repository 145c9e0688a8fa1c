//! The store that several managers share, and by which one of them is elected.
//!
//! ```text
//! PREFIX/election/LEASE   a candidate's address
//! PREFIX/head             which chunks make up the log
//! PREFIX/chunk/NUMBER     up to 256 KiB of one commit
//! ```
//!
//! A standby is asked to load again and again, and reads the new commits each time. So it has every entry in memory
//! when it wins.

pub(super) mod client;
mod compaction;
mod election;
mod image;
mod log;
mod members;
pub(super) mod messages;

use std::sync::Arc;
use std::time::Instant;

use tokio::runtime::{self, Runtime};
use tokio::sync::watch;

use self::compaction::Compactor;
use self::election::{Candidacy, DEPOSED, ElectionKey, Fence};
use self::log::Log;
use self::members::Members;
use super::{Entries, EtcdSettings, Store, StoreError, StoreInfo, Write};

pub struct Etcd {
    members: Arc<Members>,
    prefix: String,
    address: String,
    store_info: watch::Sender<StoreInfo>,
    log: Log,
    compactor: Option<Compactor>,
    /// A manager stands only once it has read what is stored.
    candidacy: Option<Candidacy>,
    /// What the last load won, unless a commit has failed since.
    election_key: Option<ElectionKey>,
    /// Its own, so that however busy the server is, the election's lease is kept alive.
    runtime: Runtime,
}

impl Etcd {
    /// For the manager at this address. Like the other methods, and like dropping it, this may block.
    pub fn new(settings: &EtcdSettings, address: &str) -> Result<Self, StoreError> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).thread_name("etcd").enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Io("etcd".into(), error.to_string()))?;
        let members = Arc::new(runtime.block_on(async { Members::new(settings) })?);
        let prefix = settings.prefix.trim_end_matches('/').to_owned();
        let (log, (store_info, candidacy, election_key)) = (Log::new(members.clone(), &prefix), Default::default());
        let compactor = settings.compacts.then(|| Compactor::new(members.clone()));
        Ok(Self {
            members,
            prefix,
            address: address.into(),
            store_info,
            log,
            compactor,
            candidacy,
            election_key,
            runtime,
        })
    }
}

impl Store for Etcd {
    fn name(&self) -> String {
        self.members.name.clone()
    }

    fn load(&mut self) -> Result<Entries, StoreError> {
        self.election_key = None;
        self.runtime.block_on(self.log.catch_up())?;
        let election_key = self.runtime.block_on(async {
            let stand = || Candidacy::start(self.members.clone(), &self.prefix, &self.address, self.store_info.clone());
            let candidacy = self.candidacy.get_or_insert_with(stand);
            candidacy.refresh().await;
            candidacy.leadership().map(|(election_key, _)| election_key)
        })?;
        // The last leader could write until the moment that we won.
        self.runtime.block_on(self.log.catch_up())?;
        self.election_key = Some(election_key);
        Ok(self.log.entries())
    }

    fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError> {
        let (candidacy, election_key) = self.candidacy.as_ref().zip(self.election_key.take()).ok_or(DEPOSED)?;
        let bytes =
            self.runtime.block_on(self.log.append(writes, &Fence { candidacy, election_key: &election_key }))?;
        let _runtime = self.runtime.enter();
        self.compactor.iter_mut().for_each(|compactor| compactor.count(bytes, self.log.revision()));
        self.election_key = Some(election_key);
        Ok(())
    }

    fn confirmed_until(&mut self) -> Result<Option<Instant>, StoreError> {
        let (candidacy, election_key) = self.candidacy.as_ref().zip(self.election_key.as_ref()).ok_or(DEPOSED)?;
        Fence { candidacy, election_key }.holds_until().map(Some)
    }

    fn resign(&mut self) {
        if let Some(candidacy) = self.candidacy.take() {
            self.runtime.block_on(candidacy.withdraw());
        }
    }

    fn store_info(&self) -> watch::Receiver<StoreInfo> {
        self.store_info.subscribe()
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.resign();
    }
}
