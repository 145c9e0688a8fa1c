//! The names in questions and answers.

use itertools::Itertools;

use crate::model::{Model, WorkloadId};
use crate::{AnswerError, Mistake, Name, Planner};

/// Values of a label that no host has: `new-zone-1`, `new-zone-2`, and so on.
pub(super) fn unused_values(model: &Model, label: &str) -> impl Iterator<Item = Name> {
    let kind = label.rsplit('/').next().unwrap_or_default();
    let values = (1..).map(move |number: usize| Name::from(format!("new-{kind}-{number}")));
    values.filter(move |value| model.hosts.iter().all(|host| host.label(label) != Some(value)))
}

impl Planner {
    /// By its name, or its familiar name. Several workloads may share the second.
    pub(super) fn workload_called(&self, argument: &str, typed: &str) -> Result<Option<WorkloadId>, AnswerError> {
        match self.cluster().workloads_called(typed)[..] {
            [] => Ok(None),
            [only] => Ok(self.model().workload_id(&only.name)),
            ref several => {
                let names = several.iter().map(|workload| &workload.name).sorted().join(" or ");
                Err(AnswerError::in_argument(
                    argument,
                    format!("several workloads are called {typed}"),
                    Some(format!("say {names}")),
                ))
            }
        }
    }

    pub(super) fn nearest_workload(&self, typed: &str) -> Option<String> {
        let names =
            self.cluster().workloads.iter().flat_map(|it| it.familiar_name().into_iter().chain([it.name.as_str()]));
        // A guest is also known by its bare id, or as `vm:100`.
        let id = typed.rsplit(':').next().unwrap_or(typed);
        let with_that_id = names.clone().find(|name| name.rsplit_once('/').is_some_and(|(_, last)| last == id));
        with_that_id.or_else(|| Mistake::nearest(typed, names)).map(|nearest| format!("did you mean `{nearest}`?"))
    }
}
