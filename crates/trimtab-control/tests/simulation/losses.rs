//! No slip makes the manager give up data. The checks of the promises run throughout, and fail on any lost write.

use trimtab_control::Key;
use trimtab_control::manager::{Command, Partitions, Purpose, Refusal};
use trimtab_control::wire::Verb;

use crate::faults::APPLY;
use crate::scenes::{DELETE, KV, holder, settled, troubles};
use crate::world::{Setting, World};

const PAIR: &str = "workloads: [{name: kv, replicas: 2, leader: true}]";

fn key() -> Key {
    Key::new("kv", "0")
}

pub fn leader(world: &World) -> Option<usize> {
    world.routes.get(&key()).unwrap().leader.as_ref().map(|name| name[1..].parse().unwrap())
}

/// A pair whose follower is away, and has missed writes. Gives the leader and the follower.
fn with_stale_follower() -> (World, usize, usize) {
    let mut world = settled(Setting::plain(), PAIR);
    let first = leader(&world).unwrap();
    let second = (0..4).find(|&node| node != first && world.nodes[node].copies.contains_key(&key())).unwrap();
    world.stop_agent(second);
    world.run_for(1.0);
    (world, first, second)
}

/// The same, and then the leader's agent is on a new directory, and the follower is back.
fn with_mistyped_state() -> (World, usize, usize) {
    let (mut world, first, second) = with_stale_follower();
    world.lose_state(first);
    world.nodes[first].copies.values_mut().for_each(|copy| copy.leads = None);
    world.run_for(1.5);
    [first, second].into_iter().for_each(|node| world.start_agent(node));
    world.run_for(10.0);
    (world, first, second)
}

#[test]
fn a_mistyped_state_directory_makes_a_partition_wait_and_the_right_one_recovers_it() {
    let (mut world, first, second) = with_mistyped_state();
    let status = world.status();
    assert_eq!((leader(&world), status.available, status.workloads[0].health.lost), (None, false, 1));
    for words in [&format!("waits for h{first}"), "--state", "trimtab accept-loss kv 0", &format!("copy on h{second}")]
    {
        assert!(troubles(&world).contains(words), "{}", troubles(&world));
    }

    world.swap_state(first);
    world.run_for(1.5);
    world.verbs_during(|world| {
        world.start_agent(first);
        world.run_for(1.0);
    });
    assert!(world.status().available);
    world.assert_all_is_placed();
}

#[test]
fn nothing_is_put_on_a_host_that_may_be_on_the_wrong_state_directory() {
    let mut world = settled(Setting::plain(), "workloads: [{name: files, partitions: 12, resources: {disk: 10}}]");
    world.lose_state(0);
    world.run_for(1.5);
    assert_eq!(
        world.verbs_during(|world| {
            world.start_agent(0);
            world.run_for(10.0);
        }),
        []
    );
}

#[test]
fn an_accepted_loss_goes_on_from_the_copy_that_is_left() {
    let (mut world, first, second) = with_mistyped_state();
    let outcome = world.accept_loss(&key()).unwrap().unwrap();
    let said = format!("kv/0 goes on from its copy on h{second}, and gives up any write that only h{first} has");
    assert_eq!(outcome.changes, [said]);
    world.settle();
    assert!(world.status().available && world.status().workloads[0].live == 2);
    assert!(world.manager().unwrap().events().any(|event| event.kind == "accept-loss" && event.actor.is_some()));
    assert!(matches!(world.accept_loss(&key()), Some(Err(Refusal::Conflict(_)))));
}

#[test]
fn the_best_copy_is_the_one_that_was_in_sync_last() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, replicas: 3, leader: true}]");
    let hosts = world.routes.get(&key()).unwrap().replicas.iter().map(|it| it.host[1..].parse().unwrap());
    let [first, second, third]: [usize; 3] = Vec::from_iter(hosts).try_into().unwrap();
    for node in [second, third] {
        world.stop_agent(node);
        world.run_for(0.5);
    }
    world.wipe(first);
    world.run_for(1.5);
    [first, second, third].into_iter().for_each(|node| world.start_agent(node));
    world.run_for(1.0);
    assert!(world.accept_loss(&key()).unwrap().unwrap().changes[0].contains(&format!("its copy on h{third}")));
}

#[test]
fn a_host_that_has_its_data_and_not_its_state_can_be_gone_on_from() {
    let (mut world, first, _) = with_mistyped_state();
    let mut partitions = Partitions::of("kv", None);
    partitions.host = Some(format!("h{first}"));
    let confirmed = Some("another".into());
    let command = |confirmed| Command::AcceptLoss { partitions: partitions.clone(), confirmed };
    assert!(world.command(command(confirmed)).unwrap().unwrap_err().to_string().contains("has changed"));
    world.verbs_during(|world| _ = world.command(command(None)).unwrap().unwrap());
    world.assert_all_is_placed();
}

