//! `headroom`, `maintenance` and `policy.survive`.

use serde_json::json;

use crate::support::Folder;

const THREE_VMS: &str = include_str!("../../../../examples/vms.yaml");

/// Three CPUs free on each of three hosts.
const GAPS: &str = r#"
hosts:
  - {name: a, capacity: {cpu: 5}, labels: {zone: east}}
  - {name: b, capacity: {cpu: 5}, labels: {zone: east}}
  - {name: c, capacity: {cpu: 5}, labels: {zone: west}}
workloads:
  - {name: web, partitions: 3, resources: {cpu: 2}, stateless: true}
  - {name: db, replicas: 2}
assignment:
  web: {"0": [a], "1": [b], "2": [c]}
  db: {"0": [a, c]}
"#;

#[test]
fn summed_room_is_no_survival() {
    let folder = Folder::with_cluster(THREE_VMS);
    let answer = folder.run("headroom cluster.yaml --survive host --format json").exits(1).json();
    assert_eq!((&answer["survives"], &answer["proven"]), (&json!(false), &json!(true)));
    let reason = "big/0 fits nowhere: b has 32 GiB of memory free, 8 GiB short";
    let failure =
        json!({"domain": "a", "served": false, "reason": reason, "workload": "big", "partition": "0", "proven": true});
    assert_eq!(answer["failures"], json!([failure]));
    assert_eq!(answer["fixes"][0]["flags"], json!(["--set", "policy.survive=[host]"]));
    assert_eq!(answer["fixes"][1]["flags"], json!(["--add-hosts", "1,like=a"]));
    folder.run("headroom cluster.yaml --survive host").exits(1).says("✗ Would not survive").says("add 1 host like a");
    folder.run("headroom cluster.yaml --survive host --add-hosts 1,like=a").exits(0).says("✓ Survives");
}

#[test]
fn the_policy_mends_it_by_one_move_which_balance_leaves_alone() {
    let folder = Folder::with_cluster(THREE_VMS);
    let plan = folder.run("plan cluster.yaml -o plan.json --format json").exits(0).json();
    assert_eq!((&plan["summary"]["moves"], &plan["waves"][0][0]["why"]), (&json!(1), &json!("survive")));
    folder.run("headroom cluster.yaml plan.json --survive host").exits(0);
    for held_back in ["plan.json", "--repair-only", "--max-moves 0"] {
        let plan = folder.run(&format!("plan cluster.yaml {held_back} --format json")).exits(0).json();
        assert_eq!(plan["waves"], json!([]), "{held_back}");
    }
}

#[test]
fn a_pending_drain_uses_up_headroom() {
    let folder = Folder::with_cluster(GAPS);
    folder.run("headroom cluster.yaml --survive host").exits(0);
    folder.run("headroom cluster.yaml --survive host --drain b").exits(1).says("--repair-only` has run: 1 step");
}

#[test]
fn gaps_are_counted_and_not_summed() {
    let folder = Folder::with_cluster(GAPS);
    let answer = folder.run("headroom cluster.yaml --fit web --format json").exits(0).json();
    assert_eq!(
        json!([answer["more"], answer["bound"], answer["limited_by"], answer["proven"]]),
        json!([3, 3, "cpu", true])
    );
    folder.run("headroom cluster.yaml --fit web --scale cpu=2").exits(1).says("✗ No more partitions of web fit");
    let answer = folder.run("headroom cluster.yaml --fit db --format json").exits(0).json();
    assert_eq!(json!([answer["more"], answer["unlimited"]]), json!([null, true]));
}

#[test]
fn fewer_hosts_can_go_if_a_loss_must_be_survived() {
    let folder = Folder::with_cluster(GAPS);
    let answer = folder.run("headroom cluster.yaml --shrink --format json").exits(0).json();
    assert_eq!((&answer["removable"], &answer["proven"]), (&json!(["b"]), &json!(true)));
    folder.run("headroom cluster.yaml --shrink --survive host").exits(1).says("✗ No host could go");
}

