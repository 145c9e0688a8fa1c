use super::*;

/// Whether no partition that would lose a live replica is left with too few.
fn may_be_away(cluster: &Cluster, hosts: &[Name]) -> bool {
    cluster.assignment.iter().all(|(workload, partition, replicas)| {
        let workload = cluster.workloads.iter().find(|known| known.name == *workload).unwrap();
        let wanted = workload.overrides.get(partition).and_then(|own| own.replicas).unwrap_or(workload.replicas);
        let least = workload.min_active.unwrap_or(wanted.saturating_sub(1).max(1)) as usize;
        let is_up = |name: &Name| cluster.hosts.iter().any(|host| host.name == *name && !host.state.is_away());
        let live = replicas.iter().filter(|it| it.state == ReplicaState::Active && !it.lagging && is_up(&it.host));
        let left = live.clone().filter(|replica| !hosts.contains(&replica.host)).count();
        wanted == 0 || !workload.partitions.names().contains(partition) || left == live.count() || left >= least
    })
}

/// Tries every way to deal the hosts into the batches, or into new ones.
fn fewest_batches(cluster: &Cluster, hosts: &[Name], batches: &[Vec<Name>]) -> usize {
    let Some((host, rest)) = hosts.split_first() else { return batches.len() };
    let ways = (0..=batches.len()).filter_map(|index| {
        let mut batches = batches.to_vec();
        batches.resize(batches.len().max(index + 1), Vec::new());
        batches[index].push(host.clone());
        may_be_away(cluster, &batches[index]).then(|| fewest_batches(cluster, rest, &batches))
    });
    ways.min().unwrap()
}

/// Up to eight hosts, with quorums of several sizes, and some replicas lagging or offline.
fn replicated(seed: u64) -> Cluster {
    let mut rng = Rng::new(seed);
    let mut names = (0..rng.roll(5..=8)).map(|index| Name::from(format!("h{index}"))).collect_vec();
    let state = |rng: &mut Rng| if rng.chance(5) { HostState::Offline } else { HostState::Active };
    let mut cluster = Cluster::new(names.iter().map(|name| Host::new(name).with_state(state(&mut rng))), []);
    for index in 0..rng.roll(1..=10) {
        let mut workload = Workload::new(format!("w{index}")).with_replicas(rng.pick(&[2, 2, 2, 3, 5]));
        workload.min_active = rng.chance(40).then(|| rng.roll(0..=workload.replicas - 1));
        rng.shuffle(&mut names);
        let replica = |name| with(Replica::on(name), |replica| replica.lagging = rng.chance(3));
        cluster.assignment.set(&workload.name, "0", names.iter().take(workload.replicas as usize).map(replica));
        cluster.workloads.push(workload);
    }
    cluster
}

fn all_hosts(answer: &Maintenance) -> Vec<Name> {
    let batched = answer.batches.iter().flat_map(|batch| &batch.hosts);
    batched.chain(answer.blocked.iter().map(|blocked| &blocked.host)).cloned().sorted().collect()
}

#[test]
fn the_batches_are_safe_and_the_fewest() {
    for seed in random::seeds() {
        let (cluster, hosts) = (replicated(seed), host_names(&replicated(seed)));
        let answer = planner(&cluster).maintenance(&hosts).unwrap();
        let (free, blocked): (Vec<_>, Vec<_>) =
            hosts.iter().cloned().partition(|host| may_be_away(&cluster, std::slice::from_ref(host)));
        assert_eq!(answer.blocked.iter().map(|it| it.host.clone()).collect_vec(), blocked, "seed {seed}");
        assert!(answer.batches.iter().all(|batch| may_be_away(&cluster, &batch.hosts)), "seed {seed}");
        assert_eq!((answer.batches.len(), answer.proven), (fewest_batches(&cluster, &free, &[]), true), "seed {seed}");
        assert_eq!(all_hosts(&answer), hosts, "seed {seed}");
    }
}

#[test]
fn each_evacuation_is_safe_after_the_last_and_frees_its_batch() {
    both_ways(|seed, small| {
        [small.clone(), random::cluster(seed)].map(|mut cluster| {
            let hosts = host_names(&cluster).into_iter().sorted().collect_vec();
            let answer = planner(&cluster).maintenance_with_evacuation(&hosts, &Options::default());
            let answer = answer.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            for batch in &answer.batches {
                let plan = batch.plan.as_ref().unwrap();
                assert_eq!(planner(&cluster).check_plan(plan).map(drop), Ok(()), "seed {seed}");
                cluster.assignment = plan.assignment.clone();
                assert!(may_be_away(&cluster, &batch.hosts), "seed {seed}");
            }
            assert_eq!(all_hosts(&answer), hosts, "seed {seed}");
            answer.blocked.is_empty()
        })[0]
    });
}
