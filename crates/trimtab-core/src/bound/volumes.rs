//! A bound from one resource at a time. Each host must shed what it has too much of, and the hosts that have too
//! little must be supplied. A move does one of each, so the larger of the two sums is a bound.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::problem::{Movable, Problem};
use crate::model::{Amount, HostId, to_f64};

pub(super) fn bound(problem: &Problem) -> Amount {
    let (hosts, resources) = (|| problem.model.hosts.ids(), || problem.resources.iter().copied());
    let is_uniform = problem.uniform_cost().is_some();
    let cost_to_shed = |host: HostId| {
        let held = || problem.held[host].iter().map(|&index| (&problem.movables[index], 1));
        let excess = |resource: usize| problem.load[host][resource] - problem.ranges[host][resource].1;
        resources().map(|it| least_cost(problem, held(), it, excess(it), is_uniform)).max().unwrap_or(0)
    };
    let cost_to_supply = |resource: usize| {
        let lack = |host| (problem.ranges[host][resource].0 - problem.load[host][resource]).max(0);
        let added: Amount = problem.movables.iter().map(|it| problem.size(it)[resource] * it.added as Amount).sum();
        let need = hosts().map(lack).sum::<Amount>() - problem.free[resource] - added;
        least_cost(problem, problem.movables.iter().map(|it| (it, it.kept + it.forced)), resource, need, is_uniform)
    };
    let (shedding, supplying) = rayon::join(
        || problem.forced_cost + hosts().map(cost_to_shed).sum::<Amount>(),
        || resources().map(cost_to_supply).max().unwrap_or(0),
    );
    shedding.max(supplying)
}

/// No more than it costs to move `need` of a resource, with so many replicas of each partition to choose from.
fn least_cost<'a>(
    problem: &Problem,
    offered: impl Iterator<Item = (&'a Movable, usize)>,
    resource: usize,
    mut need: Amount,
    is_uniform: bool,
) -> Amount {
    if need <= 0 {
        return 0;
    }
    let offered = offered.map(|(it, count)| (problem.size(it)[resource], problem.cost(it), count as Amount));
    let offered: Vec<_> = offered.filter(|&(size, ..)| size > 0).collect();
    let unit_cost = |&(size, cost, _): &(Amount, Amount, Amount)| to_f64(cost) / to_f64(size);
    // A heap, since the first few of very many are most often enough.
    let mut cheapest: BinaryHeap<_> =
        offered.iter().enumerate().map(|(index, it)| Reverse((unit_cost(it).to_bits(), index))).collect();
    let mut total = 0;
    while let Some(Reverse((_, index))) = cheapest.pop() {
        let (size, cost, count) = offered[index];
        if size * count >= need {
            // When every move costs the same, part of one is a whole one.
            let whole = || (need + size - 1) / size * cost;
            let part = (to_f64(need) * unit_cost(&offered[index]) * (1.0 - 1e-12)).ceil() as Amount;
            return total + if is_uniform { whole() } else { part };
        }
        need -= size * count;
        total += cost * count;
    }
    total
}
