//! Random clusters with prices, dependencies and transient resources on top.

use std::collections::BTreeSet;

use trimtab_core::*;

use super::rng::Rng;
use super::{random, with};

pub fn cluster(seed: u64) -> Cluster {
    let (mut cluster, mut rng) = (random::cluster(seed), Rng::new(!seed));
    let resources: Vec<Name> = ["cpu", "disk", "memory"]
        .into_iter()
        .filter(|name| cluster.hosts[0].capacity.get(name).is_some())
        .map(Name::from)
        .collect();
    let names: Vec<Name> = cluster.workloads.iter().map(|workload| workload.name.clone()).collect();
    for workload in &mut cluster.workloads {
        let others = names.iter().filter(|&name| *name != workload.name);
        let needs =
            others.map(|name| Dependency::new(name, rng.pick(&["zone", "zone", "rack", "host"]))).collect::<Vec<_>>();
        workload.depends_on = needs.into_iter().filter(|_| rng.chance(8)).collect();
        workload.move_cost = rng.chance(25).then(|| u64::from(rng.roll(0..=9)).into());
        workload.overrides.values_mut().for_each(|own| own.move_cost = rng.chance(50).then(|| 3.into()));
    }
    cluster.policy.transient = resources.iter().filter(|_| rng.chance(20)).cloned().collect();
    if rng.chance(80) {
        cluster.policy.goal = Goal::Cost;
        put_prices(&mut cluster, &resources, &mut rng);
    }
    cluster
}

fn put_prices(cluster: &mut Cluster, resources: &[Name], rng: &mut Rng) {
    let price = |rng: &mut Rng| rng.pick(&[0.0, 0.25, 1.0, 7.0]);
    let prices = &mut cluster.policy.prices;
    for resource in resources.iter().cloned().chain(["replicas".into()]) {
        cluster.hosts.iter_mut().for_each(|host| _ = host.target.set(&resource, u64::from(rng.roll(0..=20))));
        prices.over_target.insert(resource, price(rng));
    }
    if let [free, needs, ..] = resources
        && rng.chance(50)
    {
        prices.stranded.push(with(Stranded::default(), |term| {
            (term.free, term.needs, term.ratio, term.price) =
                (free.clone(), needs.clone(), u64::from(rng.roll(1..=2)).into(), 1.5);
        }));
    }
    prices.move_cost = price(rng);
    prices.busiest_workload = if rng.chance(30) { price(rng) } else { 0.0 };
    prices.routes = rng.chance(30).then(|| {
        with(Routes::default(), |routes| {
            routes.by = rng.pick(&["zone", "host"]).into();
            let values: BTreeSet<_> = cluster.hosts.iter().filter_map(|host| host.label(&routes.by)).cloned().collect();
            routes.from =
                values.iter().map(|from| (from.clone(), values.iter().map(|_| price(rng)).collect())).collect();
            routes.to = values.into_iter().collect();
        })
    });
}
