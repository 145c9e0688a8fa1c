//! The parts of a request's head. Whatever is wrong with one becomes a [`Problem`].

use axum::body::Bytes;
use axum::extract::{self, FromRequestParts};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use tokio::task;
use trimtab_control::manager::{Command, Manager, Refusal, Request};
use trimtab_core::Name;
use trimtab_status::Outcome;

use crate::access::{Caller, sha256};
use crate::limits;
use crate::problem::Problem;

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = extract::Query::<Vec<(String, String)>>::try_from_uri(&parts.uri).unwrap_or_default().0;
        // A selector is a label and its value.
        let most = 2 * Name::MAX_BYTES + 1;
        if let Some((name, _)) = pairs.iter().find(|(name, value)| name.len().max(value.len()) > most) {
            return Err(Problem::invalid(format!("the parameter `{name:.40}` is past the limit of {most} bytes")));
        }
        match extract::Query::try_from_uri(&parts.uri) {
            Ok(query) => Ok(Self(query.0)),
            Err(error) => Err(Problem::invalid(error.body_text().replace("Failed to deserialize", "can't read the"))),
        }
    }
}

/// Who sends a command, and the key that makes sending it again harmless.
#[derive(Clone)]
pub struct Sender {
    pub caller: Caller,
    actor: String,
    key: Option<String>,
    /// Of all that was asked, to tell a repeat from another command with the same key.
    digest: String,
}

impl Sender {
    pub async fn with_body(self, body: Bytes) -> Result<Self, Problem> {
        let digested = task::spawn_blocking(move || Self { digest: sha256(&[self.digest.as_bytes(), &body]), ..self });
        digested.await.map_err(Problem::bug)
    }

    pub fn request(self, command: Command) -> Request {
        Request::new(self.actor, self.key, command).with_digest(self.digest)
    }

    pub fn earlier_outcome(&self, manager: &Manager) -> Option<Result<Outcome, Refusal>> {
        manager.outcome_of(&self.actor, self.key.as_ref()?, &self.digest)
    }
}

impl<S: Sync> FromRequestParts<S> for Sender {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let text = |name: &str| {
            let Some(value) = parts.headers.get(name) else { return Ok(None) };
            match value.to_str() {
                Ok(text) if (1..=limits::KEY_BYTES).contains(&text.len()) => Ok(Some(text.to_owned())),
                _ => Err(Problem::invalid(format!("{name} must be 1 to {} ASCII characters", limits::KEY_BYTES))),
            }
        };
        let caller = Caller::of(&parts.extensions)?;
        // A token's name may pass to another tenant, which must not be given the first one's answers.
        let asked = [parts.uri.path(), parts.uri.query().unwrap_or_default(), caller.tenant().unwrap_or_default()];
        let digest = sha256(&[asked.join(" ").as_bytes()]);
        Ok(Self { actor: caller.actor(text("From")?), key: text("Idempotency-Key")?, digest, caller })
    }
}
