//! Adds written rules and devices to a random cluster.

use trimtab_core::*;

use super::rng::Rng;
use super::{random, with};

/// A seed's cluster with up to four rules, hard and soft, of every kind.
pub fn with_rules(seed: u64) -> Cluster {
    let rng = &mut Rng::new(!seed);
    with(if seed.is_multiple_of(3) { random::restricted(seed) } else { random::cluster(seed) }, |cluster| {
        let has_cpu = cluster.hosts[0].capacity.get("cpu").is_some();
        for workload in &mut cluster.workloads {
            let tags = ["red", "blue"].into_iter().filter(|_| rng.chance(50)).map(Name::from);
            workload.labels.insert("tags".into(), tags.collect());
            for own in workload.overrides.values_mut().filter(|_| workload.leader && has_cpu) {
                own.leader_resources.set("cpu", u64::from(rng.roll(0..=3)));
            }
        }
        cluster.rules = (0..rng.roll(1..=4)).map(|index| rule(rng, index, has_cpu)).collect();
    })
}

/// A seed's cluster with up to three rules of `near`, `apart_from` and `even_with`, and spreads that order moves.
pub fn with_affinities(seed: u64) -> Cluster {
    let rng = &mut Rng::new(!seed);
    with(if seed.is_multiple_of(3) { random::restricted(seed) } else { random::cluster(seed) }, |cluster| {
        let spreads = cluster.workloads.iter_mut().flat_map(|workload| workload.spread.iter_mut().flatten());
        for spread in spreads.filter(|it| it.of == Scope::Workload && !it.soft && it.max.or(it.min_domains).is_none()) {
            spread.among = rng.pick(Domains::ALL);
        }
        let workloads =
            |rng: &mut Rng| Selector::from([("workload".into(), vec![rng.pick(&["w0", "w1", "w2", "w*"]).into()])]);
        for index in 0..rng.roll(1..=3) {
            let mut rule = Rule::new(format!("r{index}"));
            (rule.optional, rule.soft, rule.r#match) = (true, rng.chance(15), workloads(rng));
            rule.by = rng.pick(&["host", "zone", "rack"]).into();
            rule.within.extend(rng.chance(20).then(|| ("pool".into(), vec!["p0".into()])));
            match rng.roll(0..=2) {
                0 => rule.near = workloads(rng),
                1 => rule.apart_from = workloads(rng),
                _ => {
                    (rule.even_with, rule.skew) = (workloads(rng), Some(u64::from(rng.roll(1..=2)).into()));
                    (rule.expected_domains, rule.open_hosts_only) = (rng.chance(20).then_some(3), rng.chance(30));
                }
            }
            cluster.rules.push(rule);
        }
    })
}

fn rule(rng: &mut Rng, index: u32, has_cpu: bool) -> Rule {
    let mut rule = Rule::new(format!("rule-{index}"));
    (rule.optional, rule.soft) = (true, rng.chance(30));
    let term = |key: &str, value: &str| (Name::from(key), vec![Name::from(value)]);
    for (key, values) in [
        ("workload", ["w0", "w*"]),
        ("tags", ["red", "b*"]),
        ("role", ["leader", "follower"]),
        ("partition", ["0", "1*"]),
    ] {
        rule.r#match.extend(rng.chance(20).then(|| term(key, rng.pick(&values))));
        rule.except.extend(rng.chance(5).then(|| term(key, rng.pick(&values))));
    }
    rule.each = rng.pick(&[None, Some("workload"), Some("partition"), Some("tags"), Some("tenant")]).map(Name::from);
    let number = |rng: &mut Rng, most| Some(Quantity::from(u64::from(rng.roll(1..=most))));
    match rng.roll(0..=12) {
        0 | 1 => rule.max = number(rng, 5),
        2 => rule.min = number(rng, 2),
        3 | 4 => rule.skew = number(rng, 2),
        5 => rule.max_domains = Some(rng.roll(1..=3)),
        6 => rule.min_domains = Some(rng.roll(2..=3)),
        7 => rule.max_moving = Some(rng.roll(1..=2)),
        8 => rule.require.extend([term("pool", "p0")]),
        9 => rule.avoid.extend([term("host", "h1")]),
        10 => rule.prefer.extend([term("zone", "z0")]),
        11 => rule.pinned = true,
        _ => {
            return with(rule, |rule| {
                (rule.by, rule.shares) = ("pool".into(), [("p0".into(), 2.into()), ("p1".into(), 1.into())].into())
            });
        }
    }
    if rule.has_domains() {
        rule.by = rng.pick(&["host", "zone", "rack"]).into();
        rule.within.extend(rng.chance(20).then(|| term("pool", "p0")));
    }
    if has_cpu && rule.max.or(rule.min).or(rule.skew).is_some() && rng.chance(30) {
        rule.sum = "cpu".into();
    }
    rule
}

/// A seed's cluster in which most hosts have their `cpu` on up to four devices.
pub fn with_devices(seed: u64) -> Cluster {
    let rng = &mut Rng::new(!seed);
    with(if seed.is_multiple_of(3) { random::restricted(seed) } else { random::cluster(seed) }, |cluster| {
        for host in &mut cluster.hosts {
            let Some(cpu) = host.capacity.get("cpu").filter(|_| rng.chance(80)) else { continue };
            for index in 0..rng.roll(1..=4) {
                let state = if rng.chance(15) { rng.pick(DeviceState::ALL) } else { DeviceState::Active };
                host.devices
                    .push(with(Device::new(format!("d{index}")).with_capacity("cpu", 0), |it| it.state = state));
            }
            host.set_capacity(&"cpu".into(), cpu);
            let overhead = host.overhead.remove("cpu");
            host.devices[0].overhead.extend(overhead.map(|amount| ("cpu", amount)));
        }
        if cluster.hosts[0].has_on_devices("cpu") && rng.chance(10) {
            cluster.policy.transient.push("cpu".into());
        }
        let found = std::mem::take(&mut cluster.assignment);
        for workload in &mut cluster.workloads {
            workload.devices = if rng.chance(15) { 2 } else { 1 };
            workload.leader_resources.remove("cpu");
            for (partition, replicas) in found.partitions(&workload.name) {
                let placed = replicas.iter().cloned().filter_map(|replica| {
                    let mut devices = cluster.hosts.iter().find(|host| host.name == replica.host)?.devices.clone();
                    rng.shuffle(&mut devices);
                    let is_possible = devices.is_empty() || devices.len() >= workload.devices as usize;
                    let names = devices.into_iter().take(workload.devices as usize).map(|device| device.name);
                    is_possible.then(|| names.fold(replica, Replica::with_device))
                });
                cluster.assignment.set(&workload.name, partition, placed);
            }
        }
    })
}
