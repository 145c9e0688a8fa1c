//! The planner: it holds a valid cluster, and makes and checks plans for it.

mod change;
mod plan_of_changes;
mod reasons;
mod scheduler;
mod steps;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub use change::Change;

use crate::bound::{EndState, move_cost_bound};
use crate::check::{self, Outcome};
use crate::fingerprint::fingerprint;
use crate::model::{HostId, Layout, Model};
use crate::rules::RuleSet;
use crate::search::{self, Solution, SurvivalGuard};
use crate::state::State;
use crate::{
    CheckedPlan, Cluster, Departure, Effort, Fault, Findings, Invalid, Op, Options, Plan, PlanError, Quantity,
    Resources, Status, Step, Summary, measures,
};

/// A valid cluster, ready to be planned, changed and asked about.
#[derive(Clone)]
pub struct Planner {
    cluster: Cluster,
    layout: Layout,
    built: Built,
}

impl fmt::Debug for Planner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Planner").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

/// The first plan builds the state, which then holds the model and is kept for the next.
#[derive(Clone)]
enum Built {
    Model(Arc<Model>),
    State(Box<State>),
}

impl Planner {
    /// Validates a cluster.
    pub fn new(cluster: Cluster) -> Result<Self, Invalid> {
        let (model, layout) = Model::build(&cluster)?;
        Ok(Self { cluster, layout, built: Built::Model(Arc::new(model)) })
    }

    /// The cluster as it stands.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// Changes the cluster. If that would make it invalid, nothing changes.
    ///
    /// Closing a host takes time in proportion to the replicas on it. Other changes build the model anew.
    pub fn apply(&mut self, change: Change) -> Result<(), Invalid> {
        if let (Change::SetHostState(name, closed), Built::State(state)) = (&change, &mut self.built)
            && let Some(host) = state.model().host_id(name)
            // Opening a host may call for labels that it lacks, and closing one may make another a spare.
            && !closed.is_open() && state.model().policy.spare_hosts == 0
        {
            state.set_host_states(&[(host, *closed)]);
            return change.apply_to(&mut self.cluster);
        }
        self.apply_all([change])
    }

    /// Makes several changes as one: only their result must be valid.
    pub fn apply_all(&mut self, changes: impl IntoIterator<Item = Change>) -> Result<(), Invalid> {
        let mut cluster = self.cluster.clone();
        changes.into_iter().try_for_each(|change| change.apply_to(&mut cluster))?;
        *self = Self::new(cluster)?;
        Ok(())
    }

    /// Finds a plan, and checks it. The cluster stays as it is.
    pub fn plan(&mut self, options: &Options) -> Result<Plan, PlanError> {
        options.with_threads(|| {
            let state = self.state();
            let spares = state.placement.spare_hosts();
            let solution = search::solve(state, options);
            let cut_short = options.should_stop();
            options.report("checking", 0, 1);
            let (checked, summary) = rayon::join(|| self.first_safe(&solution), || self.summary_of_start(&spares));
            let (waves, outcome) = checked.map_err(PlanError::Refused)?;
            let Built::State(state) = &self.built else { unreachable!("the search has used it") };
            let guard = SurvivalGuard::new(state).filter(|_| !options.repair_only && !options.ignores_goal);
            let exposure = guard.map_or(0, |guard| guard.exposure_in(self.model(), &outcome.layout));
            let effort = if cut_short || options.ignores_goal { Effort::Quick } else { options.effort };
            let summary = Summary { cut_short, limited_by_loss_of: solution.limited_by_loss_of, ..summary };
            let mut plan = self.account(waves, outcome, &state.rules, &spares, summary, effort);
            plan.summary.unmet_wishes.extend((exposure > 0).then(|| ("survive".into(), exposure)));
            if self.model().stays_put && plan.status != Status::Ok {
                plan.would_help = self.helpful_moves(plan.unplaced.len() + plan.violations.len(), options);
            }
            if options.end_state_only {
                plan.unordered_steps = plan.waves.drain(..).flatten().collect();
                (plan.summary.end_state_only, plan.summary.waves) = (true, 0);
            }
            Ok(plan)
        })?
    }

