//! One host's part of the relaxation: the cheapest set of offers that brings its load into range.
//!
//! This is a knapsack in several dimensions. A weight on each resource gives a bound, and says which offers to take.
//! A best-first search then tries the exceptions, and has a valid bound wherever it stops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use itertools::{Itertools, izip};

pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    izip!(left, right).map(|(left, right)| left * right).sum()
}

pub(super) struct HostProblem<'a> {
    /// The least and the most that its load may change by. Short of the least, it buys the rest at `prices`.
    low: Vec<f64>,
    high: Vec<f64>,
    prices: &'a [f64],
    /// Each offer's cost, and the change in load that it brings.
    costs: Vec<f64>,
    changes: Vec<f64>,
}

pub(super) struct Choice {
    /// No choice costs less. This one costs as much, unless the search was cut short.
    pub bound: f64,
    pub taken: Vec<usize>,
    pub bought: Vec<f64>,
}

/// An offer, and what it adds to the bound to decide on it against the weights.
struct Exception {
    offer: usize,
    cost: f64,
    /// 1 to take it, and -1 to leave it.
    sign: f64,
}

/// A set of exceptions, as its last one and the set before that.
struct Node {
    parent: usize,
    exception: Option<usize>,
    cost: f64,
}

impl<'a> HostProblem<'a> {
    pub fn new(low: Vec<f64>, high: Vec<f64>, prices: &'a [f64]) -> Self {
        Self { low, high, prices, costs: Vec::new(), changes: Vec::new() }
    }

    pub fn offer(&mut self, cost: f64, change: impl Iterator<Item = f64>) {
        self.costs.push(cost);
        self.changes.extend(change);
    }

    fn change(&self, offer: usize) -> &[f64] {
        &self.changes[offer * self.low.len()..][..self.low.len()]
    }

    /// `weights` are where the search for them starts, and are left at the best found.
    pub fn solve(&self, weights: &mut Vec<f64>, most_steps: usize) -> Choice {
        self.improve(weights);
        let (floor, load) = self.relaxed(weights);
        let exception = |offer: usize| {
            let cost = self.costs[offer] + dot(weights, self.change(offer));
            Exception { offer, cost: cost.abs(), sign: if cost < 0.0 { -1.0 } else { 1.0 } }
        };
        let exceptions = (0..self.costs.len()).map(exception).sorted_by(|a, b| a.cost.total_cmp(&b.cost)).collect_vec();
        let (extra, made, load) = self.search(weights, &exceptions, load, most_steps);
        let taken = exceptions.iter().enumerate().filter(|(index, it)| (it.sign < 0.0) != made.contains(index));
        Choice {
            bound: floor + extra,
            taken: taken.map(|(_, exception)| exception.offer).collect(),
            bought: izip!(&self.low, load).map(|(low, load)| (low - load).max(0.0)).collect(),
        }
    }

    /// The end of a resource's range that a weight pushes against.
    fn edge(&self, resource: usize, weight: f64) -> f64 {
        if weight > 0.0 { self.high[resource] } else { self.low[resource] }
    }

    /// The bound when the range is priced by weights and not kept, and the change in load that gives it.
    fn relaxed(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let mut bound: f64 = weights.iter().enumerate().map(|(index, &it)| -it * self.edge(index, it)).sum();
        let mut load = vec![0.0; weights.len()];
        for (offer, cost) in self.costs.iter().enumerate() {
            let cost = cost + dot(weights, self.change(offer));
            if cost < 0.0 {
                bound += cost;
                izip!(&mut load, self.change(offer)).for_each(|(load, change)| *load += change);
            }
        }
        (bound, load)
    }

    /// Takes ever shorter subgradient steps.
    fn improve(&self, best: &mut Vec<f64>) {
        const DECAY: f64 = 0.8;
        // Weights that were best at the last prices have less far to go.
        let (mut step, steps) = if best.is_empty() { (0.3, 20) } else { (0.08, 10) };
        best.resize(self.low.len(), 0.0);
        let (mut weights, mut highest) = (best.clone(), f64::MIN);
        for _ in 0..steps {
            // No weight is a reason to pay more for load than its price.
            izip!(&mut weights, self.prices).for_each(|(weight, price)| *weight = weight.max(-price));
            let (bound, mut slope) = self.relaxed(&weights);
            if bound > highest {
                highest = bound;
                best.clone_from(&weights);
            }
            for (index, (slope, &weight)) in izip!(&mut slope, &weights).enumerate() {
                *slope -= if weight == 0.0 {
                    slope.min(self.high[index]).max(self.low[index])
                } else {
                    self.edge(index, weight)
                };
                *slope = if weight == -self.prices[index] { slope.max(0.0) } else { *slope };
            }
            let length = dot(&slope, &slope).sqrt();
            if length == 0.0 {
                break;
            }
            for (weight, slope) in izip!(&mut weights, slope) {
                let next = *weight + step * slope / length;
                // The slope changes at 0, which is most often where a weight belongs.
                *weight = if next * *weight < 0.0 { 0.0 } else { next };
            }
            step *= DECAY;
        }
    }

    /// What a load costs beyond what the weights have charged for it.
    fn surcharge(&self, weights: &[f64], load: &[f64]) -> f64 {
        let of = |(index, (&weight, &load)): (usize, (&f64, &f64))| match load > self.high[index] {
            true => f64::INFINITY,
            false => {
                self.prices[index] * (self.low[index] - load).max(0.0) + weight * (self.edge(index, weight) - load)
            }
        };
        izip!(weights, load).enumerate().map(of).sum::<f64>().max(0.0)
    }

