//! A client for the administrative requests of Kafka's protocol. Each that trimtab sends is safe to send twice.

mod config;
mod connection;
mod key_store;
mod sasl;
mod tls;

use std::collections::{BTreeMap, HashMap};
use std::thread;
use std::time::Duration;

pub use config::ClientConfig;
use connection::Connection;
use itertools::Itertools;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{MetadataRequest, MetadataResponse};
use kafka_protocol::protocol::{Request, StrBytes};
use trimtab_run::Failure;

use super::BrokerId;

pub(super) struct Client {
    config: ClientConfig,
    bootstrap: Vec<String>,
    /// Those of the running brokers, as the latest metadata gives them.
    addresses: BTreeMap<BrokerId, String>,
    controller: Option<BrokerId>,
    /// The address that answers what any broker can. Keeping to one means that its answers never go back in time.
    usual: Option<String>,
    connections: HashMap<String, Connection>,
}

impl Client {
    /// It connects only once it is asked something.
    pub fn new(bootstrap: Vec<String>, config: ClientConfig) -> Self {
        let (addresses, controller, usual, connections) = Default::default();
        Self { config, bootstrap, addresses, controller, usual, connections }
    }

    /// A client of the same cluster, with connections and a timeout of its own.
    pub fn another(&self, timeout: Duration) -> Self {
        let fresh = Self::new(self.bootstrap.clone(), ClientConfig { timeout, ..self.config.clone() });
        Self { addresses: self.addresses.clone(), usual: self.usual.clone(), ..fresh }
    }

    /// The brokers that were running when the metadata was last read.
    pub fn brokers(&self) -> Vec<BrokerId> {
        self.addresses.keys().copied().collect()
    }

    /// Reads the metadata of some topics, or of all, and learns where the brokers are.
    pub fn metadata(&mut self, request: MetadataRequest) -> Result<MetadataResponse, Failure> {
        let response = self.ask_any(&request.with_allow_auto_topic_creation(false))?;
        let address =
            |host: &str, port| if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") };
        let brokers = response.brokers.iter().filter_map(|it| Some((id(it.node_id)?, address(&it.host, it.port))));
        (self.addresses, self.controller) = (brokers.collect(), id(response.controller_id));
        Ok(response)
    }

    pub fn ask_any<R: Request>(&mut self, request: &R) -> Result<R::Response, Failure> {
        let known = self.usual.iter().chain(self.addresses.values()).chain(&self.bootstrap).unique();
        let mut causes = Vec::new();
        for address in known.cloned().collect_vec() {
            match self.ask_at(&address, request) {
                Err(Failure::Temporary(cause)) => causes.push(cause),
                answer => {
                    self.usual = Some(address);
                    return answer;
                }
            }
        }
        Err(Failure::Temporary(causes.iter().take(3).join("; ")))
    }

    /// Under KRaft the metadata names any broker, which passes the request on.
    pub fn ask_controller<R: Request>(&mut self, request: &R) -> Result<R::Response, Failure> {
        match self.controller {
            Some(controller) => self.ask(controller, request),
            None => Err(Failure::Temporary("the cluster has no controller".into())),
        }
    }

    pub fn ask<R: Request>(&mut self, broker: BrokerId, request: &R) -> Result<R::Response, Failure> {
        let address = self.address(broker)?;
        self.ask_at(&address, request)
    }

    /// Asks several brokers at once.
    pub fn ask_each<R: Request<Response: Send> + Send>(
        &mut self,
        requests: impl IntoIterator<Item = (BrokerId, R)>,
    ) -> BTreeMap<BrokerId, Result<R::Response, Failure>> {
        let config = self.config.clone();
        thread::scope(|scope| {
            let ask = |(broker, request): (BrokerId, R)| {
                let address = self.address(broker);
                let mut connection = address.as_ref().ok().and_then(|address| self.connections.remove(address));
                let config = &config;
                scope.spawn(move || {
                    let answer =
                        address.clone().and_then(|address| exchange(&mut connection, &address, config, &request));
                    (broker, answer, address.ok().zip(connection))
                })
            };
            let threads = requests.into_iter().map(ask).collect_vec();
            let answers = threads.into_iter().map(|thread| {
                let (broker, answer, connection) =
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                self.connections.extend(connection);
                (broker, answer)
            });
            answers.collect()
        })
    }

    fn address(&self, broker: BrokerId) -> Result<String, Failure> {
        self.addresses
            .get(&broker)
            .cloned()
            .ok_or_else(|| Failure::Temporary(format!("broker {broker} is not running")))
    }

    fn ask_at<R: Request>(&mut self, address: &str, request: &R) -> Result<R::Response, Failure> {
        let mut connection = self.connections.remove(address);
        let answer = exchange(&mut connection, address, &self.config, request);
        self.connections.extend(connection.map(|connection| (address.to_owned(), connection)));
        answer
    }
}

/// A broker closes a connection that is idle or whose session is over, so a failure on an old one is tried on a new one.
fn exchange<R: Request>(
    slot: &mut Option<Connection>,
    address: &str,
    config: &ClientConfig,
    request: &R,
) -> Result<R::Response, Failure> {
    if let Some(Ok(response)) = slot.as_mut().map(|connection| connection.send(request)) {
        return Ok(response);
    }
    *slot = None;
    let mut connection = Connection::open(address, config)?;
    let response = connection.send(request)?;
    *slot = Some(connection);
    Ok(response)
}

/// `None` for the protocol's -1.
pub(super) fn id(broker: kafka_protocol::messages::BrokerId) -> Option<BrokerId> {
    broker.0.try_into().ok()
}

pub(super) fn text(text: impl Into<String>) -> StrBytes {
    StrBytes::from_string(text.into())
}

/// What a request is for, so that a refusal can say what was tried and which permission it takes.
pub(super) struct Purpose<'a> {
    /// As in `describe the log dirs`.
    pub action: &'a str,
    /// As in `Describe on the cluster`.
    pub permission: &'a str,
}

impl Purpose<'_> {
    pub fn check(&self, code: i16, detail: Option<&str>) -> Result<(), Failure> {
        use ResponseError::*;
        let (Self { action, permission }, Some(error)) = (self, ResponseError::try_from_code(code)) else {
            return Ok(());
        };
        let detail = detail
            .filter(|detail| !detail.is_empty())
            .map_or(String::new(), |it| format!(": {}", it.trim_end_matches('.')));
        let message = format!("Kafka would not {action}{detail} ({error:?})");
        Err(match error {
            ClusterAuthorizationFailed | TopicAuthorizationFailed | GroupAuthorizationFailed => {
                Failure::Refused(format!("this user may not {action}. That takes the permission {permission}"))
            }
            // Kafka says the second of a list that names a broker which has just stopped.
            _ if error.is_retriable() || matches!(error, BrokerNotAvailable | InvalidReplicaAssignment) => {
                Failure::Temporary(message)
            }
            _ => Failure::Refused(message),
        })
    }
}
