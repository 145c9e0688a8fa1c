use itertools::Itertools;

use super::report::MAX_MISTAKES;
use super::validate;
use crate::*;

type Change = fn(&mut Cluster);

fn sound() -> Cluster {
    let host = |name| Host::new(name).with_capacity("memory", 8).with_label("rack", name);
    let mut cluster = Cluster::new([host("node-1"), host("node-2")], [Workload::new("orders").with_partitions(2)]);
    cluster.hosts[0].addresses = names(["192.0.2.1"]);
    cluster.tenants.push(Tenant::new("shop"));
    cluster.groups.push(Group::new("databases"));
    cluster.assignment.set("orders", "0", ["node-1"]);
    cluster
}

fn names<const N: usize>(names: [&str; N]) -> Vec<Name> {
    names.map(Name::from).into()
}

fn misspelt() -> Resources {
    Resources::from_iter([("memroy", 0)])
}

fn spread(cluster: &mut Cluster) -> &mut Spread {
    &mut cluster.workloads[0].spread.insert(vec![Spread::by("rack")])[0]
}

fn place(cluster: &mut Cluster, partition: &str, change: fn(&mut Replica)) {
    let mut replica = Replica::on("node-1");
    change(&mut replica);
    cluster.assignment.set("orders", partition, [replica]);
}

fn mistakes(change: impl FnOnce(&mut Cluster)) -> Vec<Mistake> {
    let mut cluster = sound();
    change(&mut cluster);
    validate(&cluster).err().map_or_else(Vec::new, |invalid| invalid.mistakes)
}

/// Each change is one mistake, at that path, whose text has those words.
#[track_caller]
fn assert_refused(cases: &[(&str, &str, Change)]) {
    for &(path, words, change) in cases {
        let found = mistakes(change);
        assert_eq!(found.iter().map(|mistake| mistake.path.iter().join(".")).collect_vec(), [path], "{found:?}");
        assert!(found[0].to_string().contains(words), "no {words:?} in: {}", found[0]);
    }
}

#[track_caller]
fn assert_accepted(changes: &[Change]) {
    for (index, change) in changes.iter().enumerate() {
        assert_eq!(mistakes(change), [], "change {index}");
    }
}

#[test]
fn an_unknown_name_gets_the_nearest_known_one() {
    assert_refused(&[
        ("assignment.orders.1.0", "`node-11` (did you mean `node-1`", |c| c.assignment.set("orders", "1", ["node-11"])),
        ("assignment.order", "mean `orders`", |c| c.assignment.set("order", "0", ["node-1"])),
        ("workloads.orders.tenant", "mean `shop`", |c| c.workloads[0].tenant = Some("Shop".into())),
        ("hosts.node-1.reserved_for", "under `tenants`", |c| c.hosts[0].reserved_for = Some("bank".into())),
        ("workloads.orders.groups.0", "mean `databases`", |c| c.workloads[0].groups = names(["database"])),
        ("policy.balance_within", "mean `rack`", |c| c.policy.balance_within = Some("rakc".into())),
        ("workloads.orders.avoid.host.0", "`node2`", |c| {
            c.workloads[0].avoid.insert("host".into(), names(["node2"]));
        }),
    ]);
}

#[test]
fn a_resource_that_no_host_lists_is_refused_everywhere() {
    let words = "`memroy` (did you mean `memory`";
    assert_refused(&[
        ("policy.balance.1", words, |c| c.policy.balance = Some(names(["leaders", "memroy"]))),
        ("policy.move_cost", words, |c| c.policy.move_cost = "memroy".into()),
        ("policy.max_utilization.memroy", words, |c| c.policy.max_utilization = [("memroy".into(), 0.5)].into()),
        ("tenants.shop.quota.memroy", words, |c| c.tenants[0].quota = misspelt()),
        ("workloads.orders.resources.memroy", words, |c| c.workloads[0].resources = misspelt()),
        ("assignment.orders.0.0.resources.memroy", words, |c| place(c, "0", |r| r.resources = Some(misspelt()))),
        ("workloads.orders.leader_resources.memroy", words, |c| {
            (c.workloads[0].leader, c.workloads[0].leader_resources) = (true, misspelt());
        }),
        ("workloads.orders.overrides.1.resources.memroy", words, |c| {
            c.workloads[0].overrides.entry("1".into()).or_default().resources = misspelt();
        }),
    ]);
}

