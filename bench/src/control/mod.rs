//! The control plane's targets, against real manager processes.

mod etcd;
mod fleet;
mod manager;
mod watch;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use itertools::Itertools;
use tokio::time::{sleep, timeout};
use trimtab_client::{Route, Router};

use self::fleet::{Fleet, Size, WATCHED};
use self::watch::{Sighting, Watchers};

/// Of a measurement that has gone wrong.
const TIME_LIMIT: Duration = Duration::from_secs(600);
const SMALL: Size = Size { hosts: 20, replicas: 1_200, is_on_disk: true };
const DRAINS: usize = 10;

#[derive(Args)]
pub struct Control {
    /// Run only these.
    #[arg(long, value_enum, value_delimiter = ',', value_name = "CASE")]
    only: Vec<Case>,
    /// The agents of the large cluster. It has a hundred replicas for each.
    #[arg(long, default_value_t = 1_000, value_name = "N", value_parser = clap::value_parser!(u16).range(20..))]
    hosts: u16,
    /// The clients that watch it.
    #[arg(long, default_value = "100", value_name = "N")]
    watchers: NonZeroUsize,
    /// For how many seconds the manager's CPU time at rest is read.
    #[arg(long, default_value = "30", value_name = "N")]
    seconds: NonZeroUsize,
    /// How many hosts die for each lease, each in a new cluster; and how many managers, one after another.
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZeroUsize,
    /// How many changes `churn` makes.
    #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = clap::value_parser!(u16).range(100..))]
    changes: u16,
    /// The binary to measure. By default, the workspace's release build.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Case {
    /// A host dies, with the default lease.
    Death,
    /// A host dies, with a lease of 2 s.
    QuickDeath,
    /// Leaders are handed over as hosts are drained.
    Handover,
    /// The large cluster starts from nothing, and then rests.
    Scale,
    /// Many clients watch the large cluster's leaders change.
    Watch,
    /// The large cluster's leading manager dies. It needs etcd, and a binary with that feature.
    Takeover,
    /// A cluster on etcd is changed many times. It needs the same.
    Churn,
}

impl Control {
    pub fn run(&self) -> Result<()> {
        allow_many_connections()?;
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        writeln!(io::stdout(), "| Measure | Target | Measured |\n|---|--:|--:|")?;
        for &case in Case::value_variants().iter().filter(|case| self.only.is_empty() || self.only.contains(case)) {
            runtime.block_on(async { timeout(TIME_LIMIT, self.measure(case)).await.context("it never ended")? })?;
        }
        Ok(())
    }

    async fn measure(&self, case: Case) -> Result<()> {
        match case {
            Case::Death => self.death("10s", "11 s").await,
            Case::QuickDeath => self.death("2s", "3 s").await,
            Case::Handover => self.handover().await,
            Case::Scale => self.scale().await,
            Case::Watch => self.watch().await,
            Case::Takeover => etcd::takeover(&self.binary()?, self.large(), self.runs.get()).await,
            Case::Churn => etcd::churn(&self.binary()?, Size { is_on_disk: false, ..SMALL }, self.changes.into()).await,
        }
    }

    async fn start(&self, size: Size, flags: &[&str]) -> Result<Fleet> {
        Fleet::start(&self.binary()?, flags, size).await
    }

    fn binary(&self) -> Result<PathBuf> {
        self.binary.clone().map_or_else(crate::release_binary, Ok)
    }

    fn large(&self) -> Size {
        Size { hosts: self.hosts.into(), replicas: 100 * usize::from(self.hosts), is_on_disk: false }
    }

    async fn death(&self, lease: &str, target: &str) -> Result<()> {
        let mut slowest = Duration::ZERO;
        for run in 0..self.runs.get() {
            let fleet = self.start(SMALL, &["--lease", lease]).await?;
            let router = fleet.router(&[WATCHED]).await?;
            let victim = leaders(&router).into_iter().cycle().nth(run).context("nothing is led")?;
            let is_led_elsewhere = |route: &Route| route.leader.as_ref().is_some_and(|leader| *leader != victim);
            let (mut seen, start) = (router.revision(), Instant::now());
            fleet.kill(&victim);
            while !router.routes(WATCHED).iter().all(is_led_elsewhere) {
                seen = Some(router.wait_for_change(seen).await?);
            }
            slowest = slowest.max(start.elapsed());
        }
        let measure = format!("A host dies → a client knows its new leaders; lease {lease}, slowest of {}", self.runs);
        row(&measure, target, &format!("{:.2} s", slowest.as_secs_f64()))
    }

    async fn handover(&self) -> Result<()> {
        let sightings = drain_under_watch(&self.start(SMALL, &[]).await?, 1).await?;
        let gaps: Vec<_> = sightings.iter().map(Sighting::since_follow).try_collect()?;
        row(&format!("A planned handover → time without a leader; p99 of {}", gaps.len()), "100 ms", &p99(gaps)?)
    }

    async fn scale(&self) -> Result<()> {
        let (size, start) = (self.large(), Instant::now());
        let fleet = self.start(size, &[]).await?;
        let converged = format!("{:.1} s", start.elapsed().as_secs_f64());
        let replicas = fleet.count_replicas().await?;
        row(&format!("{} agents, {replicas} replicas: converged from cold", size.hosts), "60 s", &converged)?;

        let (before, start) = (fleet.manager.cpu_time()?, Instant::now());
        sleep(Duration::from_secs(self.seconds.get() as u64)).await;
        let share = (fleet.manager.cpu_time()? - before).div_duration_f64(start.elapsed());
        let (resident, peak) = (fleet.manager.megabytes("VmRSS")?, fleet.manager.megabytes("VmHWM")?);
        ensure!(fleet.count_replicas().await? == replicas, "the cluster was not at rest");
        row("Then the manager's share of a core", "15%", &format!("{:.1}%", 100.0 * share))?;
        row("And its memory", "500 MB", &format!("{resident:.0} MB, after a peak of {peak:.0}"))
    }

    async fn watch(&self) -> Result<()> {
        let sightings = drain_under_watch(&self.start(self.large(), &[]).await?, self.watchers.get()).await?;
        let measure = format!("A change → {} watching clients have it; p99 of {}", self.watchers, sightings.len());
        row(&measure, "500 ms", &p99(sightings.iter().map(Sighting::since_lead).collect())?)
    }
}

/// Drains hosts one after another. Gives each client's sighting of each new leader.
async fn drain_under_watch(fleet: &Fleet, clients: usize) -> Result<Vec<Sighting>> {
    let hosts = leaders(&fleet.router(&[WATCHED]).await?);
    let watchers = Watchers::start(fleet, clients).await?;
    for host in hosts.iter().take(DRAINS) {
        fleet.manager.command(&["drain", host, "--wait"]).await?;
    }
    watchers.finish().await
}

/// The hosts that lead partitions of the watched workload.
fn leaders(router: &Router) -> Vec<String> {
    router.routes(WATCHED).into_iter().filter_map(|route| route.leader).sorted().dedup().collect()
}

fn p99(mut times: Vec<Duration>) -> Result<String> {
    ensure!(!times.is_empty(), "no leader changed");
    times.sort();
    Ok(format!("{:.1} ms", 1000.0 * times[(99 * times.len()).div_ceil(100) - 1].as_secs_f64()))
}

fn row(measure: &str, target: &str, measured: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "| {measure} | {target} | {measured} |")?)
}

/// Each agent has a connection, and the usual soft limit is 1,024 open files.
fn allow_many_connections() -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    }
    Ok(())
}
