use itertools::Itertools;

use crate::text::counted;
use crate::{Cause, Domains, HostOwner, Quantity, Refusal, Violation, WrongSize};

says!(Violation, |violation| sentence(&violation.cause));
says!(Cause, |cause| sentence(cause));

// It reads on from "host a1, which".
says!(Refusal, |refusal| match refusal {
    Self::Required { label, values } => format!("lacks the required {label} {}", values.iter().format(" or ")),
    Self::Avoided { label, value } => format!("has the avoided {label} {value}"),
    Self::Taint(taint) => format!("has the untolerated taint {taint}"),
    Self::Reserved { tenant } => format!("is reserved for tenant {tenant}"),
});

says!(HostOwner, |owner| match owner {
    Self::Shared => "shared workloads".into(),
    Self::Pool(tenant) => format!("the pool of {tenant}"),
    Self::Isolated(workload) => format!("the isolated workload {workload}"),
});

fn sentence(cause: &Cause) -> String {
    let replicas = |count: &usize| counted(*count, "replica");
    match cause {
        Cause::OverCapacity { host, device, resource, used, limit } => {
            let device = device.as_ref().map(|device| format!("device {device} of ")).unwrap_or_default();
            let [used, over, limit] = excess(*used, *limit);
            format!("{device}host {host} uses {used} of {resource}, {over} over its limit of {limit}")
        }
        Cause::MustLeave { partition, places, is_pinned, blockers } => {
            let verb = if *is_pinned { "pinned to" } else { "on" };
            let place = format!("{partition} is {verb} {}", places.iter().format(" and "));
            let causes = blockers.iter().map(|reason| format!("{} ({})", reason.objection, reason.rule)).format("; ");
            if blockers.is_empty() { place } else { format!("{place}, and can't leave: {causes}") }
        }
        Cause::LeaderAway { partition, place } => {
            format!("{partition} is led from {place}, though a live replica could lead")
        }
        Cause::NotAdmitted { partition, host, refusal } => format!("{partition} is on host {host}, which {refusal}"),
        Cause::NotAdmittedToLead { partition, host, refusal } => {
            format!("{partition} is led from host {host}, which {refusal}")
        }
        Cause::Barred { partition, hosts } => format!("{partition} keeps failing on {}", hosts.iter().format(" and ")),
        Cause::OverMax { set, domain, measure, max } => {
            format!("{set} has {measure} in {domain}, over the limit of {}", measure.figure(*max))
        }
        Cause::UnderMin { set, domain, measure, min, others } => {
            let others = Some(*others).filter(|&others| others > 0);
            let rest = others.map(|others| format!("; it is short in {} too", counted(others, "other domain")));
            format!("{set} has {measure} in {domain}, and needs {}{}", measure.figure(*min), rest.unwrap_or_default())
        }
        Cause::OffShare { set, domain, measure, share } => {
            format!("{set} has {measure} in {domain}, whose share is {}", measure.figure(*share))
        }
        Cause::TooFewDomains { set, label, domains, needed } => {
            format!("{set} is in {} of {label}, and needs {needed}", counted(*domains, "domain"))
        }
        Cause::Uneven { set, domain, measure, emptiest, among } => {
            let (holding, label) = (format!("{set} has {measure} in {domain}"), &domain.label);
            let room = if *among == Domains::Able { ", which could take one" } else { "" };
            match emptiest {
                Some((value, fewest)) => format!("{holding} but {} in {label} {value}{room}", measure.figure(*fewest)),
                None => format!("{holding}, and fewer values of {label} than its spread expects"),
            }
        }
        Cause::TooManyDomains { set, label, domains, max } if label == "host" => {
            format!("{set} is on {domains} hosts, and may be on {max}")
        }
        Cause::TooManyDomains { set, label, domains, max: 1 } => {
            format!("{set} is in {domains} domains of {label}, and must be in one")
        }
        Cause::TooManyDomains { set, label, domains, max } => {
            format!("{set} is in {domains} domains of {label}, and may be in {max}")
        }
        Cause::LacksDependency { workload, domain, count, needs } => {
            format!("{workload} has {} in {domain}, which has none of {needs}", replicas(count))
        }
        Cause::MixedOwners { host, owners } => format!("host {host} runs {}", owners.iter().format(" and ")),
        Cause::WrongHostCount { workload, hosts, needed } => {
            format!("{workload} is on {}, and must be on exactly {needed}", counted(*hosts, "host"))
        }
        Cause::UnevenHosts { workload, fewest, most } => {
            format!("{workload} has from {fewest} to {most} replicas on its hosts, which may differ by one")
        }
        Cause::PoolTooLarge { tenant, hosts, max } => {
            format!("the pool of {tenant} has {}, and may have {max}", counted(*hosts, "host"))
        }
        Cause::OverQuota { tenant, resource, used, quota } => {
            let [used, over, quota] = excess(*used, *quota);
            format!("tenant {tenant} uses {used} of {resource}, {over} over its quota of {quota}")
        }
        Cause::WrongSize { partition, differences } => {
            let by_host = differences.chunk_by(|left, right| left.host == right.host);
            format!("{partition} has {}", by_host.map(wrong_size).format("; "))
        }
        Cause::Surplus { partition, running, wanted } => {
            format!("{partition} runs {}, and wants {wanted}", replicas(running))
        }
        Cause::Recorded { message, .. } => message.clone(),
    }
}

/// What is used, how far that is over, and the limit.
fn excess(used: Quantity, limit: Quantity) -> [String; 3] {
    [used, Quantity(used.0 - limit.0), limit].map(Quantity::rounded)
}

fn wrong_size(on_host: &[WrongSize]) -> String {
    let amount = |it: &WrongSize| format!("{} of {} instead of {}", it.has.rounded(), it.resource, it.wanted.rounded());
    format!("{} on host {}", on_host.iter().map(amount).format(" and "), on_host[0].host)
}
