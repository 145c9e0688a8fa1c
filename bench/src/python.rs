//! The same plans from the command line and from the Python package.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;

use crate::generate::Scenario;
use crate::runner::Timing;
use crate::suite;

const SCRIPT: &str = include_str!("../peers/from_python.py");

#[derive(clap::Args)]
pub struct Python {
    /// An interpreter that has the package, built from this checkout.
    #[arg(long, value_name = "FILE", default_value = "python3")]
    python: PathBuf,
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    timing: Timing,
}

impl Python {
    pub fn run(self) -> Result<()> {
        let (runner, folder, mut out) = (self.timing.runner("normal")?, tempfile::tempdir()?, io::stdout());
        let [cluster, plan, python_plan] =
            ["cluster", "plan", "python"].map(|it| folder.path().join(format!("{it}.json")));
        let (mut binary, mut python) = (Command::new(&runner.binary), Command::new(&self.python));
        binary.arg("plan").arg(&cluster).arg("-o").arg(&plan);
        python.args(["-c", SCRIPT]).args([&cluster, &python_plan]);
        writeln!(out, "Seed {}, median of {}.\n", self.seed, runner.runs)?;
        writeln!(
            out,
            "| Case | Command line | From Python | Ratio | With Python's start | Ratio |\n|---|--:|--:|--:|--:|--:|"
        )?;
        for scenario in Scenario::value_variants() {
            suite::save(&scenario.generate(1_000, 30_000, self.seed)?, &cluster)?;
            // The two take turns, since the machine's speed drifts.
            let measure = |_| -> Result<[f64; 3]> {
                let ((command, _), (process, printed)) = (time(&mut binary)?, time(&mut python)?);
                Ok([command, printed.trim().parse()?, process])
            };
            let runs: Vec<_> = (0..runner.runs.get()).map(measure).try_collect()?;
            ensure!(fs::read(&plan)? == fs::read(&python_plan)?, "the plans differ; build both from one commit");
            let median =
                |column: usize| runs.iter().map(|run| run[column]).sorted_by(f64::total_cmp).as_slice()[runs.len() / 2];
            let (case, [command, call, process]) = (format!("{scenario:?}-30k").to_lowercase(), [0, 1, 2].map(median));
            let (call_ratio, process_ratio) = (call / command, process / command);
            writeln!(
                out,
                "| {case} | {command:.3} s | {call:.3} s | {call_ratio:.2} | {process:.3} s | {process_ratio:.2} |"
            )?;
        }
        Ok(())
    }
}

/// A whole process's seconds, and what it printed.
fn time(command: &mut Command) -> Result<(f64, String)> {
    let start = Instant::now();
    let output = command.output().with_context(|| format!("can't run {}", command.get_program().display()))?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(output.status.success(), "it failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok((seconds, String::from_utf8(output.stdout)?))
}
