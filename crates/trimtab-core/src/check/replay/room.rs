//! What arrives on a host fits beside everything that was there when the wave began.

use super::Guard;
use super::wave::{Action, Change, Wave};
use crate::Quantity;
use crate::check::Fault;
use crate::measures::{Load, leader, load};
use crate::model::{Amount, Held, HostId, Layout, Model, SizeId};

pub(super) struct Room<'a> {
    model: &'a Model,
    load: Load,
    /// What the wave frees, which only the next may use: host, resource and amount.
    freed: Vec<(HostId, usize, Amount)>,
}

/// What one partition uses on one host: its replica's size, and the leader's extra.
type Footprint = [Option<SizeId>; 2];

impl<'a> Room<'a> {
    pub fn new(model: &'a Model, start: &Layout) -> Self {
        Self { model, load: load(model, start), freed: Vec::new() }
    }

    /// Books all that the wave does to one partition, given its first change.
    fn book(&mut self, wave: &Wave, first: &Change) -> Result<(), Fault> {
        let (model, partition) = (self.model, first.partition);
        let (before, after) = (wave.before(partition), wave.after(partition));
        let footprint = |list: &[Held], host: HostId| -> Footprint {
            let size = list.iter().find(|held| held.host == host).map(|held| held.size);
            [size, model.workload_of(partition).leader.filter(|_| leader(model, partition, list) == Some(host))]
        };
        let left = before.iter().filter(|old| after.iter().all(|held| held.host != old.host));
        for host in after.iter().chain(left).map(|held| held.host) {
            if let Err(fault) = self.change(first, host, footprint(before, host), footprint(after, host)) {
                let arrives = |change: &&Change| change.partition == partition && change.arrival() == Some(host);
                return wave.changes.iter().find(arrives).unwrap_or(first).at.blame(|| Err(fault));
            }
        }
        Ok(())
    }

    fn change(&mut self, cause: &Change, host: HostId, old: Footprint, new: Footprint) -> Result<(), Fault> {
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
                self.freed.push((host, resource, -growth - kept));
            } else if growth > 0 {
                ensure!(
                    *used + growth <= *limit,
                    if model.transient.contains(&resource) { "transient" } else { "capacity" },
                    "{} needs {} of {} on host {}, which has {} free during this wave",
                    model.title(cause.partition),
                    Quantity(growth).rounded(),
                    model.resources[resource],
                    model.hosts[host].name,
                    Quantity((limit - *used).max(0)).rounded(),
                );
                *used += growth;
            }
        }
        Ok(())
    }
}

impl Guard for Room<'_> {
    fn wave(&mut self, wave: &Wave) -> Result<(), Fault> {
        wave.first_changes().try_for_each(|first| self.book(wave, first))?;
        self.freed.drain(..).for_each(|(host, resource, amount)| self.load[host][resource] -= amount);
        Ok(())
    }
}
