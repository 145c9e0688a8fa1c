//! The HTTP interface, for operators and for programs in any language.

mod ask;
mod commands;
mod dashboard;
mod extract;
mod openapi;
mod queries;
pub mod table;
mod upload;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::routing::MethodFilter;

pub use self::upload::leave_unread;
use crate::access;
use crate::handle::Handle;
use crate::problem::Problem;

pub fn router(handle: Handle) -> Router {
    let routed = table::ENDPOINTS.iter().fold(Router::new(), |router, endpoint| {
        let count = async |State(handle): State<Handle>, request: Request, next: Next| {
            let response = next.run(request).await;
            handle.metrics.count_request(endpoint.path, response.status());
            response
        };
        let method = MethodFilter::try_from(endpoint.method.clone()).expect("the table's methods are standard");
        router.route(
            endpoint.path,
            (endpoint.handler)(method)
                .layer(middleware::from_fn_with_state(endpoint.audience, access::admit))
                .layer(middleware::from_fn_with_state(handle.clone(), count)),
        )
    });
    routed.method_not_allowed_fallback(wrong_method).fallback(no_route).with_state(handle)
}

async fn no_route(uri: Uri) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format!("there is no route {}; /openapi.json lists them", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} doesn't take {method}; see /openapi.json", uri.path()))
}
