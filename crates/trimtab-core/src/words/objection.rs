//! Each of these finishes the sentence "It can't go there: ...".

use itertools::Itertools;

use crate::text::counted;
use crate::{
    ClosedPlace, DomainName, Domains, HostOwner, LabelMismatch, Name, Objection, Quantity, Shortage, Unit, WorkloadName,
};

const MOST_VALUES_SHOWN: usize = 4;

says!(Objection, |objection| sentence(objection));

fn sentence(objection: &Objection) -> String {
    use Objection::*;
    let hosts = |count: &usize| counted(*count, "host");
    match objection {
        NoRoom { host, shortages } => format!("{host} has {}", shortages.iter().map(shortage).format(", and ")),
        NoTransientRoom { host, kept } => format!("{host} has {}", kept.iter().map(kept_room).format(", and ")),
        TooLarge { host, resource, needed, max } => {
            let [needed, max] = [*needed, *max].map(Quantity::rounded);
            format!("{host} takes no replica with more than {max} of {resource}, and this has {needed}")
        }
        NoDeviceRoom { host, device, shortage: lack, needed: 1 } => {
            format!("no device of {host} has room: at best {device} has {}", shortage(lack))
        }
        NoDeviceRoom { host, device, shortage: lack, needed } => {
            format!("fewer than {needed} devices of {host} have room: {device} has {}", shortage(lack))
        }
        TooFewDevices { host, open, needed } => {
            let lack = if open >= needed { " that could each hold its share" } else { "" };
            format!("{host} has {}, and this needs {needed}{lack}", counted(*open, "active device"))
        }
        Closed(ClosedPlace { host, device: None, state }) => format!("{host} is {}", state.as_str()),
        Closed(ClosedPlace { host, device: Some(device), state }) => {
            format!("{device} of {host} is {}", state.as_str())
        }
        NoOpenHost => "no host is open".into(),
        HasReplica { host, partition } => format!("{host} already has a replica of {partition}"),
        Labels { host, workload, mismatches } => {
            format!("{host} has {}", mismatches.iter().map(|it| mismatch(it, workload)).format(", and "))
        }
        NotPreferred { host, workload } => format!("{host} is not what {workload} prefers"),
        Tainted { host, workload, taints } => {
            format!("{host} is tainted {}, which {workload} doesn't tolerate", taints.iter().format(" and "))
        }
        Reserved { host, tenant } => format!("{host} is reserved for {tenant}"),
        Spare { host } => format!("{host} is a spare, kept for replicas that lose their host"),
        Owned { host, owner: HostOwner::Shared } => format!("{host} runs shared workloads"),
        Owned { host, owner: HostOwner::Pool(tenant) } => format!("{host} belongs to pool {tenant}"),
        Owned { host, owner: HostOwner::Isolated(name) } => format!("{host} belongs to isolated workload {name}"),
        Barred { partition, host } => format!("{partition} keeps failing on {host}"),
        NoFreeAddress { host, addresses: 0 } => format!("{host} has no addresses"),
        NoFreeAddress { host, addresses } => format!("{host} has no free address, of {addresses}"),
        CopyHasNoAddress { host } => format!("its old copy on {host} has no address"),
        CannotResize { host } => format!("{host} is away, so nothing on it can be resized"),
        DomainFull { domain, set, measure, adds, max } => {
            let is_summed = matches!(measure.unit, Unit::Resource(_));
            let more = if is_summed { format!(", this adds {}", adds.rounded()) } else { String::new() };
            let (has, max) = (measure.of(set), measure.figure(*max));
            format!("{} already has {has}{more}, and the most allowed is {max}", place(domain))
        }
        NeededElsewhere { domain, set, measure, min } => {
            format!("{} would have {}, and needs {}", place(domain), measure.of(set), measure.figure(*min))
        }
        HasItsShare { domain, set, measure } => {
            format!("{} already has {}, which is its share", place(domain), measure.of(set))
        }
        TooFewDomains { domain, set, count, needed } => {
            format!(
                "{} already has {count} of {set}, and it must be in {needed} values of {}",
                place(domain),
                domain.label
            )
        }
        Uneven { domain, set, measure, among } => {
            let closed =
                if *among == Domains::Able { "" } else { ", which its spread counts even if no host there is open" };
            let less = if matches!(measure.unit, Unit::Resource(_)) { "less" } else { "fewer" };
            format!(
                "{} already has {}, and another {} has {less}{closed}",
                place(domain),
                measure.of(set),
                domain.label
            )
        }
        ExpectsMoreDomains { domain, set, measure, expected, left } => format!(
            "{} already has {}, and its spread expects {expected} values of {}, where {left} are left",
            place(domain),
            measure.of(set),
            domain.label
        ),
        SetIsElsewhere { set, domain, max: 1 } => {
            format!("{set} stays together, and the rest of it is not in {}", place(domain))
        }
        SetIsElsewhere { set, domain, max } => {
            format!("{set} already uses its {max} {}s, and {} is not one of them", domain.label, place(domain))
        }
        NoneNear { domain, workload, others } if others.is_empty() => {
            format!("{} has nothing that {workload} must be near", place(domain))
        }
        NoneNear { domain, workload, others } => {
            let others = itertools::join(others, " or ");
            format!("{} has no replica of {others}, which {workload} must be near", place(domain))
        }
        TooNear { domain, workload, other } => {
            format!("{} has a replica of {other}, which {workload} must keep apart from", place(domain))
        }
        LacksDependency { domain, workload, needs } => {
            format!("{} has no replica of {needs}, which {workload} depends on", place(domain))
        }
        DependedOn { label, workload } => format!("others in its {label} depend on this replica of {workload}"),
        Quota { tenant, resource, used, needed, quota } => {
            let [used, needed, quota] = [*used, *needed, *quota].map(Quantity::rounded);
            format!("tenant {tenant} uses {used} of its quota of {quota} {resource}, and this needs {needed}")
        }
        PoolFull { tenant, hosts, max } => format!("pool {tenant} has {hosts} of its {max} hosts"),
        PoolTooSmall { workload, needed, tenant, room, max } => {
            format!("{workload} needs {} to itself, and pool {tenant} has room for {room} of its {max}", hosts(needed))
        }
        TooFewHosts { workload, needed, available } if available < needed => {
            format!("{workload} needs {} to itself, and only {available} could be had", hosts(needed))
        }
        TooFewHosts { workload, needed, .. } => format!(
            "{workload} needs {} to itself, and those that could be had are too small or can't be cleared",
            hosts(needed)
        ),
        HasItsHosts { workload, needed, has } => {
            format!("{workload} needs exactly {} to itself, and has {has}", hosts(needed))
        }
        FillsHostsEvenly { workload, hosts: all, host, count } => {
            format!("{workload} fills its {} evenly, and {host} has {count}", hosts(all))
        }
        NoSource { partition } => {
            format!("{partition} has no live replica to copy, and an empty one would not replace it")
        }
        Pinned { partition } => format!("{partition} is pinned"),
        StaysPut { partition } => format!("{partition} stays where it is until its host is drained"),
        WouldRestart { partition } => format!("a move would restart {partition}"),
        LeaderAway { partition } => format!("the leader of {partition} is away, and can't hand over"),
        WaitsForOffline { partition, host } => {
            format!("{partition} waits until offline host {host} is back, or is drained or given up")
        }
        Budget { budget } => format!("the disruption budget {budget} allows no disruption"),
        AlreadyViolates { host } => format!("it is on {host} now, in breach of this rule"),
        NoSafeOrder => "a host has room, but no safe order of steps was found".into(),
        Blocked { cause: message } | Recorded { message, .. } => message.clone(),
    }
}

/// `zone a`, or just `a1` for a host.
fn place(domain: &DomainName) -> String {
    if domain.label == "host" { domain.value.to_string() } else { domain.to_string() }
}

fn shortage(Shortage { resource, free, short }: &Shortage) -> String {
    format!("{} of {resource} free, {} short", free.rounded(), short.rounded())
}

fn kept_room((resource, kept): &(Name, Quantity)) -> String {
    match *kept {
        Quantity::ZERO => format!("too little {resource}"),
        _ => format!("too little {resource}, with {} kept until the plan is over", kept.rounded()),
    }
}

fn mismatch(LabelMismatch { label, value, required }: &LabelMismatch, workload: &WorkloadName) -> String {
    let has = value.as_ref().map_or(format!("no label {label}"), |value| format!("{label}={value}"));
    let Some(values) = required else { return format!("{has}, which {workload} avoids") };
    let more = if values.len() > MOST_VALUES_SHOWN { " or others" } else { "" };
    format!("{has}, not {}{more}", values.iter().take(MOST_VALUES_SHOWN).format(" or "))
}
