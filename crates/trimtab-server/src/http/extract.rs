//! The parts of a request. Whatever is wrong with one becomes a [`Problem`].

use std::net::SocketAddr;

use axum::body::Bytes;
use axum::extract::{self, ConnectInfo, FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;
use trimtab_control::manager::{self, Command, Manager, Outcome};
use trimtab_format::Source;

use crate::problem::Problem;
use crate::{BODY_LIMIT, FILES_MEDIA_TYPE, limits};

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        match extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(error) => Err(Problem::invalid(error.body_text().replace("Failed to deserialize", "can't read the"))),
        }
    }
}

/// Who sends a command, and the key that makes sending it again harmless.
#[derive(Clone)]
pub struct Caller {
    actor: String,
    key: Option<String>,
}

impl Caller {
    pub fn request(self, command: Command) -> manager::Request {
        manager::Request::new(self.actor, self.key, command)
    }

    pub fn earlier_outcome(&self, manager: &Manager) -> Option<Outcome> {
        manager.outcome_of(&self.actor, self.key.as_ref()?).cloned()
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let text = |name: &str| {
            let Some(value) = parts.headers.get(name) else { return Ok(None) };
            match value.to_str() {
                Ok(text) if (1..=limits::KEY_BYTES).contains(&text.len()) => Ok(Some(text.to_owned())),
                _ => Err(Problem::invalid(format!("{name} must be 1 to {} ASCII characters", limits::KEY_BYTES))),
            }
        };
        let address = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip().to_string());
        let actor = Vec::from_iter(text("From")?.into_iter().chain(address)).join("@");
        Ok(Self { actor, key: text("Idempotency-Key")? })
    }
}

/// A body that is one cluster file, or several with their names.
pub struct Upload {
    bytes: Bytes,
    is_bundle: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bundle {
    files: Vec<File>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: String,
    text: String,
}

impl Upload {
    /// For a large body, this takes a while.
    pub fn sources(&self) -> Result<Vec<Source>, Problem> {
        let sources = if self.is_bundle {
            let Bundle { files } = serde_json::from_slice(&self.bytes)
                .map_err(|error| Problem::invalid(format!("the body is not {FILES_MEDIA_TYPE}: {error}")))?;
            files.into_iter().map(|file| Source::new(file.name, file.text)).collect()
        } else {
            Source::new("body", self.bytes.clone()).map(|source| vec![source])
        };
        sources.map_err(|error| Problem::invalid(error.to_string()))
    }
}

impl<S: Sync> FromRequest<S> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let media_type = request.headers().get(header::CONTENT_TYPE);
        let is_bundle = media_type.is_some_and(|value| value.as_bytes().starts_with(FILES_MEDIA_TYPE.as_bytes()));
        let too_large = || {
            let message = format!("the request is larger than the limit of {} MiB", BODY_LIMIT >> 20);
            Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message)
        };
        if request.body().size_hint().lower() > BODY_LIMIT as u64 {
            return Err(too_large());
        }
        let body = Limited::new(request.into_body(), BODY_LIMIT);
        match timeout(limits::UPLOAD, body.collect()).await.map(|read| read.map(|body| body.to_bytes())) {
            Ok(Ok(bytes)) if bytes.is_empty() => Err(Problem::invalid("the body is empty; send a cluster file")),
            Ok(Ok(bytes)) => Ok(Self { bytes, is_bundle }),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
            Ok(Err(error)) => Err(Problem::invalid(format!("can't read the body: {error}"))),
            Err(_) => {
                let message = format!("the body took longer than the limit of {} s", limits::UPLOAD.as_secs());
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, message))
            }
        }
    }
}
