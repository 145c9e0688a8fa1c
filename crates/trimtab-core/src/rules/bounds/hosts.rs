//! `require`, `avoid` and `prefer`: the hosts that the chosen replicas may be on.

use std::sync::Arc;

use super::effects;
use crate::Objection;
use crate::model::{Bound, HostSetId, Id, ReplicaId, RuleRow, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::Rule;
use crate::rules::admission::label_objection;

#[derive(Clone)]
pub(super) struct Hosts {
    pub row: Arc<RuleRow>,
    pub allowed: HostSetId,
}

impl Hosts {
    #[inline]
    fn refuses(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> bool {
        placement.counts(spot)
            && !placement.model.host_sets[self.allowed].contains(spot.host.index())
            && self.row.selection.roles_in(placement.partition(replica)).includes(spot.leads)
    }

    /// A replica may also come to be refused where it is, by a change of role.
    fn is_newly_refused(&self, placement: &Placement, replica: ReplicaId, from: Spot, to: Spot) -> bool {
        self.refuses(placement, replica, to) && !(from.host == to.host && self.refuses(placement, replica, from))
    }
}

impl Rule for Hosts {
    fn is_local(&self) -> bool {
        true
    }

    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        self.penalty(placement, replica, spot) * sign
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        match self.refuses(placement, replica, to) {
            true => {
                Breach::of(1)
                    + Breach::forbidden(self.is_newly_refused(placement, replica, placement.origin(replica), to))
            }
            false => Breach::NONE,
        }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Objection {
        let (workload, host) = (placement.workload(replica), &placement.model.hosts[to.host]);
        match &self.row.bound {
            Bound::Hosts { require, avoid, .. } if !self.row.is_soft => label_objection(workload, host, require, avoid),
            _ => Objection::NotPreferred { host: host.name.clone(), workload: workload.called() },
        }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        effects(placement, replica, to)
            .any(|(id, next)| self.is_newly_refused(placement, id, placement.spots[id], next))
    }
}
