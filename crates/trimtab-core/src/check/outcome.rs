use super::breaches::Breaches;
use super::definitions::active;
use crate::model::{Amount, Layout, Model, PartitionId};
use crate::{Findings, Status, Unplaced};

/// Where safe waves lead.
pub(crate) struct Outcome {
    /// In exact list order.
    pub layout: Layout,
    pub findings: Findings,
    /// Each partition that stays on a host that it must leave, with the index of that violation.
    pub stranded: Vec<(usize, PartitionId)>,
    pub move_cost: Amount,
}

/// What is missing or broken in a layout. It gives no reasons for what is unplaced: that takes a search.
pub(crate) fn judge(model: &Model, layout: &Layout) -> Findings {
    findings(model, layout, super::rules::breaches(model, layout).binding(model))
}

pub(super) fn findings(model: &Model, layout: &Layout, breaches: Breaches) -> Findings {
    let unplaced = model.partitions.entries().filter_map(|(partition, row)| {
        let count = row.wanted.saturating_sub(active(layout.of(partition)));
        (count > 0).then(|| Unplaced {
            workload: model.workloads[row.workload].name.clone(),
            partition: model.partition_names[partition].clone(),
            count,
            reasons: Vec::new(),
        })
    });
    let (unplaced, violations): (Vec<_>, _) = (unplaced.collect(), breaches.into_violations(model));
    let status = if unplaced.is_empty() && violations.is_empty() { Status::Ok } else { Status::Partial };
    Findings { status, unplaced, violations }
}
