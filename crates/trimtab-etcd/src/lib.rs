//! A real etcd cluster on loopback, for tests and benchmarks. It panics at any failure, such as no `etcd` on the PATH.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(60);

/// Its members are killed when it is dropped.
pub struct Etcd {
    members: Vec<Member>,
    directory: TempDir,
}

struct Member {
    port: u16,
    command: Command,
    child: Child,
}

impl Etcd {
    /// Returns once it serves. It keeps ten seconds of history.
    pub fn start(members: usize) -> Self {
        Self::start_with(members, &["--auto-compaction-retention=10s"])
    }

    /// With these flags instead.
    pub fn start_with(members: usize, flags: &[&str]) -> Self {
        let directory = TempDir::new().expect("a temporary directory");
        let ports = Vec::from_iter((0..members).map(|_| (free_port(), free_port())));
        let peers = Vec::from_iter(ports.iter().enumerate().map(|(index, ports)| format!("{index}={}", url(ports.1))));
        let mut etcd = Self { members: Vec::new(), directory };
        for (index, (port, peer_port)) in ports.into_iter().enumerate() {
            let log = File::create(etcd.directory.path().join(format!("{index}.log"))).expect("a log file");
            let mut command = Command::new("etcd");
            command.current_dir(&etcd.directory).stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
            command.args(["--name", &index.to_string(), "--initial-cluster", &peers.join(",")]);
            command.args(["--listen-client-urls", &url(port), "--advertise-client-urls", &url(port)]);
            command.args(["--listen-peer-urls", &url(peer_port), "--initial-advertise-peer-urls", &url(peer_port)]);
            let child = command.args(flags).spawn().expect("etcd is on the PATH; Debian's etcd-server has it");
            etcd.members.push(Member { port, command, child });
        }
        etcd.leader();
        etcd
    }

    /// Each member's.
    pub fn urls(&self) -> Vec<String> {
        self.members.iter().map(|member| url(member.port)).collect()
    }

    /// A member's process.
    pub fn pid(&self, member: usize) -> u32 {
        self.members[member].child.id()
    }

    /// `kill -9`.
    pub fn kill(&mut self, member: usize) {
        let _ = self.members[member].child.kill();
        let _ = self.members[member].child.wait();
    }

    /// Kills a member, if it runs, and starts it on the same data.
    pub fn restart(&mut self, member: usize) {
        self.kill(member);
        self.members[member].child = self.members[member].command.spawn().expect("etcd starts again");
    }

    /// Waits until a member leads, and says which.
    pub fn leader(&self) -> usize {
        let leads = |member: &Member| {
            let status = post(member.port, "/v3/maintenance/status", &json!({}));
            status.is_ok_and(|status| status["leader"] == status["header"]["member_id"])
        };
        self.wait_for("a leader", || self.members.iter().position(leads))
    }

    /// It rises with every write.
    pub fn revision(&self) -> u64 {
        number(&self.post("/v3/kv/range", json!({"key": "AA=="}))["header"]["revision"])
    }

    /// The size of one member's database file.
    pub fn database_bytes(&self) -> u64 {
        number(&self.post("/v3/maintenance/status", json!({}))["dbSize"])
    }

    /// Calls etcd's JSON gateway, until some member answers with success.
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.wait_for(path, || self.members.iter().find_map(|member| post(member.port, path, &body).ok()))
    }

    fn wait_for<T>(&self, what: &str, attempt: impl Fn() -> Option<T>) -> T {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match attempt() {
                Some(value) => return value,
                None => sleep(Duration::from_millis(20)),
            }
        }
        let log = fs::read_to_string(self.directory.path().join("0.log")).unwrap_or_default();
        panic!("etcd has not given {what}. The log of its first member:\n{log}");
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        (0..self.members.len()).for_each(|member| self.kill(member));
    }
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// The gateway writes 64-bit numbers as strings.
fn number(value: &Value) -> u64 {
    value.as_str().and_then(|digits| digits.parse().ok()).expect("a number in a string")
}

fn post(port: u16, path: &str, body: &Value) -> io::Result<Value> {
    let (mut stream, body, mut reply) =
        (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, body.to_string(), String::new());
    stream.set_read_timeout(Some(Duration::from_secs(2)))?;
    let head = format!("POST {path} HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    stream.read_to_string(&mut reply)?;
    match reply.split_once("\r\n\r\n") {
        Some((head, body)) if head.split(' ').nth(1) == Some("200") => Ok(body.parse()?),
        _ => Err(io::Error::other(reply)),
    }
}

/// A port that nothing listens on.
pub fn free_port() -> u16 {
    free_ports(1)
}

/// The first of so many in a row. They lie below those that the system hands out, so that nothing takes one while its
/// server is restarting. They are never bound here, since a child that another test is starting could inherit them.
pub fn free_ports(count: u16) -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let offset = || std::process::id() % 64 * 384 + TAKEN.fetch_add(count.into(), Ordering::Relaxed);
    let is_free = |port| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_err();
    let firsts = std::iter::repeat_with(|| 7_500 + (offset() % (64 * 384)) as u16);
    firsts.take(1_000).find(|&first| (first..first + count).all(is_free)).expect("a free port")
}
