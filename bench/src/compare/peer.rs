//! Runs another solver by way of its driver in `bench/peers`.
//!
//! A driver reads a [`Problem`] and writes an [`Answer`], both in JSON.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use trimtab_core::{Assignment, Cluster, Name, Resources, Workload};

const DRIVERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");
const INSTALLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/peers");

#[derive(Clone, Copy)]
pub enum Peer {
    Rebalancer,
    Waged,
}

/// Where the peers are, and how long they may take.
#[derive(Args)]
pub struct Setup {
    #[command(flatten)]
    python: Python,
    /// The folder of Helix's jars. By default, the one that bench/peers/setup.sh fills.
    #[arg(long, value_name = "FOLDER")]
    jars: Option<PathBuf>,
    /// The most that Rebalancer may take on a case. WAGED makes one pass, and has no such limit.
    #[arg(long, default_value_t = 300, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub peer_seconds: u32,
    /// Stop Rebalancer once it has balanced the hosts. It then reports more moves.
    #[arg(long)]
    pub skip_undo: bool,
}

#[derive(Args)]
pub struct Python {
    /// A Python that has the peer. By default, the one that bench/peers/setup.sh installs.
    #[arg(long, value_name = "FILE")]
    python: Option<PathBuf>,
}

impl Python {
    /// The command that runs a script of `bench/peers`.
    pub fn driver(&self, script: &str) -> Result<Command> {
        let mut python = Command::new(installed(&self.python, "python/bin/python")?);
        python.arg(Path::new(DRIVERS).join(script));
        Ok(python)
    }
}

fn installed(given: &Option<PathBuf>, usual: &str) -> Result<PathBuf> {
    let path = given.clone().unwrap_or(Path::new(INSTALLED).join(usual));
    ensure!(path.exists(), "{} is missing; bench/peers/setup.sh installs the peers", path.display());
    Ok(path)
}

pub struct Solution {
    pub assignment: Assignment,
    pub seconds: f64,
    pub undo_seconds: f64,
}

impl Peer {
    pub fn title(self) -> &'static str {
        match self {
            Self::Rebalancer => "Rebalancer 1.0.4",
            Self::Waged => "Helix WAGED 1.4.3",
        }
    }

    pub fn solve(self, cluster: &Cluster, setup: &Setup) -> Result<Solution> {
        let folder = tempfile::tempdir()?;
        let (problem_file, answer_file) = (folder.path().join("problem.json"), folder.path().join("answer.json"));
        let problem = Problem::of(cluster);
        fs::write(&problem_file, serde_json::to_vec(&problem)?)?;
        let mut command = self.command(setup)?;
        let output = command.arg(problem_file).arg(&answer_file).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("can't run {}", command.get_program().display()))?;
        ensure!(output.status.success(), "{} failed: {}", self.title(), String::from_utf8_lossy(&output.stderr));

        let Answer { seconds, undo_seconds, hosts } = serde_json::from_slice(&fs::read(answer_file)?)?;
        ensure!(hosts.len() == problem.partitions.len(), "{} left partitions out of its answer", self.title());
        let mut assignment = Assignment::default();
        for (partition, hosts) in problem.partitions.iter().zip(hosts) {
            assignment.set(partition.workload, partition.name.as_str(), hosts);
        }
        Ok(Solution { assignment, seconds, undo_seconds })
    }

    /// Fails if the peer isn't installed.
    pub fn command(self, setup: &Setup) -> Result<Command> {
        let drivers = Path::new(DRIVERS);
        Ok(match self {
            Self::Rebalancer => {
                let mut python = setup.python.driver("meta_rebalancer.py")?;
                python.arg(format!("--seconds={}", setup.peer_seconds));
                python.args(setup.skip_undo.then_some("--skip-undo"));
                python
            }
            Self::Waged => {
                let class_path = env::join_paths([drivers.join("helix"), installed(&setup.jars, "jars")?.join("*")])?;
                let mut java = Command::new("java");
                java.args(["-XX:+UseParallelGC", "-Xms2g", "-cp"]).arg(class_path);
                java.arg(drivers.join("helix/Waged.java"));
                java
            }
        })
    }
}

/// A generated cluster: every resource is balanced, and a partition has one replica to a zone.
#[derive(Serialize)]
struct Problem<'a> {
    resources: Vec<&'a str>,
    tolerance: f64,
    hosts: Vec<Host<'a>>,
    partitions: Vec<Partition<'a>>,
}

#[derive(Serialize)]
struct Host<'a> {
    name: &'a str,
    zone: Option<&'a str>,
    open: bool,
    /// In thousandths, as are sizes.
    capacity: Vec<u128>,
}

#[derive(Serialize)]
struct Partition<'a> {
    workload: &'a str,
    name: String,
    replicas: u32,
    size: Vec<u128>,
    hosts: Vec<&'a str>,
}

#[derive(Deserialize)]
struct Answer {
    /// Those spent solving, without reading, building a model, or undoing moves.
    seconds: f64,
    #[serde(default)]
    undo_seconds: f64,
    /// For each partition of the problem, in order.
    hosts: Vec<Vec<String>>,
}

impl<'a> Problem<'a> {
    fn of(cluster: &'a Cluster) -> Self {
        let resources = cluster.policy.balance.iter().flatten().map(|name| &**name).collect_vec();
        let amounts =
            |of: &Resources| resources.iter().map(|name| of.get(name).unwrap_or_default().thousandths()).collect();
        let host = |host: &'a trimtab_core::Host| Host {
            name: &host.name,
            zone: host.label("zone").map(|zone| &**zone),
            open: host.state.is_open(),
            capacity: amounts(&host.capacity),
        };
        let partition = |workload: &'a Workload, name: Name| Partition {
            workload: &workload.name,
            replicas: workload.replicas,
            size: amounts(workload.overrides.get(&name).map_or(&workload.resources, |own| &own.resources)),
            hosts: cluster.assignment.get(&workload.name, &name).iter().map(|replica| &*replica.host).collect(),
            name: name.to_string(),
        };
        let partitions =
            |workload: &'a Workload| workload.partitions.names().map(move |name| partition(workload, name));
        Self {
            tolerance: cluster.policy.tolerance,
            hosts: cluster.hosts.iter().map(host).collect(),
            partitions: cluster.workloads.iter().flat_map(partitions).collect(),
            resources,
        }
    }
}
