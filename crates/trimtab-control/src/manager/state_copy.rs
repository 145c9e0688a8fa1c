//! A manager's state at one moment, for work that must not hold up its heartbeats.

use std::collections::BTreeSet;
use std::sync::Arc;

use trimtab_status::{Progress, StepStatus};

use super::Manager;
use super::host::{HostName, Hosts};
use super::now::Now;
use super::partition::Partition;
use super::spec::Spec;
use super::verdict::Verdict;
use crate::Key;

/// What a manager knew at one moment.
#[derive(Clone, Debug)]
pub struct StateCopy {
    pub(super) now: Now,
    /// The tenant for whom it answers. Its progress and waiting steps are then that tenant's alone.
    pub(super) tenant: Option<String>,
    /// Whether it holds only one tenant's part of the cluster.
    pub(super) is_view: bool,
    pub(super) spec: Arc<Spec>,
    pub(super) hosts: Arc<Hosts>,
    /// In no order.
    pub(super) partitions: Vec<(Key, Arc<Partition>)>,
    pub(super) orphans: Vec<(HostName, Key)>,
    /// The workloads whose handovers and voluntary moves are stopped.
    pub(super) stopped: BTreeSet<String>,
    /// What is said of a store that is an old copy.
    pub(super) outdated: Option<String>,
    pub(super) verdict: Arc<Verdict>,
    pub(super) progress: Progress,
    pub(super) waiting: Vec<StepStatus>,
}

impl Manager {
    /// Its state now. This takes a moment for each host, and far less for each partition.
    pub fn state_copy(&self, now: Now) -> StateCopy {
        self.copy_state_for(None, now)
    }

    /// The same, but with a tenant it shows nothing of any other, and reviews only what that tenant may change.
    pub fn copy_state_for(&self, tenant: Option<&str>, now: Now) -> StateCopy {
        let orphans =
            self.hosts.iter().flat_map(|(name, host)| host.orphans.keys().map(|key| (name.clone(), key.clone())));
        let hosts = self.hosts.iter().filter(|(_, host)| !host.is_removed());
        StateCopy {
            now,
            tenant: tenant.map(Into::into),
            is_view: false,
            spec: self.spec.clone(),
            hosts: Arc::new(hosts.map(|(name, host)| (name.clone(), host.outline())).collect()),
            partitions: self.partitions.iter().map(|(key, partition)| (key.clone(), partition.clone())).collect(),
            orphans: orphans.collect(),
            stopped: self.execution.handovers.stopped().cloned().collect(),
            outdated: self.outdated_store_in_full(),
            verdict: self.execution.verdict.clone(),
            progress: self.progress_for(tenant),
            waiting: self.waiting_steps(tenant, now),
        }
    }
}
