//! `max_moving`: in one wave, only so many replicas of a set leave hosts that are up.

use smallvec::SmallVec;

use super::Gauge;
use crate::Objection;
use crate::model::{ReplicaId, SetId, Table};
use crate::placement::{Breach, Placement, Spot};
use crate::rules::Rule;
use crate::rules::counting::Counts;

#[derive(Clone)]
pub(super) struct MaxMoving {
    gauge: Gauge,
    most: i64,
    under_way: Counts<SetId>,
}

impl MaxMoving {
    pub fn new(gauge: Gauge, most: u32) -> Self {
        Self { gauge, most: most.into(), under_way: Counts::default() }
    }

    /// The sets in which a step counts.
    fn disrupted(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> SmallVec<[SetId; 2]> {
        let is_chosen = || self.gauge.part(placement, replica, placement.spots[replica]).is_some();
        if placement.disrupts(replica, to) && is_chosen() {
            self.gauge.sets(placement, replica)
        } else {
            SmallVec::new()
        }
    }
}

impl Rule for MaxMoving {
    fn count(&mut self, _: &Placement, _: ReplicaId, _: Spot, _: i64) -> Breach {
        Breach::NONE
    }

    fn penalty(&self, _: &Placement, _: ReplicaId, _: Spot) -> Breach {
        Breach::NONE
    }

    fn objection(&self, placement: &Placement, _: ReplicaId, _: Spot) -> Objection {
        Objection::Budget { budget: placement.model.rule_name(self.gauge.row.name).into() }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        self.disrupted(placement, replica, to).into_iter().any(|set| self.under_way.get(set) >= self.most)
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        self.disrupted(placement, replica, to).into_iter().for_each(|set| _ = self.under_way.add(set, sign));
    }
}
