//! Who has sent a request, and what they are shown.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Extensions, StatusCode};
use tokio::sync::watch;
use trimtab_control::manager::StateCopy;
use trimtab_format::tokens::{Role, Token};
use trimtab_status::{Event, Progress};

use super::token_store::Tokens;
use crate::handle::Handle;
use crate::problem::Problem;

#[derive(Clone)]
pub enum Caller {
    /// The manager has no tokens, so whoever calls may do anything.
    Unchecked(Option<IpAddr>),
    /// With the tokens in force, to tell when this one no longer is.
    Holder(Arc<Token>, watch::Receiver<Tokens>),
}

impl Caller {
    pub fn of(extensions: &Extensions) -> Result<Self, Problem> {
        extensions.get().cloned().unwrap_or_else(|| Err(Problem::bug("a request was not identified")))
    }

    pub fn is_admin(&self) -> bool {
        self.token().is_none_or(|token| token.role == Role::Admin)
    }

    pub fn tenant(&self) -> Option<&str> {
        if let Role::Tenant(tenant) = &self.token()?.role { Some(tenant) } else { None }
    }

    /// What events call it. What a caller says of itself counts only where nothing better is known.
    pub fn actor(&self, from: Option<String>) -> String {
        match self {
            Self::Holder(token, _) => token.name.clone(),
            Self::Unchecked(address) => {
                Vec::from_iter(from.into_iter().chain(address.map(|it| it.to_string()))).join("@")
            }
        }
    }

    pub fn may_run(&self, host: &str) -> Result<(), Problem> {
        match self.token().filter(|token| !token.role.may_run(host)) {
            Some(token) => Err(forbidden(format!("the token {} may not run the host {host:?}", token.name))),
            None => Ok(()),
        }
    }

    pub(super) fn admitted(self, roles: &[&str], path: &str) -> Result<Self, Problem> {
        match self.token().filter(|token| !self.is_admin() && !roles.contains(&token.role.as_str())) {
            Some(Token { name, role, .. }) => {
                let (role, needed) = (role.as_str(), [&["admin"], roles].concat().join(" or "));
                Err(forbidden(format!("the token {name} has the role {role}, and {path} needs {needed}")))
            }
            None => Ok(self),
        }
    }

    /// Waits until its token is removed or changed, which ends its streams and long polls.
    pub async fn revocation(&self) -> Problem {
        if let Self::Holder(token, tokens) = self
            && tokens.clone().wait_for(|tokens| tokens.get(&token.sha256) != Some(token)).await.is_ok()
        {
            return Problem::new(StatusCode::UNAUTHORIZED, format!("the token {} was revoked, or changed", token.name));
        }
        std::future::pending().await
    }

    /// Works on a copy of as much of the cluster as it may see.
    pub async fn state_copy<T: Send + 'static>(
        &self,
        handle: &Handle,
        work: impl FnOnce(StateCopy) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        handle.state_copy(self.tenant().map(String::from), work).await
    }

    pub async fn progress(&self, handle: &Handle) -> Result<Progress, Problem> {
        let caller = self.clone();
        handle.ask(move |manager, _| manager.progress_for(caller.tenant())).await
    }

    /// The events that it may see, oldest first: all, or those after an id.
    pub async fn events(&self, handle: &Handle, since: Option<u64>) -> Result<Vec<Event>, Problem> {
        let caller = self.clone();
        let read = handle.ask(move |manager, _| {
            // An id beyond the last is from another store, so every event is new to the caller.
            let since = since.filter(|&since| manager.events().any(|event| event.id >= since));
            let new = manager.events().filter(|event| since.is_none_or(|since| event.id > since));
            new.filter(|event| caller.tenant().is_none_or(|tenant| event.is_for(tenant))).cloned().collect()
        });
        read.await
    }

    pub fn token(&self) -> Option<&Token> {
        if let Self::Holder(token, _) = self { Some(token) } else { None }
    }
}

fn forbidden(message: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, message)
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        Self::of(&parts.extensions)
    }
}
