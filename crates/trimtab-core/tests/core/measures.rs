//! Usage, utilisation and divergence, on clusters small enough to work out by hand.

use trimtab_core::*;

use crate::common::script::assignment;
use crate::common::with;

#[test]
fn an_unlimited_resource_is_shared_equally_unless_every_host_lists_it() {
    let fair_shares = |capacities: [Option<u64>; 3]| {
        let host = |(name, capacity): (&str, Option<u64>)| {
            with(Host::new(name), |it| it.capacity.extend(capacity.map(|it| ("net", it))))
        };
        let hosts = ["a", "b", "c"].into_iter().zip(capacities).map(host);
        let mut cluster = Cluster::new(hosts, [Workload::new("w").with_resource("net", 60)]);
        (cluster.policy.unlimited, cluster.assignment) = (vec!["net".into()], assignment("w/0: c"));
        let hosts = Planner::new(cluster.clone()).unwrap().utilization(&cluster.assignment);
        Vec::from_iter(hosts.iter().map(|host| host.resources[2].fair_share.map(|share| share.round() as u64)))
    };
    assert_eq!(fair_shares([None, None, Some(300)]), [Some(20); 3]);
    assert_eq!(fair_shares([Some(0), None, Some(300)]), [None, Some(30), Some(30)]);
    assert_eq!(fair_shares([Some(0), Some(100), Some(300)]), [None, Some(15), Some(45)]);
}

/// `a` uses 6 of 10 CPUs, `b` 2 of 10, and the cordoned `c` 1 of 20.
fn cluster() -> Cluster {
    let host = |name, cpus: u64| Host::new(name).with_capacity("cpu", cpus);
    let hosts = [
        host("a", 10).with_label("zone", "x"),
        host("b", 10).with_label("zone", "x"),
        host("c", 20).with_state(HostState::Cordoned),
    ];
    let db = with(Workload::new("db").with_replicas(2).with_resource("cpu", 2), |db| {
        (db.tenant, db.leader) = (Some("shop".into()), true);
        db.leader_resources.set("cpu", 1);
    });
    let web = with(Workload::new("web").with_partitions(2).with_resource("cpu", 1), |web| {
        web.overrides.entry("0".into()).or_default().resources.set("cpu", 3);
    });
    with(Cluster::new(hosts, [db, web]), |cluster| {
        cluster.tenants.push(Tenant::new("shop"));
        cluster.assignment = assignment("db/0: a b; web/0: a; web/1: c");
    })
}

fn planner(cluster: Cluster) -> Planner {
    Planner::new(cluster).expect("a valid cluster")
}

fn cpus_by(by: &str) -> String {
    let usage = planner(cluster()).usage(&by.into()).expect("a known label");
    let rows = usage
        .usage
        .iter()
        .map(|(name, used)| (name.as_str(), used))
        .chain(usage.unattributed.iter().map(|rest| ("rest", rest)));
    rows.map(|(name, used)| format!("{name}={}", used.get("cpu").unwrap_or_default())).collect::<Vec<_>>().join(" ")
}

#[test]
fn usage_sums_replicas_and_leaders_by_any_key() {
    assert_eq!(cpus_by("host"), "a=6 b=2 c=1");
    assert_eq!(cpus_by("workload"), "db=5 web=4");
    assert_eq!(cpus_by("tenant"), "shop=5 rest=4");
    assert_eq!(cpus_by("zone"), "x=8 rest=1");
}

#[test]
fn an_unknown_label_is_refused_with_the_choices() {
    let message = planner(cluster()).usage(&"zoen".into()).expect_err("no such label").to_string();
    assert_eq!(message, "by: no host has the label `zoen` (choose one of host, workload, tenant, zone)");
}

#[test]
fn weights_are_means_and_imbalance_forgives_a_rounded_count() {
    let usage = planner(cluster()).usage(&UsageBy::Host).expect("hosts");
    assert_eq!(usage.average_partition_weight["web"]["cpu"], 2.0);
    assert_eq!(usage.imbalance, [("cpu".into(), 0.5), ("leaders".into(), 0.0)].into());
}

#[test]
fn utilization_follows_the_assignment_given() {
    let hosts = planner(cluster()).utilization(&assignment("db/0: b a; web/0: a; web/1: c"));
    let cpu = hosts.iter().map(|host| &host.resources[2]);
    let seen: Vec<_> = cpu.map(|cpu| (cpu.used, cpu.share_of_mean, cpu.within_tolerance)).collect();
    assert_eq!(seen, [(5.into(), Some(1.25), false), (3.into(), Some(0.75), false), (1.into(), None, true)]);
    assert_eq!((hosts[0].resources[0].capacity, hosts[0].resources[2].capacity), (None, Some(10.into())));
}

#[test]
fn spares_tie_exactly_and_then_go_by_name() {
    // In floating point, 0.1 + 0.2 is more than 0.3.
    let host = |name, cpus: u64, disk: u64| Host::new(name).with_capacity("cpu", cpus).with_capacity("disk", disk);
    let mut cluster = Cluster::new([host("a", 3, 0), host("b", 1, 2), host("c", 10, 10)], []);
    (cluster.policy.spare_hosts, cluster.policy.balance) = (2, Some(vec!["cpu".into()]));
    let hosts = planner(cluster).utilization(&Assignment::default());
    assert_eq!(
        hosts.iter().map(|host| host.resources[2].share_of_mean.is_none()).collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[test]
fn a_replica_matches_on_the_same_host_in_the_same_role() {
    let (baseline, other) = (assignment("w/0: a b c; w/1: a"), assignment("w/0: b a d; w/1: a"));
    assert_eq!(diff(&baseline, &other, &[]).divergence, 0.25);
    let led = diff(&baseline, &other, &["w".into()]);
    assert_eq!((led.divergence, led.matched, led.total), (0.75, 1, 4));
    let (leader, active) = (Some(Role::Leader), Some(Role::Active));
    let seen: Vec<_> = led.replicas.iter().map(|replica| (&*replica.host, replica.baseline, replica.other)).collect();
    assert_eq!(seen, [("a", leader, active), ("b", active, leader), ("c", active, None), ("d", None, active)]);
}

#[test]
fn only_two_empty_assignments_are_alike() {
    let (empty, other) = (Assignment::default(), assignment("w/0: a"));
    assert_eq!(diff(&empty, &empty, &[]).divergence, 0.0);
    assert_eq!(diff(&empty, &other, &[]).divergence, 1.0);
    assert_eq!(diff(&other, &empty, &[]).divergence, 1.0);
}
