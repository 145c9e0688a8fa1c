//! The manager: holds what is intended, learns what is so, and gives the orders that close the gap.
//!
//! After any calls, and at least every [`TICK`], the shell takes [`Manager::effects`]. It stores `writes` as one, and
//! only then does the rest or replies to a command. If that fails, it starts a new manager from the store.
//!
//! Whatever takes long works on a [`StateCopy`], on another thread.

mod applying;
mod commands;
mod composing;
mod config;
mod contents;
mod digest;
mod dispatch;
mod effects;
mod events;
mod execution;
mod guards;
mod handovers;
mod host;
mod interventions;
mod links;
mod liveness;
mod now;
mod outdated;
mod partition;
mod pending;
mod planning;
mod refusal;
mod reporting;
mod review;
mod revision;
mod schedule;
mod snapshot;
mod spec;
mod state_copy;
mod store;
mod succession;
mod tenancy;
mod troubles;
mod verdict;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use commands::{Command, Request};
pub use config::Config;
pub use effects::{Effects, TICK};
pub use interventions::Partitions;
pub use now::Now;
pub use planning::{Job, Planned};
pub use refusal::Refusal;
pub use review::{Purpose, Review};
use rustc_hash::FxHashMap;
pub use state_copy::StateCopy;
pub use store::{FORMAT_VERSION, Unreadable};
use trimtab_status::Event;

use self::config::with_clock_margin;
use self::contents::Contents;
use self::events::History;
use self::execution::Execution;
use self::host::{Host, Hosts};
use self::partition::Partition;
use self::pending::Pending;
use self::spec::Spec;
use self::store::Store;
use crate::{Key, Moment};

/// One run of a manager, from its start until it stops or is deposed.
#[derive(Debug)]
pub struct Manager {
    config: Config,
    now: Now,
    store: Store,
    history: History,
    spec: Arc<Spec>,
    hosts: Hosts,
    /// Shared with copies of the state, so that one costs a pointer for each partition.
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
        let mut stored = stored.into_iter().collect();
        let store = Store::open(&mut stored, config.lease, now)?;
        let contents = Contents::read(stored)?;
        let grace_ends = now.moment + with_clock_margin(store.longest_lease() + config.succession.unwrap_or_default());
        let mut manager = Self {
            config,
            now,
            store,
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
        manager.execution.is_at_rest = manager.store.is_at_rest();
        Ok(manager)
    }

    /// It is known to have been the elected manager so lately that it may renew leases until `until`.
    pub fn confirmed(&mut self, until: Moment) {
        self.confirmed_until = self.confirmed_until.max(until);
    }

    fn is_confirmed(&self) -> bool {
        self.config.succession.is_none() || self.now.moment < self.confirmed_until
    }

    /// The latest events, oldest first.
    pub fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.history.iter()
    }

    /// By when every lease has run out that any other manager may have given, to agents that have yet to find this one.
    fn foreign_leases_end(&self) -> Moment {
        self.grace_ends.max(self.now.moment + with_clock_margin(self.config.lease))
    }

    fn note(&mut self, event: Event) {
        self.history.push(event, self.now);
    }
}
