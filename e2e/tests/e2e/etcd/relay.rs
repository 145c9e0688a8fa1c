//! A stretch of network that a test can break.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use crate::harness::{Cluster, wait_until};

/// Between pieces that were held up. All at once, a request would arrive with its cancellation, and never be tried.
const SPACING: Duration = Duration::from_millis(50);

/// While it is cut it keeps what was sent, and delivers that late once it is mended.
pub struct Relay {
    is_open: watch::Sender<bool>,
    /// Each piece that is held up has a clone.
    backlog: Arc<()>,
}

impl Relay {
    pub fn new() -> Self {
        Self { is_open: watch::Sender::new(true), backlog: Arc::default() }
    }

    /// An address that leads to `target` through this relay, for as long as the cluster lives.
    pub fn to(&self, cluster: &Cluster, target: &str) -> String {
        let listener = cluster.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, target) = (listener.local_addr().unwrap(), target.to_owned());
        let gate = Gate { is_open: self.is_open.subscribe(), backlog: Arc::downgrade(&self.backlog) };
        cluster.runtime.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                let Ok(callee) = TcpStream::connect(&target).await else { continue };
                _ = (caller.set_nodelay(true), callee.set_nodelay(true));
                let ((from_caller, to_caller), (from_callee, to_callee)) = (caller.into_split(), callee.into_split());
                tokio::spawn(gate.clone().forward(from_caller, to_callee));
                tokio::spawn(gate.clone().forward(from_callee, to_caller));
            }
        });
        address.to_string()
    }

    /// Nothing passes, and no connection is closed.
    pub fn cut(&self) {
        self.is_open.send_replace(false);
    }

    /// Returns when all that was held up has been delivered.
    pub fn mend(&self) {
        self.is_open.send_replace(true);
        wait_until("the relay to catch up", || Arc::strong_count(&self.backlog) == 1);
    }
}

#[derive(Clone)]
struct Gate {
    is_open: watch::Receiver<bool>,
    backlog: Weak<()>,
}

impl Gate {
    async fn forward(self, mut from: OwnedReadHalf, mut to: OwnedWriteHalf) {
        let ((queue, mut pieces), mut is_open) = (mpsc::unbounded_channel(), self.is_open.clone());
        tokio::spawn(async move {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer).await {
                let held_up = self.backlog.upgrade().filter(|_| !*self.is_open.borrow());
                _ = queue.send((buffer[..length].to_vec(), held_up));
            }
        });
        while let Some((piece, held_up)) = pieces.recv().await
            && is_open.wait_for(|&is_open| is_open).await.is_ok()
            && to.write_all(&piece).await.is_ok()
        {
            if held_up.is_some() {
                sleep(SPACING).await;
            }
        }
    }
}
