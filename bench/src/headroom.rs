//! How long the commands that only answer take, on 1,000 hosts and 30,000 replicas.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::generate::Scenario;
use crate::planted::{Planted, Shape, Start};
use crate::runner::Timing;
use crate::stopwatch::{self, Reading};
use crate::suite;

const SCENARIOS: [Scenario; 3] = [Scenario::Grow, Scenario::Drain, Scenario::Kafka];
const QUESTIONS: &[&str] = &["headroom --survive host", "headroom --survive zone", "maintenance"];
/// For single replicas with a heavy tail, which make these the hardest.
const VM_QUESTIONS: &[&str] =
    &["headroom --shrink --survive host", "maintenance --evacuate", "plan --set policy.survive=[host]"];

#[derive(clap::Args)]
pub struct Headroom {
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    timing: Timing,
}

impl Headroom {
    pub fn run(self) -> Result<()> {
        let runner = self.timing.runner("normal")?;
        print_table(&runner.binary, self.seed, runner.runs)
    }
}

/// Prints a Markdown table, with each answer's verdict.
fn print_table(binary: &Path, seed: u64, runs: NonZeroUsize) -> Result<()> {
    let (mut out, folder) = (io::stdout(), tempfile::tempdir()?);
    let file = folder.path().join("cluster.json");
    writeln!(
        out,
        "Seed {seed}, median of {runs}.\n\n| Case | Question | Time | Memory | Verdict |\n|---|---|--:|--:|---|"
    )?;
    let generated =
        |it: Scenario| Ok((format!("{it:?}-30k").to_lowercase(), it.generate(1_000, 30_000, seed)?, QUESTIONS));
    let mut cases: Vec<_> = SCENARIOS.into_iter().map(generated).collect::<Result<_>>()?;
    cases.push(("vm-skew".into(), Planted::new(Shape::Vm, Start::Skew, 1_000, 30, seed).cluster(), VM_QUESTIONS));
    for (case, cluster, questions) in cases {
        suite::save(&cluster, &file)?;
        for question in questions {
            let mut command = Command::new(binary);
            command.args(question.split(' ')).arg(&file);
            let readings: Vec<Reading> = (0..runs.get()).map(|_| stopwatch::measure(&command)).try_collect()?;
            let times = readings.iter().map(|reading| reading.time.as_secs_f64()).sorted_by(f64::total_cmp);
            let time = times.as_slice()[readings.len() / 2];
            let memory = readings.iter().map(|reading| reading.peak_bytes >> 20).max().unwrap_or_default();
            let answer = String::from_utf8(command.output().context("can't run trimtab")?.stdout)?;
            let verdict = answer.lines().next().unwrap_or_default();
            writeln!(out, "| {case} | `{question}` | {time:.2} s | {memory} MiB | {verdict} |")?;
        }
    }
    Ok(())
}
