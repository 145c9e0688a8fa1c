//! A program in a process group of its own, so that all that it has started can be ended with it.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use trimtab_client::Outcome;

/// Between `SIGTERM` and `SIGKILL`. A fifth of a lease of 2 s has to cover this, and then a `follow`.
const GRACE: Duration = Duration::from_millis(150);
const GLANCE: Duration = Duration::from_millis(5);

/// To drop it kills the group, unless it is released.
pub(super) struct Group {
    pub leader: Child,
    id: Pid,
    is_released: bool,
}

impl Group {
    pub async fn start(mut command: Command) -> Outcome<Self> {
        // Hundreds may start at once, and heartbeats must go on meanwhile.
        let starting = spawn_blocking(move || {
            let leader = command.process_group(0).spawn().map_err(|error| {
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                let hint = if is_missing {
                    "; it, or the interpreter on its first line, is missing, or it has Windows line endings"
                } else {
                    ""
                };
                format!("can't run {}: {error}{hint}", command.as_std().get_program().display())
            })?;
            let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or("it has no process id")?;
            Ok(Self { leader, id, is_released: false })
        });
        starting.await?
    }

    pub fn id(&self) -> Pid {
        self.id
    }

    /// The leader's status, or `None` if `cancelled` came first and the group has been ended.
    pub async fn wait_unless(&mut self, cancelled: impl Future<Output = ()>) -> io::Result<Option<ExitStatus>> {
        tokio::select! {
            biased;
            status = self.leader.wait() => return status.map(Some),
            () = cancelled => {}
        }
        // A hook that exits with 0 on the signal has still not done its work.
        tokio::join!(end(self.id), self.leader.wait()).1.map(|_| None)
    }

    /// Lets what the leader has started run on.
    pub fn release(mut self) {
        self.is_released = true;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if !self.is_released {
            let _ = kill_process_group(self.id, Signal::KILL);
        }
    }
}

/// Asks a group to end, and soon makes it. A signal fails only if there is nothing left that it could reach.
pub(super) async fn end(group: Pid) {
    let _ = kill_process_group(group, Signal::TERM);
    let emptied = async {
        while test_kill_process_group(group).is_ok() {
            sleep(GLANCE).await;
        }
    };
    if timeout(GRACE, emptied).await.is_err() {
        let _ = kill_process_group(group, Signal::KILL);
    }
}
