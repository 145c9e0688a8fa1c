//! The bounds of a written rule that hold in every wave.

use super::*;

fn scene(text: &str, change: impl FnOnce(&mut Rule)) -> Scene {
    with(Scene::new(text), |scene| scene.0.rules.push(with(Rule::new("mine"), change)))
}

#[test]
fn no_wave_ends_above_a_max_or_below_a_min() {
    scene("w/0: a1; w/1: b1", |rule| rule.max = Some(1.into())).accepts("move w/1 b1 c1 | move w/0 a1 b1").refuses(
        "move w/1 b1 c1, move w/0 a1 b1",
        "mine",
        (1, 2),
    );
    scene("w/0: a1; w/1: b1; w/2: c1", |rule| (rule.by, rule.min) = ("zone".into(), Some(1.into())))
        .accepts("move w/0 a1 b2, move w/1 b1 a2")
        .refuses("move w/0 a1 b2 | move w/1 b1 a2", "mine", (1, 1));
}

#[test]
fn only_so_many_of_a_set_move_at_once() {
    scene("w/0: a1; w/1: b1; v/0: c1", |rule| (rule.each, rule.max_moving) = (Some("workload".into()), Some(1)))
        .accepts("move w/0 a1 a2, move v/0 c1 c2 | move w/1 b1 b2")
        .refuses("move w/0 a1 a2, move w/1 b1 b2", "mine", (1, 2));
}

/// A rule by zone for `w`, with its selector of `others`.
fn affinity(text: &str, others: &[&str], key: fn(&mut Rule) -> &mut Selector) -> Scene {
    scene(text, |rule| {
        (rule.by, rule.r#match) = ("zone".into(), [("workload".into(), vec!["w".into()])].into());
        key(rule).insert("workload".into(), others.iter().map(|&name| name.into()).collect());
    })
}

#[test]
fn a_replica_arrives_only_where_one_that_it_must_be_near_has_arrived_before() {
    affinity("w/0: a1; v/0: a2", &["v"], |rule| &mut rule.near)
        .accepts("move w/0 a1 a2")
        .accepts("move v/0 a2 b1 | move w/0 a1 b2")
        .refuses("move w/0 a1 b2 | move v/0 a2 b1", "mine", (1, 1))
        .refuses("move v/0 a2 b1, move w/0 a1 b2", "mine", (1, 2));
    affinity("w/0: a1", &["w"], |rule| &mut rule.near).accepts("move w/0 a1 b1");
    affinity("w/0: a1; w/1: a2", &["w"], |rule| &mut rule.near).refuses("move w/0 a1 b1", "mine", (1, 1));
}

#[test]
fn apart_from_binds_both_sides_and_neither_among_itself() {
    affinity("w/0: a1; w/1: c1; v/0: b1", &["v"], |rule| &mut rule.apart_from)
        .accepts("move w/1 c1 a2 | move v/0 b1 c1 | move w/0 a1 b1")
        .refuses("move w/0 a1 b2", "mine", (1, 1))
        .refuses("move v/0 b1 a2", "mine", (1, 1));
}

#[test]
fn even_with_judges_each_move_by_the_counts_that_it_finds() {
    affinity("w/0: a1; w/1: a2; v/0: b1; v/1: c1", &["v", "w"], |rule| &mut rule.even_with)
        .accepts("move w/0 a1 b2 | move w/1 a2 a1")
        .accepts("move v/0 b1 a1")
        .refuses("move w/0 a1 b2 | move w/1 a2 c2", "mine", (2, 1));
}

#[test]
fn a_change_of_leader_can_break_a_rule() {
    let leaders_in_a = |rule: &mut Rule| {
        rule.r#match.insert("role".into(), vec!["leader".into()]);
        rule.require.insert("zone".into(), vec!["a".into()]);
    };
    scene("w/0: a1 a2 b1", leaders_in_a).workload("w", |w| w.leader = true).accepts("lead w/0 a2").refuses(
        "lead w/0 b1",
        "mine",
        (1, 1),
    );
}
