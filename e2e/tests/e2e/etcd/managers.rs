//! The managers, and the etcd that they share.

use axum::http::Method;
use serde_json::json;
use trimtab_etcd::Etcd;

use super::relay::Relay;
use crate::harness::{Cluster, wait_until};

/// For tests in which no host's lease may run out during a takeover, however busy the machine.
pub const AMPLE_LEASE: &str = "--lease 20s";
const NAMES: [&str; 3] = ["m1", "m2", "m3"];

#[derive(Clone, Debug, PartialEq)]
pub struct Manager {
    pub name: &'static str,
    pub address: String,
}

pub struct Managers {
    pub etcd: Etcd,
    all: Vec<Manager>,
    relays: Vec<Relay>,
}

impl Managers {
    pub fn start(cluster: &mut Cluster, flags: &str) -> Self {
        Self::start_by_way_of(cluster, flags, |_, _, url| url.into())
    }

    /// Each reaches etcd through a relay of its own.
    pub fn start_behind_relays(cluster: &mut Cluster, flags: &str) -> Self {
        Self::start_by_way_of(cluster, flags, |cluster, relay, url| {
            format!("http://{}", relay.to(cluster, url.trim_start_matches("http://")))
        })
    }

    fn start_by_way_of(cluster: &mut Cluster, flags: &str, way: impl Fn(&Cluster, &Relay, &str) -> String) -> Self {
        let mut managers = Self { etcd: Etcd::start(3), all: Vec::new(), relays: Vec::new() };
        for name in NAMES {
            let relay = Relay::new();
            let urls = Vec::from_iter(managers.etcd.urls().iter().map(|url| way(cluster, &relay, url)));
            cluster.add_manager(name, &format!("--etcd {} {flags}", urls.join(",")));
            managers.all.push(Manager { name, address: cluster.servers.last().unwrap().clone() });
            managers.relays.push(relay);
        }
        managers.await_all(cluster);
        managers
    }

    pub fn relay_of(&self, manager: &Manager) -> &Relay {
        &self.relays[self.all.iter().position(|it| it == manager).unwrap()]
    }

    /// The one that leads, of those that the test still talks to.
    #[track_caller]
    pub fn leader(&self, cluster: &Cluster) -> Manager {
        let address = cluster.get("/v1/status")["leader"].take();
        self.all.iter().find(|manager| address == manager.address).unwrap().clone()
    }

    /// Talks to a manager no more, and waits until another leads.
    #[track_caller]
    pub fn await_successor(&self, cluster: &mut Cluster, old: &Manager) -> Manager {
        cluster.servers.retain(|address| *address != old.address);
        self.leader(cluster)
    }

    /// Waits until all three are candidates, one leads, and the others name it.
    #[track_caller]
    pub fn await_all(&self, cluster: &mut Cluster) {
        cluster.servers = self.all.iter().map(|manager| manager.address.clone()).collect();
        wait_until("one leader and two standbys", || {
            let status = cluster.get("/v1/status");
            let agrees = |address: &String| {
                cluster.get_from(address, "/v1/status").is_some_and(|it| it["leader"] == status["leader"])
            };
            status["managers"].as_array().is_some_and(|all| all.len() == 3) && cluster.servers.iter().all(agrees)
        });
    }

    /// How often etcd has taken a write that was not a commit of this manager's. Every write ends at the head.
    pub fn writes_besides(&self, cluster: &Cluster, manager: &Manager) -> i64 {
        // That is `trimtab/head` in base 64.
        let head = self.etcd.post("/v3/kv/range", json!({"key": "dHJpbXRhYi9oZWFk"}));
        let writes: i64 = head["kvs"][0]["version"].as_str().unwrap().parse().unwrap();
        writes - metric(cluster, manager, "trimtab_commit_seconds_count").unwrap()
    }
}

pub fn metric(cluster: &Cluster, manager: &Manager, name: &str) -> Option<i64> {
    metrics_of(cluster, manager).lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// Empty if it doesn't reply.
pub fn metrics_of(cluster: &Cluster, manager: &Manager) -> String {
    cluster.ask(Method::GET, &format!("http://{}/metrics", manager.address), "").unwrap_or_default().1
}

/// Waits until so many agents are connected to a manager.
#[track_caller]
pub fn await_links(cluster: &Cluster, manager: &Manager, count: usize) {
    let links = || metric(cluster, manager, "trimtab_agent_links");
    wait_until(&format!("{count} agents at {}", manager.name), || links() == Some(count as i64));
}
