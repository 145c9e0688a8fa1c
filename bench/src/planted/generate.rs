//! Clusters that are built around a known assignment, which fills every host alike and breaks no rule.

use std::collections::BTreeSet;

use itertools::{Itertools, izip};
use serde::Serialize;

use super::shape::{Shape, Start};
use crate::random::Random;

/// Each generation's capacity in the even and in the odd resources, and its cost.
const GENERATIONS: [([u64; 2], u64); 3] = [([10_000, 10_000], 2), ([30_000, 20_000], 5), ([40_000, 60_000], 10)];
pub const HOSTS_PER_POOL: usize = 8;
const HOSTS_PER_RACK: usize = 8;

/// It is also what the driver of CP-SAT reads. Hosts and partitions are known by their index.
#[derive(Serialize)]
pub struct Planted {
    pub hosts: Vec<Host>,
    pub partitions: Vec<Partition>,
    pub groups: Vec<Group>,
    pub packs: bool,
    /// The moves that reach the planted assignment, or under `pack` the cost of its hosts.
    pub known: u64,
}

#[derive(Clone, Serialize)]
pub struct Host {
    pub generation: usize,
    pub zone: usize,
    pub rack: usize,
    pub capacity: Vec<u64>,
    pub cost: u64,
    pub is_draining: bool,
    pool: Option<usize>,
}

#[derive(Serialize)]
pub struct Partition {
    pub size: Vec<u64>,
    pub planted: Vec<usize>,
    pub now: Vec<usize>,
    pub pool: Option<usize>,
    /// A label, and the values that it must have.
    pub requires: Option<(Label, BTreeSet<usize>)>,
}

/// Partitions of one replica, which keep apart by a label or else share one host.
#[derive(Serialize)]
pub struct Group {
    pub members: Vec<usize>,
    pub apart_by: Option<Label>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Label {
    Host,
    Rack,
    Zone,
    Generation,
}

impl Planted {
    pub fn new(shape: Shape, start: Start, hosts: usize, per_host: usize, seed: u64) -> Self {
        let random = &mut Random::new(seed);
        let host = |index| {
            let pool = (shape == Shape::Pools && index < hosts / 10 * HOSTS_PER_POOL).then_some(index / HOSTS_PER_POOL);
            Host::new(shape, *random.pick(&[0, 1, 1, 2]), shape.zone_of(index), index / HOSTS_PER_RACK, pool)
        };
        let hosts = (0..hosts).map(host).collect();
        let mut planted = Self { hosts, partitions: Vec::new(), groups: Vec::new(), packs: false, known: 0 };
        planted.fill(shape, start.fill(), per_host, random);
        match shape {
            Shape::Select => planted.add_selectors(random),
            Shape::Groups => planted.add_groups(random),
            _ => {}
        }
        match start {
            Start::Cold => {}
            Start::Pack => {
                (planted.packs, planted.known) = (true, planted.hosts.iter().map(|host| host.cost).sum());
                planted.hosts.extend_from_within(..);
            }
            _ => planted.known = planted.disturb(shape, start, random),
        }
        planted
    }

    pub fn value_of(&self, label: Label, host: usize) -> usize {
        match label {
            Label::Host => host,
            Label::Rack => self.hosts[host].rack,
            Label::Zone => self.hosts[host].zone,
            Label::Generation => self.hosts[host].generation,
        }
    }

    /// Places random partitions, the largest first, and then cuts the room that is left into single replicas.
    fn fill(&mut self, shape: Shape, fill: f64, per_host: usize, random: &mut Random) {
        let to_fill = |host: &Host| host.capacity.iter().map(|&amount| (amount as f64 * fill) as u64).collect_vec();
        let (mut room, replicas) = (self.hosts.iter().map(to_fill).collect_vec(), self.hosts.len() * per_host);
        let mean = |resource: usize| room.iter().map(|room| room[resource]).sum::<u64>() as f64 / replicas as f64;
        let means = (0..shape.resources()).map(mean).collect_vec();
        let sizes = (0..replicas * 97 / 100 / shape.replicas()).map(|_| shape.draw_size(random, 0.6 * per_host as f64));
        for size in sizes.sorted_by(|left, right| right.iter().sum::<f64>().total_cmp(&left.iter().sum())) {
            let size = izip!(size, &means).map(|(share, mean)| ((share * mean) as u64).max(1)).collect_vec();
            let hosts = self.roomiest_of_few(&size, &room, random).take(shape.replicas()).collect_vec();
            if hosts.len() == shape.replicas() {
                self.plant(size, hosts, &mut room);
            }
        }
        for host in 0..self.hosts.len() {
            let replicas = izip!(&room[host], &means).map(|(&room, mean)| room as f64 / mean).fold(0.0, f64::max);
            for pieces in (1..=(replicas / 1.5).ceil() as u64).rev() {
                self.plant(room[host].iter().map(|room| room / pieces).collect(), vec![host], &mut room);
            }
        }
        random.shuffle(&mut self.partitions);
    }

    /// Of a few hosts of one pool, the one in each zone that would have most room left, and the roomiest first.
    fn roomiest_of_few(&self, size: &[u64], room: &[Vec<u64>], random: &mut Random) -> impl Iterator<Item = usize> {
        const FEW: usize = 12;
        let pool = random.pick(&self.hosts).pool;
        let mut sample = self.hosts.iter().positions(|host| host.pool == pool).collect_vec();
        random.shuffle(&mut sample);
        let left = |host: usize| {
            let amounts = izip!(&room[host], size, &self.hosts[host].capacity);
            amounts.map(|(&room, &size, &all)| (room as f64 - size as f64) / all as f64).fold(1.0, f64::min)
        };
        let fitting = sample.into_iter().take(FEW).filter(|&host| left(host) >= 0.0);
        fitting.sorted_by(|&one, &other| left(other).total_cmp(&left(one))).unique_by(|&host| self.hosts[host].zone)
    }

