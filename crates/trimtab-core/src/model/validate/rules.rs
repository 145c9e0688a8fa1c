//! Written rules: each must bound something, and not contradict itself.

use super::{Path, Validator};
use crate::cluster::Attribute;
use crate::{Cluster, Quantity, Rule};

impl<'a> Validator<'a> {
    pub(super) fn written_rules(&mut self) {
        let (rules, path) = (&self.cluster.rules, Path::of("rules"));
        self.report.distinct(path, "name", rules.iter().map(|rule| &rule.name));
        for (index, rule) in rules.iter().enumerate().filter(|(_, rule)| !rule.disabled) {
            let path = path.entry(index, &rule.name);
            self.names_in_rule(path, rule);
            self.idle_keys(path, rule);
            self.numbers_in_rule(path, rule);
            self.contradictions(path, rule);
            self.affinity(path, rule);
            self.choice(path, rule);
        }
    }

    fn names_in_rule(&mut self, path: Path<'a>, rule: &'a Rule) {
        if let Some(tenant) = &rule.owner {
            self.known_tenant(path.key("owner"), tenant);
        }
        self.report.not_empty(path.key("by"), "label", &rule.by);
        self.known_resource(|| path.key("sum"), &rule.sum);
        for (key, selector) in rule.host_selectors() {
            self.selector(path.key(key), selector);
        }
        for host in rule.shares.keys().filter(|_| rule.by == "host") {
            self.known_host(|| path.key("shares").key(host), host);
        }
        if rule.each.as_deref().map(Attribute::of) == Some(Attribute::Role) {
            let remedy = "write one rule with `match: {role: leader}`, and one with `match: {role: follower}`";
            self.report.refuse(path.key("each"), "a rule can't have a set for each role", remedy);
        }
    }

    /// A key that would change nothing was meant to.
    fn idle_keys(&mut self, path: Path<'a>, rule: &Rule) {
        let has_sets = rule.has_domains() || rule.max_moving.is_some();
        let picks_hosts = [&rule.require, &rule.avoid, &rule.prefer].iter().any(|selector| !selector.is_empty());
        if !has_sets && !picks_hosts && !rule.pinned {
            let remedy = "give it `max`, `min`, `skew`, `shares`, `max_domains`, `min_domains`, `max_moving`, \
                          `near`, `apart_from`, `even_with`, `require`, `avoid`, `prefer` or `pinned`";
            return self.report.refuse(path, format_args!("the rule `{}` asks for nothing", rule.name), remedy);
        }
        let idle = [
            ("sum", rule.sum != "replicas" && !rule.bounds_amounts(), "`max`, `min`, `skew` or `shares`"),
            ("expected_domains", rule.expected_domains.is_some() && rule.even_with.is_empty(), "`even_with`"),
            ("open_hosts_only", rule.open_hosts_only && rule.even_with.is_empty(), "`even_with`"),
            ("by", rule.by != "host" && !rule.has_domains(), "a bound on the domains"),
            ("within", !rule.within.is_empty() && !rule.has_domains(), "a bound on the domains"),
        ];
        for (key, _, needed) in idle.into_iter().filter(|&(_, is_idle, _)| is_idle) {
            self.report.refuse(path.key(key), format_args!("`{key}` has no effect without {needed}"), "leave it out");
        }
    }

