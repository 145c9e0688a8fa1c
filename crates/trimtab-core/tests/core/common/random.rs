//! Valid clusters of 2 to 30 hosts that draw every rule, state and policy key, and are often broken or overfull.

use std::collections::BTreeSet;
use std::ops::Range;

use trimtab_core::*;

use super::rng::Rng;
use super::with;

const RESOURCES: [&str; 3] = ["cpu", "disk", "memory"];
/// Every open host has these labels.
const DOMAINS: [&str; 3] = ["zone", "rack", "host"];
const TENANTS: [&str; 3] = ["t0", "t1", "t2"];
const GROUPS: [&str; 3] = ["g0", "g1", "g2"];

/// `TRIMTAB_SEEDS` seeds, from `TRIMTAB_FIRST_SEED`.
pub fn seeds() -> Range<u64> {
    let first = setting("TRIMTAB_FIRST_SEED").unwrap_or(0);
    first..first + setting("TRIMTAB_SEEDS").unwrap_or(200)
}

/// A seed's cluster. Seeds take turns at densities from plain to crowded, unless `TRIMTAB_DENSITY` sets one.
pub fn cluster(seed: u64) -> Cluster {
    cluster_at(seed, setting("TRIMTAB_DENSITY").unwrap_or([3, 10, 20, 40][seed as usize % 4]))
}

/// A cluster in which each optional feature has a chance of `density` percent, wherever it can appear.
pub fn cluster_at(seed: u64, density: u32) -> Cluster {
    let mut rng = Rng::new(seed);
    let most_hosts = rng.pick(&[4, 8, 8, 30]);
    let (hosts, zones, resources) = (rng.roll(2..=most_hosts), rng.roll(1..=4), rng.roll(0..=3) as usize);
    Draw { rng, density, hosts, zones, resources: &RESOURCES[..resources], taken: BTreeSet::new() }.cluster()
}

/// A seed's cluster, with the limits that imports put on what may move and arrive.
pub fn restricted(seed: u64) -> Cluster {
    let mut rng = Rng::new(seed);
    with(cluster(seed), |cluster| {
        let policy = &mut cluster.policy;
        (policy.stay_put, policy.wait_for_offline) = (policy.goal == Goal::Fit && rng.chance(80), rng.chance(30));
        policy.budgets.insert("budget".into(), rng.roll(0..=2));
        for host in cluster.hosts.iter_mut().filter(|host| host.capacity.get("cpu").is_some()) {
            host.overhead.extend(rng.chance(20).then(|| ("cpu", u64::from(rng.roll(1..=20)))));
            host.largest_replica.extend(rng.chance(20).then(|| ("cpu", u64::from(rng.roll(1..=4)))));
        }
        for group in cluster.groups.iter_mut().filter(|group| group.together && !group.soft && group.by == "host") {
            group.at_once = rng.chance(70);
        }
        for workload in &mut cluster.workloads {
            workload.restarts_to_move = rng.chance(15);
            workload.blocked = rng.chance(5).then(|| "it is blocked".into());
            workload.undrainable = rng.chance(10).then(|| "it has local data".into());
            workload.budgets.extend(rng.chance(25).then(|| "budget".into()));
        }
    })
}

/// The same cluster, with every list whose order means nothing in another order.
pub fn shuffled(cluster: &Cluster, seed: u64) -> Cluster {
    let mut rng = Rng::new(seed);
    with(cluster.clone(), |cluster| {
        rng.shuffle(&mut cluster.hosts);
        cluster.hosts.iter_mut().for_each(|host| rng.shuffle(&mut host.devices));
        rng.shuffle(&mut cluster.tenants);
        rng.shuffle(&mut cluster.groups);
        rng.shuffle(&mut cluster.workloads);
    })
}

fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

struct Draw {
    rng: Rng,
    density: u32,
    hosts: u32,
    zones: u32,
    resources: &'static [&'static str],
    /// The addresses that replicas hold.
    taken: BTreeSet<Name>,
}

impl Draw {
    fn cluster(mut self) -> Cluster {
        let hosts: Vec<Host> = (0..self.hosts).map(|index| self.host(index)).collect();
        let workloads: Vec<Workload> = (0..self.rng.roll(1..=6)).map(|index| self.workload(index)).collect();
        let mut cluster = Cluster::new(hosts, workloads.clone());
        cluster.tenants = TENANTS.map(|name| self.tenant(name)).into();
        cluster.groups = GROUPS.map(|name| self.group(name)).into();
        cluster.policy = self.policy();
        cluster.allow_delete = self.feature();
        workloads.iter().for_each(|workload| self.assign(workload, &mut cluster));
        // Planning under it tries every loss again and again, so only a few small clusters have it.
        cluster.policy.survive.extend(self.rarely(|draw| draw.name(&DOMAINS)).filter(|_| self.hosts <= 8));
        cluster
    }

