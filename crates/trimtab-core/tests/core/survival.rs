//! Plans under `policy.survive: [host]`.

use trimtab_core::{Cluster, Host, Options, Plan, Planner, Workload};

use crate::common::with;

/// Hosts of some sizes, each with single replicas that restart elsewhere if it is lost.
fn fleet(hosts: &[(u64, &[u64])]) -> Cluster {
    let mut cluster = Cluster::default();
    cluster.policy.survive = vec!["host".into()];
    for (index, &(capacity, sizes)) in hosts.iter().enumerate() {
        cluster.hosts.push(Host::new(format!("h{index}")).with_capacity("cpu", capacity));
        for &size in sizes {
            let name = format!("w{}", cluster.workloads.len());
            cluster.assignment.set(name.as_str(), "0", [format!("h{index}")]);
            cluster.workloads.push(with(Workload::new(name).with_resource("cpu", size), |it| it.shared_storage = true));
        }
    }
    cluster
}

/// Panics unless planning again from the result gives no step.
fn plan(cluster: Cluster) -> Plan {
    let plan = |cluster| Planner::new(cluster).unwrap().plan(&Options::default()).unwrap();
    let first = plan(cluster.clone());
    assert_eq!(plan(with(cluster, |it| it.assignment = first.assignment.clone())).steps().count(), 0);
    first
}

#[test]
fn a_plan_that_survives_within_tolerance_has_nothing_to_add() {
    let summary = plan(fleet(&[(100, &[5; 12]), (100, &[]), (100, &[])])).summary;
    assert_eq!((summary.moves, summary.limited_by_loss_of, summary.unmet_wishes.len()), (8, None, 0));
}

#[test]
fn a_loss_that_no_move_lets_the_cluster_survive_is_a_broken_soft_rule() {
    let summary = plan(fleet(&[(200, &[120]), (100, &[60]), (100, &[60])])).summary;
    assert_eq!(summary.unmet_wishes["survive"], 1);
}

#[test]
fn balance_leaves_the_gap_that_the_largest_replica_needs_and_says_so() {
    let mut hosts = vec![(100, &[50][..])];
    hosts.extend([(100, &[1; 80][..]); 36].into_iter().chain([(100, &[][..]); 13]));
    let plan = plan(fleet(&hosts));
    assert_eq!(plan.summary.limited_by_loss_of.as_deref(), Some("h0"));
    let load = |host| plan.assignment.iter().filter(|(.., replicas)| replicas[0].host == *format!("h{host}")).count();
    let (gaps, rest): (Vec<_>, Vec<_>) = (1..50).map(load).partition(|&load| load <= 50);
    assert!((1..=2).contains(&gaps.len()) && rest.iter().all(|&load| load <= 65), "{gaps:?} {rest:?}");
}

#[test]
fn a_preference_that_gives_way_is_no_limit_on_the_goal() {
    let mut cluster = fleet(&[(10, &[8]), (10, &[3, 3]), (10, &[])]);
    cluster.policy.tolerance = 5.0;
    for (workload, host) in cluster.workloads[1..].iter_mut().zip(["h1", "h2"]) {
        workload.prefer = [("host".into(), vec![host.into()])].into();
    }
    let summary = plan(cluster).summary;
    assert_eq!((summary.moves, summary.limited_by_loss_of), (0, None));
}

#[test]
fn no_host_both_loses_and_gains_replicas_of_one_size() {
    let plan = plan(fleet(&[(100, &[70]), (100, &[5; 10]), (100, &[5; 10]), (100, &[5; 10])]));
    let (sources, targets): (Vec<_>, Vec<_>) = plan.steps().map(|step| (step.source().unwrap(), step.place())).unzip();
    assert!(!sources.is_empty() && sources.iter().all(|source| !targets.contains(source)), "{sources:?} {targets:?}");
}
