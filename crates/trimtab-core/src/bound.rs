//! A proven lower bound on the move cost of any plan that ends as well as a given one.
//!
//! Each host must shed what it has too much of, and the hosts that have too little must be supplied. A move does
//! one of each, so the larger of the two sums is a bound.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::goals::{Band, Bands};
use crate::model::{Amount, Grid, HostId, LEADERS, Layout, Model, PartitionId, REPLICAS, Table, to_f64};
use crate::rules::Eligibility;
use crate::{Goal, measures};

/// A replica that takes a move to get rid of.
#[derive(Clone, Copy)]
struct MovableReplica {
    partition: PartitionId,
    count: Amount,
}

pub(crate) struct EndState<'a> {
    pub layout: &'a Layout,
    pub spares: &'a [HostId],
    /// Its imbalance on any resource, or the tolerance if that is more.
    pub tolerance: &'a dyn Fn(usize) -> f64,
}

pub(crate) fn move_cost_bound(model: &Model, eligibility: &Eligibility, start: &Layout, end: &EndState) -> Amount {
    let end_load = measures::load(model, end.layout);
    let bands = (model.policy.goal == Goal::Balance).then(|| Bands::of(model, &end_load, end.spares, end.tolerance));
    let band = |host, resource| bands.as_ref().map_or(Band::ANY, |bands| bands.band(host, resource));
    let at_start = StartReplicas::of(model, eligibility, start, end.layout);
    let resources = (0..model.resources.len()).filter(|&resource| resource != LEADERS);
    let cost_to_shed = |host: HostId| {
        let excess = |resource: usize| {
            let most = band(host, resource).high.min(model.limit[host][resource]).max(end_load[host][resource]);
            at_start.load[host][resource] - most
        };
        let costs =
            resources.clone().map(|resource| least_cost(model, &at_start.held[host], resource, excess(resource)));
        costs.max().unwrap_or(0)
    };
    let cost_to_supply = |resource: usize| {
        let lacks =
            |host| (band(host, resource).low.min(end_load[host][resource]) - at_start.load[host][resource]).max(0);
        let need = model.hosts.ids().map(lacks).sum::<Amount>() - at_start.free[resource];
        least_cost(model, &at_start.movable, resource, need)
    };
    let (shedding, supplying) = rayon::join(
        || at_start.forced + model.hosts.ids().map(cost_to_shed).sum::<Amount>(),
        || resources.clone().map(cost_to_supply).max().unwrap_or(0),
    );
    shedding.max(supplying)
}

/// The replicas at the start, by what it would take to change them.
struct StartReplicas {
    /// On each host, those that may stay and can leave only by a move.
    held: Table<HostId, Vec<MovableReplica>>,
    load: Grid<HostId, Amount>,
    /// The cost of those that could not stay, and did not.
    forced: Amount,
    /// All that can reach a host only by a move.
    movable: Vec<MovableReplica>,
    /// The most that hosts can gain without one: by adds, resizes, dormant copies and leaders.
    free: Vec<Amount>,
}

impl StartReplicas {
    fn of(model: &Model, eligibility: &Eligibility, start: &Layout, end: &Layout) -> Self {
        let (hosts, resources) = (model.hosts.len(), model.resources.len());
        let (held, load) = (Table::filled(hosts, Vec::new()), Grid::filled(hosts, resources, 0));
        let mut at_start = Self { held, load, forced: 0, movable: Vec::new(), free: vec![0; resources] };
        for (partition, row) in model.partitions.entries() {
            let (before, after) = (start.of(partition), end.of(partition));
            let add = |totals: &mut [Amount], size, count: usize| {
                totals.iter_mut().zip(&model.sizes[size]).for_each(|(total, size)| *total += size * count as Amount);
            };
            row.leader.into_iter().for_each(|extra| add(&mut at_start.free, extra, 1));
            let is_plain = before.iter().all(|held| held.is_active() && held.size == row.size);
            if !is_plain || before.len() > after.len() {
                add(&mut at_start.free, row.size, before.len() + after.len());
                before.iter().for_each(|held| add(&mut at_start.free, held.size, 1));
                continue;
            }
            add(&mut at_start.free, row.size, after.len() - before.len());
            let may_stay = |host| !model.state(host).must_empty() && eligibility.allows(row.workload, host);
            let misplaced =
                |list: &[crate::model::Held]| list.iter().filter(|held| !may_stay(held.host)).count() as Amount;
            at_start.forced += (misplaced(before) - misplaced(after)).max(0) * model.cost_of_moving(partition);
            at_start
                .movable
                .extend((!before.is_empty()).then_some(MovableReplica { partition, count: before.len() as Amount }));
            for held in before {
                if may_stay(held.host) {
                    at_start.held[held.host].push(MovableReplica { partition, count: 1 });
                    add(&mut at_start.load[held.host], row.size, 1);
                } else if misplaced(after) > 0 {
                    add(&mut at_start.free, row.size, 1);
                }
            }
        }
        at_start
    }
}

/// No more than it costs to move `need` of a resource, taking the best value first.
fn least_cost(model: &Model, movable: &[MovableReplica], resource: usize, mut need: Amount) -> Amount {
    if need <= 0 {
        return 0;
    }
    let size = |movable: &MovableReplica| model.sizes[model.partitions[movable.partition].size][resource];
    let unit_cost =
        |movable: &MovableReplica| to_f64(model.cost_of_moving(movable.partition)) / to_f64(size(movable).max(1));
    // A heap, since the first few of very many are most often enough.
    let useful = movable.iter().enumerate().filter(|(_, movable)| size(movable) > 0);
    let mut cheapest: BinaryHeap<_> =
        useful.map(|(index, movable)| Reverse((unit_cost(movable).to_bits(), index))).collect();
    let mut total = 0;
    while let Some(Reverse((_, index))) = cheapest.pop() {
        let movable = &movable[index];
        let cost = model.cost_of_moving(movable.partition);
        if size(movable) * movable.count >= need {
            // When every move costs the same, part of one is a whole one.
            let whole = (need + size(movable) - 1) / size(movable) * cost;
            let part = (to_f64(need) * unit_cost(movable) * (1.0 - 1e-12)).ceil() as Amount;
            return total + if model.move_cost == REPLICAS && model.own_move_costs.is_empty() { whole } else { part };
        }
        need -= size(movable) * movable.count;
        total += cost * movable.count;
    }
    total
}
