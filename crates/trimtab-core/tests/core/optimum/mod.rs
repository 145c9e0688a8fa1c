//! Plans of small random clusters, against a search of every assignment.
//!
//! `TRIMTAB_SEEDS=5000` tries more of them, and `TRIMTAB_FIRST_SEED=17 TRIMTAB_SEEDS=1` shows one in full.

mod exhaustive;
mod order;
mod puzzle;

use exhaustive::{Draft, Scale, explore};
use itertools::Itertools;
use order::safe_cost;
use puzzle::Puzzle;
use rayon::prelude::*;
use trimtab_core::{Goal, Options, Plan, Planner, Status};

use crate::common::random::seeds;

/// Goals that differ by less are equal.
const EPSILON: f64 = 1e-12;

#[test]
fn nearly_every_plan_is_the_optimum() {
    let misses = complaints(|puzzle, plan| match plan.status {
        Status::Ok => better_result(puzzle, plan),
        _ => fuller_repair(puzzle, plan),
    });
    let (all, optimal) = (seeds().count(), seeds().count() - misses.len());
    println!("{}\n{optimal} of {all} are optimal: {:.2}%", misses.join("\n"), 100.0 * optimal as f64 / all as f64);
    assert!(misses.len() * 100 <= all, "more than 1% of the plans miss the optimum");
}

#[test]
fn the_bound_is_never_above_the_least_cost() {
    let wrong = complaints(cheaper_than_bound);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_search_finds_every_sound_plan_by_itself() {
    let missed = complaints(|puzzle, plan| {
        let hosts = puzzle.read(&plan.assignment);
        let (planned, mut is_found) = (Draft::of(puzzle, &hosts), false);
        explore(puzzle, |draft| {
            let last = draft.hosts.len() - 1;
            let is_same = draft.hosts[last].iter().sorted().eq(hosts[last].iter().sorted());
            is_found |= is_same && draft.is_whole(puzzle) && draft.loads == planned.loads;
            is_same
        });
        (is_found != plan.violations.is_empty()).then(|| format!("the checker and the search disagree on {hosts:?}"))
    });
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

/// What `judge` has against each seed's plan.
fn complaints(judge: fn(&Puzzle, &Plan) -> Option<String>) -> Vec<String> {
    let complaint = |seed| {
        let puzzle = Puzzle::draw(seed);
        let plan = Planner::new(puzzle.cluster()).unwrap().plan(&Options::default()).unwrap();
        if seeds().count() == 1 {
            let (machines, shards) = (puzzle.machines.iter().format("\n"), puzzle.shards.iter().format("\n"));
            println!("{machines:?}\n{shards:?}\nplanned {:?}", puzzle.read(&plan.assignment));
        }
        judge(&puzzle, &plan).map(|complaint| format!("seed {seed}, {}: {complaint}", puzzle.goal.as_str()))
    };
    seeds().into_par_iter().filter_map(complaint).collect()
}

/// A result that a partial plan should have had: nothing broken, and no more missing.
fn fuller_repair(puzzle: &Puzzle, plan: &Plan) -> Option<String> {
    let unplaced: usize = plan.unplaced.iter().map(|unplaced| unplaced.count as usize).sum();
    let (to_beat, mut found) = (unplaced + usize::from(!plan.violations.is_empty()), None);
    explore(puzzle, |draft| {
        let is_promising = found.is_none() && draft.unplaced < to_beat;
        if is_promising && draft.is_whole(puzzle) && safe_cost(puzzle, draft).is_some() {
            found = Some(format!("{:?} breaks nothing and lacks {}", draft.hosts, draft.unplaced));
        }
        is_promising
    });
    found.map(|found| format!("{unplaced} unplaced and {} broken, but {found}", plan.violations.len()))
}

#[derive(Clone, Debug)]
struct Ending {
    goal: f64,
    cost: u32,
    hosts: Vec<Vec<usize>>,
}

impl Ending {
    fn is_as_good_as(&self, goal: f64, cost: u32) -> bool {
        self.goal <= goal + EPSILON && self.cost <= cost
    }

    /// Moves for the goal must gain all that there is to gain, or a hundredth.
    fn gains_enough_on(&self, other: &Self) -> bool {
        self.goal < other.goal && self.goal <= 0.99 * other.goal
    }
}

/// A result that is as near the goal for less, or enough nearer to move for; or one that saves pointless moves.
fn better_result(puzzle: &Puzzle, plan: &Plan) -> Option<String> {
    let (scale, hosts) = (Scale::new(puzzle, |_| puzzle.tolerance), puzzle.read(&plan.assignment));
    let (goal, cost) = (scale.goal(&Draft::of(puzzle, &hosts)), plan.summary.move_cost.to_f64() as u32);
    let planned = Ending { goal, cost, hosts };
    let front = front(puzzle, &scale, planned.clone());
    let (cheapest, best) = (front.first()?, front.last()?);
    let better = (best.gains_enough_on(&planned).then_some(best))
        .or(front.iter().find(|other| other.cost < cost && other.is_as_good_as(goal, cost)))
        .or((cheapest.cost < cost && !planned.gains_enough_on(cheapest)).then_some(cheapest))?;
    Some(format!("goal {goal:.5} for {cost}, but {:.5} for {} at {:?}", better.goal, better.cost, better.hosts))
}

/// The results that safe steps reach, and that no other beats on both goal and cost. The cheapest is first.
fn front(puzzle: &Puzzle, scale: &Scale, known: Ending) -> Vec<Ending> {
    let is_new = |front: &[Ending], goal, cost| !front.iter().any(|known| known.is_as_good_as(goal, cost));
    let mut front = vec![known];
    explore(puzzle, |draft| {
        let goal = scale.goal(draft);
        let is_promising = draft.unplaced == 0 && is_new(&front, goal, draft.cost);
        if is_promising
            && draft.is_whole(puzzle)
            && let Some(cost) = safe_cost(puzzle, draft).filter(|&cost| is_new(&front, goal, cost))
        {
            let found = Ending { goal, cost, hosts: draft.hosts.iter().map(|hosts| hosts.to_vec()).collect() };
            front.retain(|known| !found.is_as_good_as(known.goal, known.cost));
            front.push(found);
        }
        is_promising
    });
    front.sort_by_key(|ending| ending.cost);
    front
}

/// A result as sound and as balanced as the plan's that costs less than its bound, in any order of steps.
fn cheaper_than_bound(puzzle: &Puzzle, plan: &Plan) -> Option<String> {
    let (bound, hosts) = (plan.summary.move_cost_bound.to_f64(), puzzle.read(&plan.assignment));
    let planned = Draft::of(puzzle, &hosts);
    let mut found = (f64::from(planned.cost) < bound).then(|| format!("its own result costs {}", planned.cost));
    if plan.status == Status::Ok {
        let asked = Scale::new(puzzle, |_| puzzle.tolerance);
        let reached = Scale::new(puzzle, |resource| asked.imbalance(&planned, resource).max(puzzle.tolerance));
        explore(puzzle, |draft| {
            let is_balanced = puzzle.goal != Goal::Balance || reached.goal(draft) == 0.0;
            let is_promising = found.is_none() && draft.unplaced == 0 && f64::from(draft.cost) < bound && is_balanced;
            if is_promising && draft.is_whole(puzzle) {
                found = Some(format!("{:?} costs {}", draft.hosts, draft.cost));
            }
            is_promising
        });
    }
    found.map(|found| format!("the bound is {bound}, but {found}"))
}
