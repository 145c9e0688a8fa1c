//! Agents that run `hook.sh`, and what its log says.

use std::fs;

use rustix::process::{Pid, test_kill_process};

use super::{Cluster, wait_for};

pub const LOG: &str = "verbs.log";

/// One run of the hook.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub host: String,
    pub verb: String,
    pub key: String,
    pub epoch: u64,
    pub peers: Vec<String>,
    pub resources: String,
    /// The lines of the log at which it began, and at which it succeeded.
    pub began: usize,
    pub ended: Option<usize>,
    pid: i32,
}

impl Call {
    pub fn is(&self, host: &str, verb: &str) -> bool {
        self.host == host && self.verb == verb
    }

    pub fn ended_before(&self, later: &Self) -> bool {
        self.ended.is_some_and(|ended| ended < later.began)
    }

    pub fn was_killed(&self) -> bool {
        self.ended.is_none() && test_kill_process(Pid::from_raw(self.pid).unwrap()).is_err()
    }
}

/// Nothing connects to it.
pub fn endpoint(host: &str) -> String {
    format!("{host}.invalid:1")
}

impl Cluster {
    /// Starts agents, and returns when they have joined.
    pub fn add_agents(&mut self, names: &[&str], flags: &str) {
        _ = std::os::unix::fs::symlink(
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/harness/hook.sh"),
            self.path("hook.sh"),
        );
        for name in names {
            let host = format!("--name {name} --capacity cpu=16 --endpoint {}", endpoint(name));
            self.start(name, &format!("trimtab agent {host} --state {name} --hook ./hook.sh {flags}"));
        }
        names.iter().for_each(|name| self.await_state(name, "active"));
    }

    pub fn make_fail(&self, host: &str, verb: &str) {
        self.write(&format!("fail-{verb}-{host}"), "");
    }

    pub fn hold(&self, host: &str, verb: &str) {
        self.write(&format!("hold-{verb}-{host}"), "");
    }

    pub fn release(&self, host: &str, verb: &str) {
        fs::remove_file(self.path(&format!("hold-{verb}-{host}"))).unwrap();
    }

    /// In the order in which they began.
    pub fn calls(&self) -> Vec<Call> {
        let (log, mut calls) = (fs::read_to_string(self.path(LOG)).unwrap_or_default(), Vec::<Call>::new());
        for (number, line) in log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).enumerate() {
            let fields: Vec<_> = line.split('|').map(String::from).collect();
            let [moment, pid, host, verb, key, epoch, peers, resources] = fields.try_into().unwrap();
            let (pid, epoch) = (pid.parse().unwrap(), epoch.parse().unwrap());
            let peers = peers.split_terminator(',').map(String::from).collect();
            match moment.as_str() {
                "began" => {
                    calls.push(Call { host, verb, key, epoch, peers, resources, began: number, ended: None, pid })
                }
                _ => calls.iter_mut().rfind(|call| call.pid == pid).unwrap().ended = Some(number),
            }
        }
        calls
    }

    pub fn calls_of(&self, host: &str, verb: &str) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.is(host, verb)).collect()
    }

    /// The latest such call, once one has begun.
    #[track_caller]
    pub fn await_call(&self, host: &str, verb: &str) -> Call {
        wait_for(&format!("`{verb}` on {host}"), || self.calls_of(host, verb).pop())
    }

    /// How many times a replica has begun to be made or removed.
    pub fn adds_and_drops(&self) -> usize {
        self.calls().iter().filter(|call| matches!(call.verb.as_str(), "add" | "drop")).count()
    }
}
