use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::{Name, Resources};

/// Where each replica is: a list for each partition of each workload.
///
/// It iterates by workload name, then by partition, with `2` before `10`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Assignment(BTreeMap<Name, BTreeMap<PartitionKey, Vec<Replica>>>);

impl Assignment {
    /// A partition's replicas; none if it isn't listed.
    pub fn get(&self, workload: &str, partition: &str) -> &[Replica] {
        let listed = self.0.get(workload).and_then(|partitions| partitions.get(&PartitionKey(partition.into())));
        listed.map_or(&[], Vec::as_slice)
    }

    /// Replaces a partition's replicas.
    pub fn set<R: Into<Replica>>(
        &mut self,
        workload: impl Into<Name>,
        partition: impl Into<Name>,
        replicas: impl IntoIterator<Item = R>,
    ) {
        let replicas = replicas.into_iter().map(Into::into).collect();
        self.0.entry(workload.into()).or_default().insert(PartitionKey(partition.into()), replicas);
    }

    /// Replaces all that is listed for a workload.
    pub fn set_workload(
        &mut self,
        workload: impl Into<Name>,
        partitions: impl IntoIterator<Item = (Name, Vec<Replica>)>,
    ) {
        let partitions = partitions.into_iter().map(|(name, replicas)| (PartitionKey(name), replicas));
        self.0.insert(workload.into(), partitions.collect());
    }

    /// Stops listing a workload.
    pub fn remove_workload(&mut self, workload: &str) {
        self.0.remove(workload);
    }

    /// Takes every workload that `other` lists from it, whole.
    pub fn merge(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// The workloads that are listed.
    pub fn workloads(&self) -> impl Iterator<Item = &Name> {
        self.0.keys()
    }

    /// A workload's listed partitions, with their replicas.
    pub fn partitions<'a>(&'a self, workload: &str) -> impl Iterator<Item = (&'a Name, &'a [Replica])> + use<'a> {
        self.0.get(workload).into_iter().flatten().map(|(key, replicas)| (&key.0, replicas.as_slice()))
    }

    pub(crate) fn replicas_mut(&mut self) -> impl Iterator<Item = &mut Replica> {
        self.0.values_mut().flat_map(BTreeMap::values_mut).flatten()
    }

    /// Every listed workload and partition, with its replicas.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name, &[Replica])> {
        self.0.iter().flat_map(|(workload, partitions)| {
            partitions.iter().map(move |(key, replicas)| (workload, &key.0, replicas.as_slice()))
        })
    }
}

/// Shorter names first, which puts numbers in their natural order.
pub(crate) fn partition_order(left: &str, right: &str) -> Ordering {
    (left.len(), left).cmp(&(right.len(), right))
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct PartitionKey(Name);

impl Ord for PartitionKey {
    fn cmp(&self, other: &Self) -> Ordering {
        partition_order(&self.0, &other.0)
    }
}

impl PartialOrd for PartitionKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// One copy of a partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Replica {
    /// Where it is.
    pub host: Name,
    /// The devices of that host that it lies on.
    pub devices: Vec<Name>,
    /// Whether it serves.
    pub state: ReplicaState,
    /// Active but behind: it holds its place, yet can't lead or be copied from.
    pub lagging: bool,
    /// The address of its host that it holds.
    pub address: Option<Name>,
    /// All that it uses today, if that differs from its workload's resources.
    pub resources: Option<Resources>,
}

impl Replica {
    /// An active replica on a host.
    pub fn on(host: impl Into<Name>) -> Self {
        let (devices, state, lagging, address, resources) = Default::default();
        Self { host: host.into(), devices, state, lagging, address, resources }
    }

    /// The replica on one more device of its host.
    #[must_use]
    pub fn with_device(mut self, device: impl Into<Name>) -> Self {
        self.devices.push(device.into());
        self
    }
}

impl<N: Into<Name>> From<N> for Replica {
    fn from(host: N) -> Self {
        Self::on(host)
    }
}

/// Whether a replica serves. One that doesn't still holds its room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReplicaState {
    /// It serves.
    #[default]
    Active,
    /// Room set aside by an earlier attempt. It holds no data.
    Reserved,
    /// A stopped copy. It holds data.
    Inactive,
}

impl ReplicaState {
    /// Every state.
    pub const ALL: &[Self] = &[Self::Active, Self::Reserved, Self::Inactive];

    /// The word for it in a cluster file.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Reserved => "reserved",
            Self::Inactive => "inactive",
        }
    }
}
