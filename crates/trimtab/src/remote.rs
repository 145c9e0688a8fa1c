//! Requests to a manager, over HTTP.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};
use std::{env, thread};

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::runtime::{self, Runtime};
use tokio::time::{sleep, timeout};
use trimtab_client::Settings;
use trimtab_core::Name;
use trimtab_format::Source;
use trimtab_server::{BODY_LIMIT, FILES_MEDIA_TYPE};

use crate::failure::Failure;
use crate::server_flags::ServerFlags;

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// Longer than a manager's own limits, and than a long poll.
const READ_LIMIT: Duration = Duration::from_secs(60);
/// A dry run plans.
const COMMAND_LIMIT: Duration = Duration::from_secs(600);
/// Enough for a manager that was started a moment ago.
const PATIENCE: Duration = Duration::from_secs(2);
/// Once a manager has been reached, it is worth waiting out an election or a restart.
const PATIENCE_WITH_HOPE: Duration = Duration::from_secs(15);
/// While an answer is awaited, its manager is asked this often whether it is alive, and has so long to say so.
const PULSE: Duration = Duration::from_millis(500);
const PULSE_LIMIT: Duration = Duration::from_millis(1500);
/// Far more than names within their limit come to, and less than a request's target may be.
const LONGEST_TARGET: usize = 32 << 10;
pub const RETRY: Duration = Duration::from_millis(200);

type Exchanged = Result<(StatusCode, Bytes), Box<dyn Error>>;

pub struct Remote {
    settings: Settings,
    runtime: Runtime,
    /// Those given and those learnt of, in the order to ask them: the last to answer first, and the silent last.
    managers: Vec<String>,
}

/// One request. Sending it again is harmless.
pub struct Call {
    target: String,
    /// Only a command has one.
    key: Option<String>,
    files: Bytes,
    limit: Duration,
}

impl Call {
    pub fn get(path: &str) -> Self {
        Self { target: path.into(), key: None, files: Bytes::new(), limit: READ_LIMIT }
    }

    pub fn post(path: &str) -> Self {
        let random = || RandomState::new().hash_one(());
        Self { key: Some(format!("{:016x}{:016x}", random(), random())), limit: COMMAND_LIMIT, ..Self::get(path) }
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.target.push(if self.target.contains('?') { '&' } else { '?' });
        self.target += &serde_urlencoded::to_string([(name, value)]).expect("parameters are text, numbers or flags");
        self
    }

    pub fn with_any(self, name: &str, value: Option<impl Serialize>) -> Self {
        value.into_iter().fold(self, |call, value| call.with(name, value))
    }

