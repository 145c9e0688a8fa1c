use std::time::Duration;

use trimtab_control::{Key, wire};

use super::enums::Numbered;
use super::{Malformed, nanos};
use crate::v1;

impl From<wire::Answer> for v1::Answer {
    fn from(answer: wire::Answer) -> Self {
        let wire::Batch { version, is_complete, entries, .. } = answer.orders;
        let entries = entries.into_iter().map(|(key, order)| v1::OrderEntry {
            workload: key.workload().into(),
            partition: key.partition().into(),
            order: order.map(Into::into),
        });
        Self {
            nonce: answer.nonce,
            link: answer.link,
            renews_nanos: answer.renews.map(nanos),
            lease_nanos: nanos(answer.lease),
            orders: Some(v1::Orders { version, is_complete, entries: entries.collect() }),
            reports_taken: answer.reports_taken,
            refusal: answer.refusal,
            standbys: None,
            is_busy: false,
            revision: Some(answer.revision.into()),
        }
    }
}

impl TryFrom<v1::Answer> for wire::Answer {
    type Error = Malformed;

    fn try_from(answer: v1::Answer) -> Result<Self, Malformed> {
        let v1::Orders { version, is_complete, entries } = answer.orders.unwrap_or_default();
        let entries = entries.into_iter().map(|entry| {
            Ok((Key::new(&entry.workload, &entry.partition), entry.order.map(TryInto::try_into).transpose()?))
        });
        let entries = entries.collect::<Result<_, Malformed>>()?;
        Ok(build!(Self {
            nonce: answer.nonce,
            link: answer.link,
            renews: answer.renews_nanos.map(Duration::from_nanos),
            lease: Duration::from_nanos(answer.lease_nanos),
            orders: build!(wire::Batch<_> { version: version, is_complete: is_complete, entries: entries }),
            reports_taken: answer.reports_taken,
            refusal: answer.refusal,
            revision: answer.revision.unwrap_or_default().into(),
        }))
    }
}

impl From<wire::Order> for v1::Order {
    fn from(order: wire::Order) -> Self {
        let wire::Order { stamp, epoch, leads, roster, peers, resources, address, is_read_only, .. } = order;
        let (goal, membership) = (order.goal.number(), order.membership.map(Into::into));
        Self { goal, stamp, epoch, leads, roster, peers, resources, address, is_read_only, membership }
    }
}

impl TryFrom<v1::Order> for wire::Order {
    type Error = Malformed;

    fn try_from(order: v1::Order) -> Result<Self, Malformed> {
        Ok(build!(Self {
            goal: wire::Goal::from_number(order.goal)?,
            stamp: order.stamp,
            epoch: order.epoch,
            leads: order.leads,
            roster: order.roster,
            peers: order.peers,
            resources: order.resources,
            address: order.address,
            is_read_only: order.is_read_only,
            membership: order.membership.map(Into::into),
        }))
    }
}
