//! Taints, and which of them a pod tolerates.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Either, Itertools};
use rustc_hash::FxHashSet;
use trimtab_core::{Host, Name, Workload};

use super::field::Field;

/// With more values of a key than this that no toleration tells apart, they are written as one.
/// An autoscaler puts the time in its taints, and a pod that tolerates everything would have to list them all.
const MOST_ALIKE: usize = 8;
const ANY_VALUE: &str = "*";

/// The key of the taint with which a run closes a node for a moment.
pub(super) const STEERING: &str = "trimtab/steering";

pub(super) struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

impl Taint {
    pub fn read(taint: Field<'_>) -> Self {
        let key = taint.get("key").required_text().into();
        Self { key, value: taint.get("value").name(), effect: taint.get("effect").name() }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Toleration {
    /// Empty for any.
    key: Name,
    /// None for any.
    value: Option<Name>,
    /// Empty for any.
    effect: Name,
}

impl Toleration {
    pub fn read(toleration: Field<'_>) -> Self {
        let (key, operator) = (toleration.get("key").name(), toleration.get("operator").text());
        let value = (operator != "Exists" && !key.is_empty()).then(|| toleration.get("value").name());
        Self { key, value, effect: toleration.get("effect").name() }
    }

    /// Whether it lets a pod onto a node that is cordoned, or that a run has closed.
    pub fn opens_closed_nodes(&self) -> bool {
        matches!(self.key.as_str(), "" | STEERING | "node.kubernetes.io/unschedulable")
            && matches!(self.effect.as_str(), "" | "NoSchedule")
    }
}

/// The cluster's taints: their effects, by key and value.
#[derive(Default)]
pub(super) struct Taints(BTreeMap<Name, BTreeMap<Name, BTreeSet<Name>>>);

impl Taints {
    pub fn new<'a>(taints: impl Iterator<Item = &'a Taint>, tolerations: impl Iterator<Item = &'a Toleration>) -> Self {
        let mut all = Self::default();
        for Taint { key, value, effect } in taints {
            all.0.entry(key.clone()).or_default().entry(value.clone()).or_default().insert(effect.clone());
        }
        let named: FxHashSet<_> = tolerations.filter_map(|it| Some((&it.key, it.value.as_ref()?))).collect();
        for (key, values) in &mut all.0 {
            let alike = values.keys().filter(|&value| !named.contains(&(key, value))).cloned().collect_vec();
            if alike.len() > MOST_ALIKE {
                let effects = alike.iter().filter_map(|value| values.remove(value)).flatten().collect();
                values.insert(ANY_VALUE.into(), effects);
            }
        }
        all
    }

    /// What the cluster file calls a taint.
    pub fn name(&self, Taint { key, value, effect }: &Taint) -> Name {
        let is_kept = self.0.get(key).is_some_and(|values| values.contains_key(value));
        spelt(key, if is_kept { value } else { ANY_VALUE }, effect)
    }

    /// In order, and each once.
    pub fn tolerated(&self, tolerations: &[Toleration]) -> Vec<Name> {
        let mut names = BTreeSet::new();
        for toleration in tolerations {
            for (key, values) in one_or_all(&self.0, Some(&toleration.key).filter(|key| !key.is_empty())) {
                for (value, effects) in one_or_all(values, toleration.value.as_ref()) {
                    let effects = effects.iter().filter(|&it| toleration.effect.is_empty() || *it == toleration.effect);
                    names.extend(effects.map(|effect| spelt(key, value, effect)));
                }
            }
        }
        names.into_iter().collect()
    }
}

pub(super) fn are_tolerated(host: &Host, workload: &Workload) -> bool {
    host.taints.iter().all(|taint| workload.tolerate.binary_search(taint).is_ok())
}

fn one_or_all<'a, T>(map: &'a BTreeMap<Name, T>, key: Option<&Name>) -> impl Iterator<Item = (&'a Name, &'a T)> {
    match key {
        Some(key) => Either::Left(map.get_key_value(key).into_iter()),
        None => Either::Right(map.iter()),
    }
}

/// As `kubectl` spells it.
fn spelt(key: &str, value: &str, effect: &str) -> Name {
    let equals = if value.is_empty() { "" } else { "=" };
    format!("{key}{equals}{value}:{effect}").into()
}
