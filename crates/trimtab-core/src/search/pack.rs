//! The goal `pack`: empty the hosts that give the least for their cost, one trade at a time.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Search;
use super::appeal::ordered;
use crate::HostState;
use crate::model::{Amount, HostId, Id, Table, UNLIMITED, to_f64};
use crate::state::Placement;

/// What each host's capacity is worth, when `hosts` must meet `demand`. The fuller a resource, the dearer.
fn worths(placement: &Placement, hosts: &[HostId], demand: &[Amount]) -> Table<HostId, f64> {
    let usable = |host, resource: usize| to_f64(placement.model.limit[host][resource].min(demand[resource]));
    let price = |resource: usize| {
        let supply: f64 = hosts.iter().map(|&host| usable(host, resource)).sum();
        let fullness = to_f64(demand[resource]) / supply;
        if supply > 0.0 { libm::pow(fullness.min(1.0), 8.0) / supply } else { 0.0 }
    };
    let prices: Vec<f64> = (0..demand.len()).map(price).collect();
    let worth = |host| prices.iter().enumerate().map(|(resource, price)| price * usable(host, resource)).sum();
    placement.model.hosts.ids().map(worth).collect()
}

/// What a host costs for each unit of its worth, as a sort key.
fn dearness(placement: &Placement, worths: &Table<HostId, f64>, host: HostId) -> i32 {
    ordered((placement.model.hosts[host].cost.to_f64() / worths[host].max(1e-30)).min(1e30) as f32)
}

/// The order in which to open hosts, and those that `demand` can't do without.
pub(super) fn opening_order(
    placement: &Placement,
    hosts: &[HostId],
    demand: &[Amount],
) -> (Table<HostId, u32>, FixedBitSet) {
    let worths = worths(placement, hosts, demand);
    let key = |&host: &HostId| (placement.residents(host).is_empty(), dearness(placement, &worths, host));
    let (mut order, mut chosen) =
        (Table::filled(placement.model.hosts.len(), u32::MAX), FixedBitSet::with_capacity(worths.len()));
    let mut lacking = demand.to_vec();
    for (place, (_, alike)) in hosts.iter().copied().sorted_by_key(key).chunk_by(key).into_iter().enumerate() {
        for host in alike {
            order[host] = place as u32;
            let limit = &placement.model.limit[host];
            if lacking.iter().zip(limit).any(|(&lacking, &limit)| lacking > 0 && limit > 0) {
                // The last host is left for the first replica that needs it to choose.
                chosen.set(host.index(), lacking.iter().zip(limit).any(|(lacking, limit)| lacking > limit));
                lacking.iter_mut().zip(limit).for_each(|(lacking, limit)| *lacking = (*lacking - limit).max(0));
            }
        }
    }
    (order, chosen)
}

/// Hosts to empty, and empty ones that may be used instead.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Trade {
    close: Vec<HostId>,
    open: Vec<HostId>,
}

