//! The dashboard: its page, and the view that the page keeps fetching. trimtab-report draws both.

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::response::{Html, IntoResponse, Response};
use serde::Deserialize;
use tokio::time::timeout;
use trimtab_report::dashboard::{self, View, Viewer};

use super::extract::Query;
use super::queries::PATIENCE_OF_PROBES;
use crate::access::Caller;
use crate::handle::Handle;
use crate::problem::Problem;

#[derive(Deserialize)]
pub struct FilterQuery {
    #[serde(default)]
    filter: String,
}

/// Where no token is needed, the page starts with a view, for those who run no script. It has no buttons, which need
/// one. Otherwise it holds no data, since anyone may ask for it.
pub async fn page(
    State(handle): State<Handle>,
    caller: Result<Caller, Problem>,
    Query(FilterQuery { filter }): Query<FilterQuery>,
) -> Response {
    let first = match caller {
        Ok(caller @ Caller::Unchecked(_)) => {
            timeout(PATIENCE_OF_PROBES, look(&handle, &caller, Viewer::default(), filter.clone())).await.ok()
        }
        _ => None,
    };
    let first = first.map(|view| view.unwrap_or_else(|problem| View::of_failure(&problem.message)));
    respond(dashboard::page(&handle.address, &filter, first))
}

pub async fn view(
    State(handle): State<Handle>,
    caller: Caller,
    Query(FilterQuery { filter }): Query<FilterQuery>,
) -> Result<Response, Problem> {
    let signed_in = caller.token().map(|token| (token.name.clone(), token.role.as_str().into()));
    let viewer = Viewer { signed_in, is_admin: caller.is_admin(), is_tenant: caller.tenant().is_some() };
    Ok(respond(look(&handle, &caller, viewer, filter).await?.into_fragment()))
}

/// A standby that knows the leader has something to show. Any other problem leaves the last view in place, as stale.
async fn look(handle: &Handle, caller: &Caller, viewer: Viewer, filter: String) -> Result<View, Problem> {
    if let Err(problem) = handle.standing() {
        let (_, leader) = handle.role(Err(&problem));
        return leader.map(|leader| View::of_standby(&leader, &viewer)).ok_or(problem);
    }
    let events = caller.events(handle, None).await?;
    caller.state_copy(handle, move |state_copy| View::of_cluster(&state_copy.status(), &events, &viewer, &filter)).await
}

fn respond(html: String) -> Response {
    let policy = [(CONTENT_SECURITY_POLICY, dashboard::policy())];
    (policy, [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], Html(html)).into_response()
}
