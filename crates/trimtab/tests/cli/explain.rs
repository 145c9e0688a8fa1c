//! `explain`, and the way to it from a partial plan.

use serde_json::{Value, json};

use crate::support::{Folder, LOPSIDED};

const CROWDED: &str = "
hosts:
  - {name: a1, capacity: {memory: 64Gi}, labels: {zone: a}}
  - {name: a2, capacity: {memory: 64Gi}, labels: {zone: a}}
  - {name: b1, capacity: {memory: 64Gi}, labels: {zone: b}}
  - {name: b2, capacity: {memory: 64Gi}, labels: {zone: b}, taints: [gpu]}
workloads:
  - {name: db, replicas: 2, resources: {memory: 40Gi}, spread: [{by: zone, max: 1}]}
  - {name: cache, resources: {memory: 32Gi}, pinned: true}
assignment: {db: {0: [a1]}, cache: {0: [b1]}}
";

fn fixes(cluster: &str, arguments: &str) -> Vec<String> {
    let folder = Folder::with_cluster(cluster);
    let answer = folder.run(&format!("explain cluster.yaml --format json {arguments}")).exits(1).json();
    let words =
        |fix: &Value| fix["flags"].as_array().unwrap().iter().flat_map(Value::as_str).collect::<Vec<_>>().join(" ");
    answer["fixes"].as_array().unwrap().iter().map(words).collect()
}

#[test]
fn a_partial_plan_leads_to_the_cause_and_then_to_fixes_that_work() {
    let folder = Folder::with_cluster(CROWDED);
    let commands = |text: &str| {
        text.lines().filter_map(|line| line.trim().strip_prefix("trimtab ")).map(String::from).collect::<Vec<_>>()
    };
    let explain = commands(&folder.run("plan cluster.yaml --fail a2").exits(1).stdout);
    assert_eq!(explain, ["explain cluster.yaml --fail a2 --for db"]);
    let answer = folder.run(&explain[0]).exits(1).says("0 of 4 hosts fit").says("1 lacks memory").says("8 GiB short");
    assert_eq!(commands(&answer.stdout).len(), 3);
    for command in commands(&answer.stdout) {
        folder.run(&command.replace('\'', "")).exits(0);
    }
}

#[test]
fn there_is_one_fix_of_each_kind_and_the_cheapest_is_first() {
    let expected = [
        "--set workloads.db.spread.0.max=2",
        "--set workloads.db.tolerate=[gpu]",
        "--set workloads.db.resources.memory=32Gi",
        "--add-hosts 1,like=b1",
    ];
    assert_eq!(fixes(CROWDED, "--for db"), expected);
}

#[test]
fn caps_and_quotas_rise_by_as_little_as_will_do() {
    let cluster = "
hosts: [{name: a, capacity: {cpu: 4}}, {name: b, capacity: {cpu: 4}}, {name: c, capacity: {cpu: 4}}]
tenants: [{name: shop}]
workloads: [{name: web, tenant: shop, partitions: 3, resources: {cpu: 1.5}}]";
    assert_eq!(fixes(cluster, "--set tenants.shop.max_hosts=1")[0], "--set tenants.shop.max_hosts=2");
    assert_eq!(fixes(cluster, "--set tenants.shop.quota.cpu=2")[0], "--set tenants.shop.quota.cpu=4.5");
    let both = fixes(cluster, "--set tenants.shop.max_hosts=3 --set workloads.web.partitions=9");
    assert_eq!(both.last().unwrap(), "--add-hosts 2,like=a --set tenants.shop.max_hosts=5");
}

#[test]
fn a_host_goes_in_a_new_zone_when_zones_run_out() {
    let flags =
        "--for db --set workloads.db.replicas=3 --set workloads.cache.replicas=0 --set workloads.cache.pinned=false";
    assert_eq!(fixes(CROWDED, flags).last().unwrap(), "--add-hosts 1,like=a1,zone=new-zone-1");
}

#[test]
fn a_replica_that_is_stuck_in_breach_is_explained_too() {
    let pinned = "--drain a --set workloads.web.pinned=true";
    Folder::with_cluster(LOPSIDED)
        .run(&format!("explain cluster.yaml {pinned}"))
        .exits(1)
        .says("pinned to draining host a");
    assert_eq!(fixes(LOPSIDED, pinned), ["--set workloads.web.pinned=false"]);
}

#[test]
fn a_host_that_is_asked_about_gives_its_own_rules() {
    let answer = Folder::with_cluster(CROWDED).run("explain cluster.yaml --for db/0 --host b2 --format json").json();
    assert_eq!((&answer["hosts"][0]["host"], &answer["hosts"][0]["rules"]), (&json!("b2"), &json!(["taint"])));
}

#[test]
fn a_placed_replica_names_what_decided() {
    let folder = Folder::with_cluster(
        "{policy: {goal: fit}, workloads: [{name: vm}], hosts: [{name: a, labels: {disk_speed: fast}}, {name: b, cost: 2}]}",
    );
    let explain = |flags: &str| folder.run(format!("explain cluster.yaml --for vm {flags}").trim()).exits(0);
    explain("").says("b beat the runner-up, a: its `disk_speed` is slow");
    explain("--host a").says("vm/0 could go to a, but b is better");
    explain("--set hosts.a.labels=null").says("a beat the runner-up, b: its `cost` is lower");
    explain("--set workloads.vm.prefer.host=a").says("the soft rule `prefer` decided");
    explain("--set policy.goal=pack").says("the goal, `pack`, decided");
    explain("--set assignment.vm.0=[a]").says("it is already there");
}

#[test]
fn a_host_alone_tells_what_leaves_and_why() {
    let folder = Folder::with_example("drain.yaml");
    folder.run("explain cluster.yaml --host hv1").exits(0).says("hv1 is draining: 2 replicas leave").says("`state`");
    folder.run("explain cluster.yaml --for mail").exits(0).says("to make room for database/0");
}

#[test]
fn a_question_about_what_is_not_there_is_bad_input() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("explain cluster.yaml --for wbe").refuses_for(&["--for", "did you mean `web`?"]);
    folder.run("explain cluster.yaml --for web/7").refuses_for(&["web has no partition 7"]);
    folder.run("explain cluster.yaml --host c").refuses_for(&["--host", "there is no host c"]);
}