impl Search<'_> {
    pub(super) fn pack(&mut self) {
        let replicas = self.state.spots().len();
        let usual = (1_200 * replicas).min(120_000 + 120 * replicas.min(8_000));
        // The last host is seldom won by trying much longer.
        let total = self.scaled(usual).min(6 * usual);
        let (mut spent, mut refused) = (0, FxHashSet::default());
        while spent < total && !self.options.should_stop() {
            self.options.report("packing", spent, total);
            let Some(trade) = self.next_trade(&refused) else { break };
            let is_made = self.attempt(|search| search.trade(&trade, &mut spent, total / 4));
            spent += self.state.model().hosts.len() + replicas.min(40_000) / 4;
            if !is_made {
                refused.insert(trade);
            }
        }
        let in_use =
            self.neighbourhood(&[], usize::MAX, |search, host| !search.state.placement.residents(host).is_empty());
        self.trim_within_limits(&in_use);
    }

    /// The most promising of the trades that would lower the cost and leave enough capacity.
    fn next_trade(&self, refused: &FxHashSet<Trade>) -> Option<Trade> {
        const MOST_TRADES: usize = 64;
        let (placement, model) = (&self.state.placement, self.state.model());
        let is_empty = |&host: &HostId| placement.residents(host).is_empty();
        let (unused, mut in_use): (Vec<_>, Vec<_>) = model.hosts.ids().partition(is_empty);
        let used = |resource: usize| in_use.iter().map(|&host| placement.load[host][resource]).sum();
        let demand: Vec<Amount> = (0..model.resources.len()).map(used).collect();
        let worths = worths(placement, &in_use, &demand);
        let cost = |host: HostId| model.hosts[host].cost.0;
        let is_closable = |&host: &HostId| {
            let may_leave = |&replica| placement.spots[replica].active && placement.may_move(replica);
            cost(host) > 0
                && model.state(host) != HostState::Cordoned
                && placement.residents(host).iter().all(may_leave)
        };
        let room = |host: HostId, resource: usize| model.limit[host][resource].min(UNLIMITED >> 24);
        let takers: Vec<_> = in_use.iter().copied().filter(|&host| placement.is_in_service(host)).collect();
        let free: Vec<Amount> = (0..demand.len())
            .map(|resource| {
                takers.iter().map(|&host| (room(host, resource) - placement.load[host][resource]).max(0)).sum()
            })
            .collect();
        let fits = |trade: &Trade| {
            let lost = |host, resource: usize| {
                if placement.is_in_service(host) { room(host, resource) } else { placement.load[host][resource] }
            };
            free.iter().enumerate().all(|(resource, free)| {
                let gained: Amount = trade.open.iter().map(|&host| room(host, resource)).sum();
                free + gained >= trade.close.iter().map(|&host| lost(host, resource)).sum()
            })
        };
        in_use.retain(is_closable);
        in_use.sort_by_cached_key(|&host| {
            let residents = placement.residents(host).iter();
            let move_cost: Amount = residents.clone().map(|&replica| placement.cost_to_displace(replica)).sum();
            let bulk: i64 = residents.map(|&replica| (self.sites.appeal.bulk(placement, replica) * 1e12) as i64).sum();
            (-dearness(placement, &worths, host), move_cost, bulk, std::cmp::Reverse(host))
        });
        let bargains = unused.into_iter().filter(|&host| placement.is_in_service(host));
        let bargains: Vec<_> = bargains.sorted_by_key(|&host| dearness(placement, &worths, host)).collect();
        let workload_on = |host| placement.residents(host).iter().map(|&replica| placement.row(replica).workload).min();
        let for_less = |close: &[HostId]| {
            let mut budget: Amount = close.iter().map(|&host| cost(host)).sum();
            let is_usable = |&host: &HostId| {
                workload_on(close[0]).is_some_and(|workload| self.state.rules.terms.allows(workload, host))
            };
            let is_affordable = |&host: &HostId| {
                let is_affordable = cost(host) < budget;
                budget -= if is_affordable { cost(host) } else { 0 };
                is_affordable
            };
            let open = bargains
                .iter()
                .copied()
                .filter(is_usable)
                .take(MOST_TRADES)
                .filter(is_affordable)
                .sorted()
                .collect_vec();
            (!open.is_empty()).then(|| Trade { close: close.to_vec(), open })
        };
        let is_new = |trade: &Trade| fits(trade) && !refused.contains(trade);
        let closings = in_use.iter().map(|&host| Trade { close: vec![host], open: Vec::new() });
        closings.filter(fits).take(MOST_TRADES).find(is_new).or_else(|| {
            // Hosts are replaced together only if their replicas could share the new ones.
            let class = |&host: &HostId| workload_on(host).map(|workload| self.state.rules.terms.class(workload));
            let by_class = in_use.iter().copied().sorted_by_key(class).collect_vec();
            let alike = || by_class.chunk_by(|left, right| class(left) == class(right));
            let groups =
                (1..=8).flat_map(|size| alike().flat_map(move |hosts| hosts.chunks_exact(size).take(MOST_TRADES / 8)));
            groups.filter_map(for_less).find(is_new)
        })
    }

    fn trade(&mut self, trade: &Trade, spent: &mut usize, most_trials: usize) -> bool {
        let stays_in_use =
            |search: &Self, host| !search.state.placement.residents(host).is_empty() && !trade.close.contains(&host);
        let hosts = self.neighbourhood(&trade.open, usize::MAX, stays_in_use);
        let mut leavers: Vec<_> =
            trade.close.iter().flat_map(|&host| self.state.placement.residents(host)).copied().collect();
        self.sort_hardest_first(&mut leavers);
        let rules = self.state.score().rules();
        let leaves = |replica| {
            let has_left = !trade.close.contains(&self.state.spot(replica).host);
            has_left || self.force(replica, &hosts).is_some() || self.escort(replica, Some(&hosts))
        };
        if !leavers.into_iter().all(leaves) || self.state.score().rules() > rules {
            return false;
        }
        *spent += self.shuffle_to_fit(&hosts, most_trials);
        true
    }
}
