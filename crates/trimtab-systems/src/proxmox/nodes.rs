//! Nodes as hosts, and which of them a guest could run on.

use std::collections::BTreeMap;

use itertools::Itertools;
use trimtab_core::{Host, HostState, Name, Quantity, Workload};
use trimtab_format::Diagnostic;

use super::listing::{Guest, Listing, Node};
use super::{CPU, MEMORY, note};
use crate::common::{HostOptions, Notes};

const THREADS: &str = "threads";
const ARCHITECTURE: &str = "arch";

pub(super) fn hosts(listing: &Listing, options: &HostOptions, notes: &mut Notes) -> Result<Vec<Host>, Diagnostic> {
    let guests = listing.guests.values().into_group_map_by(|guest| &guest.node);
    let mut hosts = Vec::new();
    for (name, node) in &listing.nodes {
        let host =
            host(name, node.clone().unwrap_or_default(), guests.get(name).map_or(&[], Vec::as_slice), options, notes);
        match host.state {
            _ if options.down.contains(name) => {}
            HostState::Offline => notes.about(note::offline_node(), name),
            HostState::Draining => notes.about(note::node_in_maintenance(), name),
            _ => {}
        }
        hosts.push(host);
    }
    options.mark_down(&mut hosts)?;
    Ok(hosts)
}

fn host(name: &Name, node: Node, guests: &[&Guest], options: &HostOptions, notes: &mut Notes) -> Host {
    let of_guest =
        |guest: &Guest, resource| guest.uses.as_ref().and_then(|uses| uses.get(resource)).unwrap_or_default();
    let used = |resource| {
        Quantity::saturating_from_thousandths(guests.iter().map(|guest| of_guest(guest, resource).thousandths()).sum())
    };
    let mut host = Host::new(name).with_state(node.state);
    host.capacity = options.capacity.iter().chain(node.capacity.iter()).collect();
    let unknown = [CPU, MEMORY].into_iter().filter(|resource| host.capacity.get(resource).is_none()).collect_vec();
    let doubt = if !unknown.is_empty() {
        Some(
            "a node of unknown size is full, and is cordoned. Give --capacity for cpu and memory, or \
             list all types as a user with Sys.Audit",
        )
    } else {
        guests
            .iter()
            .any(|guest| guest.uses.is_none())
            .then_some("a node with a guest of unknown size may be full, and is cordoned")
    };
    if let Some(doubt) = doubt.filter(|_| host.state.is_open()) {
        notes.about(note::doubtful_node(doubt), name);
        host.state = HostState::Cordoned;
    }
    host.capacity.extend(unknown.into_iter().map(|resource| (resource, used(resource))));

    let [memory, granted] = [host.capacity.get(MEMORY).unwrap_or_default(), used(MEMORY)].map(Quantity::thousandths);
    if memory < granted {
        notes.about(note::overcommitted_memory(), name);
    }
    let in_use = node.memory_in_use.unwrap_or_default().thousandths();
    let of_guests: u128 =
        guests.iter().map(|guest| guest.memory_in_use.unwrap_or(of_guest(guest, MEMORY)).thousandths()).sum();
    // A guest with a balloon reports less than its node gives it. The difference may make a node full, but not overfull.
    let own = in_use.saturating_sub(of_guests).min(memory.saturating_sub(granted)).max(in_use.saturating_sub(granted));
    host.overhead.extend((own > 0).then(|| (MEMORY, Quantity::saturating_from_thousandths(own))));
    host
}

/// Keeps each guest to nodes of its own architecture, and each VM off those with fewer threads than it has vCPUs.
pub(super) fn confine(listing: &Listing, hosts: &mut [Host], guests: &mut BTreeMap<u32, Workload>) {
    let architecture = |node: &Name| {
        listing.nodes.get(node).and_then(|node| node.as_ref()?.architecture.clone()).unwrap_or("x86_64".into())
    };
    let are_mixed = !hosts.iter().filter(|host| !host.state.is_away()).map(|host| architecture(&host.name)).all_equal();
    let threads = |node: &Name| listing.nodes.get(node)?.as_ref()?.capacity.get(CPU);
    let counts = hosts.iter().filter_map(|host| threads(&host.name)).sorted().dedup().collect_vec();
    let mut is_any_too_wide = false;
    for (guest, workload) in listing.guests.values().zip(guests.values_mut()) {
        let is_too_few = |&&count: &&Quantity| {
            !guest.is_container && Some(count) < guest.vcpus && Some(count) != threads(&guest.node)
        };
        let too_few = counts.iter().filter(is_too_few).map(|count| count.to_string().into()).collect_vec();
        is_any_too_wide |= !too_few.is_empty();
        workload.avoid.extend((!too_few.is_empty()).then(|| (THREADS.into(), too_few)));
        workload.require.extend(are_mixed.then(|| (ARCHITECTURE.into(), vec![architecture(&guest.node)])));
    }
    for host in hosts {
        host.labels.extend(
            threads(&host.name).filter(|_| is_any_too_wide).map(|count| (THREADS.into(), count.to_string().into())),
        );
        host.labels.extend(are_mixed.then(|| (ARCHITECTURE.into(), architecture(&host.name))));
    }
}
