//! Finds the manager that leads, and sends it a call.

use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{sleep, timeout};
use trimtab_status::{BODY_LIMIT, FILES_MEDIA_TYPE};

use super::call::Call;
use super::error::Error;
use crate::settings::Settings;

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// Enough for a manager that was started a moment ago.
const PATIENCE: Duration = Duration::from_secs(2);
/// Once a manager has been reached, it is worth waiting out an election or a restart.
const PATIENCE_ONCE_REACHED: Duration = Duration::from_secs(15);
/// While an answer is awaited, its manager is asked this often whether it is alive, and has so long to say so.
const PROBE_INTERVAL: Duration = Duration::from_millis(500);
const PROBE_LIMIT: Duration = Duration::from_millis(1500);
/// Far more than names within their limit come to, and less than a request's target may be.
const LONGEST_TARGET: usize = 32 << 10;
const RETRY: Duration = Duration::from_millis(200);

type Exchanged = Result<(StatusCode, Bytes), Box<dyn std::error::Error + Send + Sync>>;

/// An operator's client. It follows a change of leader by itself.
#[derive(Clone, Debug)]
pub struct Admin {
    settings: Settings,
    user: Option<String>,
    /// Those given and those learnt of, in the order to ask them: the last to answer first, and the silent last.
    managers: Vec<String>,
}

/// The body of an error, or the status of a manager that doesn't lead.
#[derive(Deserialize)]
struct Problem {
    error: String,
    leader: Option<String>,
    #[serde(default)]
    managers: Vec<String>,
}

impl Admin {
    /// Nothing is dialled until the first call.
    pub fn new(settings: Settings) -> Self {
        Self { managers: settings.servers().to_vec(), user: None, settings }
    }

    /// Names who gives its commands, for events. A name that is not 1 to 64 visible ASCII characters is left out.
    #[must_use]
    pub fn with_user(self, name: &str) -> Self {
        let is_plain = (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic());
        Self { user: is_plain.then(|| name.into()), ..self }
    }

    /// Sends a call. It keeps trying for 2 seconds, or for 15 once it has reached a manager that doesn't lead.
    pub async fn send<T: DeserializeOwned>(&mut self, call: &Call<T>) -> Result<T, Error> {
        call.parse(&self.send_raw(call).await?)
    }

    /// The same, but it gives the body of the answer as the manager sent it.
    pub async fn send_raw<T>(&mut self, call: &Call<T>) -> Result<Vec<u8>, Error> {
        let (start, mut was_heard) = (Instant::now(), false);
        loop {
            match self.try_each(call).await {
                Err(Error::Unreachable { causes, was_heard: now }) => {
                    was_heard |= now;
                    if start.elapsed() > if was_heard { PATIENCE_ONCE_REACHED } else { PATIENCE } {
                        return Err(Error::Unreachable { causes, was_heard });
                    }
                }
                answer => return answer.map(Into::into),
            }
            sleep(RETRY).await;
        }
    }

    /// Asks each manager once, and any leader that a standby names. It is for a caller that polls.
    pub async fn send_once<T: DeserializeOwned>(&mut self, call: &Call<T>) -> Result<T, Error> {
        call.parse(&self.try_each(call).await?)
    }

    async fn try_each<T>(&mut self, call: &Call<T>) -> Result<Bytes, Error> {
        if call.files.len() > BODY_LIMIT {
            return Err(Error::TooLarge);
        } else if call.target.len() > LONGEST_TARGET {
            return Err(Error::LongName);
        }
        let is_worth_repeating = |status| match status {
            StatusCode::OK | StatusCode::SERVICE_UNAVAILABLE => true,
            // A command that didn't fit would only knock the manager over again.
            StatusCode::INSUFFICIENT_STORAGE => !call.is_command(),
            _ => false,
        };
        let (mut tried, mut causes, mut was_heard) = (Vec::new(), Vec::new(), false);
        while let Some(address) = self.managers.iter().find(|&address| !tried.contains(address)).cloned() {
            let mut was_sent = false;
            let cause = match self.watched_exchange(&address, call, &mut was_sent).await {
                Ok((status, body)) => match serde_json::from_slice::<Problem>(&body) {
                    Ok(problem) if is_worth_repeating(status) => {
                        was_heard |= status != StatusCode::INSUFFICIENT_STORAGE;
                        problem.managers.iter().chain(&problem.leader).for_each(|named| self.ask_first(named));
                        problem.error
                    }
                    Ok(problem) => {
                        let is_bug = status == StatusCode::INTERNAL_SERVER_ERROR;
                        return Err(Error::Refused { message: problem.error, is_bug });
                    }
                    Err(_) if status.is_success() => {
                        self.ask_first(&address);
                        return Ok(body);
                    }
                    Err(_) => format!("something else answers there, with {status}"),
                },
                Err(error) => {
                    was_heard |= was_sent && call.is_command();
                    self.managers.sort_by_key(|known| *known == address);
                    error.to_string()
                }
            };
            causes.push(format!("{address} ({cause})"));
            tried.push(address);
        }
        Err(Error::Unreachable { causes: causes.join(" or "), was_heard })
    }

    fn ask_first(&mut self, address: &str) {
        self.managers.retain(|known| known != address);
        self.managers.insert(0, address.into());
    }

    /// A frozen manager takes connections and never answers, and a busy one may rightly take minutes. Only the busy
    /// one answers a probe meanwhile. With no other manager to ask, there is nothing to do but wait.
    async fn watched_exchange<T>(&self, address: &str, call: &Call<T>, was_sent: &mut bool) -> Exchanged {
        let probing = async {
            let probe = Call::<()>::get("/healthz");
            loop {
                sleep(PROBE_INTERVAL).await;
                if timeout(PROBE_LIMIT, self.exchange(address, &probe, &mut false)).await.is_err() {
                    break Err("it has stopped answering".into());
                }
            }
        };
        tokio::select! {
            answer = self.exchange(address, call, was_sent) => answer,
            frozen = probing, if self.managers.len() > 1 => frozen,
        }
    }

    async fn exchange<T>(&self, address: &str, call: &Call<T>, was_sent: &mut bool) -> Exchanged {
        let stream = timeout(CONNECT_LIMIT, self.settings.connect_for("http/1.1", address))
            .await
            .map_err(|_| "no connection in time")?;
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

    fn request<T>(&self, address: &str, call: &Call<T>) -> hyper::http::Result<Request<Full<Bytes>>> {
        let headers = [
            ("host", Some(address.to_owned())),
            ("authorization", self.settings.token().map(|token| format!("Bearer {token}"))),
            ("content-type", (!call.files.is_empty()).then(|| FILES_MEDIA_TYPE.into())),
            ("from", self.user.clone()),
            ("idempotency-key", call.key.clone()),
        ];
        let mut request = Request::builder().uri(&call.target);
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        request.method(if call.is_command() { Method::POST } else { Method::GET }).body(Full::new(call.files.clone()))
    }
}
