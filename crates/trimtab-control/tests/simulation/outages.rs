//! The manager neither hides an outage nor makes one worse.

use std::collections::BTreeMap;

use trimtab_control::Key;
use trimtab_control::manager::{Command, Partitions};
use trimtab_control::wire::Verb;

use crate::faults::APPLY;
use crate::losses::leader;
use crate::scenes::{KV, holder, settled, troubles};
use crate::world::{Setting, World};

const EIGHT: &str = "workloads: [{name: kv, partitions: 8, replicas: 3, leader: true, resources: {disk: 10}}]";

#[test]
fn a_lead_that_always_fails_takes_down_one_partition_and_the_drain_ends_once_it_is_mended() {
    let mut world = settled(Setting::plain(), EIGHT);
    world.nodes.iter_mut().for_each(|node| node.broken_verbs = vec![Verb::Lead]);
    world.intend(0, "draining");
    for _ in 0..300 {
        world.run_for(0.1);
        assert!(world.routes.of("kv").filter(|route| route.leader.is_none()).count() <= 1);
    }
    let status = world.status();
    assert_eq!((status.progress.unavailable, status.workloads[0].health.leaderless), (1, 1));
    assert!(troubles(&world).contains("stopped: kv fails to `lead`"));

    world.verbs_during(|world| world.nodes.iter_mut().for_each(|node| node.broken_verbs.clear()));
    assert!(world.status().available && world.nodes[0].copies.is_empty());
}

#[test]
fn one_host_that_fails_to_lead_keeps_nothing_from_converging() {
    let mut world = World::new(Setting::plain());
    world.nodes[0].broken_verbs = vec![Verb::Lead];
    world.submit(EIGHT, APPLY).unwrap().unwrap();
    let is_done = |_: &u32| {
        world.run_for(0.1);
        let progress = world.status().progress;
        progress.converged && progress.is_available()
    };
    assert!((0..35).find(is_done).is_some());
}

#[test]
fn a_service_that_restarts_is_told_again_what_it_is() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, replicas: 2, leader: true}]");
    let first = leader(&world).unwrap();
    assert_eq!(world.verbs_during(|world| world.restart_service(first)), [Verb::Follow, Verb::Lead]);
    let second = (0..4).find(|&node| node != first && !world.nodes[node].copies.is_empty()).unwrap();
    assert_eq!(world.verbs_during(|world| world.restart_service(second)), [Verb::Peers, Verb::Sync]);
    world.assert_all_is_placed();
}

#[test]
fn a_copy_that_hangs_shows_its_age_and_goes_elsewhere_when_it_is_cancelled() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, leader: true}]");
    world.nodes.iter_mut().for_each(|node| node.copy_time = 1e6);
    world.intend(holder(&world, &Key::new("kv", "0")), "draining");
    world.run_for(3.0);
    world.seats[0].manager = None;
    world.run_for(2.3);
    let (step, health) = (world.status().steps.remove(0), world.manager().unwrap().health(world.time_at(0)));
    assert_eq!((step.age_seconds, health["kv"].oldest_step_seconds), (10, 10));

    world.nodes.iter_mut().for_each(|node| node.copy_time = 0.1);
    let cancel = || Command::Cancel(Partitions::of("kv", None));
    assert_eq!(world.command(cancel()).unwrap().unwrap().changes, [format!("move of kv/0 on {}", step.host)]);
    world.run_for(2.0);
    let holders = Vec::from_iter(world.nodes.iter().filter(|node| !node.copies.is_empty()).map(|node| &node.name));
    assert!(holders.len() == 1 && *holders[0] != step.host && Some(holders[0]) != step.from.as_ref());
    assert!(world.command(cancel()).unwrap().unwrap_err().to_string().contains("nothing to cancel"));
}

#[test]
fn a_leader_may_write_only_while_enough_replicas_are_in_sync() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, replicas: 3, min_in_sync: 2, leader: true}]");
    let (key, first) = (Key::new("kv", "0"), leader(&world).unwrap());
    let followers = Vec::from_iter((0..4).filter(|&node| node != first && !world.nodes[node].copies.is_empty()));
    for (&node, may_write) in followers.iter().zip([true, false]) {
        world.stop_agent(node);
        world.run_for(0.5);
        assert_eq!((world.nodes[first].copies[&key].may_write, world.status().available), (may_write, may_write));
    }
    assert!(troubles(&world).contains("read-only: kv/0 has 1 replica in sync and needs 2"));
    world.verbs_during(|world| {
        world.start_agent(followers[0]);
        world.run_for(0.5);
    });
    assert!(world.nodes[first].copies[&key].may_write && world.status().available);
}

#[test]
fn neither_a_new_workload_nor_a_handover_is_an_outage() {
    let mut world = World::new(Setting::plain());
    world.submit(EIGHT, APPLY).unwrap().unwrap();
    for step in 0..600 {
        world.run_for(0.01);
        assert!(world.status().available, "{}", troubles(&world));
        if step == 300 {
            world.intend(0, "draining");
        }
    }
}

#[test]
fn questions_see_the_use_that_plans_go_by_and_a_snapshot_what_is_declared() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, resources: {disk: 10}}]");
    let (key, node) = (Key::new("kv", "0"), holder(&world, &Key::new("kv", "0")));
    let now = world.nodes[node].clock.read(world.now);
    world.nodes[node].agent.as_mut().unwrap().measured(&key, &BTreeMap::from([("disk".into(), 40.0)]), now);
    world.run_for(0.5);
    let survey = world.manager().unwrap().state_copy(world.time_at(0));
    assert_eq!(survey.measured_cluster().workloads[0].overrides["0"].resources.get("disk"), Some(40.into()));
    assert!(survey.cluster().workloads[0].overrides.is_empty());
}

#[test]
fn an_apply_that_exceeds_a_quota_is_refused_with_the_figures() {
    let owned = KV.replace("leader: true", "leader: true, leader_resources: {disk: 5}, tenant: shop");
    let mut world = settled(Setting::plain(), &format!("tenants: [{{name: shop, quota: {{disk: 100}}}}]\n{owned}"));
    for (file, figures) in [
        ("workloads: [{name: kv, replicas: 3}]", "140 of disk, 40 over its quota of 100"),
        ("workloads: [{name: kv, overrides: {1: {resources: {disk: 11}}}}]", "102 of disk, 2 over"),
        (
            "tenants: [{name: shop, quota: {leaders: 4}}]\nworkloads: [{name: b, tenant: shop, leader: true}]",
            "5 of leaders",
        ),
    ] {
        let refusal = world.submit(file, APPLY).unwrap().unwrap_err().to_string();
        assert!(refusal.contains(figures), "{refusal}");
    }
    // A cluster that is over a quota already can still be brought nearer to it.
    world.submit("tenants: [{name: shop, quota: {disk: 10}}]", APPLY).unwrap().unwrap();
    world.submit("workloads: [{name: kv, replicas: 1}]", APPLY).unwrap().unwrap();
}
