//! The manager: holds what is intended, learns what is so, and gives the orders that close the gap.
//!
//! After any calls, and at least every [`TICK`], the shell takes [`Manager::effects`]. It stores `writes` as one, and
//! only then does the rest or replies to a command. If that fails, it starts a new manager from the store.
//!
//! Whatever takes long works on a [`Survey`], on another thread.

mod applying;
mod commands;
mod composing;
mod events;
mod execution;
mod gates;
mod guards;
mod handovers;
mod host;
mod interventions;
mod ledger;
mod links;
mod liveness;
mod outdated;
mod partition;
mod planning;
mod reporting;
mod review;
mod revision;
mod schedule;
mod snapshot;
mod spec;
mod status;
mod succession;
mod survey;
mod tenancy;
mod troubles;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use trimtab_core::Effort;

pub use commands::{Command, Outcome, Refusal, Request};
pub use events::Event;
pub use interventions::Partitions;
pub use ledger::{FORMAT_VERSION, Unreadable};
pub use planning::{Job, Planned};
pub use review::{Purpose, Review};
pub use status::{HostStatus, Progress, Status, StepStatus, Trouble, WorkloadHealth, WorkloadStatus};
pub use survey::Survey;

use self::events::History;
use self::execution::Execution;
use self::host::Host;
use self::ledger::Ledger;
use self::partition::Partition;
use self::revision::Pending;
use self::spec::Spec;
use crate::routes::Routes;
use crate::wire::Answer;
use crate::{Key, Moment};

/// The longest that the shell may go without taking effects.
pub const TICK: Duration = Duration::from_millis(100);

type HostName = CompactString;
type Hosts = BTreeMap<HostName, Host>;

/// How patient a manager is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// How long a host may be silent before it is offline, and its leaders move.
    pub lease: Duration,
    /// How long it may then be offline before its replicas are made anew elsewhere.
    pub down_after: Duration,
    /// How long a replica that has moved for balance stays before it moves for balance again.
    pub rest: Duration,
    /// Where managers are elected: how long one that is deposed may go on renewing leases. This one then renews only
    /// as far as [`Manager::confirmed`] says.
    pub succession: Option<Duration>,
    /// How much work to spend on a plan with fewer moves.
    pub effort: Effort,
}

impl Config {
    /// A lease of this length, five minutes until a host is down, and three leases of rest.
    pub fn with_lease(lease: Duration) -> Self {
        Self {
            lease,
            down_after: Duration::from_secs(300),
            rest: lease.saturating_mul(3),
            succession: None,
            effort: Effort::Normal,
        }
    }

    /// A host that has been silent for so long has missed heartbeats, and may be dead.
    fn doubt(&self) -> Duration {
        self.lease * 3 / 10
    }

    /// A handover that takes longer than this is an outage.
    fn handover(&self) -> Duration {
        self.lease / 10
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::with_lease(Duration::from_secs(10))
    }
}

/// By when a lease has run out on any clock within 1% of this one.
fn surely(lease: Duration) -> Duration {
    lease + lease / 50
}

/// The time, by two clocks.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Now {
    /// For leases, and all else that is timed.
    pub moment: Moment,
    /// Since 1970. It dates events and gives new counters a floor. No promise rests on it.
    pub wall: Duration,
}

impl Now {
    /// The time with these readings.
    pub fn new(moment: Moment, wall: Duration) -> Self {
        Self { moment, wall }
    }

    fn wall_ms(self) -> u64 {
        self.wall.as_millis() as u64
    }

    fn seconds_since(self, wall_ms: u64) -> u64 {
        self.wall_ms().saturating_sub(wall_ms) / 1000
    }
}

/// What the shell must do. It stores `writes` first.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Effects {
    /// To store, all or none, each key once. `None` deletes.
    pub writes: Vec<(String, Option<Vec<u8>>)>,
    /// To send, each on its connection. It may take the place of any that is not sent yet.
    pub answers: Vec<(u64, Answer)>,
    /// The routes that have changed. The first are a full set.
    pub routes: Option<Routes>,
    /// What has happened.
    pub events: Vec<Event>,
    /// To run on another thread, and give back to [`Manager::planned`].
    pub job: Option<Job>,
    /// Whether there is more to do at once. Large changes come in parts, so that heartbeats get between them.
    pub has_more: bool,
}

