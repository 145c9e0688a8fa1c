//! Situations with known answers, in clusters too large for the exhaustive search to hide a weak heuristic.

use itertools::Itertools;
use trimtab_core::{
    Cluster, Goal, Group, Host, HostState, Name, Op, Options, Plan, Planner, Quantity, Status, Tenant, Workload,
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

#[test]
fn many_small_hosts_are_traded_for_one_that_costs_less() {
    let priced =
        |hosts: Vec<Host>, cost: u64| hosts.into_iter().map(|it| with(it, |it| it.cost = cost.into())).collect();
    let mut cluster =
        cluster(Goal::Pack, [priced(hosts("s", 20, 8), 10), priced(hosts("l", 1, 150), 190)], [workload("w", 20, 7)]);
    lay(&mut cluster, "w", 20, "s", 1);
    assert_eq!(plan(cluster).summary.hosts_used, 1);
}

#[test]
fn the_twentieth_resource_is_balanced_like_the_first() {
    let resources = || (0..20).map(|index| format!("r{index:02}"));
    let roomy = |host: Host| resources().fold(host, |host, resource| host.with_capacity(resource, 100));
    let even =
        resources().take(19).fold(Workload::new("even").with_partitions(20), |it, name| it.with_resource(name, 50));
    let odd = Workload::new("odd").with_partitions(40).with_resource("r19", 1);
    let mut cluster =
        cluster(Goal::Balance, [hosts("h", 20, 1).into_iter().map(roomy).collect(), Vec::new()], [even, odd]);
    lay(&mut cluster, "even", 20, "h", 1);
    lay(&mut cluster, "odd", 40, "h", 4);
    let summary = plan(cluster).summary;
    assert_eq!((summary.moves, summary.imbalance_after["r19"]), (20, 0.0));
}

#[test]
fn groups_that_stay_together_are_balanced_by_the_fewest_moves() {
    let mut cluster = cluster(Goal::Balance, [hosts("h", 20, 100), Vec::new()], []);
    for index in 0..40 {
        let name = Name::from(format!("g{index}"));
        cluster.groups.push(with(Group::new(&name), |group| group.together = true));
        cluster.workloads.push(with(workload(&name, 3, 5), |it| it.groups.push(name.clone())));
        (0..3).for_each(|partition| cluster.assignment.set(&name, partition.to_string(), [format!("h{}", index / 4)]));
    }
    assert_eq!(plan(cluster).summary.moves, 60);
}

#[test]
fn each_pool_gets_the_hosts_whose_shape_it_needs() {
    let shaped = |hosts: Vec<Host>, disk: u64| hosts.into_iter().map(|it| it.with_capacity("disk", disk)).collect();
    let uses = [("compute", 10, 1), ("storage", 1, 10)];
    let owned = |(name, cpu, disk)| {
        with(workload(name, 100, cpu).with_resource("disk", disk), |it| it.tenant = Some(name.into()))
    };
    let (mut all, mut number) = ([shaped(hosts("c", 10, 105), 11), shaped(hosts("d", 10, 11), 105)], 0..);
    // Their names say nothing of their shapes.
    all.iter_mut()
        .flatten()
        .for_each(|host: &mut Host| host.name = format!("h{:02}", number.next().unwrap() * 7 % 20).into());
    let mut cluster = cluster(Goal::Balance, all, uses.map(owned));
    cluster.tenants = uses.map(|(name, ..)| with(Tenant::new(name), |it| it.max_hosts = Some(10))).into();
    assert_eq!(plan(cluster).status, Status::Ok);
}

#[test]
fn a_pool_that_trades_hosts_for_balance_may_leave_other_replicas_unplaced() {
    let sizes = [(2, 9, 11), (3, 7, 4), (1, 14, 6), (1, 4, 22), (1, 11, 25), (2, 12, 10), (2, 8, 10), (2, 3, 10)];
    let sizes = sizes.into_iter().chain([(1, 18, 15), (3, 15, 22), (3, 8, 14)]);
    let sized = |(index, (replicas, cpu, disk))| {
        workload(&format!("w{index}"), 1, cpu).with_replicas(replicas).with_resource("disk", disk)
    };
    let all = [hosts("h", 3, 60), hosts("l", 1, 100)].concat().into_iter().map(|it| it.with_capacity("disk", 100));
    let mut cluster = Cluster::new(all, [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11].into_iter().zip(sizes).map(sized));
    for (name, host) in [("w1", "h0"), ("w3", "h0"), ("w7", "h1"), ("w8", "h0")] {
        cluster.assignment.set(name, "0", [host]);
    }
    pool(&mut cluster, 2);
    let plan = plan(cluster);
    assert_eq!((plan.status, plan.summary.hosts_used), (Status::Partial, 2));
}

#[test]
fn the_bound_counts_a_move_for_each_resource_that_no_one_replica_sheds() {
    // Up to 8,000 pairs of a host and a partition are priced by partition, and more by resource.
    for count in [4, 40] {
        let both = |hosts: Vec<Host>| hosts.into_iter().map(|it| it.with_capacity("disk", 100)).collect();
        let stored = Workload::new("stored").with_partitions(4 * count as u64).with_resource("disk", 10);
        let all = [both(hosts("old", count, 100)), both(hosts("new", count, 100))];
        let mut cluster = cluster(Goal::Balance, all, [workload("busy", 4 * count as u64, 10), stored]);
        ["busy", "stored"].into_iter().for_each(|name| lay(&mut cluster, name, 4 * count, "old", 4));
        let summary = plan(cluster).summary;
        assert_eq!((summary.moves, summary.move_cost_bound), (4 * count, Quantity::from(4 * count as u64)));
    }
}

#[test]
fn shrinking_and_evacuating_report_their_progress() {
    let mut cluster = cluster(Goal::Balance, [hosts("h", 20, 100), Vec::new()], [workload("w", 100, 10)]);
    lay(&mut cluster, "w", 100, "h", 5);
    let (planner, (sender, reports)) = (Planner::new(cluster).unwrap(), std::sync::mpsc::channel());
    let options = Options::default().on_progress(move |progress| sender.send(progress).unwrap());
    planner.shrink(None, &options).unwrap();
    assert_eq!(reports.try_iter().map(|progress| progress.stage).dedup().collect_vec(), ["shrinking"]);
    let names: Vec<_> = planner.cluster().hosts.iter().map(|host| host.name.clone()).collect();
    planner.maintenance_with_evacuation(&names, &options).unwrap();
    let done: Vec<_> = reports.try_iter().map(|progress| (progress.stage, progress.done, progress.total)).collect();
    assert_eq!(done, [0, 10, 20].map(|hosts| ("evacuating", hosts, 20)));
}

#[test]
fn a_large_cluster_shrinks_to_near_its_bound_by_keeping_a_host_empty_for_its_largest_replicas() {
    let workloads = [workload("large", 10, 600), workload("small", 4_000, 10)];
    let mut fleet = cluster(Goal::Balance, [hosts("h", 100, 1_000), Vec::new()], workloads);
    fleet.workloads.iter_mut().for_each(|workload| workload.shared_storage = true);
    lay(&mut fleet, "large", 10, "h", 1);
    lay(&mut fleet, "small", 4_000, "h", 40);
    let shrink = Planner::new(fleet).unwrap().shrink(Some("host"), &Options::default()).unwrap();
    assert_eq!(shrink.bound, 53);
    assert!(shrink.removable.len() >= 52, "{}", shrink.removable.len());
}