    fn policy(&mut self) -> Policy {
        let mut policy = Policy::default();
        let measurable = [self.resources, &["replicas"]].concat();
        policy.goal = self.rng.pick(&[Goal::Balance, Goal::Balance, Goal::Pack, Goal::Fit]);
        policy.balance = self.maybe(|draw| vec![draw.name(&measurable), "leaders".into()]);
        policy.tolerance = self.maybe(|draw| draw.rng.pick(&[0.0, 0.01, 0.25])).unwrap_or(policy.tolerance);
        policy.balance_within = self.maybe(|_| "pool".into());
        policy.move_cost = self.maybe(|draw| draw.name(&measurable)).unwrap_or(policy.move_cost);
        policy.max_moves = self.rarely(|draw| draw.rng.roll(0..=5).into());
        policy.max_move_cost = self.rarely(|draw| draw.amount(0, 20));
        for &resource in self.resources {
            policy.max_utilization.extend(self.maybe(|draw| (resource.into(), draw.rng.pick(&[0.5, 0.85, 1.5]))));
        }
        policy.spare_hosts = self.count(1, 2).unwrap_or(0);
        policy.throttle.per_host = self.count(1, 3).unwrap_or(policy.throttle.per_host);
        policy.throttle.per_wave = self.count(1, 6);
        policy.spread.extend(self.maybe(Self::spread));
        policy
    }

    /// The first host has every resource and label, so that rules may name them.
    fn host(&mut self, index: u32) -> Host {
        let zone = index % self.zones;
        let mut host = Host::new(format!("h{index}"))
            .with_label("zone", format!("z{zone}"))
            .with_label("rack", format!("r{zone}-{}", self.rng.roll(0..=1)))
            .with_label("pool", format!("p{}", index % 2));
        for &resource in self.resources {
            let units = if self.feature() { self.rng.roll(0..=80) } else { 40 };
            if index == 0 || !self.rare_feature() {
                host.capacity.set(resource, u64::from(units));
            }
        }
        for built_in in ["replicas", "leaders"] {
            host.capacity.extend(self.rarely(|draw| (built_in, draw.amount(1, 8))));
        }
        for (label, values) in [
            ("storage", ["local", "remote"]),
            ("switch", ["s1", "s2"]),
            ("disk_speed", ["fast", "slow"]),
            ("os_version", ["8.9", "8.10"]),
        ] {
            if index == 0 || self.feature() {
                host.labels.insert(label.into(), self.name(&values));
            }
        }
        if self.rng.chance(self.density + 5) {
            host.state = self.rng.pick(HostState::ALL);
        }
        if index > 0 && !host.state.is_open() && self.rare_feature() {
            host.labels.remove("rack");
        }
        host.taints.extend(self.rarely(|_| "special".into()));
        host.reserved_for = self.rarely(|draw| draw.name(&TENANTS));
        host.cost = self.maybe(|draw| draw.amount(0, 5)).unwrap_or(host.cost);
        host.addresses = (0..self.rng.roll(0..=5)).map(|at| format!("192.0.2.{}", index * 8 + at + 1).into()).collect();
        host
    }

    fn tenant(&mut self, name: &str) -> Tenant {
        let mut tenant = Tenant::new(name);
        tenant.max_hosts = self.rng.chance(self.density * 2).then(|| self.rng.roll(1..=self.hosts));
        let measurable = [self.resources, &["replicas"]].concat();
        tenant.quota.extend(self.maybe(|draw| (draw.name(&measurable), draw.amount(0, 60))));
        tenant
    }

    fn group(&mut self, name: &str) -> Group {
        let mut group = Group::new(name);
        group.by = self.name(&["host", "host", "rack", "zone"]);
        group.together = self.rng.chance(25);
        group.max = if group.together { 1 } else { self.rng.roll(1..=4) };
        group.soft = self.rng.chance(30);
        group
    }

    fn spread(&mut self) -> Spread {
        let mut spread = Spread::by(self.name(&DOMAINS));
        spread.of = if self.rng.chance(30) { Scope::Workload } else { Scope::Partition };
        let most = if spread.of == Scope::Workload { 6 } else { 2 };
        match self.rng.roll(0..=9) {
            0..=2 => spread.max = Some(self.rng.roll(1..=most)),
            3 => spread.min_domains = Some(self.rng.roll(2..=3)),
            4 => (spread.max, spread.min_domains) = (Some(most), Some(2)),
            5 => spread.skew = 2,
            _ => {}
        }
        spread.soft = self.rng.chance(25);
        spread
    }

    fn workload(&mut self, index: u32) -> Workload {
        let most_partitions = self.rng.pick(&[1, 4, self.hosts]);
        let count = self.rng.roll(1..=most_partitions);
        let mut workload = Workload::new(format!("w{index}")).with_partitions(count.into());
        if self.rare_feature() {
            workload.partitions = Partitions::Named((0..count).map(|at| format!("p{at}").into()).collect());
        }
        workload.replicas = self.rarely(|draw| draw.rng.roll(0..=5)).unwrap_or(self.rng.roll(1..=self.hosts.min(3)));
        workload.resources = self.size();
        workload.leader = self.rng.chance(35);
        if workload.leader && self.feature() {
            workload.leader_resources = self.size();
        }
        for name in workload.partitions.names() {
            workload.overrides.extend(self.rarely(|draw| (name, draw.own_terms())));
        }
        workload.min_active = self.rarely(|_| 1).filter(|_| workload.replicas > 0);
        self.constrain(&mut workload);
        workload
    }

