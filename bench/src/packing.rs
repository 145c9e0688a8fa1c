//! The vector packing instances, against their published results.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Deserialize;
use trimtab_core::Status;

use crate::datasets;
use crate::runner::Timing;

const HEADER: &str = "\
| Instances | Hosts used | Best heuristics | Optima and bounds | Better | Equal | Worse | Slowest |
|--:|--:|--:|--:|--:|--:|--:|--:|";

#[derive(Args)]
pub struct Packing {
    /// The folder of public data sets.
    #[arg(long, value_name = "FOLDER")]
    data: PathBuf,
    /// Passed to `trimtab plan`.
    #[arg(long, default_value = "thorough", value_parser = ["quick", "normal", "thorough"])]
    effort: String,
    #[command(flatten)]
    timing: Timing,
}

/// A row of `reference.csv`.
#[derive(Deserialize)]
struct Published {
    instance: String,
    lower_bound: usize,
    optimum: Option<usize>,
    best_heuristic: usize,
}

impl Packing {
    pub fn run(&self) -> Result<()> {
        let (runner, files) = (self.timing.runner(&self.effort)?, datasets::vector_packing_files(&self.data)?);
        let published = datasets::read_table::<Published>(&self.data.join("vector-packing/reference.csv"))?;
        let published: HashMap<_, _> = published.iter().map(|row| (row.instance.as_str(), row)).collect();
        let (mut used, mut heuristics, mut least, mut slowest) = (0, 0, 0, Duration::ZERO);
        let (mut better, mut worse) = (0, 0);
        for file in &files {
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            let known = published.get(&*name).with_context(|| format!("reference.csv has no row for {name}"))?;
            let (plan, reading) = runner.measure(&datasets::vector_packing(file)?, &[])?;
            ensure!(plan.status == Status::Ok, "{name} was not packed whole");
            used += plan.summary.hosts_used;
            heuristics += known.best_heuristic;
            least += known.optimum.unwrap_or(known.lower_bound);
            slowest = slowest.max(reading.time);
            better += usize::from(plan.summary.hosts_used < known.best_heuristic);
            worse += usize::from(plan.summary.hosts_used > known.best_heuristic);
        }
        let (all, mut out) = (files.len(), io::stdout());
        writeln!(out, "Effort {}, median of {}.\n\n{HEADER}", runner.effort, runner.runs)?;
        write!(out, "| {all} | {used} | {heuristics} | {least} | {better} | {} | {worse} | ", all - better - worse)?;
        Ok(writeln!(out, "{:.2} s |", slowest.as_secs_f64())?)
    }
}
