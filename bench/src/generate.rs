//! Synthetic clusters: five zones, three host sizes, three resources, three replicas a partition, log-normal sizes.

use std::array;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use trimtab_core::{Cluster, Group, Host, HostState, Name, Override, Quantity, Resources, Spread, Tenant, Workload};

use crate::random::Random;

/// An amount of each of the [`RESOURCES`].
type Size = [f64; 3];

const RESOURCES: [&str; 3] = ["cpu", "memory", "disk"];
const SMALL: Size = [32.0, 128.0, 4000.0];
const MEDIUM: Size = [64.0, 256.0, 6000.0];
const LARGE: Size = [96.0, 512.0, 8000.0];
const ZONES: usize = 5;
const REPLICAS: usize = 3;
const PARTITIONS_PER_WORKLOAD: usize = 100;
const PARTITIONS_PER_SERVICE: usize = 10;

/// What has happened to the cluster. It is 70% full unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// Nothing is placed yet.
    Cold,
    /// Like cold, 92% full.
    Tight,
    /// Replicas lie at random, some hosts favoured.
    Skew,
    /// Nearly balanced, then 10% more hosts arrive.
    Grow,
    /// Nearly balanced, then 5% of the hosts are drained.
    Drain,
    /// Like grow, on equal hosts: disk, replicas and leaders are balanced, and a move costs its bytes.
    Kafka,
    /// Like cold, 60% full, with pools, isolated workloads, groups and a selector.
    Tenants,
    /// Like grow, with workloads of ten partitions that have leaders.
    Services,
    /// Like services, with 20 rules.
    Rules,
}

impl Scenario {
    pub fn generate(self, hosts: usize, replicas: usize, seed: u64) -> Result<Cluster> {
        ensure!(hosts >= ZONES && replicas >= REPLICAS, "a scenario needs {ZONES} hosts and {REPLICAS} replicas");
        let random = &mut Random::new(seed);
        let arriving =
            if matches!(self, Self::Grow | Self::Kafka | Self::Services | Self::Rules) { hosts / 10 } else { 0 };
        let capacities = self.capacities(random, hosts + arriving);
        let original = &capacities[..hosts];
        let total = |resource: usize| original.iter().map(|capacity| capacity[resource]).sum::<f64>();
        let totals = array::from_fn(|resource| self.fill() * total(resource) / REPLICAS as f64);
        let sizes = partition_sizes(random, replicas / REPLICAS, totals);

        let are_services = matches!(self, Self::Services | Self::Rules);
        let workloads = sizes
            .chunks(if are_services { PARTITIONS_PER_SERVICE } else { PARTITIONS_PER_WORKLOAD })
            .enumerate()
            .map(workload);
        let mut cluster = Cluster::new(capacities.iter().enumerate().map(host), workloads);
        cluster.policy.spread = vec![Spread::by("zone")];
        cluster.policy.balance = Some(RESOURCES.map(Name::from).into());
        match self {
            Self::Cold | Self::Tight => {}
            Self::Tenants => add_tenants(random, &mut cluster),
            Self::Skew => assign(&mut cluster, &scatter(random, original, &sizes, Scatter::Skewed)?),
            _ => assign(&mut cluster, &scatter(random, original, &sizes, Scatter::Even)?),
        }
        if are_services {
            cluster.workloads.iter_mut().for_each(|workload| workload.leader = true);
        }
        if self == Self::Rules {
            crate::rules::add(&mut cluster)?;
        }
        if self == Self::Drain {
            cluster.hosts[..hosts / 20].iter_mut().for_each(|host| host.state = HostState::Draining);
        }
        if self == Self::Kafka {
            cluster.workloads.iter_mut().for_each(|workload| workload.leader = true);
            cluster.policy.balance = Some(["disk", "replicas", "leaders"].map(Name::from).into());
            cluster.policy.move_cost = "disk".into();
        }
        Ok(cluster)
    }

    fn fill(self) -> f64 {
        match self {
            Self::Tight => 0.92,
            Self::Tenants => 0.6,
            _ => 0.7,
        }
    }

