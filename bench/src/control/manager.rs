//! `trimtab serve` as a process, and what Linux says that it uses.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::sleep;

/// The unit of CPU time in `/proc`.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// It is killed when dropped.
pub struct Manager {
    pub address: String,
    binary: PathBuf,
    flags: Vec<String>,
    log: PathBuf,
    process: Child,
}

impl Manager {
    pub async fn start(binary: &Path, flags: &[&str], log: PathBuf) -> Result<Self> {
        ensure!(binary.is_file(), "{} is missing; build it with `cargo build --release`", binary.display());
        let flags = Vec::from_iter(flags.iter().map(ToString::to_string));
        let (process, address) = serve(binary, "127.0.0.1:0", &flags, &log).await?;
        Ok(Self { address, binary: binary.into(), flags, log, process })
    }

    /// `kill -9`.
    pub async fn kill(&mut self) -> Result<()> {
        Ok(self.process.kill().await?)
    }

    /// Starts it again, at the same address.
    pub async fn revive(&mut self) -> Result<()> {
        (self.process, _) = serve(&self.binary, &self.address, &self.flags, &self.log).await?;
        Ok(())
    }

    pub async fn is_ready(&self) -> bool {
        self.ask("GET", "/readyz").await.is_ok()
    }

    pub async fn metric(&self, name: &str) -> Result<usize> {
        let metrics = self.ask("GET", "/metrics").await?;
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("the manager has no {name}"))?.parse()?)
    }

    /// The body of a reply that must be a success. It is far quicker than a [command](Self::command).
    pub async fn ask(&self, method: &str, path: &str) -> Result<String> {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).await?, String::new());
        let key = format!("{:016x}", RandomState::new().hash_one(()));
        let headers = format!("Host: {}\r\nIdempotency-Key: {key}\r\nContent-Length: 0", self.address);
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes()).await?;
        stream.read_to_string(&mut reply).await?;
        let (head, body) = reply.split_once("\r\n\r\n").unwrap_or_default();
        ensure!(head.split(' ').nth(1) == Some("200"), "{method} {path} failed: {body}");
        Ok(body.into())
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
    pub fn megabytes(&self, field: &str) -> Result<f64> {
        let status = self.read("status")?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        Ok(kibibytes.with_context(|| format!("the manager has no {field}"))?.parse::<f64>()? * 1024.0 / 1e6)
    }

    fn read(&self, file: &str) -> Result<String> {
        let path = format!("/proc/{}/{file}", self.process.id().context("the manager has exited")?);
        fs::read_to_string(&path).with_context(|| format!("can't read {path}"))
    }
}

/// The process, once it listens, and its address.
async fn serve(binary: &Path, listen: &str, flags: &[String], log: &Path) -> Result<(Child, String)> {
    let mut serve = Command::new(binary);
    serve.args(["serve", "--listen", listen, "--log-format", "json"]).args(flags).env_remove("TRIMTAB_LOG");
    let mut process = serve.stderr(File::create(log)?).kill_on_drop(true).spawn()?;
    loop {
        let (has_exited, said) = (process.try_wait()?.is_some(), fs::read_to_string(log)?);
        if let Some(address) = said.lines().find_map(address_in) {
            return Ok((process, address));
        }
        ensure!(!has_exited, "the manager didn't start: {said}");
        sleep(Duration::from_millis(10)).await;
    }
}

fn address_in(line: &str) -> Option<String> {
    let entry: Value = serde_json::from_str(line).ok()?;
    Some(entry.get("fields").unwrap_or(&entry)["address"].as_str()?.into())
}
