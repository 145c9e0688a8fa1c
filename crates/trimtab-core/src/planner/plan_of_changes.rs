//! A checked plan for changes that an answer has made to the state by itself.

use super::{PlanError, Planner};
use crate::search::{Solution, StepReasons};
use crate::state::State;
use crate::{Effort, Plan, waves};

impl Planner {
    /// The plan that leads to where the state is now, or `None` if its steps have no safe order.
    pub(crate) fn plan_of_changes(&self, state: &mut State, why: &'static str) -> Result<Option<Plan>, PlanError> {
        let step_reasons = StepReasons::all(state, why);
        let schedule = waves::schedule(state);
        if !schedule.stuck.is_empty() {
            return Ok(None);
        }
        let solution = Solution { rounds: vec![schedule.waves], step_reasons, ..Solution::default() };
        let (waves, outcome) = self.first_safe(&solution).map_err(PlanError::Refused)?;
        let spares = state.placement.spare_hosts();
        Ok(Some(self.account(waves, outcome, &state.rules, &spares, self.summary_of_start(&spares), Effort::Quick)))
    }
}