    fn plant(&mut self, size: Vec<u64>, hosts: Vec<usize>, room: &mut [Vec<u64>]) {
        hosts.iter().for_each(|&host| izip!(&mut room[host], &size).for_each(|(room, size)| *room -= size));
        let pool = self.hosts[hosts[0]].pool;
        self.partitions.push(Partition { size, planted: hosts, now: Vec::new(), pool, requires: None });
    }

    fn add_selectors(&mut self, random: &mut Random) {
        for index in 0..self.partitions.len() {
            let Some(label) = *random.pick(&[Some(Label::Generation), Some(Label::Rack), None]) else { continue };
            let further = (0..if label == Label::Rack { 2 } else { 0 }).map(|_| random.below(self.hosts.len()));
            let hosts = self.partitions[index].planted.iter().copied().chain(further);
            self.partitions[index].requires = Some((label, hosts.map(|host| self.value_of(label, host)).collect()));
        }
    }

    fn add_groups(&mut self, random: &mut Random) {
        let hosts = self.partitions.iter().map(|partition| partition.planted[0]).collect_vec();
        for four in &(0..hosts.len()).chunks(4) {
            let label = *random.pick(&[Label::Host, Label::Rack, Label::Zone]);
            let members = four.unique_by(|&member| self.value_of(label, hosts[member])).collect();
            self.groups.push(Group { members, apart_by: Some(label) });
        }
        for host in 0..self.hosts.len() {
            let members = hosts.iter().positions(|&planted| planted == host).take(3).collect();
            self.groups.push(Group { members, apart_by: None });
        }
    }

    /// Moves replicas away from the planted assignment, and returns how many.
    fn disturb(&mut self, shape: Shape, start: Start, random: &mut Random) -> u64 {
        const HOSTS_TRIED: usize = 12;
        self.partitions.iter_mut().for_each(|partition| partition.now = partition.planted.clone());
        let (replicas, targets) = self.choose_leavers(shape, start, random);
        let mut free = self.hosts.iter().map(|host| host.capacity.clone()).collect_vec();
        for (partition, &host) in self.partitions.iter().flat_map(|it| it.now.iter().map(move |host| (it, host))) {
            izip!(&mut free[host], &partition.size).for_each(|(free, size)| *free -= size);
        }
        for (index, position) in replicas {
            let mut tried = (0..HOSTS_TRIED).map(|_| *random.pick(&targets));
            let Some(to) = tried.find(|&to| self.may_move(index, position, to, &free[to])) else { continue };
            let partition = &mut self.partitions[index];
            let from = std::mem::replace(&mut partition.now[position], to);
            izip!(&mut free[from], &partition.size).for_each(|(free, size)| *free += size);
            izip!(&mut free[to], &partition.size).for_each(|(free, size)| *free -= size);
        }
        let away =
            |partition: &Partition| partition.now.iter().filter(|host| !partition.planted.contains(host)).count();
        self.partitions.iter().map(away).sum::<usize>() as u64
    }

    /// The replicas that are to leave, each as its partition and position, and the hosts that may take them.
    fn choose_leavers(&mut self, shape: Shape, start: Start, random: &mut Random) -> (Vec<(usize, usize)>, Vec<usize>) {
        let positions = |(index, partition): (usize, &Partition)| (0..partition.now.len()).map(move |at| (index, at));
        let (count, mut replicas) =
            (self.hosts.len(), self.partitions.iter().enumerate().flat_map(positions).collect_vec());
        random.shuffle(&mut replicas);
        if start == Start::Drain {
            let draining = |own| Host { is_draining: true, ..Host::new(shape, 1, own, own, None) };
            self.hosts.extend((count..count + (count / 10).max(1)).map(draining));
            replicas.truncate(replicas.len() / 6);
            return (replicas, (count..self.hosts.len()).collect());
        }
        let mut sources = (0..count).collect_vec();
        random.shuffle(&mut sources);
        let targets = sources.split_off(if start == Start::Skew { count / 2 } else { (count / 15).max(1) });
        replicas.retain(|&(index, position)| {
            sources.contains(&self.partitions[index].now[position]) && (start == Start::Grow || random.unit() < 0.5)
        });
        (replicas, targets)
    }

    fn may_move(&self, index: usize, position: usize, to: usize, free: &[u64]) -> bool {
        let (partition, host) = (&self.partitions[index], &self.hosts[to]);
        let mut siblings = partition.now.iter().filter(|&&other| other != partition.now[position]);
        let is_allowed = |(label, values): &(Label, BTreeSet<usize>)| values.contains(&self.value_of(*label, to));
        izip!(free, &partition.size).all(|(free, size)| free >= size)
            && siblings.all(|&other| self.hosts[other].zone != host.zone)
            && host.pool == partition.pool
            && !self.groups.iter().any(|group| group.apart_by.is_none() && group.members.contains(&index))
            && (host.is_draining || partition.requires.as_ref().is_none_or(is_allowed))
    }
}

impl Host {
    fn new(shape: Shape, generation: usize, zone: usize, rack: usize, pool: Option<usize>) -> Self {
        let (pair, cost) = GENERATIONS[generation];
        let capacity = pair.into_iter().cycle().take(shape.resources()).collect();
        Self { generation, zone, rack, capacity, cost, is_draining: false, pool }
    }
}
