//! Shares the empty hosts out among pools before any is filled. An empty host is the best for balance, so a pool
//! left to itself would take all that its cap allows, and leave too little for lower priorities.

mod exchange;

use std::collections::BTreeMap;

use exchange::{Allotted, Claim};
use itertools::Itertools;

use crate::model::{Amount, HostId, Id, LEADERS, Model, Owner, REPLICAS, Table, to_f64};
use crate::placement::Placement;
use crate::state::State;

/// For each empty host, the owner that should have it. `None` if there are no pools.
pub(super) fn allot(state: &State) -> Option<Table<HostId, Owner>> {
    let has_pools = state.model().workloads.iter().any(|workload| matches!(workload.owner, Owner::Pool(_)));
    let shares = has_pools.then(|| Shares::new(&state.placement))?;
    // Shared workloads may need more hosts than their load calls for, to keep apart. Pools then run fuller.
    let left_for_pools = 1.0 - 1.01 * least_shared_hosts(state) as f64 / shares.hosts.len() as f64;
    let squeeze = (left_for_pools / shares.pools().map(|(_, share)| share).sum::<f64>()).clamp(0.5, 1.0);
    let mut owners = shares.deal(squeeze);
    if squeeze >= 1.0 && !shares.supplies.is_empty() {
        shares.refine(&mut owners);
    }
    Some(owners)
}

/// What each owner needs, and what the hosts have.
struct Shares<'a> {
    placement: &'a Placement,
    /// Those in service that no isolated workload holds.
    hosts: Vec<HostId>,
    demands: BTreeMap<Owner, Vec<Amount>>,
    /// Each resource that is both offered and needed, with the capacity of all those hosts.
    supplies: Vec<(usize, f64)>,
}

impl<'a> Shares<'a> {
    fn new(placement: &'a Placement) -> Self {
        let (model, mut demands) = (&placement.model, BTreeMap::new());
        for workload in model.workloads.iter().filter(|workload| !matches!(workload.owner, Owner::Isolated(_))) {
            model.add_demand(workload, demands.entry(workload.owner).or_insert_with(|| vec![0; model.resources.len()]));
        }
        let is_available = |&host: &HostId| {
            placement.is_in_service(host) && !matches!(placement.owner_of(host), Some(Owner::Isolated(_)))
        };
        let hosts = model.hosts.ids().filter(is_available).collect_vec();
        let supply = |resource: usize| hosts.iter().map(|&host| to_f64(model.capacity[host][resource])).sum::<f64>();
        let supplies = (LEADERS + 1..model.resources.len())
            .map(|resource| (resource, supply(resource)))
            .filter(|&(resource, supply)| supply > 0.0 && demands.values().any(|demand| demand[resource] > 0));
        Self { placement, supplies: supplies.collect(), hosts, demands }
    }

    fn total_demand(&self, resource: usize) -> f64 {
        self.demands.values().map(|demand| to_f64(demand[resource])).sum()
    }

    /// A demand as a share of all demand, in each resource.
    fn of_demand(&self, demand: &[Amount]) -> Vec<f64> {
        self.supplies.iter().map(|&(resource, _)| to_f64(demand[resource]) / self.total_demand(resource)).collect()
    }

    fn of_host(&self, host: HostId) -> Vec<f64> {
        let capacity = &self.placement.model.capacity[host];
        self.supplies.iter().map(|&(resource, supply)| to_f64(capacity[resource]) / supply).collect()
    }

    /// Each pool, with its mean share of the demand.
    fn pools(&self) -> impl Iterator<Item = (Owner, f64)> {
        let by_count = |demand: &[Amount]| to_f64(demand[REPLICAS]) / self.total_demand(REPLICAS);
        let pools = self.demands.iter().filter(|&(&owner, _)| owner != Owner::Shared);
        pools.map(move |(&owner, demand)| (owner, mean(&self.of_demand(demand)).unwrap_or_else(|| by_count(demand))))
    }

