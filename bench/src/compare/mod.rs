//! trimtab and other solvers on the same clusters, in one run.

pub mod chart;
pub mod peer;
mod results;
pub mod verdict;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use itertools::Itertools;
use trimtab_core::Cluster;
use trimtab_format::write_atomically;

use self::peer::{Peer, Setup};
use self::results::{Contest, Entry};
use self::verdict::Verdict;
use crate::generate::Scenario;
use crate::runner::Timing;
use crate::suite;

/// Each case's name, peer, scenario and hosts. All have 30 thousand replicas.
const CASES: [(&str, Peer, Scenario, usize); 7] = [
    ("rebalancer-cold", Peer::Rebalancer, Scenario::Cold, 1000),
    ("rebalancer-tight", Peer::Rebalancer, Scenario::Tight, 1000),
    ("rebalancer-skew", Peer::Rebalancer, Scenario::Skew, 1000),
    ("rebalancer-grow", Peer::Rebalancer, Scenario::Grow, 1000),
    ("rebalancer-drain", Peer::Rebalancer, Scenario::Drain, 1000),
    ("waged-cold", Peer::Waged, Scenario::Cold, 300),
    ("waged-grow", Peer::Waged, Scenario::Grow, 300),
];
const REPLICAS: usize = 30_000;

#[derive(Args)]
pub struct Compare {
    /// Run only the cases whose names contain one of these, as in `waged,drain`.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Use clusters of a tenth the size, to try the setup.
    #[arg(long)]
    small: bool,
    /// Keep the results in this file, for `chart`.
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    timing: Timing,
    #[command(flatten)]
    setup: Setup,
}

impl Compare {
    pub fn run(&self) -> Result<()> {
        let cases = suite::chosen(CASES.into(), &self.only, |case| case.0)?;
        // Better to learn of a missing peer now than in ten minutes.
        cases.iter().try_for_each(|(_, peer, ..)| peer.command(&self.setup).map(drop))?;
        let (shrink, size) = if self.small { (10, ", at a tenth of the size") } else { (1, "") };
        let mut out = io::stdout();
        let (seed, runs) = (self.seed, self.timing.runs);
        writeln!(out, "Seed {seed}{size}. One run of each peer; trimtab's median of {runs}.\n\n{}", results::HEADER)?;
        let mut contests = Vec::new();
        for (name, peer, scenario, hosts) in cases {
            let cluster = scenario.generate(hosts / shrink, REPLICAS / shrink, seed)?;
            let contest = self.contest(name, peer, &cluster).with_context(|| format!("case {name}"))?;
            write!(out, "{contest}")?;
            contests.push(contest);
            if let Some(path) = &self.save {
                write_atomically(path, |file| Ok(serde_json::to_writer_pretty(file, &contests)?))
                    .with_context(|| format!("can't write {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn contest(&self, case: &str, peer: Peer, cluster: &Cluster) -> Result<Contest> {
        let ours = ["quick", "normal"].into_iter().map(|effort| self.our_entry(effort, cluster)).try_collect()?;
        Ok(Contest { case: case.into(), peer: self.peer_entry(peer, cluster)?, ours })
    }

    fn our_entry(&self, effort: &str, cluster: &Cluster) -> Result<Entry> {
        let (plan, reading) = self.timing.runner(effort)?.measure(cluster, &[])?;
        let verdict = Verdict::of(cluster, plan.assignment)?;
        Ok(Entry {
            solver: format!("trimtab, {effort}"),
            seconds: reading.time.as_secs_f64(),
            remark: None,
            is_cut_short: false,
            verdict,
        })
    }

    fn peer_entry(&self, peer: Peer, cluster: &Cluster) -> Result<Entry> {
        let solution = peer.solve(cluster, &self.setup)?;
        let verdict = Verdict::of(cluster, solution.assignment)?;
        let (seconds, undoing, cap) = (solution.seconds, solution.undo_seconds, self.setup.peer_seconds);
        let has_stages = matches!(peer, Peer::Rebalancer);
        let is_skipped = has_stages && self.setup.skip_undo && verdict.moves > 0;
        let is_capped = has_stages && seconds + undoing >= f64::from(cap);
        let remarks = [
            (undoing > 0.0).then(|| format!("{} more to undo moves", results::time(undoing))),
            is_skipped.then(|| "undoing skipped".into()),
            is_capped.then(|| format!("stopped at {cap} s")),
        ];
        let remark = remarks.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"));
        Ok(Entry { solver: peer.title().into(), seconds, remark, is_cut_short: is_skipped || is_capped, verdict })
    }
}
