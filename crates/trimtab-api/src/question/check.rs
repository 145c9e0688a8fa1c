use std::convert::identity;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::{RawValue, to_raw_value};
use trimtab_core::{Fault, Findings, Name, Plan, Position, Status, Task, Unplaced, Violation, WhatIf};
use trimtab_format::{Source, read_plan};

use crate::error::Error;
use crate::json::{AsInFile, PlanFile, with_unchecked};
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// What is missing or broken now?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {}

impl Question for Check {
    type Answer = Findings;

    fn answer(&self, context: Context) -> Result<Response<Findings>, Error> {
        context.respond(|planner, _| Ok::<_, Error>(planner.check()))
    }
}

impl Answer for Findings {
    fn is_yes(&self) -> bool {
        self.status == Status::Ok
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            status: &'a str,
            unplaced: Vec<AsInFile<'a, Unplaced>>,
            violations: Vec<AsInFile<'a, Violation>>,
        }
        let (unplaced, violations) = (self.unplaced.iter().map(AsInFile), self.violations.iter().map(AsInFile));
        let json =
            Json { status: self.status.as_str(), unplaced: unplaced.collect(), violations: violations.collect() };
        with_unchecked(json, unchecked, serializer)
    }
}

/// Is a plan, perhaps edited or old, safe to run? It is checked with the what-ifs that it was made with.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckPlan {
    /// The plan. In JSON it is the plan file.
    #[serde(serialize_with = "serialize_plan", deserialize_with = "deserialize_plan")]
    pub plan: Plan,
}

fn serialize_plan<S: Serializer>(plan: &Plan, serializer: S) -> Result<S::Ok, S::Error> {
    PlanFile(plan).serialize(serializer)
}

fn deserialize_plan<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Plan, D::Error> {
    let file = Box::<RawValue>::deserialize(deserializer)?;
    Source::new("the plan", file.get()).and_then(|source| read_plan(&source)).map_err(de::Error::custom)
}

/// Whether a plan is safe.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Safety {
    /// If it is, its steps with their [prerequisites](trimtab_core::CheckedPlan::tasks). If not, the first fault.
    pub tasks: Result<Vec<Task>, Fault>,
    /// Whether it has no waves, so that only its end is judged.
    pub end_state_only: bool,
    /// Whether the cluster has changed since the plan was made.
    pub is_stale: bool,
}

impl Question for CheckPlan {
    type Answer = Safety;

    fn answer(&self, mut context: Context) -> Result<Response<Safety>, Error> {
        let (plan, made_for) = (&self.plan, &self.plan.summary.fingerprint);
        context.what_if = after_recorded(&plan.what_if, context.what_if);
        let mut response = context.respond(|planner, _| {
            Ok::<_, Error>(Safety {
                tasks: planner.check_plan(plan).map(|checked| checked.tasks().to_vec()),
                end_state_only: !plan.unordered_steps.is_empty(),
                is_stale: !made_for.is_empty() && *made_for != planner.fingerprint(),
            })
        })?;
        response.unchecked.extend(plan.summary.unchecked.clone());
        Ok(response)
    }
}

/// Puts a plan's what-ifs first. Those that the request repeats count once.
fn after_recorded(recorded: &[WhatIf], mut own: Vec<WhatIf>) -> Vec<WhatIf> {
    for what_if in recorded {
        if let Some(repeated) = own.iter().position(|other| other == what_if) {
            own.remove(repeated);
        }
    }
    [recorded, &own].concat()
}

#[derive(Serialize)]
struct SafetyJson<'a> {
    safe: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    end_state_only: bool,
    stale: bool,
    fault: Option<FaultJson<'a>>,
    /// Each on one line.
    steps: Vec<Box<RawValue>>,
}

#[derive(Serialize)]
struct FaultJson<'a> {
    wave: Option<usize>,
    step: Option<usize>,
    rule: &'a Name,
    message: &'a str,
}

/// Counted from 1, like a fault's.
#[derive(Serialize)]
struct PositionJson {
    wave: usize,
    step: usize,
}

#[derive(Serialize)]
struct StepJson {
    #[serde(flatten)]
    at: PositionJson,
    waits_for: Vec<PositionJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    starts_with: Vec<PositionJson>,
}

fn steps(tasks: &[Task]) -> impl Iterator<Item = StepJson> {
    let position = |at: &Position| PositionJson { wave: at.wave + 1, step: at.step + 1 };
    tasks.iter().flat_map(move |task| {
        task.steps.iter().map(move |at| StepJson {
            at: position(at),
            waits_for: task.waits_for.iter().flat_map(|&other| &tasks[other].steps).map(position).collect(),
            starts_with: task.steps.iter().filter(|&other| other != at).map(position).collect(),
        })
    })
}

impl Answer for Safety {
    fn is_yes(&self) -> bool {
        self.tasks.is_ok()
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let fault = self.tasks.as_ref().err();
        let steps = steps(self.tasks.as_deref().map_or(&[], identity)).map(|step| to_raw_value(&step));
        let json = SafetyJson {
            safe: self.is_yes(),
            end_state_only: self.end_state_only,
            stale: self.is_stale,
            fault: fault.map(|it| FaultJson { wave: it.wave, step: it.step, rule: &it.rule, message: &it.message }),
            steps: steps.collect::<Result<_, _>>().map_err(ser::Error::custom)?,
        };
        with_unchecked(json, unchecked, serializer)
    }
}