    /// Gives each pool empty hosts until it has its share of the capacity, times `squeeze`.
    fn deal(&self, squeeze: f64) -> Table<HostId, Owner> {
        let (placement, count) = (self.placement, self.hosts.len() as f64);
        let share_of = |host: HostId| mean(&self.of_host(host)).unwrap_or(1.0 / count);
        let mut by_owner = self.hosts.iter().copied().into_group_map_by(|&host| placement.owner_of(host));
        let mut empty = interleaved(placement, by_owner.remove(&None).unwrap_or_default()).into_iter();
        let mut owners = Table::filled(placement.model.hosts.len(), Owner::Shared);
        for (owner, share) in self.pools() {
            let held: f64 = by_owner.get(&Some(owner)).into_iter().flatten().copied().map(share_of).sum();
            let mut lacking = squeeze * share - held;
            let mut most_hosts = if squeeze < 1.0 { (lacking * count).max(1.0) as usize } else { usize::MAX };
            while lacking > 0.5 / count
                && most_hosts > 0
                && let Some(host) = empty.next()
            {
                owners[host] = owner;
                lacking -= share_of(host);
                most_hosts -= 1;
            }
        }
        owners
    }

    /// Hosts differ in size and in shape, so their number alone says little.
    fn refine(&self, owners: &mut Table<HostId, Owner>) {
        let (placement, claimants) = (self.placement, self.demands.keys().copied().collect_vec());
        let label = placement.model.coarsest_label();
        let allotted = |&host: &HostId| Allotted {
            capacity: self.of_host(host),
            domain: label.and_then(|label| label.domain[host]).map_or(0, Id::index),
            owner: claimants.binary_search(&placement.owner_of(host).unwrap_or(owners[host])).ok(),
            is_empty: placement.residents(host).is_empty(),
        };
        let mut hosts = self.hosts.iter().map(allotted).collect_vec();
        exchange::anneal(&mut hosts, claimants.iter().map(|&owner| self.claim(owner)).collect());
        for (&host, allotted) in self.hosts.iter().zip(hosts).filter(|(_, allotted)| allotted.is_empty) {
            owners[host] = allotted.owner.map_or(Owner::Shared, |owner| claimants[owner]);
        }
    }

    fn claim(&self, owner: Owner) -> Claim {
        let model: &Model = &self.placement.model;
        let domains = model.coarsest_label().map_or(1, |label| label.values.len());
        // If a partition's replicas are spread, a domain is of use for only one of them.
        let in_one_domain = |workload| {
            let mut demand = vec![0; model.resources.len()];
            model.add_demand(workload, &mut demand);
            let replicas = workload.partitions().next().map_or(1, |first| model.partitions[first].wanted as usize);
            self.of_demand(&demand).iter().sum::<f64>() / replicas.clamp(1, domains) as f64
        };
        let most_hosts = if let Owner::Pool(tenant) = owner { model.tenants[tenant].max_hosts } else { None };
        Claim {
            needed: self.of_demand(&self.demands[&owner]),
            most_hosts: most_hosts.map_or(usize::MAX, |most| most as usize),
            most_per_domain: model.workloads.iter().filter(|workload| workload.owner == owner).map(in_one_domain).sum(),
            capacity: vec![0.0; self.supplies.len()],
            by_domain: vec![0.0; domains],
            hosts: 0,
        }
    }
}

fn mean(shares: &[f64]) -> Option<f64> {
    (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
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
fn interleaved(placement: &Placement, hosts: Vec<HostId>) -> Vec<HostId> {
    let coarsest = placement.model.coarsest_label();
    let by_domain = hosts.into_iter().into_group_map_by(|&host| coarsest.and_then(|label| label.domain[host]));
    let turns = by_domain
        .into_iter()
        .flat_map(|(domain, hosts)| hosts.into_iter().enumerate().map(move |(turn, host)| (turn, domain, host)));
    turns.sorted().map(|(.., host)| host).collect()
}
