//! `capacity`: no host and no device uses more than it may.

use crate::check::breaches::{Aspect, Breaches, Subject};
use crate::measures::{device_load, load};
use crate::model::{DeviceSet, Layout, Model};
use crate::{Cause, HostState, Quantity};

pub(super) fn judge(model: &Model, layout: &Layout, breaches: &mut Breaches) {
    let load = load(model, layout);
    for (id, host) in model.hosts.entries().filter(|(_, host)| host.state != HostState::Down) {
        // A host's sum over its devices can be too much only if one of them is.
        for (index, resource) in
            model.resources.iter().enumerate().filter(|it| !model.device_resources(id).contains(&it.0))
        {
            let (used, limit) = (load[id][index], model.limit[id][index]);
            breaches.report(("capacity", Subject::Host(id), Aspect::Resource(index)), used - limit, || {
                Cause::OverCapacity {
                    host: host.name.clone(),
                    device: None,
                    resource: resource.clone(),
                    used: Quantity(used),
                    limit: Quantity(limit),
                }
            });
        }
    }
    for ((id, slot), &used) in model.devices.slots.entries().zip(device_load(model, layout).iter()) {
        let is_lost = model.state_on(slot.host, DeviceSet::only(slot.device)) == HostState::Down;
        let site = ("capacity", Subject::Host(slot.host), Aspect::Device(slot.device, slot.resource));
        breaches.report(site, if is_lost { 0 } else { used - slot.limit }, || Cause::OverCapacity {
            host: model.host_name(slot.host),
            device: Some(model.device_of(id).name.clone()),
            resource: model.resources[slot.resource].clone(),
            used: Quantity(used),
            limit: Quantity(slot.limit),
        });
    }
}
