//! A replica arrives only on a host that held no other owner's when the wave began, and gets none during it.

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::wave::Wave;
use crate::Fault;
use crate::check::order::{Constraints, Leaving, Source};
use crate::check::owners::Owners;
use crate::model::{HostId, Layout, Model, Owner};

pub(super) struct Isolation<'a> {
    model: &'a Model,
    owners: Owners,
    /// Whether any workload keeps hosts from others.
    matters: bool,
    /// What has taken a replica off each host, and whose replica that was.
    left: FxHashMap<HostId, Vec<(Source, Owner)>>,
}

impl<'a> Isolation<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        let matters = model.workloads.iter().any(|workload| workload.owner != Owner::Shared);
        Self { model, owners: Owners::new(model, start), matters, left: FxHashMap::default() }
    }
}

impl Guard for Isolation<'_> {
    fn departure(&mut self, leaving: &Leaving, _: &mut Constraints) {
        let owner = leaving.workload.map_or(Owner::Shared, |workload| self.model.workloads[workload].owner);
        self.left.entry(leaving.host).or_default().push((Source::Departure(leaving.index), owner));
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        let model = self.model;
        wave.check_each(|change| {
            let Some(host) = change.arrival() else { return Ok(()) };
            let owner = model.workload_of(change.partition).owner;
            if let Some(other) = self.owners.of(host).find(|&other| other != owner) {
                let (title, name) = (model.partition_name(change.partition), &model.hosts[host].name);
                let message = format!("{title} arrives on host {name}, which runs {}", model.owner_name(other));
                return Err(Fault::new("isolation", message));
            }
            for &(source, _) in self.left.get(&host).into_iter().flatten().filter(|&&(_, other)| other != owner) {
                order.wait(change.at, source, "isolation");
            }
            if change.made().is_some() {
                self.owners.add(host, owner);
            }
            Ok(())
        })?;
        for change in &wave.changes {
            if let Some(old) = change.removed() {
                let owner = model.workload_of(change.partition).owner;
                self.owners.remove(old.host, owner);
                if self.matters && order.is_recording() {
                    self.left.entry(old.host).or_default().push((Source::Step(change.at), owner));
                }
            }
        }
        Ok(())
    }
}
