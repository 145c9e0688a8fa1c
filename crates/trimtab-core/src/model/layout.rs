use super::{Amount, DeviceSet, HostId, Id, Model, ONE, PartitionId, REPLICAS, SizeId};
use crate::{Assignment, Quantity, Replica, ReplicaState};

/// One replica of an assignment, by id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub host: HostId,
    pub devices: DeviceSet,
    /// Its partition's own id whenever the amounts are equal.
    pub size: SizeId,
    pub state: ReplicaState,
    pub lagging: bool,
    /// An index into its host's addresses.
    pub address: Option<u32>,
}

impl Held {
    pub fn active(host: HostId, size: SizeId) -> Self {
        Self { host, devices: DeviceSet::NONE, size, state: ReplicaState::Active, lagging: false, address: None }
    }

    pub fn is_active(&self) -> bool {
        self.state == ReplicaState::Active
    }

    /// Whether it could lead, or be copied from.
    pub fn is_live(&self, model: &Model) -> bool {
        self.is_active() && !self.lagging && !model.state_of(self).is_away()
    }
}

/// An assignment by id: each partition's replicas, in the order of its list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    starts: Vec<u32>,
    held: Vec<Held>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { starts: vec![0], held: Vec::new() }
    }
}

impl Layout {
    /// Appends the next partition's list.
    pub fn push(&mut self, list: impl IntoIterator<Item = Held>) {
        self.held.extend(list);
        self.starts.push(self.held.len() as u32);
    }

    pub fn of(&self, partition: PartitionId) -> &[Held] {
        &self.held[self.starts[partition.index()] as usize..self.starts[partition.index() + 1] as usize]
    }

    /// The same by name. Partitions with no replica are left out, and workloads never, so that the result replaces
    /// an older assignment whole.
    pub fn named(&self, model: &Model) -> Assignment {
        let mut assignment = Assignment::default();
        for workload in model.workloads.iter() {
            let lists = workload.partitions().filter(|&partition| !self.of(partition).is_empty()).map(|partition| {
                let replicas = self.of(partition).iter().map(|held| named(model, partition, held));
                (model.partition_names[partition].clone(), replicas.collect())
            });
            assignment.set_workload(&workload.name, lists);
        }
        assignment
    }
}

fn named(model: &Model, partition: PartitionId, held: &Held) -> Replica {
    let host = &model.hosts[held.host];
    let own_amounts = || {
        let beyond_itself = |(resource, &amount): (usize, &Amount)| amount - if resource == REPLICAS { ONE } else { 0 };
        let amounts = model.sizes[held.size].iter().enumerate().map(beyond_itself).map(Quantity);
        model.resources.iter().zip(amounts).filter(|&(_, amount)| amount != Quantity::ZERO).collect()
    };
    Replica {
        host: host.name.clone(),
        devices: model.device_names(held.host, held.devices),
        state: held.state,
        lagging: held.lagging,
        address: held.address.map(|index| host.addresses[index as usize].clone()),
        resources: (held.size != model.partitions[partition].size).then(own_amounts),
    }
}
