//! One replica on an agent: which verb its order calls for, and what a verb's end means.

use std::time::Duration;

use super::Call;
use super::usage::Usage;
use crate::wire::{Data, Failure, Goal, Order, Record, Report, Role, Verb};
use crate::{Key, Moment};

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// Of an error, only so many of the last bytes are reported.
const LONGEST_MESSAGE: usize = 2_000;

#[derive(Debug, Default)]
pub(super) struct Replica {
    pub record: Record,
    pub order: Option<Order>,
    pub running: Option<Running>,
    pub failure: Option<Failure>,
    pub is_failed: bool,
    /// Whether its service has restarted, and has not been told to `sync` or to `lead` since.
    pub has_restarted: bool,
    pub usage: Usage,
    /// When the running verb's time is up, or a failed one may be tried again.
    pub alarm: Moment,
    /// What was last stored and reported.
    pub published: Report,
}

#[derive(Debug)]
pub(super) struct Running {
    pub verb: Verb,
    /// The order that it began under.
    pub order: Order,
    pub is_cancelled: bool,
    pub is_overdue: bool,
}

impl Replica {
    pub fn new(record: Record) -> Self {
        Self { published: Report { record: record.clone(), ..Report::default() }, record, ..Self::default() }
    }

    pub fn report(&self) -> Report {
        Report {
            record: self.record.clone(),
            stamp: self.order.as_ref().map_or(0, |order| order.stamp),
            is_failed: self.is_failed,
            has_restarted: self.has_restarted,
            failure: self.failure.clone(),
            usage: self.usage.reported.clone(),
        }
    }

    /// Gives up a leadership that is no longer ordered, or may not go on. It is never taken up again.
    pub fn resign_unless(&mut self, may_go_on: bool) -> bool {
        let is_ordered = self.order.as_ref().is_some_and(|order| order.leads && order.epoch == self.record.epoch);
        let resigns = matches!(self.record.role, Role::Rising | Role::Leader) && !(is_ordered && may_go_on);
        if resigns {
            self.record.role = Role::Resigning;
        }
        resigns
    }

    pub fn adopt_if_ordered(&mut self) {
        if let Some(order) = &self.order
            && order.goal == Goal::Adopt
            && self.record.data != Data::Held
            && self.running.is_none()
        {
            // Below every stamp.
            (self.record.data, self.record.caught_up) = (Data::Held, 1);
            self.record.resources.clone_from(&order.resources);
            self.record.address.clone_from(&order.address);
        }
    }

    /// A replica with no data has no record, and so keeps none of this.
    pub fn record_membership(&mut self) {
        let Some(order) = self.order.as_ref().filter(|it| it.membership.is_some() && self.record.data != Data::Absent)
        else {
            return;
        };
        self.record.membership.clone_from(&order.membership);
        if !order.leads {
            self.record.followed = self.record.followed.max(order.epoch);
        }
    }

    /// Its service has forgotten what it was told. Returns whether that ends a leadership. A verb that would tell it
    /// again may be under way already.
    pub fn restart(&mut self) -> bool {
        let is_copying = self.running.as_ref().is_some_and(|running| running.verb.copies());
        self.has_restarted |= self.record.role != Role::Rising && self.record.data == Data::Held && !is_copying;
        self.record.role == Role::Leader && self.resign_unless(false)
    }

    /// The next verb. Without a lease an order may be out of date, so only `follow` starts.
    pub fn due(&self, is_leased: bool) -> Option<Verb> {
        let record = &self.record;
        if record.role == Role::Resigning {
            return Some(Verb::Follow);
        }
        let order = self.order.as_ref().filter(|_| is_leased)?;
        match (order.goal, record.data) {
            (Goal::Drop, data) => (data != Data::Absent).then_some(Verb::Drop),
            (Goal::Add, Data::Absent | Data::Partial) => Some(Verb::Add),
            (_, Data::Absent | Data::Partial) => None,
            (Goal::Add | Goal::Sync, _) if record.caught_up != order.stamp => Some(Verb::Sync),
            _ if order.leads && (order.epoch > record.latest_epoch() || record.role == Role::Rising) => {
                Some(Verb::Lead)
            }
            _ if record.role == Role::Leader && record.roster != order.roster => Some(Verb::Peers),
            _ => (record.resources != order.resources).then_some(Verb::Resize),
        }
    }

