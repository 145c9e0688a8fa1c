//! No host, and no wave, has more copies than the throttle allows.

use super::Guard;
use super::wave::{Change, Wave};
use crate::HostState;
use crate::check::Fault;
use crate::model::{Held, HostId, Layout, Model, Table};

pub(super) struct Throttle<'a> {
    model: &'a Model,
    start: &'a Layout,
    /// The last wave in which each host took part in a copy, and in how many.
    copies: Table<HostId, (usize, u32)>,
}

impl<'a> Throttle<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start, copies: Table::filled(model.hosts.len(), (0, 0)) }
    }

    /// A new partition's replicas start empty, so adding them copies nothing.
    fn copies_data(&self, change: &Change) -> bool {
        change.removed().is_some() || self.start.of(change.partition).iter().any(Held::is_active)
    }
}

impl Guard for Throttle<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        let (model, limits) = (self.model, self.model.policy.throttle);
        let mut in_wave = 0;
        wave.check_each(|change| {
            let Some(new) = change.made().filter(|_| self.copies_data(change)) else { return Ok(()) };
            in_wave += 1;
            if let Some(max) = limits.per_wave {
                ensure!(in_wave <= max, "throttle", "this is copy {in_wave} of a wave that may have {max}");
            }
            let source = change.removed().map(|old| old.host).filter(|&host| model.state(host) != HostState::Down);
            for host in source.into_iter().chain([new.host]) {
                let (last_wave, so_far) = self.copies[host];
                let count = if last_wave == change.at.wave { so_far + 1 } else { 1 };
                self.copies[host] = (change.at.wave, count);
                let (name, max) = (&model.hosts[host].name, limits.per_host);
                ensure!(count <= max, "throttle", "this is copy {count} for host {name}, which may take part in {max}");
            }
            Ok(())
        })
    }
}
