use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Options, Planner, Status, WhatIf};
use trimtab_format::Diagnostic;
use trimtab_run::{Deadline, capped, plan_within};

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
    /// A cap on the bytes that are copied for the goal and soft rules. `policy.move_cost` must be a size.
    pub max_bytes: Option<u64>,
    /// Caps those bytes so that the plan runs in some time.
    pub finish_within: Option<TimeBound>,
}

/// How long a plan may take to run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TimeBound {
    /// The time.
    pub seconds: u64,
    /// The bytes a second that each host may copy.
    pub rate_limit: NonZeroU64,
}

impl Plan {
    fn is_bounded(&self) -> bool {
        self.max_bytes.is_some() || self.finish_within.is_some()
    }

    /// Leaves the planner with the cap that the plan was made under.
    fn plan(&self, planner: &mut Planner, options: &Options) -> Result<trimtab_core::Plan, Error> {
        if self.is_bounded() && planner.cluster().policy.move_cost == "replicas" {
            let refusal =
                Diagnostic::new("a bound in bytes or in time needs the sizes of replicas, and moves are only counted");
            return Err(Error::Input(
                refusal.help("set `policy.move_cost` to the resource with their bytes, such as disk").into(),
            ));
        }
        if let Some(most) = self.max_bytes {
            *planner = capped(planner, most);
        }
        let plan = planner.plan(options)?;
        let Some(TimeBound { seconds, rate_limit }) = self.finish_within else { return Ok(plan) };
        Ok(plan_within(planner, plan, options, Deadline { time: Duration::from_secs(seconds), rate_limit })?)
    }
}

impl Question for Plan {
    type Answer = trimtab_core::Plan;

    fn answer(&self, mut context: Context) -> Result<Response<Self::Answer>, Error> {
        context.options.end_state_only = self.no_waves;
        let mut response = context.respond(|planner, options| self.plan(planner, options))?;
        let cap = response.planner.cluster().policy.max_move_cost.filter(|_| self.is_bounded());
        response.what_if.extend(cap.map(|cap| WhatIf::set(&["policy", "max_move_cost"], cap)));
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
