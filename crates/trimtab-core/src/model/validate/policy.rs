//! The policy, and the spreads and groups that workloads share.

use super::{Path, Validator};
use crate::{Domains, Spread};

impl Validator<'_> {
    pub(super) fn policy(&mut self) {
        let (policy, path) = (&self.cluster.policy, Path::of("policy"));
        self.report.distinct(path.key("balance"), "resource", policy.balance.iter().flatten());
        for (index, resource) in policy.balance.iter().flatten().enumerate() {
            self.known_resource(|| path.key("balance").index(index), resource);
        }
        self.ratio(path.key("tolerance"), policy.tolerance, "0.05 allows 5% either side of the mean");
        self.report.distinct(path.key("survive"), "label", &policy.survive);
        let within = policy.balance_within.iter().map(|label| (path.key("balance_within"), label));
        let survived = policy.survive.iter().enumerate().map(|(at, label)| (path.key("survive").index(at), label));
        for (path, label) in within.chain(survived) {
            if label != "host" && self.cluster.hosts.iter().all(|host| host.label(label).is_none()) {
                let known = self.cluster.hosts.iter().flat_map(|host| host.labels.keys()).map(|label| label.as_str());
                self.report.unknown(path, "label", label, known.chain(["host"]), "give the hosts that label");
            }
        }
        self.report.distinct(path.key("unlimited"), "resource", &policy.unlimited);
        for (index, resource) in policy.unlimited.iter().enumerate() {
            let path = path.key("unlimited").index(index);
            self.report.not_empty(path, "resource", resource);
            if self.device_resources.contains(resource.as_str()) {
                self.report.refuse(
                    path,
                    format_args!("devices list `{resource}`"),
                    "only a host's own resource can be unlimited",
                );
            }
        }
        self.report.distinct(path.key("transient"), "resource", &policy.transient);
        for (index, resource) in policy.transient.iter().enumerate() {
            self.known_resource(|| path.key("transient").index(index), resource);
        }
        self.known_resource(|| path.key("move_cost"), &policy.move_cost);
        for (resource, &ratio) in &policy.max_utilization {
            let path = path.key("max_utilization").key(resource);
            self.known_resource(|| path, resource);
            self.ratio(path, ratio, "0.85 allows 85% of capacity");
        }
        for (key, copies) in [("per_host", Some(policy.throttle.per_host)), ("per_wave", policy.throttle.per_wave)] {
            self.report.not_zero(path.key("throttle").key(key), copies, "with 0, nothing could ever be copied");
        }
        self.spreads(path.key("spread"), &policy.spread);
    }

    pub(super) fn spreads(&mut self, path: Path, spreads: &[Spread]) {
        for (index, spread) in spreads.iter().enumerate() {
            let path = path.index(index);
            self.report.not_empty(path.key("by"), "label", &spread.by);
            self.report.not_zero(path.key("max"), spread.max, "to keep replicas out of a domain, use `avoid`");
            self.report.not_zero(path.key("min_domains"), spread.min_domains, "leave it out for an even spread");
            self.report.not_zero(path.key("skew"), Some(spread.skew), "1 is as even as replicas can be");
            if (spread.among != Domains::Able || spread.expected_domains.is_some()) && !spread.evens_workload() {
                let message = "`among` and `expected_domains` are only for an even spread of a workload";
                self.report.refuse(path, message, "add `of: workload`, and leave out `max` and `min_domains`");
            }
            if spread.skew > 1 && (spread.max.is_some() || spread.min_domains.is_some()) {
                let message = "`skew` has no effect beside `max` or `min_domains`";
                self.report.refuse(path.key("skew"), message, "give it a spread of its own");
            }
        }
    }

    pub(super) fn groups(&mut self) {
        let (groups, path) = (&self.cluster.groups, Path::of("groups"));
        self.report.distinct(path, "name", groups.iter().map(|group| &group.name));
        for (index, group) in groups.iter().enumerate() {
            let path = path.entry(index, &group.name);
            self.report.not_empty(path.key("by"), "label", &group.by);
            self.report.not_zero(path.key("max"), Some(group.max), "with 0, no member could run anywhere");
            if group.at_once && !(group.together && group.by == "host" && !group.soft) {
                let message = "`at_once` is only for a hard group that is together on one host";
                self.report.refuse(path.key("at_once"), message, "add `together: true`, and leave out `by` and `soft`");
            }
            if group.together && group.max > 1 {
                self.report.refuse(path.key("max"), "`max` has no effect beside `together`", "keep one of the two");
            }
        }
    }

    fn ratio(&mut self, path: Path, ratio: f64, example: &str) {
        if !ratio.is_finite() || ratio < 0.0 {
            self.report.refuse(path, format_args!("expected a number from 0 up, but found {ratio}"), example);
        }
    }
}
