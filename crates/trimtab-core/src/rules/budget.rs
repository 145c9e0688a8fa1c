//! `budget`: in one wave, only so many replicas of some workloads leave hosts that are up.

use std::collections::BTreeMap;

use super::{Draft, Kind, Rule, Tier};
use crate::model::{ReplicaId, Table, WorkloadId};
use crate::placement::{Breach, Placement, Spot};
use crate::{Name, Objection};

pub(super) fn add(draft: &mut Draft) {
    let model = draft.placement.model.clone();
    let mut members = BTreeMap::<&Name, Vec<WorkloadId>>::new();
    for (workload, row) in model.workloads.entries() {
        row.budgets.iter().for_each(|budget| members.entry(budget).or_default().push(workload));
    }
    for (name, bound) in members {
        let budget = Budget { name: name.clone(), most: model.policy.budgets[name].into(), under_way: 0 };
        draft.add(Kind::new("budget", Tier::Own), budget, bound);
    }
}

#[derive(Clone)]
struct Budget {
    name: Name,
    most: i64,
    under_way: i64,
}

impl Rule for Budget {
    fn is_local(&self) -> bool {
        true
    }

    fn count(&mut self, placement: &Placement, replica: ReplicaId, spot: Spot, sign: i64) -> Breach {
        self.penalty(placement, replica, spot) * sign
    }

    fn penalty(&self, placement: &Placement, replica: ReplicaId, to: Spot) -> Breach {
        Breach::forbidden(self.most == 0 && placement.is_disrupted(replica, to))
    }

    fn objection(&self, _: &Placement, _: ReplicaId, _: Spot) -> Objection {
        Objection::Budget { budget: self.name.clone() }
    }

    fn blocks(&self, placement: &Placement, replica: ReplicaId, to: Spot, _: &Table<ReplicaId, Spot>) -> bool {
        self.under_way >= self.most && placement.disrupts(replica, to)
    }

    fn hold(&mut self, placement: &Placement, replica: ReplicaId, to: Spot, sign: i64) {
        self.under_way += sign * i64::from(placement.disrupts(replica, to));
    }
}
