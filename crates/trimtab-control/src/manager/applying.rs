//! Stores what a review has found valid.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use trimtab_core::text::counted;
use trimtab_core::{HostState, ReplicaState, Workload};
use trimtab_status::Outcome;

use super::Manager;
use super::config::with_clock_margin;
use super::host::{Host, HostName, HostRecord, Intent, Presence};
use super::partition::{Partition, Phase, Replica};
use super::refusal::Refusal;
use super::review::{Purpose, Review};
use super::spec::{Desired, size_of};
use super::store::Entry;
use crate::Key;

impl Manager {
    pub(super) fn apply(&mut self, review: &Review) -> Result<Outcome, Refusal> {
        let declared: FxHashSet<_> = review.states.iter().map(|(name, _)| name.as_str()).collect();
        let is_known =
            |name: &str| declared.contains(name) || self.hosts.get(name).is_some_and(|host| !host.is_removed());
        let mut adopted = review.adopted.iter().flat_map(|(.., replicas)| replicas);
        if !Arc::ptr_eq(&review.base, &self.spec) || !adopted.all(|replica| is_known(&replica.host)) {
            return Err(Refusal::Stale);
        }
        let (changes, is_restore) = (review.changes().to_vec(), review.purpose == Purpose::Restore);
        if review.changes_nothing() {
            return Ok(Outcome::new("nothing changed"));
        }
        review.states.iter().for_each(|(name, state)| self.declare_host(name, *state, is_restore));
        self.set_spec(review.spec.clone());
        for (workload, partition, replicas) in review.adopted.iter() {
            self.adopt(Key::new(workload, partition), replicas, review.purpose);
        }
        if is_restore {
            self.recover_from(review);
        }
        self.claim_orphans();
        self.find_outgrown_workloads();
        let message = match is_restore {
            true => "restored, and paused: look at `trimtab status`, then `trimtab resume`".into(),
            false => format!("applied {}", counted(changes.len(), "change")),
        };
        Ok(Outcome { message, changes })
    }

    pub(super) fn set_spec(&mut self, spec: Arc<super::Spec>) {
        self.store.put_bytes(Entry::Spec, spec.encode());
        self.store.advance_revision();
        // What a tenant loses or gains with a workload is no change to any route.
        let is_handed_over = |old: &Workload| spec.workload(&old.name).is_some_and(|new| new.tenant != old.tenant);
        self.pending.needs_all_routes |= self.spec.cluster.workloads.iter().any(is_handed_over);
        self.spec = spec;
        self.follow_spec();
    }

    fn declare_host(&mut self, name: &HostName, state: HostState, is_restore: bool) {
        let new = || Host::new(HostRecord::removed(), self.now, self.grace_ends);
        let host = self.hosts.entry(name.clone()).or_insert_with(new);
        if host.is_removed() {
            // A restored host is given a lease in which to show itself.
            host.leased_until = self.now.moment + with_clock_margin(self.config.lease);
            host.since = self.now.moment;
            host.record.presence = match state {
                _ if !is_restore => Presence::Expected,
                HostState::Down => Presence::Down,
                HostState::Offline => Presence::Offline,
                _ => Presence::Online,
            };
        }
        host.record.intent = Intent::of(state).unwrap_or(host.record.intent);
        self.store.put(Entry::Host(name), &host.record);
        self.touch_host(name);
    }

    fn adopt(&mut self, key: Key, replicas: &[trimtab_core::Replica], purpose: Purpose) {
        self.partitions.entry(key.clone()).or_insert_with(|| {
            let mut partition = Partition::default();
            partition.desired = self.spec.workload(key.workload()).map(Desired::of_undeclared).unwrap_or_default();
            Arc::new(partition)
        });
        self.change(&key, |partition, context| {
            let is_guarded = purpose.guards_data() && partition.awaits_its_data();
            if !partition.may_adopt() || (is_guarded && !partition.could_be_on(replicas)) {
                return;
            }
            if partition.is_recovering() || !partition.is_empty() {
                partition.accept_loss(None, context);
            }
            // A copy that was to be dropped may be the very one that is adopted.
            replicas.iter().for_each(|replica| partition.remove(&replica.host, context));
            partition.adopt(replicas, purpose);
        });
        self.pending.urgent.insert(key);
    }

