//! Child processes that don't outlive their test.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::wait_for;

pub struct Process {
    command: Command,
    child: Child,
    log: PathBuf,
    last_signal: Signal,
}

impl Process {
    /// All that it prints is added to `log`.
    pub fn start(mut command: Command, log: &Path) -> Self {
        let file = File::options().append(true).create(true).open(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { command, child, log: log.into(), last_signal: Signal::KILL }
    }

    /// For one that has children of its own, which it must have the chance to end.
    pub fn stop_with(&mut self, signal: Signal) {
        self.last_signal = signal;
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    /// Kills it, if it runs, and starts it as before.
    pub fn restart(&mut self) {
        self.kill();
        self.child = self.command.spawn().unwrap();
    }

    pub fn freeze(&mut self) {
        self.signal(Signal::STOP);
    }

    pub fn thaw(&mut self) {
        self.signal(Signal::CONT);
    }

    pub fn signal(&mut self, signal: Signal) {
        // Once it is reaped, its id may be another's.
        assert_eq!(self.child.try_wait().unwrap(), None, "it has exited: {}", self.log());
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to exit", || self.child.try_wait().unwrap())
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = kill_process(Pid::from_child(&self.child), self.last_signal);
            _ = self.child.wait();
        }
    }
}

/// The first of so many free ports in a row. They lie below those that the system hands out, so that nothing takes one
/// while its process is restarting.
pub fn free_ports(count: u16) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, trimtab_etcd::free_ports(count)).into()
}

/// One of the workspace's binaries. Cargo puts them one folder above this test's own.
pub fn program(name: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    assert!(path.exists(), "{name} is not built; run these tests with --workspace");
    path
}
