//! Runs the state machine of each partition that something has touched, and passes on what has changed: to the
//! store, to agents and to clients.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::handovers::{Handovers, Permission};
use super::ledger::{Entry, encode};
use super::partition::{Health, News, Partition, World};
use super::spec::Terms;
use super::{Event, HostName, Manager};
use crate::Key;
use crate::routes::{Route, Routes};
use crate::wire::Answer;

/// How many partitions are revised between one round of heartbeats and the next.
const MOST_AT_ONCE: usize = 2_000;

/// What is due with the next effects.
#[derive(Debug, Default)]
pub(super) struct Pending {
    /// The partitions that must be revised before anything is stored or sent.
    pub urgent: BTreeSet<Key>,
    pub partitions: BTreeSet<Key>,
    /// The hosts that are owed an answer.
    pub hosts: BTreeSet<HostName>,
    pub refusals: Vec<(u64, Answer)>,
    routes: BTreeMap<Key, Route>,
    /// Changes can't say that a partition is gone, so then clients get every route.
    pub needs_all_routes: bool,
}

pub(super) fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Manager {
    /// Gives every partition the terms of a new spec.
    pub(super) fn follow_spec(&mut self) {
        let spec = self.spec.clone();
        // A partition that nothing has happened to needs no record: it comes back from the spec.
        let mut blank = Partition::default();
        blank.wake(self.grace_ends);
        let blank = Arc::new(blank);
        let mut undeclared: BTreeSet<_> = self.partitions.keys().cloned().collect();
        self.pending.needs_all_routes |= self.partitions.values().all(|partition| !partition.terms.is_declared);
        for (key, terms) in spec.terms() {
            undeclared.remove(&key);
            self.set_terms(key, terms, &blank);
        }
        for key in undeclared {
            let terms = spec.workload(key.workload()).map(Terms::of_undeclared).unwrap_or_default();
            self.pending.needs_all_routes = true;
            self.pending.urgent.insert(key.clone());
            self.set_terms(key, terms, &blank);
        }
        self.execution.invalidate();
    }

    fn set_terms(&mut self, key: Key, terms: Terms, blank: &Arc<Partition>) {
        let partition = self.partitions.entry(key.clone()).or_insert_with(|| blank.clone());
        if partition.terms != terms {
            Arc::make_mut(partition).terms = terms;
            self.pending.urgent.insert(key);
        }
    }

    /// Returns whether any are left.
    pub(super) fn revise_pending(&mut self) -> bool {
        while let Some(key) = self.pending.urgent.pop_first() {
            self.pending.partitions.remove(&key);
            self.revise(&key);
        }
        for _ in 0..MOST_AT_ONCE {
            let Some(key) = self.pending.partitions.pop_first().or_else(|| self.execution.next_to_try()) else {
                return false;
            };
            self.revise(&key);
        }
        true
    }

    fn revise(&mut self, key: &Key) {
        self.change(key, Partition::revise);
        while self.advance(key) {
            self.change(key, Partition::revise);
        }
        self.count_health(key);
        self.publish(key);
    }

    fn count_health(&mut self, key: &Key) {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return };
        let execution = &mut self.execution;
        let is_stopped = |handovers: &Handovers| handovers.permission(key.workload()) == Permission::Stopped;
        let was_stopped = is_stopped(&execution.handovers);
        let trusted_until = self.now.moment + self.config.lease;
        self.pending.partitions.extend(execution.handovers.follow(key, partition, trusted_until));
        if is_stopped(&execution.handovers) != was_stopped {
            execution.invalidate();
        }
        let (before, after) = (std::mem::replace(&mut partition.published.health, partition.health), partition.health);
        let recount = |count: &mut usize, is: fn(Health) -> bool| {
            *count = *count + usize::from(is(after)) - usize::from(is(before));
        };
        recount(&mut execution.unavailable, |health| health.is_unavailable);
        recount(&mut execution.read_only, |health| health.is_read_only);
        recount(&mut execution.creating, |health| health.is_creating);
    }

    /// Lets a partition act, and deals with what it has to tell.
    pub(super) fn change<T: Default>(&mut self, key: &Key, act: impl FnOnce(&mut Partition, &mut World) -> T) -> T {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return T::default() };
        let (now, config, hosts, ledger) = (self.now.moment, &self.config, &self.hosts, &mut self.ledger);
        let (wall_ms, grace_ends, news) = (self.now.wall_ms(), self.grace_ends, News::default());
        let handovers = self.execution.handovers.permission(key.workload());
        let is_outgrown = self.outgrown.contains(key.workload());
        let mut world = World { key, now, wall_ms, config, hosts, ledger, grace_ends, handovers, is_outgrown, news };
        let count = partition.replicas.len();
        let result = act(partition, &mut world);
        let news = world.news;
        for name in &news.vacated {
            let Some(host) = self.hosts.get_mut(name) else { continue };
            host.partitions.remove(key);
            if let Some(orders) = host.link.as_mut().and_then(|link| link.orders.as_mut()) {
                orders.put(key.clone(), None);
                self.pending.hosts.insert(name.clone());
            }
        }
        if partition.replicas.len() + news.vacated.len() > count {
            for replica in &partition.replicas {
                self.hosts.get_mut(&replica.host).map(|host| host.partitions.insert(key.clone()));
            }
        }
        self.timers.extend(news.wake_at.map(|at| (at, key.clone())));
        self.execution.hear(&news);
        self.execution.handovers.hear(key, &news, now);
        for event in news.events {
            self.note(Event { tenant: self.spec.owner(key.workload()).map(Into::into), ..event });
        }
        result
    }

    fn publish(&mut self, key: &Key) {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return };
        if partition.is_finished() {
            // Should it ever be declared again, its epochs go on from here.
            self.ledger.raise_epoch_floor(partition.epoch);
            self.ledger.delete(Entry::Partition(key));
            self.partitions.remove(key);
            return;
        }
        let record = encode(partition);
        if is_news(&mut partition.published.record, &record) {
            self.ledger.put_bytes(Entry::Partition(key), record);
        }
        let route = partition.route(key, &self.hosts);
        if partition.terms.is_declared && is_news(&mut partition.published.route, &route) {
            self.pending.routes.insert(key.clone(), route);
        } else if !partition.terms.is_declared {
            partition.published.route = 0;
        }
        let membership = partition.membership(self.ledger.revision().store);
        for index in 0..partition.replicas.len() {
            let order = partition.order_for(&partition.replicas[index], membership.as_ref(), &self.hosts);
            let replica = &mut partition.replicas[index];
            if is_news(replica.seen.order.get_or_insert(0), &order)
                && let Some(orders) =
                    self.hosts.get_mut(&replica.host).and_then(|host| host.link.as_mut()?.orders.as_mut())
            {
                orders.put(key.clone(), Some(order));
                self.pending.hosts.insert(replica.host.clone());
            }
        }
    }

    pub(super) fn take_routes(&mut self) -> Option<Routes> {
        let (mut routes, full) =
            (std::mem::take(&mut self.pending.routes), std::mem::take(&mut self.pending.needs_all_routes));
        if full {
            let declared = self.partitions.iter().filter(|(_, partition)| partition.terms.is_declared);
            routes = declared.map(|(key, partition)| (key.clone(), partition.route(key, &self.hosts))).collect();
        }
        (full || !routes.is_empty()).then(|| Routes {
            revision: self.ledger.serial(),
            full,
            routes: routes.into_values().collect(),
            owners: self.spec.owners.clone(),
        })
    }
}

/// Whether a value differs from the one that `last` is the hash of. It then becomes that value's.
fn is_news(last: &mut u64, value: &impl Hash) -> bool {
    let hash = digest(value);
    std::mem::replace(last, hash) != hash
}
