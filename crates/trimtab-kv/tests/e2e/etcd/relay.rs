//! A stretch of network that a test can break.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::harness::Cluster;

/// A direction that is shut keeps what was sent, and delivers it late once it is open again. If the relay is dropped
/// first, that is lost, and its connection is closed.
pub struct Relay {
    requests: watch::Sender<bool>,
    replies: watch::Sender<bool>,
}

impl Relay {
    pub fn new() -> Self {
        Self { requests: watch::Sender::new(true), replies: watch::Sender::new(true) }
    }

    /// An address that leads to `target` through this relay, for as long as the cluster lives.
    pub fn to(&self, cluster: &Cluster, target: &str) -> String {
        let listener = cluster.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, target) = (listener.local_addr().unwrap(), target.to_owned());
        let (requests, replies) = (self.requests.subscribe(), self.replies.subscribe());
        cluster.runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let Ok(callee) = TcpStream::connect(&target).await else { continue };
                _ = (caller.set_nodelay(true), callee.set_nodelay(true));
                let ((from_caller, to_caller), (from_callee, to_callee)) = (caller.into_split(), callee.into_split());
                tokio::spawn(forward(from_caller, to_callee, requests.clone()));
                tokio::spawn(forward(from_callee, to_caller, replies.clone()));
            }
        });
        address.to_string()
    }

    /// Nothing passes, and no connection is closed.
    pub fn cut(&self) {
        self.requests.send_replace(false);
        self.hold_replies();
    }

    pub fn hold_replies(&self) {
        self.replies.send_replace(false);
    }

    pub fn mend(&self) {
        self.requests.send_replace(true);
        self.replies.send_replace(true);
    }
}

async fn forward(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, mut gate: watch::Receiver<bool>) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = from.read(&mut buffer).await? {
        gate.wait_for(|&is_open| is_open).await.map(drop).map_err(io::Error::other)?;
        to.write_all(&buffer[..length]).await?;
    }
    Ok(())
}