#[test]
fn a_stale_assignment_does_not_replace_a_copy_that_is_waited_for() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv}]");
    let node = holder(&world, &key());
    world.lose_state(node);
    world.run_for(1.5);
    world.verbs_during(|world| {
        world.start_agent(node);
        world.run_for(0.5);
    });
    let adopt = |node: usize| format!("assignment: {{kv: {{0: [h{node}]}}}}");
    let routine = format!("workloads: [{{name: kv}}]\n{}", adopt(node));
    for file in [routine, adopt((node + 1) % 4), "workloads: [{name: kv, shared_storage: true}]".into()] {
        assert!(world.submit(&file, APPLY).unwrap().unwrap_err().to_string().contains("--allow-delete"));
    }
    world.verbs_during(|world| _ = world.submit(&adopt(node), APPLY).unwrap().unwrap());
    world.assert_all_is_placed();
}

#[test]
fn fewer_replicas_never_drop_the_only_one_that_is_in_sync() {
    let (mut world, first, second) = with_stale_follower();
    world.nodes[first].agent = None;
    world.run_for(1.5);
    world.start_agent(second);
    world.run_for(6.0);
    world.submit("workloads: [{name: kv, replicas: 1}]", APPLY).unwrap().unwrap();
    world.run_for(3.0);
    world.verbs_during(|world| {
        world.start_agent(first);
        world.run_for(1.0);
    });
    world.assert_all_is_placed();
}

#[test]
fn agents_outrank_a_snapshot_from_before_every_replica_moved() {
    let mut world = settled(Setting::plain(), KV);
    let snapshot = world.snapshot().unwrap();
    world.verbs_during(|world| (0..2).for_each(|node| world.intend(node, "draining")));
    let before = world.routes.since(None).routes;
    let verbs = world.verbs_during(|world| {
        world.restore(&snapshot);
        world.run_for(3.0);
        world.command(Command::Resume);
    });
    assert!(!verbs.contains(&Verb::Sync) && world.status().available, "{verbs:?}");
    let after = world.routes.since(None).routes;
    assert!(before.iter().zip(after).all(|(before, after)| after.epoch > before.epoch));
    world.assert_all_is_placed();
}

#[test]
fn a_restore_waits_for_a_replica_that_the_snapshot_never_knew_even_once_it_is_down() {
    for file in [PAIR, "workloads: [{name: kv, replicas: 2}]"] {
        let mut world = settled(Setting::plain(), file);
        let snapshot = world.snapshot().unwrap();
        let (old, new): (Vec<_>, Vec<_>) = (0..4).partition(|&node| world.nodes[node].copies.contains_key(&key()));
        for &node in &old {
            world.stop_agent(node);
            world.run_for(8.0);
        }
        world.seats[0].dead_until = world.now + world.lease();
        world.seats[0].manager = None;
        new.iter().for_each(|&node| world.nodes[node].agent = None);
        old.iter().for_each(|&node| world.start_agent(node));
        world.restore(&snapshot);
        world.command(Command::Resume);
        world.ledger.is_declaring_down = true;
        for &node in &new {
            world.run_for(2.0);
            world.command(Command::Down(format!("h{node}")));
        }
        world.run_for(2.0);
        assert!(world.routes.get(&key()).unwrap().replicas.is_empty());
        assert!(troubles(&world).contains("may have its latest writes"), "{}", troubles(&world));

        world.verbs_during(|world| {
            new.iter().for_each(|&node| world.start_agent(node));
            world.run_for(1.0);
        });
        world.assert_all_is_placed();
    }
}

#[test]
fn a_lost_partition_stays_lost_through_a_restore_until_its_loss_is_accepted() {
    let mut world = settled(Setting::plain(), "workloads: [{name: kv, leader: true}]");
    let (node, early) = (holder(&world, &key()), world.snapshot().unwrap());
    world.wipe(node);
    world.run_for(1.5);
    world.verbs_during(|world| {
        world.start_agent(node);
        world.run_for(0.5);
    });
    let late = world.snapshot().unwrap();
    assert!(late.contains("lost: true"), "{late}");
    let unmarked = late.replace("lost: true", "");
    for snapshot in [early, unmarked, late] {
        let verbs = world.verbs_during(|world| {
            world.restore(&snapshot);
            world.command(Command::Resume);
            world.run_for(8.0);
        });
        assert_eq!((verbs, world.status().workloads[0].health.lost), (vec![], 1), "{snapshot}");
    }
    let verbs = world.verbs_during(|world| _ = world.accept_loss(&key()).unwrap().unwrap());
    assert_eq!(verbs, [Verb::Add, Verb::Lead]);
    assert!(!world.snapshot().unwrap().contains("lost"));
}

