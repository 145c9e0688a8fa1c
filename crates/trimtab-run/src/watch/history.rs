//! What has happened to a cluster between looks, whoever did it. Two watchers thus share a budget and a cooldown.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::time::Duration;

use trimtab_core::{Cluster, HostState, Name};

use crate::work::is_lost;
use crate::{Change, Observation, Partition};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A sign that a cluster is being restarted, or is otherwise not at rest.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Disturbance {
    /// The watch has just begun, or a look has failed.
    Unseen,
    /// The system could not be claimed, most often since another run has it. The driver says why.
    Busy(String),
    /// A host is away, or has come or gone.
    Host(Name),
    /// A partition has a replica that is behind.
    Lagging(Partition),
    /// A partition is being moved.
    Moving(Partition),
    /// A partition has failed over, restarted or moved.
    Changed(Partition),
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unseen => f.write_str("the cluster has not been watched for as long as --settle"),
            Self::Busy(sentence) => f.write_str(sentence),
            Self::Host(host) => write!(f, "host {host} has stopped or started"),
            Self::Lagging(partition) => write!(f, "{partition} was under-replicated"),
            Self::Moving(partition) => write!(f, "{partition} was being moved"),
            Self::Changed(partition) => write!(f, "{partition} has changed its leader or its hosts"),
        }
    }
}

#[derive(Default)]
pub(super) struct History {
    /// The last look. A partition that was being moved then is as it was before that.
    previous: Option<Observation>,
    /// When each partition was last seen to have been copied.
    moved: BTreeMap<Partition, Duration>,
    /// The bytes copied, the oldest first.
    copies: VecDeque<(Duration, u64)>,
    /// The bytes that were charged for a run of this watcher's own, which the next look must not charge again.
    prepaid: u64,
}

impl History {
    /// Takes in one look, and tells whether it shows the cluster at rest.
    pub fn record(&mut self, mut observation: Observation, cluster: &Cluster, now: Duration) -> Option<Disturbance> {
        let mut disturbance = unrest(&observation, cluster);
        let Some(previous) = self.previous.take() else {
            self.previous = Some(observation);
            return disturbance.or(Some(Disturbance::Unseen));
        };
        let host = previous.hosts.symmetric_difference(&observation.hosts).next();
        disturbance = disturbance.or(host.cloned().map(Disturbance::Host));
        let gone = previous.partitions.keys().filter(|partition| !observation.partitions.contains_key(partition));
        let (mut bytes, renamed) = (0, BTreeSet::from_iter(gone.map(|partition| &partition.workload)));
        for (partition, observed) in &mut observation.partitions {
            let Some(earlier) = previous.partitions.get(partition) else {
                // Where a move makes a partition anew under another name, as it does a pod.
                self.moved.extend(renamed.contains(&partition.workload).then(|| (partition.clone(), now)));
                continue;
            };
            if observed.target.is_some() {
                observed.clone_from(earlier);
            } else if earlier.epoch != observed.epoch || earlier.places != observed.places {
                let (before, after, size) =
                    (earlier.places.clone(), observed.places.clone(), observed.size.unwrap_or(0));
                let change = Change { partition: partition.clone(), before, after, size };
                self.moved.extend(change.copies().next().map(|_| (partition.clone(), now)));
                bytes = change.bytes().saturating_add(bytes);
                disturbance.get_or_insert(Disturbance::Changed(change.partition));
            }
        }
        self.copies.push_back((now, bytes.saturating_sub(std::mem::take(&mut self.prepaid))));
        self.copies.retain(|&(time, bytes)| bytes > 0 && now - time < DAY);
        self.moved.retain(|partition, _| observation.partitions.contains_key(partition));
        self.previous = Some(observation);
        disturbance
    }

    /// Charges a run of this watcher's own, with the copies that it has cancelled.
    pub fn charge(&mut self, bytes: u64, now: Duration) {
        self.copies.push_back((now, bytes));
        self.prepaid += bytes;
    }

    /// The bytes that were copied in the last 24 hours.
    pub fn bytes_copied(&self) -> u64 {
        self.copies.iter().map(|&(_, bytes)| bytes).fold(0, u64::saturating_add)
    }

    /// Pins the partitions that were copied less than `cooldown` ago.
    pub fn pin_moved(&self, cluster: &mut Cluster, cooldown: Duration, now: Duration) {
        for workload in &mut cluster.workloads {
            let from_first = self.moved.range(Partition::new(workload.name.clone(), "")..);
            for (partition, &time) in from_first.take_while(|(partition, _)| partition.workload == workload.name) {
                if now - time < cooldown && !cluster.assignment.get(&workload.name, &partition.name).is_empty() {
                    workload.overrides.entry(partition.name.clone()).or_default().pinned = Some(true);
                }
            }
        }
    }
}

/// What one look alone shows.
fn unrest(observation: &Observation, cluster: &Cluster) -> Option<Disturbance> {
    let is_lost = is_lost(cluster);
    let offline = cluster.hosts.iter().find(|host| host.state == HostState::Offline);
    let moving = || observation.partitions.iter().find(|(_, observed)| observed.target.is_some());
    let lagging = || cluster.assignment.iter().find(|(.., all)| all.iter().any(|it| it.lagging && !is_lost(it)));
    (offline.map(|host| Disturbance::Host(host.name.clone())))
        .or_else(|| moving().map(|(partition, _)| Disturbance::Moving(partition.clone())))
        .or_else(|| {
            lagging().map(|(workload, name, _)| Disturbance::Lagging(Partition::new(workload.clone(), name.clone())))
        })
}
