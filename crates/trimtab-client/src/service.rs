use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::sync::watch;
use trimtab_control::agent::Call;

use crate::{Key, Lease, Verb};

/// How a verb or a check ended. An error's text goes into the manager's events.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What a sharded service does with its replicas on one host. Write each method as an `async fn`.
///
/// One partition's verbs never overlap. A verb that fails or panics is tried again, and one whose success was never
/// recorded is repeated, so each must be safe to repeat. A verb is cancelled by dropping its future: it must not block
/// its thread, nor leave work running that the next verb could meet.
pub trait Service: Send + Sync + 'static {
    /// How long a cancelled verb may go on before it is dropped. With some, it can watch [`Task::cancelled`] and tidy up.
    const GRACE: Duration = Duration::ZERO;

    /// Makes this replica, and returns when it is ready to serve. It may take hours.
    fn add(&self, task: &Task) -> impl Future<Output = Outcome> + Send;

    /// Removes this replica, or what an abandoned `add` left of it.
    fn drop(&self, task: &Task) -> impl Future<Output = Outcome> + Send;

    /// Catches up: this replica was away.
    fn sync(&self, _task: &Task) -> impl Future<Output = Outcome> + Send {
        async { Ok(()) }
    }

    /// Starts leading in [`Task::epoch`]. Keep a clone of [`Task::lease`], and act as leader only while it is held.
    fn lead(&self, _task: &Task) -> impl Future<Output = Outcome> + Send {
        async { Ok(()) }
    }

    /// Stops leading. It may have as little as a fifth of a lease.
    fn follow(&self, _task: &Task) -> impl Future<Output = Outcome> + Send {
        async { Ok(()) }
    }

    /// Takes a leader's new [`Task::peers`]. It hears of a joining one before that one's `add` or `sync` starts.
    fn peers(&self, _task: &Task) -> impl Future<Output = Outcome> + Send {
        async { Ok(()) }
    }

    /// Takes the new [`Task::resources`].
    fn resize(&self, _task: &Task) -> impl Future<Output = Outcome> + Send {
        async { Ok(()) }
    }

    /// Says which of the replicas that the agent holds have failed or restarted, and what they use. An error changes nothing.
    fn check(&self, _held: &[Key]) -> impl Future<Output = Outcome<Health>> + Send {
        async { Ok(Health::default()) }
    }

    /// The pause between checks.
    fn check_interval(&self) -> Duration {
        Duration::from_secs(2)
    }
}

/// One verb for one replica.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// The verb.
    pub verb: Verb,
    /// The partition.
    pub key: Key,
    /// For `lead`, `follow` and `peers`, that of the leadership. Otherwise the partition's latest.
    pub epoch: u64,
    /// The other replicas' endpoints, the leader first. Empty for a new partition.
    pub peers: Vec<String>,
    /// What the replica may use, as in `cpu=0.5,disk=1024`.
    pub resources: String,
    /// The address of the host that it holds.
    pub address: Option<String>,
    /// For `lead` and `peers`, whether the workload's `min_in_sync` replicas are in sync. If not, refuse writes.
    pub may_write: bool,
    /// For `lead`, `follow` and `peers`, that of the leadership. Otherwise the host's.
    pub lease: Lease,
    cancel: watch::Receiver<()>,
}

impl Task {
    /// Returns once the verb is no longer wanted, is past its time limit, or has ended.
    pub async fn cancelled(&self) {
        let _ = self.cancel.clone().changed().await;
    }

    /// It is cancelled when the sender is dropped.
    pub(crate) fn new(call: Call, lease: Lease, cancel: watch::Receiver<()>) -> Self {
        let Call { verb, key, epoch, peers, resources, address, may_write, .. } = call;
        Self { verb, key, epoch, peers, resources, address, may_write, lease, cancel }
    }
}

/// What a check has found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Health {
    /// The replicas that have failed, which count as offline. All others are well.
    pub failed: BTreeSet<Key>,
    /// The replicas that have restarted, and forgotten what they were told. A leader is told to `follow` and `lead`
    /// again, and any other to `sync`.
    pub restarted: BTreeSet<Key>,
    /// What replicas use now, by resource, in whole units: cores, bytes.
    pub usage: BTreeMap<Key, BTreeMap<String, f64>>,
}
