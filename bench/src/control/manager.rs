//! `trimtab serve` as a process, and what Linux says that it uses.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::{Child, Command};
use tokio::time::sleep;

/// The unit of CPU time in `/proc`.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// It is killed when dropped.
pub struct Manager {
    pub address: String,
    binary: PathBuf,
    process: Child,
}

impl Manager {
    pub async fn start(binary: PathBuf, flags: &[&str], folder: &Path) -> Result<Self> {
        ensure!(binary.is_file(), "{} is missing; build it with `cargo build --release`", binary.display());
        let (log, mut serve) = (folder.join("manager.log"), Command::new(&binary));
        serve.args(["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]).args(flags);
        serve.arg("--data").arg(folder.join("manager")).env_remove("TRIMTAB_LOG");
        let mut process = serve.stderr(File::create(&log)?).kill_on_drop(true).spawn()?;
        loop {
            let (has_exited, said) = (process.try_wait()?.is_some(), fs::read_to_string(&log)?);
            if let Some(address) = said.lines().find_map(address_in) {
                return Ok(Self { address, binary, process });
            }
            ensure!(!has_exited, "the manager didn't start: {said}");
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Runs one of the operator's commands, and gives what it printed.
    pub async fn command(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new(&self.binary);
        let output = command.args(arguments).args(["--server", &self.address]).kill_on_drop(true).output().await?;
        let said = || String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "`trimtab {}` failed: {}", arguments.join(" "), said());
        Ok(output.stdout)
    }

    /// Of all its threads, in user and kernel mode.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let after_name = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        Ok(CLOCK_TICK * after_name.skip(11).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?)
    }

    /// A field of its status, such as `VmRSS`.
    pub fn megabytes(&self, field: &str) -> Result<u64> {
        let status = self.read("status")?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        Ok(kibibytes.with_context(|| format!("the manager has no {field}"))?.parse::<u64>()? * 1024 / 1_000_000)
    }

    fn read(&self, file: &str) -> Result<String> {
        let path = format!("/proc/{}/{file}", self.process.id().context("the manager has exited")?);
        fs::read_to_string(&path).with_context(|| format!("can't read {path}"))
    }
}

fn address_in(line: &str) -> Option<String> {
    let entry: Value = serde_json::from_str(line).ok()?;
    Some(entry.get("fields").unwrap_or(&entry)["address"].as_str()?.into())
}
