//! Proves a remedy by planning with it, and turns it down as far as it still works.

use std::iter::zip;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::plan_end::PlanEnd;
use crate::answers::bisect::smallest;
use crate::model::ReplicaId;
use crate::state::State;
use crate::{Cluster, Effort, Fix, Name, Options, Planner, Remedy};

/// Up to so many replicas, every trial is the very plan that the user would get.
const FEW_REPLICAS: usize = 500;

/// A remedy with a number to choose. At 0 it changes nothing, and the higher the number, the more it gives.
pub(super) struct Variable<'a> {
    most: u64,
    likely: Option<u64>,
    remedy: Box<dyn Fn(u64) -> Remedy + Send + Sync + 'a>,
}

impl<'a> Variable<'a> {
    pub fn new(most: impl Into<u64>, remedy: impl Fn(u64) -> Remedy + Send + Sync + 'a) -> Self {
        Self { most: most.into(), likely: None, remedy: Box::new(remedy) }
    }

    /// A change that is made or not.
    pub fn switch(remedy: Remedy) -> Self {
        Self::new(1_u64, move |_| remedy.clone())
    }

    /// A good guess saves trials.
    pub fn likely(self, number: u64) -> Self {
        Self { likely: Some(number), ..self }
    }
}

pub(super) struct Trials<'a> {
    cluster: &'a Cluster,
    plan_end: &'a PlanEnd,
    /// The partitions to mend, by workload and name.
    asked: Vec<(Name, Name)>,
    options: Options,
    /// If so, numbers are found by quick repairs, and only confirmed in earnest.
    is_large: bool,
}

pub(super) fn is_large(state: &State) -> bool {
    state.spots().len() > FEW_REPLICAS
}

impl<'a> Trials<'a> {
    pub fn new(
        cluster: &'a Cluster,
        plan_end: &'a PlanEnd,
        end: &State,
        troubled: &[ReplicaId],
        options: &Options,
    ) -> Self {
        let model = &plan_end.model;
        let partitions = troubled.iter().map(|&replica| end.placement.partition(replica)).dedup();
        let asked = partitions.map(|id| (model.workload_of(id).name.clone(), model.partition_names[id].clone()));
        Self {
            cluster,
            plan_end,
            asked: asked.collect(),
            options: options.clone().on_progress(|_| {}),
            is_large: is_large(end),
        }
    }

    /// The remedy with its variables as low as they go, if it works at all.
    pub fn prove(&self, variables: &[Variable]) -> Option<Fix> {
        let remedies = |numbers: &[u64]| {
            zip(variables, numbers)
                .filter(|&(_, &number)| number > 0)
                .map(|(variable, &number)| (variable.remedy)(number))
                .collect_vec()
        };
        let works = |numbers: &[u64]| self.works(&remedies(numbers));
        let numbers = if self.is_large {
            let estimate = lowest(variables, |numbers| self.works_quickly(&remedies(numbers)))?;
            if works(&estimate) { estimate } else { lowest(variables, works)? }
        } else {
            lowest(variables, works)?
        };
        (!self.options.should_stop()).then(|| Fix { remedies: remedies(&numbers) })
    }

    fn works(&self, changes: &[Remedy]) -> bool {
        // A plan begins with the same repairs, and the goal undoes none, so a large cluster is spared balancing.
        let repairs_all = || self.plan(changes, &self.repairs(self.options.effort)).is_some_and(|it| it.is_flawless());
        (self.is_large && repairs_all()) || self.mends(self.plan(changes, &self.options))
    }

    fn works_quickly(&self, changes: &[Remedy]) -> bool {
        self.mends(self.plan(changes, &self.repairs(Effort::Quick)))
    }

    fn repairs(&self, effort: Effort) -> Options {
        let mut options = self.options.clone();
        (options.repair_only, options.ignores_goal, options.effort) = (true, true, effort);
        options
    }

    fn mends(&self, plan_end: Option<PlanEnd>) -> bool {
        plan_end.is_some_and(|plan_end| plan_end.mends(&self.asked, self.plan_end))
    }

    fn plan(&self, changes: &[Remedy], options: &Options) -> Option<PlanEnd> {
        let cluster = Remedy::apply_all(changes, (!options.should_stop()).then_some(self.cluster)?)?;
        PlanEnd::of(&mut Planner::new(cluster).ok()?, options).ok()
    }
}

/// Numbers that work, none of which works one lower. The first variable is lowered first.
fn lowest(variables: &[Variable], works: impl Fn(&[u64]) -> bool) -> Option<Vec<u64>> {
    let mut known = FxHashMap::from_iter([(vec![0; variables.len()], false)]);
    let mut works = |numbers: Vec<u64>| *known.entry(numbers).or_insert_with_key(|numbers| works(numbers));
    let mut numbers = variables.iter().map(|variable| variable.most).collect_vec();
    if !works(numbers.clone()) {
        return None;
    }
    loop {
        let before = numbers.clone();
        for (index, variable) in variables.iter().enumerate() {
            let mut works_at = |number| works([&numbers[..index], &[number], &numbers[index + 1..]].concat());
            let high =
                variable.likely.filter(|&likely| likely < numbers[index] && works_at(likely)).unwrap_or(numbers[index]);
            let lower = high.checked_sub(1).filter(|&lower| works_at(lower));
            numbers[index] = lower.and_then(|lower| smallest(0..=lower, works_at)).unwrap_or(high);
        }
        if numbers == before {
            return Some(numbers);
        }
    }
}
