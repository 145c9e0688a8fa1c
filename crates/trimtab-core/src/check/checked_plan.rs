use std::collections::BTreeMap;

use super::order::{self, Constraints, Departure, Task};
use super::outcome::Outcome;
use super::position::Position;
use super::replay::{Replay, replay_unordered};
use super::summary;
use crate::model::{Layout, Model};
use crate::{Assignment, Cluster, Fault, Findings, Name, Plan, Step};

/// A plan that the checker has found safe on one cluster. Only [`Planner::check_plan`](crate::Planner::check_plan)
/// makes one, and every exporter and executor takes one.
///
/// It may be run wave by wave, or as [tasks](Self::tasks) in any order that their prerequisites allow.
pub struct CheckedPlan<'a> {
    start: Start<'a>,
    plan: &'a Plan,
    waves: &'a [Vec<Step>],
    tasks: Vec<Task>,
    outcome: Outcome,
    unchecked: BTreeMap<Name, String>,
}

/// What a plan is checked against.
#[derive(Clone, Copy)]
struct Start<'a> {
    cluster: &'a Cluster,
    model: &'a Model,
    layout: &'a Layout,
    departures: &'a [Departure],
}

impl<'a> Start<'a> {
    fn replay(self, waves: &[Vec<Step>], merges_steps: bool) -> Result<(Outcome, Constraints), Fault> {
        Replay { model: self.model, start: self.layout, waves, merges_steps }.with_constraints(self.departures)
    }

    fn check(self, plan: &'a Plan, waves: &'a [Vec<Step>], merges_steps: bool) -> Result<CheckedPlan<'a>, Fault> {
        let (outcome, constraints) = self.replay(waves, merges_steps)?;
        let tasks = order::derive(&constraints, waves);
        order::prove(self.model, &constraints, waves, &tasks)?;
        Ok(CheckedPlan { start: self, plan, waves, tasks, outcome, unchecked: self.cluster.policy.unchecked.clone() })
    }
}

impl<'a> CheckedPlan<'a> {
    /// Checks that a plan's steps are safe, and that it tells the truth about where they lead.
    pub(crate) fn new(
        cluster: &'a Cluster,
        model: &'a Model,
        layout: &'a Layout,
        plan: &'a Plan,
        departures: &'a [Departure],
    ) -> Result<Self, Fault> {
        let start = Start { cluster, model, layout, departures };
        let checked = if plan.unordered_steps.is_empty() {
            start.check(plan, &plan.waves, false)?
        } else {
            ensure!(plan.waves.is_empty(), "wave", "the plan has both waves and unordered steps");
            let outcome = replay_unordered(model, layout, &plan.unordered_steps)?;
            Self { start, plan, waves: &[], tasks: Vec::new(), outcome, unchecked: cluster.policy.unchecked.clone() }
        };
        summary::check(model, plan, &checked.outcome)?;
        Ok(checked)
    }

    /// The cluster that it starts from.
    pub fn cluster(&self) -> &'a Cluster {
        self.start.cluster
    }

    /// The plan as it was given. If that has unordered steps, only its end is checked, and there are no waves or tasks.
    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    /// The waves that were checked.
    pub fn waves(&self) -> &'a [Vec<Step>] {
        self.waves
    }

    /// The same steps, each with what it waits for, in order of wave.
    ///
    /// Any order that these allow keeps every rule that the waves keep, except `policy.throttle`. That limits how many
    /// copies run at once, so the executor applies it as it goes.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// One of a task's steps.
    pub fn step(&self, at: Position) -> &'a Step {
        &self.waves[at.wave][at.step]
    }

    /// Where each replica is once the waves have run.
    pub fn assignment(&self) -> Assignment {
        self.outcome.layout.named(self.start.model)
    }

    /// What is missing or broken then.
    pub fn findings(&self) -> &Findings {
        &self.outcome.findings
    }

    /// The facts that the cluster lacks, so that the checker could not go by them, each with the reason. No exporter or
    /// executor carries out a plan that has any.
    pub fn unchecked(&self) -> &BTreeMap<Name, String> {
        &self.unchecked
    }

    /// Takes a user's word that they accept the risk of one of those. Returns whether it was one.
    pub fn accept_unchecked(&mut self, fact: &str) -> bool {
        self.unchecked.remove(fact).is_some()
    }

    /// Checks other waves from the same start, for an executor that leaves steps out or puts them off. The steps of
    /// one partition in a wave are taken as one.
    pub fn with_waves<'b>(&self, waves: &'b [Vec<Step>]) -> Result<CheckedPlan<'b>, Fault>
    where
        'a: 'b,
    {
        let start: Start<'b> = self.start;
        Ok(CheckedPlan { unchecked: self.unchecked.clone(), ..start.check(self.plan, waves, true)? })
    }

    /// Checks other prerequisites for the same steps. A task can count only on what it lists itself, and not on what
    /// those wait for in their turn.
    pub fn with_tasks(&self, tasks: Vec<Task>) -> Result<Self, Fault> {
        let (outcome, constraints) = self.start.replay(self.waves, true)?;
        order::prove(self.start.model, &constraints, self.waves, &tasks)?;
        Ok(Self { tasks, outcome, unchecked: self.unchecked.clone(), ..*self })
    }
}

impl std::fmt::Debug for CheckedPlan<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CheckedPlan").field("waves", &self.waves).field("tasks", &self.tasks).finish_non_exhaustive()
    }
}
