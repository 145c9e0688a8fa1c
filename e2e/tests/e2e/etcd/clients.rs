//! What agents, routers and operators see of a change of manager, or of store.

use trimtab_client::{Router, Settings};

use super::managers::{AMPLE_LEASE, Manager, Managers, await_links};
use super::operator::{Sent, effects_of};
use super::promises;
use crate::harness::{Cluster, LONG_LEASE, PATIENCE, wait_until};

const DATABASE: &str = "workloads: [{name: db, partitions: 6, replicas: 2, leader: true, resources: {cpu: 1}}]";

#[test]
fn agents_and_routers_that_are_given_one_manager_learn_the_others_and_follow() {
    let mut cluster = Cluster::empty();
    let managers = Managers::start(&mut cluster, AMPLE_LEASE);
    let leader = managers.leader(&cluster);
    let standby = cluster.servers.iter().find(|address| **address != leader.address).unwrap().clone();
    cluster.add_agents(&["a1", "a2"], &format!("--server {}", leader.address));
    cluster.add_agents(&["a3"], &format!("--server {standby}"));
    let routers = [&leader.address, &standby]
        .map(|address| cluster.runtime.block_on(async { Router::new(&Settings::new([address]).unwrap(), &["db"]) }));
    cluster.apply(DATABASE);
    wait_until("the routers to know every manager", || {
        routers.iter().all(|router| router.connection().picker().weights().len() == 3)
    });

    cluster.process(leader.name).kill();
    let successor = managers.await_successor(&mut cluster, &leader);
    await_links(&cluster, &successor, 3);
    cluster.run("trimtab drain a1 --wait");
    assert_eq!(cluster.routes_on("a1"), []);
    wait_until("the routers to follow", || routers.iter().all(|router| router.routes("db") == cluster.routes()));
    promises::assert_kept(&cluster.calls(), 2);
}

#[test]
fn a_command_that_is_sent_again_across_a_takeover_takes_effect_once() {
    let mut cluster = Cluster::empty();
    let managers = Managers::start(&mut cluster, AMPLE_LEASE);
    let pause = |manager: &Manager| {
        wait_until("the pause to be acknowledged", || {
            Sent::to(&manager.address, "/v1/pause", "ticket-1").unwrap().status(PATIENCE) == Some(200)
        });
    };
    let leader = managers.leader(&cluster);
    pause(&leader);
    assert_eq!(cluster.get("/v1/progress")["paused"], true);
    cluster.run("trimtab resume");

    cluster.process(leader.name).kill();
    pause(&managers.await_successor(&mut cluster, &leader));
    assert_eq!(cluster.get("/v1/progress")["paused"], false);
    assert_eq!(effects_of(&cluster, "ticket-1"), 1);
}

#[test]
fn a_cluster_moves_from_the_embedded_store_to_etcd_while_its_agents_run() {
    let mut cluster = Cluster::new(LONG_LEASE);
    let embedded = cluster.servers[0].clone();
    cluster.add_agents(&["a1", "a2", "a3"], "");
    cluster.apply(DATABASE);
    let (routes, copies) = (cluster.routes(), cluster.adds_and_drops());

    // The new managers are filled while no agent knows them. Then one of them takes the old one's address.
    cluster.run("trimtab pause");
    cluster.run("trimtab snapshot -o move.yaml");
    cluster.process("manager").kill();
    cluster.servers.clear();
    let managers = Managers::start(&mut cluster, LONG_LEASE);
    cluster.run("trimtab restore move.yaml");
    let urls = managers.etcd.urls().join(",");
    cluster.start("heir", &format!("trimtab serve --listen {embedded} --etcd {urls}"));

    wait_until("new leaderships", || {
        cluster.routes().iter().zip(&routes).all(|(new, old)| new.leader.is_some() && new.epoch > old.epoch)
    });
    cluster.run("trimtab resume --wait");
    assert_eq!(cluster.adds_and_drops(), copies);
    cluster.run("trimtab drain a1 --wait");
    assert_eq!(cluster.routes_on("a1"), []);
    promises::assert_kept(&cluster.calls(), 2);
}
