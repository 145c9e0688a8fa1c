//! Every assignment that breaks no rule, and what each is worth. It shares nothing with the planner.

use std::array;

use itertools::Itertools;
use trimtab_core::Goal;

use super::puzzle::{LEADERS, Loads, Puzzle, Shard, Size, Zoning, add};

/// An assignment of the first few shards.
#[derive(Clone, Default)]
pub struct Draft<'a> {
    /// The hosts of each, its leader first.
    pub hosts: Vec<&'a [usize]>,
    pub loads: Loads,
    pub cost: u32,
    pub unplaced: usize,
}

impl<'a> Draft<'a> {
    pub fn of(puzzle: &Puzzle, hosts: &'a [Vec<usize>]) -> Self {
        let mut draft = Self::default();
        hosts.iter().for_each(|hosts| draft.push(puzzle, hosts));
        draft
    }

    pub fn is_whole(&self, puzzle: &Puzzle) -> bool {
        self.hosts.len() == puzzle.shards.len()
    }

    fn push(&mut self, puzzle: &Puzzle, hosts: &'a [usize]) {
        let shard = &puzzle.shards[self.hosts.len()];
        hosts.iter().for_each(|&host| add(&mut self.loads[host], &shard.size));
        hosts.first().into_iter().for_each(|&leader| self.loads[leader][LEADERS] += u32::from(shard.is_led));
        self.cost += puzzle.price(shard) * leavers(shard, hosts);
        self.unplaced += shard.wanted - hosts.len();
        self.hosts.push(hosts);
    }
}

/// Shows `visit` each lawful draft, and extends those of which it says yes.
pub fn explore(puzzle: &Puzzle, mut visit: impl FnMut(&Draft) -> bool) {
    let choices = puzzle.shards.iter().map(|shard| choices(puzzle, shard)).collect_vec();
    if choices.iter().all(|choices| !choices.is_empty()) {
        extend(puzzle, &choices, &mut Draft::default(), &mut visit);
    }
}

fn extend<'a>(
    puzzle: &Puzzle,
    choices: &'a [Vec<Vec<usize>>],
    draft: &mut Draft<'a>,
    visit: &mut impl FnMut(&Draft) -> bool,
) {
    let (index, before) = (draft.hosts.len(), (draft.loads, draft.cost, draft.unplaced));
    for hosts in choices.get(index).into_iter().flatten() {
        if hosts.iter().all(|&host| puzzle.fits(&puzzle.shards[index], host, &draft.loads)) {
            draft.push(puzzle, hosts);
            if visit(draft) {
                extend(puzzle, choices, draft, visit);
            }
            draft.hosts.pop();
            (draft.loads, draft.cost, draft.unplaced) = before;
        }
    }
}

/// Where a shard may end, capacity aside: the fullest and cheapest first. It never loses a replica.
fn choices(puzzle: &Puzzle, shard: &Shard) -> Vec<Vec<usize>> {
    let allowed = puzzle.hosts().filter(|&host| puzzle.allows(shard, host));
    let sets = allowed.powerset().filter(|hosts| (shard.start.len()..=shard.wanted).contains(&hosts.len()));
    let with_each_leader = |hosts: Vec<usize>| {
        let leaders = if shard.is_led { hosts.len().max(1) } else { 1 };
        (0..leaders).map(move |leader| [&hosts[leader..], &hosts[..leader]].concat())
    };
    sets.filter(|hosts| is_spread(puzzle, shard, hosts))
        .flat_map(with_each_leader)
        .sorted_by_key(|hosts| (shard.wanted - hosts.len(), leavers(shard, hosts)))
        .collect()
}

fn leavers(shard: &Shard, hosts: &[usize]) -> u32 {
    shard.start.iter().filter(|host| !hosts.contains(host)).count() as u32
}