#[test]
fn a_partition_that_was_never_made_is_made_after_a_restore_unless_a_host_may_have_had_it() {
    for loses_state in [false, true] {
        let mut world = World::new(Setting::plain());
        world.command(Command::Pause);
        world.submit(PAIR, APPLY).unwrap().unwrap();
        let snapshot = world.snapshot().unwrap();
        if loses_state {
            world.lose_state(0);
            world.start_agent(0);
        }
        world.seats[0].manager = None;
        world.verbs_during(|world| {
            world.restore(&snapshot);
            world.command(Command::Resume);
            world.run_for(3.0);
        });
        assert_eq!(world.status().available, !loses_state);
    }
}

#[test]
fn a_restore_leaves_alone_the_data_of_a_workload_that_was_deleted_and_has_been_made_again() {
    let mut world = settled(Setting::plain(), PAIR);
    world.ledger.give_up(&key());
    world.verbs_during(|world| _ = world.submit("workloads: [{name: kv, replicas: 0}]", DELETE));
    let snapshot = world.snapshot().unwrap();
    world.verbs_during(|world| _ = world.submit(PAIR, APPLY));
    let verbs = world.verbs_during(|world| {
        world.restore(&snapshot);
        world.command(Command::Resume);
        world.run_for(3.0);
    });
    assert!(!verbs.contains(&Verb::Drop) && troubles(&world).contains("orphan"), "{verbs:?}");
}

#[test]
fn a_manager_on_an_old_store_grants_nothing_even_if_every_agent_has_restarted() {
    let mut world = settled(Setting::plain(), PAIR);
    let (old, first) = (world.store.entries.clone(), leader(&world).unwrap());
    world.stop_agent(first);
    world.run_for(8.0);
    let second = leader(&world).unwrap();
    world.verbs_during(|world| world.intend(second, "draining"));
    world.seats[0].manager = None;
    world.nodes.iter_mut().for_each(|node| node.agent = None);
    world.replace_store(old);
    let earlier = world.calls.len();
    // Those that know the least come first.
    for node in [first, second].into_iter().chain(0..4) {
        world.start_agent(node);
        world.run_for(0.1);
    }
    world.run_for(3.0);
    assert!(world.calls[earlier..].iter().all(|&(.., verb)| verb == Verb::Follow));
    assert!(!world.status().available && troubles(&world).contains("trimtab restore"));
    assert!(world.command(Command::Resume).unwrap().unwrap_err().to_string().contains("old copy"));

    world.replace_store(world.store.entries.clone());
    assert!(world.status().progress.outdated, "a restart doesn't make it forget");
    let snapshot = world.snapshot().unwrap();
    world.verbs_during(|world| {
        world.restore(&snapshot);
        world.command(Command::Resume);
        world.run_for(3.0);
    });
    world.assert_all_is_placed();
}

#[test]
fn a_store_is_not_taken_for_old_after_a_start_on_an_empty_one_or_on_a_copy_that_lacks_nothing() {
    let mut world = settled(Setting::plain(), KV);
    let copy = world.store.entries.clone();
    world.run_for(3.0);
    for entries in [Default::default(), copy] {
        world.replace_store(entries);
        world.run_for(3.0);
    }
    assert!(world.status().available);
}

#[test]
fn a_workload_with_data_gains_partitions_only_if_its_service_moves_its_keys() {
    let mut world = settled(Setting::plain(), &KV.replace("}]", "}, {name: web, stateless: true}]"));
    let more = "workloads: [{name: kv, partitions: 8}]";
    for file in [more, "workloads: [{name: kv, partitions: [0, 1, 2, 3, x]}]"] {
        let refusal = world.submit(file, DELETE).unwrap().unwrap_err().to_string();
        assert!(
            refusal.contains("kv has data in 4 partitions") && refusal.contains("--allow-repartition"),
            "{refusal}"
        );
    }
    world
        .submit("workloads: [{name: kv, partitions: [3, 2, 1, 0]}, {name: web, partitions: 5}]", APPLY)
        .unwrap()
        .unwrap();
    world.submit(more, Purpose::Apply { allow_delete: false, allow_repartition: true }).unwrap().unwrap();
}
