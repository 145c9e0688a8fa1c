//! Clusters of many shapes, against the assignment that was planted in each, and small ones against CP-SAT.

mod cluster;
mod generate;
mod shape;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
pub use generate::Planted;
use itertools::Itertools;
use serde::Deserialize;
pub use shape::{Shape, Start};
use trimtab_core::{Cluster, Goal, Plan, Status};

use crate::compare::peer::Python;
use crate::runner::Timing;
use crate::suite;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases whose names contain one of these, as in `wide,pools-cold`.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Use 12 hosts of 8 replicas in place of 100 of 30, and give CP-SAT so many seconds on each cluster.
    #[arg(long, value_name = "SECONDS")]
    cp_sat: Option<u32>,
    #[command(flatten)]
    python: Python,
    #[command(flatten)]
    timing: Timing,
}

/// The best moves or host cost that CP-SAT found, and what it proved.
#[derive(Deserialize)]
struct Solved {
    best: Option<u64>,
    bound: u64,
    seconds: f64,
}

/// What a plan achieved.
struct Achieved {
    /// Its moves, or under `pack` the cost of its hosts.
    value: u64,
    flaw: Option<String>,
}

impl Achieved {
    fn of(cluster: &Cluster, plan: &Plan) -> Self {
        let imbalance = plan.summary.imbalance_after.values().copied().fold(0.0, f64::max);
        let packs = cluster.policy.goal == Goal::Pack;
        let in_use = plan.assignment.iter().flat_map(|(.., replicas)| replicas).counts_by(|replica| &replica.host);
        let costs = cluster.hosts.iter().filter(|host| in_use.contains_key(&host.name)).map(|host| host.cost.to_f64());
        let flaw = match plan.status {
            Status::Ok if packs || imbalance <= cluster.policy.tolerance => None,
            Status::Ok => Some(format!("{:.1}% imbalance", 100.0 * imbalance)),
            _ => Some(format!("{} unplaced, {} broken", plan.unplaced.len(), plan.violations.len())),
        };
        Self { value: if packs { costs.sum::<f64>() as u64 } else { plan.summary.moves as u64 }, flaw }
    }

    /// Why it is not as good as `most`, if it isn't.
    fn miss(&self, most: u64) -> Option<String> {
        self.flaw.clone().or_else(|| (self.value > most).then(|| format!("above {most}")))
    }
}

type Case = (String, Shape, Start);

impl Args {
    pub fn run(&self) -> Result<()> {
        let applies = |&(&shape, &start): &(&Shape, &Start)| match self.cp_sat {
            Some(_) => shape != Shape::Pools && start != Start::Cold,
            None => (shape, start) != (Shape::Pools, Start::Pack),
        };
        let all = Shape::value_variants().iter().cartesian_product(Start::value_variants()).filter(applies);
        let all = all.map(|(&shape, &start)| (format!("{shape:?}-{start:?}").to_lowercase(), shape, start));
        let cases = suite::chosen(all.collect(), &self.only, |case: &Case| &case.0)?;
        writeln!(io::stdout(), "Seed {}, median of {}.\n", self.seed, self.timing.runs)?;
        match self.cp_sat {
            Some(seconds) => self.against_cp_sat(&cases, seconds),
            None => self.against_planted(&cases),
        }
    }

    fn against_planted(&self, cases: &[Case]) -> Result<()> {
        let (runner, mut out, mut held) = (self.timing.runner("normal")?, io::stdout(), 0);
        writeln!(out, "| Case | Time | Moves or host cost | Planted | Miss |\n|---|--:|--:|--:|---|")?;
        for &(ref name, shape, start) in cases {
            let planted = Planted::new(shape, start, 100, 30, self.seed);
            let cluster = planted.cluster();
            let (plan, reading) = runner.measure(&cluster, &[])?;
            let (achieved, seconds) = (Achieved::of(&cluster, &plan), reading.time.as_secs_f64());
            let miss = achieved.miss(planted.known * 102 / 100);
            held += usize::from(miss.is_none());
            writeln!(
                out,
                "| {name} | {seconds:.2} s | {} | {} | {} |",
                achieved.value,
                planted.known,
                miss.unwrap_or_default()
            )?;
        }
        Ok(writeln!(out, "\n{held} of {} are whole, within tolerance, and at most 2% above the planted.", cases.len())?)
    }

    fn against_cp_sat(&self, cases: &[Case], seconds: u32) -> Result<()> {
        let (runner, mut out, mut sums) = (self.timing.runner("normal")?, io::stdout(), [0; 4]);
        writeln!(out, "| Case | Time | CP-SAT's | Moves or host cost | CP-SAT's | Bound | CP-SAT's | Miss |")?;
        writeln!(out, "|---|--:|--:|--:|--:|--:|--:|---|")?;
        for &(ref name, shape, start) in cases {
            let planted = Planted::new(shape, start, 12, 8, self.seed);
            let (cluster, solved) = (planted.cluster(), self.solve(&planted, seconds)?);
            let (plan, reading) = runner.measure(&cluster, &[])?;
            let (achieved, bound) = (Achieved::of(&cluster, &plan), plan.summary.move_cost_bound.to_f64() as u64);
            let miss =
                achieved.miss(solved.best.map_or(u64::MAX, |best| best + (best / 10).max(1))).unwrap_or_default();
            if let Some(best) = solved.best.filter(|_| !planted.packs) {
                ensure!(achieved.flaw.is_some() || bound <= best, "the bound of {name} is above what CP-SAT found");
                sums.iter_mut().zip([achieved.value, best, bound, solved.bound]).for_each(|(sum, term)| *sum += term);
            }
            let best = solved.best.map_or("none".into(), |best| best.to_string());
            let bound = if planted.packs { String::new() } else { bound.to_string() };
            write!(out, "| {name} | {:.2} s | {:.2} s | ", reading.time.as_secs_f64(), solved.seconds)?;
            writeln!(out, "{} | {best} | {bound} | {} | {miss} |", achieved.value, solved.bound)?;
        }
        Ok(writeln!(out, "| Moves, where CP-SAT found any | | | {} | |", sums.iter().format(" | "))?)
    }

    fn solve(&self, planted: &Planted, seconds: u32) -> Result<Solved> {
        let problem = tempfile::NamedTempFile::new()?;
        std::fs::write(&problem, serde_json::to_vec(planted)?)?;
        let mut driver = self.python.driver("cp_sat.py")?;
        driver.arg(problem.path()).arg(seconds.to_string()).stderr(Stdio::inherit());
        let output = driver.output().context("can't run CP-SAT's driver")?;
        ensure!(output.status.success(), "CP-SAT's driver ended with {}", output.status);
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}