#[test]
fn names_are_distinct_and_not_empty() {
    assert_refused(&[
        ("hosts.2", "`node-2` is repeated", |c| c.hosts.push(Host::new("node-2"))),
        ("tenants.1", "repeated", |c| c.tenants.push(Tenant::new("shop"))),
        ("groups.1", "repeated", |c| c.groups.push(Group::new("databases"))),
        ("workloads.1", "repeated", |c| c.workloads.push(Workload::new("orders"))),
        ("policy.balance.1", "repeated", |c| c.policy.balance = Some(names(["memory", "memory"]))),
        ("workloads.orders.partitions.1", "repeated", |c| {
            c.workloads[0].partitions = Partitions::Named(names(["0"; 2]))
        }),
        ("assignment.orders.0.2", "twice", |c| c.assignment.set("orders", "0", ["node-1", "node-2", "node-1"])),
        ("hosts.2", "empty", |c| c.hosts.push(Host::new(""))),
        ("hosts.node-1.taints.0", "empty", |c| c.hosts[0].taints = names([""])),
        ("workloads.orders.spread.0.by", "empty", |c| spread(c).by = "".into()),
    ]);
}

#[test]
fn numbers_that_mean_nothing_are_refused() {
    assert_refused(&[
        ("policy.tolerance", "NaN", |c| c.policy.tolerance = f64::NAN),
        ("policy.tolerance", "-0.1", |c| c.policy.tolerance = -0.1),
        ("policy.max_utilization.memory", "inf", |c| c.policy.max_utilization = [("memory".into(), 1.0 / 0.0)].into()),
        ("policy.throttle.per_host", "at least 1", |c| c.policy.throttle.per_host = 0),
        ("policy.throttle.per_wave", "at least 1", |c| c.policy.throttle.per_wave = Some(0)),
        ("workloads.orders.spread.0.max", "at least 1", |c| spread(c).max = Some(0)),
        ("workloads.orders.spread.0.min_domains", "at least 1", |c| spread(c).min_domains = Some(0)),
        ("workloads.orders.spread.0.skew", "at least 1", |c| spread(c).skew = 0),
        ("workloads.orders.isolated_hosts", "at least 1", |c| c.workloads[0].isolated_hosts = Some(0)),
        ("groups.databases.max", "at least 1", |c| c.groups[0].max = 0),
    ]);
}

#[test]
fn a_key_that_would_have_no_effect_is_refused() {
    assert_refused(&[
        ("hosts.node-1.labels.host", "host's name", |c| c.hosts[0].labels = [("host".into(), "x".into())].into()),
        ("groups.databases.max", "together", |c| (c.groups[0].together, c.groups[0].max) = (true, 2)),
        ("workloads.orders.spread.0.skew", "`max`", |c| {
            *spread(c) = Spread { max: Some(2), skew: 2, ..Spread::by("rack") }
        }),
        ("workloads.orders.leader_resources", "leader: true", |c| {
            c.workloads[0].leader_resources.set("memory", 1);
        }),
        ("workloads.orders.overrides.2", "partition `2`", |c| {
            c.workloads[0].overrides.insert("2".into(), Override::default());
        }),
        ("assignment.orders.0.0.lagging", "reserved", |c| {
            place(c, "0", |r| (r.lagging, r.state) = (true, ReplicaState::Reserved));
        }),
    ]);
}

