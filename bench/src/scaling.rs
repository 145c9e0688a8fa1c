//! How time and memory grow with ten times the hosts and replicas.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;

use crate::generate::Scenario;
use crate::runner::Timing;

const HEADER: &str = "\
| Scenario | Time, 100k | Time, 1m | Ratio | Memory, 100k | Memory, 1m | Ratio |
|---|--:|--:|--:|--:|--:|--:|";

#[derive(Args)]
pub struct Scaling {
    /// The scenarios to measure.
    #[arg(long, value_delimiter = ',', default_value = "cold,skew,grow,drain", value_name = "SCENARIO")]
    only: Vec<Scenario>,
    /// Picks the clusters.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    timing: Timing,
}

impl Scaling {
    pub fn run(&self) -> Result<()> {
        let (runner, mut out) = (self.timing.runner("normal")?, io::stdout());
        writeln!(out, "Effort {}, seed {}, median of {}.\n\n{HEADER}", runner.effort, self.seed, runner.runs)?;
        for scenario in &self.only {
            let measure = |hosts| -> Result<_> {
                let (_, reading) = runner.measure(&scenario.generate(hosts, 100 * hosts, self.seed)?, &[])?;
                Ok((reading.time.as_secs_f64(), reading.peak_bytes as f64 / f64::from(1 << 20)))
            };
            let ((time, memory), (long, much)) = (measure(1_000)?, measure(10_000)?);
            let name = format!("{scenario:?}").to_lowercase();
            write!(out, "| {name} | {time:.2} s | {long:.2} s | {:.1} | ", long / time)?;
            writeln!(out, "{memory:.0} MiB | {much:.0} MiB | {:.1} |", much / memory)?;
        }
        Ok(())
    }
}
