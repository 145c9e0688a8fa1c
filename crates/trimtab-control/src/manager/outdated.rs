//! Notices that the store is an old copy. A manager on one could grant an epoch again, or give the lead to a replica
//! that has fallen behind since, so it stops for good.

use trimtab_status::Event;

use super::Manager;
use super::partition::Phase;
use crate::Key;
use crate::wire::{Heartbeat, Record};

const REMEDY: &str = "The manager grants nothing. Start it on the current store; or else run `trimtab snapshot -o \
                      FILE` here, start it on an empty store, and run `trimtab restore FILE`";

impl Manager {
    /// Why this manager grants nothing, and how to recover, if its store is an old copy. Any caller may be told this.
    pub fn outdated_store(&self) -> Option<String> {
        self.store.outdated().map(|_| format!("this store is an old copy. {REMEDY}"))
    }

    /// The same with the evidence, which may name any tenant's workload.
    pub(super) fn outdated_store_in_full(&self) -> Option<String> {
        self.store.outdated().map(|evidence| format!("this store is an old copy: {evidence}. {REMEDY}"))
    }

    /// What a heartbeat has that only a later state of the store could have given.
    pub(super) fn evidence_of_later_store(&self, heartbeat: &Heartbeat) -> Option<String> {
        let host = &heartbeat.host;
        let mut reports = heartbeat.reports.entries.iter();
        reports
            .find_map(|(key, report)| self.evidence_in(host, key, &report.as_ref()?.record))
            .or_else(|| self.store.lacks(heartbeat.revision).then(|| format!("{host} knows of later changes")))
    }

    /// A replica that the manager didn't make may come from another store, and says nothing about this one.
    fn evidence_in(&self, host: &str, key: &Key, record: &Record) -> Option<String> {
        let partition = self.partitions.get(key).filter(|partition| !partition.is_recovering())?;
        partition.replica(host).filter(|replica| replica.phase != Phase::Adopting)?;
        let is_later = |reported: u64, stored: u64| reported > stored && self.store.is_credible(reported);
        let epoch = record.latest_epoch();
        if is_later(epoch, partition.epoch.max(self.store.epoch_floor())) {
            return Some(format!("{host} knows of epoch {epoch} of {key}, and the store only of {}", partition.epoch));
        }
        is_later(record.version(), partition.version).then(|| format!("{host} knows of later changes to {key}"))
    }

    /// Withdraws every lease and route that rests on the store's word.
    pub(super) fn stop_granting(&mut self, evidence: String) {
        self.store.mark_outdated(evidence);
        self.note(Event::new("outdated", self.outdated_store_in_full().unwrap_or_default()));
        self.execution.invalidate();
        self.hosts.values_mut().for_each(|host| (host.link, host.heard) = (None, None));
        for key in Vec::from_iter(self.partitions.keys().cloned()) {
            self.change(&key, |partition, context| partition.begin_recovery(context.now));
            self.pending.urgent.insert(key);
        }
    }
}
