//! The goal `pack`: empty the hosts that give the least for their cost, one trade at a time.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::Search;
use super::heuristic::ordered;
use super::trades::{Refusals, Slack, Trade, best_opening};
use crate::HostState;
use crate::goals::used_by;
use crate::model::{Amount, HostId, Id, Table, to_f64};
use crate::placement::Placement;
use crate::state::Attempt;

/// How many trades of each kind are considered at a time.
const MOST_TRADES: usize = 64;
/// After a closing has failed, so many trades that open hosts may fail before the next. They share a closing's trials.
const OPENINGS_PER_CLOSING: usize = 6;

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
    let key = |&host: &HostId| opening_key(placement, &worths, host);
    let mut order = Table::filled(placement.model.hosts.len(), u32::MAX);
    for ((_, alike), place) in hosts.iter().copied().sorted_by_key(key).chunk_by(key).into_iter().zip(0..) {
        alike.for_each(|host| order[host] = place);
    }
    (order, cheapest_cover(placement, hosts, demand))
}

fn opening_key(placement: &Placement, worths: &Table<HostId, f64>, host: HostId) -> (bool, i32) {
    (placement.residents(host).is_empty(), dearness(placement, worths, host))
}

/// Hosts whose capacity nearly adds up to `demand`. Those that are left are priced anew every so often by what is
/// still lacking, so that hosts of different shapes are mixed to suit it.
fn cheapest_cover(placement: &Placement, hosts: &[HostId], demand: &[Amount]) -> FixedBitSet {
    const MOST_PRICINGS: usize = 100;
    let mut chosen = FixedBitSet::with_capacity(placement.model.hosts.len());
    let (mut left, mut lacking) = (hosts.to_vec(), demand.to_vec());
    while !left.is_empty() && lacking.iter().any(|&lacking| lacking > 0) {
        let worths = worths(placement, &left, &lacking);
        left.sort_by_cached_key(|&host| (opening_key(placement, &worths, host), host));
        for host in left.drain(..hosts.len().div_ceil(MOST_PRICINGS).min(left.len())) {
            let limit = &placement.model.limit[host];
            if lacking.iter().zip(limit).any(|(&lacking, &limit)| lacking > 0 && limit > 0) {
                // The last host is left for the first replica that needs it to choose.
                chosen.set(host.index(), lacking.iter().zip(limit).any(|(lacking, limit)| lacking > limit));
                lacking.iter_mut().zip(limit).for_each(|(lacking, limit)| *lacking = (*lacking - limit).max(0));
            }
        }
    }
    chosen
}

