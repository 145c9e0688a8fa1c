//! The port: HTTP/1.1, and HTTP/2 for gRPC.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::limits;

/// After a restart, every agent connects at once.
const BACKLOG: u32 = 4096;
const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(250);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop`, and then gives the requests under way a moment to end.
pub async fn serve(listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let (mut stop, shutdown, mut connections) = (pin!(stop), GracefulShutdown::new(), JoinSet::new());
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, peer)) => drop(connections.spawn(converse(stream, peer, router.clone(), shutdown.watcher()))),
                Err(error) => {
                    tracing::warn!(%error, "can't accept a connection");
                    sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            },
        }
    }
    drop(listener);
    let _ = timeout(limits::SHUTDOWN, shutdown.shutdown()).await;
}

async fn converse(stream: TcpStream, peer: SocketAddr, router: Router, shutdown: Watcher) {
    // hyper's own limit starts only once it knows the protocol.
    if stream.set_nodelay(true).is_err() || timeout(limits::SILENCE, stream.readable()).await.is_err() {
        return;
    }
    let mut builder = Builder::new(TokioExecutor::new());
    builder.http1().timer(TokioTimer::new()).header_read_timeout(limits::SILENCE);
    builder.http2().timer(TokioTimer::new()).keep_alive_interval(limits::SILENCE).keep_alive_timeout(limits::SILENCE);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    if let Err(error) = shutdown.watch(builder.serve_connection(TokioIo::new(stream), service)).await {
        tracing::debug!(%peer, %error, "a connection broke");
    }
}
