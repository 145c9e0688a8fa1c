//! The ROADEF/EURO 2012 machine reassignment challenge, scored as the contest did.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use trimtab_format::{Source, read_plan};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of public data sets, with `roadef-2012` in it.
    #[arg(long, value_name = "FOLDER")]
    data: PathBuf,
    /// Passed to `trimtab plan`.
    #[arg(long, default_value = "60s", value_name = "TIME")]
    time_limit: String,
    /// Run only the instances whose names contain one of these, as in `a2,b_1`.
    #[arg(long, value_delimiter = ',', value_name = "TEXT")]
    only: Vec<String>,
    /// The binary to measure. By default, the workspace's release build.
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

/// A row of `reference.csv`.
#[derive(Deserialize)]
struct Reference {
    instance: String,
    initial: f64,
    best_2012: f64,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let binary = self.binary.clone().map_or_else(crate::release_binary, Ok)?;
        let table = self.data.join("roadef-2012/reference.csv");
        let mut rows = csv::Reader::from_path(&table).with_context(|| format!("can't read {}", table.display()))?;
        let mut references: Vec<Reference> = rows.deserialize().collect::<Result<_, _>>()?;
        references.retain(|row| self.only.is_empty() || self.only.iter().any(|text| row.instance.contains(text)));
        ensure!(!references.is_empty(), "no instance matches --only");

        let (mut out, mut total) = (io::stdout(), 0.0);
        writeln!(out, "Time limit {}.\n", self.time_limit)?;
        writeln!(out, "| Instance | Time | Cost | Best of 2012 | Score |\n|---|--:|--:|--:|--:|")?;
        for reference @ Reference { instance, initial, best_2012 } in &references {
            let (seconds, cost) = self.solve(&binary, reference).with_context(|| format!("instance {instance}"))?;
            let score = 100.0 * (cost - best_2012) / initial;
            total += score;
            writeln!(out, "| {instance} | {seconds:.1} s | {cost} | {best_2012} | {score:.3} |")?;
        }
        Ok(writeln!(out, "| all | | | | {total:.3} |")?)
    }

    /// The seconds that planning took, and the cost of a plan that the checker accepts.
    fn solve(&self, binary: &Path, reference: &Reference) -> Result<(f64, f64)> {
        let folder = tempfile::tempdir()?;
        let (cluster, plan) = (folder.path().join("cluster.json"), folder.path().join("plan.json"));
        let file = |kind| self.data.join(format!("roadef-2012/{kind}_{}.txt", reference.instance));
        let trimtab = || Command::new(binary);
        succeed(
            trimtab().args(["import", "roadef"]).args([file("model"), file("assignment")]).arg("-o").arg(&cluster),
        )?;
        let start = Instant::now();
        succeed(
            trimtab().args(["plan", "--no-waves", "--time-limit", &self.time_limit]).arg(&cluster).arg("-o").arg(&plan),
        )?;
        let seconds = start.elapsed().as_secs_f64();
        succeed(trimtab().arg("check").arg(&cluster).arg("--plan").arg(&plan))?;

        let summary = read_plan(&Source::read(&plan)?)?.summary;
        let (before, after) = summary.cost_before.zip(summary.cost_after).context("the plan states no cost")?;
        ensure!(
            before.total.to_f64() == reference.initial,
            "the first cost is {}, not {}",
            before.total,
            reference.initial
        );
        Ok((seconds, after.total.to_f64()))
    }
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("can't run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    Ok(())
}