    /// A snapshot may be old, so what agents report outranks it.
    fn recover_from(&mut self, review: &Review) {
        self.store.set_paused(true);
        self.store.raise_epoch_floor(self.now.wall_ms());
        if !review.observed.is_blank() {
            self.store.mark_restored();
        }
        for (name, identity) in &review.observed.identities {
            if let Some(host) = self.hosts.get_mut(name) {
                host.record.snapshot_identity = Some(*identity);
                self.store.put(Entry::Host(name), &host.record);
            }
        }
        // Agents that have not found this manager yet may be leading.
        let leases_end = self.foreign_leases_end();
        for key in Vec::from_iter(self.partitions.keys().cloned()).into_iter().sorted() {
            let listed = self.change(&key, |partition, _| {
                partition.has_data |= partition.desired.keeps_data() && !review.observed.is_new(&key);
                partition.begin_recovery(leases_end);
                Vec::from_iter(partition.replicas.iter().map(|replica| replica.host.clone()))
            });
            // An agent that has reported already, and did not name it, doesn't have it.
            for name in listed {
                if self.hosts.get(&name).is_some_and(|host| host.heard.is_some() && !host.orphans.contains_key(&key)) {
                    self.take_report(&name, key.clone(), Default::default());
                }
            }
            self.pending.urgent.insert(key);
        }
    }

    /// Hands the replicas that agents hold to the partitions that are now declared, which are then not new.
    fn claim_orphans(&mut self) {
        let mut claimed = Vec::new();
        for (name, host) in &mut self.hosts {
            let orphans = std::mem::take(&mut host.orphans);
            claimed.extend(orphans.into_iter().map(|(key, report)| (name.clone(), key, report)));
        }
        claimed.into_iter().for_each(|(name, key, report)| self.take_report(&name, key, report));
    }
}

impl Partition {
    /// Whether no agent is known to have a copy. Of any other partition, the manager knows better than a file.
    pub(super) fn may_adopt(&self) -> bool {
        self.replicas.iter().all(|replica| replica.phase.is_leaving() || replica.phase == Phase::Missing)
    }

    /// Of one that may be adopted, whether that would give up writes.
    pub(super) fn awaits_its_data(&self) -> bool {
        self.has_data && self.desired.keeps_data()
    }

    /// Whether the listed replicas may be the very ones that it waits for.
    pub(super) fn could_be_on(&self, listed: &[trimtab_core::Replica]) -> bool {
        let is_listed = |replica: &Replica| listed.iter().any(|it| it.host == replica.host.as_str() && !it.lagging);
        let mut missing = self.replicas.iter().filter(|replica| replica.phase == Phase::Missing).peekable();
        !self.is_recovering() && (missing.peek().is_none() || missing.any(is_listed))
    }

    /// Takes a file's word for its replicas. After a restore, each agent's word then overrides it.
    pub(super) fn adopt(&mut self, listed: &[trimtab_core::Replica], purpose: Purpose) {
        self.has_data |= listed.iter().any(|replica| replica.state != ReplicaState::Reserved);
        for listed in listed.iter().filter(|replica| replica.state == ReplicaState::Active) {
            let phase = match purpose {
                Purpose::Restore if listed.lagging => Phase::Syncing,
                Purpose::Restore => Phase::Live,
                _ => Phase::Adopting,
            };
            let size = listed.resources.as_ref().map_or_else(|| self.desired.size.clone(), size_of);
            let address = listed.address.as_ref().map(ToString::to_string);
            let replica = Replica::new(listed.host.as_str().into(), phase, size);
            self.replicas.push(Replica { is_whole: !listed.lagging, address, ..replica });
        }
        self.replicas.sort_by_key(|replica| replica.phase.is_leaving());
    }
}
