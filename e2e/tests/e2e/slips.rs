//! An operator's slip loses no acknowledged write.

use std::fs;

use crate::harness::{Cluster, SHORT_LEASE, copy_folder, wait_until};
use crate::store::{restore, store_on};

const NODES: [&str; 3] = ["n1", "n2", "n3"];

#[test]
fn the_last_replica_in_sync_is_waited_for_while_its_node_runs_on_another_directory() {
    let (mut cluster, writers) = store_on(&NODES);
    for node in ["n2", "n3"] {
        cluster.process(node).kill();
        cluster.await_state(node, "offline");
    }
    writers.await_progress();
    cluster.process("n1").kill();
    cluster.await_state("n1", "offline");
    fs::rename(cluster.path("n1"), cluster.path("n1-right")).unwrap();
    NODES.iter().for_each(|node| cluster.process(node).restart());

    let status = cluster.await_output(1, "trimtab status", "to go on from its copy on");
    assert!(status.starts_with("✗ Unavailable: 8 partitions of kv are not served."), "{status}");
    assert!(status.contains("waits for n1") && status.contains("--state") && status.contains("accept-loss kv 0"));
    cluster.converge();
    assert!(cluster.routes().iter().all(|route| route.leader.is_none()));

    cluster.process("n1").kill();
    cluster.await_state("n1", "offline");
    fs::remove_dir_all(cluster.path("n1")).unwrap();
    fs::rename(cluster.path("n1-right"), cluster.path("n1")).unwrap();
    cluster.process("n1").restart();
    writers.finish(&cluster);
}

#[test]
fn a_restore_goes_by_who_was_in_sync_and_not_by_the_snapshot() {
    let (mut cluster, writers) = store_on(&NODES);
    cluster.run("trimtab snapshot -o backup.yaml");
    cluster.add_nodes(&["n4"]);
    cluster.run("trimtab drain n3 --wait");
    for node in ["n1", "n2"] {
        cluster.process(node).kill();
        cluster.await_state(node, "offline");
    }
    writers.await_progress();

    // Only n4 has every write, and the snapshot doesn't know it.
    ["manager", "n4"].iter().for_each(|name| cluster.process(name).kill());
    fs::remove_dir_all(cluster.path("manager")).unwrap();
    ["manager", "n1", "n2"].iter().for_each(|name| cluster.process(name).restart());
    cluster.run("trimtab restore backup.yaml");
    cluster.run("trimtab resume");
    cluster.await_output(1, "trimtab status", "waits for n4, which may have its latest writes");
    assert!(cluster.routes().iter().all(|route| route.replicas.is_empty()));

    cluster.process("n4").restart();
    writers.finish(&cluster);
}

#[test]
fn a_manager_on_an_old_copy_of_its_store_grants_nothing_and_says_how_to_recover() {
    let (mut cluster, writers) = store_on(&NODES);
    cluster.process("manager").kill();
    copy_folder(&cluster.path("manager"), &cluster.path("copy"));
    cluster.process("manager").restart();
    cluster.process("n1").kill();
    cluster.await_leaders_off("n1");
    writers.await_progress();

    cluster.process("manager").kill();
    copy_folder(&cluster.path("copy"), &cluster.path("manager"));
    ["manager", "n1"].iter().for_each(|name| cluster.process(name).restart());
    let status = cluster.await_output(1, "trimtab status", "✗ Stopped: the store is an old copy");
    assert!(status.contains("trimtab snapshot") && status.contains("trimtab restore"), "{status}");
    assert!(cluster.routes().iter().all(|route| route.leader.is_none()));
    assert!(cluster.run_expecting(2, "trimtab drain n1").contains("old copy"));
    assert!(cluster.metrics().contains("trimtab_store_outdated 1"));

    cluster.run("trimtab snapshot -o backup.yaml");
    restore(&mut cluster);
    writers.finish(&cluster);
}

#[test]
fn a_lost_partition_outlasts_a_restore_and_starts_again_only_when_its_loss_is_accepted() {
    let mut cluster = Cluster::new(SHORT_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("workloads: [{name: db, leader: true}]");
    cluster.process("a1").kill();
    cluster.await_state("a1", "offline");
    fs::remove_dir_all(cluster.path("a1")).unwrap();
    cluster.process("a1").restart();
    wait_until("the partition to be lost", || cluster.try_run("trimtab status").1.contains("lost"));
    cluster.run("trimtab snapshot -o backup.yaml");

    cluster.process("manager").kill();
    fs::remove_dir_all(cluster.path("manager")).unwrap();
    cluster.process("manager").restart();
    cluster.run("trimtab restore backup.yaml");
    cluster.run_expecting(1, "trimtab resume --wait");
    assert!(cluster.run_expecting(1, "trimtab plan backup.yaml").contains("an empty one would not replace it"));
    let preview = cluster.await_output(0, "trimtab accept-loss db 0 --dry-run", "db/0 starts again empty");
    assert_eq!(cluster.adds_and_drops(), 1);

    assert!(cluster.run("trimtab accept-loss db 0 --wait").starts_with(&preview));
    wait_until("a leader", || cluster.routes()[0].leader.is_some());
    assert!(cluster.adds_and_drops() == 2 && cluster.events().contains("accept-loss"));
    assert!(cluster.run_expecting(2, "trimtab accept-loss db").contains("no loss to accept"));
}

#[test]
fn more_partitions_need_a_flag_that_the_service_moves_its_keys() {
    let mut cluster = Cluster::new(SHORT_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("workloads: [{name: db, partitions: 2}]");
    cluster.write("more.yaml", "workloads: [{name: db, partitions: 4}]");
    assert!(cluster.run_expecting(2, "trimtab apply more.yaml").contains("--allow-repartition"));
    cluster.run("trimtab apply more.yaml --allow-repartition --wait");
    assert_eq!(cluster.routes().len(), 4);
}
