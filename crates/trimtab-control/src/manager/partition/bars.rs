//! The hosts that a partition keeps off for a while.

use std::time::Duration;

use super::{Bar, Cause, Context, Partition, Phase, Replica};
use crate::manager::host::HostName;

/// A first bar lasts so many leases, and each further one twice as long.
const LEASES_BARRED: u32 = 3;
const LONGEST_BAR: Duration = Duration::from_secs(60 * 60);

impl Partition {
    pub fn is_barred_from(&self, host: &str) -> bool {
        self.bars.iter().any(|bar| bar.host == host && bar.until.is_some())
    }

    pub(super) fn bar(&mut self, host: HostName, cause: Cause, context: &mut Context) {
        if self.is_barred_from(&host) {
            return;
        }
        let strikes = self.bars.extract_if(.., |bar| bar.host == host).next().map_or(0, |earlier| earlier.strikes);
        let length = context.config.lease.saturating_mul(LEASES_BARRED << strikes.min(16)).min(LONGEST_BAR);
        self.bars.push(Bar { host, cause, until: Some(context.now + length), strikes: strikes + 1 });
        context.signals.invalidates_plan = true;
    }

    /// Ends its running steps, or those on one host, and returns what they were. The bar keeps the next plan from
    /// starting the same step at once. What a `drop` has removed is gone, so that goes on.
    pub fn cancel_steps(&mut self, host: Option<&str>, context: &mut Context) -> Vec<(&'static str, HostName)> {
        let is_cancellable = |replica: &&Replica| {
            !replica.phase.is_leaving() && replica.phase != Phase::Adopting && host.is_none_or(|it| replica.host == it)
        };
        let step = |replica: &Replica| Some((self.running_step(replica, context.hosts)?.0, replica.host.clone()));
        let steps: Vec<_> = self.replicas.iter().filter(is_cancellable).filter_map(step).collect();
        steps.iter().for_each(|(_, host)| self.bar(host.clone(), Cause::Cancelled, context));
        steps
    }

    /// Lifts the bars whose time is up, and gives up on replicas that have been failed for as long as a host may be away.
    pub(super) fn review_bars(&mut self, context: &mut Context) {
        // A host that fails to drop a partition can't be given it again.
        let is_clear = |bar: &&mut Bar| {
            !self.replicas.iter().any(|it| it.host == bar.host && it.phase.is_leaving() && it.seen.failure.is_some())
        };
        for bar in self.bars.iter_mut().filter(is_clear) {
            context.signals.invalidates_plan |= bar.until.take_if(|until| context.has_reached(*until)).is_some();
        }
        for index in 0..self.replicas.len() {
            let Replica { host, seen, phase, .. } = &self.replicas[index];
            let patience = context.config.down_after;
            if phase.is_active()
                && seen.failed_since.is_some_and(|since| context.has_reached(since.saturating_add(patience)))
            {
                self.bar(host.clone(), Cause::Failed, context);
            }
        }
        self.bars.iter().filter_map(|bar| bar.until).for_each(|until| _ = context.has_reached(until));
    }
}
