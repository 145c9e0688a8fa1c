use trimtab_core::{Options, Planner};

use super::*;
use crate::compare::verdict::Verdict;

/// Panics unless the plan is whole and within tolerance.
fn planned(planted: &Planted) -> (u64, Plan) {
    let cluster = planted.cluster();
    let plan = Planner::new(cluster.clone()).unwrap().plan(&Options::default()).unwrap();
    let achieved = Achieved::of(&cluster, &plan);
    assert_eq!(achieved.flaw, None);
    (achieved.value, plan)
}

#[test]
fn the_planted_assignment_is_sound_and_balanced_and_as_far_away_as_is_stated() {
    for (&shape, &start) in Shape::value_variants().iter().cartesian_product(Start::value_variants()) {
        let planted = Planted::new(shape, start, 20, 10, 1);
        let verdict = Verdict::of(&planted.cluster(), planted.assignment(|partition| &partition.planted)).unwrap();
        assert_eq!((verdict.unplaced, verdict.broken), (0, 0), "{shape:?} {start:?}");
        if !planted.packs {
            assert!(verdict.imbalance < 0.001, "{shape:?} {start:?}");
            assert_eq!(verdict.moves as u64, planted.known, "{shape:?} {start:?}");
        }
    }
}

#[test]
fn a_cluster_that_is_95_percent_full_is_placed_whole_and_balanced() {
    for (shape, hosts) in [(Shape::Pools, 100), (Shape::Groups, 100), (Shape::Uneven, 40), (Shape::Wide, 24)] {
        planned(&Planted::new(shape, Start::Cold, hosts, 30, 1));
    }
}

#[test]
fn hosts_of_different_shapes_are_mixed_to_suit_the_load() {
    for seed in 1..=4 {
        let planted = Planted::new(Shape::Uneven, Start::Pack, 100, 30, seed);
        assert!(planned(&planted).0 <= planted.known * 102 / 100, "seed {seed}");
    }
}

#[test]
fn small_clusters_take_no_more_moves_than_were_planted_and_their_bounds_are_close() {
    let (mut moves, mut bounds) = (0, 0.0);
    let shapes = [Shape::Heavy, Shape::Uneven, Shape::Vm, Shape::Groups, Shape::Wide];
    for (shape, start) in shapes.into_iter().cartesian_product([Start::Skew, Start::Grow]) {
        let planted = Planted::new(shape, start, 12, 8, 1);
        let (value, plan) = planned(&planted);
        assert!(value <= planted.known, "{shape:?} {start:?}");
        assert!(plan.summary.move_cost_bound <= plan.summary.move_cost, "{shape:?} {start:?}");
        (moves, bounds) = (moves + value, bounds + plan.summary.move_cost_bound.to_f64());
    }
    assert!(bounds >= 0.85 * moves as f64, "{moves} moves, with bounds of {bounds}");
}