    pub fn within(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    fn is_worth_repeating(&self, status: StatusCode) -> bool {
        match status {
            StatusCode::OK | StatusCode::SERVICE_UNAVAILABLE => true,
            // A command that didn't fit would only knock the manager over again.
            StatusCode::INSUFFICIENT_STORAGE => self.key.is_none(),
            _ => false,
        }
    }

    /// The files keep their names, so that the manager's errors name them.
    pub fn sending(self, sources: &[Source]) -> Result<Self, Failure> {
        let files = Vec::from_iter(sources.iter().map(|source| json!({"name": source.name(), "text": source.text()})));
        let body = json!({"files": files}).to_string();
        if body.len() > BODY_LIMIT {
            return Err(Failure::Usage(format!(
                "the files are larger than a manager's limit of {} MiB",
                BODY_LIMIT >> 20
            )));
        }
        Ok(Self { files: body.into(), ..self })
    }
}

/// Why no manager answered: each address, and what happened there.
pub struct Silence {
    causes: String,
    /// Whether the call reached a manager, which may yet lead or have a successor, and may have carried it out.
    was_heard: bool,
}

impl Silence {
    /// For a command that will keep trying.
    pub fn waiting(&self) -> String {
        format!("No manager serves at {}. Still trying.", self.causes)
    }
}

/// The body of an error, or the status of a manager that doesn't lead.
#[derive(Deserialize)]
struct Problem {
    error: String,
    leader: Option<String>,
    #[serde(default)]
    managers: Vec<String>,
}

impl Remote {
    pub fn new(flags: &ServerFlags) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Usage(format!("can't use the network: {error}")))?;
        let settings = flags.settings()?;
        Ok(Self { managers: settings.servers().to_vec(), settings, runtime })
    }

    /// The cluster as it is declared, for a backup.
    pub fn snapshot(&mut self) -> Result<Source, Failure> {
        self.cluster_file(&Call::get("/v1/cluster"))
    }

    /// The cluster as the manager's own plans see it.
    pub fn measured_cluster(&mut self) -> Result<Source, Failure> {
        self.cluster_file(&Call::get("/v1/cluster").with("measured", true))
    }

    fn cluster_file(&mut self, call: &Call) -> Result<Source, Failure> {
        Ok(Source::new("the manager's snapshot", self.bytes(call)?)?.stored())
    }

    pub fn ask<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T, Failure> {
        parse(&self.bytes(call)?)
    }

    pub fn bytes(&mut self, call: &Call) -> Result<Bytes, Failure> {
        if call.target.len() > LONGEST_TARGET {
            return Err(Failure::Usage(format!("a name is past the limit of {} bytes", Name::MAX_BYTES)));
        }
        let (start, mut was_heard) = (Instant::now(), false);
        loop {
            let silence = match self.try_each(call) {
                Ok(answer) => return answer,
                Err(silence) => silence,
            };
            was_heard |= silence.was_heard;
            if start.elapsed() > if was_heard { PATIENCE_WITH_HOPE } else { PATIENCE } {
                let advice = if was_heard && call.key.is_some() {
                    "The command may have taken effect: `trimtab events` will show"
                } else {
                    "`trimtab serve` runs one, and --server or TRIMTAB_SERVER says where it is"
                };
                return Err(Failure::Usage(format!("no manager serves at {}. {advice}", silence.causes)));
            }
            thread::sleep(RETRY);
        }
    }

    /// Asks each manager once, and any leader that a standby names.
    pub fn try_each(&mut self, call: &Call) -> Result<Result<Bytes, Failure>, Silence> {
        let (mut tried, mut causes, mut was_heard) = (Vec::new(), Vec::new(), false);
        while let Some(address) = self.managers.iter().find(|&address| !tried.contains(address)).cloned() {
            let mut was_sent = false;
            let cause = match self.runtime.block_on(self.watched_exchange(&address, call, &mut was_sent)) {
                Ok((status, body)) => match serde_json::from_slice::<Problem>(&body) {
                    Ok(problem) if call.is_worth_repeating(status) => {
                        was_heard |= status != StatusCode::INSUFFICIENT_STORAGE;
                        problem.managers.iter().chain(&problem.leader).for_each(|named| self.ask_first(named));
                        problem.error
                    }
                    Ok(problem) => {
                        let is_bug = status == StatusCode::INTERNAL_SERVER_ERROR;
                        return Ok(Err(Failure::Refused { message: problem.error, is_bug }));
                    }
                    Err(_) if status.is_success() => {
                        self.ask_first(&address);
                        return Ok(Ok(body));
                    }
                    Err(_) => format!("something else answers there, with {status}"),
                },
                Err(error) => {
                    was_heard |= was_sent && call.key.is_some();
                    self.managers.sort_by_key(|known| *known == address);
                    error.to_string()
                }
            };
            causes.push(format!("{address} ({cause})"));
            tried.push(address);
        }
        Err(Silence { causes: causes.join(" or "), was_heard })
    }

    fn ask_first(&mut self, address: &str) {
        self.managers.retain(|known| known != address);
        self.managers.insert(0, address.into());
    }

    /// A frozen manager takes connections and never answers, and a busy one may rightly take minutes. Only the busy
    /// one answers a probe meanwhile. With no other manager to ask, there is nothing to do but wait.
    async fn watched_exchange(&self, address: &str, call: &Call, was_sent: &mut bool) -> Exchanged {
        let pulse = async {
            let probe = Call::get("/healthz");
            loop {
                sleep(PULSE).await;
                if timeout(PULSE_LIMIT, self.exchange(address, &probe, &mut false)).await.is_err() {
                    break Err("it has stopped answering".into());
                }
            }
        };
        tokio::select! {
            answer = self.exchange(address, call, was_sent) => answer,
            frozen = pulse, if self.managers.len() > 1 => frozen,
        }
    }

    async fn exchange(&self, address: &str, call: &Call, was_sent: &mut bool) -> Exchanged {
        let stream =
            timeout(CONNECT_LIMIT, self.settings.connect(address)).await.map_err(|_| "no connection in time")?;
        let stream =
            stream.map_err(|error| error.raw_os_error().map_or(error.to_string(), |_| error.kind().to_string()))?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = self.request(address, call)?;
        *was_sent = true;
        let response = async {
            let response = sender.send_request(request).await?;
            Ok((response.status(), response.collect().await?.to_bytes()))
        };
        timeout(call.limit, response).await.map_err(|_| "no answer in time")?
    }

    fn request(&self, address: &str, call: &Call) -> hyper::http::Result<Request<Full<Bytes>>> {
        let is_plain = |name: &String| (1..=64).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_graphic());
        let headers = [
            ("host", Some(address.to_owned())),
            ("authorization", self.settings.token().map(|token| format!("Bearer {token}"))),
            ("content-type", (!call.files.is_empty()).then(|| FILES_MEDIA_TYPE.into())),
            ("from", env::var("USER").ok().filter(is_plain)),
            ("idempotency-key", call.key.clone()),
        ];
        let mut request = Request::builder().uri(&call.target);
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        request.method(if call.key.is_some() { Method::POST } else { Method::GET }).body(Full::new(call.files.clone()))
    }
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(body).map_err(|error| Failure::Usage(format!("the answer is not a manager's: {error}")))
}
