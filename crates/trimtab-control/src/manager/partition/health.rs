//! Whether a partition is served, and what its replicas are busy with.

use super::{Context, Health, Partition, Phase, Replica, Tenure};
use crate::manager::host::{Host, Hosts};
use crate::wire::Verb;

impl Partition {
    pub(super) fn assess(&self, context: &mut Context) -> Health {
        let hosts = context.hosts;
        if self.desired.wanted == 0 {
            return Health::default();
        }
        if self.is_being_created(hosts) {
            return Health { is_creating: true, ..Health::default() };
        }
        let live = self.replicas.iter().filter(|replica| self.is_serving(replica, hosts)).count();
        let lacks_leader = self.desired.is_led && self.confirmed_leader().is_none();
        let is_between_leaders = lacks_leader && !self.has_lead_failed && !context.has_reached(self.leader_due);
        let is_leaderless = lacks_leader && !is_between_leaders;
        Health {
            is_creating: false,
            is_unavailable: live == 0 || is_leaderless,
            is_leaderless,
            is_under_replicated: live < self.desired.wanted as usize,
            is_lost: live == 0 && !self.is_within_grace(context.now) && self.is_lost(hosts),
            is_read_only: self.is_read_only && !lacks_leader,
            fails_to_lead: (self.has_lead_failed && self.is_electing(hosts))
                || self.bars.iter().any(|bar| bar.until.is_some() && bar.cause == super::Cause::Failing(Verb::Lead)),
        }
    }

    fn is_being_created(&self, hosts: &Hosts) -> bool {
        let is_well =
            |replica: &Replica| replica.seen.failure.is_none() && hosts.get(&replica.host).is_some_and(Host::is_online);
        let awaits_first_leader = self.desired.is_led && self.leadership.is_none() && self.has_live_replica(hosts);
        let is_new = (!self.has_data && self.tenure() == Tenure::Over) || awaits_first_leader;
        is_new && self.bars.is_empty() && self.replicas.iter().filter(|it| it.phase.is_active()).all(is_well)
    }

    /// The step that a replica is in the middle of, and how far that has come.
    pub fn running_step(&self, replica: &Replica, hosts: &Hosts) -> Option<(&'static str, &'static str)> {
        let is_online = || hosts.get(&replica.host).is_some_and(Host::is_online);
        Some(match replica.phase {
            _ if self.is_recovering() => return None,
            Phase::Adopting => ("adopt", "adopting"),
            Phase::Founding => ("add", "creating"),
            Phase::Abandoned | Phase::Dropping if is_online() => ("drop", "dropping"),
            Phase::Live if replica.replaces().is_some() => ("move", "handing over"),
            _ if replica.replaces().is_some() => ("move", "copying"),
            Phase::Adding => ("add", "copying"),
            Phase::Syncing if is_online() => ("sync", "catching up"),
            _ if replica.is_resizing() => ("resize", "resizing"),
            _ if self.successor.as_ref() == Some(&replica.host) && replica.arrival.is_none() => {
                ("lead", "handing over")
            }
            _ => return None,
        })
    }

    pub(super) fn date_steps(&mut self, context: &Context) {
        for index in 0..self.replicas.len() {
            let is_running = self.running_step(&self.replicas[index], context.hosts).is_some();
            let began = &mut self.replicas[index].step_began_ms;
            *began = is_running.then(|| began.unwrap_or(context.wall_ms));
        }
    }
}
