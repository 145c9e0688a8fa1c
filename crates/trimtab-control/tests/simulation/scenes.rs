//! Single stories, each on a calm cluster.

use std::collections::BTreeMap;

use trimtab_control::Key;
use trimtab_control::manager::{Command, Purpose, Refusal, Request};
use trimtab_control::wire::Verb;
use trimtab_status::StepStatus;

use crate::faults::APPLY;
use crate::world::{Setting, World};

pub const KV: &str = "workloads: [{name: kv, partitions: 4, replicas: 2, leader: true, resources: {disk: 10}}]";

pub const DELETE: Purpose = Purpose::Apply { allow_delete: true, allow_repartition: false };

pub fn settled(setting: Setting, file: &str) -> World {
    let mut world = World::new(setting);
    world.submit(file, APPLY).unwrap().unwrap();
    world.settle();
    world
}

pub fn troubles(world: &World) -> String {
    world.status().troubles.iter().map(|trouble| format!("{}: {}\n", trouble.kind, trouble.message)).collect()
}

pub fn holder(world: &World, key: &Key) -> usize {
    world.nodes.iter().position(|node| node.copies.contains_key(key)).unwrap()
}

#[test]
fn a_leader_hears_of_its_successor_and_hands_over_before_it_is_dropped() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, leader: true}]");
    let old = holder(&world, &Key::new("kv", "0"));
    let verbs = world.verbs_during(|world| world.intend(old, "draining"));
    assert_eq!(verbs, [Verb::Peers, Verb::Add, Verb::Follow, Verb::Lead, Verb::Peers, Verb::Drop]);
}

#[test]
fn a_partition_that_has_lost_every_copy_is_not_made_anew_until_it_is_deleted() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, leader: true}]");
    let node = holder(&world, &Key::new("kv", "0"));
    let verbs = world.verbs_during(|world| {
        world.wipe(node);
        world.run_for(1.5);
        world.start_agent(node);
        world.run_for(0.5);
    });
    assert_eq!(verbs, []);
    assert!(world.status().progress.partial && troubles(&world).contains("lost: kv/0 waits for h"));

    let delete = "workloads: [{name: kv, replicas: 0}]";
    assert!(world.submit(delete, APPLY).unwrap().unwrap_err().to_string().contains("--allow-delete"));
    world.submit(delete, DELETE).unwrap().unwrap();
    world.ledger = Default::default();
    let verbs = world.verbs_during(|world| _ = world.submit("workloads: [{name: kv, replicas: 1}]", APPLY));
    assert_eq!(verbs, [Verb::Add, Verb::Lead]);
    assert_eq!(world.routes.get(&Key::new("kv", "0")).unwrap().epoch, 2);
}

#[test]
fn a_replica_whose_add_keeps_failing_goes_elsewhere() {
    let mut world = World::new(Setting::plain());
    world.nodes[0].broken_verbs = vec![Verb::Add];
    world.submit(KV, APPLY).unwrap().unwrap();
    world.run_for(2.5);
    assert_eq!(
        (world.nodes[0].copies.values().filter(|copy| copy.is_ready).count(), world.status().workloads[0].live),
        (0, 8)
    );
    assert!(world.manager().unwrap().events().any(|event| event.message.contains("3 times: out of cheese")));
}

#[test]
fn a_slow_copy_holds_up_only_the_steps_that_need_it() {
    let file = "policy: {throttle: {per_host: 2}}\nworkloads: [{name: kv, partitions: 24, resources: {disk: 10}}]";
    let mut world = settled(Setting::plain(), file);
    world.intend(0, "draining");
    world.nodes.iter_mut().for_each(|node| node.copy_time = 1e6);
    while world.nodes.iter().all(|node| node.running.is_empty()) {
        world.run_for(0.0001);
    }
    world.nodes.iter_mut().for_each(|node| node.copy_time = 0.1);
    let slow: usize = world.nodes.iter().map(|node| node.running.len()).sum();
    world.run_for(3.0);
    assert_eq!((slow, world.nodes[0].copies.len()), (1, 1));
}

