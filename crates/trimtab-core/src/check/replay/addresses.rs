//! A replica that needs an address arrives with one that was free when the wave began.

use rustc_hash::FxHashSet;

use super::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::Fault;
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
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        let model = self.model;
        wave.check_each(|change| {
            let (Action::Add { new: held } | Action::Move { new: held, .. } | Action::Activate { old: held }) =
                change.action
            else {
                return Ok(());
            };
            let (host, title) = (&model.hosts[held.host], || model.title(change.partition));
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
            }
            Ok(())
        })?;
        for freed in wave.changes.iter().filter_map(Change::removed).filter_map(address) {
            self.taken.remove(&freed);
        }
        Ok(())
    }
}

fn address(held: Held) -> Option<(HostId, u32)> {
    Some((held.host, held.address?))
}
