//! A bound from a Lagrangian relaxation.
//!
//! A host is paid a price for each replica that leaves it, and pays that price for each that arrives. In a real plan the
//! payments cancel. So at any prices, the least that each host alone could spend adds up to a bound, and subgradient
//! steps look for the prices that give the highest.
//!
//! In a small cluster each partition has a price of its own. In a large one only each resource has one: a replica is
//! worth its load, and a host buys the load that it lacks by volume.

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::host::{HostProblem, dot};
use super::problem::Problem;
use crate::model::{Amount, HostId, to_f64};

/// Up to so many pairs of a host and a partition, each partition has a price of its own.
const FEW_PAIRS: usize = 8_000;
/// The prices of resources are found on so many hosts, and then tried on all.
const SAMPLE: usize = 120;
/// Far more than the rounding errors of the sums, as a share of their terms.
const MARGIN: f64 = 1e-9;
/// The price of a resource that can't be had by volume.
const UNAVAILABLE: f64 = 1e4;

pub(super) fn is_by_partition(problem: &Problem) -> bool {
    problem.model.hosts.len() * problem.movables.len() <= FEW_PAIRS
}

/// The search for prices ends once the bound is `enough`.
pub(super) fn bound(problem: &Problem, enough: Amount) -> Amount {
    let market = Market::new(problem);
    let in_moves = |cost: Amount| to_f64(cost - problem.forced_cost) / market.cost_unit;
    let hosts = problem.model.hosts.ids().collect_vec();
    // Where every move costs the same, part of one is a whole one.
    let grain = problem.uniform_cost().unwrap_or(1);
    let goal = Target { value: in_moves(enough), grain: to_f64(grain) / market.cost_unit };
    let value = if market.is_by_partition || hosts.len() <= SAMPLE {
        market.ascend(&hosts, goal).0
    } else {
        let (_, prices) = market.ascend(&market.sample(&hosts), goal);
        market.evaluate(&prices, &hosts, &mut vec![Vec::new(); hosts.len()]).0
    };
    problem.forced_cost + (value * market.cost_unit / to_f64(grain)).ceil().max(0.0) as Amount * grain
}

/// The value that would be enough, and the step to which values are rounded up.
#[derive(Clone, Copy)]
struct Target {
    value: f64,
    grain: f64,
}

/// The problem in floats, in which an average replica has a size of 1 in each resource and costs 1 to move.
struct Market<'a> {
    problem: &'a Problem<'a>,
    is_by_partition: bool,
    cost_unit: f64,
    /// One for each of the problem's resources.
    size_units: Vec<f64>,
    /// For each partition.
    costs: Vec<f64>,
    sizes: Vec<f64>,
    /// What is there to be had without a move, of all that has a price: each resource, and then any partitions.
    supply: Vec<f64>,
}

impl<'a> Market<'a> {
    fn new(problem: &'a Problem<'a>) -> Self {
        let movables = &problem.movables;
        let mean = |total: Amount| to_f64(total.max(1)) / movables.len().max(1) as f64;
        let cost_unit = mean(movables.iter().map(|it| problem.cost(it)).sum());
        let size_unit = |&resource: &usize| mean(movables.iter().map(|it| problem.size(it)[resource]).sum());
        let mut market = Self {
            problem,
            is_by_partition: is_by_partition(problem),
            cost_unit,
            size_units: problem.resources.iter().map(size_unit).collect(),
            costs: movables.iter().map(|it| to_f64(problem.cost(it)) / cost_unit).collect(),
            sizes: Vec::new(),
            supply: Vec::new(),
        };
        market.sizes = movables.iter().flat_map(|it| market.scaled(|resource| problem.size(it)[resource])).collect();
        let mut supply = market.scaled(|resource| problem.free[resource]).collect_vec();
        for (index, count) in movables.iter().map(|it| (it.forced + it.added) as f64).enumerate() {
            match market.is_by_partition {
                true => supply.push(count),
                false => izip!(&mut supply, market.size(index)).for_each(|(supply, size)| *supply += count * size),
            }
        }
        Self { supply, ..market }
    }

    fn scaled(&self, amount: impl Fn(usize) -> Amount) -> impl Iterator<Item = f64> {
        izip!(&self.problem.resources, &self.size_units).map(move |(&resource, unit)| to_f64(amount(resource)) / unit)
    }

    fn size(&self, movable: usize) -> &[f64] {
        &self.sizes[movable * self.size_units.len()..][..self.size_units.len()]
    }

    /// Hosts at even steps, from the one that lacks most to the one that has most to spare.
    fn sample(&self, hosts: &[HostId]) -> Vec<HostId> {
        let problem = self.problem;
        let surplus =
            |&host: &HostId| self.scaled(|it| problem.load[host][it] - problem.ranges[host][it].0).sum::<f64>();
        let sorted =
            hosts.iter().map(|host| (surplus(host), *host)).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        (0..SAMPLE).map(|index| sorted[(2 * index + 1) * hosts.len() / (2 * SAMPLE)].1).collect()
    }

