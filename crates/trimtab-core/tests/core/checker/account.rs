//! A plan tells the truth about its result.

use super::*;

/// The plan moves one replica off a draining host, and leaves one there and one unplaced.
fn scene() -> (Scene, Plan) {
    let scene = Scene::new("w/0: a1 b1 c1; v/0: a1")
        .state("a1", HostState::Draining)
        .workload("w", |w| w.leader = true)
        .cpus("big", 11);
    let plan = scene.plan("move w/0 a1 a2");
    (scene, plan)
}

#[track_caller]
fn assert_refused(rule: &str, damage: impl FnOnce(&mut Plan)) {
    let (scene, plan) = scene();
    scene.expect_fault(&with(plan, damage), rule, (None, None));
}

#[test]
fn a_stale_summary_or_another_order_of_followers_is_not_unsafe() {
    let (scene, mut plan) = scene();
    (plan.summary.moves, plan.summary.fingerprint) = (7, "other".into());
    plan.assignment.set("w", "0", ["a2", "c1", "b1"]);
    assert_eq!(scene.planner().check_plan(&plan).map(drop), Ok(()));
}

#[test]
fn the_assignment_is_where_the_waves_lead() {
    for wrong in ["w/0: a1 b1 c1", "w/0: a2 b1", "w/0: a2 b1 c1 c2", "w/0: b1 a2 c1", "w/0: a2 b1 c1:inactive"] {
        assert_refused("assignment", |plan| plan.assignment.merge(assignment(wrong)));
    }
    assert_refused("unknown", |plan| plan.assignment.set("w", "1", ["a2"]));
}

#[test]
fn what_is_unplaced_is_counted_and_explained() {
    assert_refused("unplaced", |plan| plan.unplaced.clear());
    assert_refused("unplaced", |plan| plan.unplaced[0].count = 2);
    assert_refused("unplaced", |plan| plan.unplaced[0].reasons.clear());
}

#[test]
fn what_stays_broken_is_admitted() {
    assert_refused("violations", |plan| plan.violations.clear());
    assert_refused("status", |plan| plan.status = Status::Ok);
}

#[test]
fn an_ok_plan_reports_nothing() {
    let scene = Scene::new("w/0: a1");
    let plan = with(scene.plan(""), |plan| {
        plan.violations.push(Violation::new("spread", Cause::PoolTooLarge { tenant: "t".into(), hosts: 2, max: 1 }))
    });
    scene.expect_fault(&plan, "violations", (None, None));
}

#[test]
fn a_surplus_replica_may_stay_if_the_plan_says_so() {
    let scene = Scene::new("w/0: a1 b1:inactive").accepts("activate w/0 b1");
    assert_eq!(scene.plan("activate w/0 b1").violations[0].rule, "replicas");
}