    fn own_terms(&mut self) -> Override {
        let mut own = Override::default();
        own.resources = self.size();
        own.replicas = self.count(1, 4);
        own.pinned = self.maybe(|draw| draw.rng.chance(70));
        own
    }

    fn constrain(&mut self, workload: &mut Workload) {
        let (last_host, last_zone) = (self.hosts - 1, self.zones.min(self.hosts) - 1);
        let term = |label: &str, value: String| (Name::from(label), vec![Name::from(value)]);
        workload.require.extend(self.rarely(|draw| term("zone", format!("z{}", draw.rng.roll(0..=last_zone)))));
        workload.require.extend(self.rarely(|draw| term("pool", format!("p{}", draw.rng.roll(0..=1)))));
        workload.avoid.extend(self.maybe(|draw| term("host", format!("h{}", draw.rng.roll(0..=last_host)))));
        workload.prefer.extend(self.maybe(|_| term("storage", "local".into())));
        workload.tolerate.extend(self.maybe(|_| "special".into()));
        if self.rng.chance(self.density + 25) {
            workload.spread = Some((0..self.rng.pick(&[0, 1, 1, 1, 2])).map(|_| self.spread()).collect());
        }
        workload.tenant = self.rng.chance(self.density * 2).then(|| self.name(&TENANTS));
        workload.groups = GROUPS.into_iter().filter(|_| self.rare_feature()).map(Name::from).collect();
        workload.isolated_hosts = self.rarely(|draw| workload.replicas.max(1) + draw.rng.roll(0..=2));
        workload.priority = self.count(0, 3).map_or(0, |priority| i64::from(priority) - 1);
        workload.stateless = self.rng.chance(self.density + 15);
        workload.shared_storage = !workload.stateless && self.feature();
        workload.pinned = self.rare_feature();
        workload.needs_address = self.rare_feature();
    }

    /// Leaves a workload new, or places it with no regard for any rule, sometimes on a few of the hosts.
    fn assign(&mut self, workload: &Workload, cluster: &mut Cluster) {
        if self.rng.chance(25) {
            return;
        }
        let reach = if self.rng.chance(40) { self.rng.roll(1..=self.hosts) } else { self.hosts };
        let mut hosts: Vec<&Host> = cluster.hosts.iter().take(reach.max(workload.replicas) as usize).collect();
        let may_delete = workload.stateless || cluster.allow_delete;
        let removed = self.rarely(|_| Name::from("removed")).filter(|_| may_delete);
        for partition in workload.partitions.names().chain(removed) {
            self.rng.shuffle(&mut hosts);
            let count = self.count(0, workload.replicas + 2).unwrap_or(workload.replicas) as usize;
            let replicas: Vec<Replica> = hosts.iter().take(count).map(|host| self.replica(workload, host)).collect();
            cluster.assignment.set(&workload.name, partition, replicas);
        }
    }

    fn replica(&mut self, workload: &Workload, host: &Host) -> Replica {
        let mut replica = Replica::on(&host.name);
        replica.state = self.rarely(|draw| draw.rng.pick(ReplicaState::ALL)).unwrap_or_default();
        replica.lagging = replica.state == ReplicaState::Active && self.rare_feature() && self.rng.chance(50);
        replica.resources = self.rarely(Self::size).filter(|_| self.rng.chance(50));
        if workload.needs_address {
            replica.address = host.addresses.iter().find(|&address| self.taken.insert(address.clone())).cloned();
        }
        replica
    }

    fn size(&mut self) -> Resources {
        let mut size = Resources::default();
        let most = self.rng.pick(&[2_000, 5_000, 5_000, 20_000]);
        for &resource in self.resources {
            let thousandths = self.rng.roll(0..=most).next_multiple_of(self.rng.pick(&[1, 1000, 1000]));
            let amount = Quantity::from_thousandths(thousandths.into()).filter(|_| self.rng.chance(85));
            size.extend(amount.map(|amount| (resource, amount)));
        }
        size
    }

    fn feature(&mut self) -> bool {
        self.rng.chance(self.density)
    }

    /// For features that would leave little else to plan if they were common.
    fn rare_feature(&mut self) -> bool {
        self.feature() && self.rng.chance(40)
    }

    fn maybe<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.feature().then(|| draw(self))
    }

    fn rarely<T>(&mut self, draw: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.rare_feature().then(|| draw(self))
    }

    fn count(&mut self, least: u32, most: u32) -> Option<u32> {
        self.maybe(|draw| draw.rng.roll(least..=most))
    }

    fn amount(&mut self, least: u32, most: u32) -> Quantity {
        u64::from(self.rng.roll(least..=most)).into()
    }

    fn name(&mut self, choices: &[&str]) -> Name {
        self.rng.pick(choices).into()
    }
}
