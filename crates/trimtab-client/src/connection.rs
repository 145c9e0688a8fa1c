//! Which manager to talk to. The agent's link and the router's watch each take a [`Line`], and say how it went.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper_util::rt::TokioIo;
use tokio::sync::watch;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, Endpoint};
use tonic::{Request, Status};
use trimtab_proto::v1::Standbys;
use trimtab_proto::v1::manager_client::ManagerClient;
use trimtab_proto::{AUTHORIZATION_KEY, BEARER, FAILED_KEY, LINK_LIMIT, ROUTES_LIMIT, redirected_to};

use crate::{Error, Peer, Picker, Settings, lock, settings};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
pub(crate) const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
const CONNECT_LIMIT: Duration = Duration::from_secs(1);
/// A quiet manager is pinged after so long, and given as long again: a frozen one closes no socket.
const PING: Duration = Duration::from_secs(2);

/// How a [`Connection`] stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// It has not picked a manager yet.
    Idle,
    /// It has picked this one, which has not answered yet.
    Connecting(Peer),
    /// This one answers.
    Ready(Peer),
    /// The last try failed, for this cause. Another follows.
    Failing(String),
    /// It is closed for good.
    Closed,
}

/// A connection to one of several managers. It sticks to one that answers, and picks again after a failure.
///
/// An agent or a router makes its own, and shows it. Clones are the same connection.
#[derive(Clone, Debug)]
pub struct Connection(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    settings: Settings,
    picker: Picker,
    authorization: Option<AsciiMetadataValue>,
    state: watch::Sender<State>,
    /// Rung by `reset` and `close`.
    interruptions: watch::Sender<()>,
    search: Mutex<Search>,
}

/// What has happened since a manager last answered.
#[derive(Debug, Default)]
struct Search {
    /// The addresses tried in this round. Each manager gets a try before there is a pause.
    tried: Vec<String>,
    rounds: u32,
    /// The leader, as a standby named it.
    hint: Option<Peer>,
    /// The addresses that have failed. Each is logged once.
    failed: Vec<String>,
    /// The standbys' connections, since one of them may be about to lead.
    open: HashMap<String, ManagerClient<Channel>>,
}

impl Connection {
    /// How it stands now.
    pub fn state(&self) -> State {
        self.0.state.borrow().clone()
    }

    /// Waits until it stands otherwise than `seen`, or is closed, and says how.
    pub async fn wait_for_change(&self, seen: &State) -> State {
        let mut states = self.0.state.subscribe();
        let changed = states.wait_for(|state| state != seen || *state == State::Closed).await;
        changed.map_or(State::Closed, |state| state.clone())
    }

    /// Leaves its manager, with no blame, and picks again at once.
    pub fn reset(&self) {
        self.interrupt(State::Idle);
    }

    /// Leaves its manager for good. A router keeps the routes that it has, and an agent steps down and ends.
    pub fn close(&self) {
        self.interrupt(State::Closed);
    }

    /// The managers that it knows, and how it scores them.
    pub fn picker(&self) -> &Picker {
        &self.0.picker
    }

    pub(crate) fn new(settings: &Settings) -> Self {
        let bearer = settings.token().and_then(|token| format!("{BEARER}{token}").parse().ok());
        Self(Arc::new(Shared {
            settings: settings.clone(),
            picker: Picker::new(settings.servers().iter().map(|address| Peer::new(address, address))),
            authorization: bearer.map(|mut bearer: AsciiMetadataValue| {
                bearer.set_sensitive(true);
                bearer
            }),
            state: watch::Sender::new(State::Idle),
            interruptions: watch::Sender::new(()),
            search: Mutex::default(),
        }))
    }

    /// Picks the next manager to try, after a pause if all have just been tried.
    pub(crate) async fn dial(&self, longest_pause: Duration) -> Result<Line, Error> {
        loop {
            let mut interruptions = self.0.interruptions.subscribe();
            if self.state() == State::Closed {
                return Err(Error::Closed);
            }
            match self.pick() {
                Ok(peer) => match self.client_of(&peer) {
                    Ok(client) => {
                        self.enter(State::Connecting(peer.clone()));
                        return Ok(Line { connection: self.clone(), peer, client, interruptions });
                    }
                    Err(error) => self.blame(&peer, error.to_string()),
                },
                Err(backoff) => {
                    let pause = backoff.min(longest_pause).mul_f64(fastrand::f64());
                    let _ = tokio::time::timeout(pause, interruptions.changed()).await;
                }
            }
        }
    }

    fn client_of(&self, peer: &Peer) -> Result<ManagerClient<Channel>, tonic::transport::Error> {
        let open = lock(&self.0.search).open.remove(&peer.address);
        open.map_or_else(|| client(&self.0.settings, &peer.address), Ok)
    }

