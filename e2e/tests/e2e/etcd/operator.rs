//! Commands over plain HTTP, where a test decides who is asked, and when the reply is read.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::harness::{Cluster, wait_until};

const PAUSE: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(1);

/// A command that is on its way. Even a frozen manager's kernel takes it.
pub struct Sent(TcpStream);

impl Sent {
    /// `name` is its idempotency key, and its caller in the events.
    pub fn to(manager: &str, path: &str, name: &str) -> Option<Self> {
        let mut stream = TcpStream::connect(manager).ok()?;
        let headers = format!("Host: {manager}\r\nFrom: {name}\r\nIdempotency-Key: {name}\r\nContent-Length: 0");
        stream.write_all(format!("POST {path} HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes()).ok()?;
        Some(Self(stream))
    }

    pub fn status(mut self, patience: Duration) -> Option<u16> {
        let mut reply = String::new();
        self.0.set_read_timeout(Some(patience)).and_then(|()| self.0.read_to_string(&mut reply)).ok()?;
        reply.split(' ').nth(1)?.parse().ok()
    }
}

/// How many events a named command has caused.
pub fn effects_of(cluster: &Cluster, name: &str) -> usize {
    callers(cluster).iter().filter(|caller| caller.contains(name)).count()
}

fn callers(cluster: &Cluster) -> Vec<String> {
    let events = cluster.get("/v1/events");
    events["events"].as_array().unwrap().iter().filter_map(|event| Some(event["actor"].as_str()?.into())).collect()
}

/// Gives commands without rest, and sends each to one manager after another until it is acknowledged.
pub struct Operator {
    acknowledged: Arc<AtomicUsize>,
    /// Dropping it ends the thread.
    running: mpsc::Sender<()>,
    thread: JoinHandle<()>,
}

impl Operator {
    pub fn start(cluster: &Cluster) -> Self {
        let (managers, acknowledged) = (cluster.servers.clone(), Arc::<AtomicUsize>::default());
        let (count, (running, stop)) = (acknowledged.clone(), mpsc::channel());
        let thread = thread::spawn(move || {
            while stop.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                // `resume` is stored like any command, and disturbs nothing.
                let name = name_of(count.load(Ordering::Relaxed));
                let ask = |manager: &String| Sent::to(manager, "/v1/resume", &name)?.status(PATIENCE);
                count.fetch_add(managers.iter().any(|manager| ask(manager) == Some(200)).into(), Ordering::Relaxed);
            }
        });
        Self { acknowledged, running, thread }
    }

    /// Waits for a command that was not yet given.
    #[track_caller]
    pub fn await_progress(&self) {
        let under_way = self.acknowledged.load(Ordering::Relaxed);
        wait_until("a command to be acknowledged", || self.acknowledged.load(Ordering::Relaxed) > under_way + 1);
    }

    /// Stops. Every command that was acknowledged has taken effect, once.
    pub fn finish(self, cluster: &Cluster) {
        self.await_progress();
        drop(self.running);
        self.thread.join().unwrap();
        let callers = callers(cluster);
        for name in (0..self.acknowledged.load(Ordering::Relaxed)).map(name_of) {
            assert_eq!(callers.iter().filter(|caller| caller.contains(&name)).count(), 1, "the effects of {name}");
        }
    }
}

fn name_of(number: usize) -> String {
    format!("command-{number:05}")
}