#[test]
fn a_question_about_nothing_is_refused() {
    let folder = Folder::with_cluster(GAPS);
    folder.run("headroom cluster.yaml").refuses_for(&["--survive", "--fit", "--shrink"]);
    folder.run("headroom cluster.yaml --fit web --shrink").refuses_for(&["--fit", "--shrink"]);
    folder.run("headroom cluster.yaml --fit wbe").refuses_for(&["--fit", "no workload `wbe`"]);
    folder.run("headroom cluster.yaml --survive zones").refuses_for(&["--survive", "did you mean `zone`?"]);
    folder.run("maintenance cluster.yaml --hosts zone=north").refuses_for(&["--hosts", "zone=north"]);
    folder.write("policy.yaml", "policy: {survive: [hosts]}");
    folder.run("plan cluster.yaml policy.yaml").refuses_for(&["policy.yaml", "did you mean `host`?"]);
}

#[test]
fn the_cheapest_purchase_comes_with_the_flags_that_plan_it() {
    let folder = Folder::with_cluster(GAPS);
    let buy = "headroom cluster.yaml --scale cpu=2 --buy like=a,price=10 --buy like=c,price=25,cpu=20";
    folder.run(buy).exits(0).says("Nothing needs to be bought");
    let grown = format!("{buy} --set workloads.web.partitions=9");
    let answer = folder.run(&format!("{grown} --format json")).exits(0).json();
    assert_eq!([&answer["counts"], &answer["price"], &answer["bound"]], [&json!([1, 1]), &json!(35.0), &json!(35.0)]);
    let hosts = "--add-hosts 1,like=a --add-hosts 1,like=c,cpu=20";
    folder.run(&grown).exits(0).says("Buy 2 hosts for 35").says(hosts);
    folder.run(&format!("plan cluster.yaml --scale cpu=2 --set workloads.web.partitions=9 {hosts}")).exits(0);

    folder.run("headroom cluster.yaml --scale cpu=3 --buy like=a,price=1").exits(1).says("No purchase was found");
    folder.run("headroom cluster.yaml --buy like=a").exits(2).warns("price=N");
    folder.run("headroom cluster.yaml --buy like=a,price=0").exits(2).warns("from 0.001");
    folder.run("headroom cluster.yaml --buy like=a,price=12,000").exits(2).warns("12,000");
    folder.run("headroom cluster.yaml --buy like=z,price=1").exits(2).warns("--buy: there is no host z");
    folder.run("headroom cluster.yaml --buy like=a,price=1,price=2").exits(2).warns("`price` is given twice");
}

#[test]
fn a_kind_that_only_harms_is_not_bought() {
    let folder = Folder::with_cluster(
        "hosts: [{name: a, capacity: {cpu: 10}, labels: {zone: a}}, {name: b, capacity: {cpu: 10}, labels: {zone: b}}]\n\
         workloads: [{name: web, partitions: 8, resources: {cpu: 5}, spread: [{by: zone, of: workload}]}]",
    );
    let kinds = "--buy like=a,price=5 --buy like=b,price=5 --buy like=a,price=1,zone=c,cpu=1";
    assert_eq!(folder.run(&format!("headroom cluster.yaml {kinds} --format json")).json()["counts"], json!([1, 1, 0]));
}

#[test]
fn replicas_of_one_partition_restart_apart() {
    let folder = Folder::with_cluster(GAPS);
    let spared = "maintenance cluster.yaml --set workloads.web.min_active=0 --format json";
    let answer = folder.run(spared).exits(0).json();
    assert_eq!(answer, json!({"batches": [["a", "b"], ["c"]], "blocked": [], "proven": true, "plans": []}));
    assert_eq!(folder.run(&format!("{spared} --hosts zone=east")).exits(0).json()["batches"], json!([["a", "b"]]));
}

#[test]
fn lone_replicas_block_their_hosts_until_they_are_evacuated() {
    let folder = Folder::with_cluster(THREE_VMS);
    folder.run("maintenance cluster.yaml").exits(1).says("it has the only live replica of big/0").says("--evacuate");
    let answer = folder.run("maintenance cluster.yaml --evacuate --format json").exits(0).json();
    assert_eq!(answer["batches"].as_array().unwrap().len(), 3);
    let mut before = "cluster.yaml".to_owned();
    for (index, plan) in answer["plans"].as_array().unwrap().iter().enumerate() {
        folder.write(&format!("{index}.json"), &plan.to_string());
        folder.run(&format!("check {before} --plan {index}.json")).exits(0);
        before = format!("cluster.yaml {index}.json");
        folder.run(&format!("maintenance {before} --hosts {}", answer["batches"][index][0].as_str().unwrap())).exits(0);
    }
}
