use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::watch;
use tonic::Status;
use trimtab_control::routes::{RouteTable, Routes};
use trimtab_proto::v1::WatchRoutesRequest;

use crate::connection::{LONGEST_BACKOFF, Line};
use crate::{Connection, Error, Key, Route, Settings};

/// Which of so many partitions holds a key, counting from 0 in the order of [`Key`]. `None` if there are none.
///
/// It is the key's 64-bit XXH3 hash, with no seed, modulo the count. That will never change.
pub fn partition_of(key: impl AsRef<[u8]>, partitions: usize) -> Option<usize> {
    xxhash_rust::xxh3::xxh3_64(key.as_ref()).checked_rem(partitions as u64).map(|index| index as usize)
}

/// A cache of routes that follows the manager, and keeps what it has while there is none.
///
/// Clones share the cache. Its connection closes when the last is dropped.
#[derive(Clone, Debug)]
pub struct Router {
    cache: watch::Receiver<Cache>,
    connection: Arc<CloseOnDrop>,
}

#[derive(Debug)]
struct CloseOnDrop(Connection);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Router {
    /// Starts to watch some workloads, or all if none is named. It has no routes until it is [`ready`](Self::ready).
    pub fn new(settings: &Settings, workloads: &[&str]) -> Self {
        let (connection, (sender, cache)) = (Connection::new(settings), watch::channel(Cache::default()));
        tokio::spawn(follow(connection.clone(), workloads.iter().map(|&name| name.into()).collect(), sender));
        Self { cache, connection: Arc::new(CloseOnDrop(connection)) }
    }

    /// Waits for the first routes, however long that takes, and gives their revision.
    pub async fn ready(&self) -> Result<u64, Error> {
        self.wait_for_change(None).await
    }

    /// Waits until the revision is another than `seen`, and gives it. Take `seen` before looking at the routes.
    pub async fn wait_for_change(&self, seen: Option<u64>) -> Result<u64, Error> {
        let mut cache = self.cache.clone();
        let changed = cache.wait_for(|cache| cache.revision() != seen).await;
        changed.map(|cache| cache.table.revision()).map_err(|_| Error::Closed)
    }

    /// The revision of the routes, if it has any yet.
    pub fn revision(&self) -> Option<u64> {
        self.cache.borrow().revision()
    }

    /// The route of the partition that holds a key, by [`partition_of`].
    pub fn locate(&self, workload: &str, key: impl AsRef<[u8]>) -> Option<Route> {
        let cache = self.cache.borrow();
        let partitions = cache.partitions.get(workload)?;
        cache.table.get(&partitions[partition_of(key, partitions.len())?]).cloned()
    }

    /// One partition's route.
    pub fn route(&self, partition: &Key) -> Option<Route> {
        self.cache.borrow().table.get(partition).cloned()
    }

    /// A workload's routes, in order.
    pub fn routes(&self, workload: &str) -> Vec<Route> {
        self.cache.borrow().table.of(workload).cloned().collect()
    }

    /// Its connection to the managers.
    pub fn connection(&self) -> &Connection {
        &self.connection.0
    }
}

#[derive(Debug, Default)]
struct Cache {
    is_filled: bool,
    table: RouteTable,
    /// Each workload's, in order.
    partitions: HashMap<String, Vec<Key>>,
}

impl Cache {
    fn revision(&self) -> Option<u64> {
        self.is_filled.then(|| self.table.revision())
    }

    fn apply(&mut self, routes: Routes) {
        if routes.full {
            self.partitions.clear();
        }
        let new = routes.routes.iter().filter(|route| routes.full || self.table.get(&route.key).is_none());
        let grown: BTreeSet<_> = new.map(|route| route.key.workload().to_owned()).collect();
        self.table.apply(routes);
        for workload in grown {
            let partitions = self.table.of(&workload).map(|route| route.key.clone()).collect();
            self.partitions.insert(workload, partitions);
        }
        self.is_filled = true;
    }
}

async fn follow(connection: Connection, workloads: Vec<String>, cache: watch::Sender<Cache>) {
    while let Ok(line) = connection.dial(LONGEST_BACKOFF).await {
        let request = WatchRoutesRequest { since: cache.borrow().revision(), workloads: workloads.clone() };
        let _ = line.hold(listen(&line, request, &cache)).await;
    }
}

async fn listen(line: &Line, request: WatchRoutesRequest, cache: &watch::Sender<Cache>) -> Result<(), Status> {
    let mut changes = line.client().watch_routes(line.request(request)).await?.into_inner();
    while let Some(routes) = changes.message().await? {
        line.answered(routes.standbys.as_ref());
        let routes = Routes::from(routes);
        cache.send_modify(|cache| cache.apply(routes));
    }
    Err(Status::unavailable("it ended the watch"))
}
