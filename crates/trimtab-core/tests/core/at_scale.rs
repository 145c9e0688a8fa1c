//! Situations with known answers, in clusters too large for the exhaustive search to hide a weak heuristic.

use trimtab_core::{
    Cluster, Goal, Group, Host, HostState, Op, Options, Plan, Planner, Quantity, Status, Tenant, Workload,
};

use crate::common::with;

fn hosts(prefix: &str, count: usize, cpu: u64) -> Vec<Host> {
    (0..count)
        .map(|index| Host::new(format!("{prefix}{index}")).with_capacity("cpu", cpu).with_label("kind", prefix))
        .collect()
}

fn workload(name: &str, partitions: u64, cpu: u64) -> Workload {
    Workload::new(name).with_partitions(partitions).with_resource("cpu", cpu)
}

fn cluster<const N: usize>(goal: Goal, hosts: [Vec<Host>; 2], workloads: [Workload; N]) -> Cluster {
    with(Cluster::new(hosts.concat(), workloads), |cluster| cluster.policy.goal = goal)
}

/// Lays a workload's first partitions on the hosts of a prefix, so many to each.
fn lay(cluster: &mut Cluster, name: &str, partitions: usize, prefix: &str, each: usize) {
    (0..partitions)
        .for_each(|index| cluster.assignment.set(name, index.to_string(), [format!("{prefix}{}", index / each)]));
}

fn pool(cluster: &mut Cluster, max_hosts: u32) {
    cluster.tenants.push(with(Tenant::new("t"), |tenant| tenant.max_hosts = Some(max_hosts)));
    cluster.workloads.iter_mut().for_each(|workload| workload.tenant = Some("t".into()));
}

fn of_kind(kind: &str) -> trimtab_core::Selector {
    [("kind".into(), vec![kind.into()])].into()
}

fn plan(cluster: Cluster) -> Plan {
    Planner::new(cluster).unwrap().plan(&Options::default()).unwrap()
}

fn outcome(plan: &Plan) -> (Status, usize, usize) {
    (plan.status, plan.summary.moves, plan.summary.adds)
}

#[test]
fn a_full_pool_closes_ranks_for_its_own_isolated_workload() {
    let alone = with(workload("alone", 10, 10), |workload| workload.isolated_hosts = Some(5));
    let mut cluster = cluster(Goal::Fit, [hosts("a", 10, 100), hosts("b", 10, 100)], [workload("w", 40, 10), alone]);
    lay(&mut cluster, "w", 40, "a", 4);
    pool(&mut cluster, 10);
    assert_eq!(outcome(&plan(cluster)), (Status::Ok, 20, 10));
}

#[test]
fn a_full_pool_trades_small_hosts_for_large_ones() {
    let mut cluster = cluster(Goal::Fit, [hosts("a", 5, 50), hosts("b", 15, 100)], [workload("w", 50, 10)]);
    lay(&mut cluster, "w", 25, "a", 5);
    pool(&mut cluster, 5);
    assert_eq!(outcome(&plan(cluster)), (Status::Ok, 25, 25));
}

#[test]
fn a_full_pool_leaves_a_retiring_host() {
    let mut cluster = cluster(Goal::Fit, [hosts("a", 5, 100), hosts("b", 15, 100)], [workload("w", 50, 10)]);
    lay(&mut cluster, "w", 50, "a", 10);
    pool(&mut cluster, 5);
    cluster.hosts[0].state = HostState::Retiring;
    let plan = plan(cluster);
    assert_eq!(outcome(&plan), (Status::Ok, 10, 0));
    assert!(plan.steps().all(|step| step.why == "retiring"));
}

#[test]
fn an_isolated_workload_packs_onto_cheaper_hosts() {
    let dear = hosts("a", 10, 100).into_iter().map(|host| with(host, |host| host.cost = Quantity::from(5))).collect();
    let alone = with(workload("w", 50, 10), |workload| workload.isolated_hosts = Some(10));
    let mut cluster = cluster(Goal::Pack, [dear, hosts("b", 10, 100)], [alone]);
    lay(&mut cluster, "w", 50, "a", 5);
    assert!(plan(cluster).assignment.iter().all(|(.., replicas)| replicas[0].host.starts_with('b')));
}