#[test]
fn uncordoning_ends_the_copies_of_a_drain() {
    let mut world = settled(Setting::plain(), KV);
    world.nodes.iter_mut().for_each(|node| node.copy_time = 1e6);
    let before = world.routes.since(None).routes;
    let verbs = world.verbs_during(|world| {
        world.intend(0, "draining");
        world.run_for(1.0);
        world.nodes.iter_mut().for_each(|node| node.copy_time = 0.1);
        world.intend(0, "active");
    });
    assert!(verbs.contains(&Verb::Add) && verbs.contains(&Verb::Drop));
    assert_eq!(world.nodes[0].copies.len(), 2);
    assert_eq!(world.routes.since(None).routes.len(), before.len());
}

#[test]
fn leaders_fail_over_beyond_capacity_and_nothing_moves_for_it() {
    let file = "workloads: [{name: kv, partitions: 4, replicas: 2, leader: true, resources: {disk: 10}, leader_resources: {disk: 30}}]";
    let mut world = settled(Setting { capacity: 70, ..Setting::plain() }, file);
    let verbs = world.verbs_during(|world| {
        world.nodes[0].mute_until = world.now + 3 * world.lease();
        world.run_for(2.5);
        assert!(world.routes.of("kv").all(|route| route.leader.as_ref().is_some_and(|leader| leader != "h0")));
        world.run_for(1.0);
    });
    assert!(!verbs.contains(&Verb::Add), "{verbs:?}");
    assert!(world.status().hosts.iter().all(|host| host.leaders == 1));
}

#[test]
fn a_stopping_agent_hands_its_leaders_over_at_once() {
    let mut world = settled(Setting::plain(), KV);
    world.stop_agent(0);
    world.run_for(0.1);
    assert!(world.nodes[0].agent.is_none());
    assert!(world.routes.of("kv").all(|route| route.leader.as_ref().is_some_and(|leader| leader != "h0")));
}

#[test]
fn measured_use_takes_the_place_of_the_declared() {
    let mut world = settled(Setting::plain(), "workloads: [{name: files, partitions: 16, resources: {disk: 10}}]");
    let large: Vec<_> = world.nodes[0].copies.keys().cloned().collect();
    let verbs = world.verbs_during(|world| {
        let node = &mut world.nodes[0];
        for key in &large {
            node.agent.as_mut().unwrap().measured(
                key,
                &BTreeMap::from([("disk".into(), 40.0)]),
                node.clock.read(world.now),
            );
        }
        world.flush_node(0);
        world.run_for(2.5);
    });
    assert!(verbs.contains(&Verb::Add) && !verbs.contains(&Verb::Resize), "{verbs:?}");
    assert!(large.iter().any(|key| !world.nodes[0].copies.contains_key(key)));

    let verbs =
        world.verbs_during(|world| _ = world.submit("workloads: [{name: files, resources: {disk: 11}}]", APPLY));
    assert!(world.nodes.iter().flat_map(|node| node.copies.values()).all(|copy| copy.disk == 11), "{verbs:?}");
}

#[test]
fn a_replica_rests_between_moves_for_balance() {
    let mut setting = Setting::plain();
    setting.config.rest = 50 * setting.config.lease;
    let mut world = World::new(setting);
    (1..4).for_each(|node| world.intend(node, "cordoned"));
    world.submit("workloads: [{name: files, partitions: 12, resources: {disk: 10}}]", APPLY).unwrap().unwrap();
    world.settle();
    world.verbs_during(|world| world.intend(1, "active"));
    world.intend(2, "active");
    world.run_for(10.0);
    assert_eq!(world.nodes.iter().map(|node| node.copies.len()).collect::<Vec<_>>(), [4, 6, 2, 0]);
    world.run_for(45.0);
    assert_eq!(world.nodes.iter().map(|node| node.copies.len()).collect::<Vec<_>>(), [4, 4, 4, 0]);
}

#[test]
fn an_assignment_adopts_replicas_without_making_them() {
    let mut world = World::new(Setting::plain());
    let key = Key::new("kv", "0");
    [1, 2].into_iter().for_each(|node| world.nodes[node].copies.entry(key.clone()).or_default().is_ready = true);
    let file = "workloads: [{name: kv, replicas: 2, leader: true}]\nassignment: {kv: {0: [h2, h1]}}";
    assert_eq!(world.verbs_during(|world| _ = world.submit(file, APPLY)), [Verb::Lead]);
    assert_eq!(world.routes.get(&key).unwrap().leader.as_deref(), Some("h2"));
}

