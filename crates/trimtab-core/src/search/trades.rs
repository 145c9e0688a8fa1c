//! Trades of hosts in use for empty ones, and whether the capacity allows them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Amount, DomainId, HostId, UNLIMITED};
use crate::placement::Placement;

/// Hosts to empty, and empty ones that may be used instead.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Trade {
    pub close: Vec<HostId>,
    pub open: Vec<HostId>,
}

/// The trades that have failed.
#[derive(Default)]
pub(super) struct Refusals {
    pub trades: FxHashSet<Trade>,
    /// How often it has failed to close a host of each kind.
    by_kind: FxHashMap<HostKind, usize>,
}

/// A host's limits, its cost, and its domain. Hosts of one kind are about as easy to do without.
type HostKind = (Vec<Amount>, Amount, Option<DomainId>);

fn kind_of(placement: &Placement, host: HostId) -> HostKind {
    let model = &placement.model;
    (model.limit[host].to_vec(), model.hosts[host].cost.0, model.coarsest_label().and_then(|label| label.domain[host]))
}

impl Refusals {
    pub fn note(&mut self, placement: &Placement, trade: Trade) {
        trade.close.iter().for_each(|&host| *self.by_kind.entry(kind_of(placement, host)).or_default() += 1);
        self.trades.insert(trade);
    }

    pub fn of_kind(&self, placement: &Placement, host: HostId) -> usize {
        self.by_kind.get(&kind_of(placement, host)).copied().unwrap_or(0)
    }
}

/// The room that the hosts in use have left between them, in each resource.
pub(super) struct Slack<'a> {
    placement: &'a Placement,
    free: Vec<Amount>,
}

impl<'a> Slack<'a> {
    pub fn among(placement: &'a Placement, in_use: &[HostId]) -> Self {
        let takers = in_use.iter().copied().filter(|&host| placement.is_in_service(host)).collect_vec();
        let left = |host, resource| (summable_limit(placement, host, resource) - placement.load[host][resource]).max(0);
        let total = |resource: usize| takers.iter().map(|&host| left(host, resource)).sum();
        Self { placement, free: (0..placement.model.resources.len()).map(total).collect() }
    }

    /// Whether the hosts would still have enough between them after a trade.
    pub fn covers(&self, trade: &Trade) -> bool {
        let placement = self.placement;
        self.free.iter().enumerate().all(|(resource, free)| {
            let limit = |&host: &HostId| summable_limit(placement, host, resource);
            let lost = |host: &HostId| {
                if placement.is_in_service(*host) { limit(host) } else { placement.load[*host][resource] }
            };
            free + trade.open.iter().map(limit).sum::<Amount>() >= trade.close.iter().map(lost).sum()
        })
    }
}

/// A host's limit, cut down so that millions of unlimited ones can be added up.
fn summable_limit(placement: &Placement, host: HostId, resource: usize) -> Amount {
    placement.model.limit[host][resource].min(UNLIMITED >> 24)
}

/// The trade that saves most, of those that open a few hosts and then close all that the capacity allows.
pub(super) fn best_opening(
    slack: &Slack,
    closable: &[HostId],
    empty: &[HostId],
    is_new: impl Fn(&Trade) -> bool,
) -> Option<Trade> {
    const MOST_KINDS: usize = 12;
    const MOST_OPENED: usize = 3;
    const MOST_WEIGHED: usize = 64;
    let cost = |hosts: &[HostId]| hosts.iter().map(|&host| slack.placement.model.hosts[host].cost.0).sum::<Amount>();
    let by_kind = empty.iter().copied().into_group_map_by(|&host| kind_of(slack.placement, host));
    let kinds =
        empty.iter().filter_map(|&host| by_kind.get(&kind_of(slack.placement, host)).filter(|alike| alike[0] == host));
    let kinds = kinds.take(MOST_KINDS).collect_vec();
    let openings =
        (1..=MOST_OPENED).flat_map(|count| kinds.iter().combinations_with_replacement(count)).filter_map(|chosen| {
            let hosts = chosen.into_iter().dedup_with_count().map(|(count, alike)| alike.get(..count));
            hosts.collect::<Option<Vec<_>>>().map(|hosts| hosts.concat().into_iter().sorted().collect_vec())
        });
    let closable = &closable[..closable.len().min(MOST_WEIGHED)];
    let dearest = closable.iter().copied().sorted_by_key(|&host| -cost(&[host])).collect_vec();
    let trades = openings.cartesian_product([closable, &dearest]).map(|(open, order)| {
        let mut trade = Trade { close: Vec::new(), open };
        for &host in order {
            trade.close.push(host);
            if !slack.covers(&trade) {
                trade.close.pop();
            }
        }
        trade
    });
    let saving = |trade: &Trade| cost(&trade.close) - cost(&trade.open);
    trades.filter(|trade| saving(trade) > 0 && is_new(trade)).min_by_key(|trade| (-saving(trade), trade.close.len()))
}
