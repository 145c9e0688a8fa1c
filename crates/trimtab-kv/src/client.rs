//! The store's callers: they go straight to a key's leader, and try again while the lead is changing hands.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::{Method, StatusCode};
use tokio::time::{sleep, timeout};
use trimtab_client::{Route, Router, Settings};

use crate::{Http, WORKLOAD, escape};

/// Longer than a failover takes with the default lease.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// A client of the store. Clones share routes and connections.
#[derive(Clone)]
pub struct Client {
    router: Router,
    http: Http,
}

impl Client {
    /// Starts to follow the routes of these managers.
    pub fn new(settings: &Settings) -> Self {
        Self { router: Router::new(settings, &[WORKLOAD]), http: Http::default() }
    }

    /// Returns once every replica has the value on disk. After an error it may or may not be stored.
    pub async fn put(&self, key: &str, value: &str) -> Result<()> {
        let (status, reply) = self.ask(Method::PUT, key, value).await?;
        ensure!(status.is_success(), "the write was refused with {status}: {reply}");
        Ok(())
    }

    /// A key's value, if it has one.
    pub async fn get(&self, key: &str) -> Result<Option<String>> {
        let (status, reply) = self.ask(Method::GET, key, "").await?;
        ensure!(status.is_success() || status == StatusCode::NOT_FOUND, "the read was refused with {status}: {reply}");
        Ok(status.is_success().then_some(reply))
    }

    async fn ask(&self, method: Method, key: &str, body: &str) -> Result<(StatusCode, String)> {
        ensure!(!key.is_empty(), "a key can't be empty");
        let mut trouble = anyhow!("its leader doesn't reply");
        let attempts = async {
            loop {
                match self.ask_once(method.clone(), key, body).await {
                    Ok(reply) => return reply,
                    Err(error) => trouble = error,
                }
                sleep(RETRY_PAUSE).await;
            }
        };
        timeout(PATIENCE, attempts).await.map_err(|_| trouble.context(format!("gave up after {PATIENCE:?}")))
    }

    async fn ask_once(&self, method: Method, key: &str, body: &str) -> Result<(StatusCode, String)> {
        let route = self.router.locate(WORKLOAD, key);
        let route = route.with_context(|| format!("no manager has given routes for the workload `{WORKLOAD}`"))?;
        let url = url_of(key, &route)?;
        let (status, reply) = tokio::select! {
            reply = self.http.ask(method, &url, body.into()) => reply?,
            error = self.superseded(&route) => return Err(error),
        };
        ensure!(!status.is_redirection() && !status.is_server_error(), "{url} says {status}: {}", reply.trim_end());
        Ok((status, reply))
    }

    /// Returns once the partition has had another leader, so that nobody goes on waiting for one that is frozen.
    async fn superseded(&self, route: &Route) -> anyhow::Error {
        let mut seen = None;
        while let Ok(revision) = self.router.wait_for_change(seen).await
            && self.router.route(&route.key).is_some_and(|latest| latest.epoch == route.epoch)
        {
            seen = Some(revision);
        }
        anyhow!("{} has changed leaders", route.key)
    }
}

/// Where a key is, on the leader of its partition.
pub(crate) fn url_of(key: &str, route: &Route) -> Result<String> {
    let leader = route.replicas.iter().find(|replica| Some(&replica.host) == route.leader.as_ref());
    let endpoint = leader.and_then(|leader| leader.endpoint.as_ref());
    Ok(format!("http://{}/keys/{}", endpoint.with_context(|| format!("{} has no leader", route.key))?, escape(key)))
}
