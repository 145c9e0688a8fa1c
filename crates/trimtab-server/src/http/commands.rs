//! The routes that change something. They refuse a parameter that they don't know: it may be a misspelt `dry_run`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use trimtab_control::manager::{Command, Outcome, Purpose, Refusal};
use trimtab_format::write_plan;

use super::extract::{Caller, Query, Upload};
use crate::handle::Handle;
use crate::problem::Problem;

/// A review is stale if the cluster changed under it, as when a host registers.
const MOST_REVIEWS: usize = 10;

type Done = Result<Json<Outcome>, Problem>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hosts {
    selector: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Removal {
    selector: String,
    #[serde(default)]
    allow_delete: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Application {
    dry_run: bool,
    allow_delete: bool,
}

#[derive(Serialize)]
struct Preview {
    message: &'static str,
    changes: Vec<String>,
    plan: Box<RawValue>,
}

pub async fn drain(State(handle): State<Handle>, caller: Caller, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, caller, Command::Drain(hosts.selector)).await??))
}

pub async fn cordon(State(handle): State<Handle>, caller: Caller, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, caller, Command::Cordon(hosts.selector)).await??))
}

pub async fn uncordon(State(handle): State<Handle>, caller: Caller, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, caller, Command::Uncordon(hosts.selector)).await??))
}

pub async fn down(State(handle): State<Handle>, caller: Caller, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, caller, Command::Down(hosts.selector)).await??))
}

pub async fn remove(State(handle): State<Handle>, caller: Caller, Query(removal): Query<Removal>) -> Done {
    let Removal { selector, allow_delete } = removal;
    Ok(Json(send(&handle, caller, Command::Remove { selector, allow_delete }).await??))
}

pub async fn pause(State(handle): State<Handle>, caller: Caller, _: Query<Nothing>) -> Done {
    Ok(Json(send(&handle, caller, Command::Pause).await??))
}

pub async fn resume(State(handle): State<Handle>, caller: Caller, _: Query<Nothing>) -> Done {
    Ok(Json(send(&handle, caller, Command::Resume).await??))
}

pub async fn apply(
    State(handle): State<Handle>,
    caller: Caller,
    Query(Application { dry_run, allow_delete }): Query<Application>,
    upload: Upload,
) -> Response {
    let purpose = Purpose::Apply { allow_delete };
    if dry_run {
        preview(&handle, upload, purpose).await.into_response()
    } else {
        review_and_send(&handle, caller, upload, purpose).await.into_response()
    }
}

pub async fn restore(State(handle): State<Handle>, caller: Caller, _: Query<Nothing>, upload: Upload) -> Done {
    review_and_send(&handle, caller, upload, Purpose::Restore).await
}

async fn send(handle: &Handle, caller: Caller, command: Command) -> Result<Result<Outcome, Refusal>, Problem> {
    handle.ask(|manager, now| manager.command(caller.request(command), now)).await
}

async fn review_and_send(handle: &Handle, caller: Caller, upload: Upload, purpose: Purpose) -> Done {
    let (_turn, upload) = (handle.reviewing.lock().await, Arc::new(upload));
    for _ in 0..MOST_REVIEWS {
        let upload = upload.clone();
        let review = handle.survey(move |survey| Ok::<_, Problem>(survey.review(&upload.sources()?, purpose)?)).await?;
        let review = match review {
            Ok(review) => Box::new(review),
            // Its own first attempt may be what stands in its way, as when a `restore` has filled the store.
            Err(problem) => {
                return handle.ask(move |manager, _| caller.earlier_outcome(manager)).await?.map(Json).ok_or(problem);
            }
        };
        match send(handle, caller.clone(), Command::Apply(review)).await? {
            Err(Refusal::Stale) => {}
            outcome => return Ok(Json(outcome?)),
        }
    }
    Err(Problem::unavailable("the cluster keeps changing while the files are checked; try again"))
}

async fn preview(handle: &Handle, upload: Upload, purpose: Purpose) -> Result<Json<Preview>, Problem> {
    let work = handle.survey(move |survey| {
        let (review, mut file) = (survey.review(&upload.sources()?, purpose)?, Vec::new());
        write_plan(&review.preview()?, &mut file).map_err(Problem::bug)?;
        let plan = serde_json::from_slice(&file).map_err(Problem::bug)?;
        Ok(Json(Preview { message: "dry run: nothing is stored", changes: review.changes().to_vec(), plan }))
    });
    work.await?
}