    /// The waves of the plan and where they lead, without its figures and reasons.
    pub(crate) fn dry_run(&mut self, options: &Options) -> Result<(Vec<Vec<Step>>, Outcome), PlanError> {
        let solution = search::solve(self.state(), options);
        self.first_safe(&solution).map_err(PlanError::Refused)
    }

    /// The running totals of the cluster as it stands.
    pub(crate) fn state(&mut self) -> &mut State {
        if let Built::Model(model) = &self.built {
            let spares = measures::spares(model, &self.layout);
            self.built = Built::State(Box::new(State::new(model.clone(), &self.layout, &spares)));
        }
        let Built::State(state) = &mut self.built else { unreachable!("it has just been built") };
        state.restart();
        state.rules.end_state_only = false;
        state
    }

    /// What is missing or broken now.
    pub fn check(&self) -> Findings {
        check::judge(self.model(), &self.layout)
    }

    /// Checks that a plan, perhaps edited or old, is safe on this cluster, and gives each step its prerequisites.
    pub fn check_plan<'a>(&'a self, plan: &'a Plan) -> Result<CheckedPlan<'a>, Fault> {
        self.check_plan_during(plan, &[])
    }

    /// Checks that some steps, which need be no whole plan, are safe on this cluster.
    pub fn check_waves(&self, waves: &[Vec<Step>]) -> Result<(), Fault> {
        check::replay(self.model(), &self.layout, waves).map(drop)
    }

