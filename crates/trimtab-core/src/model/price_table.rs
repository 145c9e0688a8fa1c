//! The prices of `goal: cost` by id. Each term is rounded to a thousandth by itself, so that sums are exact.

use super::{Amount, DomainId, Grid, HostId, Id, LabelId, Model, PartitionId, UNLIMITED, to_f64};
use crate::{HostState, Quantity, Routes};

#[derive(Clone)]
pub(crate) struct PriceTable {
    /// Each resource that has a price above its target, with that price.
    pub over_target: Vec<(usize, f64)>,
    /// For each of those, a host's target, or [`UNLIMITED`].
    pub targets: Grid<HostId, Amount>,
    pub stranded: Vec<StrandedRow>,
    routes: Option<(LabelId, Grid<DomainId, f64>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct StrandedRow {
    pub free: usize,
    pub needs: usize,
    pub ratio: f64,
    pub price: f64,
}

/// What an amount costs at a price for each unit. An amount below 0 costs nothing.
#[inline]
pub(crate) fn priced(amount: f64, price: f64) -> Amount {
    let cost = (amount * price).max(0.0) + 0.5;
    if cost < i64::MAX as f64 { (cost as i64).into() } else { (cost as Amount).min(Quantity::MAX.0) }
}

impl PriceTable {
    pub fn none() -> Self {
        Self { over_target: Vec::new(), targets: Grid::filled(0, 0, 0), stranded: Vec::new(), routes: None }
    }

    /// `route_label` is the id of the label that routes go by.
    pub(super) fn new(model: &Model, route_label: Option<LabelId>) -> Self {
        let prices = &model.policy.prices;
        let over_target =
            prices.over_target.iter().filter_map(|(name, &price)| Some((model.resource_id(name)?, price)));
        let over_target: Vec<_> = over_target.collect();
        let mut targets = Grid::filled(model.hosts.len(), over_target.len(), UNLIMITED);
        for (id, host) in model.hosts.entries() {
            for (target, &(resource, _)) in targets[id].iter_mut().zip(&over_target) {
                *target = host.target.get(&model.resources[resource]).map_or(UNLIMITED, |target| target.0);
            }
        }
        let stranded = prices.stranded.iter().filter_map(|term| {
            let (free, needs) = (model.resource_id(&term.free)?, model.resource_id(&term.needs)?);
            Some(StrandedRow { free, needs, ratio: term.ratio.to_f64(), price: term.price })
        });
        let mut stranded: Vec<_> = stranded.collect();
        stranded.sort_by_key(|term| (term.free, term.needs, term.ratio.to_bits(), term.price.to_bits()));
        let routes =
            route_label.zip(prices.routes.as_ref()).map(|(label, routes)| (label, table(model, label, routes)));
        Self { over_target, targets, stranded, routes }
    }

    /// The price of a move between two hosts. It is 0 if either lacks the label, as a closed one may.
    #[inline]
    pub fn route(&self, model: &Model, from: HostId, to: HostId) -> f64 {
        let Some((label, table)) = &self.routes else { return 0.0 };
        model.domain(*label, from).zip(model.domain(*label, to)).map_or(0.0, |(from, to)| table[from][to.index()])
    }
}

fn table(model: &Model, label: LabelId, routes: &Routes) -> Grid<DomainId, f64> {
    let values = &model.labels[label].values;
    let columns: Vec<_> = routes.to.iter().map(|value| values.binary_search(value).ok()).collect();
    let mut table = Grid::filled(values.len(), values.len(), 0.0);
    for (from, value) in values.entries() {
        for (column, &price) in columns.iter().zip(routes.from.get(value).into_iter().flatten()) {
            if let Some(column) = *column {
                table[from][column] = price;
            }
        }
    }
    table
}

impl StrandedRow {
    /// How much of `needs` a host lacks to go with what it has free. Below 0 if it has some to spare.
    #[inline]
    pub fn lack(&self, limit: &[Amount], load: &[Amount]) -> f64 {
        let free = |resource: usize| to_f64(limit[resource] - load[resource]);
        self.ratio * free(self.free) - free(self.needs)
    }
}

impl Model {
    /// What a host's load costs above its targets, and in stranded room. A host that is down costs nothing.
    #[inline]
    pub fn price_of_load(&self, host: HostId, load: &[Amount]) -> [Amount; 2] {
        if self.state(host) == HostState::Down {
            return [0; 2];
        }
        let targets = self.price_table.over_target.iter().zip(&self.price_table.targets[host]);
        let over = targets.map(|(&(resource, price), target)| priced(to_f64((load[resource] - target).max(0)), price));
        let stranded =
            self.price_table.stranded.iter().map(|term| priced(term.lack(&self.limit[host], load), term.price));
        [over.sum(), stranded.sum()]
    }

    /// What a move costs for its size, and for its route.
    #[inline]
    pub fn price_of_move(&self, partition: PartitionId, from: HostId, to: HostId) -> [Amount; 2] {
        let by_size = priced(to_f64(self.cost_of_move(partition, from, to)), self.policy.prices.move_cost);
        [by_size, priced(Quantity::ONE.0 as f64, self.price_table.route(self, from, to))]
    }

    /// What it costs that one workload has so many moves, and none has more.
    pub fn price_of_busiest(&self, moves: usize) -> Amount {
        priced(moves as f64 * Quantity::ONE.0 as f64, self.policy.prices.busiest_workload)
    }
}
