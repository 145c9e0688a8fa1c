use itertools::Itertools;

use crate::text::counted;
use crate::{Fix, Remedy};

const MOST_MOVES_NAMED: usize = 3;

says!(Fix, |fix| fix.remedies.iter().join(", and "));
says!(Remedy, |remedy| sentence(remedy));

fn sentence(remedy: &Remedy) -> String {
    use Remedy::*;
    match remedy {
        RaiseMaxHosts { tenant, from, to } => format!("raise `max_hosts` of tenant {tenant} from {from} to {to}"),
        RaiseQuota { tenant, resource, from, to } => {
            format!("raise the {resource} quota of tenant {tenant} from {} to {}", from.with_unit(), to.with_unit())
        }
        RaiseMaxUtilization { resource, from, to } => {
            format!("raise `max_utilization` of {resource} from {from} to {to}")
        }
        RaiseGroupMax { group, from, to } => format!("raise `max` of group {group} from {from} to {to}"),
        RaiseSpreadMax { workload, label, from, to, .. } => {
            format!("raise `max` of the spread of {workload} by {label} from {from} to {to}")
        }
        EaseRule { rule, limit, from, to } => {
            let verb = if to > from { "raise" } else { "lower" };
            format!("{verb} `{}` of the rule {rule} from {} to {}", limit.as_str(), from.with_unit(), to.with_unit())
        }
        SoftenRule { rule } => format!("make the rule {rule} soft"),
        AllowDisruption { budget } => format!("let the disruption budget {budget} allow one disruption"),
        LowerSpareHosts { from, to } => format!("lower `spare_hosts` from {from} to {to}"),
        AllowMoves { moves } => {
            let more = (moves.len() > MOST_MOVES_NAMED).then(|| format!("{} more", moves.len() - MOST_MOVES_NAMED));
            let named = moves.iter().take(MOST_MOVES_NAMED).map(ToString::to_string).chain(more);
            format!("make room, which the scheduler won't: {}", named.format(", "))
        }
        UnpinWorkload { workload } => format!("unpin {workload}"),
        UnpinPartition { partition } => format!("unpin {partition}"),
        Tolerate { workload, more, .. } => format!("let {workload} tolerate {}", more.iter().format(" and ")),
        DropRequire { workload, label } => format!("drop {label} from the `require` of {workload}"),
        DropAvoid { workload, label } => format!("drop {label} from the `avoid` of {workload}"),
        SoftenSpread { workload, label, .. } => format!("make the spread of {workload} by {label} soft"),
        SoftenGroup { group } => format!("make group {group} soft"),
        EndReservation { host } => format!("end the reservation of {host}"),
        Reopen { host, state } => format!("bring {host}, which is {}, back into service", state.as_str()),
        ShareHosts { workload } => format!("let {workload} share its hosts"),
        LowerResource { subject, resource, from, to, .. } => {
            format!("lower the {resource} of {subject} from {} to {}", from.with_unit(), to.with_unit())
        }
        LowerIsolatedHosts { workload, from, to } => {
            format!("lower `isolated_hosts` of {workload} from {from} to {to}")
        }
        LowerReplicas { workload, from, to } => format!("lower the replicas of {workload} from {from} to {to}"),
        LowerPartitionReplicas { partition, from, to } => {
            format!("lower the replicas of {partition} from {from} to {to}")
        }
        LowerPartitions { workload, from, to } => format!("lower the partitions of {workload} from {from} to {to}"),
        AddHosts { count, like, labels, domains } => {
            let all = domains.iter().filter(|(label, _)| !labels.contains_key(*label)).chain(labels).sorted();
            let place = all.map(|(label, value)| format!("{label}={value}")).join(",");
            format!(
                "add {} like {like}{}{place}",
                counted(*count, "host"),
                if place.is_empty() { "" } else { " with " }
            )
        }
        Survive { moves, .. } => format!("run a plan with policy.survive set: {}", counted(*moves, "move")),
    }
}
