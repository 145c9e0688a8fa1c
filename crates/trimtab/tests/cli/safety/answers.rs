use super::Case;

fn case(name: &str) -> Case {
    Case::new(&format!("answers/{name}"))
}

#[test]
fn a_standby_needs_room_to_lead() {
    let case = case("standby-cannot-lead");
    case.run("headroom cluster.yaml --survive host").exits(1).says("a/0 could have no leader");
    case.run("maintenance cluster.yaml").exits(1).says("n2 would need 40 GiB of memory");
    let case = case.edit("cluster.yaml", "32Gi", "40Gi");
    case.run("headroom cluster.yaml --survive host").exits(0);
    case.run("maintenance cluster.yaml").exits(0);
}

#[test]
fn a_new_partition_is_sized_like_the_workloads_own() {
    let case = case("fit-unlimited");
    case.run("headroom cluster.yaml --fit w").exits(1).says("taken to use 50 of disk");
    let fit = case.run("headroom cluster.yaml --fit w --set hosts.a.capacity.disk=200 --format json").exits(0).json();
    assert_eq!(fit["more"], 2);
}

#[test]
fn an_amendment_under_a_guests_familiar_name_is_refused() {
    let case = case("phantom-vm");
    case.plan("rules.yaml").refuses_for(&["`db1` amends nothing", "`qemu/100` has that name"]);
    let case = case.edit("rules.yaml", "db1", "qemu/100").edit("rules.yaml", "db2", "qemu/101");
    case.plan("rules.yaml").exits(0).says("(qemu/10");
    assert_eq!(case.steps("op"), ["move"]);
}

#[test]
fn an_amendment_with_a_misspelt_name_is_refused_and_a_new_entry_is_not() {
    let case = case("phantom-vm");
    case.folder.write("rules.yaml", "workloads: [{name: qemu/10O, pinned: true}]");
    case.plan("rules.yaml").refuses_for(&["amends nothing", "did you mean `qemu/10"]);
    case.folder.write("rules.yaml", "hosts: [{name: aa, state: draining}]");
    case.plan("rules.yaml").refuses_for(&["`aa` amends nothing"]);
    case.folder.write("rules.yaml", "hosts: [{name: A, capacity: {cpu: 1}}]");
    case.plan("rules.yaml").refuses_for(&["`A` amends nothing", "did you mean `a`?"]);
    case.folder.write("rules.yaml", "hosts: [{name: A, capacity: {cpu: 1}, state: active}, {name: c, capacity: {}}]");
    case.plan("rules.yaml").exits(0);
    case.folder.write("rules.yaml", "workloads: [{name: qemu/102, resources: {cpu: 1}}]");
    case.plan("rules.yaml").exits(0).says("1 add");
}

#[test]
fn flags_take_a_guests_familiar_name() {
    let case = case("phantom-vm");
    case.run("explain cluster.yaml --for db1").exits(0).says("db1 (qemu/100)");
    assert_eq!(case.run("headroom cluster.yaml --fit db1 --format json").exits(0).json()["more"], 14);
    case.plan("--drain a --set workloads.db1.pinned=true").exits(1);
    assert_eq!(case.steps("workload"), ["qemu/101"]);
}

#[test]
fn a_label_that_no_host_has_is_refused() {
    for file in ["avoid.yaml", "soft.yaml"] {
        let (case, plan) = (case("label-typo"), format!("plan {file}"));
        case.run(&plan).refuses_for(&["no host has the label `zoen`", "did you mean `zone`?"]);
        case.edit(file, "zoen", "zone").run(&plan).exits(0);
    }
}

#[test]
fn a_misspelt_value_is_refused_and_the_next_of_a_series_is_not() {
    let case = case("phantom-vm");
    for (avoided, status) in [("eu-wset-1a", 2), ("EU_West_1a", 2), ("eu-west-1c", 0), ("eu-east-2a", 0)] {
        let hosts = "[{name: a, labels: {zone: eu-west-1a}}, {name: b, labels: {zone: north}}, {name: c}]";
        let workloads = format!("[{{name: w, avoid: {{zone: [north, {avoided}]}}}}]");
        case.folder.write("cluster.yaml", &format!("{{hosts: {hosts}, workloads: {workloads}}}"));
        case.plan("").exits(status);
    }
}

#[test]
fn an_added_host_can_have_another_capacity() {
    let case = case("added-capacity");
    let fit = case.run("headroom cluster.yaml --fit db1 --add-hosts 1,like=a,cpu=128 --format json").exits(0).json();
    assert_eq!(fit["more"], 14 + 128);
    case.run("usage cluster.yaml --add-hosts 1,like=a,cpus=128").refuses_for(&["cpu"]);
}

#[test]
fn the_verdict_says_by_how_much_repairs_exceed_the_cap() {
    let case = case("cap-exceeded");
    case.plan("--drain a").exits(0).says("but over its cap").says("past `max_move_cost` by 1 TiB");
    case.plan("--drain a --set policy.max_move_cost=2TB").exits(0).says("✓ Safe plan: 4 moves");
}

#[test]
fn no_leader_changes_where_only_disk_is_balanced() {
    let case = case("leader-churn");
    case.plan("").exits(0).says("within the tolerance");
    assert!(case.steps("op").iter().all(|op| op == "move"));
}

#[test]
fn a_repair_names_the_rule_that_it_serves() {
    let spread = case("repair-called-balance");
    spread.plan("--repair-only").exits(0);
    assert_eq!(spread.steps("why"), ["spread"]);

    let pool = case("repair-only");
    assert!(!pool.plan("rules.yaml --repair-only").exits(0).stdout.contains("above the lower bound"));
    for (why, served) in pool.steps("why").iter().zip(pool.steps("makes_room_for")) {
        assert!(why == "isolation" || (why == "room" && !served.is_empty()), "{why} for {served:?}");
    }
}

#[test]
fn millions_of_partitions_with_no_replica_are_refused() {
    case("no-replicas").plan("").refuses_for(&["partitions with no replica", "limit"]);
}