#[test]
fn a_host_with_a_last_copy_is_not_removed_and_a_drained_one_is() {
    let mut world = settled(Setting::plain(), "workloads: [{name: files, partitions: 4}]");
    let remove = || Command::Remove { selector: "h0".into(), allow_delete: false };
    assert!(world.command(remove()).unwrap().unwrap_err().to_string().contains("has the last copy of files/"));
    world.verbs_during(|world| world.intend(0, "draining"));
    world.command(remove()).unwrap().unwrap();
    world.run_for(0.5);
    assert!(world.nodes[0].agent.is_none() && world.status().hosts.len() == 3);
}

#[test]
fn invalid_files_name_their_line_and_store_nothing() {
    let mut world = settled(Setting::plain(), KV);
    let stored = world.store.entries.clone();
    for (file, cause) in [
        ("workloads:\n  - {name: new}\n  - {name: kv, resources: {dsik: 1}}", "cluster.yaml:3"),
        ("workloads: [{name: kv, spread: [{by: rack}]}]", "has no label `rack`"),
        ("workloads: [{name: kv, partitions: 2}]", "delete the data of kv/2 and 1 more partition"),
        ("workloads: [{name: kv, stateless: true}]", "--allow-delete"),
        ("workloads: [{name: new, partitions: 1000000000000}]", "a manager takes"),
        ("workloads: [{name: new}]\nassignment: {new: {0: [nowhere]}}", "nowhere"),
    ] {
        let refusal = world.submit(file, APPLY).unwrap().unwrap_err();
        assert!(matches!(&refusal, Refusal::Invalid(message) if message.contains(cause)), "{file}: {refusal}");
    }
    assert!(matches!(world.submit(KV, Purpose::Restore).unwrap(), Err(Refusal::Conflict(_))));
    assert_eq!(world.store.entries, stored);
}

#[test]
fn a_request_that_is_repeated_takes_effect_once() {
    let mut world = settled(Setting::plain(), KV);
    let pause = |world: &mut World| {
        let (request, now) = (Request::new("ops", Some("7".into()), Command::Pause), world.time_at(0));
        world.seats[0].manager.as_mut().unwrap().command(request, now).unwrap()
    };
    let first = pause(&mut world);
    world.command(Command::Resume);
    world.seats[0].manager = None;
    world.run_for(0.2);
    assert_eq!(pause(&mut world), first);
    assert!(!world.status().progress.paused);
}

#[test]
fn a_host_without_a_label_that_a_rule_needs_takes_no_replica() {
    let mut world = World::new(Setting::plain());
    let racks = "hosts: [{name: h0, labels: {rack: a}}, {name: h1, labels: {rack: b}}, {name: h2, labels: {rack: c}}]";
    world.intend(3, "cordoned");
    world.submit(&format!("{racks}\npolicy: {{spread: [{{by: rack}}]}}\n{KV}"), APPLY).unwrap().unwrap();
    world.verbs_during(|world| world.intend(3, "active"));
    assert!(world.nodes[3].copies.is_empty() && troubles(&world).contains("`h3` has no label `rack`"));
    assert_eq!(world.status().workloads[0].live, 8);
}

#[test]
fn the_drain_of_an_offline_host_is_partial() {
    let mut world = settled(Setting::plain(), KV);
    world.stop_agent(0);
    world.run_for(0.2);
    world.verbs_during(|world| world.intend(0, "draining"));
    assert!(world.status().progress.partial && troubles(&world).contains("h0 is offline, so its drain waits"));
}

#[test]
fn a_partition_on_a_host_that_is_down_can_be_deleted_and_declared_again() {
    let mut world = settled(Setting::plain(), "workloads: [{name: files}]");
    let node = holder(&world, &Key::new("files", "0"));
    world.nodes[node].agent = None;
    world.run_for(6.0);
    world.verbs_during(|world| _ = world.submit("workloads: [{name: files, replicas: 0}]", DELETE));
    world.ledger = Default::default();
    assert_eq!(
        world.verbs_during(|world| _ = world.submit("workloads: [{name: files, replicas: 1}]", APPLY)),
        [Verb::Add]
    );
}

