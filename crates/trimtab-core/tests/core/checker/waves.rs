//! One damaged plan, or more, for each rule of a safe wave.

use super::*;

#[test]
fn room_that_a_wave_frees_is_usable_in_the_next() {
    Scene::new("w/0: a1; w/1: b1")
        .cpus("w", 6)
        .accepts("move w/0 a1 c1 | move w/1 b1 a1 | move w/0 c1 b1")
        .refuses("move w/0 a1 c1, move w/1 b1 a1", "capacity", (1, 2))
        .refuses("move w/0 a1 b1, move w/1 b1 a1", "capacity", (1, 1));
}

#[test]
fn the_add_that_does_not_fit_is_the_one_named() {
    Scene::new("v/0: b1").cpus("v", 10).workload("w", |w| w.replicas = 2).refuses(
        "add w/0 a1, add w/0 b1",
        "capacity",
        (1, 2),
    );
}

#[test]
fn a_partition_has_one_step_a_wave_or_only_arrivals() {
    Scene::new("w/0: a1 b1:inactive")
        .workload("w", |w| w.replicas = 3)
        .accepts("activate w/0 b1, add w/0 c1 | move w/0 a1 a2")
        .refuses("add w/0 c1, move w/0 a1 a2", "wave", (1, 2))
        .refuses("move w/0 a1 a2, add w/0 c1", "wave", (1, 2));
}

#[test]
fn no_wave_is_empty() {
    let scene = Scene::new("w/0: a1");
    scene.expect_fault(&scene.plan("move w/0 a1 a2 | | move w/0 a2 b1"), "wave", (Some(2), None));
}

#[test]
fn a_step_names_what_is_there() {
    Scene::new("w/0: a1 b1:inactive")
        .refuses("move v/0 a1 a2", "unknown", (1, 1))
        .refuses("move w/1 a1 a2", "unknown", (1, 1))
        .refuses("move w/00 a1 a2", "unknown", (1, 1))
        .refuses("move w/0 a1 z9", "unknown", (1, 1))
        .refuses("move w/0 a1 a2 | move w/0 a1 c1", "step", (2, 1))
        .refuses("move w/0 b1 b2", "step", (1, 1))
        .refuses("activate w/0 a1", "step", (1, 1));
}

#[test]
fn an_add_supplies_only_a_missing_replica() {
    Scene::new("w/0: a1").workload("w", |w| w.replicas = 2).accepts("add w/0 b1").refuses(
        "add w/0 b1, add w/0 c1",
        "replicas",
        (1, 2),
    );
}

#[test]
fn only_a_surplus_replica_is_dropped() {
    Scene::new("w/0: a1 b1 c1").workload("w", |w| w.replicas = 2).accepts("drop w/0 c1").refuses(
        "drop w/0 c1 | drop w/0 b1",
        "replicas",
        (2, 1),
    );
}

#[test]
fn the_last_live_replica_is_not_dropped_for_an_offline_or_lagging_one() {
    for scene in [Scene::new("w/0: a1 b1").state("b1", HostState::Offline), Scene::new("w/0: a1 b1:lagging")] {
        scene.workload("w", |w| w.replicas = 1).accepts("drop w/0 b1").refuses("drop w/0 a1", "replicas", (1, 1));
    }
}

#[test]
fn a_replica_changes_host_by_a_move_even_from_a_down_one() {
    Scene::new("w/0: a1 b1").state("a1", HostState::Down).accepts("move w/0 a1 a2").refuses(
        "drop w/0 a1 | add w/0 a2",
        "replicas",
        (1, 1),
    );
}

#[test]
fn a_leader_hands_over_before_it_is_dropped() {
    Scene::new("w/0: a1 b1")
        .workload("w", |w| (w.leader, w.replicas) = (true, 1))
        .accepts("lead w/0 b1 | drop w/0 a1")
        .refuses("drop w/0 a1", "leader", (1, 1));
}

#[test]
fn only_a_live_replica_of_a_led_workload_is_made_leader() {
    Scene::new("w/0: a1 b1:lagging c1 c2; v/0: a1 b1")
        .workload("w", |w| w.leader = true)
        .state("c1", HostState::Offline)
        .accepts("lead w/0 c2")
        .refuses("lead w/0 b1", "leader", (1, 1))
        .refuses("lead w/0 c1", "leader", (1, 1))
        .refuses("lead v/0 b1", "leader", (1, 1));
}

#[test]
fn lost_data_is_not_replaced_by_an_empty_copy() {
    Scene::new("w/0: a1 b1:reserved")
        .workload("w", |w| w.replicas = 2)
        .state("a1", HostState::Down)
        .accepts("")
        .refuses("move w/0 a1 a2", "data", (1, 1))
        .refuses("add w/0 a2", "data", (1, 1))
        .refuses("activate w/0 b1", "data", (1, 1))
        .workload("w", |w| w.shared_storage = true)
        .accepts("move w/0 a1 a2 | activate w/0 b1");
}

#[test]
fn a_stopped_last_copy_is_kept_and_started_before_it_is_copied() {
    Scene::new("w/0: a1:inactive")
        .workload("w", |w| w.replicas = 2)
        .accepts("activate w/0 a1 | add w/0 b1")
        .refuses("activate w/0 a1, add w/0 b1", "data", (1, 2))
        .refuses("drop w/0 a1", "data", (1, 1));
}

#[test]
fn only_a_stateless_replica_is_evicted_and_only_for_a_stronger_claim() {
    let eviction = "drop w/0 a1 | add v/0 a1";
    Scene::new("w/0: a1")
        .workload("v", |v| v.priority = 1)
        .refuses(eviction, "replicas", (1, 1))
        .workload("w", |w| w.stateless = true)
        .accepts(eviction)
        .refuses("drop w/0 a1", "eviction", (1, 1))
        .workload("v", |v| v.priority = 0)
        .refuses(eviction, "eviction", (1, 1));
}

#[test]
fn a_partition_is_never_less_spread_on_the_way() {
    Scene::new("w/0: a1 b1").spread("w", "zone", |_| {}).accepts("move w/0 a1 c1 | move w/0 b1 a2").refuses(
        "move w/0 b1 a2 | move w/0 a1 c1",
        "spread",
        (1, 1),
    );
}

#[test]
fn a_host_takes_part_in_so_many_copies_in_plus_out() {
    Scene::new("w/0: a1; w/1: a1; w/2: b1")
        .policy(|policy| policy.throttle.per_host = 2)
        .accepts("move w/0 a1 c1, move w/1 a1 c2 | move w/2 b1 a1")
        .refuses("move w/0 a1 c1, move w/1 a1 c2, move w/2 b1 a1", "throttle", (1, 3));
}

#[test]
fn a_wave_has_so_many_copies() {
    Scene::new("w/0: a1; w/1: b1")
        .policy(|policy| policy.throttle.per_wave = Some(1))
        .accepts("move w/0 a1 a2 | move w/1 b1 b2")
        .refuses("move w/0 a1 a2, move w/1 b1 b2", "throttle", (1, 2));
}

#[test]
fn new_partitions_and_down_sources_are_not_throttled() {
    Scene::new("w/0: a1 b1; w/1: a1 b1")
        .policy(|policy| policy.throttle.per_host = 1)
        .state("a1", HostState::Down)
        .workload("v", |v| v.partitions = Partitions::Count(2))
        .accepts("move w/0 a1 c1, move w/1 a1 c2, add v/0 c1, add v/1 c1")
        .workload("w", |w| w.replicas = 3)
        .refuses("add w/0 c1, add w/1 c1", "throttle", (1, 2));
}
