//! What makes `kubectl drain`, or the API server, refuse to evict a pod.

use trimtab_core::{Policy, Workload};

use super::field::Field;
use super::pod::{Id, Pod};
use super::selector::{Selection, Term};
use super::{ImportOptions, note};
use crate::common::Notes;

/// A `PodDisruptionBudget`.
pub(super) struct Budget {
    pub id: Id,
    pub pods: Selection,
    allowed: u32,
    /// Whether a pod that is not ready may go without it.
    spares_unready: bool,
}

impl Budget {
    /// `None` if it selects nothing.
    pub fn read(object: Field<'_>) -> Option<Self> {
        let (id, spec, status) = (Id::read(object.get("metadata")), object.get("spec"), object.get("status"));
        // An empty selector matched nothing before the API was stable, and matches everything since.
        let is_void = |labels: &Term| labels.0.is_empty() && object.get("apiVersion").text() == "policy/v1beta1";
        let labels = Term::of_labels(spec.get("selector")).filter(|labels| !is_void(labels))?;
        let number = |field: Field<'_>| field.number::<i64>().unwrap_or(0);
        let is_current = number(status.get("observedGeneration")) >= number(object.get("metadata.generation"));
        let desired = number(status.get("desiredHealthy"));
        Some(Self {
            pods: Selection { namespaces: vec![id.namespace.clone()], namespace_labels: None, labels },
            allowed: number(status.get("disruptionsAllowed")).try_into().ok().filter(|_| is_current).unwrap_or(0),
            spares_unready: spec.get("unhealthyPodEvictionPolicy").text() == "AlwaysAllow"
                || (desired > 0 && number(status.get("currentHealthy")) >= desired),
            id,
        })
    }

    /// Whether evicting a pod that it selects takes from it.
    fn binds(&self, pod: &Pod) -> bool {
        pod.is_running() && (pod.is_ready != Some(false) || !self.spares_unready)
    }

    pub fn blocks(&self, pod: &Pod) -> bool {
        self.allowed == 0 && self.binds(pod)
    }
}

/// Gives a workload the budgets of its pods, and the reason why no drain can take them, if there is one.
pub(super) fn restrict<'a>(
    workload: &mut Workload,
    pods: impl Iterator<Item = (&'a Pod, &'a [&'a Budget])>,
    options: &ImportOptions,
    policy: &mut Policy,
    notes: &mut Notes,
) {
    for (pod, budgets) in pods.filter(|(pod, _)| pod.node.is_some()) {
        for budget in budgets.iter().filter(|budget| budget.binds(pod)) {
            let name = budget.id.to_string().into();
            if !workload.budgets.contains(&name) {
                workload.budgets.push(name.clone());
                policy.budgets.insert(name, budget.allowed);
            }
        }
        let cause = match (budgets, pod.rules.node_data) {
            ([one, other, ..], _) if pod.is_running() => {
                format!(
                    "it is under the disruption budgets {} and {}, and Kubernetes evicts no pod that has two",
                    one.id, other.id
                )
            }
            (_, Some(volume)) if !options.delete_emptydir_data => {
                format!("it would lose the data in its {volume}. To allow that, import with --delete-emptydir-data")
            }
            _ => continue,
        };
        notes.about(note::undrainable_pod(&cause), &pod.id);
        workload.undrainable.get_or_insert(cause);
    }
}