#[test]
fn groups_that_stay_together_move_to_new_hosts_as_one() {
    let mut cluster = cluster(Goal::Balance, [hosts("a", 20, 100), hosts("b", 4, 100)], []);
    for index in 0..120 {
        let name = format!("w{index}");
        cluster.groups.push(with(Group::new(&*name), |group| group.together = true));
        cluster.workloads.push(with(workload(&name, 3, 4), |workload| workload.groups = vec![name.as_str().into()]));
        (0..3)
            .for_each(|partition| cluster.assignment.set(&*name, partition.to_string(), [format!("a{}", index % 20)]));
    }
    let plan = plan(cluster);
    assert_eq!((plan.summary.moves, plan.summary.imbalance_after["cpu"]), (60, 0.0));
}

#[test]
fn data_moves_into_the_room_of_an_evicted_replica_for_a_stronger_claim() {
    let strong = with(workload("strong", 1, 100), |workload| (workload.priority, workload.require) = (9, of_kind("a")));
    let batch = with(workload("batch", 10, 100), |workload| workload.stateless = true);
    let mut cluster =
        cluster(Goal::Fit, [hosts("a", 10, 100), hosts("b", 10, 100)], [strong, batch, workload("data", 10, 100)]);
    lay(&mut cluster, "data", 10, "a", 1);
    lay(&mut cluster, "batch", 10, "b", 1);
    let plan = plan(cluster);
    let steps: Vec<_> = plan.steps().map(|step| (step.op.as_str(), step.workload.as_str())).collect();
    assert_eq!(steps, [("drop", "batch"), ("move", "data"), ("add", "strong")]);
}

#[test]
fn indifferent_replicas_give_way_to_those_that_prefer_their_hosts() {
    let choosy = with(workload("choosy", 50, 10), |workload| workload.prefer = of_kind("a"));
    let mut cluster =
        cluster(Goal::Fit, [hosts("a", 10, 100), hosts("b", 15, 100)], [choosy, workload("any", 100, 10)]);
    lay(&mut cluster, "any", 100, "a", 10);
    lay(&mut cluster, "choosy", 50, "b", 10);
    let plan = plan(cluster);
    assert!(plan.assignment.partitions("choosy").all(|(_, replicas)| replicas[0].host.starts_with('a')));
    assert_eq!(plan.summary.moves, 100);
}

#[test]
fn a_cluster_balanced_in_shards_gives_one_plan_for_any_number_of_threads() {
    let mut cluster = cluster(Goal::Balance, [hosts("a", 800, 1000), hosts("b", 100, 1000)], [workload("w", 7200, 10)]);
    lay(&mut cluster, "w", 7200, "a", 9);
    let on = |threads| with(Options::default(), |options| options.threads = std::num::NonZeroUsize::new(threads));
    let plans = [1, 3].map(|threads| Planner::new(cluster.clone()).unwrap().plan(&on(threads)).unwrap());
    assert_eq!(plans[0], plans[1]);
    assert_eq!(plans[0].summary.moves, 800);
    assert!(plans[0].steps().all(|step| matches!(&step.op, Op::Move { to, .. } if to.starts_with('b'))));
}

#[test]
fn a_retiring_host_that_stays_full_is_reported() {
    let mut cluster = cluster(Goal::Fit, [hosts("a", 20, 100), hosts("b", 1, 30)], [workload("w", 200, 10)]);
    lay(&mut cluster, "w", 200, "a", 10);
    cluster.hosts[0].state = HostState::Retiring;
    let summary = plan(cluster).summary;
    assert_eq!((summary.moves, summary.unmet_wishes), (3, [("retiring".into(), 7)].into()));
}
