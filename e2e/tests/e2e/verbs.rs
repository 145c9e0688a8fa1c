//! What a hook is asked to do, and in which order, while all goes well.

use crate::harness::hook::endpoint;
use crate::harness::{Cluster, LONG_LEASE};

const PAIR: &str = "workloads: [{name: db, partitions: [p], replicas: 2, leader: true, resources: {cpu: 500m}}]";

/// A new partition on two hosts. Gives its leader and its follower.
fn pair() -> (Cluster, String, String) {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1", "a2"], "");
    cluster.apply(PAIR);
    let route = cluster.routes().remove(0);
    (cluster, route.leader.unwrap(), route.replicas[1].host.clone())
}

#[test]
fn a_new_partition_is_made_from_nothing_and_then_led() {
    let (cluster, leader, follower) = pair();
    for host in [&leader, &follower] {
        let [add] = &cluster.calls_of(host, "add")[..] else { panic!("{host} must add once") };
        assert_eq!((&*add.key, &*add.resources, &*add.peers), ("db/p", "cpu=0.5", &[][..]));
    }
    let lead = cluster.await_call(&leader, "lead");
    assert!(cluster.await_call(&leader, "add").ended_before(&lead));
    assert_eq!((lead.epoch, lead.peers), (cluster.routes()[0].epoch, vec![endpoint(&follower)]));
    assert_eq!(cluster.calls().len(), 3);
}

#[test]
fn a_leader_moves_by_peers_add_follow_lead_and_drop() {
    let (mut cluster, leader, follower) = pair();
    let (epoch, earlier) = (cluster.routes()[0].epoch, cluster.calls().len());
    cluster.add_agents(&["a3"], "");
    cluster.run(&format!("trimtab drain {leader} --wait"));

    let (route, calls) = (cluster.routes().remove(0), cluster.calls().split_off(earlier));
    let heir = route.leader.unwrap();
    let first = |host: &str, verb: &str| calls.iter().find(|call| call.is(host, verb)).expect(verb);
    let (peers, add, drop) = (first(&leader, "peers"), first("a3", "add"), first(&leader, "drop"));
    let (follow, lead) = (first(&leader, "follow"), first(&heir, "lead"));
    assert_eq!(peers.peers, [endpoint(&follower), endpoint("a3")]);
    assert!(peers.ended_before(add) && add.ended_before(drop));
    assert!(follow.ended_before(lead) && lead.ended_before(drop));
    assert_eq!(add.peers, [endpoint(&leader), endpoint(&follower)]);
    assert_eq!((peers.epoch, follow.epoch, lead.epoch), (epoch, epoch, route.epoch));
    assert!(route.epoch > epoch);

    let last_told = calls.iter().rfind(|call| call.host == heir).unwrap();
    assert!(last_told.ended_before(drop) && !last_told.peers.contains(&endpoint(&leader)));
}

#[test]
fn new_resources_are_taken_in_place() {
    let (cluster, leader, follower) = pair();
    cluster.apply("workloads: [{name: db, resources: {cpu: 2}}]");
    for host in [leader, follower] {
        assert_eq!(cluster.await_call(&host, "resize").resources, "cpu=2");
    }
    assert_eq!(cluster.adds_and_drops(), 2);
}

#[test]
fn a_slow_add_holds_up_only_the_drop_that_needs_it() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("workloads: [{name: db, resources: {cpu: 1}}]");
    cluster.add_agents(&["a2"], "");
    cluster.hold("a2", "add");
    cluster.run("trimtab drain a1");
    cluster.await_call("a2", "add");

    cluster.add_agents(&["a3"], "");
    cluster.write("web.yaml", "workloads: [{name: web, leader: true, require: {host: a3}}]");
    cluster.run("trimtab apply web.yaml");
    assert_eq!(cluster.await_call("a3", "lead").key, "web/0");
    assert_eq!(cluster.calls_of("a1", "drop"), []);

    cluster.release("a2", "add");
    let drop = cluster.await_call("a1", "drop");
    assert!(cluster.await_call("a2", "add").ended_before(&drop));
}

#[test]
fn an_abandoned_add_is_killed_and_then_dropped() {
    let mut cluster = Cluster::new(LONG_LEASE);
    cluster.add_agents(&["a1"], "");
    cluster.apply("workloads: [{name: db, resources: {cpu: 1}}]");
    cluster.add_agents(&["a2"], "");
    cluster.hold("a2", "add");
    cluster.hold("a2", "drop");
    cluster.run("trimtab drain a1");
    cluster.await_call("a2", "add");

    cluster.run("trimtab uncordon a1");
    cluster.await_call("a2", "drop");
    assert!(cluster.await_call("a2", "add").was_killed());
    cluster.release("a2", "drop");
    cluster.converge();
    assert_eq!((cluster.routes_on("a1").len(), cluster.adds_and_drops()), (1, 3));
}
