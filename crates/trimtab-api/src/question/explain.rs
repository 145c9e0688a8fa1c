use serde::{Deserialize, Serialize, Serializer};
use trimtab_core::{Explanation, Facts, Name, PartitionName, Status};

use crate::error::Error;
use crate::json::{AsInFile, FixJson, fixes, sentences, with_unchecked};
use crate::request::{Context, Question};
use crate::response::{Answer, Response, Unchecked};

/// Why does the plan leave some replicas as it does, and what would fix those in trouble?
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Explain {
    /// A workload, or `workload/partition`. By default, the first workload that the plan leaves in trouble.
    #[serde(rename = "for")]
    pub subject: Option<String>,
    /// With a subject: why is it not on this host? Alone: what is on this host, and what arrives and leaves?
    pub host: Option<Name>,
}

impl Question for Explain {
    type Answer = Explanation;

    fn answer(&self, context: Context) -> Result<Response<Explanation>, Error> {
        let mut question = trimtab_core::Question::default();
        (question.subject, question.host) = (self.subject.clone(), self.host.clone());
        context.respond(|planner, options| planner.explain(&question, options))
    }
}

#[derive(Serialize)]
struct Json<'a> {
    status: &'a str,
    verdict: String,
    example: Option<String>,
    tally: String,
    hosts: Vec<HostJson<'a>>,
    replicas: Vec<ReplicaJson<'a>>,
    fixes: Vec<FixJson>,
    cut_short: bool,
}

#[derive(Serialize)]
struct HostJson<'a> {
    host: &'a Name,
    rules: Vec<&'a Name>,
    messages: Vec<String>,
    #[serde(serialize_with = "serialize_facts")]
    facts: Vec<Facts>,
}

fn serialize_facts<S: Serializer>(facts: &[Facts], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(facts.iter().map(AsInFile))
}

#[derive(Serialize)]
struct ReplicaJson<'a> {
    workload: &'a Name,
    partition: &'a Name,
    fate: &'a str,
    from: Option<&'a Name>,
    host: Option<&'a Name>,
    reasons: Vec<String>,
}

impl Answer for Explanation {
    fn is_yes(&self) -> bool {
        self.status == Status::Ok
    }

    fn serialize_with<S: Serializer>(&self, unchecked: &Unchecked, serializer: S) -> Result<S::Ok, S::Error> {
        let hosts = self.hosts.iter().map(|it| HostJson {
            host: &it.host,
            rules: it.objections.iter().map(|(rule, _)| rule).collect(),
            messages: sentences(it.objections.iter().map(|(_, objection)| objection)),
            facts: it.objections.iter().map(|(_, objection)| objection.facts()).collect(),
        });
        let replicas = self.replicas.iter().map(|it| ReplicaJson {
            workload: &it.workload,
            partition: &it.partition,
            fate: it.fate.as_str(),
            from: it.from.as_ref(),
            host: it.host.as_ref(),
            reasons: sentences(&it.reasons),
        });
        let json = Json {
            status: self.status.as_str(),
            verdict: self.verdict.to_string(),
            example: self.example.as_ref().map(PartitionName::path),
            tally: sentences(&self.tally).concat(),
            hosts: hosts.collect(),
            replicas: replicas.collect(),
            fixes: fixes(&self.fixes),
            cut_short: self.cut_short,
        };
        with_unchecked(json, unchecked, serializer)
    }
}
