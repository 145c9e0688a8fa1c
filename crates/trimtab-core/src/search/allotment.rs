//! Shares the empty hosts out among pools before any is filled. An empty host is the best for balance, so a pool
//! left to itself would take all that its cap allows, and leave too little for lower priorities.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::{Amount, HostId, LEADERS, Owner, REPLICAS, Table, to_f64};
use crate::placement::Placement;
use crate::state::State;

/// For each empty host, the owner that should have it. `None` if there are no pools.
pub(super) fn allot(state: &State) -> Option<Table<HostId, Owner>> {
    let (placement, model) = (&state.placement, state.model());
    let mut demands: BTreeMap<Owner, Vec<Amount>> = BTreeMap::new();
    if !model.workloads.iter().any(|workload| matches!(workload.owner, Owner::Pool(_))) {
        return None;
    }
    for workload in model.workloads.iter().filter(|workload| !matches!(workload.owner, Owner::Isolated(_))) {
        model.add_demand(workload, demands.entry(workload.owner).or_insert_with(|| vec![0; model.resources.len()]));
    }
    let owner_of = |host| placement.residents(host).iter().map(|&replica| placement.workload(replica).owner).max();
    let is_available =
        |&host: &HostId| placement.is_in_service(host) && !matches!(owner_of(host), Some(Owner::Isolated(_)));
    let hosts: Vec<_> = model.hosts.ids().filter(is_available).collect();
    let total = |resource: usize| demands.values().map(|demand| to_f64(demand[resource])).sum::<f64>();
    let supply = |resource: usize| hosts.iter().map(|&host| to_f64(model.capacity[host][resource])).sum::<f64>();
    let supplies: Vec<_> = (LEADERS + 1..model.resources.len())
        .map(|resource| (resource, supply(resource)))
        .filter(|&(resource, supply)| supply > 0.0 && total(resource) > 0.0)
        .collect();
    let mean = |shares: Vec<f64>, otherwise| {
        if shares.is_empty() { otherwise } else { shares.iter().sum::<f64>() / shares.len() as f64 }
    };
    let host_share = |host: HostId| {
        let shares = supplies.iter().map(|&(resource, supply)| to_f64(model.capacity[host][resource]) / supply);
        mean(shares.collect(), 1.0 / hosts.len() as f64)
    };
    let mut owners = Table::filled(model.hosts.len(), Owner::Shared);
    let mut empty = interleaved(placement, hosts.iter().copied().filter(|&host| owner_of(host).is_none())).into_iter();
    let share = |demand: &[Amount]| {
        let shares = supplies.iter().map(|&(resource, _)| to_f64(demand[resource]) / total(resource));
        mean(shares.collect(), to_f64(demand[REPLICAS]) / total(REPLICAS))
    };
    // Shared workloads may need more hosts than their load calls for, to keep apart. Pools then run fuller.
    let pools = demands.iter().filter(|&(&owner, _)| owner != Owner::Shared);
    let left_for_pools = 1.0 - 1.01 * least_shared_hosts(state) as f64 / hosts.len() as f64;
    let squeeze = (left_for_pools / pools.clone().map(|(_, demand)| share(demand)).sum::<f64>()).clamp(0.5, 1.0);
    for (&owner, demand) in pools {
        let held: f64 = hosts.iter().filter(|&&host| owner_of(host) == Some(owner)).map(|&host| host_share(host)).sum();
        let mut lacking = squeeze * share(demand) - held;
        let mut most_hosts = if squeeze < 1.0 { (lacking * hosts.len() as f64).max(1.0) as usize } else { usize::MAX };
        while lacking > 0.5 / hosts.len() as f64
            && most_hosts > 0
            && let Some(host) = empty.next()
        {
            owners[host] = owner;
            lacking -= host_share(host);
            most_hosts -= 1;
        }
    }
    Some(owners)
}

fn least_shared_hosts(state: &State) -> usize {
    let shared = state.model().workloads.entries().filter(|(_, row)| row.owner == Owner::Shared);
    // Workloads of the same groups have the same answer, and a large group takes long to count.
    let unlike = shared.unique_by(|&(workload, row)| (&row.groups, row.groups.is_empty().then_some(workload)));
    let of_rules =
        |workload| state.rules.of(workload).map(move |(_, rule)| rule.least_hosts(&state.placement, workload));
    unlike.flat_map(|(workload, _)| of_rules(workload)).max().unwrap_or(0)
}

/// The hosts in an order in which any run of them is spread over the labels that rules count by.
fn interleaved(placement: &Placement, hosts: impl Iterator<Item = HostId>) -> Vec<HostId> {
    let model = &placement.model;
    let coarsest = model.labels.iter().filter(|label| label.values.len() > 1).min_by_key(|label| label.values.len());
    let by_domain = hosts.into_group_map_by(|&host| coarsest.and_then(|label| label.domain[host]));
    let turns = by_domain
        .into_iter()
        .flat_map(|(domain, hosts)| hosts.into_iter().enumerate().map(move |(turn, host)| (turn, domain, host)));
    turns.sorted().map(|(.., host)| host).collect()
}
