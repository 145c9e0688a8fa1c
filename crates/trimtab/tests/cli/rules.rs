//! Users' own rules and devices, as the manual shows them.

use std::fs;

use itertools::Itertools;

use crate::support::{self, Folder};

fn page(name: &str) -> String {
    fs::read_to_string(support::examples().join("../docs").join(name)).unwrap()
}

fn yaml_blocks(text: &str) -> impl Iterator<Item = &str> {
    text.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0)
}

#[test]
fn each_recipe_is_met_and_changes_the_plan() {
    let (page, folder) = (page("rules.md"), Folder::with_example("rules.yaml"));
    assert!(yaml_blocks(&page).count() >= 12);
    for recipe in yaml_blocks(&page) {
        folder.write("my-rules.yaml", recipe);
        let (name, _) = recipe.rsplit_once("{name: ").unwrap().1.split_once(',').unwrap();
        let plan =
            |flags: &str| folder.run(&format!("plan cluster.yaml my-rules.yaml --format json {flags}")).exits(0).json();
        let (with, without) = (plan("-o plan.json"), plan(&format!("--set rules.{name}.disabled=true")));
        assert_ne!(with["waves"], without["waves"], "{recipe}");
        assert!(with["summary"]["unmet_wishes"][name].is_null(), "{recipe}");
        folder.run("check cluster.yaml my-rules.yaml --plan plan.json").exits(0);
    }
}

#[test]
fn every_answer_calls_a_rule_by_its_name() {
    let folder = Folder::with_example("rules.yaml");
    folder.run("check cluster.yaml").exits(1).says("pairs").says("licence").says("noisy");
    folder.run("plan cluster.yaml -o plan.json").exits(0).says("3 moves").says("licence");
    let one_host = "--set rules.licence.max_domains=1";
    folder.run(&format!("explain cluster.yaml {one_host}")).exits(1).says("--set rules.licence.max_domains=2");
    folder.run(&format!("report cluster.yaml {one_host} -o report.html"));
    assert!(folder.read("report.html").contains("licence"));

    let noisy = Folder::with_cluster(
        "hosts: [{name: a}, {name: b}]
rules: [{name: noisy, max: 1}]
workloads: [{name: job, partitions: 2, stateless: true}]
assignment: {job: {0: [a], 1: [b]}}",
    );
    noisy.run("headroom cluster.yaml --survive host").exits(1).says("noisy");
    noisy.run("maintenance cluster.yaml --evacuate").exits(1).says("noisy");
}

#[test]
fn a_set_that_is_too_small_for_its_min_is_explained() {
    let folder = Folder::with_example("rules.yaml");
    folder.write("min.yaml", "rules: [{name: everywhere, match: {workload: batch}, min: 1}]");
    folder.run("explain cluster.yaml min.yaml").exits(1).says("everywhere");
}

#[test]
fn a_leader_and_its_follower_each_reach_their_own_zone() {
    let folder = Folder::with_example("rules.yaml");
    let leaders = "{name: leaders, match: {role: leader}, require: {zone: a}}";
    let followers = "{name: followers, match: {workload: kv, role: follower}, require: {zone: b}}";
    folder.write("roles.yaml", &format!("rules: [{leaders}, {followers}]"));
    folder.run("plan cluster.yaml roles.yaml").exits(0);
}

#[test]
fn a_host_is_not_restarted_if_a_rule_lets_no_standby_lead() {
    let folder = Folder::with_cluster(
        "hosts: [{name: a}, {name: b}, {name: c}]
workloads: [{name: kv, partitions: 2, replicas: 2, leader: true}]
assignment: {kv: {0: [a, b], 1: [b, c]}}",
    );
    for bound in ["max: 1", "avoid: {host: b}, except: {partition: '1'}"] {
        folder.write("rule.yaml", &format!("rules: [{{name: mine, match: {{role: leader}}, {bound}}}]"));
        folder.run("maintenance cluster.yaml rule.yaml").exits(1).says("`mine` lets no standby lead kv/0");
        folder.run("maintenance cluster.yaml rule.yaml --set rules.mine.soft=true").exits(0);
    }
}

#[test]
fn one_device_can_be_drained_failed_or_amended() {
    let page = page("cluster-file.md");
    let folder = Folder::with_cluster(yaml_blocks(page.split_once("## Devices").unwrap().1).next().unwrap());
    folder.run("plan cluster.yaml --repair-only").exits(0).says("Nothing to do");
    let drained = folder.run("plan cluster.yaml --repair-only --drain a:/d0 --format json").exits(0).json();
    let step = &drained["waves"][0][0];
    assert_eq!([&step["from"], &step["from_device"], &step["to"], &step["device"]], ["a", "/d0", "a", "/d1"]);
    folder.run("plan cluster.yaml --fail a:/d0").exits(1).says("down");
    folder.run("plan cluster.yaml --drain a:/d2").refuses_for(&["/d2"]);

    folder.write("small.yaml", "hosts: [{name: a, capacity: {disk: 1Ti}}]");
    folder.run("check cluster.yaml small.yaml").exits(1).says("/d0").says("512 GiB");
    folder.write("slip.yaml", "hosts: [{name: a, devices: [{name: /d0/, capacity: {disk: 4Ti}}]}]");
    folder.run("plan cluster.yaml slip.yaml").refuses_for(&["did you mean `/d0`"]);
    folder.write("drained.yaml", "hosts: [{name: a, devices: [{name: /d0, state: draining}]}]");
    folder.run("plan cluster.yaml drained.yaml --repair-only").exits(0).says("1 move");
}

#[test]
fn one_hosts_leaders_fail_over_to_all_its_peers() {
    let folder = Folder::with_cluster(
        "policy: {spread: [{by: rack}]}
hosts: [{name: a1, labels: &a {rack: a}}, {name: a2, labels: *a}, {name: b1, labels: &b {rack: b}}, {name: b2, labels: *b},
        {name: c1, labels: &c {rack: c}}, {name: c2, labels: *c}]
workloads: [{name: t, partitions: 48, replicas: 3, leader: true}]",
    );
    let plan = folder.run("plan cluster.yaml --format json").exits(0).json();
    let pairs = plan["assignment"]["t"].as_object().unwrap().values().counts_by(|list| (&list[0], &list[1]));
    assert!(pairs.values().all(|&count| count <= 3), "{pairs:?}");
}
