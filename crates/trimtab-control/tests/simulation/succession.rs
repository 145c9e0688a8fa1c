//! A new store meets the replicas of an earlier one, with no snapshot or with too old a one.

use trimtab_control::Key;
use trimtab_control::manager::{Command, Purpose};
use trimtab_control::wire::Verb;

use crate::faults::APPLY;
use crate::losses::leader;
use crate::scenes::{holder, settled, troubles};
use crate::slips::Entries;
use crate::world::Setting;

const FILES: &str = "workloads: [{name: kv, partitions: 4, leader: true, resources: {disk: 10}}]";

#[test]
fn applying_a_snapshot_in_place_of_restoring_it_does_not_promote_a_stale_copy() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, replicas: 2, leader: true}]");
    let (snapshot, first) = (world.snapshot().unwrap(), leader(&world).unwrap());
    world.stop_agent(first);
    world.run_for(2.0);
    let second = leader(&world).unwrap();
    world.stop_agent(second);
    world.run_for(1.5);
    world.replace_store(Entries::new());
    world.start_agent(first);
    world.run_for(1.5);
    world.submit(&snapshot, APPLY).unwrap().unwrap();
    world.run_for(4.0);
    assert_eq!(leader(&world), None);
    assert!(troubles(&world).contains(&format!("waits for h{second}")), "{}", troubles(&world));

    world.start_agent(second);
    world.settle();
    world.assert_all_is_placed();
}

#[test]
fn an_empty_store_does_not_make_anew_a_partition_whose_host_is_away() {
    for purpose in [APPLY, Purpose::Restore] {
        let mut world = settled(Setting::plain(), FILES);
        let away = holder(&world, &Key::new("kv", "0"));
        world.stop_agent(away);
        world.run_for(1.5);
        world.replace_store(Entries::new());
        world.run_for(1.5);
        let verbs = world.calls.len();
        world.submit(FILES, purpose).unwrap().unwrap();
        world.command(Command::Resume).unwrap().unwrap();
        world.run_for(4.0);
        assert!(world.calls[verbs..].iter().all(|(_, key, verb)| *verb != Verb::Add || key.partition() != "0"));
        assert_eq!(world.status().workloads[0].health.lost, 1, "{}", troubles(&world));

        world.start_agent(away);
        world.settle();
        world.assert_all_is_placed();
    }
}

#[test]
fn an_agent_is_refused_if_its_copy_would_be_overwritten_by_a_partition_that_was_made_anew() {
    let file = "workloads: [{name: kv}]";
    let (mut world, key) = (settled(Setting::plain(), file), Key::new("kv", "0"));
    let away = holder(&world, &key);
    world.stop_agent(away);
    world.run_for(1.5);
    world.replace_store(Entries::new());
    world.ledger.give_up(&key);
    world.submit(file, APPLY).unwrap().unwrap();
    world.run_for(4.0);
    world.start_agent(away);
    world.run_for(4.0);
    let mut events = world.manager().unwrap().events();
    assert!(events.any(|event| event.kind == "refused" && event.message.contains("kv/0 from another store")));
    assert!(world.nodes[away].copies.contains_key(&key));
}

#[test]
fn a_snapshot_from_before_a_workload_gained_partitions_serves_nothing_until_they_are_declared() {
    let mut world = settled(Setting::plain(), FILES);
    let (snapshot, grown) = (world.snapshot().unwrap(), "workloads: [{name: kv, partitions: 6}]");
    world.submit(grown, Purpose::Apply { allow_delete: false, allow_repartition: true }).unwrap().unwrap();
    world.settle();
    world.restore(&snapshot);
    world.command(Command::Resume).unwrap().unwrap();
    world.run_for(4.0);
    assert_eq!(world.status().progress.unavailable, 4);
    assert!(troubles(&world).contains("agents hold more partitions of kv"), "{}", troubles(&world));

    world.submit(grown, APPLY).unwrap().unwrap();
    world.run_for(1.5);
    world.settle();
    world.assert_all_is_placed();
}