    fn first_prices(&self) -> Vec<f64> {
        let resources = self.size_units.len();
        let price = |(index, &supply): (usize, &f64)| match index.checked_sub(resources) {
            Some(movable) => self.costs[movable] / 2.0,
            None if self.is_by_partition && supply == 0.0 => UNAVAILABLE,
            None => 0.0,
        };
        self.supply.iter().enumerate().map(price).collect()
    }

    /// The highest value found on some hosts, and its prices.
    fn ascend(&self, hosts: &[HostId], target: Target) -> (f64, Vec<f64>) {
        /// How much of its last direction a step keeps, against zigzags.
        const DEFLECTION: f64 = 0.5;
        // The stride halves whenever so many more rounds have missed the best value.
        let (rounds, patience) = if self.is_by_partition { (60, 5) } else { (12, 1) };
        let resources = self.size_units.len();
        let (mut prices, mut weights) = (self.first_prices(), vec![Vec::new(); hosts.len()]);
        let (mut best, mut direction) = ((f64::MIN, prices.clone()), vec![0.0; prices.len()]);
        let (mut stride, mut misses) = (1.0, 0);
        for _ in 0..rounds {
            let (value, excess_demand) = self.evaluate(&prices, hosts, &mut weights);
            if value > best.0 {
                (best, misses) = ((value, prices.clone()), 0);
            } else {
                misses += 1;
                stride /= if misses % patience == 0 { 2.0 } else { 1.0 };
            }
            for (index, (direction, excess)) in izip!(&mut direction, excess_demand).enumerate() {
                let is_fixed =
                    index < resources && (prices[index] == UNAVAILABLE || (prices[index] == 0.0 && excess < 0.0));
                *direction = if is_fixed { 0.0 } else { excess + DEFLECTION * *direction };
            }
            let length = dot(&direction, &direction);
            if value + target.grain > target.value || length < MARGIN {
                break;
            }
            let step = stride * (target.value - value) / length;
            izip!(&mut prices, &direction).for_each(|(price, direction)| *price += step * direction);
            // Load that goes anywhere for nothing need not all be bought.
            prices[..resources].iter_mut().for_each(|price| *price = price.max(0.0));
        }
        best
    }

    /// The bound at some prices, and by how much demand exceeds supply. With a sample of hosts, both are estimates.
    fn evaluate(&self, prices: &[f64], hosts: &[HostId], weights: &mut [Vec<f64>]) -> (f64, Vec<f64>) {
        let solve = |(&host, weights): (&HostId, &mut Vec<f64>)| self.solve(host, prices, weights);
        let solved: Vec<_> = hosts.par_iter().zip(weights).map(solve).collect();
        let scale = self.problem.model.hosts.len() as f64 / hosts.len() as f64;
        let incomes = izip!(prices, &self.supply).map(|(price, supply)| -price * supply);
        let terms = solved.iter().map(|(value, _)| scale * value).chain(incomes);
        let mut excess = self.supply.iter().map(|supply| -supply).collect_vec();
        for (_, demand) in &solved {
            izip!(&mut excess, demand).for_each(|(excess, demand)| *excess += scale * demand);
        }
        (terms.map(|term| term - MARGIN * (term.abs() + 1.0)).sum(), excess)
    }

    /// No more than a host must spend at some prices, and what it would buy, or sell.
    fn solve(&self, host: HostId, prices: &[f64], weights: &mut Vec<f64>) -> (f64, Vec<f64>) {
        let (problem, resources) = (self.problem, self.size_units.len());
        let (load, range, held) = (&problem.load[host], &problem.ranges[host], &problem.held[host]);
        let widened = |gap: f64| gap + MARGIN * (gap.abs() + 1.0);
        let mut alone = HostProblem::new(
            self.scaled(|it| load[it] - range[it].0).map(|gap| -widened(gap)).collect(),
            self.scaled(|it| range[it].1 - load[it]).map(widened).collect(),
            &prices[..resources],
        );
        let may_arrive = |&index: &usize| {
            let (movable, size) = (&problem.movables[index], problem.size(&problem.movables[index]));
            held.binary_search(&index).is_err()
                && problem.allows(problem.model.partitions[movable.partition].workload, host)
                && problem.resources.iter().all(|&it| size[it] <= range[it].1)
        };
        let arrivals = (0..if self.is_by_partition { problem.movables.len() } else { 0 }).filter(may_arrive);
        let changes = held.iter().map(|&index| (index, -1.0)).chain(arrivals.map(|index| (index, 1.0))).collect_vec();
        for &(index, sign) in &changes {
            let price = prices.get(resources + index).copied().unwrap_or_else(|| dot(prices, self.size(index)));
            let cost = if sign < 0.0 { self.costs[index] - price } else { price };
            alone.offer(cost, self.size(index).iter().map(|size| sign * size));
        }
        let choice = alone.solve(weights, if self.is_by_partition { 1_000 } else { 100 });
        let mut demand = choice.bought;
        demand.resize(prices.len(), 0.0);
        for (index, sign) in choice.taken.into_iter().map(|offer| changes[offer]) {
            match self.is_by_partition {
                true => demand[resources + index] += sign,
                false => izip!(&mut demand, self.size(index)).for_each(|(demand, size)| *demand += sign * size),
            }
        }
        (choice.bound, demand)
    }
}
