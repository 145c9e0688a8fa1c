//! A replica that needs an address arrives with one that was free when the wave began.

use rustc_hash::FxHashSet;

use super::guard::Guard;
use super::wave::{Action, Wave};
use crate::Fault;
use crate::check::order::{Constraints, Counter, Leaving};
use crate::model::{Held, HostId, Layout, Model};

pub(super) struct Addresses<'a> {
    model: &'a Model,
    taken: FxHashSet<(HostId, u32)>,
}

impl<'a> Addresses<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        let replicas = model.partitions.ids().flat_map(|partition| start.of(partition));
        Self { model, taken: replicas.copied().filter_map(address).collect() }
    }
}

impl Guard for Addresses<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        if let Some(index) = leaving.address {
            let is_free = !self.taken.contains(&(leaving.host, index));
            order.free_on_departure(Counter::Address(leaving.host, index), leaving, 1, is_free.into());
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        let model = self.model;
        wave.check_each(|change| {
            let (Action::Add { new: held } | Action::Move { new: held, .. } | Action::Activate { old: held }) =
                change.action
            else {
                return Ok(());
            };
            let (host, title) = (&model.hosts[held.host], || model.partition_name(change.partition));
            let is_needed = model.workload_of(change.partition).needs_address;
            ensure!(held.address.is_some() || !is_needed, "address", "{} needs an address on {}", title(), host.name);
            if let Some(wanted @ (_, index)) = change.made().and_then(address) {
                let name = &host.addresses[index as usize];
                ensure!(
                    self.taken.insert(wanted),
                    "address",
                    "{} takes {name}, which is in use on {}",
                    title(),
                    host.name
                );
                order.take(Counter::Address(held.host, index), change.at, 1);
            }
            Ok(())
        })?;
        for change in &wave.changes {
            if let Some(freed @ (host, index)) = change.removed().and_then(address) {
                self.taken.remove(&freed);
                order.free(Counter::Address(host, index), change.at, 1, 0);
            }
        }
        Ok(())
    }
}

fn address(held: Held) -> Option<(HostId, u32)> {
    Some((held.host, held.address?))
}
