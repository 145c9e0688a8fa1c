//! Shares the empty hosts out among pools before any is filled. An empty host is the best for balance, so a pool
//! left to itself would take all that its cap allows, and leave too little for lower priorities.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Rng;
use crate::model::{Amount, HostId, Id, LEADERS, Model, Owner, REPLICAS, Table, to_f64};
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
    if squeeze >= 1.0 && !supplies.is_empty() {
        let holder = |&host: &HostId| {
            let capacity = supplies.iter().map(|&(resource, supply)| to_f64(model.capacity[host][resource]) / supply);
            let owner = demands.keys().position(|&known| known == owner_of(host).unwrap_or(owners[host]));
            let domain = model.coarsest_label().and_then(|label| label.domain[host]).map_or(0, Id::index);
            Allotted { host, capacity: capacity.collect(), domain, owner, is_empty: owner_of(host).is_none() }
        };
        let claim = |(&owner, demand): (&Owner, &Vec<Amount>)| {
            Claim::new(
                model,
                owner,
                supplies.iter().map(|&(resource, _)| to_f64(demand[resource]) / total(resource)).collect(),
            )
        };
        let mut allotted = hosts.iter().map(holder).collect_vec();
        refine(&mut allotted, demands.iter().map(claim).collect());
        let claimants = demands.keys().copied().collect_vec();
        for it in allotted.iter().filter(|it| it.is_empty) {
            owners[it.host] = it.owner.map_or(Owner::Shared, |owner| claimants[owner]);
        }
    }
    Some(owners)
}

/// A host, with its share of each resource.
struct Allotted {
    host: HostId,
    capacity: Vec<f64>,
    domain: usize,
    /// An index among the claims. With `None`, it is left for shared workloads, of which there are none.
    owner: Option<usize>,
    is_empty: bool,
}

/// What one owner needs, and what it has been allotted, as shares of the whole.
struct Claim {
    needed: Vec<f64>,
    most_hosts: usize,
    /// A domain is of use for only one of a partition's replicas, if they are spread.
    most_per_domain: f64,
    capacity: Vec<f64>,
    by_domain: Vec<f64>,
    hosts: usize,
}

impl Claim {
    fn new(model: &Model, owner: Owner, needed: Vec<f64>) -> Self {
        let domains = model.coarsest_label().map_or(1, |label| label.values.len());
        let own = model.workloads.iter().filter(|workload| workload.owner == owner);
        let replicas = own.flat_map(|it| it.partitions().next()).map(|it| model.partitions[it].wanted as usize).max();
        // A domain that must take a replica of nearly every partition leaves no choice in filling it.
        let leeway = if replicas.is_some_and(|it| (2..domains).contains(&it)) { 0.9 } else { 1.0 };
        let most_hosts = if let Owner::Pool(tenant) = owner { model.tenants[tenant].max_hosts } else { None };
        Self {
            most_hosts: most_hosts.map_or(usize::MAX, |most| most as usize),
            most_per_domain: leeway * needed.iter().sum::<f64>() / replicas.unwrap_or(1).clamp(1, domains) as f64,
            capacity: vec![0.0; needed.len()],
            by_domain: vec![0.0; domains],
            hosts: 0,
            needed,
        }
    }

    fn count(&mut self, host: &Allotted, sign: isize) {
        self.capacity.iter_mut().zip(&host.capacity).for_each(|(sum, own)| *sum += sign as f64 * own);
        self.by_domain[host.domain] += sign as f64 * host.capacity.iter().sum::<f64>();
        self.hosts = self.hosts.saturating_add_signed(sign);
    }

    fn is_met(&self) -> bool {
        self.hosts <= self.most_hosts
            && self.capacity.iter().zip(&self.needed).all(|(has, needs)| (has - needs).abs() <= 0.03 * needs)
            && self.by_domain.iter().all(|&has| has <= 1.03 * self.most_per_domain)
    }

    /// How badly its hosts suit it. A host beyond its cap is worse than any lack of capacity.
    fn misfit(&self) -> f64 {
        let gaps = self.capacity.iter().zip(&self.needed).map(|(has, needs)| has - needs);
        let crowding = self.by_domain.iter().map(|has| (has - self.most_per_domain).max(0.0));
        let squares: f64 = gaps.chain(crowding).map(|miss| miss * miss).sum();
        squares / self.needed.iter().sum::<f64>().max(1e-6) + 1e9 * self.hosts.saturating_sub(self.most_hosts) as f64
    }
}

/// Passes empty hosts between owners, one way or in exchange, for as long as that makes each owner's fit it better.
/// Hosts differ in size and in shape, so their number alone says little.
fn refine(hosts: &mut [Allotted], mut claims: Vec<Claim>) {
    const TRIALS_PER_HOST: usize = 2_000;
    const MOST_TRIALS: usize = 200_000;
    let hand = |claims: &mut [Claim], host: &mut Allotted, to: Option<usize>| {
        std::mem::replace(&mut host.owner, to).into_iter().for_each(|from| claims[from].count(host, -1));
        to.into_iter().for_each(|to| claims[to].count(host, 1));
    };
    hosts.iter().for_each(|host| host.owner.into_iter().for_each(|owner| claims[owner].count(host, 1)));
    let (empty, mut rng) = (hosts.iter().positions(|host| host.is_empty).collect_vec(), Rng::new(0));
    if claims.iter().all(Claim::is_met) {
        return;
    }
    // At first an exchange may do as much harm as a small part of a host too few would.
    let host_share = claims[0].needed.len() as f64 / hosts.len() as f64;
    let (trials, first_leeway) =
        ((TRIALS_PER_HOST * empty.len()).min(MOST_TRIALS), host_share * host_share * claims.len() as f64 / 10.0);
    for trial in 0..trials {
        let leeway = first_leeway * (1.0 - 1.25 * trial as f64 / trials as f64).max(0.0).powi(3);
        let Some((one, other)) = rng.pick(&empty).zip(rng.pick(&empty)) else { break };
        let is_exchange = rng.below(2) == 0;
        let (from, to) =
            (hosts[one].owner, if is_exchange { hosts[other].owner } else { Some(rng.below(claims.len())) });
        if from == to {
            continue;
        }
        let misfit = |claims: &[Claim]| from.into_iter().chain(to).map(|owner| claims[owner].misfit()).sum::<f64>();
        let mut pass = |claims: &mut [Claim], (there, back)| {
            hand(claims, &mut hosts[one], there);
            if is_exchange {
                hand(claims, &mut hosts[other], back);
            }
        };
        let before = misfit(&claims);
        pass(&mut claims, (to, from));
        // A rounding error is no reason for a change.
        if misfit(&claims) > before * (1.0 - 1e-9) + leeway {
            pass(&mut claims, (from, to));
        }
    }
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
    let coarsest = placement.model.coarsest_label();
    let by_domain = hosts.into_group_map_by(|&host| coarsest.and_then(|label| label.domain[host]));
    let turns = by_domain
        .into_iter()
        .flat_map(|(domain, hosts)| hosts.into_iter().enumerate().map(move |(turn, host)| (turn, domain, host)));
    turns.sorted().map(|(.., host)| host).collect()
}
