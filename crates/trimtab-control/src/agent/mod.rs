//! The agent: keeps its host's lease, and turns orders into verbs.
//!
//! After any call, the shell takes [`Agent::effects`]. It stores `records` first, and only then does the rest.

mod interface;
mod replica;
mod usage;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub use interface::{Call, Config, Effects};
use replica::{Replica, Running};

use crate::outbox::Outbox;
use crate::wire::{Answer, Batch, Data, Heartbeat, Order, Record, Report, Revision, Role, Session, Verb};
use crate::{Key, Moment};

/// How often an agent calls while it doesn't know the length of a lease.
const FIRST_INTERVAL: Duration = Duration::from_millis(250);
/// More copies than this wait their turn, so that a cold start doesn't run thousands of hooks at once.
const MOST_COPIES: usize = 256;

/// One run of the agent of one host.
#[derive(Debug)]
pub struct Agent {
    config: Config,
    session: Session,
    replicas: BTreeMap<Key, Replica>,
    link: u64,
    reports: Outbox<Report>,
    orders_taken: u64,
    revision: Revision,
    /// The leaderships that have ended since the last effects, because their service restarted.
    resigned: Vec<Key>,
    lease: Option<Lease>,
    last_sent: Moment,
    last_woken: Moment,
    /// Whether there is something to say before the next heartbeat is due.
    has_news: bool,
    /// News waits for the last heartbeat's answer, so that a busy manager is sent less and not more.
    is_answered: bool,
    /// Set once it is shutting down: how long it waits for the manager to hear that.
    leaves_by: Option<Moment>,
    refusal: Option<String>,
    /// The replicas to look at again: at once, at some time, and when a copy ends.
    touched: BTreeSet<Key>,
    timers: BTreeSet<(Moment, Key)>,
    queued: VecDeque<Key>,
    copies: usize,
    /// The replicas that have a verb running or due.
    busy: BTreeSet<Key>,
    was_leased: bool,
}

#[derive(Clone, Copy, Debug)]
struct Lease {
    from: Moment,
    length: Duration,
}

impl Lease {
    /// Leaders step down with a fifth left, so that `follow` has time to end.
    fn resign_at(self) -> Moment {
        self.from + self.length * 4 / 5
    }
}

impl Agent {
    /// Starts from what earlier runs stored. It can't know how their leases stand, so it gives up what they led.
    pub fn new(config: Config, session: Session, records: impl IntoIterator<Item = (Key, Record)>) -> Self {
        let replicas: BTreeMap<_, _> = records.into_iter().map(|(key, record)| (key, Replica::new(record))).collect();
        let latest = replicas.values().filter_map(|it| it.record.membership.as_ref()).max_by_key(|it| it.version);
        let revision = latest.map(|it| Revision { store: it.store, serial: it.version }).unwrap_or_default();
        Self {
            config,
            session,
            touched: replicas.keys().cloned().collect(),
            replicas,
            link: 0,
            reports: Outbox::new([]),
            orders_taken: 0,
            revision,
            resigned: Vec::new(),
            lease: None,
            last_sent: Moment::ZERO,
            last_woken: Moment::ZERO,
            has_news: true,
            is_answered: true,
            leaves_by: None,
            refusal: None,
            timers: BTreeSet::new(),
            queued: VecDeque::new(),
            copies: 0,
            busy: BTreeSet::new(),
            was_leased: false,
        }
    }

    /// A connection to a manager has opened.
    pub fn connected(&mut self) {
        (self.has_news, self.is_answered) = (true, true);
    }

    /// A manager has spoken.
    pub fn answered(&mut self, answer: Answer) {
        if answer.nonce != self.session.nonce || self.refusal.is_some() {
            return;
        }
        if answer.refusal.is_some() {
            self.refusal = answer.refusal;
            return self.touch_all();
        }
        if answer.link > self.link {
            (self.link, self.orders_taken) = (answer.link, 0);
            self.connected();
            self.reports = Outbox::new(self.replicas.iter().map(|(key, replica)| (key.clone(), replica.report())));
        }
        if let Some(from) = answer.renews.filter(|&from| answer.link == self.link && from <= self.last_sent) {
            self.is_answered |= from == self.last_sent;
            self.note_revision(answer.revision);
            self.reports.acknowledge(answer.reports_taken);
            self.take_orders(answer.orders);
            if self.lease.is_none_or(|lease| from > lease.from) {
                self.lease = Some(Lease { from, length: answer.lease });
            }
        }
    }

