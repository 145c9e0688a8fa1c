//! A node's HTTP: `/keys` for clients, and `/replicas` for its peers.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Json;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::{ErrorResponse, Redirect, Result};
use axum::routing::get;
use trimtab_client::Router;

use crate::client::url_of;
use crate::log::{Batch, Log};
use crate::replica::Replica;
use crate::{Node, WORKLOAD};

const LONGEST_VALUE: usize = 64 << 10;
/// How long a write waits for its peers. The client may then try again.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
struct Api {
    node: Arc<Node>,
    router: Router,
    host: String,
}

/// The routes of the node on `host`. It sends a client on to a key's leader, so `curl -L` may ask any node.
pub fn api(node: Arc<Node>, router: Router, host: String) -> axum::Router {
    axum::Router::new()
        .route("/keys/{key}", get(read).put(write).layer(DefaultBodyLimit::max(LONGEST_VALUE)))
        .route("/replicas/{partition}", get(copy).post(merge))
        .with_state(Api { node, router, host })
}

async fn read(State(api): State<Api>, Path(key): Path<String>) -> Result<String> {
    let replica = api.replica_for(&key).await?;
    let value = replica.read(move |log| log.get(&key)).await.map_err(unavailable)?;
    Ok(value.ok_or((StatusCode::NOT_FOUND, "no such key\n"))?)
}

async fn write(State(api): State<Api>, Path(key): Path<String>, value: String) -> Result<()> {
    let replica = api.replica_for(&key).await?;
    let written = tokio::time::timeout(PATIENCE, replica.write(key, value)).await;
    written.context("a peer has yet to store it").flatten().map_err(unavailable)
}

/// Only a leader is copied from: any other replica may be half made.
async fn copy(State(api): State<Api>, Path(partition): Path<String>) -> Result<Json<Batch>> {
    let replica = api.node.replica(&partition).await.map_err(unavailable)?;
    replica.read(Log::copy).await.map(Json).map_err(unavailable)
}

async fn merge(State(api): State<Api>, Path(partition): Path<String>, Json(batch): Json<Batch>) -> Result<()> {
    let replica = api.node.replica(&partition).await.map_err(unavailable)?;
    replica.with_log(|log| log.merge(batch)).await.map_err(unavailable)
}

impl Api {
    /// The replica that should lead a key's partition, or else the way to it.
    async fn replica_for(&self, key: &str) -> Result<Arc<Replica>> {
        let route = self.router.locate(WORKLOAD, key).context("this node knows no routes").map_err(unavailable)?;
        if route.leader.as_ref() != Some(&self.host) {
            return Err(Redirect::temporary(&url_of(key, &route).map_err(unavailable)?).into());
        }
        self.node.replica(route.key.partition()).await.map_err(unavailable)
    }
}

fn unavailable(error: anyhow::Error) -> ErrorResponse {
    (StatusCode::SERVICE_UNAVAILABLE, format!("{error:#}\n")).into()
}
