//! From the names in a plan to ids.

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::model::{HostId, Id, Model, PartitionId, WorkloadId};

pub(super) struct Directory<'a> {
    model: &'a Model,
    workloads: FxHashMap<&'a str, WorkloadId>,
}

impl<'a> Directory<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, workloads: model.workloads.entries().map(|(id, row)| (row.name.as_str(), id)).collect() }
    }

    pub fn host(&self, name: &str) -> Result<HostId, Fault> {
        self.model.host_id(name).ok_or_else(|| Fault::new("unknown", format!("the cluster has no host {name}")))
    }

    pub fn partition(&self, workload: &str, name: &str) -> Result<PartitionId, Fault> {
        let find = |&workload| self.numbered(workload, name).or_else(|| self.model.partition_id(workload, name));
        let unknown = || Fault::new("unknown", format!("the cluster has no partition {workload}/{name}"));
        self.workloads.get(workload).and_then(find).ok_or_else(unknown)
    }

    /// Most partitions are named for their place, which saves a search.
    fn numbered(&self, workload: WorkloadId, name: &str) -> Option<PartitionId> {
        let mut partitions = self.model.workloads[workload].partitions();
        let first = partitions.next()?;
        let last = partitions.next_back().unwrap_or(first);
        let guess = PartitionId::new(first.index().saturating_add(name.parse().ok()?).min(last.index()));
        (self.model.partition_names[guess] == name).then_some(guess)
    }
}
