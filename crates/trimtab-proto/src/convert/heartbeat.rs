use std::time::Duration;

use trimtab_control::{Key, wire};

use super::enums::Numbered;
use super::{Malformed, nanos};
use crate::v1;

impl From<wire::Heartbeat> for v1::Heartbeat {
    fn from(heartbeat: wire::Heartbeat) -> Self {
        let wire::Session { identity, run, nonce, .. } = heartbeat.session;
        let wire::Batch { version, is_complete, entries, .. } = heartbeat.reports;
        let entries = entries.into_iter().map(|(key, report)| v1::ReportEntry {
            workload: key.workload().into(),
            partition: key.partition().into(),
            report: report.map(Into::into),
        });
        Self {
            host: heartbeat.host,
            session: Some(v1::Session { identity, run, nonce }),
            link: heartbeat.link,
            sent_nanos: nanos(heartbeat.sent),
            registration: heartbeat.registration.map(Into::into),
            reports: Some(v1::Reports { version, is_complete, entries: entries.collect() }),
            orders_taken: heartbeat.orders_taken,
            is_idle: heartbeat.is_idle,
            is_leaving: heartbeat.is_leaving,
            revision: Some(heartbeat.revision.into()),
        }
    }
}

impl TryFrom<v1::Heartbeat> for wire::Heartbeat {
    type Error = Malformed;

    fn try_from(heartbeat: v1::Heartbeat) -> Result<Self, Malformed> {
        let v1::Session { identity, run, nonce } = heartbeat.session.ok_or(Malformed::Missing("session"))?;
        let v1::Reports { version, is_complete, entries } = heartbeat.reports.unwrap_or_default();
        let entries = entries.into_iter().map(|entry| {
            Ok((Key::new(&entry.workload, &entry.partition), entry.report.map(TryInto::try_into).transpose()?))
        });
        let entries = entries.collect::<Result<_, Malformed>>()?;
        Ok(build!(Self {
            host: heartbeat.host,
            session: wire::Session::new(identity, run, nonce),
            link: heartbeat.link,
            sent: Duration::from_nanos(heartbeat.sent_nanos),
            registration: heartbeat.registration.map(Into::into),
            reports: build!(wire::Batch<_> { version: version, is_complete: is_complete, entries: entries }),
            orders_taken: heartbeat.orders_taken,
            is_idle: heartbeat.is_idle,
            is_leaving: heartbeat.is_leaving,
            revision: heartbeat.revision.unwrap_or_default().into(),
        }))
    }
}

impl From<wire::Registration> for v1::Registration {
    fn from(wire::Registration { capacity, labels, endpoint, .. }: wire::Registration) -> Self {
        Self { capacity, labels, endpoint }
    }
}

impl From<v1::Registration> for wire::Registration {
    fn from(host: v1::Registration) -> Self {
        build!(Self { capacity: host.capacity, labels: host.labels, endpoint: host.endpoint })
    }
}

impl From<wire::Report> for v1::Report {
    fn from(wire::Report { record, stamp, is_failed, has_restarted, failure, usage, .. }: wire::Report) -> Self {
        Self { record: Some(record.into()), stamp, is_failed, has_restarted, failure: failure.map(Into::into), usage }
    }
}

impl TryFrom<v1::Report> for wire::Report {
    type Error = Malformed;

    fn try_from(report: v1::Report) -> Result<Self, Malformed> {
        Ok(build!(Self {
            record: report.record.ok_or(Malformed::Missing("record"))?.try_into()?,
            stamp: report.stamp,
            is_failed: report.is_failed,
            has_restarted: report.has_restarted,
            failure: report.failure.map(TryInto::try_into).transpose()?,
            usage: report.usage,
        }))
    }
}

impl From<wire::Record> for v1::Record {
    fn from(record: wire::Record) -> Self {
        let wire::Record { caught_up, epoch, roster, resources, address, followed, .. } = record;
        let (data, role, membership) = (record.data.number(), record.role.number(), record.membership.map(Into::into));
        Self { data, caught_up, epoch, role, roster, resources, address, followed, membership }
    }
}

impl TryFrom<v1::Record> for wire::Record {
    type Error = Malformed;

    fn try_from(record: v1::Record) -> Result<Self, Malformed> {
        Ok(build!(Self {
            data: wire::Data::from_number(record.data)?,
            caught_up: record.caught_up,
            epoch: record.epoch,
            role: wire::Role::from_number(record.role)?,
            roster: record.roster,
            resources: record.resources,
            address: record.address,
            followed: record.followed,
            membership: record.membership.map(Into::into),
        }))
    }
}

impl From<wire::Failure> for v1::Failure {
    fn from(wire::Failure { verb, count, message, .. }: wire::Failure) -> Self {
        Self { verb: verb.number(), count, message }
    }
}

impl TryFrom<v1::Failure> for wire::Failure {
    type Error = Malformed;

    fn try_from(v1::Failure { verb, count, message }: v1::Failure) -> Result<Self, Malformed> {
        Ok(Self::new(wire::Verb::from_number(verb)?, count, message))
    }
}
