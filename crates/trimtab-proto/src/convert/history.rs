//! What agents remember for a manager, and so travels both ways.

use std::sync::Arc;

use trimtab_control::wire;

use crate::v1;

impl From<wire::Revision> for v1::Revision {
    fn from(wire::Revision { store, serial, .. }: wire::Revision) -> Self {
        Self { store, serial }
    }
}

impl From<v1::Revision> for wire::Revision {
    fn from(revision: v1::Revision) -> Self {
        build!(Self { store: revision.store, serial: revision.serial })
    }
}

impl From<Arc<wire::Membership>> for v1::Membership {
    fn from(membership: Arc<wire::Membership>) -> Self {
        let member = |&wire::Member { ref host, is_in_sync, joined, .. }| v1::membership::Member {
            host: host.to_string(),
            is_in_sync,
            joined,
        };
        let wire::Membership { store, version, epoch, ref members, .. } = *membership;
        Self { store, version, epoch, members: members.iter().map(member).collect() }
    }
}

impl From<v1::Membership> for Arc<wire::Membership> {
    fn from(v1::Membership { store, version, epoch, members }: v1::Membership) -> Self {
        let member = |it: v1::membership::Member| {
            build!(wire::Member { host: it.host.into(), is_in_sync: it.is_in_sync, joined: it.joined })
        };
        let members = members.into_iter().map(member).collect();
        Self::new(build!(wire::Membership { store: store, version: version, epoch: epoch, members: members }))
    }
}
