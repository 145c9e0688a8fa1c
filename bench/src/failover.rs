//! How soon a planner that is kept in memory knows what to do about a failed host.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use trimtab_core::{Change, HostState, Name, Options, Planner, Status};

use crate::generate::Scenario;

const HEADER: &str = "\
| Hosts | Replicas | Moves | Steps found | Slowest | Plan returned |
|--:|--:|--:|--:|--:|--:|";

#[derive(Args)]
pub struct Failover {
    /// The hosts of the cluster. It has a hundred replicas for each.
    #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    hosts: u32,
    /// Picks the cluster.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many hosts fail, each in a copy of the cluster.
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZeroUsize,
}

struct Repair {
    moves: usize,
    found: Duration,
    returned: Duration,
}

impl Failover {
    pub fn run(&self) -> Result<()> {
        let (hosts, runs) = (self.hosts as usize, self.runs.get());
        let mut planner = Planner::new(Scenario::Cold.generate(hosts, 100 * hosts, self.seed)?)?;
        let placed = planner.plan(&Options::default())?.assignment;
        planner.apply(Change::Assign(placed))?;
        let cluster = planner.cluster();
        let failing = (0..runs).map(|run| &cluster.hosts[run * hosts / runs].name);
        let repairs: Vec<Repair> = failing.map(|host| repair(Planner::new(cluster.clone())?, host)).try_collect()?;

        let ranked = |time: fn(&Repair) -> Duration| repairs.iter().map(time).sorted().collect_vec();
        let (found, returned) = (ranked(|repair| repair.found), ranked(|repair| repair.returned));
        let moves = repairs.iter().map(|repair| repair.moves).sorted().collect_vec()[runs / 2];
        let times = [found[runs / 2], found[runs - 1], returned[runs / 2]];
        let times = times.map(|time| format!("{:.1} ms", 1000.0 * time.as_secs_f64())).join(" | ");
        let mut out = io::stdout();
        writeln!(out, "Seed {}, median of {runs}.\n\n{HEADER}", self.seed)?;
        Ok(writeln!(out, "| {hosts} | {} | {moves} | {times} |", 100 * hosts)?)
    }
}

fn repair(mut planner: Planner, host: &Name) -> Result<Repair> {
    // This also builds the state that the next plan starts from.
    ensure!(planner.plan(&Options::default())?.waves.is_empty(), "the cluster is not at rest");
    let checking = Arc::new(OnceLock::new());
    let reached = Arc::clone(&checking);
    let mut options = Options::default().on_progress(move |progress| {
        if progress.stage == "checking" {
            reached.get_or_init(Instant::now);
        }
    });
    options.repair_only = true;

    let start = Instant::now();
    planner.apply(Change::SetHostState(host.clone(), HostState::Down))?;
    let plan = planner.plan(&options)?;
    let returned = start.elapsed();
    ensure!(plan.status == Status::Ok, "the failure of {host} was not repaired");
    let found = *checking.get().context("the planner never reported that it was checking")? - start;
    Ok(Repair { moves: plan.summary.moves, found, returned })
}
