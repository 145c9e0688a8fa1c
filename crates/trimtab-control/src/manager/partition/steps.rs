//! A plan's steps, from their start to their end. A move is an add, a handover if the old replica leads, and a drop.

use trimtab_core::{HostState, Op, Step};

use super::{Arrival, Context, Copies, Partition, Permission, Phase, Replica};
use crate::manager::host::{Host, HostName, Hosts};
use crate::manager::spec::{Size, larger_of};
use crate::wire::Verb;

impl Partition {
    /// Whether a step is under way, its drop aside.
    pub fn is_busy(&self) -> bool {
        self.successor.is_some()
            || self.replicas.iter().any(|replica| replica.arrival.is_some() || replica.is_resizing())
    }

    /// Whether a replica that is leaving still takes room on a host that could be given more.
    pub fn is_clearing(&self, host: &str, hosts: &Hosts) -> bool {
        self.replica(host).is_some_and(|replica| replica.phase.is_leaving())
            && hosts.get(host).is_some_and(Host::is_online)
    }

    pub fn is_being_replaced(&self, host: &str) -> bool {
        self.replicas.iter().any(|replica| replica.replaces().is_some_and(|old| old == host))
    }

    /// The replicas that will free something on their hosts once the step under way is over, each with its size there.
    pub fn departures(&self) -> impl Iterator<Item = (&Replica, &Size)> {
        self.replicas.iter().enumerate().filter_map(|(index, replica)| {
            let is_leaving = replica.phase.is_leaving() || self.is_being_replaced(&replica.host);
            let is_handing_over = index == 0 && self.successor.is_some();
            let size = replica.resized_from.as_ref().or((is_leaving || is_handing_over).then_some(&replica.size));
            Some((replica, size?))
        })
    }

    pub fn copies(&self, hosts: &Hosts) -> Copies {
        let is_up = |name: &&HostName| hosts.get(*name).is_some_and(|host| !host.is_down());
        let is_copying = |replica: &&Replica| {
            // One that can't be reached, or that only fails to be dropped, must not hold up the others.
            let is_stuck = replica.seen.failure.as_ref().is_some_and(|failure| failure.verb == Verb::Drop);
            let is_under_way =
                replica.phase == Phase::Abandoned || (replica.phase == Phase::Adding && replica.arrival.is_some());
            is_under_way && !is_stuck && !self.is_recovering() && hosts.get(&replica.host).is_some_and(Host::is_online)
        };
        let copying = self.replicas.iter().filter(is_copying);
        copying.map(|replica| (replica.host.clone(), replica.replaces().filter(is_up).cloned())).collect()
    }

    /// Whether a step would copy data, and so needs a place in the throttle.
    pub fn would_copy(&self, step: &Step) -> bool {
        matches!(step.op, Op::Move { .. }) || (matches!(step.op, Op::Add(_)) && self.has_data)
    }

    /// Whether a step must wait for a replica that has only just moved.
    pub fn is_resting(&self, step: &Step, context: &mut Context) -> bool {
        let Op::Move { from, .. } = &step.op else { return false };
        let rested = self.replica(from).map(|replica| replica.seen.rests_until);
        context.spec.can_wait(&step.why) && rested.is_some_and(|at| !context.has_reached(at))
    }

    pub fn start(&mut self, step: &Step, context: &mut Context) {
        let host = HostName::from(step.op.host().as_str());
        let arrival = |replaces| Some(Box::new(Arrival { replaces, why: step.why.as_str().into() }));
        match (&step.op, self.position(&host)) {
            (Op::Add(_) | Op::Move { .. }, None) => {
                let replaces = if let Op::Move { from, .. } = &step.op { Some(from.as_str().into()) } else { None };
                let phase = if self.would_copy(step) { Phase::Adding } else { Phase::Founding };
                let address = step.address.as_ref().map(ToString::to_string);
                let replica = Replica::new(host, phase, self.desired.size.clone());
                self.replicas.reserve_exact(1);
                self.replicas.push(Replica { address, arrival: arrival(replaces), ..replica });
            }
            (Op::Activate(_), Some(index)) => {
                let replica = self.replicas.remove(index);
                let size = self.desired.size.clone();
                self.replicas.push(Replica { phase: Phase::Syncing, size, arrival: arrival(None), ..replica });
            }
            (Op::Drop(_), Some(index)) => self.dismiss(index, context),
            (Op::Lead(_), Some(_)) => self.successor = Some(host),
            (Op::Resize(_), Some(index)) => {
                let replica = &mut self.replicas[index];
                let former = std::mem::replace(&mut replica.size, self.desired.size.clone());
                replica.resized_from = Some(former).filter(|former| *former != replica.size);
            }
            _ => context.signals.invalidates_plan = true,
        }
    }

    pub(super) fn dismiss(&mut self, index: usize, context: &mut Context) {
        let replica = &mut self.replicas[index];
        replica.phase = if replica.phase.is_arriving() { Phase::Abandoned } else { Phase::Dropping };
        replica.give_up_step();
        self.exclude(index, context);
        self.replicas[index..].rotate_left(1);
    }

