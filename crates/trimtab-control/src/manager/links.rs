//! Heartbeats and their answers: who may run a host, its lease, and what it reports.

use std::sync::Arc;

use trimtab_core::{Name, Quantity};
use trimtab_status::Event;

use super::Manager;
use super::config::with_clock_margin;
use super::host::{Host, HostName, HostRecord, Link, Presence};
use super::now::Now;
use super::partition::Partition;
use super::store::Entry;
use crate::Key;
use crate::outbox::Outbox;
use crate::wire::{Answer, Batch, Data, Heartbeat, Registration, Report, Session};

/// Counters that agents report are refused above this, which no clock reaches, so that adding to them is safe.
const HIGHEST_COUNTER: u64 = 1 << 62;
const LONGEST_NAME: usize = 255;
const MOST_LABELS: usize = 1_000;

impl Manager {
    /// An agent has spoken. Answers go to the connection that it last spoke on.
    pub fn heard(&mut self, connection: u64, heartbeat: Heartbeat, now: Now) {
        self.now = now;
        if !self.is_confirmed() || self.store.outdated().is_some() {
            return;
        }
        let (name, session) = (HostName::from(&heartbeat.host), heartbeat.session);
        let refusal = fault_of(&heartbeat).or_else(|| self.rival_of(&name, session));
        let evidence = refusal.is_none().then(|| self.evidence_of_later_store(&heartbeat)).flatten();
        if let Some(evidence) = evidence {
            return self.stop_granting(evidence);
        }
        if let Some(refusal) = refusal.or_else(|| self.rival_history(&heartbeat)) {
            if !self.history.iter().rev().take(8).any(|event| event.message == refusal) {
                self.note(Event::new("refused", refusal.clone()).on(&format!("{name:.LONGEST_NAME$}")));
            }
            let answer = Answer { nonce: session.nonce, refusal: Some(refusal), ..Answer::default() };
            return self.pending.refusals.push((connection, answer));
        }
        let host =
            self.hosts.entry(name.clone()).or_insert_with(|| Host::new(HostRecord::removed(), now, self.grace_ends));
        let is_current = |link: &&mut Link| link.session == session && link.number >= heartbeat.link;
        match host.link.as_mut().filter(is_current) {
            Some(link) if link.sent.is_some_and(|latest| heartbeat.sent < latest) => return,
            Some(link) => {
                (link.connection, link.is_awaited) = (connection, false);
                if link.number == heartbeat.link {
                    self.take(&name, heartbeat);
                }
            }
            None => {
                self.store.pass_serial(heartbeat.link);
                let number = self.store.serial();
                let (sent, reports_taken, orders, is_idle, is_awaited) = Default::default();
                host.link =
                    Some(Link { number, session, connection, sent, reports_taken, orders, is_idle, is_awaited });
            }
        }
        self.pending.hosts.insert(name);
    }

    /// Why another agent has the better right to a host.
    fn rival_of(&self, name: &str, session: Session) -> Option<String> {
        let host = self.hosts.get(name)?;
        let holder = host.record.session.filter(|&holder| holder != session);
        match holder {
            None if host.is_removed() && host.record.session.is_some() => {
                Some(format!("the host {name} has been removed"))
            }
            Some(holder) if host.is_online() && holder.identity != session.identity => Some(format!(
                "the host {name} is run by another agent, whose lease has not run out; stop whichever has the \
                 wrong --state"
            )),
            Some(holder) if host.is_online() && holder.run >= session.run => {
                Some(format!("the host {name} is run by a later agent, with a copy of this one's --state"))
            }
            _ => None,
        }
    }

    /// Takes a heartbeat on the current link.
    fn take(&mut self, name: &HostName, heartbeat: Heartbeat) {
        let Some(host) = self.hosts.get_mut(name) else { return };
        let Some(link) = &mut host.link else { return };
        let is_first = link.orders.is_none();
        if is_first && !(heartbeat.reports.is_complete && heartbeat.registration.is_some()) {
            return;
        }
        (link.sent, link.is_idle) = (Some(heartbeat.sent), heartbeat.is_idle);
        link.orders.get_or_insert_with(|| Outbox::new([])).acknowledge(heartbeat.orders_taken);
        let has_news = heartbeat.reports.version > link.reports_taken;
        link.reports_taken = link.reports_taken.max(heartbeat.reports.version);

        let was_doubted = host.heard.is_none_or(|heard| self.now.moment > heard + self.config.doubt());
        host.heard = Some(self.now.moment);
        host.leased_until = host.leased_until.max(self.now.moment + with_clock_margin(self.config.lease));
        let starts_to_leave = std::mem::replace(&mut host.is_leaving, heartbeat.is_leaving) != heartbeat.is_leaving;
        let returns = !host.is_online() && !heartbeat.is_leaving;

        if let Some(registration) = heartbeat.registration.filter(|_| is_first) {
            self.register(name, heartbeat.session, registration);
        }
        if returns {
            self.judge(name, Presence::Online);
        }
        if starts_to_leave {
            self.execution.interrupt();
        }
        if was_doubted || starts_to_leave {
            self.touch_host(name);
        }
        if has_news {
            self.take_reports(name, heartbeat.reports);
        }
    }

