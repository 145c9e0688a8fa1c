//! What a partition makes of an agent's report.

use std::time::Duration;

use super::{Bar, Partition, Phase, Replica, Tenure, World};
use crate::manager::HostName;
use crate::wire::{Data, Failure, Report, Verb};

/// A first bar lasts so many leases, and each further one twice as long.
const LEASES_BARRED: u32 = 3;
const LONGEST_BAR: Duration = Duration::from_secs(60 * 60);
/// A smaller change in measured use, as a share of what plans were given, is not worth planning for.
const NOTABLE_USE: f64 = 0.1;

impl Partition {
    /// A report may come more than once, so this must be idempotent.
    pub fn observe(&mut self, host: &HostName, report: &Report, world: &mut World) {
        if self.replica(host).is_none() {
            self.take_in_stray(host, report, world);
        }
        self.observe_role(host, &report.record, world);
        self.observe_obedience(host, report.stamp, report.record.role);
        let Some(index) = self.position(host) else { return };
        self.observe_health(index, report, world);
        self.observe_data(index, report, world);
    }

    /// A copy that nobody ordered: from before a restore, or of a host that was removed.
    fn take_in_stray(&mut self, host: &HostName, report: &Report, world: &mut World) {
        let phase = match report.record.data {
            Data::Absent => return,
            Data::Partial => Phase::Abandoned,
            Data::Held => Phase::Dormant,
        };
        // Where it is the first sign of the partition, it may be leading.
        if phase == Phase::Dormant && !self.has_data && self.terms.is_led && self.tenure() == Tenure::Over {
            self.await_word_of_leader(host.clone(), world.grace_ends);
        }
        self.has_data |= phase == Phase::Dormant;
        let replica = Replica::new(host.clone(), phase, report.record.resources.as_str().into());
        self.replicas.push(Replica { stamp: world.ledger.serial(), address: report.record.address.clone(), ..replica });
        world.news.upsets_plan = true;
    }

    fn observe_data(&mut self, index: usize, report: &Report, world: &mut World) {
        let (replica, record) = (&mut self.replicas[index], &report.record);
        let (host, is_held) = (replica.host.clone(), record.data == Data::Held);
        replica.resized_from.take_if(|_| is_held && *record.resources == *replica.size);
        match replica.phase {
            Phase::Adopting if is_held => {
                replica.phase = if replica.is_whole { Phase::Live } else { Phase::Syncing };
                world.news.invites_plan = true;
            }
            Phase::Founding | Phase::Adding | Phase::Syncing if is_held => {
                let is_current = replica.is_peer && record.caught_up == replica.stamp;
                world.news.invites_plan |= is_current && replica.phase == Phase::Syncing;
                replica.phase = if is_current { Phase::Live } else { Phase::Syncing };
                replica.is_whole |= is_current;
                self.has_data = true;
            }
            Phase::Abandoned | Phase::Dropping if record.data == Data::Absent && report.stamp == replica.stamp => {
                self.remove(&host, world);
            }
            phase if phase.is_held() && !is_held => {
                world.tell("lost", &host, format!("is no longer on {host}, whose agent doesn't have it"));
                world.news.upsets_plan = true;
                self.remove(&host, world);
            }
            _ => {}
        }
    }

    fn observe_health(&mut self, index: usize, report: &Report, world: &mut World) {
        let Replica { host, seen, phase, .. } = &mut self.replicas[index];
        (seen.epoch, seen.roster, seen.role) = (report.record.epoch, report.record.roster, Some(report.record.role));
        if report.is_failed != seen.failed_since.is_some() {
            seen.failed_since = report.is_failed.then_some(world.now);
            let verdict = if report.is_failed { "has failed" } else { "is well again" };
            world.tell("failure", host, format!("{verdict} on {host}, says its check"));
            world.news.interrupts_plan = true;
        }
        let is_notable = |(resource, amount): (&String, &f64)| {
            seen.usage.get(resource).is_none_or(|known| (amount - known).abs() > NOTABLE_USE * known)
        };
        if report.usage.iter().any(is_notable) {
            seen.usage.clone_from(&report.usage);
            world.news.has_new_use = true;
        }
        if seen.failure.as_deref() == report.failure.as_ref() {
            return;
        }
        seen.failure = report.failure.clone().map(Box::new);
        let Some(Failure { verb, count, message }) = &report.failure else { return };
        if [1, Failure::MOST].contains(count) {
            let times = if *count == 1 { String::new() } else { format!(" {count} times") };
            world.tell("failure", host, format!("failed to `{verb}` on {host}{times}: {message}"));
        }

        if *count >= Failure::MOST && *verb != Verb::Follow && (*verb == Verb::Drop) == phase.is_leaving() {
            let host = host.clone();
            self.bar(host, world);
        }
    }

    fn bar(&mut self, host: HostName, world: &mut World) {
        if self.is_barred_from(&host) {
            return;
        }
        let strikes = self.bars.extract_if(.., |bar| bar.host == host).next().map_or(0, |earlier| earlier.strikes);
        let length = world.config.lease.saturating_mul(LEASES_BARRED << strikes.min(16)).min(LONGEST_BAR);
        self.bars.push(Bar { host, until: Some(world.now + length), strikes: strikes + 1 });
        world.news.upsets_plan = true;
    }

    /// Lifts the bars whose time is up, and gives up on replicas that have been failed for as long as a host may be away.
    pub(super) fn review_bars(&mut self, world: &mut World) {
        // A host that fails to drop a partition can't be given it again.
        let is_clear = |bar: &&mut Bar| {
            !self.replicas.iter().any(|it| it.host == bar.host && it.phase.is_leaving() && it.seen.failure.is_some())
        };
        for bar in self.bars.iter_mut().filter(is_clear) {
            world.news.upsets_plan |= bar.until.take_if(|until| world.has_reached(*until)).is_some();
        }
        for index in 0..self.replicas.len() {
            let Replica { host, seen, phase, .. } = &self.replicas[index];
            let patience = world.config.down_after;
            if phase.is_active()
                && seen.failed_since.is_some_and(|since| world.has_reached(since.saturating_add(patience)))
            {
                self.bar(host.clone(), world);
            }
        }
        self.bars.iter().filter_map(|bar| bar.until).for_each(|until| _ = world.has_reached(until));
    }
}
