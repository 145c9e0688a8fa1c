//! A proven lower bound on the move cost of any plan that ends as well as a given one: with as many replicas of each
//! partition, and every host's load in the same range.
//!
//! [`problem`] states that without the rules that tie hosts together. [`volumes`] gives a quick bound on it, and
//! [`prices`] a closer one, by solving each [`host`] apart.

mod host;
mod prices;
mod problem;
mod volumes;

pub(crate) use problem::EndState;
use problem::Problem;

use crate::Effort;
use crate::model::{Amount, Layout, Model};
use crate::rules::Eligibility;

pub(crate) fn move_cost_bound(
    model: &Model,
    eligibility: &Eligibility,
    start: &Layout,
    end: &EndState,
    effort: Effort,
) -> Amount {
    if end.move_cost == 0 {
        return 0;
    }
    let problem = Problem::new(model, eligibility, start, end);
    let bound = volumes::bound(&problem);
    // So near to the plan's cost, a closer bound would tell little, and in a large cluster prices seldom find one.
    let enough = end.move_cost - end.move_cost / if prices::is_by_partition(&problem) { 50 } else { 10 };
    if bound >= enough || effort == Effort::Quick {
        return bound;
    }
    let bound = bound.max(prices::bound(&problem, enough));
    debug_assert!(bound <= end.move_cost, "the plan itself costs less than its bound");
    bound
}
