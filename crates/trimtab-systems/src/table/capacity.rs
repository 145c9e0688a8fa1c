//! Supplies the capacities that the tables leave out, and tells of sizes that can't be right.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, HostState, Name, Quantity};

use super::amounts::is_always_used;
use super::tables::Table;
use super::vocabulary::{Kind, Role};
use super::{ImportOptions, note};
use crate::common::{Imported, Notes};

/// A capacity that is made up is so many times what all replicas need, so that it limits no answer.
const AMPLE: u128 = 1_000_000;

/// How much of one resource the replicas need, in thousandths.
#[derive(Default)]
struct Demand {
    total: u128,
    by_host: FxHashMap<Name, u128>,
    /// The largest replica, and its workload.
    largest: (Quantity, Name),
}

pub(super) fn complete(tables: &[Table], options: &ImportOptions, imported: &mut Imported) {
    let Imported { cluster, notes } = imported;
    if let Some(ratio) = options.cpu_ratio.filter(|_| tables.iter().any(has_cpu)) {
        cluster.policy.max_utilization.insert("cpu".into(), ratio);
        notes.add(note::cpu_ratio(ratio));
    } else if tables.iter().any(|table| table.is_rvtools) {
        notes.add(note::default_cpu_ratio());
    }
    for host in &mut cluster.hosts {
        host.capacity = options.hosts.capacity.iter().chain(host.capacity.iter()).collect();
        // However many vCPUs a core may carry, one VM can't have more than its host has threads.
        if options.cpu_ratio > Some(1.0) || tables.iter().any(|table| table.is_rvtools) {
            let threads = host.largest_replica.get("cpu").or(host.capacity.get("cpu"));
            host.largest_replica.extend(threads.map(|threads| ("cpu", threads)));
        }
    }
    let (mut known, mut made_up) = (Vec::new(), Vec::new());
    for (resource, demand) in demands(cluster) {
        let Some(roomiest) = cluster.hosts.iter().filter_map(|host| host.capacity.get(&resource)).max() else {
            let ample = Quantity::saturating_from_thousandths(demand.total.saturating_mul(AMPLE));
            cluster.hosts.iter_mut().for_each(|host| _ = host.capacity.set(&resource, ample));
            made_up.push(resource);
            continue;
        };
        for host in cluster.hosts.iter_mut().filter(|host| host.state.is_away() || is_always_used(&resource)) {
            if let (None, Some(&held)) = (host.capacity.get(&resource), demand.by_host.get(&host.name)) {
                host.capacity.set(&resource, Quantity::saturating_from_thousandths(held));
                if host.state.is_open() {
                    notes.about(note::unknown_capacity(&resource), &host.name);
                    host.state = HostState::Cordoned;
                }
            }
        }
        if resource == "cpu" {
            warn_of_overcommit(cluster, &demand, options.cpu_ratio.unwrap_or(1.0), notes);
        }
        if demand.largest.0 > roomiest && (resource != "cpu" || options.cpu_ratio.is_none()) {
            notes.add(note::larger_than_any_host(&demand.largest.1, &resource));
        }
        known.push(resource);
    }
    if !made_up.is_empty() {
        // This is the default, but for what is made up.
        if known.is_empty() {
            known.push("replicas".into());
        }
        cluster.policy.balance = Some(known.into_iter().chain(["leaders".into()]).unique().collect());
    }
    let is_memory_limited = cluster.hosts.iter().any(|host| host.capacity.get("memory").is_some());
    let is_unsized = |table: &Table| table.column(&Role::Resource("memory".into())).is_none();
    if is_memory_limited && tables.iter().filter(|table| table.kind == Kind::Replicas).any(is_unsized) {
        let message = "the hosts have memory, but no column says how much each replica uses";
        imported.lacks("memory", format!("{message}. Name it with --resource HEADER=memory"));
    }
    for resource in made_up {
        let message = format!("no table has the hosts' {resource}, so it is not balanced and fit is unchecked");
        imported.lacks(&resource, format!("{message}. Import with --capacity {resource}=AMOUNT"));
    }
}

fn has_cpu(table: &Table) -> bool {
    table.column(&Role::Resource("cpu".into())).is_some()
}

fn demands(cluster: &Cluster) -> BTreeMap<Name, Demand> {
    let mut demands = BTreeMap::<Name, Demand>::new();
    for (workload, partition) in
        cluster.workloads.iter().flat_map(|it| it.partitions.names().map(move |name| (it, name)))
    {
        let (own, mut resources) = (workload.overrides.get(&partition), workload.resources.clone());
        resources.extend(own.iter().flat_map(|own| own.resources.iter()));
        let replicas = own.and_then(|own| own.replicas).unwrap_or(workload.replicas);
        for (resource, amount) in resources.iter() {
            let demand = demands.entry(resource.clone()).or_default();
            demand.total = demand.total.saturating_add(amount.thousandths().saturating_mul(replicas.into()));
            if amount > demand.largest.0 {
                demand.largest = (amount, workload.name.clone());
            }
            for replica in cluster.assignment.get(&workload.name, &partition) {
                *demand.by_host.entry(replica.host.clone()).or_default() += amount.thousandths();
            }
        }
    }
    demands
}

fn warn_of_overcommit(cluster: &Cluster, cpu: &Demand, allowed: f64, notes: &mut Notes) {
    let ratios = cluster.hosts.iter().filter_map(|host| {
        let cores = host.capacity.get("cpu").filter(|&cores| cores != Quantity::ZERO)?;
        Some((*cpu.by_host.get(&host.name)? as f64 / cores.thousandths() as f64, &host.name))
    });
    if let Some((ratio, host)) = ratios.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|&(ratio, _)| ratio > allowed) {
        let ratio = (ratio * 100.0).ceil() / 100.0;
        notes.add(note::overcommitted_cpu(host, ratio));
    }
}
