//! Keeps a `lead` that fails from spreading an outage.
//!
//! A handover gives up a leader that works. So a workload's first is a trial, which the others wait for, and there
//! are none while any of its partitions fails to get a leader.

use rustc_hash::FxHashMap;

use super::partition::{Partition, Permission, Signals, Tenure};
use crate::{Key, Moment};

#[derive(Debug, Default)]
pub(super) struct Handovers(FxHashMap<String, OfWorkload>);

#[derive(Debug, Default)]
struct OfWorkload {
    /// How many of its partitions fail to lead.
    failing: usize,
    trial: Option<Key>,
    /// Until then a trial's success holds for the others.
    trusted_until: Moment,
    waiting: Vec<Key>,
}

impl Handovers {
    pub fn permission(&self, workload: &str) -> Permission {
        match self.0.get(workload) {
            Some(OfWorkload { failing: 1.., .. }) => Permission::Stopped,
            Some(OfWorkload { trial: Some(_), .. }) => Permission::AfterTrial,
            _ => Permission::Granted,
        }
    }

    /// The workloads whose handovers and voluntary moves are stopped.
    pub fn stopped(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, it)| it.failing > 0).map(|(workload, _)| workload)
    }

    /// The hook may have changed since the last plan, so each plan has a trial of its own.
    pub fn require_trials(&mut self) {
        self.0.values_mut().for_each(|it| it.trusted_until = Moment::ZERO);
    }

    pub fn apply_signals(&mut self, key: &Key, signals: &Signals, now: Moment) {
        if signals.hands_over || signals.awaits_handover {
            let it = self.0.entry(key.workload().into()).or_default();
            it.waiting.extend(signals.awaits_handover.then(|| key.clone()));
            if signals.hands_over && now >= it.trusted_until {
                it.trial = Some(key.clone());
            }
        }
    }

    /// Notes how a partition's leadership stands. Returns the partitions that should ask again.
    pub fn follow(&mut self, key: &Key, partition: &Partition, trusted_until: Moment) -> Vec<Key> {
        let (failed, fails) = (partition.published.health.fails_to_lead, partition.health.fails_to_lead);
        if fails && !failed {
            self.0.entry(key.workload().into()).or_default();
        }
        let before = self.permission(key.workload());
        let Some(it) = self.0.get_mut(key.workload()) else { return Vec::new() };
        it.failing = it.failing + usize::from(fails) - usize::from(failed);
        if it.trial.take_if(|trial| trial == key && (fails || !partition.published.is_electing)).is_some() {
            it.trusted_until = if partition.tenure() == Tenure::Confirmed { trusted_until } else { Moment::ZERO };
        }
        if self.permission(key.workload()) == before {
            return Vec::new();
        }
        self.0.get_mut(key.workload()).map(|it| std::mem::take(&mut it.waiting)).unwrap_or_default()
    }
}
