//! Runs the state machine of each partition that something has touched, and passes on what has changed: to the
//! store, to agents and to clients.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::sync::Arc;

use trimtab_status::Event;

use super::Manager;
use super::digest::digest;
use super::handovers::Handovers;
use super::partition::{Context, Health, Partition, Permission, Signals};
use super::spec::Desired;
use super::store::{Entry, encode};
use crate::Key;
use crate::routes::Routes;

/// How many partitions are revised between one round of heartbeats and the next.
const MOST_AT_ONCE: usize = 2_000;

impl Manager {
    /// Gives every partition the terms of a new spec.
    pub(super) fn follow_spec(&mut self) {
        let spec = self.spec.clone();
        // A partition that nothing has happened to needs no record: it comes back from the spec.
        let mut blank = Partition::default();
        blank.wake(self.grace_ends);
        let blank = Arc::new(blank);
        let mut undeclared: BTreeSet<_> = self.partitions.keys().cloned().collect();
        self.pending.needs_all_routes |= self.partitions.values().all(|partition| !partition.desired.is_declared);
        for (key, desired) in spec.desired() {
            undeclared.remove(&key);
            self.set_desired(key, desired, &blank);
        }
        for key in undeclared {
            let desired = spec.workload(key.workload()).map(Desired::of_undeclared).unwrap_or_default();
            self.pending.needs_all_routes = true;
            self.pending.urgent.insert(key.clone());
            self.set_desired(key, desired, &blank);
        }
        self.execution.invalidate();
    }

    fn set_desired(&mut self, key: Key, desired: Desired, blank: &Arc<Partition>) {
        let partition = self.partitions.entry(key.clone()).or_insert_with(|| blank.clone());
        if partition.desired != desired {
            Arc::make_mut(partition).desired = desired;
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
    pub(super) fn change<T: Default>(&mut self, key: &Key, act: impl FnOnce(&mut Partition, &mut Context) -> T) -> T {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return T::default() };
        let (now, config, hosts, store) = (self.now.moment, &self.config, &self.hosts, &mut self.store);
        let (wall_ms, grace_ends, signals) = (self.now.wall_ms(), self.grace_ends, Signals::default());
        let handovers = self.execution.handovers.permission(key.workload());
        let (spec, is_outgrown) = (&*self.spec, self.outgrown.contains(key.workload()));
        let mut context =
            Context { key, now, wall_ms, config, spec, hosts, store, grace_ends, handovers, is_outgrown, signals };
        let count = partition.replicas.len();
        let result = act(partition, &mut context);
        let signals = context.signals;
        for name in &signals.vacated {
            let Some(host) = self.hosts.get_mut(name) else { continue };
            host.partitions.remove(key);
            if let Some(orders) = host.link.as_mut().and_then(|link| link.orders.as_mut()) {
                orders.put(key.clone(), None);
                self.pending.hosts.insert(name.clone());
            }
        }
        if partition.replicas.len() + signals.vacated.len() > count {
            for replica in &partition.replicas {
                self.hosts.get_mut(&replica.host).map(|host| host.partitions.insert(key.clone()));
            }
        }
        self.timers.extend(signals.wake_at.map(|at| (at, key.clone())));
        self.execution.apply_signals(&signals);
        self.execution.handovers.apply_signals(key, &signals, now);
        for event in signals.events {
            self.note(Event { tenant: self.spec.owner(key.workload()).map(Into::into), ..event });
        }
        result
    }

    fn publish(&mut self, key: &Key) {
        let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { return };
        if partition.is_finished() {
            // Should it ever be declared again, its epochs go on from here.
            self.store.raise_epoch_floor(partition.epoch);
            self.store.delete(Entry::Partition(key));
            self.partitions.remove(key);
            return;
        }
        let record = encode(partition);
        if is_news(&mut partition.published.record, &record) {
            self.store.put_bytes(Entry::Partition(key), record);
        }
        let route = partition.route(key, &self.hosts);
        if partition.desired.is_declared && is_news(&mut partition.published.route, &route) {
            self.pending.routes.insert(key.clone(), route);
        } else if !partition.desired.is_declared {
            partition.published.route = 0;
        }
        let membership = partition.membership(self.store.revision().store);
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
            let declared = self.partitions.iter().filter(|(_, partition)| partition.desired.is_declared);
            routes = declared.map(|(key, partition)| (key.clone(), partition.route(key, &self.hosts))).collect();
        }
        (full || !routes.is_empty()).then(|| Routes {
            revision: self.store.serial(),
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
