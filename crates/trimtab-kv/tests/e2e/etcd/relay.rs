//! A stretch of network that a test can break.

use std::io;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::harness::Cluster;

/// While it is cut it keeps what was sent, and delivers that late once it is mended.
pub struct Relay {
    is_open: watch::Sender<bool>,
}

impl Relay {
    pub fn new() -> Self {
        Self { is_open: watch::Sender::new(true) }
    }

    /// An address that leads to `target` through this relay, for as long as the cluster lives.
    pub fn to(&self, cluster: &Cluster, target: &str) -> String {
        let listener = cluster.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, target) = (listener.local_addr().unwrap(), target.to_owned());
        let gate = self.is_open.subscribe();
        cluster.runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let Ok(callee) = TcpStream::connect(&target).await else { continue };
                _ = (caller.set_nodelay(true), callee.set_nodelay(true));
                let ((from_caller, to_caller), (from_callee, to_callee)) = (caller.into_split(), callee.into_split());
                tokio::spawn(forward(from_caller, to_callee, gate.clone()));
                tokio::spawn(forward(from_callee, to_caller, gate.clone()));
            }
        });
        address.to_string()
    }

    /// Nothing passes, and no connection is closed.
    pub fn cut(&self) {
        self.is_open.send_replace(false);
    }

    pub fn mend(&self) {
        self.is_open.send_replace(true);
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
