//! How long a plan takes at a rate limit, and the best plan that takes no longer than some time.

use std::num::NonZeroU64;
use std::time::Duration;

use itertools::Itertools;
use trimtab_core::{CheckedPlan, Name, Options, Plan, PlanError, Planner, Quantity};

use crate::Change;
use crate::queue::{Queue, Stage};
use crate::work::Work;

/// The seconds that even the smallest change takes to start, to end and to be noticed.
const LEAST_SECONDS: f64 = 1.0;
/// A tick of the simulation lasts at least this share of the time so far, which keeps long plans quick to estimate.
const LEAST_TICK: f64 = 0.0005;

/// How long a plan takes if each host may send so many bytes a second, and receive as many. Bytes that are written
/// meanwhile add to it.
pub fn duration(checked: &CheckedPlan, rate_limit: NonZeroU64) -> Duration {
    let work = Work::of(checked);
    simulate(&work, Queue::new(&work), rate_limit)
}

/// Runs what is left of the work, with each host's rate shared equally among its copies.
pub(crate) fn simulate(work: &Work, mut queue: Queue, rate_limit: NonZeroU64) -> Duration {
    let (mut left, mut now) = (work.changes.iter().map(|change| change.size as f64).collect_vec(), 0.0);
    loop {
        queue.start_ready(work, |_, _| true);
        let running = queue.0.iter().positions(|stage| stage.is_running()).collect_vec();
        let shares = running.iter().flat_map(|&index| links(&work.changes[index])).counts();
        // A change that copies nothing has no rate.
        let rate = |index: usize| {
            let most_shared = links(&work.changes[index]).map(|link| shares[&link]).max();
            most_shared.map_or(f64::INFINITY, |count| rate_limit.get() as f64 / count as f64)
        };
        let Some(soonest) = running.iter().map(|&index| left[index] / rate(index)).min_by(f64::total_cmp) else {
            return Duration::try_from_secs_f64(now).unwrap_or(Duration::MAX);
        };
        let tick = soonest.max(LEAST_SECONDS).max(now * LEAST_TICK);
        now += tick;
        for index in running {
            left[index] -= tick * rate(index);
            if left[index] < 1.0 {
                queue.0[index] = Stage::Done;
            }
        }
    }
}

/// The rate limit holds for each of these apart.
#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    From(&'a Name),
    To(&'a Name),
    Within(&'a Name),
}

/// A new replica is copied from the leader.
fn links(change: &Change) -> impl Iterator<Item = Link<'_>> {
    change
        .copies()
        .flat_map(|copy| match change.arrives_on(&copy.host) {
            true => [Some(Link::To(&copy.host)), change.before.first().map(|leader| Link::From(&leader.host))],
            false => [Some(Link::Within(&copy.host)), None],
        })
        .flatten()
}

/// How long a plan may take.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    /// The time.
    pub time: Duration,
    /// The bytes a second that each host may copy.
    pub rate_limit: NonZeroU64,
}

/// Gives the planner's `plan` if it meets a deadline. If not, it plans with the highest `policy.max_move_cost` that it
/// finds to, and leaves the planner with that cap. Repairs are never capped, so the plan may still take longer.
pub fn plan_within(
    planner: &mut Planner,
    plan: Plan,
    options: &Options,
    deadline: Deadline,
) -> Result<Plan, PlanError> {
    const MOST_TRIALS: usize = 6;
    /// A plan that takes this share of the time is near enough.
    const NEAR: f64 = 0.9;
    let share_of_time = |planner: &Planner, plan: &Plan| {
        let checked = planner.check_plan(plan).map_err(PlanError::Refused)?;
        Ok::<_, PlanError>(
            duration(&checked, deadline.rate_limit).as_secs_f64() / deadline.time.as_secs_f64().max(1e-3),
        )
    };
    // Each is a cap, and the share of the time that its plan takes.
    let (mut low, mut high) = ((0.0, 0.0), (plan.summary.move_cost.to_f64(), share_of_time(planner, &plan)?));
    if high.1 <= 1.0 {
        return Ok(plan);
    }
    let mut best = None;
    for _ in 0..MOST_TRIALS {
        let along = (((1.0 + NEAR) / 2.0 - low.1) / (high.1 - low.1)).clamp(0.0, NEAR);
        let cap = low.0 + along * (high.0 - low.0);
        let mut trial = capped(planner, cap as u64);
        let plan = trial.plan(options)?;
        match share_of_time(&trial, &plan)? {
            share if share > 1.0 => high = (cap, share),
            share => (low, best) = ((cap, share), Some((trial, plan))),
        }
        if low.1 >= NEAR {
            break;
        }
    }
    let Some((trial, plan)) = best else {
        *planner = capped(planner, 0);
        return planner.plan(options);
    };
    *planner = trial;
    Ok(plan)
}

/// A planner whose optional moves cost no more than so much, or than its own cap if that is lower.
pub fn capped(planner: &Planner, most: u64) -> Planner {
    let mut cluster = planner.cluster().clone();
    cluster.policy.max_move_cost = cluster.policy.max_move_cost.into_iter().chain([Quantity::from(most)]).min();
    Planner::new(cluster).expect("a cap makes no cluster invalid")
}
