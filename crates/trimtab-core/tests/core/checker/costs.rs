//! Dependencies, transient resources, and plans without waves.

use super::*;

impl Scene {
    fn depends(self, dependent: &str, provider: &str) -> Self {
        self.workload(dependent, |workload| workload.depends_on.push(Dependency::new(provider, "zone")))
    }

    fn transient(self) -> Self {
        self.policy(|policy| policy.transient = vec!["cpu".into()])
    }

    fn unordered(&self, text: &str) -> Plan {
        with(self.plan(text), |plan| plan.unordered_steps = plan.waves.drain(..).flatten().collect())
    }
}

#[test]
fn neither_side_of_a_dependency_leaves_the_zone_alone() {
    Scene::new("web/0: a1; db/0: a2")
        .depends("web", "db")
        .accepts("move db/0 a2 a1")
        .accepts("move db/0 a2 b2 | move web/0 a1 b1")
        .refuses_the_end_of("move db/0 a2 b2", "dependency")
        .refuses_the_end_of("move web/0 a1 b1", "dependency");
}

#[test]
fn a_broken_dependency_is_reported_and_may_not_get_worse() {
    let scene = Scene::new("web/0: b1; web/1: a1; db/0: a2").depends("web", "db");
    assert_eq!(scene.planner().check().violations[0].to_string(), "web has 1 replica in zone b, which has none of db");
    scene.accepts("move web/0 b1 b2").refuses_the_end_of("move web/1 a1 b2", "dependency");
}

#[test]
fn transient_room_is_freed_by_a_drop_and_not_by_a_move() {
    let scene = Scene::new("big/0: a1; other/0: b1").cpus("big", 6).cpus("other", 6);
    let relay = "move big/0 a1 a2 | move other/0 b1 a1";
    let scene = scene.accepts(relay).transient().refuses(relay, "transient", (2, 1));
    scene
        .workload("big", |big| (big.replicas, big.stateless) = (0, true))
        .accepts("drop big/0 a1 | move other/0 b1 a1");
}

#[test]
fn unordered_steps_are_judged_by_where_they_lead() {
    let scene = Scene::new("big/0: a1; other/0: b1").cpus("big", 6).cpus("other", 6);
    let swap = "move big/0 a1 b1, move other/0 b1 a1";
    assert_eq!(scene.planner().check_plan(&scene.unordered(swap)).map(drop), Ok(()));
    scene.expect_fault(&scene.unordered("move big/0 a1 b1"), "capacity", (None, None));
    scene.clone().transient().expect_fault(&scene.unordered(swap), "transient", (None, None));
    let pinned = scene.clone().workload("other", |other| other.pinned = true);
    pinned.expect_fault(&scene.unordered(swap), "pinned", (None, Some(2)));
    scene.expect_fault(
        &with(scene.unordered(swap), |plan| plan.assignment = scene.0.assignment.clone()),
        "assignment",
        (None, None),
    );
    scene.expect_fault(
        &with(scene.unordered(swap), |plan| plan.waves = waves("move big/0 a1 c1")),
        "wave",
        (None, None),
    );
}
