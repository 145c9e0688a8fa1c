//! The gRPC service, for agents and routers.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::any_service;
use axum::{Router, extract};
use tokio::sync::{Notify, mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::metadata::MetadataMap;
use tonic::server::NamedService;
use tonic::{Request, Response, Status, Streaming};
use tonic_reflection::server::Builder as Reflection;
use trimtab_control::wire::Answer;
use trimtab_proto::v1::manager_server::{Manager, ManagerServer};
use trimtab_proto::{FAILED_KEY, FILE_DESCRIPTOR_SET, LINK_LIMIT, Malformed, v1};

use crate::access::{self, Caller};
use crate::handle::Handle;
use crate::http::table::RPCS;
use crate::limits;
use crate::manager_loop::Input;
use crate::metrics::Presence;
use crate::occupancy::{self, Activity};
use crate::problem::Problem;

/// It serves only the RPCs that the table has an audience for.
pub fn router(handle: Handle) -> Router {
    fn with<S>(router: Router, service: S) -> Router
    where
        S: NamedService
            + tonic::codegen::Service<extract::Request, Response: IntoResponse, Error = Infallible, Future: Send>,
        S: Clone + Send + Sync + 'static,
    {
        RPCS.iter().filter(|(path, _)| path.split('/').nth(1) == Some(S::NAME)).fold(
            router,
            |router, &(path, audience)| {
                router.route(path, any_service(service.clone()).layer(from_fn_with_state(audience, access::admit)))
            },
        )
    }
    let manager = ManagerServer::new(Service { handle, connections: AtomicU64::new(1) });
    let reflection = || Reflection::configure().register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET);
    let router = with(Router::new(), manager.max_decoding_message_size(LINK_LIMIT));
    let router = with(router, reflection().build_v1().expect("the descriptors are generated"));
    with(router, reflection().build_v1alpha().expect("the descriptors are generated"))
}

pub fn is_call(request: &extract::Request) -> bool {
    request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"))
}

struct Service {
    handle: Handle,
    connections: AtomicU64,
}

/// It holds one message, so what a slow reader misses is overtaken, not queued.
type ReplySender<T> = mpsc::Sender<Result<T, Status>>;
type ReplyStream<T> = ReceiverStream<Result<T, Status>>;

#[tonic::async_trait]
impl Manager for Service {
    type LinkStream = ReplyStream<v1::Answer>;
    type WatchRoutesStream = ReplyStream<v1::Routes>;

    async fn link(&self, request: Request<Streaming<v1::Heartbeat>>) -> Result<Response<Self::LinkStream>, Status> {
        await_election(&self.handle, request.metadata()).await?;
        let (caller, stream) = (Caller::of(request.extensions())?, stream_of(&request));
        let (handle, connection) = (self.handle.clone(), self.connections.fetch_add(1, Ordering::Relaxed));
        let ((sender, replies), (answer, answers)) = (mpsc::channel(1), watch::channel(None));
        tokio::spawn(async move {
            let _presence = Presence::new(&handle.metrics.links);
            let _ = handle.inbox.send(Input::Linked(connection, answer)).await;
            let heard = Notify::new();
            let ended = tokio::select! {
                // It must be listening before the first heartbeat is heard.
                biased;
                ended = tell(&handle, answers, &sender, &heard) => ended,
                ended = hear(&handle, &caller, connection, request.into_inner(), &heard, stream) => ended,
                problem = caller.revocation() => Err(problem.into()),
                () = sender.closed() => Ok(()),
            };
            let _ = handle.inbox.send(Input::Unlinked(connection)).await;
            close(sender, ended).await;
        });
        Ok(Response::new(replies.into()))
    }

    async fn watch_routes(
        &self,
        request: Request<v1::WatchRoutesRequest>,
    ) -> Result<Response<Self::WatchRoutesStream>, Status> {
        await_election(&self.handle, request.metadata()).await?;
        let (caller, stream) = (Caller::of(request.extensions())?, stream_of(&request));
        let (handle, (sender, replies)) = (self.handle.clone(), mpsc::channel(1));
        tokio::spawn(async move {
            let _counted = (Presence::new(&handle.metrics.watchers), stream);
            let ended = tokio::select! {
                () = follow_routes(&handle, &caller, request.into_inner(), &sender) => Ok(()),
                problem = handle.interruption() => Err(problem.into()),
                problem = caller.revocation() => Err(problem.into()),
                () = sender.closed() => Ok(()),
            };
            close(sender, ended).await;
        });
        Ok(Response::new(replies.into()))
    }

    async fn status(&self, request: Request<v1::StatusRequest>) -> Result<Response<v1::StatusReply>, Status> {
        let progress = Caller::of(request.extensions())?.progress(&self.handle).await;
        let (role, leader) = self.handle.role(progress.as_ref().map(drop));
        let managers = self.handle.managers().into_iter().map(peer);
        Ok(Response::new(v1::StatusReply {
            role: role.into(),
            leader: leader.unwrap_or_default(),
            managers: managers.collect(),
            converged: progress.is_ok_and(|progress| progress.converged),
        }))
    }
}

