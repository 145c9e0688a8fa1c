//! `headroom`, `maintenance` and `policy.survive` on small seeded clusters, against searches that try everything and
//! ask only the checker.

mod buy;
mod fit;
mod maintenance;
mod shrink;
mod survive;

use itertools::Itertools;
use trimtab_core::*;

use crate::common::rng::Rng;
use crate::common::{random, with};

/// A sound cluster of up to five hosts and eight replicas, tight enough that answers go either way.
fn small_cluster(seed: u64) -> Cluster {
    let mut rng = Rng::new(seed);
    std::iter::repeat_with(|| draw(&mut rng)).find(is_sound).expect("the draws never end")
}

fn draw(rng: &mut Rng) -> Cluster {
    let (count, zones) = (rng.roll(3..=5), rng.roll(2..=3));
    let host = |index| {
        let host = Host::new(format!("h{index}")).with_label("zone", format!("z{}", index % zones));
        host.with_capacity("cpu", u64::from(rng.roll(5..=10))).with_capacity("disk", u64::from(rng.roll(4..=8)))
    };
    let mut cluster = Cluster::new((0..count).map(host).collect_vec(), []);
    cluster.policy.goal = rng.pick(Goal::ALL);
    cluster.groups.push(with(Group::new("apart"), |group| group.max = 2));
    cluster.tenants.push(with(Tenant::new("shop"), |tenant| _ = tenant.quota.set("cpu", 20)));
    let mut names = cluster.hosts.iter().map(|host| host.name.clone()).collect_vec();
    for index in 0..rng.roll(1..=3) {
        let mut workload = Workload::new(format!("w{index}")).with_replicas(rng.pick(&[1, 1, 2, 2, 3]));
        workload = workload.with_partitions(rng.roll(1..=2).into()).with_resource("cpu", u64::from(rng.roll(2..=5)));
        workload.resources.set("disk", u64::from(rng.roll(0..=3)));
        workload.stateless = rng.chance(if workload.replicas == 1 { 90 } else { 30 });
        workload.leader = rng.chance(25);
        workload.leader_resources.extend(workload.leader.then_some(("cpu", Quantity::ONE)));
        workload.groups.extend(rng.chance(20).then(|| "apart".into()));
        workload.tenant = rng.chance(20).then(|| "shop".into());
        workload.spread = rng.chance(40).then(|| {
            let (of, max) = rng.pick(&[(Scope::Partition, None), (Scope::Partition, Some(2)), (Scope::Workload, None)]);
            vec![with(Spread::by("zone"), |spread| (spread.of, spread.max) = (of, max))]
        });
        for partition in workload.partitions.names() {
            rng.shuffle(&mut names);
            cluster.assignment.set(&workload.name, partition, names.iter().take(workload.replicas as usize));
        }
        cluster.workloads.push(workload);
    }
    let replicas: usize = cluster.assignment.iter().map(|(.., replicas)| replicas.len()).sum();
    if replicas <= 8 { cluster } else { draw(rng) }
}

fn planner(cluster: &Cluster) -> Planner {
    Planner::new(cluster.clone()).unwrap()
}

fn is_sound(cluster: &Cluster) -> bool {
    planner(cluster).check().status == Status::Ok
}

fn in_state(cluster: &Cluster, hosts: &[Name], state: HostState) -> Cluster {
    with(cluster.clone(), |cluster| {
        cluster.hosts.iter_mut().filter(|host| hosts.contains(&host.name)).for_each(|host| host.state = state);
    })
}

fn host_names(cluster: &Cluster) -> Vec<Name> {
    cluster.hosts.iter().map(|host| host.name.clone()).collect()
}

/// A partition, with the hosts that it must keep.
struct Open {
    workload: Workload,
    partition: Name,
    kept: Vec<Name>,
    /// Whether the first of them must go on leading. Otherwise any of them may, but no new copy beside them.
    keeps_leader: bool,
}

