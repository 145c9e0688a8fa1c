//! The watch loop's decisions: whether a plan is worth running, and when.

mod history;
mod options;
mod smoothing;

use std::time::Duration;

pub use history::Disturbance;
use history::History;
pub use options::{WatchOptions, Window};
use smoothing::Smoothing;
use trimtab_core::{Cluster, Goal, Plan, Planner, Summary};

use crate::estimate::capped;
use crate::{Deadline, Driver, Failure, Operator, Report, Run, RunOptions, plan_within};

/// What a round has decided.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// No plan gains enough.
    NothingToGain,
    /// The cluster has not been at rest for long enough.
    Unsettled(Disturbance),
    /// The gain has not lasted long enough. It must for so much longer.
    NotLasting(Duration),
    /// The window is closed, or too little of it is left.
    OutsideWindow,
    /// Too little of the budget is left.
    OverBudget,
    /// The plan would have run, if plans were run.
    Ready,
    /// The plan has been run.
    Ran(Box<Report>),
}

impl Verdict {
    /// Every [code](Self::code).
    pub const CODES: [&str; 7] =
        ["nothing_to_gain", "unsettled", "not_lasting", "outside_window", "over_budget", "ready", "ran"];

    /// Its name in logs and metrics.
    pub fn code(&self) -> &'static str {
        Self::CODES[match self {
            Self::NothingToGain => 0,
            Self::Unsettled(_) => 1,
            Self::NotLasting(_) => 2,
            Self::OutsideWindow => 3,
            Self::OverBudget => 4,
            Self::Ready => 5,
            Self::Ran(_) => 6,
        }]
    }
}

/// One round of a watch.
#[non_exhaustive]
pub struct Round {
    /// The cluster that the plan is for, with smoothed load, pins and caps.
    pub planner: Planner,
    /// The plan, whether or not it has run.
    pub plan: Plan,
    /// What was decided.
    pub verdict: Verdict,
    /// The bytes that anyone has copied in the last 24 hours.
    pub bytes_copied: u64,
}

struct Proposal {
    planner: Planner,
    plan: Plan,
    is_repair: bool,
    /// Whether it gains enough to be run.
    gains: bool,
}

/// What is remembered from round to round.
pub struct Watcher {
    options: WatchOptions,
    smoothing: Smoothing,
    history: History,
    /// The latest, and when it was seen.
    disturbance: (Disturbance, Duration),
    /// Since when every round has found a gain.
    gain_since: Option<Duration>,
}

