//! The members of an etcd cluster. Calls go to one of them until it fails, and then to the next.

use std::error::Error as _;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::time::timeout;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Status};

use super::client::Client;
use crate::store::{EtcdSettings, StoreError};

/// A frozen member closes no socket, so it is found out by time. Two such waits fit in an election's lease.
pub const SHORT_CALL: Duration = Duration::from_secs(1);

/// A member that has kept a call waiting is passed over for so long, unless all have.
const SKIP_TIME: Duration = Duration::from_secs(1);

pub struct Members {
    pub name: String,
    members: Vec<Member>,
    /// The last to have answered.
    preferred: AtomicUsize,
}

struct Member {
    client: Client,
    timed_out: Mutex<Option<Instant>>,
}

impl Member {
    fn timed_out(&self) -> MutexGuard<'_, Option<Instant>> {
        self.timed_out.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_skipped(&self) -> bool {
        self.timed_out().is_some_and(|then| then.elapsed() < SKIP_TIME)
    }
}

impl Members {
    /// Nothing is dialled until the first call. It needs a Tokio runtime.
    pub fn new(settings: &EtcdSettings) -> Result<Self, StoreError> {
        let name = format!("etcd at {}", settings.urls.join(","));
        let clients = clients(settings).map_err(|cause| StoreError::Io("etcd".into(), cause))?;
        let members = clients.into_iter().map(|client| Member { client, timed_out: Mutex::new(None) }).collect();
        Ok(Self { name, members, preferred: AtomicUsize::new(0) })
    }

    /// Tries each member once. A call that is not answered may still take effect, so it must be safe to repeat.
    pub async fn call<T, F>(&self, patience: Duration, call: impl Fn(Client) -> F) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, Status>>,
    {
        let mut order = Vec::from_iter(self.members.iter().enumerate());
        order.rotate_left(self.preferred.load(Ordering::Relaxed));
        // While the others elect a leader they refuse calls, and are better asked again than a frozen one waited for.
        let skipped = Vec::from_iter(order.extract_if(.., |(_, member)| member.is_skipped()));
        let mut cause = String::new();
        for (index, member) in if order.is_empty() { skipped } else { order } {
            cause = match timeout(patience, call(member.client.clone())).await {
                Ok(Ok(answer)) => {
                    self.preferred.store(index, Ordering::Relaxed);
                    *member.timed_out() = None;
                    return Ok(answer);
                }
                Ok(Err(error)) => self.passing_cause(&error)?,
                Err(_) => {
                    *member.timed_out() = Some(Instant::now());
                    format!("no answer within {patience:?}")
                }
            };
        }
        Err(StoreError::Unreachable(self.name.clone(), cause))
    }

    /// What went wrong, if another member or a later try may do better.
    fn passing_cause(&self, status: &Status) -> Result<String, StoreError> {
        let root = std::iter::successors(status.source(), |&error| error.source()).last();
        let cause = root.map_or_else(|| status.message().into(), ToString::to_string);
        match status.code() {
            Code::ResourceExhausted if cause.contains("space exceeded") => {
                Err(StoreError::OverQuota(self.name.clone()))
            }
            Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated | Code::Unimplemented => {
                Err(StoreError::Io(self.name.clone(), cause))
            }
            _ => Ok(cause),
        }
    }
}

fn clients(settings: &EtcdSettings) -> Result<Vec<Client>, String> {
    if settings.urls.is_empty() {
        return Err("no member's URL is given".into());
    }
    settings.urls.iter().map(|url| Ok(Client::new(&endpoint(url, settings)?))).collect()
}

fn endpoint(url: &str, settings: &EtcdSettings) -> Result<Endpoint, String> {
    // Not echoed: it would be in every log.
    if url.contains('@') {
        return Err("a URL may not hold a user or a password; a client certificate names the user".into());
    }
    // One member's scheme decides for all, so that no failover falls back to plain text.
    let is_secure = settings.urls.iter().any(|url| url.starts_with("https://"))
        || settings.ca.is_some()
        || settings.identity.is_some();
    let scheme = match url.split_once("://") {
        None if is_secure => "https://",
        None => "http://",
        Some(("http", _)) if is_secure => {
            return Err(format!("{url}: a certificate is given or another member uses TLS, so it needs https://"));
        }
        Some(("http" | "https", _)) => "",
        Some(_) => return Err(format!("{url}: it must start with http:// or https://")),
    };
    let invalid = |error: tonic::transport::Error| format!("{url}: {}", error.source().unwrap_or(&error));
    let endpoint = Endpoint::from_shared(format!("{scheme}{url}")).map_err(invalid)?.connect_timeout(SHORT_CALL);
    let endpoint = endpoint.http2_keep_alive_interval(SHORT_CALL * 5).keep_alive_timeout(SHORT_CALL * 5);
    if is_secure { endpoint.tls_config(tls(settings)?).map_err(invalid) } else { Ok(endpoint) }
}

fn tls(settings: &EtcdSettings) -> Result<ClientTlsConfig, String> {
    let read = |path: &PathBuf| match fs::read(path) {
        Ok(pem) if String::from_utf8_lossy(&pem).contains("-----BEGIN ") => Ok(pem),
        Ok(_) => Err(format!("{} is not a PEM file", path.display())),
        Err(error) => Err(format!("{}: {error}", path.display())),
    };
    let mut tls = match &settings.ca {
        Some(ca) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(ca)?)),
        None => ClientTlsConfig::new().with_native_roots(),
    };
    if let Some((certificate, key)) = &settings.identity {
        tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
    }
    Ok(tls)
}