    /// Ends the copies that have nowhere to go, or are no longer wanted.
    pub(super) fn give_up_hopeless_steps(&mut self, context: &mut Context) {
        while let Some(index) =
            (0..self.replicas.len()).rfind(|&index| self.is_hopeless(&self.replicas[index], context))
        {
            self.dismiss(index, context);
            context.signals.invalidates_plan = true;
        }
        for index in 0..self.replicas.len() {
            // A replica that is made and then lost to view can't see its step through, but may be kept.
            let replica = &self.replicas[index];
            let is_gone = context.host_is(&replica.host, Host::is_down) || self.is_barred_from(&replica.host);
            if is_gone && (replica.arrival.is_some() || replica.is_resizing()) {
                self.replicas[index].give_up_step();
                context.signals.invalidates_plan = true;
            }
        }
        if self.lacks_source(context.hosts) && self.replicas.iter().any(|replica| replica.phase.is_arriving()) {
            // A copy that is running may yet succeed, and be the only one.
            context.has_reached(context.now + context.config.doubt());
        }
        let can_lead = |successor: &HostName| {
            self.replica(successor).is_some_and(|successor| self.is_serving(successor, context.hosts))
                && !self.is_barred_from(successor)
        };
        // A move that has copied its data waits. A handover alone has nothing to lose.
        let is_stopped = |successor: &HostName| {
            let is_move = self.replica(successor).is_some_and(|successor| successor.arrival.is_some());
            context.handovers == Permission::Stopped
                && !is_move
                && self.confirmed_leader().is_some_and(|it| it.host != successor)
        };
        if self
            .successor
            .as_ref()
            .is_some_and(|successor| !can_lead(successor) || !self.desired.is_led || is_stopped(successor))
        {
            (self.successor, context.signals.interrupts_plan) = (None, true);
        }
    }

    /// Whether all that could be copied from is lost, or on hosts that are down.
    fn lacks_source(&self, hosts: &Hosts) -> bool {
        let is_up = |replica: &Replica| hosts.get(&replica.host).is_some_and(|host| !host.is_down());
        let is_source = |replica: &Replica| replica.is_whole && replica.phase != Phase::Missing && is_up(replica);
        self.has_data && !self.desired.restarts && !self.replicas.iter().any(is_source)
    }

    fn is_hopeless(&self, replica: &Replica, context: &Context) -> bool {
        if !replica.phase.is_arriving() {
            return false;
        }
        let state = |host: &str| context.hosts.get(host).map(|host| (host.record.intent.state(), host.state()));
        let is_closed =
            state(&replica.host).is_none_or(|(intent, state)| intent.must_empty() || state == HostState::Down);
        let staying =
            self.replicas.iter().filter(|other| other.phase.is_active() && !self.is_being_replaced(&other.host));
        // A plan may move one replica before it drops another, so a surplus doesn't end a move.
        let is_surplus = self.desired.wanted == 0
            || (replica.replaces().is_none() && staying.count() > self.desired.wanted as usize);
        // The host that it was to relieve has been uncordoned, or has come back.
        let is_needless = replica.arrival.as_ref().is_some_and(|arrival| arrival.why == "state")
            && replica.replaces().and_then(|old| state(old)).is_some_and(|(_, state)| state.is_open());
        is_closed
            || is_needless
            || self.is_barred_from(&replica.host)
            || (self.lacks_source(context.hosts) && context.host_is(&replica.host, Host::is_settled))
            || is_surplus
    }

    pub(super) fn finish_steps(&mut self, context: &mut Context) {
        if self.successor.is_some() && self.successor.as_ref() == self.confirmed_leader().map(|leader| &leader.host) {
            self.successor = None;
        }
        let is_ready = |replica: &Replica| replica.arrival.is_some() && self.is_serving(replica, context.hosts);
        let ready: Vec<_> =
            self.replicas.iter().filter(|replica| is_ready(replica)).map(|it| it.host.clone()).collect();
        ready.iter().for_each(|host| self.finish_arrival(host, context));
    }

    fn finish_arrival(&mut self, host: &HostName, context: &mut Context) {
        let Some(index) = self.position(host) else { return };
        let old = self.replicas[index].replaces().and_then(|old| self.position(old));
        if self.desired.is_led && old.is_some() {
            if self.leader().is_some() && self.leader() == self.replicas[index].replaces() {
                self.successor = Some(host.clone());
                return self.end_leadership_if_due(context);
            }
            if self.confirmed_leader().is_none() {
                return;
            }
        }
        let replica = &mut self.replicas[index];
        if replica.arrival.take().is_some_and(|arrival| context.spec.can_wait(&arrival.why)) {
            replica.seen.rests_until = context.now.saturating_add(context.config.rest);
        }
        if let Some(old) = old {
            // The copy takes the old one's place in the list, unless it leads already.
            self.replicas.swap(old.min(index), index);
            self.dismiss(old.max(index), context);
        }
    }
}

impl Replica {
    pub fn replaces(&self) -> Option<&HostName> {
        self.arrival.as_ref()?.replaces.as_ref()
    }

    /// After a resize that never ended it may have either size, so it is counted with the larger.
    pub(super) fn give_up_step(&mut self) {
        self.arrival = None;
        if let Some(former) = self.resized_from.take() {
            self.size = larger_of(&former, &self.size);
        }
    }
}
