//! What any plan that ends as well must do: bring each host's load into a range, by moving the replicas that it has.

use itertools::Itertools;

use crate::goals::{Band, Bands};
use crate::model::{Amount, Grid, Held, HostId, LEADERS, Layout, Model, PartitionId, Table, UNLIMITED, WorkloadId};
use crate::rules::Eligibility;
use crate::{Goal, measures};

/// Where a plan ends.
pub(crate) struct EndState<'a> {
    pub layout: &'a Layout,
    pub move_cost: Amount,
    pub spares: &'a [HostId],
    /// Its imbalance on any resource, or the tolerance if that is more.
    pub tolerance: &'a dyn Fn(usize) -> f64,
}

/// A partition whose replicas reach another host only by a move, or by being added.
pub(super) struct Movable {
    pub partition: PartitionId,
    /// Its replicas that may stay, those that must move, and those that are added.
    pub kept: usize,
    pub forced: usize,
    pub added: usize,
}

pub(super) struct Problem<'a> {
    pub model: &'a Model,
    eligibility: &'a Eligibility,
    /// The resources in which some host has a range.
    pub resources: Vec<usize>,
    /// The least and the most that each host may end with.
    pub ranges: Grid<HostId, (Amount, Amount)>,
    pub movables: Vec<Movable>,
    /// The replicas on each host that may stay, as indices into `movables`, in order. `load` is theirs.
    pub held: Table<HostId, Vec<usize>>,
    pub load: Grid<HostId, Amount>,
    /// The cost of the replicas that could not stay, and did not.
    pub forced_cost: Amount,
    /// The most load that other partitions and leaders can add. It is taken to go anywhere for nothing.
    pub free: Vec<Amount>,
}

impl<'a> Problem<'a> {
    pub fn new(model: &'a Model, eligibility: &'a Eligibility, start: &Layout, end: &EndState) -> Self {
        let (hosts, resources, ranges) = (model.hosts.len(), model.resources.len(), ranges(model, end));
        let has_range = |&resource: &usize| model.hosts.ids().any(|host| ranges[host][resource].1 < UNLIMITED);
        let mut problem = Self {
            model,
            eligibility,
            resources: (0..resources).filter(|&resource| resource != LEADERS).filter(has_range).collect(),
            ranges,
            movables: Vec::new(),
            held: Table::filled(hosts, Vec::new()),
            load: Grid::filled(hosts, resources, 0),
            forced_cost: 0,
            free: vec![0; resources],
        };
        model.partitions.ids().for_each(|it| problem.add(it, start.of(it), end.layout.of(it)));
        problem
    }

    fn add(&mut self, partition: PartitionId, before: &[Held], after: &[Held]) {
        let (model, row) = (self.model, &self.model.partitions[partition]);
        let add = |totals: &mut [Amount], size, count: usize| {
            totals.iter_mut().zip(&model.sizes[size]).for_each(|(total, size)| *total += size * count as Amount);
        };
        let misplaced = |list: &[Held]| list.iter().filter(|held| !self.allows(row.workload, held.host)).count();
        let (forced, stranded) = (misplaced(before), misplaced(after));
        let is_plain = |list: &[Held]| list.iter().all(|held| held.is_active() && held.size == row.size);
        row.leader.into_iter().for_each(|extra| add(&mut self.free, extra, 1));
        let only_moves = is_plain(before) && before.len() <= after.len();
        if only_moves {
            self.forced_cost += forced.saturating_sub(stranded) as Amount * model.cost_of_moving(partition);
        }
        if !only_moves || !is_plain(after) || stranded > 0 {
            add(&mut self.free, row.size, after.len());
            before.iter().for_each(|held| add(&mut self.free, held.size, 1));
            return;
        }
        for held in before {
            if self.allows(row.workload, held.host) {
                self.held[held.host].push(self.movables.len());
                add(&mut self.load[held.host], row.size, 1);
            }
        }
        let (kept, added) = (before.len() - forced, after.len() - before.len());
        self.movables.push(Movable { partition, kept, forced, added });
    }

    pub fn allows(&self, workload: WorkloadId, host: HostId) -> bool {
        !self.model.state(host).must_empty() && self.eligibility.allows(workload, host)
    }

    pub fn size(&self, movable: &Movable) -> &[Amount] {
        &self.model.sizes[self.model.partitions[movable.partition].size]
    }

    pub fn cost(&self, movable: &Movable) -> Amount {
        self.model.cost_of_moving(movable.partition)
    }

    /// What every move costs, if all cost the same.
    pub fn uniform_cost(&self) -> Option<Amount> {
        self.movables.iter().map(|it| self.cost(it)).all_equal_value().ok().filter(|&it| it > 0)
    }
}

/// Each host's band within its limits, widened to take in the load that it ends with.
fn ranges(model: &Model, end: &EndState) -> Grid<HostId, (Amount, Amount)> {
    let load = measures::load(model, end.layout);
    let bands = (model.policy.goal == Goal::Balance).then(|| Bands::of(model, &load, end.spares, end.tolerance));
    let mut ranges = Grid::filled(model.hosts.len(), model.resources.len(), (0, 0));
    for host in model.hosts.ids() {
        for (resource, (range, &load)) in ranges[host].iter_mut().zip(&load[host]).enumerate() {
            let band = bands.as_ref().map_or(Band::ANY, |bands| bands.band(host, resource));
            *range = (band.low.min(load), band.high.min(model.limit[host][resource]).max(load));
        }
    }
    ranges
}
