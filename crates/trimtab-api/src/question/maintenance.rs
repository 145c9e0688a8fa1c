use itertools::Itertools;
use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Cluster, Invalid, Name};

use crate::error::Error;
use crate::json::{PlanFile, Subject, subject, with_unchecked};
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// In which fewest batches can hosts be restarted?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Maintenance {
    /// The hosts to restart, each a name or `label=value`. With none, all are.
    pub hosts: Vec<String>,
    /// Whether each batch comes with a plan that first moves off it the replicas that would block it.
    pub evacuate: bool,
}

impl Maintenance {
    fn selected(&self, cluster: &Cluster) -> Result<Vec<Name>, Invalid> {
        if self.hosts.is_empty() {
            return Ok(cluster.hosts.iter().map(|host| host.name.clone()).collect());
        }
        let selected = self.hosts.iter().map(|selector| cluster.select(selector)).flatten_ok().try_collect();
        selected.map_err(|mut invalid: Invalid| {
            invalid.mistakes.iter_mut().for_each(|mistake| mistake.path = vec!["hosts".into()]);
            invalid
        })
    }
}

impl Question for Maintenance {
    type Answer = trimtab_core::Maintenance;

    fn answer(&self, context: Context) -> Result<Response<Self::Answer>, Error> {
        let mut response = context.respond(|planner, options| match self.selected(planner.cluster())? {
            hosts if self.evacuate => planner.maintenance_with_evacuation(&hosts, options),
            hosts => planner.maintenance(&hosts),
        })?;
        // A batch's plan may have what-ifs of its own, which drain its hosts.
        for plan in response.answer.batches.iter_mut().filter_map(|batch| batch.plan.as_mut()) {
            plan.what_if = [&response.what_if[..], &plan.what_if].concat();
        }
        Ok(response)
    }
}

#[derive(Serialize)]
struct Json<'a> {
    batches: Vec<&'a [Name]>,
    blocked: Vec<BlockedJson<'a>>,
    proven: bool,
    plans: Vec<PlanFile<'a>>,
}

#[derive(Serialize)]
struct BlockedJson<'a> {
    host: &'a Name,
    reason: String,
    #[serde(flatten)]
    subject: Option<Subject<'a>>,
}

impl Answer for trimtab_core::Maintenance {
    fn is_yes(&self) -> bool {
        self.blocked.is_empty()
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let blocked = self.blocked.iter().map(|it| BlockedJson {
            host: &it.host,
            reason: it.to_string(),
            subject: it.evacuation.iter().chain(&it.need).find_map(subject),
        });
        let json = Json {
            batches: self.batches.iter().map(|batch| &batch.hosts[..]).collect(),
            blocked: blocked.collect(),
            proven: self.proven,
            plans: self.batches.iter().filter_map(|batch| batch.plan.as_ref().map(PlanFile)).collect(),
        };
        with_unchecked(json, unchecked, serializer)
    }
}
