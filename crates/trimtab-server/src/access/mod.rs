//! Who is calling, and whether they may.
//!
//! Every request is identified on its way in. Each route and RPC then admits the roles that [`crate::http::table`]
//! gives it, and what a tenant sees is for the manager to say.

mod caller;
pub mod tls;
mod token_store;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use axum::Router;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::Response;
use ring::rand::{SecureRandom, SystemRandom};
use tokio_rustls::TlsAcceptor;
use trimtab_format::tokens::{self, Role, Token};

pub use self::caller::Caller;
use self::token_store::TokenStore;
use crate::handle::Handle;
use crate::problem::Problem;
use crate::{Error, Settings, guard};

/// Who may call a route or an RPC.
#[derive(Clone, Copy)]
pub enum Audience {
    /// Whoever reaches the port, with no token.
    Anyone,
    /// Admins, and these roles.
    Roles(&'static [&'static str]),
}

/// What stands between the port and the routes.
pub struct Gate {
    token_store: Option<Arc<TokenStore>>,
    pub tls: Option<TlsAcceptor>,
}

impl Gate {
    pub fn open(settings: &Settings) -> Result<Self, Error> {
        let is_guarded = settings.tokens.is_some() && settings.tls.is_some();
        if !(is_guarded || settings.insecure || settings.listen.ip().to_canonical().is_loopback()) {
            return Err(Error::Exposed(settings.listen));
        }
        let token_store = settings.tokens.as_deref().map(TokenStore::open).transpose().map_err(Error::Tokens)?;
        Ok(Self { token_store, tls: settings.tls.as_ref().map(tls::acceptor).transpose().map_err(Error::Tls)? })
    }

    /// No page of another origin has a token, so with tokens there is no need to guard against one.
    pub fn before(&self, router: Router, handle: &Handle) -> Router {
        let router = router.layer(middleware::from_fn_with_state(self.token_store.clone(), identify));
        match self.token_store {
            Some(_) => router,
            None => router.layer(middleware::from_fn_with_state(handle.clone(), guard::guard)),
        }
    }
}

/// Makes a token of 256 random bits. Gives its text, which is the secret, and its entry for a tokens file.
pub fn new_token(name: &str, role: Role) -> std::io::Result<(String, Token)> {
    let mut bits = [0; 32];
    SystemRandom::new().fill(&mut bits).map_err(|_| std::io::Error::other("the system gives no random numbers"))?;
    let secret = format!("{}{}", tokens::PREFIX, hex(&bits));
    let token = Token::new(name, role, sha256(&[secret.as_bytes()]));
    Ok((secret, token))
}

pub fn sha256(parts: &[&[u8]]) -> String {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    parts.iter().for_each(|part| context.update(part));
    hex(context.finish().as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> String {
    format!("can't use {}: {cause}", path.display())
}

/// Notes who the caller is, or else why nobody knows. It refuses nothing, since some routes are for anyone.
async fn identify(State(token_store): State<Option<Arc<TokenStore>>>, mut request: Request, next: Next) -> Response {
    let address = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
    let caller = match (token_store, bearer(&request)) {
        (None, _) => Ok(Caller::Unchecked(address)),
        (Some(_), None) => Err("this manager needs a token: pass --token-file, or send `Authorization: Bearer TOKEN`"),
        (Some(token_store), Some(hash)) => {
            token_store.holder_of(&hash).await.ok_or("this token is unknown, or was revoked")
        }
    };
    request.extensions_mut().insert(caller.map_err(|message| Problem::new(StatusCode::UNAUTHORIZED, message)));
    next.run(request).await
}

/// Only the hash is kept or compared, so neither a log nor the time that a search takes can give a token away.
fn bearer(request: &Request) -> Option<String> {
    let (scheme, secret) = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| sha256(&[secret.trim().as_bytes()]))
}

/// Lets an audience through, for as long as its tokens hold.
pub async fn admit(State(audience): State<Audience>, request: Request, next: Next) -> Response {
    let Audience::Roles(roles) = audience else { return next.run(request).await };
    let caller = Caller::of(request.extensions()).and_then(|caller| caller.admitted(roles, request.uri().path()));
    match caller {
        Err(problem) => problem.refuse(request),
        Ok(caller) => {
            let is_grpc = crate::grpc::is_call(&request);
            tokio::select! {
                response = next.run(request) => response,
                problem = caller.revocation() => problem.respond(is_grpc),
            }
        }
    }
}
