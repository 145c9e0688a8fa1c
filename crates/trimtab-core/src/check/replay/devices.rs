//! A replica arrives only on devices that are active, and fits beside everything that was on them when the wave began.

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::order::{Constraints, Counter};
use crate::measures::device_load;
use crate::model::{Amount, Held, Layout, Model, SlotId, Table};
use crate::text::counted;
use crate::{DeviceState, Fault, Quantity};

/// Each step names as many devices as its replica needs, and none that is closed.
pub(super) struct NamedDevices<'a>(pub &'a Model);

impl Guard for NamedDevices<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        let model = self.0;
        wave.check_each(|change| {
            let (old, new) = match change.action {
                Action::Add { new } | Action::Move { new, .. } => (None, new),
                Action::MoveWithin { old, new } => (Some(old), new),
                Action::Resize { old } => (Some(old), old),
                Action::Activate { old } => (None, old),
                Action::Drop { .. } | Action::Lead => return Ok(()),
            };
            let (host, title) = (&model.hosts[new.host], || model.partition_name(change.partition));
            let (size, wanted) = (model.partitions[change.partition].size, model.workload_of(change.partition).devices);
            ensure!(
                !model.needs_devices(new.host, size) || new.devices.len() == wanted,
                "device",
                "{} needs {} of host {}, and has {}",
                title(),
                counted(wanted, "device"),
                host.name,
                new.devices.len()
            );
            for device in new.devices.iter().filter(|&device| old.is_none_or(|old| !old.devices.contains(device))) {
                let (name, state) = (&host.devices[device].name, host.devices[device].state);
                ensure!(
                    state == DeviceState::Active,
                    "state",
                    "{} arrives on device {name} of host {}, which is {}",
                    title(),
                    host.name,
                    state.as_str()
                );
            }
            Ok(())
        })
    }
}

pub(super) struct DeviceRoom<'a> {
    model: &'a Model,
    load: Table<SlotId, Amount>,
}

impl<'a> DeviceRoom<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        Self { model, load: device_load(model, start) }
    }

    /// By how much the steps of one partition change each slot, given the first of them.
    fn flows(&self, wave: &Wave, first: &Change) -> Vec<(SlotId, Amount)> {
        let (model, mut flows) = (self.model, Vec::<(SlotId, Amount)>::new());
        for (list, sign) in [(wave.before(first.partition), -1), (wave.after(first.partition), 1)] {
            for (slot, amount) in list.iter().flat_map(|it: &Held| model.shares(it.host, it.devices, it.size)) {
                match flows.iter_mut().find(|(known, _)| *known == slot) {
                    Some((_, flow)) => *flow += sign * amount,
                    None => flows.push((slot, sign * amount)),
                }
            }
        }
        let is_kept =
            |slot: SlotId| first.moved().is_some() && model.transient.contains(&model.devices.slots[slot].resource);
        flows.retain(|&(slot, flow)| flow > 0 || (flow < 0 && !is_kept(slot)));
        flows
    }

    fn room(&self, slot: SlotId) -> Amount {
        self.model.devices.slots[slot].limit - self.load[slot]
    }
}

impl Guard for DeviceRoom<'_> {
    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        let (model, mut freed) = (self.model, Vec::new());
        for first in wave.first_changes().take_while(|_| model.has_devices()) {
            for (slot, flow) in self.flows(wave, first) {
                if flow < 0 {
                    freed.push((first.at, slot, -flow));
                    continue;
                }
                first.at.blame(|| {
                    ensure!(
                        flow <= self.room(slot),
                        "capacity",
                        "{} needs {} of {} on device {} of host {}, which has {} free during this wave",
                        model.partition_name(first.partition),
                        Quantity(flow).rounded(),
                        model.resources[model.devices.slots[slot].resource],
                        model.device_of(slot).name,
                        model.hosts[model.devices.slots[slot].host].name,
                        Quantity(self.room(slot).max(0)).rounded(),
                    );
                    Ok(())
                })?;
                self.load[slot] += flow;
                order.take(Counter::Device(slot), first.at, flow);
            }
        }
        for (step, slot, amount) in freed {
            order.free(Counter::Device(slot), step, amount, self.room(slot));
            self.load[slot] -= amount;
        }
        Ok(())
    }
}