    /// Whether all that is left is to clear away a failed `add`, and that keeps failing too. Nobody waits for that.
    pub fn is_leftover(&self) -> bool {
        let keeps_failing = self.failure.as_ref().is_some_and(|it| it.verb == Verb::Drop && it.count >= Failure::MOST);
        keeps_failing && self.record.caught_up == 0
    }

    /// A verb that is no longer due has stopped failing. The next manager would hold the failure against the host.
    pub fn forget_failure_if_in_order(&mut self) {
        if self.order.is_some() && self.record.data == Data::Held {
            self.failure = None;
        }
    }

    pub fn may_try(&self, verb: Verb, now: Moment) -> bool {
        now >= self.alarm || self.failure.as_ref().is_none_or(|failure| failure.verb != verb)
    }

    /// Notes that a verb may have had an effect, for whoever takes over after a crash.
    pub fn begin(&mut self, key: &Key, verb: Verb, ends_by: Moment) -> Call {
        let Record { resources, address, .. } = self.record.clone();
        let order = self.order.clone().unwrap_or(Order { resources, address, ..Order::default() });
        match verb {
            Verb::Add | Verb::Drop => self.record.data = Data::Partial,
            Verb::Lead => (self.record.role, self.record.epoch) = (Role::Rising, order.epoch),
            _ => {}
        }
        let call = Call {
            key: key.clone(),
            verb,
            epoch: if verb == Verb::Follow { self.record.epoch } else { order.epoch },
            peers: order.peers.clone(),
            resources: order.resources.clone(),
            address: order.address.clone(),
            may_write: matches!(verb, Verb::Lead | Verb::Peers) && !order.is_read_only,
        };
        self.failure.take_if(|failure| failure.verb != verb);
        (self.running, self.alarm) = (Some(Running { verb, order, is_cancelled: false, is_overdue: false }), ends_by);
        call
    }

    /// Whether the running verb must be ended now.
    pub fn cancel_if_needless(&mut self, is_stopping: bool, now: Moment) -> bool {
        let Some(running) = self.running.as_mut().filter(|running| !running.is_cancelled) else { return false };
        let is_needless = match (running.verb, &self.order) {
            (Verb::Follow, _) => false,
            _ if self.record.role == Role::Resigning => true,
            (Verb::Add | Verb::Sync, _) if is_stopping => true,
            (Verb::Add | Verb::Sync, Some(order)) if order.goal == Goal::Drop => true,
            (Verb::Sync, Some(order)) => order.stamp != running.order.stamp,
            _ => false,
        };
        running.is_overdue = now >= self.alarm;
        running.is_cancelled = is_needless || running.is_overdue;
        running.is_cancelled
    }

    /// Returns the verb that has ended.
    pub fn finish(&mut self, result: Result<(), String>, now: Moment) -> Option<Verb> {
        let Running { verb, order, is_cancelled, is_overdue } = self.running.take()?;
        match result {
            Ok(()) => self.succeed(verb, order),
            Err(message) if is_overdue => self.fail(verb, format!("{message}\n(it ran past its time limit)"), now),
            Err(_) if is_cancelled => self.failure = None,
            Err(message) => self.fail(verb, message, now),
        }
        Some(verb)
    }

    fn succeed(&mut self, verb: Verb, order: Order) {
        let record = &mut self.record;
        self.failure = None;
        self.has_restarted &= !matches!(verb, Verb::Add | Verb::Sync | Verb::Lead | Verb::Drop);
        match verb {
            Verb::Add => {
                (record.data, record.caught_up) = (Data::Held, order.stamp);
                (record.resources, record.address) = (order.resources, order.address);
            }
            Verb::Sync => record.caught_up = order.stamp,
            Verb::Lead | Verb::Peers if record.role == Role::Resigning => {}
            Verb::Lead | Verb::Peers => (record.role, record.roster) = (Role::Leader, order.roster),
            Verb::Follow => record.role = Role::Follower,
            Verb::Resize => record.resources = order.resources,
            Verb::Drop => (*record, self.is_failed, self.usage) = Default::default(),
        }
    }

    fn fail(&mut self, verb: Verb, message: String, now: Moment) {
        let count = self.failure.as_ref().map_or(1, |failure| failure.count.saturating_add(1));
        let starts = message.len().saturating_sub(LONGEST_MESSAGE)..;
        let message = starts.into_iter().find_map(|start| message.get(start..)).unwrap_or_default().trim().to_owned();
        self.failure = Some(Failure { verb, count, message });
        self.alarm = now + FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(count - 1)).min(LONGEST_BACKOFF);
    }
}
