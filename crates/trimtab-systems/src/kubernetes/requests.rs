//! What a pod asks of its node, counted as the scheduler does.

use std::collections::BTreeMap;

use trimtab_core::{Quantity, Resources};

use super::field::Field;

/// In thousandths, by resource.
#[derive(Clone, Default)]
struct Amounts<'a>(BTreeMap<&'a str, u128>);

impl<'a> Amounts<'a> {
    fn read(field: Field<'a>) -> Self {
        Self(field.quantities().map(|(resource, amount)| (resource, amount.thousandths())).collect())
    }

    fn merge(&mut self, other: &Self, join: fn(u128, u128) -> u128) {
        for (resource, &amount) in &other.0 {
            let own = self.0.entry(resource).or_default();
            *own = join(*own, amount);
        }
    }

    fn add(&mut self, other: &Self) {
        self.merge(other, u128::saturating_add);
    }

    fn raise_to(&mut self, other: &Self) {
        self.merge(other, u128::max);
    }
}

pub(super) fn is_sidecar(init_container: Field<'_>) -> bool {
    init_container.get("restartPolicy").text() == "Always"
}

pub(super) fn of_pod(spec: Field<'_>, status: Field<'_>) -> Resources {
    let resize = Resize::read(status);
    let (mut total, mut sidecars, mut at_start) = <(Amounts, Amounts, Amounts)>::default();
    for container in spec.get("containers").items() {
        total.add(&resize.of_container(container));
    }
    for container in spec.get("initContainers").items() {
        if is_sidecar(container) {
            sidecars.add(&resize.of_container(container));
        } else {
            let mut beside_sidecars = asked_by(container);
            beside_sidecars.add(&sidecars);
            at_start.raise_to(&beside_sidecars);
        }
    }
    total.add(&sidecars);
    total.raise_to(&at_start);

    let whole_pod = Amounts::read(spec.get("resources.requests"));
    let held = resize.held(whole_pod.clone(), status);
    let is_shared = |resource: &str| matches!(resource, "cpu" | "memory") || resource.starts_with("hugepages-");
    total
        .0
        .extend(held.0.into_iter().filter(|(resource, _)| is_shared(resource) && whole_pod.0.contains_key(resource)));
    total.add(&Amounts::read(spec.get("overhead")));

    total
        .0
        .into_iter()
        .filter(|&(_, amount)| amount > 0)
        .map(|(name, amount)| (name, Quantity::saturating_from_thousandths(amount)))
        .collect()
}

/// A limit stands for a missing request. The API server has seen to that, but not in a manifest.
fn asked_by(container: Field<'_>) -> Amounts<'_> {
    let mut amounts = Amounts::read(container.get("resources.limits"));
    amounts.0.extend(Amounts::read(container.get("resources.requests")).0);
    amounts
}

/// While a pod is resized in place, what it holds differs from what it asks for.
struct Resize<'a> {
    statuses: BTreeMap<&'a str, Field<'a>>,
    is_infeasible: bool,
}

impl<'a> Resize<'a> {
    fn read(status: Field<'a>) -> Self {
        let statuses = status.get("containerStatuses").items().chain(status.get("initContainerStatuses").items());
        let is_refusal =
            |it: Field<'_>| it.get("type").text() == "PodResizePending" && it.get("reason").text() == "Infeasible";
        Self {
            statuses: statuses.map(|status| (status.get("name").text(), status)).collect(),
            is_infeasible: status.get("resize").text() == "Infeasible"
                || status.get("conditions").items().any(is_refusal),
        }
    }

    fn of_container(&self, container: Field<'a>) -> Amounts<'a> {
        match self.statuses.get(container.get("name").text()) {
            Some(&status) => self.held(asked_by(container), status),
            None => asked_by(container),
        }
    }

    /// The larger of the spec and the status, unless the spec will never be granted.
    fn held(&self, asked: Amounts<'a>, status: Field<'a>) -> Amounts<'a> {
        let mut held = Amounts::read(status.get("resources.requests"));
        held.raise_to(&Amounts::read(status.get("allocatedResources")));
        if !self.is_infeasible || held.0.is_empty() {
            held.raise_to(&asked);
        }
        held
    }
}
