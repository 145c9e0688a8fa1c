//! How full each host is.

use crate::measures::{Load, add, balance, lists_of, size_of, spares};
use crate::model::{Amount, HostId, Id, Model, ONE, SlotId, Table};
use crate::{Assignment, DeviceState, Name, Planner, Quantity, ReplicaState};

/// How full one host is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HostUtilization {
    /// The host.
    pub host: Name,
    /// Every resource of the cluster, in the same order for every host: `replicas`, `leaders`, then the rest by name.
    pub resources: Vec<ResourceUtilization>,
    /// Every resource of each of its devices, in order of name.
    pub devices: Vec<DeviceUtilization>,
}

/// How much of one resource a device uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceUtilization {
    /// The device.
    pub device: Name,
    /// Its own state.
    pub state: DeviceState,
    /// The resource.
    pub resource: Name,
    /// What its replicas use.
    pub used: Quantity,
    /// What it has.
    pub capacity: Quantity,
}

/// How much of one resource a host uses.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResourceUtilization {
    /// The resource.
    pub resource: Name,
    /// What its replicas use.
    pub used: Quantity,
    /// What the host has; `None` if it has no limit.
    pub capacity: Option<Quantity>,
    /// Whether it uses more than `max_utilization` allows of that.
    pub over_limit: bool,
    /// What it would use at the mean utilisation; `None` if balance doesn't look at this resource on this host.
    pub fair_share: Option<f64>,
    /// Its relative distance from the mean, as a plan's summary counts it; 0 where balance doesn't look.
    pub imbalance: f64,
    /// Its utilisation ÷ the mean; `None` if balance doesn't look at this resource on this host.
    pub share_of_mean: Option<f64>,
    /// Whether balance has nothing to mend here: it is near enough to the mean, or not looked at.
    pub within_tolerance: bool,
}

impl Planner {
    /// How full each host is under an assignment, such as today's or a plan's, in order of name.
    ///
    /// Only this cluster's hosts and partitions are counted. The spares are today's.
    pub fn utilization(&self, assignment: &Assignment) -> Vec<HostUtilization> {
        let model = self.model();
        let load = load_of(model, assignment);
        let mut hosts: Vec<_> = model.hosts.ids().map(|host| unbalanced(model, host, &load[host])).collect();
        for (resource, shares) in balance::shares(model, &load, &spares(model, self.layout())) {
            for share in shares {
                let entry = &mut hosts[share.host.index()].resources[resource];
                entry.share_of_mean = Some(share.of_mean());
                entry.fair_share = Some(share.due / ONE as f64);
                entry.imbalance = share.imbalance();
                entry.within_tolerance = entry.imbalance <= model.policy.tolerance;
            }
        }
        for ((id, slot), &used) in model.devices.slots.entries().zip(device_load_of(model, assignment).iter()) {
            hosts[slot.host.index()].devices.push(DeviceUtilization {
                device: model.device_of(id).name.clone(),
                state: slot.state,
                resource: model.resources[slot.resource].clone(),
                used: Quantity(used),
                capacity: Quantity(slot.capacity),
            });
        }
        hosts
    }
}

fn unbalanced(model: &Model, id: HostId, used: &[Amount]) -> HostUtilization {
    let host = &model.hosts[id];
    let entry = |(index, resource): (usize, &Name)| ResourceUtilization {
        resource: resource.clone(),
        used: Quantity(used[index]),
        capacity: host.capacity_of(resource).or((!model.policy.is_unlimited(resource)).then_some(Quantity::ZERO)),
        over_limit: used[index] > model.limit[id][index],
        fair_share: None,
        imbalance: 0.0,
        share_of_mean: None,
        within_tolerance: true,
    };
    HostUtilization {
        host: host.name.clone(),
        resources: model.resources.iter().enumerate().map(entry).collect(),
        devices: Vec::new(),
    }
}

fn device_load_of(model: &Model, assignment: &Assignment) -> Table<SlotId, Amount> {
    let mut load = Table::filled(model.devices.slots.len(), 0);
    for (partition, replicas) in lists_of(model, assignment).take_while(|_| model.has_devices()) {
        for (replica, host) in replicas.iter().filter_map(|it| Some((it, model.host_id(&it.host)?))) {
            let usual = || model.sizes[model.partitions[partition].size].to_vec();
            let size = replica.resources.as_ref().map_or_else(usual, |own| size_of(model, own));
            let named = model.device_set(host, &replica.devices).ok().filter(|devices| !devices.is_empty());
            let devices = named.unwrap_or_else(|| (0..model.hosts[host].devices.len()).collect());
            for (slot, resource) in devices.iter().flat_map(|device| model.slots_of(host, device)) {
                load[slot] += size[resource] / devices.len() as Amount;
            }
        }
    }
    load
}

fn load_of(model: &Model, assignment: &Assignment) -> Load {
    let mut load = Load::filled(model.hosts.len(), model.resources.len(), 0);
    for (partition, replicas) in lists_of(model, assignment) {
        let mut extra = model.partitions[partition].leader;
        for replica in replicas {
            let leads = extra.take_if(|_| replica.state == ReplicaState::Active);
            let Some(host) = model.host_id(&replica.host) else { continue };
            match &replica.resources {
                Some(own) => add(&mut load[host], &size_of(model, own)),
                None => add(&mut load[host], &model.sizes[model.partitions[partition].size]),
            }
            if let Some(extra) = leads {
                add(&mut load[host], &model.sizes[extra]);
            }
        }
    }
    load
}
