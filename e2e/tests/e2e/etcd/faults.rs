//! Managers and etcd fail in the middle of a drain.

use super::managers::{AMPLE_LEASE, Manager, Managers};
use super::operator::{Sent, effects_of};
use super::scene::{Scene, is_running_copy};
use crate::harness::{LONG_LEASE, PATIENCE, wait_until};

/// The command that a deposed manager is given.
const LATE: &str = "too-late";

/// A deposed manager, which holds a command, comes back. It refuses it, stands by, and writes nothing to etcd.
fn assert_writes_nothing(scene: &mut Scene, command: Sent, bring_back: impl FnOnce(&mut Scene)) {
    scene.finish_commands();
    let successor = scene.managers.leader(&scene.cluster);
    let writes = scene.managers.writes_besides(&scene.cluster, &successor);
    bring_back(scene);
    assert_eq!(command.status(PATIENCE), Some(503));
    scene.managers.await_all(&mut scene.cluster);
    wait_until("the successor to account for every write", || {
        scene.managers.writes_besides(&scene.cluster, &successor) == writes
    });
    assert_eq!(scene.managers.leader(&scene.cluster), successor);
    assert_eq!(effects_of(&scene.cluster, LATE), 0);
    assert_eq!(scene.cluster.get("/v1/progress")["paused"], false);
}

fn send_pause(manager: &Manager) -> Sent {
    Sent::to(&manager.address, "/v1/pause", LATE).unwrap()
}

#[test]
fn a_killed_leader_is_replaced_with_no_verb_repeated_and_no_epoch_changed() {
    let mut scene = Scene::new(Managers::start, AMPLE_LEASE);
    let first = scene.leader_in_mid_drain();
    scene.cluster.process(first.name).kill();
    scene.await_successor(&first);
    scene.assert_undisturbed();

    println!("Its successor is killed too, and the copy ends while no manager leads.");
    let second = scene.leader_in_mid_drain();
    scene.cluster.process(second.name).kill();
    scene.release_copies();
    scene.await_successor(&second);
    [first, second].iter().for_each(|manager| scene.cluster.process(manager.name).restart());
    scene.finish();
}

#[test]
fn a_leader_that_is_frozen_past_its_lease_writes_nothing_when_it_wakes() {
    let mut scene = Scene::new(Managers::start, AMPLE_LEASE);
    let frozen = scene.leader_in_mid_drain();
    scene.cluster.process(frozen.name).freeze();
    scene.await_successor(&frozen);
    scene.assert_undisturbed();

    assert_writes_nothing(&mut scene, send_pause(&frozen), |scene| scene.cluster.process(frozen.name).thaw());
    scene.assert_undisturbed();
    scene.release_copies();
    scene.finish();
}

#[test]
fn a_leader_that_is_cut_off_from_etcd_lets_its_agents_go_and_its_late_writes_are_refused() {
    let mut scene = Scene::new(Managers::start_behind_relays, AMPLE_LEASE);
    let cut_off = scene.leader_in_mid_drain();
    scene.managers.relay_of(&cut_off).cut();
    // It still takes itself for the leader. What it tries to store reaches etcd when the relay is mended.
    let command = send_pause(&cut_off);
    scene.await_successor(&cut_off);
    scene.assert_undisturbed();
    wait_until("it to own that it doesn't lead", || {
        scene.cluster.get_from(&cut_off.address, "/v1/status").is_some_and(|status| status["role"] == "standby")
    });

    assert_writes_nothing(&mut scene, command, |scene| scene.managers.relay_of(&cut_off).mend());
    scene.assert_undisturbed();
    scene.release_copies();
    scene.finish();
}

#[test]
fn the_loss_of_etcds_leader_disturbs_nothing() {
    let mut scene = Scene::new(Managers::start, AMPLE_LEASE);
    scene.leader_in_mid_drain();
    let member = scene.managers.etcd.leader();
    scene.managers.etcd.kill(member);
    scene.finish_commands();
    scene.assert_undisturbed();
    scene.release_copies();
    scene.finish();
}

#[test]
fn without_etcds_quorum_leaders_step_down_and_nothing_is_dropped_until_it_is_back() {
    let mut scene = Scene::new(Managers::start, LONG_LEASE);
    let leader = scene.leader_in_mid_drain();
    // The member that is left led, and may go on answering keep-alives.
    let survivor = scene.managers.etcd.leader();
    let lost = [(survivor + 1) % 3, (survivor + 2) % 3];
    lost.iter().for_each(|&member| scene.managers.etcd.kill(member));
    let copies = scene.cluster.adds_and_drops();
    scene.release_copies();
    assert_eq!(Sent::to(&leader.address, "/v1/resume", LATE).unwrap().status(PATIENCE), Some(503));

    wait_until("every leader to step down", || {
        let calls = scene.cluster.calls();
        let count = |verb: &str| calls.iter().filter(|call| call.verb == verb && call.ended.is_some()).count();
        count("follow") == count("lead") && !calls.iter().any(is_running_copy)
    });
    assert_eq!(scene.cluster.adds_and_drops(), copies);

    lost.iter().for_each(|&member| scene.managers.etcd.restart(member));
    wait_until("new leaderships", || {
        let routes = scene.cluster.routes();
        routes.iter().zip(&scene.routes).all(|(new, old)| new.leader.is_some() && new.epoch > old.epoch)
    });
    scene.finish();
}
