//! Clusters small enough to try every assignment, in terms of their own.

use std::array;

use itertools::Itertools;
use trimtab_core::{Assignment, Cluster, Goal, Host, HostState, Spread, Workload};

use crate::common::rng::Rng;
use crate::common::with;

pub const MOST_HOSTS: usize = 6;
const MOST_REPLICAS: u32 = 12;
const RESOURCES: [&str; 3] = ["cpu", "disk", "memory"];
/// Leaders are counted after the resources.
pub const LEADERS: usize = RESOURCES.len();

pub type Size = [u32; LEADERS + 1];
pub type Loads = [Size; MOST_HOSTS];

#[derive(Debug)]
pub struct Puzzle {
    pub goal: Goal,
    pub tolerance: f64,
    /// The resource that a move costs, if not 1.
    priced: Option<usize>,
    pub machines: Vec<Machine>,
    /// The largest first.
    pub shards: Vec<Shard>,
}

#[derive(Debug)]
pub struct Machine {
    pub capacity: Size,
    pub zone: usize,
    pub is_open: bool,
    pub cost: u32,
}

/// A workload of one partition.
#[derive(Debug)]
pub struct Shard {
    pub size: Size,
    pub wanted: usize,
    pub is_led: bool,
    pub avoids: Option<usize>,
    pub zoning: Zoning,
    pub start: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zoning {
    Any,
    Even,
    OnePerZone,
}

impl Puzzle {
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::new(seed);
        let (hosts, resources) = (rng.roll(2..=MOST_HOSTS as u32), rng.roll(1..=3) as usize);
        let zones = rng.roll(1..=hosts.min(3));
        let shards = draw_shards(rng, hosts, zones, resources);
        let machines = draw_machines(rng, hosts as usize, zones as usize, &shards);
        let mut puzzle = Self {
            goal: rng.pick(&[Goal::Balance, Goal::Balance, Goal::Balance, Goal::Pack, Goal::Fit]),
            tolerance: rng.pick(&[0.05, 0.1, 0.25]),
            priced: rng.chance(40).then(|| rng.roll(0..=resources as u32 - 1) as usize),
            machines,
            shards,
        };
        puzzle.scatter(rng);
        puzzle
    }

    /// Puts replicas anywhere that has room, and now and then where there is none. Some stay missing.
    fn scatter(&mut self, rng: &mut Rng) {
        let missing = rng.pick(&[0, 0, 0, 15, 15, 100]);
        let mut loads = Loads::default();
        for index in 0..self.shards.len() {
            let mut hosts = self.hosts().collect_vec();
            rng.shuffle(&mut hosts);
            let shard = &self.shards[index];
            hosts.retain(|&host| self.fits(shard, host, &loads) || rng.chance(5));
            if shard.zoning != Zoning::Any && rng.chance(85) {
                hosts = hosts.into_iter().unique_by(|&host| self.machines[host].zone).collect();
            }
            hosts.truncate((0..shard.wanted).filter(|_| !rng.chance(missing)).count());
            hosts.iter().for_each(|&host| add(&mut loads[host], &shard.size));
            self.shards[index].start = hosts;
        }
    }

    pub fn hosts(&self) -> std::ops::Range<usize> {
        0..self.machines.len()
    }

    pub fn price(&self, shard: &Shard) -> u32 {
        self.priced.map_or(1, |resource| shard.size[resource])
    }

    pub fn allows(&self, shard: &Shard, host: usize) -> bool {
        self.machines[host].is_open && shard.avoids != Some(host)
    }

    pub fn fits(&self, shard: &Shard, host: usize, loads: &Loads) -> bool {
        (0..LEADERS).all(|at| loads[host][at] + shard.size[at] <= self.machines[host].capacity[at])
    }

