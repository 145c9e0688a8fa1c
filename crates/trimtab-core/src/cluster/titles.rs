//! What people call workloads. A VM is `qemu/100` to its system, and `db1` to its owner.

use rustc_hash::FxHashMap;

use crate::{Cluster, Name, Workload};

impl Workload {
    /// Its annotation `name`, if that differs from its name.
    pub fn familiar_name(&self) -> Option<&str> {
        self.annotations.get("name").map(String::as_str).filter(|name| !name.is_empty() && self.name != *name)
    }

    /// Whether a text is its familiar name, or its title with that name.
    pub fn is_familiar_as(&self, typed: &str) -> bool {
        self.familiar_name().is_some_and(|name| name == typed || self.title() == typed)
    }

    /// Its name for messages: `db1 (qemu/100)`, or just `orders`.
    pub fn title(&self) -> Name {
        self.familiar_name().map_or_else(|| self.name.clone(), |name| format!("{name} ({})", self.name).into())
    }
}

impl Cluster {
    /// The workloads that a user may mean: the one of that name, or else all with that familiar name or title.
    pub fn workloads_called(&self, typed: &str) -> Vec<&Workload> {
        if let Some(exact) = self.workloads.iter().find(|workload| workload.name == typed) {
            return vec![exact];
        }
        self.workloads.iter().filter(|workload| workload.is_familiar_as(typed)).collect()
    }
}

/// The titles of a cluster's workloads, for showing what names them: steps, and unplaced partitions.
#[derive(Clone, Debug, Default)]
pub struct Titles(FxHashMap<Name, (Name, u64)>);

impl Titles {
    /// Those of a cluster. With the default, every workload goes by its name.
    pub fn of(cluster: &Cluster) -> Self {
        let familiar = cluster.workloads.iter().filter(|workload| workload.familiar_name().is_some());
        Self(familiar.map(|it| (it.name.clone(), (it.title(), it.partitions.count()))).collect())
    }

    /// `orders/3`, or `db1 (qemu/100)` for the only partition of a workload with a familiar name.
    pub fn partition(&self, workload: &str, partition: &str) -> String {
        match self.0.get(workload) {
            Some((title, partitions)) => partition_title(title, *partitions == 1, partition),
            None => partition_title(workload, false, partition),
        }
    }
}

pub(crate) fn partition_title(workload: &str, stands_alone: bool, partition: &str) -> String {
    if stands_alone { workload.into() } else { format!("{workload}/{partition}") }
}