/// A stream outlives its request, and keeps its connection in use.
fn stream_of<T>(request: &Request<T>) -> Option<occupancy::Request> {
    request.extensions().get().map(Activity::request)
}

/// Whether this manager leads. If it could only send the caller to one that has just failed it, it first waits for news.
async fn await_election(handle: &Handle, metadata: &MetadataMap) -> Result<(), Problem> {
    if let Some(failed) = metadata.get(FAILED_KEY).and_then(|failed| failed.to_str().ok()) {
        let is_of_use = |leader: &String| failed.split(',').all(|address| address != leader);
        let is_news = |standing: &Result<(), Problem>| match standing {
            Ok(()) => true,
            Err(problem) => problem.leader.as_ref().is_some_and(is_of_use),
        };
        let _ = tokio::time::timeout(limits::ELECTION, handle.standing.subscribe().wait_for(is_news)).await;
    }
    handle.standing()
}

async fn hear(
    handle: &Handle,
    caller: &Caller,
    connection: u64,
    mut heartbeats: Streaming<v1::Heartbeat>,
    heard: &Notify,
    stream: Option<occupancy::Request>,
) -> Result<(), Status> {
    while let Some(heartbeat) = heartbeats.message().await? {
        caller.may_run(&heartbeat.host)?;
        stream.iter().for_each(occupancy::Request::note_heartbeat);
        let heartbeat = heartbeat.try_into().map_err(|error: Malformed| Status::invalid_argument(error.to_string()))?;
        handle.metrics.heartbeats.inc();
        heard.notify_waiters();
        handle.inbox.send(Input::Heard(connection, heartbeat)).await.map_err(|_| Problem::stopping())?;
    }
    // A caller that has said all that it had to is still owed an answer.
    tokio::time::sleep(limits::LAST_ANSWER).await;
    Ok(())
}

async fn tell(
    handle: &Handle,
    mut answers: watch::Receiver<Option<Answer>>,
    sender: &ReplySender<v1::Answer>,
    heard: &Notify,
) -> Result<(), Status> {
    let (mut told, mut busy_replies) = (None, 0);
    while let Ok(room) = sender.reserve().await {
        let overdue = async {
            heard.notified().await;
            tokio::time::sleep(limits::PROMPT_ANSWER).await;
        };
        tokio::select! {
            biased;
            changed = answers.changed() => changed.map_err(|_| handle.why_dropped())?,
            // An agent that took a slow manager for a dead one would call again, which makes it slower still.
            () = overdue, if busy_replies < limits::BUSY_REPLIES => {
                busy_replies += 1;
                room.send(Ok(v1::Answer { is_busy: true, ..v1::Answer::default() }));
                continue;
            }
        }
        busy_replies = 0;
        let latest = answers.borrow_and_update().clone();
        if let Some(answer) = latest {
            room.send(Ok(v1::Answer { standbys: news_of_standbys(handle, &mut told), ..answer.into() }));
        }
    }
    Ok(())
}

async fn follow_routes(
    handle: &Handle,
    caller: &Caller,
    request: v1::WatchRoutesRequest,
    sender: &ReplySender<v1::Routes>,
) {
    let (mut table, mut revision) = (handle.routes.subscribe(), request.since);
    let (mut store_info, mut told) = (handle.store_info.clone(), None);
    let workloads = HashSet::<String>::from_iter(request.workloads);
    while let Ok(room) = sender.reserve().await {
        let mut routes = table.borrow_and_update().since_for(caller.tenant(), revision);
        routes.routes.retain(|route| workloads.is_empty() || workloads.contains(route.key.workload()));
        revision = Some(routes.revision);
        let standbys = news_of_standbys(handle, &mut told);
        if standbys.is_some() || routes.full || !routes.routes.is_empty() {
            room.send(Ok(v1::Routes { standbys, ..routes.into() }));
        }
        tokio::select! {
            _ = table.changed() => {}
            Ok(()) = store_info.changed() => {}
        }
    }
}

/// The other managers, unless this stream has been told of just these.
fn news_of_standbys(handle: &Handle, told: &mut Option<Vec<String>>) -> Option<v1::Standbys> {
    let managers = &handle.store_info.borrow().managers;
    if told.as_ref() == Some(managers) {
        return None;
    }
    let others = told.insert(managers.clone()).iter().filter(|address| **address != handle.address);
    Some(v1::Standbys { peers: others.cloned().map(peer).collect() })
}

fn peer(address: String) -> v1::Peer {
    v1::Peer { id: address.clone(), address }
}

async fn close<T>(sender: ReplySender<T>, ended: Result<(), Status>) {
    if let Err(status) = ended {
        let _ = sender.send(Err(status)).await;
    }
}

impl From<Problem> for Status {
    fn from(problem: Problem) -> Self {
        match (problem.status, problem.leader) {
            (_, Some(leader)) => trimtab_proto::redirect(&leader),
            (StatusCode::BAD_REQUEST, _) => Self::invalid_argument(problem.message),
            (StatusCode::UNAUTHORIZED, _) => Self::unauthenticated(problem.message),
            (StatusCode::FORBIDDEN, _) => Self::permission_denied(problem.message),
            _ => Self::unavailable(problem.message),
        }
    }
}
