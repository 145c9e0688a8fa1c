//! trimtab's manager as a server: gRPC for agents and routers, and HTTP for operators, on one port.
//!
//! One thread owns the manager's state machine and its store, and lets nothing out before it is stored. Every
//! connection is a task that talks to that thread, and that the thread never waits for.
//!
//! ```no_run
//! # async fn serve() -> Result<(), trimtab_server::Error> {
//! use trimtab_server::{Server, Settings};
//!
//! let server = Server::start(Settings::new(([127, 0, 0, 1], 7070).into(), "./state")).await?;
//! server.run(std::future::pending()).await
//! # }
//! ```

mod access;
mod connections;
mod grpc;
mod guard;
mod handle;
mod http;
mod limits;
mod manager_loop;
mod metrics;
mod occupancy;
mod problem;
mod store;
#[cfg(test)]
mod tests;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use tokio::net::TcpListener;
use tokio::task::{self, JoinHandle};
pub use trimtab_control::manager::Config;

use crate::access::Gate;
pub use crate::access::new_token;
pub use crate::access::tls::Tls;
use crate::handle::Handle;
use crate::manager_loop::{Input, ManagerLoop};
use crate::store::{Embedded, Store};
pub use crate::store::{EtcdSettings, StoreError};

/// How a server runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Where it listens. Port 0 takes any that is free.
    pub listen: SocketAddr,
    /// The directory of its store, which is made if need be.
    pub data: PathBuf,
    /// The store that it shares with other managers, in place of `data`. It needs the default feature `etcd`.
    pub etcd: Option<EtcdSettings>,
    /// The address that others reach it by, if that is not where it listens.
    pub advertise: Option<String>,
    /// The file of hashed tokens, which is read again when it changes. Without it, whoever calls may do anything.
    pub tokens: Option<PathBuf>,
    /// What the port speaks TLS with.
    pub tls: Option<Tls>,
    /// Whether it may listen beyond loopback without both of those.
    pub insecure: bool,
    /// The manager's times.
    pub config: Config,
}

impl Settings {
    /// The default settings, at this address and with this store.
    pub fn new(listen: SocketAddr, data: impl Into<PathBuf>) -> Self {
        Self {
            listen,
            data: data.into(),
            etcd: None,
            advertise: None,
            tokens: None,
            tls: None,
            insecure: false,
            config: Config::default(),
        }
    }
}

/// Why a server can't start, or has ended.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It would listen beyond loopback, without tokens and TLS, or [`Settings::insecure`].
    #[error("{0} is not a loopback address, so a manager there needs both tokens and TLS")]
    Exposed(SocketAddr),
    /// The tokens file is unreadable or wrong. The message may have several lines.
    #[error("{0}")]
    Tokens(String),
    /// The certificate or its key can't be used.
    #[error("{0}")]
    Tls(String),
    /// It would use etcd, and was built without the cargo feature for that.
    #[error("this trimtab was built without etcd; install it again without --no-default-features")]
    NoEtcd,
    /// It would use etcd with a lease under [`EtcdSettings::SHORTEST_LEASE`].
    #[error("with etcd the lease must be {:?} or more, to outlast a change of manager", EtcdSettings::SHORTEST_LEASE)]
    ShortLease,
    /// It would use etcd and listen on every address, without [`Settings::advertise`].
    #[error("standbys send callers to the leader's address, and {0} is not one that they could reach")]
    Unadvertised(SocketAddr),
    /// The address is taken, or not this machine's.
    #[error("can't listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    /// The store can't be used. Once a server has started, it outlasts these.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The manager panicked.
    #[error("the manager has stopped because of a bug in trimtab; what it acknowledged is stored")]
    Bug,
}

/// A manager that has its store and its port.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    gate: Gate,
    owner: Owner,
    manager_loop: JoinHandle<()>,
}

/// Stops the manager loop of a server that is dropped, which would otherwise hold the store for ever.
struct Owner(Handle);

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = self.0.inbox.try_send(Input::Stop);
    }
}

impl Server {
    /// Takes the port, and reads the store.
    pub async fn start(settings: Settings) -> Result<Self, Error> {
        match settings.etcd.clone() {
            Some(etcd) => Self::start_on_etcd(etcd, settings).await,
            None => {
                let store = Embedded::new(&settings.data);
                Self::start_on(|_: &str| Ok(store), settings).await
            }
        }
    }

    #[cfg(feature = "etcd")]
    async fn start_on_etcd(etcd: EtcdSettings, mut settings: Settings) -> Result<Self, Error> {
        if settings.config.lease < EtcdSettings::SHORTEST_LEASE {
            return Err(Error::ShortLease);
        }
        if settings.advertise.is_none() && settings.listen.ip().is_unspecified() {
            return Err(Error::Unadvertised(settings.listen));
        }
        settings.config.succession = Some(store::SUCCESSION);
        Self::start_on(move |address: &str| store::Etcd::new(&etcd, address), settings).await
    }

    #[cfg(not(feature = "etcd"))]
    async fn start_on_etcd(_: EtcdSettings, _: Settings) -> Result<Self, Error> {
        Err(Error::NoEtcd)
    }

    /// `open` is given the address that others reach this manager by, and may block.
    async fn start_on<S: Store>(
        open: impl FnOnce(&str) -> Result<S, StoreError> + Send + 'static,
        settings: Settings,
    ) -> Result<Self, Error> {
        let gate = Gate::open(&settings)?;
        let Settings { listen, advertise, config, .. } = settings;
        let listener = connections::listen(listen).map_err(|error| Error::Listen(listen, error))?;
        let address = listener.local_addr().map_err(|error| Error::Listen(listen, error))?;
        let advertised = advertise.unwrap_or_else(|| address.to_string());
        let opened = task::spawn_blocking(move || open(&advertised).map(|store| (store, advertised)));
        let (store, advertised) = opened.await.map_err(|_| Error::Bug)??;
        let (handle, manager_loop) = ManagerLoop::spawn(store, config, advertised).await?;
        Ok(Self { listener, address, gate, owner: Owner(handle), manager_loop })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop`. It returns once the store is closed.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let Self { listener, gate, owner: Owner(ref handle), manager_loop, .. } = self;
        let router = http::router(handle.clone()).merge(grpc::router(handle.clone()));
        let router = gate.before(router, handle);
        let stop = async {
            tokio::select! {
                () = stop => handle.stop().await,
                () = handle.stopped() => {}
            }
        };
        connections::serve(listener, gate.tls, router, stop).await;
        manager_loop.await.map_err(|_| Error::Bug)
    }
}
