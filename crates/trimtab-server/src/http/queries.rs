//! The routes that only read.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{task, time};
use trimtab_control::manager::{Manager, Now};
use trimtab_format::{Syntax, write_cluster};
use trimtab_status::{Events, Progress, Status};

use super::extract::Query;
use crate::access::Caller;
use crate::handle::Handle;
use crate::limits;
use crate::metrics::{Figures, Presence};
use crate::problem::Problem;

/// A scrape must work when the manager is stuck, which is when it matters most.
pub const PATIENCE_OF_PROBES: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct Poll {
    since: Option<u64>,
    /// In seconds.
    timeout: Option<f64>,
    workload: Option<String>,
}

impl Poll {
    /// Waits for news, if that was asked for, until the timeout.
    async fn wait(&self, handle: &Handle, news: impl Future) -> Result<(), Problem> {
        let patience = self.timeout.map_or(Ok(limits::POLL), Duration::try_from_secs_f64).ok();
        let patience = patience.filter(|&patience| patience <= limits::LONGEST_POLL).ok_or_else(|| {
            Problem::invalid(format!("timeout must be 0 to {} seconds", limits::LONGEST_POLL.as_secs()))
        })?;
        if self.since.is_some() {
            tokio::select! {
                _ = time::timeout(patience, news) => {}
                problem = handle.interruption() => return Err(problem),
            }
        }
        handle.standing()
    }
}

#[derive(Serialize)]
struct Standing {
    role: &'static str,
    leader: Option<String>,
    managers: Vec<String>,
    #[serde(flatten)]
    status: Status,
}

pub async fn status(State(handle): State<Handle>, caller: Caller) -> Response {
    let ((role, leader), managers) = (handle.role(Ok(())), handle.managers());
    let status = caller.state_copy(&handle, move |state_copy| {
        Json(Standing { role, leader, managers, status: state_copy.status() }).into_response()
    });
    status.await.unwrap_or_else(|problem| {
        let (role, leader) = handle.role(handle.standing().as_ref().copied());
        Json(json!({"role": role, "leader": leader, "managers": handle.managers(), "converged": false, "available": false, "error": problem.message})).into_response()
    })
}

pub async fn progress(State(handle): State<Handle>, caller: Caller) -> Result<Json<Progress>, Problem> {
    caller.progress(&handle).await.map(Json)
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sizes {
    measured: bool,
}

pub async fn cluster(
    State(handle): State<Handle>,
    caller: Caller,
    Query(Sizes { measured }): Query<Sizes>,
) -> Result<impl IntoResponse, Problem> {
    let file = caller.state_copy(&handle, move |state_copy| {
        let (cluster, mut file) =
            (if measured { state_copy.measured_cluster() } else { state_copy.cluster() }, Vec::new());
        write_cluster(&cluster, Syntax::Json, &mut file).map(|()| file).map_err(Problem::bug)
    });
    Ok(([(CONTENT_TYPE, "application/json")], file.await??))
}

pub async fn routes(
    State(handle): State<Handle>,
    caller: Caller,
    Query(poll): Query<Poll>,
) -> Result<Response, Problem> {
    let (_presence, mut table) = (Presence::new(&handle.metrics.watchers), handle.routes.subscribe());
    poll.wait(&handle, async { table.wait_for(|table| Some(table.revision()) != poll.since).await.is_ok() }).await?;
    let answer = task::spawn_blocking(move || {
        let mut routes = table.borrow().since_for(caller.tenant(), poll.since);
        routes.routes.retain(|route| poll.workload.as_ref().is_none_or(|name| name == route.key.workload()));
        Json(routes).into_response()
    });
    answer.await.map_err(Problem::bug)
}

pub async fn events(
    State(handle): State<Handle>,
    caller: Caller,
    Query(poll): Query<Poll>,
) -> Result<Json<Events>, Problem> {
    let mut news = handle.events.subscribe();
    let mut events = caller.events(&handle, poll.since).await?;
    if events.is_empty() {
        // What is news to another tenant is none to this one.
        let own_news = async {
            while news.changed().await.is_ok() && caller.events(&handle, poll.since).await.is_ok_and(|it| it.is_empty())
            {
            }
        };
        poll.wait(&handle, own_news).await?;
        events = caller.events(&handle, poll.since).await?;
    }
    Ok(Json(Events { events }))
}

pub async fn health() -> &'static str {
    "ok\n"
}

pub async fn readiness(State(handle): State<Handle>) -> Result<&'static str, Problem> {
    let outdated = probe(&handle, |manager, _| manager.outdated_store()).await;
    let cause = outdated.unwrap_or_else(|problem| Some(problem.message));
    cause.map_or(Ok("ok\n"), |message| Err(Problem::unavailable(message)))
}

pub async fn metrics(State(handle): State<Handle>) -> impl IntoResponse {
    let gather = |manager: &mut Manager, now| Figures { progress: manager.progress(), workloads: manager.health(now) };
    let figures = probe(&handle, gather).await.ok();
    let text = handle.metrics.render(handle.standing().is_ok(), &handle.store_info.borrow(), figures.as_ref());
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

async fn probe<T: Send + 'static>(handle: &Handle, question: fn(&mut Manager, Now) -> T) -> Result<T, Problem> {
    let answer = time::timeout(PATIENCE_OF_PROBES, handle.ask(question)).await;
    answer.map_err(|_| Problem::unavailable("the manager is busy"))?
}
