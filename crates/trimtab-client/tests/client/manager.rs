use std::pin::Pin;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::{mpsc, watch};
use tokio_stream::Stream;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status, Streaming};
use trimtab_client::Settings;
use trimtab_proto::v1::{self, manager_server};

/// What a manager does, and what it has heard.
#[derive(Default)]
pub struct Script {
    /// Ends every call.
    pub error: Option<Status>,
    pub is_mute: bool,
    pub is_busy: bool,
    pub lease: Duration,
    pub refusal: Option<String>,
    pub orders: v1::Orders,
    /// A watch is sent those after its revision.
    pub routes: Vec<v1::Routes>,
    pub calls: usize,
    pub authorization: Option<String>,
    pub failed: Option<String>,
    pub heartbeats: Vec<v1::Heartbeat>,
}

#[derive(Clone)]
pub struct Manager {
    pub address: String,
    pub script: watch::Sender<Script>,
}

impl Manager {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script = watch::Sender::new(Script { lease: Duration::from_secs(2), ..Script::default() });
        let manager = Self { address: listener.local_addr().unwrap().to_string(), script };
        let service = manager_server::ManagerServer::new(manager.clone());
        tokio::spawn(Server::builder().serve_with_incoming(service, TcpIncoming::from(listener)));
        manager
    }

    pub fn settings(&self) -> Settings {
        Settings::new([&self.address]).unwrap()
    }

    pub fn set(&self, change: impl FnOnce(&mut Script)) {
        self.script.send_modify(change);
    }

    /// Replaces the orders, which are for partitions of `kv`.
    pub fn order(&self, orders: impl IntoIterator<Item = (usize, v1::Order)>) {
        let entry = |(partition, order): (usize, _)| v1::OrderEntry {
            workload: "kv".into(),
            partition: partition.to_string(),
            order: Some(order),
        };
        let entries = orders.into_iter().map(entry).collect();
        self.set(|script| {
            script.orders = v1::Orders { version: script.orders.version + 1, is_complete: true, entries }
        });
    }

    pub async fn until(&self, condition: impl Fn(&Script) -> bool) {
        soon(self.script.subscribe().wait_for(|script| condition(script))).await.unwrap();
    }

    /// Waits for a report of some replica.
    pub async fn hears(&self, condition: impl Fn(&v1::Report) -> bool) {
        self.until(|script| {
            let entries = script.heartbeats.iter().flat_map(|beat| &beat.reports).flat_map(|batch| &batch.entries);
            entries.flat_map(|entry| &entry.report).any(&condition)
        })
        .await;
    }

    fn admit<T>(&self, request: Request<T>) -> Result<T, Status> {
        let text = |key| request.metadata().get(key).map(|value| value.to_str().unwrap().into());
        self.set(|script| {
            script.calls += 1;
            (script.authorization, script.failed) = (text("authorization"), text(trimtab_proto::FAILED_KEY));
        });
        self.script.borrow().error.clone().map_or(Ok(request.into_inner()), Err)
    }

    fn answer(&self, heartbeat: v1::Heartbeat) -> Option<Result<v1::Answer, Status>> {
        self.set(|script| script.heartbeats.push(heartbeat.clone()));
        let script = self.script.borrow();
        let answer = v1::Answer {
            nonce: heartbeat.session?.nonce,
            link: 1,
            renews_nanos: (heartbeat.link == 1).then_some(heartbeat.sent_nanos),
            lease_nanos: script.lease.as_nanos() as u64,
            orders: Some(script.orders.clone()),
            reports_taken: heartbeat.reports?.version,
            refusal: script.refusal.clone(),
            standbys: None,
            revision: None,
            is_busy: script.is_busy,
        };
        (!script.is_mute).then(|| script.error.clone().map_or(Ok(answer), Err))
    }
}

type Replies<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[tonic::async_trait]
impl manager_server::Manager for Manager {
    type LinkStream = Replies<v1::Answer>;
    type WatchRoutesStream = Replies<v1::Routes>;

    async fn link(&self, request: Request<Streaming<v1::Heartbeat>>) -> Result<Response<Self::LinkStream>, Status> {
        use tokio_stream::StreamExt;
        let manager = self.clone();
        Ok(Response::new(Box::pin(self.admit(request)?.filter_map(move |heartbeat| manager.answer(heartbeat.ok()?)))))
    }

    async fn watch_routes(
        &self,
        request: Request<v1::WatchRoutesRequest>,
    ) -> Result<Response<Self::WatchRoutesStream>, Status> {
        let (mut since, mut script) = (self.admit(request)?.since, self.script.subscribe());
        let (sender, replies) = mpsc::unbounded_channel();
        if let Some(revision) = since {
            sender.send(Ok(v1::Routes { revision, ..v1::Routes::default() })).unwrap();
        }
        script.mark_changed();
        tokio::spawn(async move {
            while script.changed().await.is_ok() && !sender.is_closed() {
                let script = script.borrow();
                let news = script.routes.iter().filter(|routes| Some(routes.revision) > since).cloned().map(Ok);
                script.error.clone().map(Err).into_iter().chain(news).for_each(|reply| _ = sender.send(reply));
                since = script.routes.last().map(|routes| routes.revision);
            }
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(replies))))
    }

    async fn status(&self, _: Request<v1::StatusRequest>) -> Result<Response<v1::StatusReply>, Status> {
        Err(Status::unimplemented("clients have no need of it"))
    }
}

/// Fails a test that would otherwise hang.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("it never came to pass")
}
