//! Every wave fits on every device.

use super::*;

/// Hosts `a1` and `b1` have their 10 CPUs on `d0` and `d1`, and each replica of `w` uses 3.
fn scene(text: &str) -> Scene {
    let split =
        |host: &mut Host| host.devices = ["d0", "d1"].map(|name| Device::new(name).with_capacity("cpu", 5)).into();
    Scene::new(text).host("a1", split).host("b1", split).cpus("w", 3)
}

#[test]
fn a_replica_fits_on_one_device_and_not_in_the_sum() {
    scene("w/0: a1.d0; w/1: c1")
        .accepts("move w/1 c1 a1.d1")
        .refuses("move w/1 c1 a1.d0", "capacity", (1, 1))
        .refuses("move w/1 c1 a1", "device", (1, 1))
        .refuses("move w/1 c1 a1.d0.d1", "device", (1, 1))
        .refuses("move w/1 c1 a1.d2", "unknown", (1, 1));
}

#[test]
fn a_move_within_a_host_frees_its_room_in_the_next_wave() {
    let scene = scene("w/0: a1.d0; w/1: c1")
        .accepts("move w/0 a1 a1.d1 | move w/1 c1 a1.d0")
        .refuses("move w/0 a1 a1.d1, move w/1 c1 a1.d0", "capacity", (1, 2))
        .refuses("move w/0 a1 a1.d0", "distinct_hosts", (1, 1));
    let (planner, plan) = (scene.planner(), scene.plan("move w/0 a1 a1.d1 | move w/1 c1 a1.d0"));
    assert_eq!(planner.check_plan(&plan).unwrap().tasks()[1].waits_for, [0]);
    scene.policy(|policy| policy.transient = vec!["cpu".into()]).refuses(
        "move w/0 a1 a1.d1 | move w/1 c1 a1.d0",
        "capacity",
        (2, 1),
    );
}

#[test]
fn a_move_within_a_host_is_a_move_for_pins_and_the_throttle() {
    let both = "move w/0 a1 a1.d1, move w/1 a1 a1.d1";
    scene("w/0: a1.d0; w/1: a1.d0")
        .cpus("w", 1)
        .policy(|policy| policy.throttle.per_host = 2)
        .accepts(both)
        .policy(|policy| policy.throttle.per_host = 1)
        .refuses(both, "throttle", (1, 2))
        .workload("w", |w| w.pinned = true)
        .refuses(both, "pinned", (1, 1));
}

#[test]
fn a_device_that_is_down_takes_nothing_and_is_no_source() {
    let fail = |host: &mut Host| host.devices[0].state = DeviceState::Down;
    scene("w/0: c1").host("a1", fail).refuses("move w/0 c1 a1.d0", "state", (1, 1));
    scene("w/0: a1.d0").host("a1", fail).refuses("move w/0 a1 a1.d1", "data", (1, 1));
    scene("w/0: a1.d0 c1").host("a1", fail).accepts("move w/0 a1 a1.d1");
    let tainted = scene("w/0: a1.d0 c1").host("a1", fail).host("a1", |host| host.taints.push("x".into()));
    tainted.refuses("move w/0 a1 a1.d1", "taint", (1, 1));
    scene("w/0: a1.d0:lagging c1").refuses("move w/0 a1 a1.d1", "data", (1, 1));
}
