//! A rule that chooses no replica is most often a slip, and would be void without a word.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Path, Validator};
use crate::cluster::{Attribute, Matcher};
use crate::{Mistake, Name, Rule, Workload};

const WAIVER: &str = "add `optional: true` if such workloads are yet to come";

impl<'a> Validator<'a> {
    pub(super) fn choice(&mut self, path: Path<'a>, rule: &'a Rule) {
        let terms = [("match", &rule.r#match), ("except", &rule.except)].into_iter().chain(rule.affinities());
        let terms = terms.flat_map(|(part, terms)| terms.iter().map(move |term| (path.key(part), term)));
        let mut is_sound = true;
        for (path, (key, values)) in terms.clone() {
            is_sound &= self.term_is_well_formed(path.key(key), key, values);
        }
        if !is_sound || rule.optional || self.report.is_full() {
            return;
        }
        for (path, (key, values)) in terms.filter(|(_, (key, _))| !Attribute::of(key).is_of_replica()) {
            is_sound &= self.term_is_spelt_right(path.key(key), rule, key, values);
        }
        if is_sound && !self.chooses_any(rule) {
            let (path, cause, help) = self.why_none(path, rule);
            self.report.refuse(path, format_args!("the rule `{}` matches nothing{cause}", rule.name), help);
        } else if is_sound {
            // A slip in `except` turns a rule against the very workloads that it was to spare.
            let except = (!rule.except.is_empty()).then_some(("except", &rule.except));
            for (part, selector) in except.into_iter().chain(rule.affinities()) {
                if !self.chooses_any(&rule.choosing(selector)) {
                    let help = selector.iter().find_map(|(key, values)| self.hint(rule, key, values));
                    let message = if part == "except" { "this leaves no replica out" } else { "this matches nothing" };
                    self.report.refuse(path.key(part), message, help.unwrap_or(WAIVER.into()));
                }
            }
        }
    }

    fn term_is_well_formed(&mut self, path: Path, key: &str, values: &[Name]) -> bool {
        let is_role = |value: &&Name| matches!(value.as_str(), "leader" | "follower" | "*");
        if values.is_empty() {
            self.report.refuse(path, "this list is empty, so nothing matches it", "give it a value, or leave it out");
        } else if let Some(other) = values.iter().find(|value| key == "role" && !is_role(value)) {
            let help = "a role is `leader` or `follower`. For a workload's label of that name, write `label:role`";
            self.report.refuse(path, format_args!("unknown role `{other}`"), help);
        } else {
            return true;
        }
        false
    }

    /// One misspelt value among several, or in `except`, leaves the rule with something to match.
    fn term_is_spelt_right(&mut self, path: Path, rule: &'a Rule, key: &str, values: &[Name]) -> bool {
        /// Each is compared with every known value.
        const MOST_COMPARED: usize = 8;
        let known: FxHashSet<_> = self.values_of(rule, key).collect();
        let unknown = values.iter().filter(|value| !value.contains('*') && !known.contains(value.as_str()));
        let meant = |value| Mistake::misspelt(value, known.iter().copied().sorted());
        let slip = unknown.take(MOST_COMPARED).find_map(|value| Some((value, meant(value)?)));
        if let Some((typed, meant)) = slip {
            let help = format_args!("did you mean `{meant}`? If not, {WAIVER}");
            self.report.refuse(path, format_args!("no workload matches {key}={typed}"), help);
        } else if known.is_empty()
            && let Some(meant) = Mistake::nearest(key, self.keys(rule)).filter(|&meant| meant != key)
        {
            self.report.refuse(path, format_args!("no workload has `{key}`"), format_args!("did you mean `{meant}`?"));
        } else {
            return true;
        }
        false
    }

    fn chooses_any(&self, rule: &Rule) -> bool {
        let matcher = Matcher::new(rule);
        self.cluster.workloads.iter().any(|workload| matcher.chooses_from(workload))
    }

    /// Blames the first key that matches nothing by itself.
    fn why_none(&self, path: Path<'a>, rule: &'a Rule) -> (Path<'a>, String, String) {
        let help = |nearest: Option<&str>| {
            nearest.map_or(WAIVER.into(), |it| format!("did you mean `{it}`? If not, {WAIVER}"))
        };
        let alone = |(key, values): (&Name, &Vec<Name>)| Rule {
            r#match: [(key.clone(), values.clone())].into(),
            ..Rule::new("")
        };
        if let Some((key, values)) = rule.r#match.iter().find(|&term| !self.chooses_any(&alone(term))) {
            let cause = format!(": no replica has {key}={}", values.iter().format(" or "));
            return (path.key("match").key(key), cause, self.hint(rule, key, values).unwrap_or(WAIVER.into()));
        }
        let lacks = |each: &&Name| !Attribute::of(each).is_of_replica() && self.values_of(rule, each).next().is_none();
        match rule.each.as_ref().filter(lacks) {
            Some(each) => {
                let nearest = Mistake::nearest(each, self.keys(rule)).filter(|&meant| each != meant);
                let of_hosts =
                    self.is_host_label(each).then(|| format!("`{each}` is about hosts, so write `by: {each}`"));
                (path.key("each"), format!(": no workload has `{each}`"), of_hosts.unwrap_or_else(|| help(nearest)))
            }
            None => (path, String::new(), help(None)),
        }
    }

    /// What may have been meant by a term that matches nothing.
    fn hint(&self, rule: &'a Rule, key: &str, values: &[Name]) -> Option<String> {
        let typed = values.first()?;
        if self.values_of(rule, key).next().is_none() && self.is_host_label(key) {
            return Some(format!("`{key}` is about hosts, which `within` chooses"));
        }
        if typed.contains(',') {
            return Some(format!("write several values as a list: [{typed}]"));
        }
        let namesake = self.workloads_for(rule).find(|it| key == "workload" && it.is_familiar_as(typed));
        let meant = namesake
            .map(|it| it.name.as_str())
            .or_else(|| Mistake::nearest(typed, self.values_of(rule, key).unique()))?;
        Some(format!("did you mean `{meant}`? If not, {WAIVER}"))
    }

    fn is_host_label(&self, label: &str) -> bool {
        self.cluster.hosts.iter().any(|host| host.label(label).is_some())
    }

    /// A tenant's rule must tell it nothing of other tenants' workloads.
    fn workloads_for(&self, rule: &'a Rule) -> impl Iterator<Item = &'a Workload> + use<'a> {
        self.cluster.workloads.iter().filter(|workload| rule.owner.is_none() || workload.tenant == rule.owner)
    }

    fn values_of<'k>(&self, rule: &'a Rule, key: &'k str) -> impl Iterator<Item = &'a str> + use<'a, 'k> {
        self.workloads_for(rule).flat_map(move |workload| Attribute::of(key).values(workload)).map(Name::as_str)
    }

    fn keys(&self, rule: &'a Rule) -> impl Iterator<Item = &'a str> + use<'a> {
        let labels = self.workloads_for(rule).flat_map(|workload| workload.labels.keys()).map(Name::as_str);
        labels.chain(Attribute::BUILT_IN).unique()
    }
}
