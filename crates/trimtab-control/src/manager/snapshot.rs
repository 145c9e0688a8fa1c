//! The cluster file that a manager gives out, and what a restore reads back from it.

use rustc_hash::{FxHashMap, FxHashSet};
use trimtab_core::{Cluster, Override, Replica, ReplicaState};

use super::composing::{View, make_plannable};
use super::host::HostName;
use super::state_copy::StateCopy;
use crate::Key;

/// The annotation that names a host's state directory. Only that directory can show that a partition which had no
/// replica at the time has not been made on the host since.
const AGENT: &str = "trimtab/agent";

impl StateCopy {
    /// The cluster file with today's assignment. A copy under way is `reserved`, one that is catching up is `lagging`,
    /// and one that is being dropped is `inactive`. A partition that is yet to be made has an empty list.
    pub fn cluster(&self) -> Cluster {
        self.cluster_in(View::Today)
    }

    /// The same as plans see it, with measured use in place of the declared.
    pub fn measured_cluster(&self) -> Cluster {
        self.cluster_in(View::Measured)
    }

    fn cluster_in(&self, view: View) -> Cluster {
        if let Some(tenant) = &self.tenant {
            return self.view_of(tenant).cluster_in(view);
        }
        let mut cluster = self.compose(view);
        if let Ok((planner, _)) = make_plannable(cluster.clone())
            && !self.hosts.is_empty()
        {
            cluster.hosts.clone_from(&planner.cluster().hosts);
            // A snapshot of today may be applied again, and must then change nothing.
            if view != View::Today {
                cluster.policy.optional_labels.clone_from(&planner.cluster().policy.optional_labels);
            }
        }
        if view == View::Today {
            self.record_new_partitions(&mut cluster);
        }
        cluster
    }

    fn record_new_partitions(&self, cluster: &mut Cluster) {
        let new = self.partitions.iter().filter(|(_, partition)| partition.desired.keeps_data() && !partition.has_data);
        for (key, _) in new.clone() {
            let listed = cluster.assignment.get(key.workload(), key.partition()).to_vec();
            cluster.assignment.set(key.workload(), key.partition(), listed);
        }
        for host in cluster.hosts.iter_mut().filter(|_| !self.is_view && new.clone().next().is_some()) {
            let record = self.hosts.get(host.name.as_str()).map(|host| &host.record);
            let is_recovering = new.clone().next().is_some_and(|(_, partition)| partition.is_recovering());
            let identity = record.and_then(|record| {
                let restored = record.snapshot_identity.filter(|_| is_recovering);
                restored.or(record.session.map(|session| session.identity))
            });
            host.annotations.extend(identity.map(|identity| (AGENT.into(), format!("{identity:x}"))));
        }
    }
}

/// What a snapshot says was observed, besides where replicas are. It is no part of what is applied.
#[derive(Clone, Debug, Default)]
pub(super) struct Observed {
    pub identities: FxHashMap<HostName, u64>,
    /// The partitions that had never had data. `None` is all: no host had joined.
    new: Option<FxHashSet<Key>>,
}

impl Observed {
    pub fn take_from(cluster: &mut Cluster) -> Self {
        let mut identities = FxHashMap::default();
        for host in &mut cluster.hosts {
            let identity = host.annotations.remove(AGENT).and_then(|text| u64::from_str_radix(&text, 16).ok());
            identities.extend(identity.map(|identity| (host.name.as_str().into(), identity)));
        }
        let is_unmade = |replicas: &[Replica]| replicas.iter().all(|replica| replica.state == ReplicaState::Reserved);
        let new = cluster.assignment.iter().filter(|(.., replicas)| is_unmade(replicas));
        let mut new: FxHashSet<_> = new.map(|(workload, partition, _)| Key::new(workload, partition)).collect();
        let mut has_lost = false;
        for workload in &mut cluster.workloads {
            workload.overrides.retain(|partition, own| {
                let is_lost = std::mem::take(&mut own.lost);
                if is_lost {
                    new.remove(&Key::new(&workload.name, partition));
                }
                has_lost |= is_lost;
                !is_lost || *own != Override::default()
            });
        }
        let is_blank = cluster.hosts.is_empty() && cluster.assignment.iter().next().is_none() && !has_lost;
        Self { identities, new: (!is_blank).then_some(new) }
    }

    /// Whether it is of a cluster that had no hosts, or is no snapshot at all.
    pub fn is_blank(&self) -> bool {
        self.new.is_none()
    }

    /// A partition that a snapshot says nothing of may have been lost.
    pub fn is_new(&self, key: &Key) -> bool {
        self.new.as_ref().is_none_or(|new| new.contains(key))
    }
}
