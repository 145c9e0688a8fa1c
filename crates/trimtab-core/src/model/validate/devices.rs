//! Devices, and the replicas that are said to lie on them.

use itertools::Itertools;

use super::{Path, Validator};
use crate::{Device, Host, Quantity, Replica, Workload};

impl<'a> Validator<'a> {
    pub(super) fn devices(&mut self, path: Path<'a>, host: &'a Host) {
        let list = path.key("devices");
        if host.devices.len() > Device::MAX_PER_HOST {
            let message = format_args!("this is past the limit of {} devices on a host", Device::MAX_PER_HOST);
            return self.report.refuse(list, message, "list disks that are pooled as one device");
        }
        self.report.distinct(list, "name", host.devices.iter().map(|device| &device.name));
        for (index, device) in host.devices.iter().enumerate() {
            self.device(list.entry(index, &device.name), device);
        }
        for (resource, plain) in host.capacity.iter().filter(|(resource, _)| host.has_on_devices(resource)) {
            let sum = Quantity(host.devices.iter().filter_map(|it| it.capacity.get(resource)).map(|it| it.0).sum());
            if plain != sum {
                let message = format_args!(
                    "the host has {} of {resource}, and its devices have {}",
                    plain.rounded(),
                    sum.rounded()
                );
                self.report.refuse(path.key("capacity").key(resource), message, "leave the host's out");
            }
        }
        for resource in host.overhead.names().filter(|resource| host.has_on_devices(resource)) {
            let message = format_args!("this host has its {resource} on devices");
            self.report.refuse(path.key("overhead").key(resource), message, "give the overhead to its device");
        }
    }

    fn device(&mut self, path: Path<'a>, device: &'a Device) {
        if device.capacity.is_empty() {
            let remedy = "give it one, as in {disk: 2Ti}; to amend an earlier file's device, spell its name alike";
            self.report.refuse(path, format_args!("the device `{}` has no `capacity`", device.name), remedy);
        }
        for resource in device.capacity.names() {
            self.report.not_empty(path.key("capacity"), "resource", resource);
            if matches!(resource.as_str(), "replicas" | "leaders") {
                let message = format_args!("{resource} are counted by host, not by device");
                self.report.refuse(path.key("capacity").key(resource), message, "move it to the host's `capacity`");
            }
        }
        for resource in device.overhead.names().filter(|resource| device.capacity.get(resource).is_none()) {
            let message = format_args!("this device has no {resource}");
            self.report.refuse(path.key("overhead").key(resource), message, "list it in the device's `capacity`");
        }
    }

    pub(super) fn devices_of_workload(&mut self, path: Path<'a>, workload: &'a Workload) {
        self.report.not_zero(
            path.key("devices"),
            Some(workload.devices),
            "a replica that uses nothing of a device takes none",
        );
        let extras = workload.overrides.values().map(|own| &own.leader_resources).chain([&workload.leader_resources]);
        if let Some(resource) = extras.flat_map(|it| it.names()).find(|it| self.device_resources.contains(it.as_str()))
        {
            let message = format_args!("a leader can't use more {resource}, since hosts have that on devices");
            self.report.refuse(path.key("leader_resources"), message, "give every replica the amount, in `resources`");
        }
    }

    pub(super) fn devices_of_replica(
        &mut self,
        path: Path<'a>,
        (workload, partition): (&Workload, &str),
        host: &Host,
        replica: &'a Replica,
    ) {
        let names = || host.devices.iter().map(|device| device.name.as_str());
        if let Some(unknown) = replica.devices.iter().find(|name| !names().contains(&name.as_str())) {
            let remedy = format!("list it under the `devices` of the host `{}`", host.name);
            return self.report.unknown(path, "device", unknown, names(), &remedy);
        }
        let amount = |resource| match &replica.resources {
            Some(own) => own.get(resource),
            None => workload
                .overrides
                .get(partition)
                .and_then(|own| own.resources.get(resource))
                .or(workload.resources.get(resource)),
        };
        let used = host.devices.iter().flat_map(|it| it.capacity.names()).find(|it| amount(it) > Some(Quantity::ZERO));
        let (named, wanted) = (replica.devices.len(), workload.devices as usize);
        if !replica.devices.iter().all_unique() {
            self.report.refuse(path, "this names a device twice", "list it once");
        } else if let Some(resource) = used.filter(|_| named == 0 && host.devices.len() != wanted) {
            let message =
                format_args!("the host `{}` has its {resource} on devices, and this replica names none", host.name);
            let key = if wanted == 1 { "device: NAME" } else { "devices: [NAME, ...]" };
            self.report.refuse(path, message, format_args!("write {{host: {}, {key}}}", host.name));
        } else if named > 0 && named != wanted && replica.resources.is_none() {
            let named = crate::text::counted(named, "device");
            let message = format_args!("this replica is on {named}, and its workload has `devices: {wanted}`");
            self.report.refuse(
                path,
                message,
                "correct one of the two; a replica of another size lists its own `resources`",
            );
        }
    }
}
