//! `serve`, and the operator's commands.

use std::net::TcpListener;
use std::process::Command;

use crate::live::{Live, ORDERS};
use crate::support::{Folder, LOPSIDED, Run};

#[test]
fn an_operator_applies_drains_and_removes() {
    let live = Live::with_hosts(3);
    live.run("apply cluster.yaml --dry-run").exits(0).says("nothing is stored").says("8 adds");
    live.run("route orders").refuses_for(&["no workload `orders`"]);
    live.run("apply cluster.yaml --wait").exits(0).says("orders").says("✓ Converged");
    live.run("status").exits(0).says("✓ Converged").says("a3");
    live.run("route orders").exits(0).says("4 partitions served").says("a1 a1:9");
    assert!(live.run("route orders 3 --format json").exits(0).json()["routes"][0]["leader"].is_string());
    live.run("route orders 4").refuses_for(&["no partition `4`"]);

    assert_eq!(live.run("drain a1 --wait --format json").exits(0).json()["progress"]["converged"], true);
    assert!(!live.run("route orders").exits(0).stdout.contains("a1"));
    live.run("remove a1").exits(0);
    live.run("cordon a1").refuses_for(&["a1"]);
    live.run("events").exits(0).says("drain").says("127.0.0.1");
}

#[test]
fn a_mistake_in_an_applied_file_names_its_line_and_stores_nothing() {
    let live = Live::with_hosts(1);
    live.folder.write("more.yaml", "workloads:\n  - name: web\n    tenant: nobody\n");
    live.run("apply cluster.yaml more.yaml").refuses_for(&["more.yaml:3", "nobody"]);
    assert!(!live.run("snapshot").exits(0).stdout.contains("orders"));
}

#[test]
fn deleting_data_needs_a_flag() {
    let live = Live::with_hosts(2);
    live.run("apply cluster.yaml --wait").exits(0);
    live.folder.write("fewer.yaml", "workloads: [{name: orders, partitions: 2}]");
    live.run("apply fewer.yaml").refuses_for(&["--allow-delete"]);
    live.run("apply fewer.yaml --allow-delete --wait").exits(0);
    live.run("route orders").exits(0).says("2 partitions served");
    live.folder.write("none.yaml", "workloads: [{name: orders, replicas: 0}]");
    live.run("apply none.yaml --allow-delete --wait").exits(0);
    assert!(!live.run("status").exits(0).stdout.contains("orders"));
}

#[test]
fn waiting_for_a_partial_plan_says_why_and_exits_1() {
    Live::with_hosts(1).run("apply cluster.yaml --wait").exits(1).says("Partial").says("orders/0");
}

#[test]
fn waiting_tells_of_a_pause_and_outlasts_the_manager() {
    let mut live = Live::with_hosts(3);
    live.run("apply cluster.yaml --wait").exits(0);
    live.run("pause").exits(0);
    live.run("drain a1 --wait --timeout 100ms").exits(1).says("Not converged");

    let (mut drain, events) = (live.spawn("drain a1 --wait"), live.spawn("events --follow"));
    drain.says("paused");
    events.says("pause");
    live.manager.kill();
    drain.says("Still trying");
    live.start_manager_again();
    live.run("resume").exits(0);
    assert_eq!(drain.exit_status(), Some(0));
    events.says("resume");
}

#[test]
fn a_snapshot_is_a_cluster_file_and_restores_into_an_empty_store() {
    let live = Live::with_hosts(2);
    live.run("apply cluster.yaml --wait").exits(0);
    live.run("snapshot -o backup.yaml").exits(0);
    live.folder.run("check backup.yaml").exits(0);
    live.run("restore backup.yaml").refuses_for(&["empty"]);

    let other = Live::with_hosts(0);
    other.folder.write("backup.yaml", &live.folder.read("backup.yaml"));
    other.run("restore backup.yaml").exits(0);
    other.run("status").exits(1).says("paused").says("waits a lease for its hosts");
    let hosts = |live: &Live| live.run("usage --format json").exits(0).json()["usage"].take();
    assert_eq!(hosts(&other), hosts(&live));
}

#[test]
fn file_commands_read_a_managers_cluster_beneath_their_files() {
    let live = Live::with_hosts(2);
    live.run("apply cluster.yaml --wait").exits(0);
    live.run("check").exits(0);
    live.folder.write("more.yaml", "workloads: [{name: orders, replicas: 3}]");
    live.run("plan more.yaml").exits(1).says(&format!("trimtab explain more.yaml --server {}", live.address));
    live.run("plan more.yaml -o more.yaml").refuses_for(&["overwrite"]);

    live.folder.write("other.yaml", LOPSIDED);
    let with_variable = |arguments| {
        Run::finish(live.folder.command(arguments).env("TRIMTAB_SERVER", &live.address).spawn().unwrap(), "")
    };
    with_variable("usage --by workload").exits(0).says("orders");
    assert!(!with_variable("usage other.yaml --by workload").exits(0).stdout.contains("orders"));
    live.folder.run("usage").refuses_for(&["FILE", "--server"]);
}

#[test]
fn managers_are_tried_in_turn_and_all_are_named_if_none_answers() {
    let (live, mut dead) = (Live::with_hosts(0), Live::with_hosts(0));
    dead.manager.kill();
    live.folder.run(&format!("status --server {},{}", dead.address, live.address)).exits(0);
    dead.run("status").refuses_for(&[&dead.address, "refused", "trimtab serve"]);
}

#[test]
fn serve_refuses_what_it_cannot_do_safely() {
    let live = Live::with_hosts(0);
    live.folder.run("serve --listen 127.0.0.1:0 --data state").refuses_for(&["state", "in use"]);

    let (folder, taken) = (Folder::with_cluster(ORDERS), TcpListener::bind("127.0.0.1:0").unwrap());
    folder.run("serve --listen 0.0.0.0:0").refuses_for(&["loopback", "--insecure"]);
    folder.run(&format!("serve --listen {}", taken.local_addr().unwrap())).refuses_for(&["can't listen"]);
    folder.run("serve --listen 127.0.0.1:0 --lease 0s").refuses_for(&["shortest lease"]);
    assert_eq!(folder.file_count(), 1);
}

#[cfg(unix)]
#[test]
fn sigterm_stops_the_manager_though_agents_and_followers_are_connected() {
    let mut live = Live::with_hosts(1);
    let follower = live.spawn("events --follow");
    follower.says("joined");
    assert!(Command::new("kill").arg(live.manager.child.id().to_string()).status().unwrap().success());
    assert_eq!(live.manager.exit_status(), Some(0));
}