#[test]
fn a_snapshot_taken_while_partitions_are_deleted_is_restored() {
    let mut world = settled(Setting::plain(), KV);
    world.command(Command::Pause);
    world.submit("workloads: [{name: kv, partitions: 2}]", DELETE).unwrap().unwrap();
    ["2", "3"].into_iter().for_each(|partition| world.ledger.give_up(&Key::new("kv", partition)));
    world.restore(&world.snapshot().unwrap());
    world.run_for(1.5);
    world.verbs_during(|world| _ = world.command(Command::Resume));
    assert_eq!((world.routes.of("kv").count(), world.status().progress.replicas), (2, 4));
}

#[test]
fn room_that_a_deleted_partition_frees_is_used_whenever_its_drop_ends() {
    for delay in 0..12 {
        let mut world = settled(
            Setting { capacity: 10, seed: delay, ..Setting::plain() },
            "workloads: [{name: old, partitions: 4, resources: {disk: 10}}]",
        );
        (0..4).for_each(|partition| world.ledger.give_up(&Key::new("old", &partition.to_string())));
        world.nodes.iter_mut().for_each(|node| node.broken_verbs = vec![Verb::Drop]);
        world.submit("workloads: [{name: old, partitions: 1}]", DELETE).unwrap().unwrap();
        world.run_for(0.3 + delay as f64 / 40.0);
        world.nodes.iter_mut().for_each(|node| node.broken_verbs.clear());
        world.verbs_during(|world| {
            _ = world.submit("workloads: [{name: new, partitions: 3, resources: {disk: 10}}]", APPLY)
        });
        assert_eq!(world.status().workloads[0].live, 3);
    }
}

#[test]
fn after_a_restore_a_replica_that_led_since_the_snapshot_is_awaited() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, replicas: 2, leader: true}]");
    let (key, snapshot) = (Key::new("kv", "0"), world.snapshot().unwrap());
    let leader =
        |world: &World| world.routes.get(&key).unwrap().leader.as_ref().map(|name| name[1..].parse::<usize>().unwrap());
    let first = leader(&world).unwrap();
    world.stop_agent(first);
    world.run_for(2.0);
    let second = leader(&world).unwrap();
    world.nodes[second].mute_until = world.now + 5 * world.lease();
    world.seats[0].manager = None;
    world.store.entries.clear();
    world.start_agent(first);
    world.restore(&snapshot);
    world.run_for(1.2);
    assert_eq!(leader(&world), None);
    world.run_for(1.5);
    world.run_for(3.0);
    assert_eq!(leader(&world), Some(second));
}

#[test]
fn a_drop_that_keeps_failing_holds_no_place_in_the_throttle() {
    let mut world = settled(Setting::plain(), &format!("policy: {{throttle: {{per_wave: 1}}}}\n{KV}"));
    (1..3).for_each(|node| world.nodes[node].broken_verbs = vec![Verb::Add, Verb::Drop]);
    world.submit("workloads: [{name: kv, replicas: 3}]", APPLY).unwrap().unwrap();
    world.run_for(20.0);
    let is_stuck = |step: &&StepStatus| step.detail.contains("throttle");
    assert!(troubles(&world).contains("fails to `drop`"));
    assert_eq!(world.status().steps.iter().find(is_stuck), None);
}

#[test]
fn a_host_whose_every_verb_fails_keeps_nothing_from_converging() {
    let mut world = World::new(Setting::plain());
    world.nodes[0].broken_verbs = Verb::ALL.to_vec();
    world.submit(KV, APPLY).unwrap().unwrap();
    world.run_for(60.0);
    let status = world.status();
    assert!(status.progress.converged && !status.progress.partial && status.workloads[0].live == 8, "{status:#?}");
    assert!(troubles(&world).contains("fails to `drop` on h0"));
    world.command(Command::Remove { selector: "h0".into(), allow_delete: false }).unwrap().unwrap();
}

#[test]
fn a_dry_run_counts_on_no_host_that_has_yet_to_join() {
    let world = settled(Setting::plain(), KV);
    let file = trimtab_format::Source::new("more.yaml", "hosts: [{name: new, capacity: {disk: 1000}}]").unwrap();
    let review = world.manager().unwrap().state_copy(world.time_at(0)).review(&[file], APPLY).unwrap();
    assert_eq!((review.changes(), review.preview().unwrap().waves.len()), (&["added host new".to_owned()][..], 0));
}
