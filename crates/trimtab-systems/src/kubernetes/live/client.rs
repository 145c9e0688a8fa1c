//! Requests to the API server, for callers that don't run in an async runtime.

use std::error::Error;
use std::time::Duration;

use http::{Method, Request, header};
use itertools::Itertools;
use kube::client::AuthError;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::runtime::{Builder, Runtime};
use trimtab_format::Diagnostic;
use trimtab_run::Failure;

use super::Connection;

const PAGE_SIZE: usize = 500;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For one page or one change. Ctrl-C is noticed only between requests, and nodes may be closed meanwhile.
const TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct Client {
    pub api: Api,
    pub runtime: Runtime,
    title: String,
}

#[derive(Clone)]
pub(super) struct Api(kube::Client);

/// One request.
pub(super) enum Call {
    Get,
    Create(Value),
    /// A JSON merge patch. With a `resourceVersion` in it, it fails if the object has changed since.
    Merge(Value),
    /// A JSON patch.
    Patch(Value),
    Delete(Value),
}

/// Why a request has failed.
#[derive(Clone)]
pub(super) struct Rejection {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
}

impl Rejection {
    pub const NOT_FOUND: u16 = 404;
    pub const CONFLICT: u16 = 409;
    pub const FORBIDDEN: u16 = 403;
    const UNAUTHORIZED: u16 = 401;

    /// `what` follows "can't".
    pub fn failure(self, what: &str) -> Failure {
        let Self { code, message } = self;
        match code {
            Self::UNAUTHORIZED => {
                Failure::Refused(format!("can't {what}, as the credentials are not accepted: {message}"))
            }
            Self::FORBIDDEN => Failure::Refused(format!("can't {what}, for lack of permission: {message}")),
            _ => Failure::Temporary(format!("can't {what}: {message}")),
        }
    }

    fn of(error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source()).collect_vec();
        if let Some(kube::Error::Api(status)) = error.downcast_ref() {
            // A budget's refusal has its figures in a cause.
            let details = status.details.iter().flat_map(|details| &details.causes).map(|cause| &cause.message);
            let message = [&status.message].into_iter().chain(details).join(" ");
            return Self { code: status.code, message: message.trim_end_matches('.').into() };
        }
        // The text of these errors has all that a credential plug-in has printed.
        let message = match causes.iter().find_map(|cause| cause.downcast_ref()) {
            Some(AuthError::AuthExecRun { out, .. }) => {
                format!("the credential plug-in has failed: {}", String::from_utf8_lossy(&out.stderr).trim())
            }
            Some(AuthError::AuthExecParse(_)) => "the credential plug-in has printed no credential".into(),
            Some(other) => other.to_string(),
            None => return Self { code: 0, message: causes.last().map(ToString::to_string).unwrap_or_default() },
        };
        Self { code: Self::UNAUTHORIZED, message }
    }
}

impl Api {
    pub async fn send(&self, path: &str, call: Call) -> Result<String, Rejection> {
        let (method, kind, body) = match call {
            Call::Get => (Method::GET, "application/json", None),
            Call::Create(body) => (Method::POST, "application/json", Some(body)),
            Call::Merge(body) => (Method::PATCH, "application/merge-patch+json", Some(body)),
            Call::Patch(body) => (Method::PATCH, "application/json-patch+json", Some(body)),
            Call::Delete(body) => (Method::DELETE, "application/json", Some(body)),
        };
        let request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, kind);
        let request = request.header(header::USER_AGENT, concat!("trimtab/", env!("CARGO_PKG_VERSION")));
        let request = request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default());
        let reply = tokio::time::timeout(TIMEOUT, self.0.request_text(request.map_err(|it| Rejection::of(&it))?)).await;
        reply
            .map_err(|_| Rejection { code: 0, message: "the API server doesn't answer".into() })?
            .map_err(|it| Rejection::of(&it))
    }

    pub async fn json(&self, path: &str, call: Call) -> Result<Value, Rejection> {
        serde_json::from_str(&self.send(path, call).await?).map_err(|it| Rejection::of(&it))
    }
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMetadata,
    #[serde(borrow)]
    items: &'a RawValue,
}

#[derive(Deserialize)]
struct PageMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl Client {
    /// It sends no request yet.
    pub fn new(connection: &Connection) -> Result<Self, Diagnostic> {
        // The one worker renews the lock while the caller is busy.
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|cause| Diagnostic::new(format!("can't start a thread: {cause}")))?;
        let (api, title) = runtime.block_on(async {
            let (mut config, title) = connection.config().await?;
            // An eviction that a budget refuses must not be sent again later, while nodes stay closed for it.
            (config.default_retry, config.connect_timeout) = (false, Some(CONNECT_TIMEOUT));
            match kube::Client::try_from(config) {
                Ok(client) => Ok((Api(client), title)),
                Err(error) => Err(Diagnostic::new(format!("can't use {title}: {}", Rejection::of(&error).message))),
            }
        })?;
        Ok(Self { api, runtime, title })
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    pub fn json(&self, path: &str, call: Call) -> Result<Value, Rejection> {
        self.runtime.block_on(self.api.json(path, call))
    }

    /// Gives `read` the items of each page, as a JSON list.
    pub fn list(&self, path: &str, mut read: impl FnMut(&str) -> Result<(), String>) -> Result<(), Rejection> {
        let mut next = String::new();
        loop {
            let token = form_urlencoded::byte_serialize(next.as_bytes()).collect::<String>();
            let address = format!("{path}?limit={PAGE_SIZE}&continue={token}");
            let text = self.runtime.block_on(self.api.send(&address, Call::Get))?;
            let unreadable = |message| Rejection { code: 0, message };
            let page: Page =
                serde_json::from_str(&text).map_err(|_| unreadable("the answer is no list of objects".into()))?;
            read(page.items.get()).map_err(unreadable)?;
            next = page.metadata.next;
            if next.is_empty() {
                return Ok(());
            }
        }
    }
}