fn is_spread(puzzle: &Puzzle, shard: &Shard, hosts: &[usize]) -> bool {
    let zone = |host: usize| puzzle.machines[host].zone;
    let in_zone_of = |host| hosts.iter().filter(|&&other| zone(other) == zone(host)).count();
    let most = puzzle.hosts().map(in_zone_of).max().unwrap_or(0);
    let mut able = puzzle.hosts().filter(|host| puzzle.allows(shard, *host) && !hosts.contains(host));
    match shard.zoning {
        Zoning::Any => true,
        Zoning::Even => able.all(|host| most <= in_zone_of(host) + 1),
        Zoning::OnePerZone => most <= 1,
    }
}

/// Measures the goal of assignments that place everything.
pub struct Scale<'a> {
    puzzle: &'a Puzzle,
    /// For each resource, a band for each open host.
    bands: [Vec<Band>; LEADERS + 1],
    /// What is left to place after so many shards.
    to_come: Vec<Size>,
}

struct Band {
    host: usize,
    share: f64,
    low: f64,
    high: f64,
}

impl<'a> Scale<'a> {
    pub fn new(puzzle: &'a Puzzle, tolerance: impl Fn(usize) -> f64) -> Self {
        let demand = |shard: &Shard, resource| match resource {
            LEADERS => u32::from(shard.is_led),
            _ => shard.size[resource] * shard.wanted as u32,
        };
        let after = |done: usize| array::from_fn(|at| puzzle.shards[done..].iter().map(|one| demand(one, at)).sum());
        let to_come: Vec<Size> = (0..=puzzle.shards.len()).map(after).collect();
        let bands = array::from_fn(|resource| bands(puzzle, resource, to_come[0][resource], tolerance(resource)));
        Self { puzzle, bands, to_come }
    }

    /// Lower is better. For a part of an assignment, no more than that of any whole one that begins so.
    pub fn goal(&self, draft: &Draft) -> f64 {
        match self.puzzle.goal {
            Goal::Balance => (0..=LEADERS).map(|resource| self.distance(draft, resource)).sum(),
            Goal::Pack => {
                let used = self.puzzle.machines.iter().zip(&draft.loads).filter(|(_, load)| load[0] > 0);
                used.map(|(machine, _)| f64::from(machine.cost)).sum()
            }
            _ => 0.0,
        }
    }

    /// The squared distances outside the bands, were all that is to come poured where it helps most.
    fn distance(&self, draft: &Draft, resource: usize) -> f64 {
        let (mut squares, mut lack, mut weight) = (0.0, -f64::from(self.to_come[draft.hosts.len()][resource]), 0.0);
        for band in &self.bands[resource] {
            let load = f64::from(draft.loads[band.host][resource]);
            if load > band.high {
                squares += ((load - band.high) / band.share).powi(2);
            } else if load < band.low && draft.is_whole(self.puzzle) {
                squares += ((band.low - load) / band.share).powi(2);
            } else if load < band.low {
                (lack, weight) = (lack + band.low - load, weight + band.share * band.share);
            }
        }
        if lack > 0.0 { squares + lack * lack / weight } else { squares }
    }

    /// The furthest that a host is from its share of a resource. A count may be rounded either way.
    pub fn imbalance(&self, draft: &Draft, resource: usize) -> f64 {
        let off = |band: &Band| (f64::from(draft.loads[band.host][resource]) - band.share).abs();
        let counted = self.bands[resource].iter().filter(|band| resource != LEADERS || off(band) >= 1.0);
        counted.map(|band| off(band) / band.share).fold(0.0, f64::max)
    }
}

fn bands(puzzle: &Puzzle, resource: usize, total: u32, tolerance: f64) -> Vec<Band> {
    let open = puzzle.hosts().filter(|&host| puzzle.machines[host].is_open && total > 0);
    let weight = |host: usize| if resource == LEADERS { 1 } else { puzzle.machines[host].capacity[resource] };
    let all: u32 = open.clone().map(weight).sum();
    let band = |host| {
        let share = f64::from(total * weight(host)) / f64::from(all);
        let (mut low, mut high) = (share * (1.0 - tolerance - 1e-9), share * (1.0 + tolerance + 1e-9));
        if resource == LEADERS {
            (low, high) = (low.ceil().min(share.floor()), high.floor().max(share.ceil()));
        }
        Band { host, share, low, high }
    };
    open.map(band).collect()
}
