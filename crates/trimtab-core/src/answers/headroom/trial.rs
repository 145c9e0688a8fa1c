//! The plan that shows whether a cluster with other hosts would do.

use itertools::Itertools;

use crate::{AnswerError, Change, Effort, Name, Options, Plan, Planner};

/// With up to so many partitions, a plan that is to survive may balance too.
const FEW_PARTITIONS: usize = 2_000;

impl Planner {
    pub(super) fn is_small(&self) -> bool {
        self.model().partitions.len() <= FEW_PARTITIONS
    }

    /// The label that a question names, and those of `policy.survive`.
    pub(super) fn labels_to_survive<'a>(&'a self, asked: Option<&'a str>) -> Result<Vec<&'a str>, AnswerError> {
        asked.map_or(Ok(()), |label| self.require_label(label))?;
        Ok(asked.into_iter().chain(self.cluster().policy.survive.iter().map(Name::as_str)).unique().collect())
    }

    /// A plan that `is_good`, and whose result survives.
    pub(super) fn trial_plan(
        &mut self,
        survive: &[&str],
        options: &Options,
        is_good: impl Fn(&Plan) -> bool,
    ) -> Result<Option<Plan>, AnswerError> {
        let options = options.clone().on_progress(|_| {});
        let (mut for_rules, mut for_goal) = (options.clone(), options.clone());
        (for_rules.ignores_goal, for_goal.effort) = (true, Effort::Quick);
        let Some(label) = survive.first() else {
            return Ok(Some(self.repair(if self.is_small() { &options } else { &for_rules })?).filter(is_good));
        };
        let survives = |planner: &Self, plan: &Plan| {
            let mut after = planner.clone();
            after.apply(Change::Assign(plan.assignment.clone())).is_ok()
                && survive.iter().all(|label| after.survives(label, &options))
        };
        let mut ways = vec![&for_rules];
        // The goal takes the longest, and matters only in that an even cluster has room on every host.
        if self.is_small() {
            let repairs = self.repair(&options)?;
            if !is_good(&repairs) || survives(self, &repairs) {
                return Ok(Some(repairs).filter(is_good));
            }
            ways.insert(0, &for_goal);
        }
        let mut plans = ways.into_iter().filter_map(|options| self.plan_to_survive(label, options));
        Ok(plans.find(|plan| is_good(plan) && (survive.len() == 1 || survives(self, plan))))
    }
}
