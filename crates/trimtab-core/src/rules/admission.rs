//! `selector`, `taint` and `reservation`: the hosts that a workload may use, whatever else runs there.

use std::sync::Arc;

use itertools::Itertools;

use super::eligibility::{Test, is_unreserved, selects, tolerates};
use super::{Draft, Eligibility, Kind, PerReplica, ReplicaRule, Tier};
use crate::model::{HostId, ReplicaId, WorkloadRow};
use crate::placement::{Breach, Placement, Spot};
use crate::{Host, LabelMismatch, Name, Objection, Selector};

type Objector = fn(&WorkloadRow, &Host) -> Objection;

const RULES: [(&str, Test, Objector); 3] =
    [("selector", selects, labels), ("taint", tolerates, taints), ("reservation", is_unreserved, reservation)];

pub(super) fn add(draft: &mut Draft) {
    for (name, allows, objection) in RULES {
        let bound = draft.eligibility.workloads_refused_by(&draft.placement.model, allows);
        let rule = Admission { eligibility: draft.eligibility.clone(), allows, objection };
        draft.add(Kind::new(name, Tier::Own).host_filter(), PerReplica(rule), bound);
    }
}

#[derive(Clone)]
struct Admission {
    eligibility: Arc<Eligibility>,
    allows: Test,
    objection: Objector,
}

impl ReplicaRule for Admission {
    fn judge(&self, placement: &Placement, replica: ReplicaId, spot: Spot) -> Breach {
        let is_allowed = self.eligibility.allows(placement.row(replica).workload, spot.host)
            || !placement.counts(spot)
            || (self.allows)(&placement.model, placement.workload(replica), spot.host);
        if is_allowed {
            Breach::NONE
        } else {
            Breach::of(1) + Breach::forbidden(placement.needs_admission(replica, spot))
        }
    }

    fn objection(&self, placement: &Placement, replica: ReplicaId, host: HostId) -> Objection {
        (self.objection)(placement.workload(replica), &placement.model.hosts[host])
    }
}

fn labels(workload: &WorkloadRow, host: &Host) -> Objection {
    label_objection(workload, host, &workload.require, &workload.avoid)
}

pub(super) fn label_objection(workload: &WorkloadRow, host: &Host, require: &Selector, avoid: &Selector) -> Objection {
    let matches =
        |host: &Host, (label, values): (&Name, &Vec<Name>)| host.label(label).is_some_and(|it| values.contains(it));
    let required = require.iter().filter(|&term| !matches(host, term));
    let required = required.map(|(label, values)| (label, Some(values.clone())));
    let avoided = avoid.iter().filter(|&term| matches(host, term)).map(|(label, _)| (label, None));
    let mismatches = required.chain(avoided).map(|(label, required)| LabelMismatch {
        label: label.clone(),
        value: host.label(label).cloned(),
        required,
    });
    Objection::Labels { host: host.name.clone(), workload: workload.called(), mismatches: mismatches.collect() }
}

fn taints(workload: &WorkloadRow, host: &Host) -> Objection {
    let taints = host.taints.iter().filter(|taint| !workload.tolerate.contains(taint)).cloned().sorted().collect();
    Objection::Tainted { host: host.name.clone(), workload: workload.called(), taints }
}

fn reservation(_: &WorkloadRow, host: &Host) -> Objection {
    Objection::Reserved { host: host.name.clone(), tenant: host.reserved_for.clone().unwrap_or_default() }
}
