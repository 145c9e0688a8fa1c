//! The example store keeps every write that it has acknowledged, whatever happens to the cluster.

use std::fs;
use std::net::TcpListener;

use axum::http::Method;
use rustix::process::Signal;

use crate::harness::writers::{PARTITIONS, Writers};
use crate::harness::{Cluster, LONG_LEASE, SHORT_LEASE, free_ports, wait_for, wait_until};

const WORKLOAD: &str = include_str!("../../../crates/trimtab-kv/kv.yaml");

pub fn store_on(nodes: &[&str]) -> (Cluster, Writers) {
    let mut cluster = Cluster::new(SHORT_LEASE);
    cluster.add_nodes(nodes);
    let writers = Writers::start(&cluster);
    cluster.apply(WORKLOAD);
    writers.assert_nothing_is_lost(&cluster);
    (cluster, writers)
}

fn logs_on(cluster: &Cluster, nodes: &[&str]) -> usize {
    nodes.iter().map(|node| fs::read_dir(cluster.path(node).join("logs")).unwrap().count()).sum()
}

/// The manager loses its store, and is given `backup.yaml`.
pub fn restore(cluster: &mut Cluster) {
    let highest_epoch = cluster.routes().iter().map(|route| route.epoch).max().unwrap();
    cluster.process("manager").kill();
    fs::remove_dir_all(cluster.path("manager")).unwrap();
    cluster.process("manager").restart();
    assert_eq!(cluster.routes(), []);
    cluster.run("trimtab restore backup.yaml");
    wait_until("new leaders, while moves are paused", || {
        let routes = cluster.routes();
        routes.iter().filter(|route| route.leader.is_some() && route.epoch > highest_epoch).count() == PARTITIONS
    });
    cluster.run("trimtab resume --wait");
}

#[test]
fn no_acknowledged_write_is_lost_in_the_life_of_a_cluster() {
    let (mut cluster, writers) = store_on(&["n1", "n2", "n3"]);

    println!("It grows.");
    cluster.add_nodes(&["n4", "n5", "n6"]);
    wait_until("an even share for each", || ["n4", "n5", "n6"].iter().all(|node| cluster.routes_on(node).len() == 4));
    writers.assert_nothing_is_lost(&cluster);

    println!("A node is drained.");
    cluster.run("trimtab drain n1 --wait");
    assert_eq!(logs_on(&cluster, &["n1"]), 0);
    writers.assert_nothing_is_lost(&cluster);

    println!("A node is killed, and is back at once.");
    cluster.process("n2").restart();
    writers.assert_nothing_is_lost(&cluster);

    println!("It is killed again, and misses writes before it is back.");
    cluster.process("n2").kill();
    cluster.await_state("n2", "offline");
    writers.await_progress();
    cluster.process("n2").restart();
    writers.assert_nothing_is_lost(&cluster);

    println!("A node is killed for good.");
    cluster.process("n3").kill();
    cluster.await_state("n3", "offline");
    cluster.run("trimtab down n3 --wait");
    writers.assert_nothing_is_lost(&cluster);

    println!("The manager is killed in the middle of a drain, which can't end while its node is frozen.");
    cluster.process("n4").freeze();
    cluster.run("trimtab drain n4");
    wait_until("a copy to begin", || logs_on(&cluster, &["n2", "n4", "n5", "n6"]) > 3 * PARTITIONS);
    cluster.process("manager").kill();
    assert_ne!(logs_on(&cluster, &["n4"]), 0);
    cluster.process("n4").thaw();
    cluster.process("manager").restart();
    wait_until("the drain to end", || logs_on(&cluster, &["n4"]) == 0);
    writers.assert_nothing_is_lost(&cluster);

    println!("A snapshot is restored into an empty store.");
    cluster.run("trimtab snapshot -o backup.yaml");
    restore(&mut cluster);
    writers.finish(&cluster);
}

#[test]
fn a_snapshot_from_before_a_drain_loses_no_write() {
    let (mut cluster, writers) = store_on(&["n1", "n2", "n3", "n4"]);
    cluster.run("trimtab snapshot -o backup.yaml");
    cluster.run("trimtab drain n1 --wait");
    restore(&mut cluster);
    writers.finish(&cluster);
}

#[test]
fn a_frozen_leader_is_fenced_off_and_then_catches_up() {
    let (mut cluster, writers) = store_on(&["n1", "n2", "n3"]);
    let old = wait_for("a partition that n1 leads", || {
        cluster.routes().into_iter().find(|route| route.leader.as_deref() == Some("n1"))
    });
    cluster.process("n1").freeze();
    cluster.await_leaders_off("n1");
    writers.await_progress();

    // What it would send on waking, had it frozen just after a look at its lease.
    let late = format!(r#"{{"epoch": {}, "entries": []}}"#, old.epoch);
    for peer in old.replicas[1..].iter().filter_map(|replica| replica.endpoint.as_ref()) {
        let url = format!("http://{peer}/replicas/{}", old.key.partition());
        let (status, reply) = cluster.ask(Method::POST, &url, &late).unwrap();
        assert!(status == 503 && reply.starts_with(&format!("epoch {} is over", old.epoch)), "{status} {reply}");
    }
    cluster.process("n1").thaw();
    writers.finish(&cluster);
}

#[test]
fn measured_use_takes_the_place_of_the_declared() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_nodes(&["n1"]);
    cluster.apply("workloads: [{name: kv, leader: true, resources: {disk: 500Mi}}]");
    cluster.write("more.yaml", "workloads: [{name: more, resources: {disk: 800Mi}}]");
    wait_until("the room that kv doesn't use to be free", || {
        cluster.try_run("trimtab apply more.yaml --dry-run").0 == Some(0)
    });
}

#[test]
fn the_demo_serves_its_commands_and_cleans_up() {
    let (mut cluster, address) = (Cluster::empty(), free_ports(5));
    cluster.servers.push(address.to_string());
    let line = format!("trimtab-kv demo --port {}", address.port());
    let demo = cluster.start("demo", &line);
    demo.stop_with(Signal::TERM);
    wait_until("the demo to start", || demo.log().contains("Ctrl-C"));
    assert!(cluster.run_expecting(1, &line).contains("try another --port"));

    cluster.run("trimtab-kv put a/b?é teal");
    assert_eq!(cluster.run("trimtab-kv get a/b?é"), "teal\n");
    assert!(cluster.run_expecting(1, "trimtab-kv get other").contains("there is no key \"other\""));
    assert!(cluster.run_expecting(1, &format!("trimtab-kv put big {}", "x".repeat(70_000))).contains("413"));

    cluster.process("demo").signal(Signal::INT);
    assert!(cluster.process("demo").wait().success());
    let mut files = fs::read_dir(cluster.path(".")).unwrap();
    assert!(files.all(|file| file.unwrap().path().is_file()), "its folder is left");
    for port in address.port()..address.port() + 5 {
        TcpListener::bind((address.ip(), port)).expect("one of its processes is left");
    }
}
