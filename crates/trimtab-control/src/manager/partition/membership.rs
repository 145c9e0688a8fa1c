//! Which replicas are live, and which the leader must write to.

use super::{Partition, Phase, Replica, Tenure, World};

impl Partition {
    /// A replica that was away has to catch up. The last leader is exempt, since no write was made without it. Where
    /// there are no leaders, so is the last to go.
    pub(super) fn note_absences(&mut self, world: &mut World) {
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            let is_exempt = match self.terms.is_led {
                true => self.leadership.as_ref().is_some_and(|last| last.host == replica.host && replica.is_whole),
                false => !self.has_sure_replica(world),
            };
            if replica.phase == Phase::Live && !self.is_usable(replica, world.hosts) && !is_exempt {
                self.replicas[index].phase = Phase::Syncing;
                self.restamp(index, world);
                world.news.interrupts_plan = true;
            }
        }
        self.fall_back_on_what_is_left(world);
    }

    fn has_sure_replica(&self, world: &World) -> bool {
        self.replicas.iter().any(|replica| self.is_serving(replica, world.hosts) && world.is_sure(&replica.host))
    }

    /// With every whole replica gone for good, one that is behind is the best that there is.
    fn fall_back_on_what_is_left(&mut self, world: &mut World) {
        if self.replicas.iter().any(|replica| replica.is_whole) || self.tenure() == Tenure::Unknown {
            return;
        }
        let is_left = |replica: &Replica| replica.phase == Phase::Syncing && self.is_usable(replica, world.hosts);
        let left = self.replicas.iter().enumerate().filter(|(_, replica)| is_left(replica));
        if let Some((index, _)) = left.max_by_key(|(_, replica)| replica.seen.epoch) {
            self.replicas[index].is_whole = true;
            let host = self.replicas[index].host.clone();
            world.tell("lost", &host, format!("goes on from its copy on {host}, which may lack the latest writes"));
        }
    }

    /// Peers join as soon as they can be reached. They are left out only while there is someone to write without them,
    /// so that a cluster that falls silent all at once keeps every replica whole.
    pub(super) fn update_peers(&mut self, world: &mut World) {
        let is_written_to = match self.terms.is_led {
            true => self.leader().is_some_and(|leader| world.is_sure(leader)),
            false => self.has_sure_replica(world),
        };
        for index in 0..self.replicas.len() {
            let replica = &self.replicas[index];
            let belongs = replica.phase.is_active() && self.is_usable(replica, world.hosts);
            if belongs && !replica.is_peer {
                self.replicas[index].is_peer = true;
                self.restamp(index, world);
            } else if !belongs && is_written_to && (replica.is_peer || replica.is_whole) {
                self.exclude(index, world);
            }
        }
    }

    pub(super) fn exclude(&mut self, index: usize, world: &mut World) {
        let replica = &mut self.replicas[index];
        (replica.is_peer, replica.is_whole) = (false, false);
        replica.phase = match replica.phase {
            Phase::Founding => Phase::Adding,
            Phase::Live => Phase::Syncing,
            phase => phase,
        };
        self.restamp(index, world);
    }
}