/// Whether the partitions can be filled up on open hosts so that the checker finds the cluster sound and `is_good`.
fn can_complete(cluster: &Cluster, open: &[Open], is_good: &dyn Fn(&Cluster) -> bool) -> bool {
    let mut cluster = cluster.clone();
    open.iter().for_each(|it| cluster.assignment.set(&it.workload.name, &it.partition, &it.kept));
    complete(&mut cluster, open, is_good)
}

/// Whether any assignment on the open hosts is sound, and `is_good`.
fn can_reassign(cluster: &Cluster, is_good: &dyn Fn(&Cluster) -> bool) -> bool {
    let open = cluster.workloads.iter().flat_map(|workload| {
        let open = |partition| Open { workload: workload.clone(), partition, kept: Vec::new(), keeps_leader: false };
        workload.partitions.names().map(open)
    });
    can_complete(cluster, &open.collect_vec(), is_good)
}

fn complete(cluster: &mut Cluster, open: &[Open], is_good: &dyn Fn(&Cluster) -> bool) -> bool {
    let Some((next, rest)) = open.split_first() else { return is_sound(cluster) && is_good(cluster) };
    let free = cluster.hosts.iter().filter(|host| host.state.is_open() && !next.kept.contains(&host.name));
    let free = free.map(|host| host.name.clone()).collect_vec();
    for added in free.into_iter().combinations(next.workload.replicas as usize - next.kept.len()) {
        let list = [next.kept.clone(), added].concat();
        let heirs = if next.kept.is_empty() { list.len() } else { next.kept.len() };
        for leader in 0..if next.workload.leader && !next.keeps_leader { heirs } else { 1 } {
            let list = with(list.clone(), |list| list.swap(0, leader));
            cluster.assignment.set(&next.workload.name, &next.partition, list);
            // These only get worse as more is placed. A partition that awaits its leader is charged for one, so
            // they are asked of the whole partitions alone.
            let whole = with(cluster.clone(), |cluster| {
                rest.iter().for_each(|it| cluster.assignment.set(&it.workload.name, &it.partition, [""; 0]));
            });
            let is_lost = |violation: &Violation| ["capacity", "group", "quota"].contains(&&*violation.rule);
            if !planner(&whole).check().violations.iter().any(is_lost) && complete(cluster, rest, is_good) {
                return true;
            }
        }
    }
    false
}

/// Runs a property on every seed, and makes sure that it has met both a yes and a no.
fn both_ways(property: impl Fn(u64, &Cluster) -> bool) {
    let answers = random::seeds().map(|seed| property(seed, &small_cluster(seed))).collect_vec();
    assert!(answers.len() < 50 || !answers.iter().all_equal(), "every answer is {}", answers[0]);
}

#[test]
fn every_question_has_an_answer_on_any_cluster_in_any_order() {
    for seed in random::seeds().step_by(5) {
        let cluster = random::cluster(seed);
        let ask = |cluster: &Cluster, threads| {
            let options = with(Options::default(), |options| options.threads = std::num::NonZeroUsize::new(threads));
            let (planner, hosts) = (planner(cluster), host_names(cluster));
            let fit = cluster.workloads.iter().any(|it| it.name == "w0" && it.replicas > 0).then(|| {
                let fit = planner.fit("w0", &options).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
                assert!(fit.bound.is_none() || fit.more <= fit.bound, "seed {seed}: {:?} > {:?}", fit.more, fit.bound);
                fit
            });
            let evacuation = planner.maintenance_with_evacuation(&hosts, &options);
            let survival = planner.survival(["host", "zone"][seed as usize % 2], &options);
            assert!(evacuation.is_ok() && survival.is_ok(), "seed {seed}: {:?} {:?}", evacuation.err(), survival.err());
            (fit, evacuation, survival, planner.maintenance(&hosts))
        };
        assert!(ask(&cluster, 1) == ask(&random::shuffled(&cluster, seed), 2), "seed {seed}");
    }
}
