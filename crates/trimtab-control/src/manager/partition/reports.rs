//! What a partition makes of an agent's report.

use super::{Cause, Context, Partition, Phase, Replica, Tenure};
use crate::manager::host::HostName;
use crate::wire::{Data, Failure, Record, Report, Verb};

/// A smaller change in measured use, as a share of what plans were given, is not worth planning for.
const NOTABLE_USE: f64 = 0.1;

impl Partition {
    /// A report may come more than once, so this must be idempotent.
    pub fn observe(&mut self, host: &HostName, report: &Report, context: &mut Context) {
        if self.replica(host).is_none() {
            self.take_in_stray(host, report, context);
        }
        self.observe_role(host, &report.record, context);
        self.observe_obedience(host, report.stamp, report.record.role);
        let Some(index) = self.position(host) else { return };
        self.observe_membership(index, &report.record, context);
        self.observe_health(index, report, context);
        self.observe_data(index, report, context);
    }

    /// A copy that nobody ordered: from before a restore, or of a host that was removed.
    fn take_in_stray(&mut self, host: &HostName, report: &Report, context: &mut Context) {
        let phase = match report.record.data {
            Data::Absent => return,
            Data::Partial => Phase::Abandoned,
            Data::Held => Phase::Dormant,
        };
        // Where it is the first sign of the partition, it stands in for a snapshot that lists it.
        let is_first_sign = phase == Phase::Dormant && !self.has_data;
        if is_first_sign && self.tenure() == Tenure::Over {
            self.begin_recovery(context.grace_ends);
        }
        self.has_data |= phase == Phase::Dormant;
        let replica = Replica::new(host.clone(), phase, report.record.resources.as_str().into());
        let (stamp, address) = (context.store.serial(), report.record.address.clone());
        let is_whole = is_first_sign && self.is_recovering() && self.desired.keeps_data();
        self.replicas.push(Replica { stamp, address, is_whole, ..replica });
        context.signals.invalidates_plan = true;
    }

    fn observe_membership(&mut self, index: usize, record: &Record, context: &mut Context) {
        let (is_recovering, version) = (self.is_recovering(), record.version());
        let replica = &mut self.replicas[index];
        (replica.seen.data, replica.seen.version) = (Some(record.data), version);
        replica.seen.membership = record.membership.clone().filter(|_| is_recovering);
        if is_recovering || replica.phase == Phase::Dormant {
            let mut members = record.membership.iter().flat_map(|membership| &membership.members);
            let was_in_sync = members.any(|member| member.host == replica.host && member.is_in_sync);
            replica.whole_until = if was_in_sync { version } else { record.caught_up };
        }
        // These may come from another store, and later stamps and memberships must be above them.
        context.store.pass_serial(record.roster.max(record.caught_up));
        if version > self.version && context.store.is_credible(version) {
            context.store.pass_serial(version);
            self.version = context.store.advance_revision();
        }
    }

    fn observe_data(&mut self, index: usize, report: &Report, context: &mut Context) {
        let is_recovering = self.is_recovering();
        let (replica, record) = (&mut self.replicas[index], &report.record);
        // A state directory that the host had earlier may have an earlier copy.
        let is_earlier_copy = replica.is_whole && (1..replica.joined).contains(&record.version());
        let (host, is_held) = (replica.host.clone(), record.data == Data::Held && !is_earlier_copy);
        replica.resized_from.take_if(|_| is_held && *record.resources == *replica.size);
        match replica.phase {
            Phase::Adopting if is_held => {
                replica.phase = if replica.is_whole { Phase::Live } else { Phase::Syncing };
                context.signals.invites_plan = true;
            }
            Phase::Missing if is_held => {
                replica.phase = if replica.is_whole { Phase::Live } else { Phase::Syncing };
                context.tell("online", &host, format!("is on {host} again"));
                context.signals.invalidates_plan = true;
            }
            Phase::Founding | Phase::Adding | Phase::Syncing if is_held && !is_recovering => {
                let is_current = replica.is_peer && record.caught_up == replica.stamp;
                context.signals.invites_plan |= is_current && replica.phase == Phase::Syncing;
                replica.phase = if is_current { Phase::Live } else { Phase::Syncing };
                // The first copy can lack nothing.
                replica.is_whole |= is_current || !self.has_data;
                self.has_data = true;
            }
            Phase::Abandoned | Phase::Dropping if record.data == Data::Absent && report.stamp == replica.stamp => {
                self.remove(&host, context);
            }
            phase if phase.is_held() && !is_held => {
                replica.phase = Phase::Missing;
                replica.give_up_step();
                if !is_recovering {
                    context.tell("lost", &host, format!("is no longer on {host}, whose agent doesn't have it"));
                }
                context.signals.invalidates_plan = true;
            }
            _ => {}
        }
    }

    fn observe_health(&mut self, index: usize, report: &Report, context: &mut Context) {
        let Replica { host, seen, phase, .. } = &mut self.replicas[index];
        (seen.epoch, seen.roster, seen.role) = (report.record.epoch, report.record.roster, Some(report.record.role));
        if !std::mem::replace(&mut seen.has_restarted, report.has_restarted) && report.has_restarted {
            context.tell("failure", host, format!("has restarted on {host}, says its check"));
        }
        if report.is_failed != seen.failed_since.is_some() {
            seen.failed_since = report.is_failed.then_some(context.now);
            let verdict = if report.is_failed { "has failed" } else { "is well again" };
            context.tell("failure", host, format!("{verdict} on {host}, says its check"));
            context.signals.interrupts_plan = true;
        }
        let is_notable = |(resource, amount): (&String, &f64)| {
            seen.usage.get(resource).is_none_or(|known| (amount - known).abs() > NOTABLE_USE * known)
        };
        if report.usage.iter().any(is_notable) {
            seen.usage.clone_from(&report.usage);
            context.signals.has_new_use = true;
        }
        if seen.failure.as_deref() == report.failure.as_ref() {
            return;
        }
        seen.failure = report.failure.clone().map(Box::new);
        let Some(Failure { verb, count, message }) = &report.failure else { return };
        self.has_lead_failed |= *verb == Verb::Lead;
        if [1, Failure::MOST].contains(count) {
            let times = if *count == 1 { String::new() } else { format!(" {count} times") };
            context.tell("failure", host, format!("failed to `{verb}` on {host}{times}: {message}"));
        }

        if *count >= Failure::MOST && *verb != Verb::Follow && (*verb == Verb::Drop) == phase.is_leaving() {
            let host = host.clone();
            self.bar(host, Cause::Failing(*verb), context);
        }
    }
}
