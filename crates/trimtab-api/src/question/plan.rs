use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::Status;

use crate::error::Error;
use crate::json::PlanFile;
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// What are the fewest safe moves that repair and balance the cluster?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// Whether to give an end state alone, with no safe order of steps to reach it.
    pub no_waves: bool,
}

impl Question for Plan {
    type Answer = trimtab_core::Plan;

    fn answer(&self, mut context: Context) -> Result<Response<Self::Answer>, Error> {
        context.options.end_state_only = self.no_waves;
        let mut response = context.respond(|planner, options| planner.plan(options))?;
        let plan = &mut response.answer;
        plan.what_if.clone_from(&response.what_if);
        let objections = trimtab_systems::objections(response.planner.cluster(), plan);
        plan.summary.unchecked.extend(objections);
        response.unchecked.clone_from(&plan.summary.unchecked);
        Ok(response)
    }
}

impl Answer for trimtab_core::Plan {
    fn is_yes(&self) -> bool {
        self.status == Status::Ok
    }

    /// A plan file has `unchecked` in its summary.
    fn serialize_with<S: Serializer>(&self, _: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        PlanFile(self).serialize(serializer)
    }
}
