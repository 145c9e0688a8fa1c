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
        let total = self.scaled((1_200 * replicas).min(120_000 + 150 * replicas.min(8_000)));
        let (mut spent, mut refused) = (0, FxHashSet::default());
        while spent < total && !self.options.should_stop() {
            self.options.report("packing", spent, total);
            let trades = self.trades();
            let Some(trade) = trades.into_iter().find(|trade| !refused.contains(trade)) else { break };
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

    /// The trades that would lower the cost and leave enough capacity, most promising first.
    fn trades(&self) -> Vec<Trade> {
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
        let for_less = |close: Vec<HostId>| {
            let mut budget: Amount = close.iter().map(|&host| cost(host)).sum();
            let is_affordable = |&host: &HostId| {
                let is_affordable = cost(host) < budget;
                budget -= if is_affordable { cost(host) } else { 0 };
                is_affordable
            };
            let open: Vec<_> = bargains.iter().copied().take(MOST_TRADES).filter(is_affordable).sorted().collect();
            (!open.is_empty()).then_some(Trade { close, open })
        };
        let closings =
            in_use.iter().map(|&host| Trade { close: vec![host], open: Vec::new() }).filter(fits).take(MOST_TRADES);
        let groups = (1..=4).flat_map(|size| in_use.chunks_exact(size).take(MOST_TRADES / 8));
        closings.chain(groups.filter_map(|close| for_less(close.to_vec())).filter(fits)).collect()
    }

    fn trade(&mut self, trade: &Trade, spent: &mut usize, most_trials: usize) -> bool {
        let stays_in_use =
            |search: &Self, host| !search.state.placement.residents(host).is_empty() && !trade.close.contains(&host);
        let hosts = self.neighbourhood(&trade.open, usize::MAX, stays_in_use);
        let mut leavers: Vec<_> =
            trade.close.iter().flat_map(|&host| self.state.placement.residents(host)).copied().collect();
        self.sort_hardest_first(&mut leavers);
        let rules = self.state.score().rules();
        if !leavers.into_iter().all(|replica| self.force(replica, &hosts).is_some())
            || self.state.score().rules() > rules
        {
            return false;
        }
        *spent += self.shuffle_to_fit(&hosts, most_trials);
        true
    }
}