impl Watcher {
    /// `load` names the resources that are measured, and so are smoothed.
    pub fn new(options: WatchOptions, load: &'static [&'static str]) -> Self {
        let (smoothing, history) = (Smoothing::new(load, options.smoothing), History::default());
        Self { options, smoothing, history, disturbance: (Disturbance::Unseen, Duration::ZERO), gain_since: None }
    }

    /// Notes that a round has failed, so that nobody knows what the cluster did meanwhile.
    pub fn miss_round(&mut self, now: Duration) {
        (self.disturbance, self.gain_since) = ((Disturbance::Unseen, now), None);
    }

    /// Plans for a cluster that has just been read, and runs the plan if it is time to.
    pub fn round(
        &mut self,
        mut cluster: Cluster,
        time_of_day: Duration,
        driver: &mut dyn Driver,
        operator: &mut dyn Operator,
    ) -> Result<Round, Failure> {
        let (observation, now) = (driver.observe()?, operator.now());
        let cleans_up = observation.has_idle_leftovers() && self.options.run.is_some();
        let busy = match cleans_up.then(|| driver.claim().and_then(|()| driver.release())) {
            Some(Err(Failure::Temporary(cause))) => Some(Disturbance::Busy(cause)),
            Some(Err(failure)) => return Err(failure),
            _ => None,
        };
        let disturbance = self.history.record(observation, &cluster, now).or(busy);
        let is_disturbed =
            disturbance.as_ref().is_some_and(|it| !matches!(it, Disturbance::Unseen | Disturbance::Changed(_)));
        if let Some(disturbance) = disturbance {
            (self.disturbance, self.gain_since) = ((disturbance, now), None);
        }
        self.smoothing.apply(&mut cluster, now);
        let mut proposal = self.propose(cluster, now)?;
        self.gain_since = self.gain_since.or(Some(now)).filter(|_| proposal.gains);

        let time_left = self.options.window.map(|window| window.time_left(time_of_day));
        let lasting = if proposal.is_repair { Duration::ZERO } else { self.options.lasting };
        let verdict = match self.gain_since.map(|since| lasting.saturating_sub(now - since)) {
            None => Verdict::NothingToGain,
            _ if is_disturbed || now - self.disturbance.1 < self.options.settle => {
                Verdict::Unsettled(self.disturbance.0.clone())
            }
            Some(wait) if !wait.is_zero() => Verdict::NotLasting(wait),
            _ if time_left == Some(None) => Verdict::OutsideWindow,
            _ => self.act(&mut proposal, time_left.flatten(), driver, operator)?,
        };
        let Proposal { planner, plan, .. } = proposal;
        Ok(Round { planner, plan, verdict, bytes_copied: self.history.bytes_copied() })
    }

    /// A plan of repairs alone, if any can be made. Only those may move what has just moved.
    fn propose(&self, mut cluster: Cluster, now: Duration) -> Result<Proposal, Failure> {
        let (mut planner, mut repair_only) =
            (Planner::new(cluster.clone()).map_err(refused)?, self.options.search.clone());
        repair_only.repair_only = true;
        let repairs = planner.plan(&repair_only).map_err(refused)?;
        if !repairs.waves.is_empty() {
            return Ok(Proposal { planner, plan: repairs, is_repair: true, gains: true });
        }
        self.history.pin_moved(&mut cluster, self.options.cooldown, now);
        let mut planner = Planner::new(cluster).map_err(refused)?;
        let plan = planner.plan(&self.options.search).map_err(refused)?;
        let is_balanced = planner.cluster().policy.goal == Goal::Balance;
        // The plan of repairs has no step, so it tells of the cluster as it is.
        let is_met_better = |(rule, before)| plan.summary.unmet_wishes.get(rule).is_none_or(|after| after < before);
        let gains =
            !is_balanced || repairs.summary.unmet_wishes.iter().any(is_met_better) || self.is_more_even(&plan.summary);
        let gains = gains && !plan.waves.is_empty();
        Ok(Proposal { planner, plan, is_repair: false, gains })
    }

    /// Whether a plan lowers some imbalance, of hosts or of devices, by enough.
    fn is_more_even(&self, plan: &Summary) -> bool {
        let pairs = [
            (&plan.imbalance_before, &plan.imbalance_after),
            (&plan.device_imbalance_before, &plan.device_imbalance_after),
        ];
        pairs.into_iter().any(|(before, after)| {
            before
                .iter()
                .any(|(resource, before)| after.get(resource).is_some_and(|it| before - it >= self.options.min_gain))
        })
    }

    /// Cuts a plan down to the budget and the time that are left, and runs it if plans are run.
    fn act(
        &mut self,
        proposal: &mut Proposal,
        time_left: Option<Duration>,
        driver: &mut dyn Driver,
        operator: &mut dyn Operator,
    ) -> Result<Verdict, Failure> {
        let WatchOptions { budget, search, .. } = &self.options;
        let most_bytes = budget.map(|budget| budget.saturating_sub(self.history.bytes_copied()));
        let Proposal { planner, plan, is_repair, .. } = proposal;
        if let Some(most) = most_bytes.filter(|&most| !*is_repair && plan.summary.move_cost > most.into()) {
            // A small rest of the budget would gain next to nothing, and still start each partition's cooldown.
            let mut trial = capped(planner, if Some(4 * u128::from(most)) < budget.map(u128::from) { 0 } else { most });
            let cut = trial.plan(search).map_err(refused)?;
            if cut.summary.moves == 0 && !self.is_more_even(&cut.summary) {
                return Ok(Verdict::OverBudget);
            }
            (*planner, *plan) = (trial, cut);
        }
        if let Some((time, rate_limit)) = time_left.zip(driver.rate_limit()).filter(|_| !*is_repair) {
            let mut trial = planner.clone();
            let cut = plan_within(&mut trial, plan.clone(), search, Deadline { time, rate_limit }).map_err(refused)?;
            if cut.waves.is_empty() {
                return Ok(Verdict::OutsideWindow);
            }
            (*planner, *plan) = (trial, cut);
        }
        match self.options.run.clone() {
            Some(usual) => {
                self.run(planner, plan, RunOptions { most_bytes, starts_for: time_left, ..usual }, driver, operator)
            }
            None => Ok(Verdict::Ready),
        }
    }

    fn run(
        &mut self,
        planner: &Planner,
        plan: &Plan,
        options: RunOptions,
        driver: &mut dyn Driver,
        operator: &mut dyn Operator,
    ) -> Result<Verdict, Failure> {
        let mut checked = planner.check_plan(plan).map_err(refused)?;
        self.options.accept_unchecked.iter().for_each(|fact| _ = checked.accept_unchecked(fact));
        let run = Run::new(&checked, driver, options.clone())?;
        if options.most_bytes.is_some_and(|most| run.preview().left.iter().all(|change| change.bytes() > most)) {
            return Ok(Verdict::OverBudget);
        }
        self.gain_since = None;
        match run.execute(operator) {
            Ok(report) => {
                self.history.charge(report.bytes_started, operator.now());
                Ok(Verdict::Ran(report.into()))
            }
            Err(Failure::Temporary(cause)) => Ok(Verdict::Unsettled(Disturbance::Busy(cause))),
            Err(failure) => Err(failure),
        }
    }
}

fn refused(error: impl ToString) -> Failure {
    Failure::Refused(error.to_string())
}
