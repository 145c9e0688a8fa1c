//! Replicas that the manager of another store ordered. They show that a workload had data before this store knew of
//! it, as when files are applied to an empty store in place of a `restore`.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Manager;
use super::partition::{Partition, Phase};
use crate::Key;
use crate::wire::{Data, Heartbeat, Record};

impl Manager {
    fn is_of_other_store(&self, record: &Record) -> bool {
        let store = self.store.revision().store;
        record.data == Data::Held && record.membership.as_ref().is_some_and(|membership| membership.store != store)
    }

    /// Whether this store knows of no copy of the partition, but by a file's word.
    fn has_no_history(&self, partition: &Partition) -> bool {
        let mut staying = partition.replicas.iter().filter(|replica| !replica.phase.is_leaving());
        let is_only_listed = !partition.is_empty() && staying.all(|replica| replica.phase == Phase::Adopting);
        let is_known_as_new = partition.is_recovering() && self.store.is_restored();
        partition.desired.keeps_data() && (is_only_listed || !partition.has_data) && !is_known_as_new
    }

    /// Recovers the record's workload as after a restore, if that is the first sign of its partition. The other
    /// partitions' hosts may be away, so each is taken to have had data.
    pub(super) fn inherit_if_first_sign(&mut self, key: &Key, record: &Record) {
        if !self.is_of_other_store(record) || !self.partitions.get(key).is_some_and(|it| self.has_no_history(it)) {
            return;
        }
        self.store.raise_epoch_floor(self.now.wall_ms());
        let names = self.spec.workload(key.workload()).into_iter().flat_map(|workload| workload.partitions.names());
        let keys = names.map(|name| Key::new(key.workload(), &name));
        let keys = keys.filter(|key| self.has_no_history(&self.partitions[key])).collect_vec();
        let leases_end = self.foreign_leases_end();
        for key in keys {
            self.change(&key, |partition, _| {
                partition.has_data = true;
                let listed = partition.replicas.iter_mut().filter(|replica| replica.phase == Phase::Adopting);
                listed.for_each(|replica| replica.phase = Phase::Live);
                partition.begin_recovery(leases_end);
            });
            self.pending.urgent.insert(key);
        }
    }

    /// Why an agent may not join: it has a copy of a partition that this store has made anew, and a plan would
    /// overwrite that.
    pub(super) fn rival_history(&self, heartbeat: &Heartbeat) -> Option<String> {
        let is_made_here = |it: &Partition| {
            it.desired.keeps_data() && !it.is_inherited && !it.is_recovering() && !self.has_no_history(it)
        };
        let reports = heartbeat.reports.entries.iter().filter(|_| !self.store.is_restored());
        let mut foreign = reports.filter(|(_, it)| it.as_ref().is_some_and(|it| self.is_of_other_store(&it.record)));
        let (key, _) = foreign.find(|(key, _)| self.partitions.get(key).is_some_and(|it| is_made_here(it)))?;
        Some(format!(
            "the host {} has a copy of {key} from another store, and this store has made its own; start the manager \
             on that store, or start the agent on a new --state to give the copy up",
            heartbeat.host
        ))
    }

    /// Notes the workloads of which agents hold more partitions than are declared, as after a restore from before
    /// `partitions` was raised. Routers would look for their keys in the wrong partitions.
    pub(super) fn find_outgrown_workloads(&mut self) {
        let orphans = self.hosts.values().flat_map(|host| &host.orphans);
        let orphans =
            orphans.filter(|(key, it)| self.is_of_other_store(&it.record) && !self.partitions.contains_key(key));
        let workloads: BTreeSet<_> = orphans.map(|(key, _)| key.workload()).dedup().collect();
        self.outgrown = workloads.into_iter().map(Into::into).collect();
    }
}
