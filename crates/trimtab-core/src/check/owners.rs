//! Whose replicas each host holds, in any state.

use smallvec::SmallVec;

use crate::model::{HostId, Layout, Model, Owner, Table};

pub(super) struct Owners(Table<HostId, SmallVec<[(Owner, u32); 1]>>);

impl Owners {
    pub fn new(model: &Model, layout: &Layout) -> Self {
        let mut owners = Self(Table::filled(model.hosts.len(), SmallVec::new()));
        for partition in model.partitions.ids() {
            layout.of(partition).iter().for_each(|held| owners.add(held.host, model.workload_of(partition).owner));
        }
        owners
    }

    pub fn of(&self, host: HostId) -> impl Iterator<Item = Owner> {
        self.0[host].iter().map(|&(owner, _)| owner)
    }

    pub fn add(&mut self, host: HostId, owner: Owner) {
        match self.0[host].iter_mut().find(|entry| entry.0 == owner) {
            Some((_, replicas)) => *replicas += 1,
            None => self.0[host].push((owner, 1)),
        }
    }

    pub fn remove(&mut self, host: HostId, owner: Owner) {
        self.0[host].retain(|(other, replicas)| {
            *replicas -= u32::from(*other == owner);
            *replicas > 0
        });
    }
}