    fn register(&mut self, name: &HostName, session: Session, registration: Registration) {
        let Some(host) = self.hosts.get_mut(name) else { return };
        let has_moved = host.record.registration.endpoint != registration.endpoint;
        if host.record.registration != registration {
            self.execution.invalidate();
        }
        if (host.record.session, &host.record.registration) != (Some(session), &registration) {
            (host.record.session, host.record.registration) = (Some(session), registration);
            self.store.put(Entry::Host(name), &host.record);
        }
        // The link starts from nothing, so every order is due again. The first batch must have them all.
        for key in &host.partitions {
            let Some(partition) = self.partitions.get_mut(key).map(Arc::make_mut) else { continue };
            partition.forget_order(name);
            if has_moved {
                partition.roster = self.store.serial();
            }
            self.pending.urgent.insert(key.clone());
        }
    }

    fn take_reports(&mut self, name: &HostName, reports: Batch<Report>) {
        let Some(host) = self.hosts.get_mut(name) else { return };
        let mut unlisted = Default::default();
        if reports.is_complete {
            host.orphans.clear();
            unlisted = host.partitions.clone();
        }
        for (key, report) in reports.entries {
            unlisted.remove(&key);
            self.take_report(name, key, report.unwrap_or_default());
        }
        unlisted.into_iter().for_each(|key| self.take_report(name, key, Report::default()));
    }

    pub(super) fn take_report(&mut self, name: &HostName, key: Key, report: Report) {
        self.inherit_if_first_sign(&key, &report.record);
        // A copy of a partition that is deleted may be from after an old snapshot, so it is left alone too.
        let is_expected =
            |partition: &Arc<Partition>| partition.desired.wanted > 0 || partition.replica(name).is_some();
        if self.partitions.get(&key).is_some_and(is_expected) {
            self.change(&key, |partition, context| partition.observe(name, &report, context));
            self.pending.partitions.insert(key);
        } else if let Some(host) = self.hosts.get_mut(name) {
            match report.record.data {
                Data::Absent => host.orphans.remove(&key),
                _ => host.orphans.insert(key, report),
            };
        }
    }

    pub(super) fn take_answers(&mut self) -> Vec<(u64, Answer)> {
        let revision = self.store.revision();
        let answer = |name: HostName| {
            let link = self.hosts.get_mut(&name)?.link.as_mut().filter(|link| !link.is_awaited)?;
            link.is_awaited = link.orders.as_ref().is_some_and(|orders| !orders.is_delivered());
            let answer = Answer {
                nonce: link.session.nonce,
                link: link.number,
                renews: link.sent,
                lease: self.config.lease,
                orders: link.orders.as_ref().map(Outbox::batch).unwrap_or_default(),
                reports_taken: link.reports_taken,
                refusal: None,
                revision,
            };
            Some((link.connection, answer))
        };
        let answers = std::mem::take(&mut self.pending.hosts).into_iter().filter_map(answer);
        answers.chain(std::mem::take(&mut self.pending.refusals)).collect()
    }
}

/// What no agent may say.
fn fault_of(heartbeat: &Heartbeat) -> Option<String> {
    let name = &heartbeat.host;
    if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        return Some(format!("a host's name has 1 to {LONGEST_NAME} bytes, and no control character"));
    }
    let reports = heartbeat.reports.entries.iter().filter_map(|(_, report)| report.as_ref());
    if reports
        .map(|report| report.record.latest_epoch())
        .chain([heartbeat.link])
        .any(|counter| counter > HIGHEST_COUNTER)
    {
        return Some(format!("the host {name} reports an epoch or a link that no manager gave"));
    }
    let Registration { capacity, labels, endpoint } = heartbeat.registration.as_ref()?;
    let unreadable = capacity.iter().find_map(|(resource, amount)| Some((resource, amount.parse::<Quantity>().err()?)));
    let mut texts = capacity.iter().chain(labels).flat_map(|(key, value)| [key, value]).chain(endpoint);
    let fault = if texts.any(|text| text.len() > Name::MAX_BYTES) {
        format!("a label, a resource or an endpoint that is past the limit of {} bytes", Name::MAX_BYTES)
    } else if labels.len() > MOST_LABELS {
        format!("more than {MOST_LABELS} labels")
    } else if let Some((resource, error)) = unreadable {
        format!("an unreadable capacity of {resource}: {error}")
    } else if capacity.keys().chain(labels.keys()).any(String::is_empty) {
        "a resource or a label with no name".into()
    } else if capacity.len() > trimtab_core::Cluster::MAX_RESOURCES / 4 {
        "too many resources".into()
    } else if labels.contains_key("host") {
        "a label `host`, which is always the host's name".into()
    } else if endpoint.as_ref().is_some_and(|endpoint| endpoint.is_empty() || endpoint.contains(',')) {
        "an endpoint that is empty or holds a comma".into()
    } else {
        return None;
    };
    Some(format!("the host {name} has {fault}"))
}
