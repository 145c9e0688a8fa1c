//! A checked plan for changes that an answer has made to the state by itself.

use super::{PlanError, Planner};
use crate::Plan;
use crate::search::{Course, Motives};
use crate::state::State;
use crate::waves;

impl Planner {
    /// The plan that leads to where the state is now, or `None` if its steps have no safe order.
    pub(crate) fn witness(&self, state: &mut State, why: &'static str) -> Result<Option<Plan>, PlanError> {
        let motives = Motives::all(state, why);
        let schedule = waves::schedule(state);
        if !schedule.stuck.is_empty() {
            return Ok(None);
        }
        let course = Course { rounds: vec![schedule.waves], motives, ..Course::default() };
        let (waves, outcome) = self.first_safe(&course).map_err(PlanError::Refused)?;
        let spares = state.placement.spare_hosts();
        Ok(Some(self.account(waves, outcome, &state.rules, &spares, self.summary_of_start(&spares))))
    }
}
