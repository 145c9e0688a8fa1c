//! `spare`: a spare host takes only replicas that leave a down or draining host, and fit nowhere else.

use super::{Draft, Kind, Rule, Tier};
use crate::Objection;
use crate::model::{Id, ReplicaId, Table};
use crate::placement::{Breach, Placement, Spot};

pub(super) fn add(draft: &mut Draft) {
    if !draft.placement.spares.is_clear() {
        draft.add(Kind::new("spare", Tier::LastResort).host_filter(), Spare, draft.workloads(|_| true));
    }
}

#[derive(Clone)]
struct Spare;

fn takes_spare(placement: &Placement, replica: ReplicaId, to: Spot) -> bool {
    placement.spares.contains(to.host.index()) && placement.needs_admission(replica, to)
}

fn is_evacuating(placement: &Placement, from: Spot) -> bool {
    from.active && placement.state_at(from).must_empty()
}

impl Rule for Spare {
    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        self.penalty(placement, replica, spot) * sign
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        if !takes_spare(placement, replica, to) {
            return Breach::NONE;
        }
        Breach::of(1) + Breach::forbidden(!is_evacuating(placement, placement.origin(replica)))
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, to: Spot) -> Objection {
        Objection::Spare { host: placement.model.host_name(to.host) }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        let from = placement.spots[replica];
        from.host != to.host && takes_spare(placement, replica, to) && !is_evacuating(placement, from)
    }
}
