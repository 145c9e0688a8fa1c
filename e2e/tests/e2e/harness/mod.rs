//! A cluster of real processes in a folder of its own. If its test fails, it prints their logs.

pub mod hook;
mod process;
pub mod writers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use axum::http::Method;
pub use process::{Process, free_ports, program};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::{self, Runtime};
use trimtab_client::Route;
use trimtab_kv::Http;

/// For tests in which a lease must run out.
pub const SHORT_LEASE: &str = "--lease 2s";
/// For tests in which none may, however busy the machine.
pub const LONG_LEASE: &str = "--lease 10s";
/// Only a test that is failing waits so long.
pub const PATIENCE: Duration = Duration::from_secs(45);
const LINES_SHOWN: usize = 150;

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        // Looking takes CPU time from what is waited for.
        thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(20), Duration::from_millis(200)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Copies a folder's files, and those of the folders in it.
pub fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

/// Fields are dropped in order: the processes end before their folder goes.
pub struct Cluster {
    processes: BTreeMap<String, Process>,
    /// The managers' addresses.
    pub servers: Vec<String>,
    pub runtime: Runtime,
    folder: TempDir,
}

impl Cluster {
    pub fn empty() -> Self {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { processes: BTreeMap::new(), servers: Vec::new(), runtime, folder: tempfile::tempdir().unwrap() }
    }

    /// One manager, named `manager`, on the embedded store.
    pub fn new(flags: &str) -> Self {
        let mut cluster = Self::empty();
        cluster.add_manager("manager", &format!("--data manager {flags}"));
        cluster
    }

    pub fn add_manager(&mut self, name: &str, flags: &str) {
        let address = free_ports(1);
        self.servers.push(address.to_string());
        self.start(name, &format!("trimtab serve --listen {address} {flags}"));
        wait_until("the manager to start", || self.get_from(&address.to_string(), "/v1/status").is_some());
    }

    /// Starts nodes of the store, and returns when they have joined.
    pub fn add_nodes(&mut self, names: &[&str]) {
        for name in names {
            self.start(name, &format!("trimtab-kv node --name {name} --data {name} --listen {}", free_ports(1)));
        }
        names.iter().for_each(|name| self.await_state(name, "active"));
    }

    /// Starts a command line, whose words have no spaces, in the background.
    pub fn start(&mut self, name: &str, line: &str) -> &mut Process {
        let process = Process::start(self.command(line), &self.path(&format!("{name}.log")));
        self.processes.entry(name.into()).and_modify(|_| panic!("{name} is taken")).or_insert(process)
    }

    /// Runs a command line until it has this exit status and prints these words, and gives all that it printed.
    #[track_caller]
    pub fn await_output(&self, status: i32, line: &str, words: &str) -> String {
        wait_for(&format!("`{line}` to say {words:?}"), || {
            let (found, printed) = self.try_run(line);
            (found == Some(status) && printed.contains(words)).then_some(printed)
        })
    }

    pub fn process(&mut self, name: &str) -> &mut Process {
        self.processes.get_mut(name).unwrap()
    }

    /// Runs a command line that must succeed, and gives what it printed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.run_expecting(0, line)
    }

    #[track_caller]
    pub fn run_expecting(&self, status: i32, line: &str) -> String {
        let (found, printed) = self.try_run(line);
        assert_eq!(found, Some(status), "`{line}` printed:\n{printed}");
        printed
    }

    /// Its exit status, and what it printed.
    #[track_caller]
    pub fn try_run(&self, line: &str) -> (Option<i32>, String) {
        let log = tempfile::NamedTempFile::new_in(self.folder.path()).unwrap();
        let mut process = Process::start(self.command(line), log.path());
        (process.wait().code(), process.log())
    }

    /// Applies a cluster file, and waits until it is carried out.
    #[track_caller]
    pub fn apply(&self, text: &str) {
        self.write("applied.yaml", text);
        self.run("trimtab apply applied.yaml --wait");
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// What the leading manager says.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        wait_for("a manager's reply", || self.try_get(path))
    }

    pub fn routes(&self) -> Vec<Route> {
        serde_json::from_value(self.get("/v1/routes")["routes"].take()).unwrap()
    }

    /// The partitions that have a live replica on a host.
    pub fn routes_on(&self, host: &str) -> Vec<Route> {
        self.routes().into_iter().filter(|route| route.replicas.iter().any(|replica| replica.host == host)).collect()
    }

    pub fn events(&self) -> String {
        self.run("trimtab events")
    }

    #[track_caller]
    pub fn await_state(&self, host: &str, state: &str) {
        wait_until(&format!("{host} to be {state}"), || {
            let cluster = self.get("/v1/cluster");
            let mut hosts = cluster["hosts"].as_array().into_iter().flatten();
            hosts.any(|it| it["name"] == host && it["state"].as_str().unwrap_or("active") == state)
        });
    }

    /// Waits until every partition has a leader, and none of them is on this host.
    #[track_caller]
    pub fn await_leaders_off(&self, host: &str) {
        let is_elsewhere = |route: &Route| route.leader.as_ref().is_some_and(|leader| leader != host);
        wait_until(&format!("the leaders to leave {host}"), || self.routes().iter().all(is_elsewhere));
    }

    #[track_caller]
    pub fn converge(&self) {
        wait_until("the cluster to converge", || self.get("/v1/status")["converged"] == true);
    }

    pub fn ask(&self, method: Method, url: &str, body: &str) -> Option<(u16, String)> {
        let (status, body) = self.runtime.block_on(Http::default().ask(method, url, body.into())).ok()?;
        Some((status.as_u16(), body))
    }

    fn try_get(&self, path: &str) -> Option<Value> {
        self.servers.iter().filter_map(|server| self.get_from(server, path)).find(|reply| reply["role"] != "standby")
    }

    pub fn get_from(&self, server: &str, path: &str) -> Option<Value> {
        let (status, body) = self.ask(Method::GET, &format!("http://{server}{path}"), "")?;
        (status == 200).then(|| serde_json::from_str(&body).unwrap())
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = program(words.next().unwrap());
        assert!(program.is_file(), "{} is missing; run `cargo test --workspace`", program.display());
        let mut command = Command::new(program);
        command.args(words).current_dir(&self.folder).env("TMPDIR", self.folder.path());
        command.env("TRIMTAB_SERVER", self.servers.join(","));
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        let verbs = ("the hook", fs::read_to_string(self.path(hook::LOG)).unwrap_or_default());
        for (name, log) in self.processes.iter().map(|(name, process)| (name.as_str(), process.log())).chain([verbs]) {
            let lines: Vec<_> = log.lines().collect();
            println!("---- {name}\n{}", lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n"));
        }
        println!("---- status\n{}", self.try_get("/v1/status").unwrap_or_default());
    }
}
