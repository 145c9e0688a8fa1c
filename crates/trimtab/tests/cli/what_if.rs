//! The what-if flags.

use serde_json::{Value, json};

use crate::support::{Folder, LOPSIDED};

fn plan(cluster: &str, flags: &str) -> Value {
    Folder::with_cluster(cluster).run(&format!("plan cluster.yaml --format json {flags}")).json()
}

#[test]
fn a_drain_or_a_failure_takes_a_name_or_a_label() {
    assert_eq!(plan(LOPSIDED, "--drain a")["assignment"]["web"], json!({"0": ["b"], "1": ["b"]}));
    assert_eq!(plan(LOPSIDED, "--fail zone=east")["status"], "partial");
    Folder::with_cluster(LOPSIDED).run("check cluster.yaml --fail a --drain a").exits(1).says("down host a");
}

#[test]
fn flags_apply_in_the_order_given() {
    let folder = Folder::with_cluster(LOPSIDED);
    folder.run("check cluster.yaml --add-hosts 1,like=a --drain new-1").exits(0);
    folder.run("check cluster.yaml --drain new-1 --add-hosts 1,like=a").refuses_for(&["--drain new-1", "no host"]);
    let used =
        |flags| folder.run(&format!("usage cluster.yaml --format json {flags}")).json()["usage"]["a"]["cpu"].clone();
    assert_eq!(used("--set workloads.web.resources.cpu=1 --scale cpu=2"), 4);
    assert_eq!(used("--scale cpu=2 --set workloads.web.resources.cpu=1"), 2);
}

#[test]
fn new_hosts_skip_names_in_use_and_take_the_labels_given() {
    let cluster = LOPSIDED.replace("name: b", "name: new-1");
    let plan = plan(&cluster, "--add-hosts 1,like=a,zone=north --set workloads.web.require.zone=north");
    assert_eq!(plan["assignment"]["web"], json!({"0": ["new-2"], "1": ["new-2"]}));
}

#[test]
fn a_replacement_takes_what_the_rules_allow_and_nothing_else_moves() {
    let cluster = r#"
hosts: [{name: old, capacity: {cpu: 8}}, {name: new, capacity: {cpu: 3}}, {name: busy, capacity: {cpu: 8}},
        {name: idle, capacity: {cpu: 8}}]
workloads: [{name: web, partitions: 10, resources: {cpu: 1}}, {name: db, resources: {cpu: 4}}]
assignment:
  web: {0: [old], 1: [old], 2: [busy], 3: [busy], 4: [busy], 5: [busy], 6: [busy], 7: [busy], 8: [busy], 9: [busy]}
  db: {0: [old]}
"#;
    let plan = plan(cluster, "--replace old=new");
    let ends = &plan["assignment"];
    assert_eq!(json!([ends["web"]["0"], ends["web"]["1"], ends["db"]["0"]]), json!([["new"], ["new"], ["idle"]]));
    assert_eq!((&plan["summary"]["moves"], &plan["summary"]["waves"]), (&json!(3), &json!(1)));
}

#[test]
fn a_path_may_go_through_names_with_dots() {
    let cluster = "
hosts: [{name: a.example, labels: {example.io/zone: a}}, {name: a.example.labels}, {name: x=y}]
workloads: [{name: orders.v1, partitions: [p.0], require: {example.io/zone: b}}]";
    let host = |flags| plan(cluster, flags)["assignment"]["orders.v1"]["p.0"].clone();
    assert_eq!(host("--set workloads.orders.v1.require.example.io/zone=a"), json!(["a.example"]));
    assert_eq!(host("--set hosts.a.example.labels.labels.example.io/zone=b"), json!(["a.example.labels"]));
    assert_eq!(host(r#"--set hosts."x=y".labels.example.io/zone=b"#), json!(["x=y"]));
    let twice = host("--set workloads.orders.v1.require=null --set workloads.orders.v1.overrides.p.0.replicas=2");
    assert_eq!(twice.as_array().unwrap().len(), 2);
}

#[test]
fn a_bad_flag_is_named_with_its_cause() {
    let folder = Folder::with_cluster(LOPSIDED);
    for (flag, cause) in [
        ("--drain zone=eats", "did you mean `east`?"),
        ("--fail rack=1", "no host has the label rack"),
        ("--add-hosts 2", "like=HOST"),
        ("--add-hosts 2000000,like=a", "past the limit"),
        ("--replace a=a", "itself"),
        ("--scale cpus=2", "did you mean `cpu`?"),
        ("--scale cpu=NaN", "a factor is"),
        ("--set policy.tolerance", "PATH=VALUE"),
        ("--set policy.tolerence=0.1", "did you mean `tolerance`?"),
        ("--set workloads.wbe.replicas=2", "did you mean `web`?"),
        ("--set workloads.web.resources.cpu=lots", "workloads.web.resources.cpu"),
        ("--set workloads.web.spread.0.max=1", "nothing at this path"),
        ("--set workloads.web.require=[", "not YAML"),
        ("--set workloads.web.tenant=shop", "tenant"),
    ] {
        folder
            .run(&format!("plan cluster.yaml -o plan.json {flag}"))
            .refuses_for(&[flag.split(' ').next().unwrap(), cause]);
    }
    assert_eq!(folder.file_count(), 1);
}

#[test]
fn a_plan_is_checked_with_its_own_flags_once() {
    let (folder, flags) = (Folder::with_cluster(LOPSIDED), "--scale cpu=2 --add-hosts 1,like=a --drain a");
    let plan =
        folder.run(&format!("plan cluster.yaml -o plan.json --format json --max-moves 0 {flags}")).exits(0).json();
    assert_eq!(plan["what_if"], json!(format!("{flags} --max-moves 0").split(' ').collect::<Vec<_>>()));
    let check = "check cluster.yaml --plan plan.json";
    for command in [format!("{check} --format json"), format!("{check} --format json {flags}")] {
        assert_eq!(folder.run(&command).exits(0).json()["stale"], false);
    }
    folder.run(&format!("{check} --fail b")).exits(1);
    folder.run("plan cluster.yaml plan.json").refuses_for(&[
        "plan.json",
        "on new-1, which only a what-if had added",
        "--add-hosts 1,like=a",
    ]);
    folder.run(&format!("check cluster.yaml plan.json {flags}")).exits(0);
    folder.write("cluster.yaml", &LOPSIDED.replace("cpu: 4", "cpu: 5"));
    folder.run(check).exits(0).says("Stale");
}
