//! `selector`: every label of `require` matches, and none of `avoid`.

use itertools::Itertools;

use super::Draft;
use super::terms::Term;
use crate::model::{HostId, Model, WorkloadRow};
use crate::{Host, Name};

pub(super) fn add(draft: &mut Draft) {
    Term::add(draft, "selector", allows, objection);
}

/// Whether a host's label has one of the values, which the model keeps sorted.
pub(crate) fn matches(host: &Host, (label, values): (&Name, &Vec<Name>)) -> bool {
    host.label(label).is_some_and(|value| values.binary_search(value).is_ok())
}

pub(super) fn allows(model: &Model, workload: &WorkloadRow, host: HostId) -> bool {
    let host = &model.hosts[host];
    workload.require.iter().all(|term| matches(host, term)) && !workload.avoid.iter().any(|term| matches(host, term))
}

fn objection(model: &Model, workload: &WorkloadRow, host: HostId) -> String {
    const SHOWN: usize = 4;
    let host = &model.hosts[host];
    let has = |label: &Name| host.label(label).map_or(format!("no label {label}"), |value| format!("{label}={value}"));
    let unmet = workload.require.iter().filter(|&term| !matches(host, term)).map(|(label, values)| {
        let more = if values.len() > SHOWN { " or others" } else { "" };
        format!("{}, not {}{more}", has(label), values.iter().take(SHOWN).format(" or "))
    });
    let avoided = workload.avoid.iter().filter(|&term| matches(host, term));
    let avoided = avoided.map(|(label, _)| format!("{}, which {} avoids", has(label), workload.title));
    format!("{} has {}", host.name, unmet.chain(avoided).format(", and "))
}
