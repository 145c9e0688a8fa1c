//! Just enough of an HTTP client.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::body::{Body, to_bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

/// A server that is frozen never answers, and never hangs up.
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// A pool of connections, which its clones share.
#[derive(Clone)]
pub struct Http(Client<HttpConnector, Body>);

impl Default for Http {
    fn default() -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        Self(Client::builder(TokioExecutor::new()).build(connector))
    }
}

impl Http {
    /// The reply's status and body.
    pub async fn ask(&self, method: Method, url: &str, body: String) -> Result<(StatusCode, String)> {
        let exchange = async {
            let request = Request::builder().method(method).uri(url).header(CONTENT_TYPE, "application/json");
            let (head, body) = self.0.request(request.body(body.into())?).await?.into_parts();
            anyhow::Ok((head.status, String::from_utf8(to_bytes(Body::new(body), usize::MAX).await?.into())?))
        };
        let reply = tokio::time::timeout(TIME_LIMIT, exchange).await.context("it took too long").flatten();
        reply.with_context(|| format!("no reply from {url}"))
    }

    /// The body of a reply that must be a success.
    pub async fn expect(&self, method: Method, url: &str, body: String) -> Result<String> {
        let (status, body) = self.ask(method, url, body).await?;
        ensure!(status.is_success(), "{url} says {status}: {}", body.trim_end());
        Ok(body)
    }
}
