//! Managers, and agents that run in this process, each on a connection of its own.

use std::collections::HashMap;
use std::fs;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;
use trimtab_client::{Agent, Config, Route, Router, Settings};
use trimtab_etcd::Etcd;

use super::manager::Manager;
use super::watch::Recorder;

/// The first workload, which clients watch.
pub const WATCHED: &str = "w0";
const ZONES: usize = 5;
const REPLICAS: usize = 3;
const LARGEST_WORKLOAD: usize = 1_000;

#[derive(Clone, Copy)]
pub struct Size {
    pub hosts: usize,
    pub replicas: usize,
    /// Whether agents keep their state on disk. A thousand that shared one disk would measure only that.
    pub is_on_disk: bool,
}

pub struct Fleet {
    /// The one that leads.
    pub manager: Manager,
    pub standbys: Vec<Manager>,
    pub recorder: Arc<Recorder>,
    workloads: Vec<String>,
    hosts: HashMap<String, AbortHandle>,
    agents: JoinSet<Result<(), trimtab_client::Error>>,
    folder: TempDir,
}

impl Fleet {
    /// One manager, on the embedded store.
    pub async fn start(binary: &Path, flags: &[&str], size: Size) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let data = format!("--data={}", folder.path().join("manager").display());
        let manager = Manager::start(binary, &[flags, &[&data]].concat(), folder.path().join("manager.log")).await?;
        Self::fill(manager, Vec::new(), folder, size).await
    }

    /// Three managers, with default settings.
    pub async fn start_on(etcd: &Etcd, binary: &Path, size: Size) -> Result<Self> {
        let (folder, urls) = (tempfile::tempdir()?, etcd.urls().join(","));
        let start = async |log| Manager::start(binary, &["--etcd", &urls], folder.path().join(log)).await;
        let first = start("first.log").await?;
        while !first.is_ready().await {
            sleep(Duration::from_millis(10)).await;
        }
        let standbys = vec![start("second.log").await?, start("third.log").await?];
        Self::fill(first, standbys, folder, size).await
    }

    /// Returns when every replica is made, and every partition led.
    async fn fill(manager: Manager, standbys: Vec<Manager>, folder: TempDir, size: Size) -> Result<Self> {
        let (recorder, workloads, hosts, agents) = Default::default();
        let mut fleet = Self { manager, standbys, recorder, workloads, hosts, agents, folder };
        (0..size.hosts).try_for_each(|number| fleet.add_agent(number, size))?;
        while fleet.count_hosts().await? < size.hosts {
            if let Some(ended) = fleet.agents.try_join_next() {
                bail!("an agent has stopped: {:?}", ended?);
            }
            sleep(Duration::from_millis(100)).await;
        }
        fleet.apply(size.replicas.div_ceil(REPLICAS)).await?;
        Ok(fleet)
    }

    /// As `kill -9` does: its connection closes, and it says nothing first.
    pub fn kill(&self, host: &str) {
        self.hosts[host].abort();
    }

    pub async fn router(&self, workloads: &[&str]) -> Result<Router> {
        let router = Router::new(&self.settings()?, workloads);
        router.ready().await?;
        Ok(router)
    }

    /// Every route, as a new client gets it.
    pub async fn routes(&self) -> Result<Vec<Route>> {
        let router = self.router(&[]).await?;
        Ok(self.workloads.iter().flat_map(|workload| router.routes(workload)).collect())
    }

    /// The live replicas, as a client sees them. Every partition must be whole, and led.
    pub async fn count_replicas(&self) -> Result<usize> {
        let mut count = 0;
        for route in self.routes().await? {
            ensure!(
                route.leader.is_some() && route.replicas.len() == REPLICAS,
                "{} is not whole: {route:?}",
                route.key
            );
            count += route.replicas.len();
        }
        Ok(count)
    }

    fn settings(&self) -> Result<Settings> {
        Ok(Settings::new(self.standbys.iter().chain([&self.manager]).map(|manager| &manager.address))?)
    }

    fn add_agent(&mut self, number: usize, size: Size) -> Result<()> {
        let name = format!("h{number}");
        let mut config = Config::new(&name);
        // Room to spare, even once half of the hosts are drained.
        config.registration.capacity.insert("cpu".into(), (4 * size.replicas / size.hosts).to_string());
        config.registration.labels.insert("zone".into(), format!("z{}", number % ZONES));
        config.registration.endpoint = Some(format!("{name}.invalid:9000"));
        let agent = match size.is_on_disk {
            true => Agent::open(config, &self.settings()?, self.folder.path().join(&name))?,
            false => Agent::in_memory(config, &self.settings()?),
        };
        self.hosts.insert(name, self.agents.spawn(agent.run(self.recorder.clone(), pending())));
        Ok(())
    }

    async fn count_hosts(&self) -> Result<usize> {
        let cluster: Value = serde_json::from_slice(&self.manager.command(&["snapshot", "--format", "json"]).await?)?;
        Ok(cluster["hosts"].as_array().map_or(0, Vec::len))
    }

    async fn apply(&mut self, partitions: usize) -> Result<()> {
        self.workloads = (0..partitions.div_ceil(LARGEST_WORKLOAD)).map(|number| format!("w{number}")).collect();
        let workload = |(number, name)| {
            let partitions = LARGEST_WORKLOAD.min(partitions - number * LARGEST_WORKLOAD);
            json!({"name": name, "partitions": partitions, "replicas": REPLICAS, "leader": true, "resources": {"cpu": 1}})
        };
        let workloads: Vec<_> = self.workloads.iter().enumerate().map(workload).collect();
        let file = self.folder.path().join("cluster.json");
        fs::write(
            &file,
            json!({"policy": {"spread": [{"by": "zone", "max": 1}]}, "workloads": workloads}).to_string(),
        )?;
        self.manager.command(&["apply", &file.to_string_lossy(), "--wait"]).await.map(drop)
    }
}