#[test]
fn an_address_is_its_hosts_and_has_one_holder() {
    assert_refused(&[
        ("hosts.node-2.addresses.1", "repeated", |c| c.hosts[1].addresses = names(["192.0.2.2"; 2])),
        ("assignment.orders.0.0.address", "no address", |c| place(c, "0", |r| r.address = Some("192.0.2.9".into()))),
        ("assignment.orders.1.0.address", "held by orders/0", |c| {
            place(c, "0", |r| r.address = Some("192.0.2.1".into()));
            place(c, "1", |r| r.address = Some("192.0.2.1".into()));
        }),
    ]);
}

#[test]
fn data_is_deleted_only_on_request() {
    assert_refused(&[
        ("assignment.orders.2", "--allow-delete", |c| c.assignment.set("orders", "2", ["node-1"])),
        ("assignment.orders.01", "--allow-delete", |c| c.assignment.set("orders", "01", ["node-1"])),
    ]);
    assert_accepted(&[
        |c| (c.workloads[0].partitions, c.allow_delete) = (Partitions::Count(0), true),
        |c| (c.workloads[0].partitions, c.workloads[0].stateless) = (Partitions::Count(0), true),
        |c| c.workloads[0].replicas = 0,
        |c| c.assignment.set_workload("deleted", []),
    ]);
}

#[test]
fn only_a_host_that_could_be_used_needs_a_hard_rules_label() {
    fn unracked(cluster: &mut Cluster) -> &mut Cluster {
        cluster.policy.spread = vec![Spread::by("rack")];
        cluster.hosts[1].labels.clear();
        cluster
    }
    assert_refused(&[
        ("hosts.node-2.labels", "no label `rack`", |c| unracked(c).workloads.push(Workload::new("other"))),
        ("hosts.node-2.labels", "a group of `orders`", |c| {
            unracked(c).policy.spread.clear();
            (c.groups[0].by, c.workloads[0].groups) = ("rack".into(), names(["databases"]));
        }),
    ]);
    assert_accepted(&[
        |c| unracked(c).policy.spread[0].soft = true,
        |c| unracked(c).workloads[0].spread = Some(Vec::new()),
        |c| unracked(c).workloads[0].replicas = 0,
        |c| unracked(c).workloads[0].require = [("rack".into(), names(["node-1"]))].into(),
        |c| unracked(c).workloads[0].avoid = [("host".into(), names(["node-2"]))].into(),
        |c| unracked(c).hosts[1].state = HostState::Down,
        |c| unracked(c).hosts[1].taints = names(["gpu"]),
        |c| unracked(c).hosts[1].reserved_for = Some("shop".into()),
    ]);
}

#[test]
fn sizes_past_the_limits_are_refused() {
    assert_refused(&[
        ("workloads.orders.partitions", "50000000", |c| c.workloads[0].partitions = Partitions::Count(u64::MAX)),
        ("workloads.orders.replicas", "50000000", |c| c.workloads[0].replicas = u32::MAX),
        ("workloads.orders.partitions", "50000000", |c| {
            (c.workloads[0].partitions, c.workloads[0].replicas) = (Partitions::Count(1 << 40), 0);
        }),
        ("hosts", "257 resources", |c| c.hosts[0].capacity.extend((0..256).map(|index| (index.to_string(), 1)))),
        ("hosts", "1000001 hosts", |c| c.hosts.resize(Cluster::MAX_HOSTS + 1, Host::new("x"))),
    ]);
    assert_accepted(&[|c| c.workloads[0].partitions = Partitions::Count(Cluster::MAX_REPLICAS as u64)]);
}

#[test]
fn mistakes_are_listed_once_each_and_up_to_a_cap() {
    let on_unknown_hosts = |kinds: u64| {
        mistakes(|cluster| {
            cluster.workloads[0].partitions = Partitions::Count(100);
            (0..100).for_each(|n| cluster.assignment.set("orders", Name::of_number(n), [format!("x{}", n % kinds)]));
        })
    };
    assert_eq!(on_unknown_hosts(3).len(), 3);
    assert_eq!(on_unknown_hosts(100).len(), MAX_MISTAKES);
}