    /// Host `i` is in zone `i % ZONES`, and every zone gets the same mix of sizes.
    fn capacities(self, random: &mut Random, hosts: usize) -> Vec<Size> {
        let mix: &[Size] = if self == Self::Kafka { &[MEDIUM] } else { &[SMALL, SMALL, MEDIUM, MEDIUM, LARGE] };
        std::iter::repeat_with(|| [*random.pick(mix); ZONES]).flatten().take(hosts).collect()
    }
}

fn host((index, capacity): (usize, &Size)) -> Host {
    let mut host = Host::new(format!("h{index}")).with_label("zone", format!("z{}", index % ZONES));
    host.capacity = resources(capacity);
    host
}

fn workload((index, sizes): (usize, &[Size])) -> Workload {
    let mut workload =
        Workload::new(format!("w{index}")).with_partitions(sizes.len() as u64).with_replicas(REPLICAS as u32);
    for (partition, size) in workload.partitions.names().zip(sizes) {
        let mut sized = Override::default();
        sized.resources = resources(size);
        workload.overrides.insert(partition, sized);
    }
    workload
}

fn resources(size: &Size) -> Resources {
    let exact = |amount: &f64| Quantity::from_thousandths((amount * 1000.0).round() as u128).unwrap_or(Quantity::MAX);
    RESOURCES.into_iter().zip(size.iter().map(exact)).collect()
}

