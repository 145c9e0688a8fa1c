//! The port: HTTP/1.1, and HTTP/2 for gRPC, with or without TLS.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::response::Response;
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::limits;
use crate::occupancy::{Activity, Occupancy};
use crate::problem::Problem;

/// After a restart, every agent connects at once.
const BACKLOG: u32 = 4096;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// The first byte of every TLS handshake, and of no HTTP request.
const TLS_HANDSHAKE: u8 = 0x16;

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop`, and then gives the requests under way a moment to end.
pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, router: Router, stop: impl Future<Output = ()>) {
    let (mut stop, shutdown, mut connections) = (pin!(stop), GracefulShutdown::new(), JoinSet::new());
    let mut occupancy = Occupancy::new();
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(ended) = connections.join_next_with_id() => {
                occupancy.forget(ended.map_or_else(|error| error.id(), |(id, ())| id));
            }
            // A connection that is being closed keeps its file until its task has ended.
            accepted = listener.accept(), if occupancy.has_files_for(connections.len()) => match accepted {
                Ok((stream, address)) => {
                    let peer = Peer { address, activity: Activity::new() };
                    let activity = peer.activity.clone();
                    let task = connections.spawn(greet(stream, peer, tls.clone(), router.clone(), shutdown.watcher()));
                    occupancy.admit(task, activity);
                }
                Err(error) => {
                    tracing::warn!(%error, "can't accept a connection");
                    occupancy.make_room();
                    sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            },
        }
    }
    drop(listener);
    let _ = timeout(limits::SHUTDOWN, shutdown.shutdown()).await;
}

struct Peer {
    address: SocketAddr,
    activity: Activity,
}

async fn greet(stream: TcpStream, peer: Peer, tls: Option<TlsAcceptor>, router: Router, shutdown: Watcher) {
    // hyper's own limit starts only once it knows the protocol.
    let mut first = [0];
    if stream.set_nodelay(true).is_err()
        || !matches!(timeout(limits::SILENCE, stream.peek(&mut first)).await, Ok(Ok(1)))
    {
        return;
    }
    match tls {
        None => converse(stream, peer, router, shutdown).await,
        Some(_) if first != [TLS_HANDSHAKE] => {
            converse(stream, peer, Router::new().fallback(demand_tls), shutdown).await
        }
        Some(tls) => match timeout(limits::HANDSHAKE, handshake(&tls, stream)).await {
            Ok(Ok(stream)) => converse(stream, peer, router, shutdown).await,
            Ok(Err(error)) => tracing::debug!(peer = %peer.address, %error, "a TLS handshake failed"),
            Err(_) => tracing::debug!(peer = %peer.address, "a TLS handshake took too long"),
        },
    }
}

/// It ends with the caller's first bytes, for hyper's sake.
async fn handshake(tls: &TlsAcceptor, stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
    let mut stream = tls.accept(stream).await?;
    stream.fill_buf().await?;
    Ok(stream)
}

async fn demand_tls(request: Request) -> Response {
    Problem::invalid("this manager speaks only TLS: put https:// before its address, or pass --ca-file").refuse(request)
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    Peer { address: peer, activity }: Peer,
    router: Router,
    shutdown: Watcher,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(limits::SILENCE);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(limits::SILENCE).keep_alive_timeout(limits::SILENCE);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(activity.clone());
        let (under_way, response) = (activity.request(), router.call(request));
        async move { (response.await, under_way).0 }
    });
    if let Err(error) = shutdown.watch(builder.serve_connection(TokioIo::new(stream), service)).await {
        tracing::debug!(%peer, %error, "a connection broke");
    }
}
