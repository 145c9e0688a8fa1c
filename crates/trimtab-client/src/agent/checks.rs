//! The service's checks: one at a time, with a pause between them.

use std::sync::Arc;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use trimtab_control::agent::Agent as Machine;

use crate::{Health, Outcome, Service};

pub(super) struct Checks<S> {
    service: Arc<S>,
    running: JoinSet<Outcome<Health>>,
    due: Instant,
    /// The last check's, so that one which keeps failing is logged once.
    failure: Option<String>,
}

impl<S: Service> Checks<S> {
    pub fn new(service: Arc<S>) -> Self {
        Self { service, running: JoinSet::new(), due: Instant::now(), failure: None }
    }

    /// Waits for a check that succeeds. If this future is dropped, the next goes on with the same check.
    pub async fn next(&mut self, machine: &Machine) -> Health {
        loop {
            let Some(joined) = self.running.join_next().await else {
                sleep_until(self.due).await;
                self.start(machine);
                continue;
            };
            self.due = Instant::now() + self.service.check_interval();
            let outcome = joined.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| error.to_string());
            let last_failure = std::mem::replace(&mut self.failure, outcome.as_ref().err().cloned());
            match outcome {
                Ok(health) => return health,
                Err(_) if self.failure == last_failure => {}
                Err(cause) => tracing::warn!(cause, "the check failed, which changes nothing"),
            }
        }
    }

    fn start(&mut self, machine: &Machine) {
        let (service, held) = (self.service.clone(), Vec::from_iter(machine.held().cloned()));
        self.running.spawn(async move {
            let mut health = service.check(&held).await?;
            // A replica that was still being made may have looked failed.
            health.failed.retain(|key| held.binary_search(key).is_ok());
            health.restarted.retain(|key| held.binary_search(key).is_ok());
            Ok(health)
        });
    }
}