    /// For each exception and resource, the least that it or a later one costs for a unit less, and for a unit more.
    fn rates(&self, weights: &[f64], exceptions: &[Exception]) -> Vec<(f64, f64)> {
        let resources = weights.len();
        let mut rates = vec![(f64::INFINITY, 0.0); (exceptions.len() + 1) * resources];
        let last = &mut rates[exceptions.len() * resources..];
        izip!(last, self.prices, weights).for_each(|(rate, price, weight)| rate.1 = price + weight);
        for (index, exception) in exceptions.iter().enumerate().rev() {
            for (resource, change) in self.change(exception.offer).iter().map(|it| it * exception.sign).enumerate() {
                let (less, more) = rates[(index + 1) * resources + resource];
                rates[index * resources + resource] = match change {
                    ..0.0 => (less.min(exception.cost / -change), more),
                    0.0 => (less, more),
                    _ => (less, more.min(exception.cost / change)),
                };
            }
        }
        rates
    }

    /// The least that any set of exceptions adds to the bound, with that set and its load.
    fn search(
        &self,
        weights: &[f64],
        exceptions: &[Exception],
        load: Vec<f64>,
        most_steps: usize,
    ) -> (f64, Vec<usize>, Vec<f64>) {
        let mut best = (self.surcharge(weights, &load), 0);
        if exceptions.first().is_none_or(|first| best.0 <= first.cost) {
            return (best.0, Vec::new(), load);
        }
        let (resources, rates) = (weights.len(), self.rates(weights, exceptions));
        let (mut nodes, mut loads) = (vec![Node { parent: 0, exception: None, cost: 0.0 }], load);
        // The least that it costs to go on from a load, with one exception or more from `next` on.
        let least_ahead = |load: &[f64], next: usize| {
            let misses = izip!(load, &self.low, &self.high, &rates[next * resources..]);
            let costs = misses.map(|(load, low, high, (less, more))| match load > high {
                true => (load - high) * less,
                false => (low - load) * more,
            });
            exceptions.get(next).map_or(f64::INFINITY, |exception| costs.fold(exception.cost, f64::max))
        };
        // Costs are never negative, so their bits are in the same order as they are.
        let mut open = BinaryHeap::from([Reverse((least_ahead(&loads, 0).to_bits(), 0, 0))]);
        for step in 0..=most_steps {
            let Some(Reverse((bound, node, next))) = open.pop().filter(|it| f64::from_bits(it.0.0) < best.0) else {
                break;
            };
            if step == most_steps {
                best = (f64::from_bits(bound), node);
                break;
            }
            let (exception, child) = (&exceptions[next], nodes.len());
            nodes.push(Node { parent: node, exception: Some(next), cost: nodes[node].cost + exception.cost });
            loads.extend_from_within(node * resources..(node + 1) * resources);
            let load = &mut loads[child * resources..];
            izip!(&mut *load, self.change(exception.offer)).for_each(|(load, it)| *load += exception.sign * it);
            let cost = nodes[child].cost + self.surcharge(weights, load);
            best = if cost < best.0 { (cost, child) } else { best };
            for node in [node, child] {
                let bound = nodes[node].cost + least_ahead(&loads[node * resources..][..resources], next + 1);
                open.extend((bound < best.0).then_some(Reverse((bound.to_bits(), node, next + 1))));
            }
        }
        let path = std::iter::successors(Some(&nodes[best.1]), |node| Some(&nodes[node.parent]));
        (best.0, path.map_while(|node| node.exception).collect(), loads[best.1 * resources..][..resources].to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Rng;

    #[test]
    fn the_bound_is_the_least_cost_and_no_more_when_the_search_is_cut_short() {
        for seed in 0..300 {
            let mut rng = Rng::new(seed);
            let mut draw = |from: f64, to: f64| from + (to - from) * rng.below(1_000) as f64 / 1_000.0;
            let (prices, low) = ([(); 3].map(|()| draw(0.0, 2.0)), [(); 3].map(|()| draw(-3.0, 2.0)));
            let mut host = HostProblem::new(low.to_vec(), low.map(|low| low + 1.0).to_vec(), &prices);
            for sign in [-1.0, 1.0].repeat(5) {
                host.offer(draw(-0.3, 1.0), [(); 3].map(|()| sign * draw(0.0, 2.0)).into_iter());
            }
            let cost = |taken: &[usize]| {
                let load = |resource: usize| taken.iter().map(|&offer| host.change(offer)[resource]).sum::<f64>();
                let bought =
                    |it: usize| (load(it) <= host.high[it]).then(|| prices[it] * (low[it] - load(it)).max(0.0));
                Some((0..3).map(bought).sum::<Option<f64>>()? + taken.iter().map(|&it| host.costs[it]).sum::<f64>())
            };
            let Some(least) = (0..10).powerset().filter_map(|taken| cost(&taken)).reduce(f64::min) else { continue };
            let whole = host.solve(&mut Vec::new(), usize::MAX);
            assert!((whole.bound - least).abs() < 1e-9 && (cost(&whole.taken).unwrap() - least).abs() < 1e-9, "{seed}");
            assert!((0..20).all(|steps| host.solve(&mut Vec::new(), steps).bound < least + 1e-9), "{seed}");
        }
    }
}
