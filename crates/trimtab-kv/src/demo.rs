//! A manager and a few nodes on this machine, each a process of its own, so that there is something to kill.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::http::Method;
use clap::Args;
use serde_json::Value;
use tokio::process::{Child, Command};
use trimtab_kv::Http;

const NODES: u16 = 4;
const START_LIMIT: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Demo {
    /// The manager's port, on 127.0.0.1. The nodes take the four after it.
    #[arg(long, default_value_t = 7070, value_parser = clap::value_parser!(u16).range(1..=65_531))]
    port: u16,
}

struct Process {
    name: String,
    address: SocketAddr,
    child: Child,
}

impl Demo {
    pub async fn run(self) -> Result<()> {
        let stopped = crate::stop_signal()?;
        let folder = tempfile::Builder::new().prefix("trimtab-kv-").tempdir()?;
        let mut processes = Vec::new();
        let show = async {
            let started = tokio::time::timeout(START_LIMIT, self.start(folder.path(), &mut processes)).await;
            started.context("the demo took too long to start")??;
            self.introduce(folder.path(), &processes)?;
            std::future::pending().await
        };
        let outcome = tokio::select! {
            biased;
            () = stopped => Ok(()),
            failure = show => failure,
        };
        for process in &mut processes {
            _ = process.child.kill().await;
        }
        outcome
    }

    fn address(&self, offset: u16) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port + offset).into()
    }

    async fn start(&self, folder: &Path, processes: &mut Vec<Process>) -> Result<()> {
        // Above all, this keeps the workload away from a manager that somebody else has started.
        for address in (0..=NODES).map(|offset| self.address(offset)) {
            TcpListener::bind(address).with_context(|| format!("can't listen on {address}; try another --port"))?;
        }
        let server = self.address(0).to_string();
        let mut manager = Command::new(trimtab()?);
        manager.args(["serve", "--lease", "2s", "--down-after", "20s"]);
        processes.push(Process::start("manager".into(), manager, self.address(0), folder)?);
        for number in 1..=NODES {
            let (name, mut node) = (format!("n{number}"), Command::new(env::current_exe()?));
            node.args(["node", "--name", &name, "--server", &server]);
            processes.push(Process::start(name, node, self.address(number), folder)?);
        }
        while count_hosts(&server).await < NODES.into() {
            processes.iter_mut().try_for_each(|process| process.ensure_alive(folder))?;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }

        let workload = folder.join("kv.yaml");
        fs::write(&workload, include_str!("../kv.yaml"))?;
        let mut apply = Command::new(trimtab()?);
        let applied =
            apply.arg("apply").arg(workload).args(["--wait", "--server", &server]).kill_on_drop(true).output();
        let applied = applied.await?;
        ensure!(applied.status.success(), "`trimtab apply` failed: {}", String::from_utf8_lossy(&applied.stderr));
        Ok(())
    }

    fn introduce(&self, folder: &Path, processes: &[Process]) -> io::Result<()> {
        let mut out = io::stdout().lock();
        writeln!(out, "The store is up, with its data and logs in {}.\n", folder.display())?;
        for Process { name, address, child } in processes {
            writeln!(out, "  {name:<8} {address}  process {}", child.id().unwrap_or_default())?;
        }
        let (server, node) = (self.address(0), self.address(1));
        let last = processes.last().and_then(|process| process.child.id()).unwrap_or_default();
        writeln!(
            out,
            "
In another terminal, try:

  export TRIMTAB_SERVER={server}
  trimtab-kv put colour teal
  curl -L http://{node}/keys/colour
  trimtab route kv
  trimtab drain n1 --wait
  kill -9 {last}
  trimtab-kv get colour
  trimtab events

Ctrl-C stops it all, and deletes the data."
        )
    }
}

impl Process {
    fn start(name: String, mut command: Command, address: SocketAddr, folder: &Path) -> Result<Self> {
        let log = File::create(folder.join(format!("{name}.log")))?;
        command.args(["--listen", &address.to_string(), "--data"]).arg(folder.join(&name));
        let child = command.stdout(log.try_clone()?).stderr(log).kill_on_drop(true).spawn();
        let program = command.as_std().get_program().display();
        Ok(Self { child: child.with_context(|| format!("can't run {program}; is it installed?"))?, name, address })
    }

    fn ensure_alive(&mut self, folder: &Path) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        bail!("{} ended with {status}:\n{}", self.name, fs::read_to_string(folder.join(format!("{}.log", self.name)))?)
    }
}

/// The one that was built or installed beside this program, or else the one on the `PATH`.
fn trimtab() -> Result<PathBuf> {
    let beside = env::current_exe()?.with_file_name(format!("trimtab{}", env::consts::EXE_SUFFIX));
    Ok(if beside.is_file() { beside } else { "trimtab".into() })
}

/// None, while the manager doesn't reply.
async fn count_hosts(server: &str) -> usize {
    let reply = Http::default().expect(Method::GET, &format!("http://{server}/v1/cluster"), String::new()).await;
    let cluster: Value = reply.ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    cluster["hosts"].as_array().map_or(0, Vec::len)
}