    /// A manager that was started on an empty store by mistake must not make it forget the real one.
    fn note_revision(&mut self, told: Revision) {
        let known = if told.store == self.revision.store { self.revision.serial } else { 0 };
        if told.serial > known {
            self.revision = told;
        }
    }

    fn take_orders(&mut self, orders: Batch<Order>) {
        if orders.version <= self.orders_taken {
            return;
        }
        (self.orders_taken, self.has_news) = (orders.version, true);
        if orders.is_complete {
            self.replicas.values_mut().for_each(|replica| replica.order = None);
            self.touch_all();
        }
        for (key, order) in orders.entries {
            self.replicas.entry(key.clone()).or_default().order = order;
            self.touched.insert(key);
        }
    }

    /// The verb that was running for a partition has ended. An error is its cause, or its hook's last lines.
    pub fn finished(&mut self, key: &Key, result: Result<(), String>, now: Moment) {
        let Some(replica) = self.replicas.get_mut(key) else { return };
        if replica.finish(result, now).is_some_and(Verb::copies) {
            self.copies -= 1;
        }
        self.touched.insert(key.clone());
    }

    /// The service says which replicas have failed. All others are well.
    pub fn checked(&mut self, failed: &BTreeSet<Key>) {
        for (key, replica) in &mut self.replicas {
            let is_failed = replica.record.data == Data::Held && failed.contains(key);
            if std::mem::replace(&mut replica.is_failed, is_failed) != is_failed {
                self.touched.insert(key.clone());
            }
        }
    }

    /// The service says that a replica has restarted. A leader is told to `follow`, and most often leads again in a new
    /// epoch. The manager has any other replica `sync`.
    pub fn restarted(&mut self, key: &Key) {
        if let Some(replica) = self.replicas.get_mut(key) {
            self.resigned.extend(replica.restart().then(|| key.clone()));
            self.touched.insert(key.clone());
        }
    }

    /// The service says what a replica uses now.
    pub fn measured(&mut self, key: &Key, amounts: &BTreeMap<String, f64>, now: Moment) {
        if let Some(replica) = self.replicas.get_mut(key).filter(|replica| replica.record.data == Data::Held) {
            replica.usage.observe(amounts, now);
            self.touched.insert(key.clone());
        }
    }

    /// Begins to shut down: its leaders step down, for the manager to name others at once.
    pub fn leave(&mut self, now: Moment) {
        const PATIENCE: Duration = Duration::from_secs(2);
        self.leaves_by.get_or_insert(now + PATIENCE);
        self.has_news = true;
        self.touch_all();
        // Something for the manager to acknowledge, even if no replica changes.
        self.reports.put(Key::default(), None);
    }

    /// Whether it has left or been refused, and has done what it can. The shell then exits.
    pub fn is_done(&self, now: Moment) -> bool {
        let is_late = self.leaves_by.is_some_and(|by| now >= by);
        let is_heard = self.refusal.is_some() || is_late || self.reports.is_delivered();
        let is_at_rest = |replica: &Replica| {
            replica.running.is_none() && (replica.record.role == Role::Follower || replica.failure.is_some())
        };
        self.is_stopping() && self.touched.is_empty() && is_heard && self.replicas.values().all(is_at_rest)
    }

    /// Why a manager has refused it.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// When the lease runs out.
    pub fn deadline(&self) -> Option<Moment> {
        self.lease.map(|lease| lease.from + lease.length)
    }

    /// The time between heartbeats.
    pub fn interval(&self) -> Duration {
        self.lease.map_or(FIRST_INTERVAL, |lease| lease.length / 10)
    }

    /// The replicas that it holds.
    pub fn held(&self) -> impl Iterator<Item = &Key> {
        self.replicas.iter().filter(|(_, replica)| replica.record.data == Data::Held).map(|(key, _)| key)
    }

    /// When to ask for effects next, if nothing happens before.
    pub fn next_wake(&self) -> Moment {
        let resign_at = self.lease.filter(|_| self.was_leased && !self.config.keep_leading).map(Lease::resign_at);
        let timer = self.timers.first().map(|&(at, _)| at);
        [resign_at, timer].into_iter().flatten().fold(self.next_heartbeat(), Moment::min)
    }

    /// An agent that has been refused sends no more, so it only looks at the clock as often.
    fn next_heartbeat(&self) -> Moment {
        self.interval() + if self.refusal.is_some() { self.last_woken } else { self.last_sent }
    }