/// Correlated log-normal sizes that sum to `totals`. None is over 40% of the smallest host.
fn partition_sizes(random: &mut Random, count: usize, totals: Size) -> Vec<Size> {
    let mut correlated = || {
        let common = random.normal(0.0, 0.6);
        array::from_fn(|_| random.log_normal(common, 0.6))
    };
    let mut sizes: Vec<Size> = (0..count).map(|_| correlated()).collect();
    for (resource, total) in totals.into_iter().enumerate() {
        // Capping loses a little of the total, which the next round gives back to the others.
        for _ in 0..4 {
            let scale = total / sizes.iter().map(|size| size[resource]).sum::<f64>();
            sizes.iter_mut().for_each(|size| size[resource] = (size[resource] * scale).min(0.4 * SMALL[resource]));
        }
    }
    sizes.iter().map(|size| size.map(|amount| (amount * 1000.0).round().max(1.0) / 1000.0)).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Scatter {
    /// Each replica goes to the emptiest of eight hosts.
    Even,
    /// Each goes to any host with room, and some hosts are drawn more often.
    Skewed,
}

/// Hosts for each partition, biggest first, in distinct zones and within capacity.
fn scatter(random: &mut Random, capacities: &[Size], sizes: &[Size], how: Scatter) -> Result<Vec<Vec<usize>>> {
    const MOST_ATTEMPTS: usize = 100_000;
    let (choices, bias) = if how == Scatter::Even { (8, 0.0) } else { (1, 0.3) };
    let favour = capacities.iter().scan(0.0, |sum, capacity| {
        *sum += capacity[0] * random.log_normal(0.0, bias);
        Some(*sum)
    });
    let favour = favour.collect_vec();
    let bulk = |partition: usize| peak(&sizes[partition], &SMALL);
    let mut used = vec![Size::default(); capacities.len()];
    let mut placed = vec![Vec::<usize>::new(); sizes.len()];
    for partition in (0..sizes.len()).sorted_by(|&a, &b| bulk(b).total_cmp(&bulk(a))) {
        let (size, hosts) = (&sizes[partition], &mut placed[partition]);
        for _ in 0..REPLICAS {
            let attempt = |_| {
                (0..choices)
                    .map(|_| random.weighted(&favour))
                    .filter(|host| hosts.iter().all(|taken| taken % ZONES != host % ZONES))
                    .map(|host| (peak(&plus(&used[host], size), &capacities[host]), host))
                    .min_by(|a, b| a.0.total_cmp(&b.0))
                    .filter(|&(fullness, _)| fullness < 0.999)
            };
            let (_, host) = (0..MOST_ATTEMPTS)
                .find_map(attempt)
                .context("the replicas don't fit; ask for more of them, which makes each smaller")?;
            used[host] = plus(&used[host], size);
            hosts.push(host);
        }
    }
    Ok(placed)
}

fn plus(left: &Size, right: &Size) -> Size {
    array::from_fn(|resource| left[resource] + right[resource])
}

/// The utilisation of the fullest resource.
fn peak(used: &Size, capacity: &Size) -> f64 {
    used.iter().zip(capacity).map(|(used, capacity)| used / capacity).fold(0.0, f64::max)
}

fn assign(cluster: &mut Cluster, placed: &[Vec<usize>]) {
    let mut placed = placed.iter();
    for workload in &cluster.workloads {
        for (partition, hosts) in workload.partitions.names().zip(&mut placed) {
            cluster.assignment.set(&workload.name, partition, hosts.iter().map(|&host| &cluster.hosts[host].name));
        }
    }
}

/// Of every 20 workloads, 4 share a pool, 1 is isolated, 3 need an architecture and 4 belong to groups.
fn add_tenants(random: &mut Random, cluster: &mut Cluster) {
    let Cluster { hosts, workloads, groups, tenants, .. } = cluster;
    let hosts_per_workload = hosts.len() as f64 / workloads.len() as f64;
    for host in hosts.iter_mut() {
        host.labels.insert("arch".into(), Name::from(*random.pick(&["x86", "x86", "arm"])));
    }
    for index in 0..(workloads.len() / 10).max(1) {
        let mut group = Group::new(format!("g{index}"));
        group.max = 2 + (900 / hosts.len()) as u32;
        groups.push(group);
    }
    for (index, twenty) in workloads.chunks_mut(20).enumerate() {
        let mut tenant = Tenant::new(format!("t{index}"));
        tenant.max_hosts = Some((8.0 * hosts_per_workload) as u32 + 5);
        for (position, workload) in twenty.iter_mut().enumerate() {
            match position {
                0..4 => workload.tenant = Some(tenant.name.clone()),
                4 => workload.isolated_hosts = Some(hosts_per_workload as u32 + 5),
                5..8 => workload.require = [("arch".into(), vec!["x86".into()])].into(),
                8..12 => workload.groups = vec![random.pick(groups).name.clone()],
                _ => {}
            }
        }
        tenants.push(tenant);
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;
    use trimtab_core::{Planner, Status};

    use super::*;

    fn small(scenario: Scenario, seed: u64) -> Cluster {
        scenario.generate(100, 3000, seed).unwrap()
    }

    #[test]
    fn the_seed_alone_decides_the_cluster() {
        assert_eq!(small(Scenario::Skew, 1), small(Scenario::Skew, 1));
        assert_ne!(small(Scenario::Skew, 1), small(Scenario::Skew, 2));
    }

    #[test]
    fn every_scenario_is_valid_input() {
        for &scenario in Scenario::value_variants() {
            assert_eq!(Planner::new(small(scenario, 1)).err(), None, "{scenario:?}");
        }
    }

    #[test]
    fn tight_asks_for_92_percent_of_each_resource() {
        let cluster = small(Scenario::Tight, 1);
        for resource in RESOURCES {
            let amount = |resources: &Resources| resources.get(resource).unwrap().to_f64();
            let capacity: f64 = cluster.hosts.iter().map(|host| amount(&host.capacity)).sum();
            let partitions = cluster.workloads.iter().flat_map(|workload| workload.overrides.values());
            let demand: f64 = partitions.map(|partition| 3.0 * amount(&partition.resources)).sum();
            assert!((demand / capacity - 0.92).abs() < 0.002, "{resource}: {demand} of {capacity}");
        }
    }

    #[test]
    fn growth_starts_from_a_sound_cluster_with_empty_new_hosts() {
        let cluster = small(Scenario::Grow, 1);
        let in_use = cluster.assignment.iter().flat_map(|(.., replicas)| replicas).counts_by(|replica| &replica.host);
        assert_eq!((cluster.hosts.len(), in_use.len(), in_use.values().sum()), (110, 100, 3000));
        assert_eq!(Planner::new(cluster).unwrap().check().status, Status::Ok);
    }
}
