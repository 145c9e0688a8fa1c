//! The route that answers any question about the cluster, as the command line does for a file.

use std::sync::Arc;
use std::time::Instant;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use tokio::task;
use trimtab_api::{Error, Input, Options, Request};

use super::commands::Nothing;
use super::extract::Query;
use super::upload::Upload;
use crate::handle::Handle;
use crate::limits;
use crate::problem::Problem;

pub async fn ask(State(handle): State<Handle>, _: Query<Nothing>, upload: Upload) -> Result<Response, Problem> {
    let mut request: Request = serde_json::from_slice(&upload.bytes)
        .map_err(|error| Problem::invalid(format!("the body is not a request: {error}")))?;
    request.search.time_limit = request.search.time_limit.map(|limit| limit.min(limits::SEARCH.as_secs_f64()));
    // It has a limit of its own, so that a long search never keeps a status waiting.
    let permit = handle.questions.clone().acquire_owned().await.map_err(Problem::bug)?;
    let cluster = handle.state_copy(None, |state_copy| state_copy.measured_cluster()).await?;
    // This is dropped when the caller hangs up, which ends the search.
    let caller = Arc::new(());
    let (waiting, start) = (Arc::downgrade(&caller), Instant::now());
    let answer = task::spawn_blocking(move || {
        let _permit = permit;
        let options =
            Options::default().stop_when(move || waiting.strong_count() == 0 || start.elapsed() > limits::SEARCH);
        match Input::from(cluster).ask_with(&request, options) {
            Ok(response) => Ok(Json(response).into_response()),
            Err(Error::Plan(error)) => Err(Problem::bug(error)),
            Err(error) => Err(Problem::invalid(error.to_string())),
        }
    });
    answer.await.map_err(Problem::bug)?
}