/// One run of a manager, from its start until it stops or is deposed.
#[derive(Debug)]
pub struct Manager {
    config: Config,
    now: Now,
    ledger: Ledger,
    history: History,
    spec: Arc<Spec>,
    hosts: Hosts,
    /// Shared with surveys, so that one costs a pointer for each partition.
    partitions: FxHashMap<Key, Arc<Partition>>,
    /// The workloads of which agents hold partitions that are not declared, and that another store's manager made.
    outgrown: BTreeSet<String>,
    execution: Execution,
    pending: Pending,
    /// The partitions to look at again, and when.
    timers: BTreeSet<(Moment, Key)>,
    /// By then every lease that an earlier manager gave has run out.
    grace_ends: Moment,
    /// Until then no silent host is judged, since the silence may have been this manager's own.
    patient_until: Moment,
    confirmed_until: Moment,
    /// When too many hosts were last silent for any to be declared lost.
    braked_at: Moment,
    last_tick: Moment,
}

impl Manager {
    /// Starts from all that is in the store.
    pub fn start(
        config: Config,
        stored: impl IntoIterator<Item = (String, Vec<u8>)>,
        now: Now,
    ) -> Result<Self, Unreadable> {
        let (ledger, contents) = Ledger::open(stored, config.lease, now)?;
        let grace_ends = now.moment + surely(ledger.longest_lease() + config.succession.unwrap_or_default());
        let mut manager = Self {
            config,
            now,
            ledger,
            history: History::new(contents.events),
            spec: Arc::new(contents.spec),
            hosts: contents
                .hosts
                .into_iter()
                .map(|(name, record)| (name, Host::new(record, now, grace_ends)))
                .collect(),
            partitions: FxHashMap::default(),
            outgrown: BTreeSet::new(),
            execution: Execution::default(),
            pending: Pending::default(),
            timers: BTreeSet::new(),
            grace_ends,
            patient_until: grace_ends,
            confirmed_until: Moment::ZERO,
            braked_at: Moment::ZERO,
            last_tick: now.moment,
        };
        for (key, mut partition) in contents.partitions {
            partition.wake(grace_ends);
            for replica in &partition.replicas {
                let host = manager.hosts.get_mut(&replica.host);
                let host = host.ok_or_else(|| Unreadable::damaged(&key, "it is on a host that is not stored"))?;
                host.partitions.insert(key.clone());
            }
            manager.partitions.insert(key, Arc::new(partition));
        }
        manager.follow_spec();
        manager.execution.is_at_rest = manager.ledger.is_at_rest();
        Ok(manager)
    }

    /// It is known to have been the elected manager so lately that it may renew leases until `until`.
    pub fn confirmed(&mut self, until: Moment) {
        self.confirmed_until = self.confirmed_until.max(until);
    }

    fn is_confirmed(&self) -> bool {
        self.config.succession.is_none() || self.now.moment < self.confirmed_until
    }

    /// Acts on all that has happened, and on the time.
    pub fn effects(&mut self, now: Now) -> Effects {
        self.now = now;
        let is_outdated = self.ledger.outdated().is_some();
        if now.moment >= self.last_tick + TICK / 2 && !is_outdated {
            self.tick();
        }
        let has_more = self.revise_pending();
        let job = if has_more || is_outdated { None } else { self.job() };
        self.ledger.set_at_rest(self.execution.review_rest());
        let (routes, answers) = (self.take_routes(), self.take_answers());
        let events = self.history.take_new(&mut self.ledger);
        Effects { writes: self.ledger.take_writes(), answers, routes, events, job, has_more }
    }

    /// The latest events, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.history.iter()
    }

    fn note(&mut self, event: Event) {
        self.history.push(event, self.now);
    }
}
