//! Requests to a manager, over HTTP.

use std::collections::VecDeque;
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
use tokio::net::TcpStream;
use tokio::runtime::{self, Runtime};
use tokio::time::timeout;
use trimtab_client::Settings;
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
/// Once a command may have been taken, it is worth waiting out a restart to learn whether it was.
const PATIENCE_IN_DOUBT: Duration = Duration::from_secs(15);
pub const RETRY: Duration = Duration::from_millis(200);

pub struct Remote {
    settings: Settings,
    runtime: Runtime,
    /// The last to answer is the first to be asked.
    leader: Option<String>,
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
    /// Whether a command reached a manager that may have carried it out.
    is_in_doubt: bool,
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
}

impl Remote {
    pub fn new(flags: &ServerFlags) -> Result<Self, Failure> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Failure::Usage(format!("can't use the network: {error}")))?;
        Ok(Self { settings: flags.settings()?, runtime, leader: None })
    }

    pub fn snapshot(&mut self) -> Result<Source, Failure> {
        let file = self.bytes(&Call::get("/v1/cluster"))?;
        Ok(Source::new("the manager's snapshot", file)?)
    }

    pub fn ask<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T, Failure> {
        parse(&self.bytes(call)?)
    }

    pub fn bytes(&mut self, call: &Call) -> Result<Bytes, Failure> {
        let (start, mut is_in_doubt) = (Instant::now(), false);
        loop {
            let silence = match self.try_each(call) {
                Ok(answer) => return answer,
                Err(silence) => silence,
            };
            is_in_doubt |= silence.is_in_doubt;
            if start.elapsed() > if is_in_doubt { PATIENCE_IN_DOUBT } else { PATIENCE } {
                let advice = if is_in_doubt {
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
        let mut untried: VecDeque<_> = self.leader.iter().chain(self.settings.servers()).cloned().collect();
        let (mut tried, mut causes, mut is_in_doubt) = (Vec::new(), Vec::new(), false);
        while let Some(address) = untried.pop_front() {
            if tried.contains(&address) {
                continue;
            }
            let mut was_sent = false;
            let cause = match self.runtime.block_on(self.exchange(&address, call, &mut was_sent)) {
                Ok((status, body)) => match serde_json::from_slice::<Problem>(&body) {
                    Ok(problem) if call.is_worth_repeating(status) => {
                        problem.leader.into_iter().for_each(|leader| untried.push_front(leader));
                        problem.error
                    }
                    Ok(problem) => {
                        let is_bug = status == StatusCode::INTERNAL_SERVER_ERROR;
                        return Ok(Err(Failure::Refused { message: problem.error, is_bug }));
                    }
                    Err(_) if status.is_success() => {
                        self.leader = Some(address);
                        return Ok(Ok(body));
                    }
                    Err(_) => format!("something else answers there, with {status}"),
                },
                Err(error) => {
                    is_in_doubt |= was_sent && call.key.is_some();
                    error.to_string()
                }
            };
            causes.push(format!("{address} ({cause})"));
            tried.push(address);
        }
        Err(Silence { causes: causes.join(" or "), is_in_doubt })
    }

    async fn exchange(
        &self,
        address: &str,
        call: &Call,
        was_sent: &mut bool,
    ) -> Result<(StatusCode, Bytes), Box<dyn Error>> {
        let stream = timeout(CONNECT_LIMIT, TcpStream::connect(address)).await.map_err(|_| "no connection in time")?;
        let stream =
            stream.map_err(|error| error.raw_os_error().map_or(error.to_string(), |_| error.kind().to_string()))?;
        stream.set_nodelay(true)?;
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
