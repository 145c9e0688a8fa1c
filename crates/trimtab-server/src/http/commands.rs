//! The routes that change something. They refuse a parameter that they don't know: it may be a misspelt `dry_run`.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use trimtab_control::manager::{Command, Partitions, Purpose, Refusal, StateCopy};
use trimtab_format::write_plan;
use trimtab_status::{ApplyPreview, Outcome};

use super::extract::{Query, Sender};
use super::upload::Upload;
use crate::access::Caller;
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
    allow_repartition: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Loss {
    workload: String,
    partition: Option<String>,
    from: Option<String>,
    #[serde(default)]
    dry_run: bool,
    fingerprint: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Steps {
    workload: String,
    partition: Option<String>,
    host: Option<String>,
}

pub async fn drain(State(handle): State<Handle>, sender: Sender, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, sender, Command::Drain(hosts.selector)).await??))
}

pub async fn cordon(State(handle): State<Handle>, sender: Sender, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, sender, Command::Cordon(hosts.selector)).await??))
}

pub async fn uncordon(State(handle): State<Handle>, sender: Sender, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, sender, Command::Uncordon(hosts.selector)).await??))
}

pub async fn down(State(handle): State<Handle>, sender: Sender, Query(hosts): Query<Hosts>) -> Done {
    Ok(Json(send(&handle, sender, Command::Down(hosts.selector)).await??))
}

pub async fn remove(State(handle): State<Handle>, sender: Sender, Query(removal): Query<Removal>) -> Done {
    let Removal { selector, allow_delete } = removal;
    Ok(Json(send(&handle, sender, Command::Remove { selector, allow_delete }).await??))
}

pub async fn accept_loss(
    State(handle): State<Handle>,
    sender: Sender,
    Query(loss): Query<Loss>,
) -> Result<Response, Problem> {
    let mut partitions = Partitions::of(loss.workload, loss.partition);
    (partitions.host, partitions.tenant) = (loss.from, sender.caller.tenant().map(Into::into));
    if loss.dry_run {
        let preview = handle.ask(move |manager, now| manager.preview_loss(&partitions, now)).await??;
        return Ok(Json(preview).into_response());
    }
    let command = Command::AcceptLoss { partitions, confirmed: loss.fingerprint };
    Ok(Json(send(&handle, sender, command).await??).into_response())
}

pub async fn cancel(State(handle): State<Handle>, sender: Sender, Query(steps): Query<Steps>) -> Done {
    let mut partitions = Partitions::of(steps.workload, steps.partition);
    partitions.host = steps.host;
    Ok(Json(send(&handle, sender, Command::Cancel(partitions)).await??))
}

pub async fn pause(State(handle): State<Handle>, sender: Sender, _: Query<Nothing>) -> Done {
    Ok(Json(send(&handle, sender, Command::Pause).await??))
}

pub async fn resume(State(handle): State<Handle>, sender: Sender, _: Query<Nothing>) -> Done {
    Ok(Json(send(&handle, sender, Command::Resume).await??))
}

pub async fn apply(
    State(handle): State<Handle>,
    sender: Sender,
    Query(Application { dry_run, allow_delete, allow_repartition }): Query<Application>,
    upload: Upload,
) -> Response {
    let purpose = Purpose::Apply { allow_delete, allow_repartition };
    if dry_run {
        preview(&handle, &sender.caller, upload, purpose).await.into_response()
    } else {
        review_and_send(&handle, sender, upload, purpose).await.into_response()
    }
}

pub async fn restore(State(handle): State<Handle>, sender: Sender, _: Query<Nothing>, upload: Upload) -> Done {
    review_and_send(&handle, sender, upload, Purpose::Restore).await
}

async fn send(handle: &Handle, sender: Sender, command: Command) -> Result<Result<Outcome, Refusal>, Problem> {
    handle.ask(|manager, now| manager.command(sender.request(command), now)).await
}

async fn review_and_send(handle: &Handle, sender: Sender, upload: Upload, purpose: Purpose) -> Done {
    let sender = sender.with_body(upload.bytes.clone()).await?;
    let (_turn, upload) = (handle.reviewing.lock().await, Arc::new(upload));
    for _ in 0..MOST_REVIEWS {
        let upload = upload.clone();
        let review = move |state_copy: StateCopy| Ok::<_, Problem>(state_copy.review(&upload.sources()?, purpose)?);
        let review = match sender.caller.state_copy(handle, review).await? {
            Ok(review) => Box::new(review),
            // Its own first attempt may be what stands in its way, as when a `restore` has filled the store.
            Err(problem) => {
                return Ok(Json(handle.ask(move |manager, _| sender.earlier_outcome(manager)).await?.ok_or(problem)??));
            }
        };
        match send(handle, sender.clone(), Command::Apply(review)).await? {
            Err(Refusal::Stale) => {}
            outcome => return Ok(Json(outcome?)),
        }
    }
    Err(Problem::unavailable("the cluster keeps changing while the files are checked; try again"))
}

async fn preview(
    handle: &Handle,
    caller: &Caller,
    upload: Upload,
    purpose: Purpose,
) -> Result<Json<ApplyPreview>, Problem> {
    let work = caller.state_copy(handle, move |state_copy| {
        let (review, mut file) = (state_copy.review(&upload.sources()?, purpose)?, Vec::new());
        write_plan(&review.preview()?, &mut file).map_err(Problem::bug)?;
        let plan = serde_json::from_slice(&file).map_err(Problem::bug)?;
        Ok(Json(ApplyPreview {
            message: "dry run: nothing is stored".into(),
            changes: review.changes().to_vec(),
            plan,
        }))
    });
    work.await?
}
