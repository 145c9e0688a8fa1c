//! Where steps have no order: what a host ends with fits beside the transient room that moves have left on it.

use rustc_hash::FxHashMap;

use super::guard::Guard;
use super::wave::{Action, Wave};
use crate::check::order::Constraints;
use crate::measures::load;
use crate::model::{Amount, HostId, Layout, Model};
use crate::{Fault, Quantity};

pub(super) struct Kept<'a> {
    model: &'a Model,
    start: &'a Layout,
    /// By host and resource.
    kept: FxHashMap<(HostId, usize), Amount>,
}

impl<'a> Kept<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start, kept: FxHashMap::default() }
    }
}

impl Guard for Kept<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        for change in &wave.changes {
            let Action::Move { old, .. } = change.action else { continue };
            for &resource in &self.model.transient {
                *self.kept.entry((old.host, resource)).or_default() += self.model.sizes[old.size][resource];
            }
        }
        Ok(())
    }

    fn end(&self, end: &Layout) -> Result<(), Fault> {
        let model = self.model;
        let (before, after) = (load(model, self.start), load(model, end));
        for (host, &resource) in itertools::iproduct!(model.hosts.ids(), &model.transient) {
            let Some(&kept) = self.kept.get(&(host, resource)) else { continue };
            let (used, limit) = (after[host][resource], model.limit[host][resource]);
            ensure!(
                used + kept <= limit.max(before[host][resource]),
                "transient",
                "host {} uses {} of {} and keeps {} until the plan is over, with a limit of {}",
                model.hosts[host].name,
                Quantity(used).rounded(),
                model.resources[resource],
                Quantity(kept).rounded(),
                Quantity(limit).rounded(),
            );
        }
        Ok(())
    }
}
