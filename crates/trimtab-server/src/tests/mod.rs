//! A whole server in this process, on a store that can be made to fail.

mod failures;
mod grpc;
mod http;
mod roles;
mod tenants;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use crate::store::{Embedded, Entries, Store, StoreError, Write};
use crate::{Error, Server, Settings};

/// Only a test that fails waits so long.
const FOR_EVER: Duration = Duration::from_secs(60);
const WEB: &str = "workloads: [{name: web, partitions: 2, leader: true}]";

type Fault = Arc<Mutex<Option<StoreError>>>;

struct Flaky(Embedded, Fault);

impl Store for Flaky {
    fn name(&self) -> String {
        self.0.name()
    }

    fn load(&mut self) -> Result<Entries, StoreError> {
        self.1.lock().unwrap().clone().map_or_else(|| self.0.load(), Err)
    }

    fn commit(&mut self, writes: &[Write]) -> Result<(), StoreError> {
        self.1.lock().unwrap().clone().map_or_else(|| self.0.commit(writes), Err)
    }
}

struct Running {
    address: SocketAddr,
    fault: Fault,
    stop: oneshot::Sender<()>,
    task: JoinHandle<Result<(), Error>>,
}

fn settings(data: &Path) -> Settings {
    Settings::new(([127, 0, 0, 1], 0).into(), data)
}

impl Running {
    async fn start(data: impl AsRef<Path>) -> Self {
        Self::start_with(settings(data.as_ref())).await
    }

    async fn start_with(settings: Settings) -> Self {
        let (fault, (stop, stopped)) = (Fault::default(), oneshot::channel());
        let store = Flaky(Embedded::new(&settings.data), fault.clone());
        let server = Server::start_on(|_: &str| Ok(store), settings).await.unwrap();
        Self { address: server.address(), fault, stop, task: tokio::spawn(server.run(async { drop(stopped.await) })) }
    }

    async fn stop(self) {
        drop(self.stop);
        timeout(FOR_EVER, self.task).await.unwrap().unwrap().unwrap();
    }

    fn fail(&self, error: Option<StoreError>) {
        *self.fault.lock().unwrap() = error;
    }

    /// The status and the body, which is a string if it isn't JSON.
    fn send(&self, line: &str, headers: &str, body: &str) -> impl Future<Output = (u16, Value)> + use<> {
        let length = if body.is_empty() { String::new() } else { format!("Content-Length: {}\r\n", body.len()) };
        let (address, request) = (self.address, format!("{line} HTTP/1.0\r\n{length}{headers}\r\n{body}"));
        async move {
            let (mut stream, mut response) = (TcpStream::connect(address).await.unwrap(), String::new());
            stream.write_all(request.as_bytes()).await.unwrap();
            timeout(FOR_EVER, stream.read_to_string(&mut response)).await.unwrap().unwrap();
            let (head, body) = response.split_once("\r\n\r\n").unwrap();
            (head[9..12].parse().unwrap(), body.parse().unwrap_or_else(|_| body.into()))
        }
    }

    async fn ok(&self, line: &str, body: &str) -> Value {
        let (status, body) = self.send_as("admin", line, body).await;
        assert_eq!(status, 200, "{line}: {body}");
        body
    }

    async fn until(&self, line: &str, holds: impl Fn(&Value) -> bool) {
        let wait = async {
            while !holds(&self.send_as("admin", line, "").await.1) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(FOR_EVER, wait).await.unwrap();
    }

    async fn until_metric(&self, line: &str) {
        self.until("GET /metrics", |text| text.as_str().unwrap().lines().any(|other| other == line)).await;
    }
}

#[track_caller]
fn assert_refused((status, body): (u16, Value), expected: u16, cause: &str) {
    assert!(status == expected && body["error"].as_str().is_some_and(|error| error.contains(cause)), "{status} {body}");
}
