use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Assignment, Cluster, Name, Plan, Planner, Role, WhatIf};
use trimtab_format::{Diagnostic, Source, is_plan, read_plan};

use crate::error::Error;
use crate::input::Input;
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// How far is another assignment from the input's? Either side may be a plan file alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Diff {
    /// The cluster file or plan file to compare with the input.
    pub other: File,
}

/// A file within a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    /// What errors call it.
    pub name: String,
    /// All of it.
    pub text: String,
}

impl From<&Source> for File {
    fn from(source: &Source) -> Self {
        Self { name: source.name().into(), text: source.text().into() }
    }
}

enum Side {
    Cluster(Box<Planner>),
    Plan(Box<Plan>),
}

impl Side {
    fn read(input: Input, what_if: &[WhatIf]) -> Result<Self, Error> {
        Ok(match input.sources() {
            [only] if is_plan(only) => Self::Plan(read_plan(only)?.into()),
            // Comparing deletes nothing, so partitions that are on their way out are no mistake.
            _ => Self::Cluster(input.planner(what_if, true)?.into()),
        })
    }

    fn assignment(&self) -> &Assignment {
        match self {
            Self::Cluster(planner) => &planner.cluster().assignment,
            Self::Plan(plan) => &plan.assignment,
        }
    }

    fn led_workloads(&self) -> Vec<Name> {
        match self {
            Self::Cluster(planner) => {
                let led = planner.cluster().workloads.iter().filter(|workload| workload.leader);
                led.map(|workload| workload.name.clone()).collect()
            }
            Self::Plan(plan) => plan.led_workloads.clone(),
        }
    }
}

impl Question for Diff {
    type Answer = trimtab_core::Diff;

    /// The response's planner is the first side that is a cluster, or else an empty cluster.
    fn answer(&self, Context { input, what_if, .. }: Context) -> Result<Response<Self::Answer>, Error> {
        let baseline = Side::read(input, &what_if)?;
        let other = Side::read(Input::Files(vec![Source::new(&self.other.name, self.other.text.as_str())?]), &what_if)?;
        let led_workloads = [baseline.led_workloads(), other.led_workloads()].concat();
        let answer = trimtab_core::diff(baseline.assignment(), other.assignment(), &led_workloads);
        let planner = match (baseline, other) {
            (Side::Cluster(planner), _) | (_, Side::Cluster(planner)) => *planner,
            _ if what_if.is_empty() => Planner::new(Cluster::default())?,
            _ => {
                return Err(Error::Input(
                    Diagnostic::new("what-ifs change a cluster file, and both of these are plans").into(),
                ));
            }
        };
        Ok(Response { answer, unchecked: Unchecked::new(), what_if, planner })
    }
}

#[derive(Serialize)]
struct Json<'a> {
    divergence: f64,
    matched: usize,
    total: usize,
    replicas: Vec<ReplicaJson<'a>>,
}

#[derive(Serialize)]
struct ReplicaJson<'a> {
    workload: &'a Name,
    partition: &'a Name,
    host: &'a Name,
    baseline: Option<&'a str>,
    other: Option<&'a str>,
}

impl Answer for trimtab_core::Diff {
    fn is_yes(&self) -> bool {
        true
    }

    fn serialize_with<S: Serializer>(&self, _: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let replicas = self.replicas.iter().map(|it| ReplicaJson {
            workload: &it.workload,
            partition: &it.partition,
            host: &it.host,
            baseline: it.baseline.map(Role::as_str),
            other: it.other.map(Role::as_str),
        });
        let json = Json {
            divergence: self.divergence,
            matched: self.matched,
            total: self.total,
            replicas: replicas.collect(),
        };
        json.serialize(serializer)
    }
}