    /// A manager not tried in this round, or else the back-off before the next round.
    fn pick(&self) -> Result<Peer, Duration> {
        let search = &mut *lock(&self.0.search);
        let tried: Vec<_> = search.tried.iter().map(String::as_str).collect();
        // One that was a standby earlier in the round may lead by now.
        let tries = |leader: &Peer| tried.iter().filter(|&&address| address == leader.address).count();
        let hint =
            search.hint.take().filter(|leader| tries(leader) <= usize::from(!search.failed.contains(&leader.address)));
        if let Some(peer) = hint.or_else(|| self.0.picker.select(&tried, fastrand::f64).ok()) {
            search.tried.push(peer.address.clone());
            return Ok(peer);
        }
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(search.rounds));
        search.tried.clear();
        search.rounds = search.rounds.saturating_add(1);
        Err(backoff.min(LONGEST_BACKOFF))
    }

    /// The peer at an address, which is added if it is new.
    fn meet(&self, id: &str, address: &str) -> Option<Peer> {
        let address = settings::address(address).ok()?;
        let known = self.0.picker.weights().into_keys().find(|peer| peer.address == address);
        known.or_else(|| {
            let peer = Peer::new(id, address);
            self.0.picker.observe(&peer, 0.0);
            Some(peer)
        })
    }

    fn blame(&self, peer: &Peer, cause: String) {
        self.0.picker.observe_if_exists(peer, Picker::FAILURE);
        let failed = &mut lock(&self.0.search).failed;
        if !failed.contains(&peer.address) {
            failed.push(peer.address.clone());
            tracing::warn!(manager = peer.address, cause, "no answer from a manager; trying on");
        }
        self.enter(State::Failing(format!("{}: {cause}", peer.address)));
    }

    fn interrupt(&self, state: State) {
        *lock(&self.0.search) = Search::default();
        self.enter(state);
        self.0.interruptions.send_replace(());
    }

    /// Returns whether that is a change.
    fn enter(&self, next: State) -> bool {
        self.0.state.send_if_modified(|state| {
            let is_change = *state != State::Closed && *state != next;
            if is_change {
                *state = next;
            }
            is_change
        })
    }
}

/// It connects at its first call, so a failure to connect is a failure like any other.
fn client(settings: &Settings, address: &str) -> Result<ManagerClient<Channel>, tonic::transport::Error> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?.connect_timeout(CONNECT_LIMIT);
    let (settings, address) = (settings.clone(), address.to_owned());
    let connector = tower::service_fn(move |_| {
        let (settings, address) = (settings.clone(), address.clone());
        async move { settings.connect_for("h2", &address).await.map(TokioIo::new) }
    });
    let channel =
        endpoint.http2_keep_alive_interval(PING).keep_alive_timeout(PING).connect_with_connector_lazy(connector);
    Ok(ManagerClient::new(channel).max_encoding_message_size(LINK_LIMIT).max_decoding_message_size(ROUTES_LIMIT))
}

/// One try of one manager, for as long as it answers.
pub(crate) struct Line {
    connection: Connection,
    peer: Peer,
    client: ManagerClient<Channel>,
    interruptions: watch::Receiver<()>,
}

impl Line {
    pub fn client(&self) -> ManagerClient<Channel> {
        self.client.clone()
    }

    pub fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        if let Some(bearer) = &self.connection.0.authorization {
            request.metadata_mut().insert(AUTHORIZATION_KEY, bearer.clone());
        }
        let failed = lock(&self.connection.0.search).failed.join(",");
        if let Some(failed) = failed.parse().ok().filter(|_| !failed.is_empty()) {
            request.metadata_mut().insert(FAILED_KEY, failed);
        }
        request
    }

    /// Runs a conversation until it ends or the connection is interrupted, and scores a failure.
    pub async fn hold(&self, conversation: impl Future<Output = Result<(), Status>>) -> Result<(), Status> {
        let mut interruptions = self.interruptions.clone();
        tokio::select! {
            biased;
            _ = interruptions.changed() => Ok(()),
            ending = conversation => ending.inspect_err(|status| self.failed(status)),
        }
    }

    /// The manager has sent something of use.
    pub fn answered(&self, standbys: Option<&Standbys>) {
        let Self { connection, peer, .. } = self;
        connection.0.picker.observe_if_exists(peer, Picker::SUCCESS);
        if connection.enter(State::Ready(peer.clone())) {
            // It counts as tried, so that one which answers and then fails is not called in a tight loop.
            *lock(&connection.0.search) = Search { tried: vec![peer.address.clone()], ..Search::default() };
            tracing::info!(manager = peer.address, "connected");
        }
        if let Some(standbys) = standbys {
            self.learn(standbys);
        }
    }

    /// One that was learnt of and has gone is forgotten, or else each retired manager would slow every later search.
    fn learn(&self, Standbys { peers }: &Standbys) {
        let Shared { picker, settings, .. } = &*self.connection.0;
        let current = Vec::from_iter(peers.iter().filter_map(|peer| self.connection.meet(&peer.id, &peer.address)));
        for known in picker.weights().into_keys() {
            if known != self.peer && !current.contains(&known) && !settings.servers().contains(&known.address) {
                picker.remove(&known);
            }
        }
    }

    fn failed(&self, status: &Status) {
        let Self { connection, peer, .. } = self;
        if let Some(leader) = redirected_to(status) {
            let (hint, search) = (connection.meet(leader, leader), &mut *lock(&connection.0.search));
            search.hint = hint;
            search.failed.retain(|address| *address != peer.address);
            search.open.insert(peer.address.clone(), self.client());
            connection.enter(State::Idle);
        } else {
            let root = std::iter::successors(status.source(), |&error| error.source()).last();
            connection.blame(peer, root.map_or_else(|| status.message().into(), ToString::to_string));
        }
    }
}
