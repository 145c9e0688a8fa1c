//! No host, and no wave, has more copies than the throttle allows, unless they are all of one group that moves at once.

use super::guard::Guard;
use super::wave::{Change, Wave};
use crate::check::order::Constraints;
use crate::model::{GroupId, Held, HostId, Layout, Model, Table};
use crate::{Fault, HostState};

pub(super) struct Throttle<'a> {
    model: &'a Model,
    start: &'a Layout,
    /// Those of the last wave in which each host took part in any.
    copies: Table<HostId, Copies>,
}

#[derive(Clone, Copy, Default)]
struct Copies {
    wave: usize,
    count: u32,
    /// The group that moves at once and has them all, if one does.
    group: Option<GroupId>,
}

impl Copies {
    /// Counts one more, and tells whether they are still allowed.
    fn add(&mut self, wave: usize, group: Option<GroupId>, max: u32) -> bool {
        if self.wave != wave || self.count == 0 {
            *self = Self { wave, count: 0, group };
        }
        (self.count, self.group) = (self.count + 1, self.group.filter(|_| self.group == group));
        self.count <= max || self.group.is_some()
    }
}

impl<'a> Throttle<'a> {
    pub fn new(model: &'a Model, start: &'a Layout) -> Self {
        Self { model, start, copies: Table::filled(model.hosts.len(), Copies::default()) }
    }

    /// A new partition's replicas start empty, so adding them copies nothing.
    fn copies_data(&self, change: &Change) -> bool {
        change.removed().is_some() || self.start.of(change.partition).iter().any(Held::is_active)
    }
}

impl Guard for Throttle<'_> {
    fn wave(&mut self, wave: &Wave, _: &mut Constraints) -> Result<(), Fault> {
        let (model, limits) = (self.model, self.model.policy.throttle);
        let mut in_wave = Copies::default();
        wave.check_each(|change| {
            // A move within a host counts once for it.
            let Some(new) = change.made().or(change.moved()).filter(|_| self.copies_data(change)) else {
                return Ok(());
            };
            let (number, group) = (change.at.wave, model.workload_of(change.partition).moves_with);
            if let Some(max) = limits.per_wave {
                let is_allowed = in_wave.add(number, group, max);
                ensure!(is_allowed, "throttle", "this is copy {} of a wave that may have {max}", in_wave.count);
            }
            let source = change.removed().map(|old| old.host).filter(|&host| model.state(host) != HostState::Down);
            for host in source.into_iter().chain([new.host]) {
                let (name, max) = (&model.hosts[host].name, limits.per_host);
                let (is_allowed, count) = (self.copies[host].add(number, group, max), self.copies[host].count);
                ensure!(is_allowed, "throttle", "this is copy {count} for host {name}, which may take part in {max}");
            }
            Ok(())
        })
    }
}
