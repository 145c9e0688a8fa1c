//! The body of a request.

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use serde::Deserialize;
use tokio::time::timeout;
use trimtab_format::Source;
use trimtab_status::{BODY_LIMIT, FILES_MEDIA_TYPE};

use crate::limits;
use crate::problem::Problem;

/// A body within the limits. Most are one cluster file, or several with their names.
pub struct Upload {
    pub bytes: Bytes,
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
        if self.bytes.is_empty() {
            return Err(Problem::invalid("the body is empty; send a cluster file"));
        }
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
            leave_unread(request);
            return Err(too_large());
        }
        let mut body = request.into_body();
        let read = timeout(limits::UPLOAD, Limited::new(&mut body, BODY_LIMIT).collect()).await;
        match read.map(|read| read.map(|body| body.to_bytes())) {
            Ok(Ok(bytes)) => Ok(Self { bytes, is_bundle }),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {
                discard(body);
                Err(too_large())
            }
            Ok(Err(error)) => Err(Problem::invalid(format!("can't read the body: {error}"))),
            Err(_) => {
                let message = format!("the body took longer than the limit of {} s", limits::UPLOAD.as_secs());
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, message))
            }
        }
    }
}

/// Does away with a request that is refused. A caller that waits to be asked for its body is not asked.
pub fn leave_unread(request: Request) {
    if !request.headers().contains_key(header::EXPECT) && !request.body().is_end_stream() {
        discard(request.into_body());
    }
}

/// To close on a caller that is still sending would reset the connection, and it would never read why.
fn discard(mut body: Body) {
    tokio::spawn(timeout(limits::LINGER, async move {
        while let Ok(Some(Ok(_))) = timeout(limits::LINGER / 10, body.frame()).await {}
    }));
}
