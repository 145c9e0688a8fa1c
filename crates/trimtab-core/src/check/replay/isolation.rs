//! A replica arrives only on a host that held no other owner's when the wave began, and gets none during it.

use super::Guard;
use super::wave::Wave;
use crate::check::Fault;
use crate::check::owners::{Owners, owner_title};
use crate::model::{Layout, Model};

pub(super) struct Isolation<'a> {
    model: &'a Model,
    owners: Owners,
}

impl<'a> Isolation<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        Self { model, owners: Owners::new(model, start) }
    }
}

impl Guard for Isolation<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        let model = self.model;
        wave.check_each(|change| {
            let Some(host) = change.arrival() else { return Ok(()) };
            let owner = model.workload_of(change.partition).owner;
            if let Some(other) = self.owners.of(host).find(|&other| other != owner) {
                let (title, name) = (model.title(change.partition), &model.hosts[host].name);
                let message = format!("{title} arrives on host {name}, which runs {}", owner_title(model, other));
                return Err(Fault::new("isolation", message));
            }
            if change.made().is_some() {
                self.owners.add(host, owner);
            }
            Ok(())
        })?;
        for change in &wave.changes {
            if let Some(old) = change.removed() {
                self.owners.remove(old.host, model.workload_of(change.partition).owner);
            }
        }
        Ok(())
    }
}