impl Search<'_> {
    pub(super) fn pack(&mut self) {
        let replicas = self.state.spots().len();
        // In trials: many for each replica of a small cluster, a tenth of that in a larger one, and then no more.
        let usual = (1_200 * replicas).min(120_000 + 120 * replicas.min(8_000));
        // The last host is seldom won by trying much longer.
        let total = self.scaled(usual).min(6 * usual);
        let (mut spent, mut refused) = (0, Refusals::default());
        while spent < total && !self.options.should_stop() {
            self.options.report("packing", spent, total);
            let Some(trade) = self.next_trade(&refused) else { break };
            let trials = total / 4 / if trade.open.is_empty() { 1 } else { OPENINGS_PER_CLOSING };
            let least_if_refused = if trade.open.is_empty() { 0 } else { spent + trials };
            let is_made = self.attempt(|search| search.trade(&trade, &mut spent, trials));
            // Choosing a trade and setting it up take time too.
            spent += self.state.model().hosts.len() + replicas.min(40_000) / 4;
            if !is_made {
                spent = spent.max(least_if_refused);
                refused.note(&self.state.placement, trade);
            }
        }
        let in_use =
            self.neighbourhood(&[], usize::MAX, |search, host| !search.state.placement.residents(host).is_empty());
        self.trim_within_limits(&in_use);
    }

    /// The most promising of the trades that would lower the cost and leave enough capacity.
    fn next_trade(&self, refused: &Refusals) -> Option<Trade> {
        let placement = &self.state.placement;
        let is_empty = |&host: &HostId| placement.residents(host).is_empty();
        let (unused, in_use): (Vec<_>, Vec<_>) = placement.model.hosts.ids().partition(is_empty);
        let worths = worths(placement, &in_use, &used_by(&placement.model, &placement.load, &in_use));
        let slack = Slack::among(placement, &in_use);
        let mut closable = self.closable(in_use, &worths);
        if !refused.trades.is_empty() {
            // What a rule keeps from being used is no capacity, and shows only in how empty a host has stayed.
            let bulk_per_cost = |host| self.bulk_on(host) as f64 / placement.model.hosts[host].cost.to_f64();
            closable
                .sort_by_cached_key(|&host| (refused.of_kind(placement, host), ordered(bulk_per_cost(host) as f32)));
        }
        let closings = closable.iter().map(|&host| Trade { close: vec![host], open: Vec::new() });
        let is_new = |trade: &Trade| !refused.trades.contains(trade);
        let closing = closings.filter(|trade| slack.covers(trade)).take(MOST_TRADES).find(is_new);
        // Where replicas are missing, there is most often no room for a trade.
        let is_closings_turn =
            refused.trades.len().is_multiple_of(OPENINGS_PER_CLOSING + 1) || self.state.lacks_replicas();
        if closing.is_some() && is_closings_turn {
            return closing;
        }
        let in_service = unused.into_iter().filter(|&host| placement.is_in_service(host));
        let cheapest_first = in_service.sorted_by_key(|&host| dearness(placement, &worths, host)).collect_vec();
        let opened = if self.state.lacks_replicas() { &[][..] } else { &cheapest_first };
        best_opening(&slack, &closable, opened, is_new)
            .or_else(|| self.replacement(&closable, &cheapest_first, |trade| slack.covers(trade) && is_new(trade)))
            .or(closing)
    }

    /// Those of `hosts` that could be emptied, the dearest first, and then the easiest.
    fn closable(&self, mut hosts: Vec<HostId>, worths: &Table<HostId, f64>) -> Vec<HostId> {
        let (placement, model) = (&self.state.placement, self.state.model());
        hosts.retain(|&host| {
            let may_leave = |&replica| placement.spots[replica].active && placement.may_move(replica);
            model.hosts[host].cost.0 > 0
                && model.state(host) != HostState::Cordoned
                && placement.residents(host).iter().all(may_leave)
        });
        hosts.sort_by_cached_key(|&host| {
            let move_cost: Amount = placement.residents(host).iter().map(|&it| placement.cost_to_displace(it)).sum();
            (-dearness(placement, worths, host), move_cost, self.bulk_on(host), std::cmp::Reverse(host))
        });
        hosts
    }

    /// Summed as integers, so that the order of the residents leaves no trace.
    fn bulk_on(&self, host: HostId) -> i64 {
        let placement = &self.state.placement;
        placement.residents(host).iter().map(|&it| (self.host_picker.heuristic.bulk(placement, it) * 1e12) as i64).sum()
    }

    /// The first trade that `suits`, of one closable host or a few for empty ones that cost less.
    fn replacement(
        &self,
        closable: &[HostId],
        cheapest_first: &[HostId],
        suits: impl Fn(&Trade) -> bool,
    ) -> Option<Trade> {
        const MOST_REPLACED: usize = 8;
        let (placement, terms) = (&self.state.placement, &self.state.rules.eligibility);
        let cost = |host: HostId| placement.model.hosts[host].cost.0;
        let workload_on = |host| placement.residents(host).iter().map(|&replica| placement.row(replica).workload).min();
        let for_less = |close: &[HostId]| {
            let (workload, mut budget) = (workload_on(close[0])?, close.iter().map(|&host| cost(host)).sum::<Amount>());
            let mut open = Vec::new();
            for &host in cheapest_first.iter().filter(|&&host| terms.allows(workload, host)).take(MOST_TRADES) {
                if cost(host) < budget {
                    budget -= cost(host);
                    open.push(host);
                }
            }
            open.sort_unstable();
            (!open.is_empty()).then(|| Trade { close: close.to_vec(), open })
        };
        // Hosts are replaced together only if their replicas could share the new ones.
        let class = |&host: &HostId| workload_on(host).map(|workload| terms.class(workload));
        let by_class = closable.iter().copied().sorted_by_key(class).collect_vec();
        let alike = || by_class.chunk_by(|left, right| class(left) == class(right));
        let groups_of =
            |size| alike().flat_map(move |hosts| hosts.chunks_exact(size).take(MOST_TRADES / MOST_REPLACED));
        (1..=MOST_REPLACED).flat_map(groups_of).filter_map(for_less).find(suits)
    }

    /// Forces the replicas off the hosts to close, and shuffles the rest to fit. Adds the trials made to `spent`.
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
            has_left || self.force(replica, &hosts).is_some() || self.companions(replica, Some(&hosts))
        };
        if !leavers.into_iter().all(leaves) || self.state.score().rules() > rules {
            return false;
        }
        *spent += self.shuffle_to_fit(&hosts, most_trials);
        true
    }
}
