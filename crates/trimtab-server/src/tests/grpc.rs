use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Streaming};
use trimtab_control::wire::{Heartbeat, Registration, Session};
use trimtab_proto::v1::manager_client::ManagerClient;
use trimtab_proto::v1::{self};

use super::*;

impl Running {
    pub async fn client(&self) -> ManagerClient<Channel> {
        ManagerClient::new(Channel::from_shared(format!("http://{}", self.address)).unwrap().connect().await.unwrap())
    }

    /// Registers a host, whose agent then runs no verb.
    pub async fn join(&self, host: &str) -> Link {
        self.join_as("admin", host).await
    }

    pub async fn join_as(&self, token: &str, host: &str) -> Link {
        let (heartbeats, stream) = mpsc::channel(1);
        let answers =
            self.client().await.link(roles::bearing(token, ReceiverStream::new(stream))).await.unwrap().into_inner();
        let mut heartbeat = Heartbeat::default();
        (heartbeat.host, heartbeat.session) = (host.into(), Session::new(1, 1, 1));
        (heartbeat.registration, heartbeat.reports.is_complete) = (Some(Registration::default()), true);
        heartbeat.reports.version = 1;
        let mut link = Link { heartbeat, heartbeats, answers };
        link.beat().await;
        link.heartbeat.link = link.answer().await.link;
        link.beat().await;
        while link.answer().await.renews_nanos.is_none() {}
        // No more orders come until the first are acknowledged.
        link.heartbeat.orders_taken = 1;
        link.beat().await;
        while link.answer().await.renews_nanos != Some(link.heartbeat.sent.as_nanos() as u64) {}
        link
    }
}

pub struct Link {
    pub heartbeat: Heartbeat,
    heartbeats: mpsc::Sender<v1::Heartbeat>,
    answers: Streaming<v1::Answer>,
}

impl Link {
    pub async fn beat(&mut self) {
        self.heartbeat.sent += Duration::from_nanos(1);
        self.heartbeats.send(self.heartbeat.clone().into()).await.unwrap();
    }

    pub async fn end(&mut self) -> tonic::Status {
        loop {
            if let Err(status) = timeout(FOR_EVER, self.answers.message()).await.unwrap().transpose().unwrap() {
                break status;
            }
        }
    }

    pub async fn answer(&mut self) -> v1::Answer {
        loop {
            match self.message().await {
                v1::Answer { is_busy: true, .. } => {}
                answer => return answer,
            }
        }
    }

    async fn message(&mut self) -> v1::Answer {
        timeout(FOR_EVER, self.answers.message()).await.unwrap().unwrap().unwrap()
    }
}

#[tokio::test]
async fn an_agent_that_reads_nothing_delays_no_other_and_then_catches_up() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let mut deaf = server.join("deaf").await;
    // Each answer repeats these orders, so a few hundred would fill every buffer on the way.
    server.ok("POST /v1/apply", &format!("workloads: [{{name: {}, partitions: 200}}]", "w".repeat(200))).await;
    while deaf.answer().await.orders.is_none_or(|orders| orders.entries.len() < 200) {}

    let mut other = server.join("other").await;
    for _ in 0..300 {
        deaf.beat().await;
        other.beat().await;
        while other.answer().await.renews_nanos != Some(other.heartbeat.sent.as_nanos() as u64) {}
    }
    let mut overtaken = 0;
    while deaf.answer().await.renews_nanos != Some(deaf.heartbeat.sent.as_nanos() as u64) {
        overtaken += 1;
    }
    assert!(overtaken < 200, "{overtaken} answers were queued");
}

#[tokio::test]
async fn a_watcher_gets_everything_and_then_only_its_workloads() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let request = v1::WatchRoutesRequest { since: None, workloads: vec!["web".into()] };
    let mut stream = server.client().await.watch_routes(request).await.unwrap().into_inner();
    let first = stream.message().await.unwrap().unwrap();
    assert!(first.full && first.routes.is_empty());

    server.ok("POST /v1/apply", "workloads: [{name: db}]").await;
    server.ok("POST /v1/apply", WEB).await;
    let mut next = first.clone();
    while next.routes.is_empty() {
        next = timeout(FOR_EVER, stream.message()).await.unwrap().unwrap().unwrap();
    }
    assert!(next.revision > first.revision);
    assert_eq!(Vec::from_iter(next.routes.iter().map(|route| &route.workload)), ["web", "web"]);

    server.stop().await;
    assert_eq!(stream.message().await.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test]
async fn a_malformed_heartbeat_ends_only_its_own_link() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let (mut good, mut bad) = (server.join("good").await, server.join("bad").await);
    bad.heartbeats.send(v1::Heartbeat::default()).await.unwrap();
    assert_eq!(bad.end().await.code(), Code::InvalidArgument);
    good.beat().await;
    assert!(good.answer().await.renews_nanos.is_some());
    server.until_metric("trimtab_agent_links 1").await;
}

#[tokio::test]
async fn a_manager_that_is_held_up_says_that_it_is_busy_and_then_answers() {
    let data = TempDir::new().unwrap();
    let server = Running::start(&data).await;
    let mut link = server.join("a1").await;
    // The store waits for this lock, and so does the next commit.
    let (fault, (release, released), (hold, held)) =
        (server.fault.clone(), oneshot::channel::<()>(), oneshot::channel());
    std::thread::spawn(move || {
        let _lock = fault.lock();
        let _ = (hold.send(()), released.blocking_recv());
    });
    held.await.unwrap();
    let pause = tokio::spawn(server.send("POST /v1/pause", "", ""));
    loop {
        link.beat().await;
        if link.message().await.is_busy {
            break;
        }
    }
    drop(release);
    while link.answer().await.renews_nanos != Some(link.heartbeat.sent.as_nanos() as u64) {}
    assert_eq!(pause.await.unwrap().0, 200);
}