    pub fn cluster(&self) -> Cluster {
        let listed = |size: &Size| {
            let amounts = RESOURCES.into_iter().zip(size.map(u64::from));
            amounts.filter(|&(_, amount)| amount > 0).collect()
        };
        let hosts = self.machines.iter().enumerate().map(|(index, machine)| {
            let state = if machine.is_open { HostState::Active } else { HostState::Draining };
            let host = Host::new(host_name(index)).with_label("zone", format!("z{}", machine.zone)).with_state(state);
            with(host, |host| (host.capacity, host.cost) = (listed(&machine.capacity), u64::from(machine.cost).into()))
        });
        let mut cluster = Cluster::new(hosts, []);
        for (index, shard) in self.shards.iter().enumerate() {
            let mut workload = Workload::new(format!("w{index}")).with_replicas(shard.wanted as u32);
            (workload.resources, workload.leader) = (listed(&shard.size), shard.is_led);
            workload.avoid.extend(shard.avoids.map(|host| ("host".into(), vec![host_name(host).into()])));
            let max = (shard.zoning == Zoning::OnePerZone).then_some(1);
            let spread = with(Spread::by("zone"), |spread| spread.max = max);
            workload.spread = (shard.zoning != Zoning::Any).then(|| vec![spread]);
            cluster.assignment.set(&workload.name, "0", shard.start.iter().map(|&host| host_name(host)));
            cluster.workloads.push(workload);
        }
        (cluster.policy.goal, cluster.policy.tolerance) = (self.goal, self.tolerance);
        cluster.policy.move_cost = self.priced.map_or("replicas", |resource| RESOURCES[resource]).into();
        cluster
    }

    /// The hosts of each shard, its leader first.
    pub fn read(&self, assignment: &Assignment) -> Vec<Vec<usize>> {
        let number = |name: &str| self.hosts().find(|&host| host_name(host) == name).unwrap();
        let hosts = |index| assignment.get(&format!("w{index}"), "0").iter().map(|one| number(&one.host)).collect();
        (0..self.shards.len()).map(hosts).collect()
    }
}

pub fn add(load: &mut Size, size: &Size) {
    load.iter_mut().zip(size).for_each(|(load, size)| *load += size);
}

fn host_name(index: usize) -> String {
    format!("h{index}")
}

fn draw_shards(rng: &mut Rng, hosts: u32, zones: u32, resources: usize) -> Vec<Shard> {
    let (most_copies, has_leaders) = (rng.roll(1..=(hosts - 1).min(3)), rng.chance(20));
    let mut left = rng.roll(hosts..=MOST_REPLICAS);
    let mut shards = Vec::new();
    while left > 0 {
        let wanted = rng.roll(1..=most_copies.min(left));
        left -= wanted;
        let strictest = if wanted <= zones { Zoning::OnePerZone } else { Zoning::Even };
        shards.push(Shard {
            size: array::from_fn(|resource| if resource < resources { rng.roll(1..=20) } else { 0 }),
            wanted: wanted as usize,
            is_led: has_leaders && wanted > 1,
            avoids: rng.chance(12).then(|| rng.roll(0..=hosts - 1) as usize),
            zoning: rng.pick(&[Zoning::Any, Zoning::Even, strictest]),
            start: Vec::new(),
        });
    }
    shards.sort_by_key(|shard| std::cmp::Reverse(shard.size.iter().sum::<u32>()));
    shards
}

/// Unequal hosts that the shards fill to about 40% to 85%.
fn draw_machines(rng: &mut Rng, hosts: usize, zones: usize, shards: &[Shard]) -> Vec<Machine> {
    let draining = (hosts > 2 && rng.chance(30)).then(|| rng.roll(0..=hosts as u32 - 1) as usize);
    let (open, fill) = ((hosts - draining.iter().len()) as u32, rng.roll(40..=85));
    let demand = |resource: usize| shards.iter().map(|shard| shard.size[resource] * shard.wanted as u32).sum::<u32>();
    let machine = |index| {
        let scale = rng.pick(&[70, 100, 100, 140]);
        Machine {
            capacity: array::from_fn(|at| (demand(at) * (scale + rng.roll(0..=10))).div_ceil(fill * open)),
            zone: index % zones,
            is_open: draining != Some(index),
            cost: rng.pick(&[1, 1, 2, 3]),
        }
    };
    (0..hosts).map(machine).collect()
}