    fn numbers_in_rule(&mut self, path: Path<'a>, rule: &Rule) {
        let is_count = matches!(rule.sum.as_str(), "replicas" | "leaders");
        for (key, amount) in [("max", rule.max), ("min", rule.min), ("skew", rule.skew)] {
            let remedy = "give a number of replicas, or say with `sum` which resource is meant";
            if is_count && amount.is_some_and(|amount| amount.0 % Quantity::ONE.0 != 0) {
                self.report.refuse(path.key(key), "replicas are counted whole", remedy);
            } else if is_count && amount.is_some_and(|amount| amount.to_f64() > Cluster::MAX_REPLICAS as f64) {
                self.report.refuse(path.key(key), "no cluster has so many replicas", remedy);
            }
        }
        if rule.skew == Some(Quantity::ZERO) {
            self.report.refuse(path.key("skew"), "this must be above 0", "1 is as even as replicas can be");
        }
        let weights = || rule.shares.values().map(|weight| weight.to_f64());
        if !rule.shares.is_empty() && !(f64::MIN_POSITIVE..=1e6).contains(&weights().sum()) {
            let remedy = "give small numbers, as in {a: 2, b: 1}";
            self.report.refuse(path.key("shares"), "the weights must come to above 0, and at most a million", remedy);
        }
        self.report.not_zero(path.key("max_domains"), rule.max_domains, "with 0, no replica could run anywhere");
        self.report.not_zero(path.key("min_domains"), rule.min_domains, "leave it out to have no least number");
        self.report.not_zero(path.key("max_moving"), rule.max_moving, "to have none move, write `pinned: true`");
    }

    /// An affinity is about whole workloads, and stands alone in its rule.
    fn affinity(&mut self, path: Path<'a>, rule: &Rule) {
        let mut affinities = rule.affinities();
        let Some((own, _)) = affinities.next() else { return };
        let others = [
            ("each", rule.each.is_some()),
            ("sum", rule.sum != "replicas"),
            ("max", rule.max.is_some()),
            ("min", rule.min.is_some()),
            ("skew", rule.skew.is_some() && own != "even_with"),
            ("shares", !rule.shares.is_empty()),
            ("max_domains", rule.max_domains.is_some()),
            ("min_domains", rule.min_domains.is_some()),
            ("max_moving", rule.max_moving.is_some()),
            ("require", !rule.require.is_empty()),
            ("avoid", !rule.avoid.is_empty()),
            ("prefer", !rule.prefer.is_empty()),
            ("pinned", rule.pinned),
        ];
        let given = others.into_iter().filter_map(|(key, is_given)| is_given.then_some(key));
        for key in given.chain(affinities.map(|(key, _)| key)) {
            let remedy = "leave it out, or give it a rule of its own";
            self.report.refuse(path.key(key), format_args!("`{key}` can't go with `{own}`"), remedy);
        }
        for (part, selector) in
            [("match", &rule.r#match), ("except", &rule.except)].into_iter().chain(rule.affinities())
        {
            if let Some(key) = selector.keys().find(|key| Attribute::of(key).is_of_replica()) {
                let message = format_args!("`{own}` is about whole workloads, so it can't go by `{key}`");
                self.report.refuse(path.key(part), message, "choose by workload, tenant or a label");
            }
        }
    }

    fn contradictions(&mut self, path: Path<'a>, rule: &Rule) {
        let is_avoided = |label: &crate::Name, values: &Vec<_>| {
            rule.avoid.get(label).is_some_and(|avoided| values.iter().all(|value| avoided.contains(value)))
        };
        let avoids_all = |selector: &crate::Selector| selector.iter().any(|(label, values)| is_avoided(label, values));
        let shared = rule.shares.values().filter(|&&weight| weight > Quantity::ZERO).count();
        let conflicts = [
            ("min", rule.max.is_some() && rule.min > rule.max, "`min` is above `max`"),
            (
                "min_domains",
                rule.max_domains.is_some() && rule.min_domains > rule.max_domains,
                "`min_domains` is above `max_domains`",
            ),
            ("shares", shared > 0 && rule.skew.is_some(), "`shares` and `skew` each say how to divide a set"),
            (
                "shares",
                rule.max_domains.is_some_and(|most| shared > most as usize),
                "`shares` has more domains than `max_domains` allows",
            ),
            ("avoid", avoids_all(&rule.require), "`avoid` has every value that `require` allows"),
            ("prefer", avoids_all(&rule.prefer), "`avoid` has every value that `prefer` asks for"),
        ];
        for (key, _, conflict) in conflicts.into_iter().filter(|&(_, is_found, _)| is_found) {
            let message = format_args!("the rule `{}` contradicts itself: {conflict}", rule.name);
            self.report.refuse(path.key(key), message, "change one of the two");
        }
    }
}
