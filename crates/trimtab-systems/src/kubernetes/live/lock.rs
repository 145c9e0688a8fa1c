//! Keeps two runs off one cluster, by a Lease that exists only while one is at work, or after one was killed.
//!
//! The holder keeps renewing it. One that has stood still for its whole duration is dead, and no two clocks need agree
//! on that. It also says which pod is being steered, so that the next run can finish that.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use trimtab_core::Name;
use trimtab_run::Failure;

use super::client::{Api, Call, Client, Rejection};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases/trimtab-run";
const STEERED: &str = "trimtab-steered";
const DURATION: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(250);

/// A pod whose replacement is steered. Later releases must read this from a Lease.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Steered {
    pub workload: Name,
    pub partition: Name,
    /// That of the pod that is evicted. A pod that is pending anyway has none here.
    pub evicted: Option<Name>,
    pub to: Name,
}

pub(super) struct Lease(Value);

impl Lease {
    pub fn read(client: &Client) -> Result<Option<Self>, Failure> {
        match client.json(LEASE, Call::Get) {
            Err(Rejection { code: Rejection::NOT_FOUND, .. }) => Ok(None),
            read => read.map(|it| Some(Self(it))).map_err(|it| it.failure("read the Lease default/trimtab-run")),
        }
    }

    pub fn steered(&self) -> Option<Steered> {
        serde_json::from_str(self.0["metadata"]["annotations"][STEERED].as_str()?).ok()
    }

    fn holder(&self) -> &str {
        self.0["spec"]["holderIdentity"].as_str().unwrap_or_default()
    }

    fn version(&self) -> &Value {
        &self.0["metadata"]["resourceVersion"]
    }
}

pub(super) struct Lock {
    holder: String,
    /// When the last renewal was sent that has worked; `None` once another run has taken over.
    renewed: Arc<Mutex<Option<Instant>>>,
    renewer: JoinHandle<()>,
}

impl Lock {
    /// It comes with what a dead holder was steering.
    pub fn take(client: &Client) -> Result<(Self, Option<Steered>), Failure> {
        let machine = gethostname::gethostname();
        let holder = format!("process {} on {} ({:08x})", std::process::id(), machine.display(), fastrand::u32(..));
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now()});
        let dead = dead_lease(client)?;
        let (path, call) = match &dead {
            Some(dead) => (LEASE, Call::Merge(json!({"metadata": {"resourceVersion": dead.version()}, "spec": spec}))),
            None => {
                let metadata = json!({"name": "trimtab-run", "annotations": {STEERED: ""}});
                (LEASES, Call::Create(json!({"metadata": metadata, "spec": spec})))
            }
        };
        let renewed = Arc::new(Mutex::new(Some(Instant::now())));
        client.json(path, call).map_err(|rejection| match rejection.code {
            Rejection::CONFLICT => Failure::Temporary("another run has just started on this cluster".into()),
            _ => rejection.failure("take the Lease default/trimtab-run"),
        })?;
        let renewer = client.runtime.spawn(renew(client.api.clone(), holder.clone(), renewed.clone()));
        Ok((Self { holder, renewed, renewer }, dead.and_then(|lease| lease.steered())))
    }

    /// Fails unless the lock is sure to last for the next change.
    pub fn check(&self) -> Result<(), Failure> {
        match *self.renewed.lock().unwrap_or_else(PoisonError::into_inner) {
            None => Err(Failure::Refused("another run has taken the cluster over".into())),
            Some(time) if time.elapsed() > DURATION / 2 => {
                Err(Failure::Temporary("the Lease could not be renewed".into()))
            }
            Some(_) => Ok(()),
        }
    }

    pub fn record(&self, client: &Client, steered: Option<&Steered>) -> Result<(), Failure> {
        let text = steered.map(|steered| json!(steered).to_string()).unwrap_or_default();
        let patch = as_holder(&self.holder, &format!("/metadata/annotations/{STEERED}"), text);
        client.json(LEASE, patch).map(drop).map_err(|it| it.failure("write to the Lease default/trimtab-run"))
    }

    /// Whether the Lease still names this run.
    pub fn is_held(&self, client: &Client) -> Result<bool, Failure> {
        Ok(Lease::read(client)?.is_none_or(|lease| lease.holder() == self.holder))
    }

    pub fn release(&self, client: &Client) -> Result<(), Failure> {
        self.renewer.abort();
        match client.json(LEASE, Call::Delete(json!({}))) {
            Ok(_) | Err(Rejection { code: Rejection::NOT_FOUND, .. }) => Ok(()),
            Err(rejection) => Err(rejection.failure("delete the Lease default/trimtab-run")),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.renewer.abort();
    }
}

/// Waits to see whether a Lease that is there has a holder. Gives it if it has none.
fn dead_lease(client: &Client) -> Result<Option<Lease>, Failure> {
    let (Some(first), start) = (Lease::read(client)?, Instant::now()) else { return Ok(None) };
    while start.elapsed() < DURATION {
        std::thread::sleep(POLL);
        match Lease::read(client)? {
            None => return Ok(None),
            Some(lease) if lease.version() == first.version() => {}
            Some(lease) => return Err(Failure::Temporary(format!("another run is at work: {}", lease.holder()))),
        }
    }
    Ok(Some(first))
}

async fn renew(api: Api, holder: String, renewed: Arc<Mutex<Option<Instant>>>) {
    /// What a patch gets whose test fails.
    const UNPROCESSABLE: u16 = 422;
    loop {
        tokio::time::sleep(RENEWAL).await;
        let sent = Instant::now();
        let outcome = match api.send(LEASE, as_holder(&holder, "/spec/renewTime", now())).await {
            Ok(_) => Some(sent),
            Err(Rejection { code: UNPROCESSABLE | Rejection::NOT_FOUND, .. }) => None,
            Err(_) => continue,
        };
        *renewed.lock().unwrap_or_else(PoisonError::into_inner) = outcome;
    }
}

/// Sets a field, unless the Lease has another holder by now.
fn as_holder(holder: &str, path: &str, value: String) -> Call {
    Call::Patch(json!([
        {"op": "test", "path": "/spec/holderIdentity", "value": holder},
        {"op": "add", "path": path, "value": value},
    ]))
}

fn now() -> String {
    humantime::format_rfc3339_micros(SystemTime::now()).to_string()
}
