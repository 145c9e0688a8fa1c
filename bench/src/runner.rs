//! Plans a cluster with the trimtab binary, and has the plan judged.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use trimtab_core::{Cluster, HostState, Name, Op, Plan, ReplicaState, Status};
use trimtab_format::{Source, read_plan};

use crate::stopwatch::{self, Reading};
use crate::suite::{self, Case};
use crate::table::Outcome;

/// The flags of every command that times the binary.
#[derive(Args)]
pub struct Timing {
    /// How many runs the median is taken over.
    #[arg(long, default_value = "5", value_name = "N")]
    pub runs: NonZeroUsize,
    /// The binary to measure. By default, the workspace's release build.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

impl Timing {
    pub fn runner(&self, effort: &str) -> Result<Runner> {
        let binary = self.binary.clone().map_or_else(crate::release_binary, Ok)?;
        ensure!(binary.is_file(), "{} is missing; build it with `cargo build --release`", binary.display());
        Ok(Runner { binary, effort: effort.into(), runs: self.runs })
    }
}

/// How to run trimtab.
pub struct Runner {
    pub binary: PathBuf,
    pub effort: String,
    pub runs: NonZeroUsize,
}

impl Runner {
    pub fn run(&self, case: &Case) -> Result<Outcome> {
        let clusters = case.clusters()?;
        let mut outcomes = clusters.iter().map(|cluster| self.plan(cluster, case.flags));
        outcomes.fold_ok(Outcome::default(), Outcome::merge)
    }

    /// A plan that has passed the check, with the median time and the largest memory.
    pub fn measure(&self, cluster: &Cluster, flags: &[&str]) -> Result<(Plan, Reading)> {
        let folder = tempfile::tempdir()?;
        let (cluster_file, plan_file) = (folder.path().join("cluster.json"), folder.path().join("plan.json"));
        suite::save(cluster, &cluster_file)?;
        let mut command = Command::new(&self.binary);
        command.arg("plan").arg(&cluster_file).arg("-o").arg(&plan_file).args(["--effort", &self.effort]).args(flags);
        let readings: Vec<Reading> = (0..self.runs.get()).map(|_| stopwatch::measure(&command)).try_collect()?;
        self.judge(&cluster_file, &plan_file)?;
        let time = readings.iter().map(|reading| reading.time).sorted().nth(readings.len() / 2).unwrap_or_default();
        let peak_bytes = readings.iter().map(|reading| reading.peak_bytes).max().unwrap_or_default();
        Ok((read_plan(&Source::read(&plan_file)?)?, Reading { time, peak_bytes }))
    }

    fn plan(&self, cluster: &Cluster, flags: &[&str]) -> Result<Outcome> {
        let (plan, Reading { time, peak_bytes }) = self.measure(cluster, flags)?;
        let summary = &plan.summary;
        Ok(Outcome {
            partial: plan.status != Status::Ok,
            time,
            peak_bytes,
            moves: summary.moves,
            move_cost: summary.move_cost.to_f64(),
            move_cost_bound: summary.move_cost_bound.to_f64(),
            waves: summary.waves,
            least_waves: least_waves(cluster, &plan),
            imbalance: summary.imbalance_after.values().copied().fold(0.0, f64::max),
            hosts_used: summary.hosts_used,
            gpu_allocated: allocated_share(cluster, &plan, "gpu"),
        })
    }

    fn judge(&self, cluster: &Path, plan: &Path) -> Result<()> {
        let mut check = Command::new(&self.binary);
        let verdict =
            check.arg("check").arg(cluster).arg("--plan").arg(plan).output().context("can't run the check")?;
        let said = [verdict.stdout, verdict.stderr].concat();
        ensure!(verdict.status.success(), "the plan was refused: {}", String::from_utf8_lossy(&said));
        Ok(())
    }
}

/// The waves that the busiest host needs for its copies, at the throttle's rate. No order of these steps has fewer.
fn least_waves(cluster: &Cluster, plan: &Plan) -> usize {
    let down = cluster.hosts.iter().filter(|host| host.state == HostState::Down).map(|host| &host.name).collect_vec();
    let mut copies = HashMap::<&Name, usize>::new();
    for step in plan.steps() {
        let replicas = || cluster.assignment.get(&step.workload, &step.partition).iter();
        let (source, target) = match &step.op {
            Op::Move { from, to } => (Some(from).filter(|from| !down.contains(from)), to),
            Op::Add(host) if replicas().any(|replica| replica.state == ReplicaState::Active) => (None, host),
            _ => continue,
        };
        source.into_iter().chain([target]).for_each(|host| *copies.entry(host).or_default() += 1);
    }
    let busiest = copies.into_values().max().unwrap_or_default();
    busiest.div_ceil(cluster.policy.throttle.per_host as usize).max(plan.waves.len().min(1))
}

fn allocated_share(cluster: &Cluster, plan: &Plan, resource: &str) -> Option<f64> {
    let capacity: f64 = cluster.hosts.iter().filter_map(|host| host.capacity_of(resource)).map(|it| it.to_f64()).sum();
    let used = cluster.workloads.iter().filter_map(|workload| {
        let placed: usize = plan.assignment.partitions(&workload.name).map(|(_, replicas)| replicas.len()).sum();
        Some(workload.resources.get(resource)?.to_f64() * placed as f64)
    });
    (capacity > 0.0).then(|| used.sum::<f64>() / capacity)
}
