//! Where each partition is served.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Key;

/// The tenant of each workload that has one.
pub(crate) type Owners = Arc<BTreeMap<String, String>>;

/// Where one partition is served.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The partition.
    #[serde(flatten)]
    pub key: Key,
    /// Its live replicas, the leader first.
    pub replicas: Vec<Member>,
    /// The host whose `lead` has succeeded.
    pub leader: Option<String>,
    /// The epoch of its latest leadership, or 0 if it has had none.
    pub epoch: u64,
}

/// A live replica.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Member {
    /// Its host.
    pub host: String,
    /// Where its host's service is reached.
    pub endpoint: Option<String>,
    /// The address of its host that it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

/// Every route, or those that have changed since some revision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Routes {
    /// What to ask for changes since. It grows, across restarts and changes of manager too.
    pub revision: u64,
    /// Whether there are no routes but these.
    pub full: bool,
    /// In order of key.
    pub routes: Vec<Route>,
    /// From a manager to its own table. They go no further.
    #[serde(skip)]
    pub(crate) owners: Owners,
}

/// The routes as of one revision, which knows what has changed since any other that it has seen.
#[derive(Clone, Debug, Default)]
pub struct RouteTable {
    revision: u64,
    /// The revision of the last full set.
    oldest: u64,
    routes: BTreeMap<Key, (u64, Route)>,
    by_revision: BTreeSet<(u64, Key)>,
    owners: Owners,
}

impl RouteTable {
    /// Takes a full set, or the changes that follow this table's revision.
    pub fn apply(&mut self, Routes { revision, full, routes, owners }: Routes) {
        if full {
            *self = Self { oldest: revision, ..Self::default() };
        }
        (self.revision, self.owners) = (revision, owners);
        for route in routes {
            let key = route.key.clone();
            if let Some((earlier, _)) = self.routes.insert(key.clone(), (revision, route)) {
                self.by_revision.remove(&(earlier, key.clone()));
            }
            if !full {
                self.by_revision.insert((revision, key));
            }
        }
    }

    /// The revision, or 0 before any routes.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// One partition's route.
    pub fn get(&self, key: &Key) -> Option<&Route> {
        self.routes.get(key).map(|(_, route)| route)
    }

    /// A workload's routes, in order.
    pub fn of<'a>(&'a self, workload: &'a str) -> impl Iterator<Item = &'a Route> {
        let onward = self.routes.range(Key::new(workload, "")..);
        onward.take_while(move |(key, _)| key.workload() == workload).map(|(_, (_, route))| route)
    }

    /// What has changed since a revision. That is everything if the revision is too old, or not known.
    pub fn since(&self, revision: Option<u64>) -> Routes {
        let Some(revision) = revision.filter(|revision| (self.oldest..=self.revision).contains(revision)) else {
            let routes = self.routes.values().map(|(_, route)| route.clone()).collect();
            return Routes { revision: self.revision, full: true, routes, ..Routes::default() };
        };
        let changed: BTreeSet<_> =
            self.by_revision.range((revision + 1, Key::default())..).map(|(_, key)| key).collect();
        let routes = changed.into_iter().filter_map(|key| self.get(key)).cloned().collect();
        Routes { revision: self.revision, full: false, routes, ..Routes::default() }
    }

    /// The same for one tenant's workloads, or else for all. Only a manager's own table knows whose they are.
    pub fn since_for(&self, tenant: Option<&str>, revision: Option<u64>) -> Routes {
        let mut routes = self.since(revision);
        if let Some(tenant) = tenant {
            routes.routes.retain(|route| self.owners.get(route.key.workload()).is_some_and(|owner| owner == tenant));
        }
        routes
    }
}
