//! How long `explain` takes, with its fixes, on a large cluster.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;
use itertools::Itertools;
use trimtab_core::{Cluster, Tenant, Workload};

use crate::generate::Scenario;
use crate::{release_binary, stopwatch, suite};

const HEADER: &str = "\
| Case | Time | Fixes |
|---|--:|--:|";

#[derive(Args)]
pub struct Explain {
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many runs the median is taken over.
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZeroUsize,
    /// The binary to measure. By default, the workspace's release build.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

/// Each case's cluster, and the setting that keeps the newcomer out of it.
const CASES: [(&str, Scenario, &str); 4] = [
    ("too-large", Scenario::Drain, "workloads.newcomer.resources.memory=600"),
    ("over-quota", Scenario::Grow, "tenants.newcomer.quota.cpu=40"),
    ("no-such-label", Scenario::Drain, "workloads.newcomer.require.zone=z9"),
    ("pool-full", Scenario::Tenants, "tenants.newcomer.max_hosts=3"),
];

impl Explain {
    pub fn run(self) -> Result<()> {
        let (binary, folder) = (self.binary.map_or_else(release_binary, Ok)?, tempfile::tempdir()?);
        let (file, mut out) = (folder.path().join("cluster.json"), io::stdout());
        writeln!(out, "Seed {}, median of {}.\n\n{HEADER}", self.seed, self.runs)?;
        for (name, scenario, setting) in CASES {
            suite::save(&with_newcomer(scenario.generate(1_000, 30_000, self.seed)?), &file)?;
            let mut command = Command::new(&binary);
            command.arg("explain").arg(&file).args(["--for", "newcomer", "--format", "json", "--set", setting]);
            let fixes = String::from_utf8(command.output()?.stdout)?.matches("\"flags\":").count();
            ensure!(fixes > 0, "case {name} got no fix");
            let readings: Vec<_> = (0..self.runs.get()).map(|_| stopwatch::measure(&command)).try_collect()?;
            let time = readings.iter().map(|reading| reading.time).sorted().collect_vec()[readings.len() / 2];
            writeln!(out, "| {name} | {:.2} s | {fixes} |", time.as_secs_f64())?;
        }
        Ok(())
    }
}

fn with_newcomer(mut cluster: Cluster) -> Cluster {
    let workload = Workload::new("newcomer").with_partitions(20).with_replicas(3);
    let mut workload = workload.with_resource("cpu", 8).with_resource("memory", 16);
    workload.tenant = Some("newcomer".into());
    cluster.tenants.push(Tenant::new("newcomer"));
    cluster.workloads.push(workload);
    cluster
}
