//! What arrives on a host fits beside everything that was there when the wave began.

use super::guard::Guard;
use super::wave::{Action, Change, Wave};
use crate::check::order::{Constraints, Counter, Leaving};
use crate::check::position::Position;
use crate::measures::{Load, leader, load};
use crate::model::{Amount, Held, HostId, Layout, Model, SizeId, UNLIMITED};
use crate::{Fault, Quantity};

pub(super) struct Room<'a> {
    model: &'a Model,
    load: Load,
    /// What the wave frees, which only the next may use: step, host, resource and amount.
    freed: Vec<(Position, HostId, usize, Amount)>,
}

/// What one partition uses on one host: its replica's size, and the leader's extra.
type Footprint = [Option<SizeId>; 2];

impl<'a> Room<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        Self { model, load: load(model, start), freed: Vec::new() }
    }

    /// Books all that the wave does to one partition, given its first change.
    fn account_for(&mut self, wave: &Wave, first: &Change, order: &mut Constraints) -> Result<(), Fault> {
        let (model, partition) = (self.model, first.partition);
        let (before, after) = (wave.before(partition), wave.after(partition));
        let footprint = |list: &[Held], host: HostId| -> Footprint {
            let size = list.iter().find(|held| held.host == host).map(|held| held.size);
            [size, model.partitions[partition].leader.filter(|_| leader(model, partition, list) == Some(host))]
        };
        let left = before.iter().filter(|old| after.iter().all(|held| held.host != old.host));
        for host in after.iter().chain(left).map(|held| held.host) {
            if let Err(fault) = self.change(first, host, [footprint(before, host), footprint(after, host)], order) {
                let arrives = |change: &&Change| change.partition == partition && change.arrival() == Some(host);
                return wave.changes.iter().find(arrives).unwrap_or(first).at.blame(|| Err(fault));
            }
        }
        Ok(())
    }

    fn change(
        &mut self,
        cause: &Change,
        host: HostId,
        [old, new]: [Footprint; 2],
        order: &mut Constraints,
    ) -> Result<(), Fault> {
        if old == new {
            return Ok(());
        }
        let model = self.model;
        let [old, new] = [old, new].map(|footprint| footprint.map(|size| size.map(|size| &model.sizes[size])));
        for (resource, (used, limit)) in self.load[host].iter_mut().zip(&model.limit[host]).enumerate() {
            let total = |rows: &[Option<&[Amount]>]| rows.iter().flatten().map(|row| row[resource]).sum::<Amount>();
            let growth = total(&new) - total(&old);
            if growth < 0 {
                let kept = match cause.action {
                    Action::Move { old, .. } if old.host == host && model.transient.contains(&resource) => {
                        model.sizes[old.size][resource]
                    }
                    _ => 0,
                };
                self.freed.push((cause.at, host, resource, -growth - kept));
            } else if growth > 0 {
                ensure!(
                    *used + growth <= *limit,
                    if model.transient.contains(&resource) { "transient" } else { "capacity" },
                    "{} needs {} of {} on host {}, which has {} free during this wave",
                    model.partition_name(cause.partition),
                    Quantity(growth).rounded(),
                    model.resources[resource],
                    model.hosts[host].name,
                    Quantity((limit - *used).max(0)).rounded(),
                );
                *used += growth;
                order.take(Counter::Room(host, resource), cause.at, growth);
            }
        }
        Ok(())
    }

    /// `None` if the host has no limit.
    fn room(&self, host: HostId, resource: usize) -> Option<Amount> {
        let limit = self.model.limit[host][resource];
        (limit < UNLIMITED).then(|| limit - self.load[host][resource])
    }
}

impl Guard for Room<'_> {
    fn departure(&mut self, leaving: &Leaving, order: &mut Constraints) {
        for (resource, &amount) in leaving.size.iter().enumerate() {
            if let Some(room) = self.room(leaving.host, resource) {
                order.free_on_departure(Counter::Room(leaving.host, resource), leaving, amount, room);
            }
        }
    }

    fn wave(&mut self, wave: &Wave, order: &mut Constraints) -> Result<(), Fault> {
        wave.first_changes().try_for_each(|first| self.account_for(wave, first, order))?;
        for &(step, host, resource, amount) in &self.freed {
            if let Some(room) = self.room(host, resource) {
                order.free(Counter::Room(host, resource), step, amount, room);
            }
            self.load[host][resource] -= amount;
        }
        self.freed.clear();
        Ok(())
    }
}
