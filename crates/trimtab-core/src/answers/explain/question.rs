//! What is asked about, and the answer in short.

use itertools::Itertools;

use super::explanation::{Fate, ReplicaExplanation, Topic, Verdict};
use super::plan_end::{PlanEnd, needs};
use crate::model::{HostId, Layout, PartitionId, ReplicaId, WorkloadId};
use crate::state::State;
use crate::suggest::suggestion;
use crate::{AnswerError, Name, Planner, ReplicaSet};

/// What to explain. By default, the first workload that the plan leaves in trouble.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Question {
    /// A workload by its name or its familiar name, `workload/partition`, or a pod's `namespace/name`.
    pub subject: Option<String>,
    /// With a subject: why is it not on this host? Alone: what is on this host, and what arrives and leaves?
    pub host: Option<Name>,
}

impl Question {
    /// About a workload, or `workload/partition`.
    pub fn about(subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), host: None }
    }

    /// The question about one host.
    #[must_use]
    pub fn on(self, host: impl Into<Name>) -> Self {
        Self { host: Some(host.into()), ..self }
    }

    pub(super) fn resolve(&self, planner: &Planner) -> Result<Scope, AnswerError> {
        let model = planner.model();
        let host = self.host.as_ref().map(|name| {
            let known = model.hosts.iter().map(|host| &host.name);
            model.host_id(name).ok_or_else(|| {
                AnswerError::in_argument("host", format!("there is no host {name}"), suggestion(name, known))
            })
        });
        let subject = self.subject.as_ref().map(|subject| resolve_subject(planner, subject));
        Ok(Scope { subject: subject.transpose()?, host: host.transpose()? })
    }
}

/// Either name may hold a slash, so every division is tried.
fn resolve_subject(planner: &Planner, subject: &str) -> Result<(WorkloadId, Option<PartitionId>), AnswerError> {
    let model = planner.model();
    if let Some(workload) = planner.workload_called("for", subject)? {
        return Ok((workload, None));
    }
    let mut mistake = None;
    for (name, partition) in subject.match_indices('/').map(|(at, _)| (&subject[..at], &subject[at + 1..])) {
        let Some(workload) = planner.workload_called("for", name)? else { continue };
        if let Some(partition) = model.partition_id(workload, partition) {
            return Ok((workload, Some(partition)));
        }
        let known = model.workloads[workload].partitions().map(|known| &model.partition_names[known]);
        mistake = Some(AnswerError::in_argument(
            "for",
            format!("{name} has no partition {partition}"),
            suggestion(partition, known),
        ));
    }
    // A pod is a partition with a name of its own, and its workload's name starts with its namespace.
    let (prefix, own_name) = subject.split_at(subject.rfind('/').map_or(0, |at| at + 1));
    let in_namespace = model.workloads.entries().filter(|(_, row)| row.name.starts_with(prefix));
    let named =
        in_namespace.filter_map(|(workload, _)| Some((workload, Some(model.partition_id(workload, own_name)?))));
    if let (Ok(only), Err(_)) = (named.exactly_one(), own_name.parse::<u64>()) {
        return Ok(only);
    }
    let is_path = own_name.parse::<u64>().is_ok() || model.workloads.iter().all(|row| !row.name.starts_with(prefix));
    let name = prefix.strip_suffix('/').filter(|_| is_path).unwrap_or(subject);
    Err(mistake.unwrap_or_else(|| {
        AnswerError::in_argument("for", format!("there is no workload {name}"), planner.nearest_workload(name))
    }))
}

/// A question by id.
pub(super) struct Scope {
    subject: Option<(WorkloadId, Option<PartitionId>)>,
    host: Option<HostId>,
}

impl Scope {
    /// Gives an open question its subject. Returns false if nothing is in trouble.
    pub fn narrow_to_trouble(&mut self, end: &State) -> bool {
        if self.subject.is_none() && self.host.is_none() {
            let first = end.model().partitions.entries().find(|&(partition, _)| needs(end, partition).next().is_some());
            self.subject = first.map(|(_, row)| (row.workload, None));
        }
        self.subject.is_some() || self.host.is_some()
    }

    pub fn is_one_partition(&self) -> bool {
        matches!(self.subject, Some((_, Some(_))))
    }

    pub fn host_alone(&self) -> Option<HostId> {
        self.host.filter(|_| self.subject.is_none())
    }

    pub fn host_for_replica(&self) -> Option<HostId> {
        self.host.filter(|_| self.subject.is_some())
    }

    pub fn partitions(&self, start: &Layout, plan_end: &PlanEnd) -> Vec<PartitionId> {
        let is_on_host =
            |layout: &Layout, partition| layout.of(partition).iter().any(|held| Some(held.host) == self.host);
        match self.subject {
            Some((_, Some(partition))) => vec![partition],
            Some((workload, None)) => plan_end.model.workloads[workload].partitions().collect(),
            None => {
                let all = plan_end.model.partitions.ids();
                all.filter(|&partition| is_on_host(start, partition) || is_on_host(&plan_end.layout, partition))
                    .collect()
            }
        }
    }

    pub fn verdict(&self, end: &State, replica_explanations: &[ReplicaExplanation], troubled: &[ReplicaId]) -> Verdict {
        let (placement, model) = (&end.placement, end.model());
        let host = self.host_alone().map(|host| &model.hosts[host]);
        let topic = match (self.subject, host) {
            (Some((_, Some(partition))), _) => Topic::Replicas(ReplicaSet::Partition(model.partition_name(partition))),
            (Some((workload, None)), _) => Topic::Replicas(ReplicaSet::Workload(model.workloads[workload].called())),
            (None, Some(host)) => Topic::Host { host: host.name.clone(), state: host.state },
            (None, None) => return Verdict::NoTrouble,
        };
        let lacking = troubled.iter().filter(|&&replica| !end.spot(replica).is_placed());
        let lacking = lacking.map(|&replica| placement.partition(replica)).dedup();
        let missing = lacking.map(|partition| placement.shortfall(partition)).sum();
        let fates = replica_explanations.iter().map(|explained| match (explained.fate, host) {
            (fate @ (Fate::Stuck | Fate::Stays), _) | (fate, None) => fate,
            (_, Some(host)) if explained.host.as_ref() == Some(&host.name) => Fate::Added,
            _ => Fate::Dropped,
        });
        let counts = fates.clone().counts();
        let counts = fates.unique().map(|fate| (fate, if fate == Fate::Unplaced { missing } else { counts[&fate] }));
        Verdict::Replicas { topic, counts: counts.collect() }
    }
}
