//! A rule that chooses no replica is most often a slip, and would be void without a word.

use itertools::Itertools;

use super::{Path, Validator};
use crate::cluster::{Attribute, Matcher};
use crate::{Mistake, Name, Rule, Workload};

const WAIVER: &str = "add `optional: true` if such workloads are yet to come";

impl<'a> Validator<'a> {
    pub(super) fn choice(&mut self, path: Path<'a>, rule: &'a Rule) {
        let terms = [("match", &rule.r#match), ("except", &rule.except)];
        let terms = terms.into_iter().flat_map(|(part, terms)| terms.iter().map(move |term| (path.key(part), term)));
        let mut is_sound = true;
        for (path, (key, values)) in terms.clone() {
            is_sound &= self.term_is_well_formed(path.key(key), key, values);
        }
        if !is_sound || rule.optional || self.report.is_full() {
            return;
        }
        for (path, (key, values)) in terms.filter(|(_, (key, _))| !Attribute::of(key).is_of_replica()) {
            is_sound &= self.term_is_spelt_right(path.key(key), key, values);
        }
        if is_sound && !self.chooses_any(rule) {
            let (path, cause, help) = self.why_none(path, rule);
            self.report.refuse(path, format_args!("the rule `{}` matches nothing{cause}", rule.name), help);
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
    fn term_is_spelt_right(&mut self, path: Path, key: &str, values: &[Name]) -> bool {
        let known = || self.values_of(key);
        let mut unknown = values.iter().filter(|value| !value.contains('*') && !known().contains(&value.as_str()));
        let slip = unknown.find_map(|value| Some((value, Mistake::misspelt(value, known().unique())?)));
        if let Some((typed, meant)) = slip {
            let help = format_args!("did you mean `{meant}`? If not, {WAIVER}");
            self.report.refuse(path, format_args!("no workload matches {key}={typed}"), help);
        } else if known().next().is_none()
            && let Some(meant) = Mistake::nearest(key, self.keys()).filter(|&meant| meant != key)
        {
            self.report.refuse(path, format_args!("no workload has `{key}`"), format_args!("did you mean `{meant}`?"));
        } else {
            return true;
        }
        false
    }

    fn chooses_any(&self, rule: &Rule) -> bool {
        let matcher = Matcher::new(rule);
        let is_chosen = |workload: &Workload| {
            matcher
                .of_workload(workload)
                .is_some_and(|it| workload.partitions.names().any(|name| it.chooses_any(&name)))
        };
        self.cluster.workloads.iter().any(is_chosen)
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
            let nearest = values.iter().find_map(|value| Mistake::nearest(value, self.values_of(key).unique()));
            let cause = format!(": no replica has {key}={}", values.iter().format(" or "));
            return (path.key("match").key(key), cause, help(nearest));
        }
        let lacks = |each: &&Name| !Attribute::of(each).is_of_replica() && self.values_of(each).next().is_none();
        match rule.each.as_ref().filter(lacks) {
            Some(each) => {
                let nearest = Mistake::nearest(each, self.keys()).filter(|&meant| each != meant);
                (path.key("each"), format!(": no workload has `{each}`"), help(nearest))
            }
            None => (path, String::new(), help(None)),
        }
    }

    fn values_of<'k>(&self, key: &'k str) -> impl Iterator<Item = &'a str> + use<'a, 'k> {
        self.cluster.workloads.iter().flat_map(move |workload| Attribute::of(key).values(workload)).map(Name::as_str)
    }

    fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let labels = self.cluster.workloads.iter().flat_map(|workload| workload.labels.keys()).map(Name::as_str);
        labels.chain(Attribute::BUILT_IN).unique()
    }
}
