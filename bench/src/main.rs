//! Measures the trimtab binary on generated and public clusters. `docs/benchmarks.md` has the method.

mod compare;
mod control;
mod datasets;
mod explain;
mod failover;
mod generate;
mod headroom;
mod kubernetes;
mod packing;
mod planted;
mod python;
mod random;
mod roadef;
mod rules;
mod runner;
mod scaling;
mod stopwatch;
mod suite;
mod table;
mod zone_loss;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, ValueEnum};

use crate::generate::Scenario;
use crate::runner::Timing;

/// Measures the trimtab binary on generated and public clusters.
#[derive(Parser)]
enum Command {
    /// Plan each case, check the plan, and print a Markdown table.
    Run(Run),
    /// Run trimtab and other solvers on the same clusters, and print a Markdown table.
    Compare(compare::Compare),
    /// Plan clusters of many shapes that each have a known good assignment, and print a Markdown table.
    Planted(planted::Args),
    /// Draw the saved results of `compare` as an SVG chart.
    Chart(compare::chart::Chart),
    /// Measure time and memory at 100,000 and at 1,000,000 replicas.
    Scaling(scaling::Scaling),
    /// Time `explain` with its fixes, on 1,000 hosts and 30,000 replicas.
    Explain(explain::Explain),
    /// Time the repair of a failed host, in the library.
    Failover(failover::Failover),
    /// Time failover, handover and convergence against a real manager, and print a Markdown table.
    Control(control::Control),
    /// Pack the vector packing instances, and set the sum against published results.
    Packing(packing::Packing),
    /// Time `headroom` and `maintenance`, and print a Markdown table.
    Headroom(headroom::Headroom),
    /// Measure `import kubernetes` on generated dumps of 500 and of 5,000 nodes.
    Kubernetes(kubernetes::Kubernetes),
    /// Time the same plans from the command line and from the Python package.
    Python(python::Python),
    /// Plan the instances of the ROADEF/EURO 2012 challenge, and print the contest's score.
    Roadef(roadef::Args),
    /// Simulate a very large cluster that loses a zone, and time the manager's logic.
    ZoneLoss(zone_loss::ZoneLoss),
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
    /// The folder of public data sets. Without it, only generated clusters run.
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    #[command(flatten)]
    timing: Timing,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Run(run) => print_table(run),
        Command::Compare(compare) => compare.run(),
        Command::Planted(args) => args.run(),
        Command::Chart(chart) => chart.run(),
        Command::Explain(explain) => explain.run(),
        Command::Scaling(scaling) => scaling.run(),
        Command::ZoneLoss(zone_loss) => zone_loss.run(),
        Command::Failover(failover) => failover.run(),
        Command::Control(control) => control.run(),
        Command::Packing(packing) => packing.run(),
        Command::Headroom(headroom) => headroom.run(),
        Command::Kubernetes(kubernetes) => kubernetes.run(),
        Command::Python(python) => python.run(),
        Command::Roadef(args) => args.run(),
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
    let cases = suite::cases(&run.only, run.seed, run.data.as_deref())?;
    let runner = run.timing.runner(&run.effort)?;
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
