//! How the time and memory of `trimtab import kubernetes` grow with the dump.

mod objects;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::runner::Timing;
use crate::stopwatch::{self, Reading};

const PODS_PER_NODE: usize = 30;

#[derive(clap::Args)]
pub struct Kubernetes {
    /// The nodes of the full size. Each has 30 pods.
    #[arg(long, default_value_t = 5_000, value_parser = clap::value_parser!(u32).range(100..))]
    nodes: u32,
    /// Leave the dumps and the cluster files in this folder.
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    timing: Timing,
}

impl Kubernetes {
    pub fn run(self) -> Result<()> {
        let (runner, scratch, mut out) = (self.timing.runner("normal")?, tempfile::tempdir()?, io::stdout());
        let folder = self.keep.as_deref().unwrap_or(scratch.path());
        fs::create_dir_all(folder)?;
        writeln!(out, "Median of {}.\n", runner.runs)?;
        writeln!(out, "| Nodes | Pods | Dump | Time | Memory | Cluster file |\n|--:|--:|--:|--:|--:|--:|")?;
        let sizes = [self.nodes as usize / 10, self.nodes as usize];
        for (syntax, nodes) in ["JSON", "YAML"].into_iter().cartesian_product(sizes) {
            let dump = folder.join(format!("dump-{nodes}.{}", syntax.to_lowercase()));
            let cluster = folder.join(format!("cluster-{nodes}.yaml"));
            let mut file = BufWriter::new(File::create(&dump)?);
            let write = if syntax == "JSON" { write_json } else { write_yaml };
            write(&mut objects::all(nodes), &mut file)?;
            file.into_inner()?.sync_all()?;

            let mut command = Command::new(&runner.binary);
            command.args(["import", "kubernetes"]).arg(&dump).arg("-o").arg(&cluster);
            let readings: Vec<Reading> = (0..runner.runs.get()).map(|_| stopwatch::measure(&command)).try_collect()?;
            let time = readings.iter().map(|reading| reading.time).sorted().nth(readings.len() / 2).unwrap_or_default();
            let memory = readings.iter().map(|reading| reading.peak_bytes >> 20).max().unwrap_or_default();
            let (pods, time) = (nodes * PODS_PER_NODE, time.as_secs_f64());
            let (read, written) = (mebibytes(&dump)?, mebibytes(&cluster)?);
            writeln!(
                out,
                "| {nodes} | {pods} | {read:.0} MiB of {syntax} | {time:.2} s | {memory} MiB | {written:.1} MiB |"
            )?;
            if self.keep.is_none() {
                fs::remove_file(dump)?;
            }
        }
        Ok(())
    }
}

fn mebibytes(file: &Path) -> Result<f64> {
    Ok(file.metadata()?.len() as f64 / f64::from(1 << 20))
}

/// Indented as `kubectl` does it, which is most of the bytes.
fn write_json(objects: &mut dyn Iterator<Item = Value>, out: &mut BufWriter<File>) -> Result<()> {
    write!(out, "{{\n    \"apiVersion\": \"v1\",\n    \"items\": [")?;
    for (index, object) in objects.enumerate() {
        let mut text = b"\n".to_vec();
        object.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))?;
        write!(out, "{}{}", if index > 0 { "," } else { "" }, String::from_utf8(text)?.replace('\n', "\n        "))?;
    }
    Ok(writeln!(out, "\n    ],\n    \"kind\": \"List\"\n}}")?)
}

fn write_yaml(objects: &mut dyn Iterator<Item = Value>, out: &mut BufWriter<File>) -> Result<()> {
    write!(out, "apiVersion: v1\nitems:")?;
    for object in objects {
        write_block(&Value::Array(vec![object]), 0, false, out)?;
    }
    Ok(writeln!(out, "\nkind: List")?)
}

/// Writes what follows a key's colon, or a dash.
fn write_block(value: &Value, indent: usize, follows_dash: bool, out: &mut impl Write) -> io::Result<()> {
    match value {
        Value::Object(entries) if !entries.is_empty() => {
            entries.iter().enumerate().try_for_each(|(index, (key, value))| {
                if follows_dash && index == 0 {
                    write!(out, " {key}:")?
                } else {
                    write!(out, "\n{:indent$}{key}:", "")?
                }
                write_block(value, if value.is_array() { indent } else { indent + 2 }, false, out)
            })
        }
        Value::Array(items) if !items.is_empty() => items.iter().try_for_each(|item| {
            write!(out, "\n{:indent$}-", "")?;
            write_block(item, indent + 2, true, out)
        }),
        _ => write!(out, " {value}"),
    }
}