    /// Acts on all that has happened, and on the time.
    pub fn effects(&mut self, now: Moment) -> Effects {
        self.last_woken = now;
        let is_leased = self.lease.is_some_and(|lease| now < lease.resign_at());
        if std::mem::replace(&mut self.was_leased, is_leased) != is_leased {
            self.touch_all();
        }
        while self.timers.first().is_some_and(|&(at, _)| at <= now) {
            self.touched.extend(self.timers.pop_first().map(|(_, key)| key));
        }
        let mut effects = Effects { resigned: std::mem::take(&mut self.resigned), ..Effects::default() };
        while let Some(key) = self.touched.pop_first().or_else(|| self.next_in_queue()) {
            self.revise(key, now, &mut effects);
        }
        if self.refusal.is_none() && ((self.has_news && self.is_answered) || now >= self.last_sent + self.interval()) {
            effects.heartbeat = Some(self.heartbeat(now));
        }
        effects
    }

    fn next_in_queue(&mut self) -> Option<Key> {
        if self.copies < MOST_COPIES { self.queued.pop_front() } else { None }
    }

    fn is_stopping(&self) -> bool {
        self.leaves_by.is_some() || self.refusal.is_some()
    }

    fn touch_all(&mut self) {
        self.touched.extend(self.replicas.keys().cloned());
    }

    fn revise(&mut self, key: Key, now: Moment, effects: &mut Effects) {
        let is_stopping = self.is_stopping();
        let Some(replica) = self.replicas.get_mut(&key) else { return };
        let may_go_on = !is_stopping && (self.was_leased || (self.config.keep_leading && self.lease.is_some()));
        if replica.resign_unless(may_go_on) {
            effects.resigned.push(key.clone());
        }
        replica.adopt_if_ordered();
        let due = replica.due(self.was_leased).filter(|&verb| !is_stopping || verb == Verb::Follow);
        self.timers.remove(&(replica.alarm, key.clone()));
        if replica.running.is_some() {
            effects.cancelled.extend(replica.cancel_if_needless(is_stopping, now).then(|| key.clone()));
        } else if let Some(verb) = due.filter(|&verb| replica.may_try(verb, now)) {
            if verb.copies() && self.copies >= MOST_COPIES {
                self.queued.push_back(key.clone());
            } else {
                self.copies += usize::from(verb.copies());
                let limit = if verb.copies() { self.config.copy_limit } else { self.config.verb_limit };
                effects.calls.push(replica.begin(&key, verb, now.saturating_add(limit)));
            }
        } else if due.is_none() && self.was_leased && !is_stopping {
            replica.forget_failure_if_in_order();
        }
        replica.record_membership();
        let is_busy = due.is_some() || replica.running.is_some();
        if is_busy && replica.alarm > now && !matches!(replica.running, Some(Running { is_cancelled: true, .. })) {
            self.timers.insert((replica.alarm, key.clone()));
        }
        let was_idle = self.busy.is_empty();
        _ = if is_busy && !replica.is_leftover() { self.busy.insert(key.clone()) } else { self.busy.remove(&key) };
        self.has_news |= was_idle != self.busy.is_empty();
        self.publish(key, effects);
    }

    /// Stores and reports what has changed of a replica, and forgets one that is gone.
    fn publish(&mut self, key: Key, effects: &mut Effects) {
        let Some(replica) = self.replicas.get_mut(&key) else { return };
        let report = replica.report();
        if report.record != replica.published.record {
            let exists = report.record.data != Data::Absent;
            effects.records.insert(key.clone(), exists.then(|| report.record.clone()));
        }
        if report.record.data == Data::Absent && replica.order.is_none() && replica.running.is_none() {
            self.replicas.remove(&key);
            self.reports.put(key, None);
        } else if report != replica.published {
            replica.published = report.clone();
            self.reports.put(key, Some(report));
            self.has_news = true;
        }
    }

    fn heartbeat(&mut self, now: Moment) -> Heartbeat {
        // No two have the same time, so that the manager can tell which is the later.
        (self.last_sent, self.has_news) = (now.max(self.last_sent + Duration::from_nanos(1)), false);
        self.is_answered = false;
        let reports = if self.link == 0 { Batch::default() } else { self.reports.batch() };
        Heartbeat {
            host: self.config.host.clone(),
            session: self.session,
            link: self.link,
            sent: self.last_sent,
            registration: reports.is_complete.then(|| self.config.registration.clone()),
            reports,
            orders_taken: self.orders_taken,
            is_idle: self.busy.is_empty(),
            is_leaving: self.leaves_by.is_some(),
            revision: self.revision,
        }
    }
}
