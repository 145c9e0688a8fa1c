//! What is unplaced or broken, and who goes short.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Name, Occupant, Tenancy, Unplaced, Violation};

use super::{counted, number};

/// `2 replicas are missing, but no hard rule is broken`.
pub fn trouble_overview(unplaced: &[Unplaced], violations: &[Violation]) -> String {
    let replicas = match missing(unplaced) {
        0 => "every replica is placed".into(),
        1 => "1 replica is missing".into(),
        count => format!("{} replicas are missing", number(count)),
    };
    let rules = match violations.len() {
        0 => "no hard rule is broken".into(),
        1 => "a hard rule is broken in 1 place".into(),
        count => format!("hard rules are broken in {} places", number(count)),
    };
    let joint = if unplaced.is_empty() == violations.is_empty() { "and" } else { "but" };
    format!("{replicas}, {joint} {rules}")
}

/// How many replicas they lack in all.
pub fn missing<'a>(unplaced: impl IntoIterator<Item = &'a Unplaced>) -> usize {
    unplaced.into_iter().map(|partition| partition.count as usize).sum()
}

/// Partitions that the same rules keep out make one group. The largest comes first.
pub fn by_obstacles(unplaced: &[Unplaced]) -> Vec<Vec<&Unplaced>> {
    let mut groups = BTreeMap::<Vec<&Name>, Vec<&Unplaced>>::new();
    for partition in unplaced {
        let rules = partition.reasons.iter().map(|reason| &reason.rule).sorted();
        groups.entry(rules.collect()).or_default().push(partition);
    }
    groups.into_values().sorted_by_key(|group| Reverse(group.len())).collect()
}

/// Whether it has every replica placed, within its limit of hosts.
pub fn is_content(tenancy: &Tenancy) -> bool {
    tenancy.unplaced == 0 && tenancy.more_hosts == 0 && tenancy.limit.is_none_or(|limit| tenancy.hosts <= limit)
}

/// What kind it is, the hosts that it has, and what it lacks.
pub fn tenancy_words(tenancy: &Tenancy) -> (&'static str, String, String) {
    let held = counted(tenancy.hosts, "host");
    let (kind, hosts) = match (tenancy.occupant, tenancy.limit) {
        (Occupant::Tenant, Some(most)) => ("pool", format!("{held} of at most {}", number(most))),
        (Occupant::IsolatedWorkload, Some(wanted)) => ("isolated", format!("{held} of {}", number(wanted))),
        _ => ("tenant", format!("on {held}")),
    };
    let unplaced = (tenancy.unplaced > 0).then(|| format!("{} unplaced", counted(tenancy.unplaced, "replica")));
    let need = (tenancy.more_hosts > 0).then(|| format!("would need {}", counted(tenancy.more_hosts, "more host")));
    (kind, hosts, unplaced.into_iter().chain(need).join("; "))
}