    /// As [`check_plan`](Self::check_plan), for an executor that has steps under way. The cluster is as it will be once those are over, and the
    /// plan's steps wait for what they have yet to free.
    pub fn check_plan_during<'a>(
        &'a self,
        plan: &'a Plan,
        departures: &'a [Departure],
    ) -> Result<CheckedPlan<'a>, Fault> {
        CheckedPlan::new(&self.cluster, self.model(), &self.layout, plan, departures)
    }

    /// A hash of the cluster that ignores order. A plan whose summary has another was made for a different cluster.
    pub fn fingerprint(&self) -> String {
        fingerprint(self.model(), &self.layout)
    }

    /// The best way of the solution that the checker accepts. Rounds are each safe, but a few promises span the whole
    /// plan, and rounds strung together may break one.
    fn first_safe(&self, solution: &Solution) -> Result<(Vec<Vec<Step>>, Outcome), Fault> {
        let replay = |waves: Vec<_>| {
            let waves = steps::name_waves(self.model(), &self.layout, &waves, &solution.step_reasons);
            let outcome = match solution.is_unordered {
                true => check::replay_unordered(self.model(), &self.layout, waves.iter().flatten()),
                false => check::replay(self.model(), &self.layout, &waves),
            };
            outcome.map(|outcome| (waves, outcome))
        };
        let first_rounds = |count: usize| solution.rounds.iter().take(count).flatten().collect();
        let ways = solution.direct.iter().map(|direct| direct.iter().collect());
        let mut ways = ways.chain((2..=solution.rounds.len()).rev().map(first_rounds));
        ways.find_map(|way| replay(way).ok()).map_or_else(|| replay(first_rounds(1)), Ok)
    }

    /// The figures that don't depend on the plan.
    fn summary_of_start(&self, spares: &[HostId]) -> Summary {
        let imbalance_before = measures::imbalance(self.model(), &self.layout, spares);
        Summary { imbalance_before, fingerprint: self.fingerprint(), ..Summary::default() }
    }

    fn account(
        &self,
        waves: Vec<Vec<Step>>,
        outcome: Outcome,
        rules: &RuleSet,
        spares: &[HostId],
        summary: Summary,
        effort: Effort,
    ) -> Plan {
        let (model, start, end) = (self.model(), &self.layout, &outcome.layout);
        let Findings { status, mut unplaced, mut violations } = outcome.findings;
        let ended = LazyCell::new(|| State::new(model.clone(), end, spares));
        if !unplaced.is_empty() {
            reasons::give_reasons(&ended, &mut unplaced);
        }
        if !outcome.stranded.is_empty() {
            reasons::say_why_stranded(&ended, &outcome.stranded, &mut violations);
        }
        let mut unchecked = model.policy.unchecked.clone();
        if model.stays_put && waves.iter().flatten().nth(1).is_some() {
            let doubt = scheduler::could_be_crowded_out(&State::new(model.clone(), start, spares), end);
            unchecked.extend(doubt.map(|doubt| ("order".into(), doubt)));
        }
        let unmet_wishes = if rules.has_soft_rules() { reasons::unmet_wishes(&ended) } else { BTreeMap::new() };
        let summarise = || {
            let count =
                |is_counted: fn(&Op) -> bool| waves.iter().flatten().filter(|step| is_counted(&step.op)).count();
            let imbalance_after = measures::imbalance(model, end, spares);
            let tolerance = |resource: usize| {
                let reached = imbalance_after.get(&model.resources[resource]);
                reached.map_or(0.0, |reached| reached + 1e-5).max(model.policy.tolerance)
            };
            let ending = EndState { layout: end, move_cost: outcome.move_cost, spares, tolerance: &tolerance };
            let bound = move_cost_bound(model, &rules.eligibility, start, &ending, effort);
            let moves = count(|op| matches!(op, Op::Move { .. }));
            Summary {
                moves,
                over_caps: self.over_caps(moves as u64, Quantity(outcome.move_cost)),
                unchecked,
                adds: count(|op| matches!(op, Op::Add(_))),
                drops: count(|op| matches!(op, Op::Drop(_))),
                leads: count(|op| matches!(op, Op::Lead(_))),
                resizes: count(|op| matches!(op, Op::Resize(_))),
                activates: count(|op| matches!(op, Op::Activate(_))),
                waves: waves.len(),
                move_cost: Quantity(outcome.move_cost),
                move_cost_bound: Quantity(bound),

                imbalance_after,
                device_imbalance_before: measures::device_imbalance(model, start),
                device_imbalance_after: measures::device_imbalance(model, end),
                hosts_used: measures::hosts_used(model, end),
                divergence: measures::divergence(model, start, end),
                unmet_wishes,
                cost_before: measures::cost(model, start, &[]),
                cost_after: measures::cost(model, end, &waves),
                ..summary
            }
        };
        let (summary, assignment) = rayon::join(summarise, || end.named(model));
        let led = model.workloads.iter().filter(|workload| workload.leader.is_some());
        Plan {
            status,
            summary,
            waves,
            unordered_steps: Vec::new(),
            assignment,
            unplaced,
            violations,
            would_help: Vec::new(),
            led_workloads: led.map(|workload| workload.name.clone()).collect(),
            what_if: Vec::new(),
        }
    }

    /// Repairs are never capped, so they may take a plan past its caps.
    fn over_caps(&self, moves: u64, cost: Quantity) -> Resources {
        let policy = &self.cluster.policy;
        let caps = [
            ("max_moves", policy.max_moves.map(Quantity::from), moves.into()),
            ("max_move_cost", policy.max_move_cost, cost),
        ];
        let excess = caps
            .into_iter()
            .filter_map(|(key, cap, spent)| Some((key, Quantity(spent.0 - cap.filter(|&cap| cap < spent)?.0))));
        excess.collect()
    }

    pub(crate) fn model(&self) -> &Arc<Model> {
        match &self.built {
            Built::Model(model) => model,
            Built::State(state) => &state.placement.model,
        }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }
}
