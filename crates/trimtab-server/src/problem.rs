//! Why a request has no answer, for HTTP and for gRPC.

use axum::Json;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use trimtab_control::manager::Refusal;

use crate::store::StoreError;
use crate::{grpc, http};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    #[serde(rename = "error")]
    pub message: String,
    /// From a standby: whom to ask instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), leader: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn stopping() -> Self {
        Self::unavailable("the manager is shutting down")
    }

    pub fn bug(cause: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("a bug in trimtab: {cause}"))
    }

    /// The answer to a request that reaches no handler.
    pub fn refuse(self, request: Request) -> Response {
        let is_grpc = grpc::is_call(&request);
        if !is_grpc {
            http::leave_unread(request);
        }
        self.respond(is_grpc)
    }

    pub fn respond(self, is_grpc: bool) -> Response {
        if is_grpc { tonic::Status::from(self).into_http() } else { self.into_response() }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        let message = error.to_string();
        match error {
            StoreError::Standby { leader } => Self { leader, ..Self::unavailable(message) },
            StoreError::Full(_) | StoreError::OverQuota(_) => Self::new(StatusCode::INSUFFICIENT_STORAGE, message),
            _ => Self::unavailable(message),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
            Refusal::Forbidden(_) => StatusCode::FORBIDDEN,
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, refusal.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(self)).into_response()
    }
}
