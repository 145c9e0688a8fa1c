//! When a pod fits its node, and still its replacement would not come, or could not be steered there.

use itertools::Itertools;
use trimtab_core::Name;

use super::journey::{Journey, Pods};
use crate::kubernetes::pod::{Owner, Pod};

/// `is_sibling_moving` says whether another pod of its controller is on its way.
pub(super) fn objection(
    journey: &Journey,
    pod: &Pod,
    to: &Name,
    pods: &Pods,
    is_sibling_moving: bool,
) -> Option<String> {
    let Owner::Controller { kind, name } = &pod.owner else { return None };
    let number = |pod: &Pod| pod.id.name.rsplit('-').next().and_then(|number| number.parse::<u64>().ok());
    let holds_up = |other: &Pod| number(other) < number(pod) && (other.is_terminating || other.is_ready != Some(true));
    let mut templates =
        journey.siblings(pods).filter(|it| !it.is_terminating).map(|it| it.labels.get("pod-template-hash"));
    match kind.as_str() {
        "StatefulSet" if pod.node.is_some() && (is_sibling_moving || journey.siblings(pods).any(holds_up)) => {
            Some(format!("the StatefulSet {name} replaces a pod only while its others are ready"))
        }
        "Deployment" if !templates.all_equal() => Some(format!("the Deployment {name} is being rolled out")),
        _ => is_refused_alone(pod, to, pods)
            .then(|| "its spread has `minDomains` and heeds taints, so closing the other nodes would keep it off that one too".into()),
    }
}

/// With the other nodes tainted, such a spread finds too few domains, and takes the emptiest to hold no pod.
fn is_refused_alone(pod: &Pod, to: &Name, pods: &Pods) -> bool {
    let mut spreads = pod.rules.spreads.iter().filter(|it| !it.soft && it.honors_taints && it.min_domains.is_some());
    spreads.any(|spread| {
        let is_there = |other: &&Pod| other.id == pod.id || (other.node.as_ref() == Some(to) && !other.is_terminating);
        let neighbours = pods.values().filter(|other| other.id.namespace == pod.id.namespace).filter(is_there);
        let counted =
            neighbours.filter(|other| spread.over.as_ref().is_some_and(|it| it.labels.accepts(&other.labels)));
        counted.count() > spread.skew as usize
    })
}
