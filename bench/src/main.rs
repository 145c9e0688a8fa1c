//! Measures the trimtab binary on generated and public clusters. `docs/benchmarks.md` has the method.

mod datasets;
mod generate;
mod random;
mod runner;
mod stopwatch;
mod suite;
mod table;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, ValueEnum};

use crate::generate::Scenario;
use crate::runner::Runner;

/// Measures the trimtab binary on generated and public clusters.
#[derive(Parser)]
enum Command {
    /// Plan each case, check the plan, and print a Markdown table.
    Run(Run),
    /// Write a generated cluster to a file.
    Generate {
        scenario: Scenario,
        hosts: usize,
        replicas: usize,
        /// The cluster file to write, in JSON.
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// Picks the cluster.
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Write a public data set as a cluster file.
    Convert {
        data_set: DataSet,
        /// The folder of public data sets; for vector-packing, one .vbp file.
        #[arg(long, value_name = "PATH")]
        data: PathBuf,
        /// The cluster file to write, in JSON.
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
    },
    #[command(hide = true)]
    Stopwatch { program: OsString, arguments: Vec<OsString> },
}

#[derive(Clone, Copy, ValueEnum)]
enum DataSet {
    Gpu,
    Tianchi,
    VectorPacking,
}

#[derive(Args)]
struct Run {
    /// Run only the cases whose names contain one of these, as in `30k,gpu`.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// Picks the generated clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Passed to `trimtab plan`.
    #[arg(long, default_value = "normal", value_parser = ["quick", "normal", "thorough"])]
    effort: String,
    /// How many runs the median is taken over.
    #[arg(long, default_value = "5", value_name = "N")]
    runs: NonZeroUsize,
    /// The folder of public data sets. Without it, only generated clusters run.
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// The binary to measure. By default, the workspace's release build.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Run(run) => print_table(run),
        Command::Generate { scenario, hosts, replicas, output, seed } => {
            suite::save(&scenario.generate(hosts, replicas, seed)?, &output)
        }
        Command::Convert { data_set, data, output } => {
            let convert = match data_set {
                DataSet::Gpu => datasets::gpu,
                DataSet::Tianchi => datasets::tianchi,
                DataSet::VectorPacking => datasets::vector_packing,
            };
            suite::save(&convert(&data)?, &output)
        }
        Command::Stopwatch { program, arguments } => stopwatch::run_and_print(program, arguments),
    }
}

fn print_table(run: Run) -> Result<()> {
    let binary = run.binary.map_or_else(release_binary, Ok)?;
    ensure!(binary.is_file(), "{} is missing; build it with `cargo build --release`", binary.display());
    let cases = suite::cases(&run.only, run.seed, run.data.as_deref())?;
    let runner = Runner { binary, effort: run.effort, runs: run.runs };
    let mut out = io::stdout();
    writeln!(out, "Effort {}, seed {}, median of {}.\n\n{}", runner.effort, run.seed, runner.runs, table::HEADER)?;
    for case in &cases {
        let outcome = runner.run(case).with_context(|| format!("case {}", case.name))?;
        writeln!(out, "| {} | {outcome} |", case.name)?;
    }
    Ok(())
}

/// Cargo builds both programs under one target folder, whichever profile this one has.
fn release_binary() -> Result<PathBuf> {
    let this = env::current_exe()?;
    let target = this.ancestors().nth(2).context("can't find the target folder; pass --binary")?;
    Ok(target.join(format!("release/trimtab{}", env::consts::EXE_SUFFIX)))
}
