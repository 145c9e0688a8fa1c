//! A rule on a label that no host has is most often a slip, and would be void without a word.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Path, Validator};
use crate::{Cluster, Mistake, Name, Rule};

/// Importers name their own labels so, and nobody types them.
const OWN_PREFIX: &str = "trimtab/";

/// A rule that no host's labels answer to.
struct Absence<'a> {
    path: Path<'a>,
    label: &'a Name,
    /// If hosts have the label: a value that none has, and any that it looks like.
    misspelt: Option<(&'a str, Option<&'a str>)>,
}

impl Cluster {
    /// The labels that rules name in vain, and that `policy.optional_labels` doesn't list. A planner refuses them.
    pub fn absent_labels(&self) -> Vec<Name> {
        absences(self).into_iter().map(|absence| absence.label.clone()).sorted().dedup().collect()
    }
}

impl Validator<'_> {
    pub(super) fn absent_labels(&mut self) {
        for Absence { path, label, misspelt } in
            absences(self.cluster).into_iter().unique_by(|it| (it.label, it.misspelt))
        {
            let waiver = format!("list `{label}` under `policy.optional_labels` if such hosts are yet to come");
            if let Some((typed, meant)) = misspelt {
                let help = meant.map_or(waiver.clone(), |meant| format!("did you mean `{meant}`? If not, {waiver}"));
                self.report.refuse(path, format_args!("no host has {label}={typed}"), help);
            } else if !self.report.is_full() {
                let known = self.cluster.hosts.iter().flat_map(|host| host.labels.keys()).map(Name::as_str);
                let nearest = Mistake::nearest(label, known.chain(["host"]).unique());
                let help = nearest.map_or(waiver, |nearest| format!("did you mean `{nearest}`?"));
                self.report.refuse(path, format_args!("no host has the label `{label}`"), help);
            }
        }
    }
}

fn absences(cluster: &Cluster) -> Vec<Absence<'_>> {
    let values = LazyCell::new(|| {
        let mut values = FxHashMap::<&str, FxHashSet<&str>>::default();
        for (label, value) in cluster.hosts.iter().flat_map(|host| &host.labels) {
            values.entry(label).or_default().insert(value);
        }
        values
    });
    let optional: FxHashSet<_> = cluster.policy.optional_labels.iter().collect();
    let is_judged = |label: &Name| {
        let is_exempt = label.is_empty() || label == "host" || label.starts_with(OWN_PREFIX);
        !(cluster.hosts.is_empty() || is_exempt || optional.contains(label))
    };
    let judged = uses(cluster)
        .filter(|it| is_judged(it.label))
        .unique_by(|it| (it.label, it.typed, it.is_preference, it.must_exist));
    let absence = judged.filter_map(|Use { path, label, typed, is_preference, must_exist }| {
        let Some(known) = values.get(label.as_str()) else {
            // A preference that no host meets is reported as unmet, so it is a slip only if it looks like one.
            let is_slip = !is_preference || Mistake::nearest(label, values.keys().copied().chain(["host"])).is_some();
            return is_slip.then_some(Absence { path, label, misspelt: None });
        };
        let mut unknown = typed.iter().map(Name::as_str).filter(|value| !known.contains(value));
        let is_void = must_exist && unknown.clone().count() == typed.len();
        let misspelt = unknown.find_map(|value| match is_void {
            true => Some((value, Mistake::nearest(value, known.iter().copied()))),
            false => Some((value, Some(Mistake::misspelt(value, known.iter().copied())?))),
        })?;
        Some(Absence { path, label, misspelt: Some(misspelt) })
    });
    absence.collect()
}

/// A label in a selector or a soft rule.
#[derive(Clone, Copy)]
struct Use<'a> {
    path: Path<'a>,
    label: &'a Name,
    /// The values that would make the rule void if they were misspelt.
    typed: &'a [Name],
    is_preference: bool,
    /// Whether the rule is void unless a host has one of those values.
    must_exist: bool,
}

fn uses(cluster: &Cluster) -> impl Iterator<Item = Use<'_>> {
    let by = |path, label| Use { path, label, typed: &[], is_preference: false, must_exist: false };
    let spread_lists = cluster.workloads.iter().map(|it| (Path::of("workloads").key(&it.name), it.spread.as_deref()));
    let spread_lists = [(Path::of("policy"), Some(&cluster.policy.spread[..]))].into_iter().chain(spread_lists);
    let spreads = spread_lists.flat_map(move |(path, spreads)| {
        let soft = spreads.unwrap_or_default().iter().enumerate().filter(|(_, spread)| spread.soft);
        soft.map(move |(index, spread)| by(path.key("spread").index(index).key("by"), &spread.by))
    });
    let groups = cluster.groups.iter().filter(|group| group.soft);
    let groups = groups.map(move |group| by(Path::of("groups").key(&group.name).key("by"), &group.by));
    let selectors = cluster.workloads.iter().flat_map(|workload| {
        let selectors = [("require", &workload.require), ("avoid", &workload.avoid), ("prefer", &workload.prefer)];
        selectors.into_iter().flat_map(move |(key, selector)| {
            selector.iter().map(move |(label, values)| {
                // A required value that no host has leaves the workload unplaced, which is plain to see.
                let typed = if key == "require" { &[] } else { &values[..] };
                let path = Path::of("workloads").key(&workload.name).key(key).key(label);
                Use { path, label, typed, is_preference: key == "prefer", must_exist: false }
            })
        })
    });
    spreads.chain(groups).chain(selectors).chain(cluster.rules.iter().filter(|it| !it.disabled).flat_map(uses_in_rule))
}

fn uses_in_rule(rule: &Rule) -> impl Iterator<Item = Use<'_>> {
    let path = Path::of("rules").key(&rule.name);
    let by = Use { path: path.key("by"), label: &rule.by, typed: &[], is_preference: false, must_exist: true };
    let shares = rule.shares.keys().map(move |value| Use {
        path: path.key("shares").key(value),
        typed: std::slice::from_ref(value),
        ..by
    });
    let selectors = rule.host_selectors().into_iter().flat_map(move |(key, selector)| {
        selector.iter().map(move |(label, values)| Use {
            path: path.key(key).key(label),
            label,
            typed: values,
            is_preference: key == "prefer",
            must_exist: key == "within",
        })
    });
    [by].into_iter().chain(shares).chain(selectors)
}
