//! A real manager, with agents whose hook does nothing.

use std::io::{BufRead, BufReader, Read};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Folder, Run};

pub const ORDERS: &str = "workloads: [{name: orders, partitions: 4, replicas: 2, leader: true, resources: {cpu: 1}}]\n";
/// Only a test that fails waits so long.
const FOR_EVER: Duration = Duration::from_secs(60);

/// It is killed when dropped.
pub struct Process {
    pub child: Child,
    lines: Receiver<String>,
}

impl Process {
    /// Gathers its standard output and error.
    pub fn new(mut child: Child) -> Self {
        let (sender, lines) = mpsc::channel();
        let output = child.stdout.take().map(|stream| Box::new(stream) as Box<dyn Read + Send>);
        for stream in output.into_iter().chain(child.stderr.take().map(|stream| Box::new(stream) as _)) {
            let sender = sender.clone();
            thread::spawn(move || {
                BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
        }
        Self { child, lines }
    }

    /// Its next line that holds this text.
    #[track_caller]
    pub fn says(&self, text: &str) -> String {
        let mut passed = Vec::new();
        while let Ok(line) = self.lines.recv_timeout(FOR_EVER) {
            if line.contains(text) {
                return line;
            }
            passed.push(line);
        }
        panic!("no {text:?} in {passed:#?}");
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub struct Live {
    pub manager: Process,
    pub address: String,
    _agents: Vec<Process>,
    pub folder: Folder,
}

impl Live {
    /// Hosts `a1`, `a2` and so on, in a folder that holds [`ORDERS`] as `cluster.yaml`.
    pub fn with_hosts(count: usize) -> Self {
        let folder = Folder::with_cluster(ORDERS);
        let (manager, address) = serve(&folder, "127.0.0.1:0");
        let agent = |n| {
            format!("agent --server {address} --name a{n} --state a{n} --capacity cpu=8 --hook true --endpoint a{n}:9")
        };
        let agents = (1..=count).map(|n| Process::new(folder.spawn(&agent(n)))).collect();
        (0..count).for_each(|_| drop(manager.says(r#""kind":"joined""#)));
        Self { manager, address, _agents: agents, folder }
    }

    pub fn start_manager_again(&mut self) {
        self.manager = serve(&self.folder, &self.address).0;
    }

    pub fn spawn(&self, arguments: &str) -> Process {
        Process::new(self.folder.spawn(&format!("{arguments} --server {}", self.address)))
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.folder.run(&format!("{arguments} --server {}", self.address))
    }
}

fn serve(folder: &Folder, listen: &str) -> (Process, String) {
    let manager = Process::new(folder.spawn(&format!("serve --listen {listen} --data state --log-format json")));
    let line: Value = manager.says("listening").parse().unwrap();
    (manager, line["address"].as_str().unwrap().into())
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < FOR_EVER, "it never came to pass");
        thread::sleep(Duration::from_millis(20));
    }
}
