//! The prices of `goal: cost`, and the targets that they refer to.

use rustc_hash::FxHashSet;

use super::{Path, Validator};
use crate::{Goal, Prices, Routes};

/// Far above any real price, and low enough that no sum overflows.
const DEAREST: f64 = 1e15;

impl<'a> Validator<'a> {
    pub(super) fn prices(&mut self) {
        let (policy, path) = (&self.cluster.policy, Path::of("policy").key("prices"));
        let prices = &policy.prices;
        if policy.goal != Goal::Cost && *prices != Prices::default() {
            let message = format_args!("prices have no effect under the goal `{}`", policy.goal.as_str());
            self.report.refuse(path, message, "write `goal: cost`, or remove them");
        }
        for (resource, &price) in &prices.over_target {
            let path = path.key("over_target").key(resource);
            self.known_resource(|| path, resource);
            self.price(|| path, price);
            let is_aimed_at = self.cluster.hosts.iter().any(|host| host.target.get(resource).is_some());
            if !is_aimed_at && self.resources.contains(resource.as_str()) {
                self.report.refuse(
                    path,
                    format_args!("no host has a target for `{resource}`"),
                    "give hosts a `target`",
                );
            }
        }
        for (index, term) in prices.stranded.iter().enumerate() {
            let path = path.key("stranded").index(index);
            for (key, resource) in [("free", &term.free), ("needs", &term.needs)] {
                self.known_resource(|| path.key(key), resource);
                if resource == "replicas" || resource == "leaders" {
                    self.report.refuse(path.key(key), "a count can't be stranded", "name a resource such as `cpu`");
                } else if self.cluster.policy.is_unlimited(resource) {
                    self.report.refuse(
                        path.key(key),
                        "an unlimited resource can't be stranded",
                        "give the hosts a capacity of it instead",
                    );
                }
            }
            if term.free == term.needs {
                self.report.refuse(path.key("needs"), "this is the same resource as `free`", "name two resources");
            }
            self.price(|| path.key("price"), term.price);
        }
        self.price(|| path.key("move_cost"), prices.move_cost);
        self.price(|| path.key("busiest_workload"), prices.busiest_workload);
        if let Some(routes) = &prices.routes {
            self.routes(path.key("routes"), routes);
        }
        self.targets();
    }

    fn targets(&mut self) {
        let mut reported = FxHashSet::default();
        for (index, host) in self.cluster.hosts.iter().enumerate() {
            for (resource, _) in host.target.iter() {
                if !self.cluster.policy.prices.over_target.contains_key(resource) && reported.insert(resource) {
                    let path = Path::of("hosts").entry(index, &host.name).key("target").key(resource);
                    let message = format_args!("a target for `{resource}` has no effect without a price");
                    self.report.refuse(path, message, "write `goal: cost`, and list it in `prices.over_target`");
                }
            }
        }
    }

    /// The table may list values that no host has, so that it outlives a host. It may not leave one out.
    fn routes(&mut self, path: Path<'a>, routes: &'a Routes) {
        self.report.not_empty(path.key("by"), "label", &routes.by);
        let columns = self.report.distinct(path.key("to"), "value", &routes.to);
        for (value, row) in &routes.from {
            let path = path.key("from").key(value);
            if row.len() != routes.to.len() {
                let message = format_args!("expected {} prices, but found {}", routes.to.len(), row.len());
                self.report.refuse(path, message, "give one for each entry of `to`");
            }
            row.iter().enumerate().for_each(|(index, &price)| self.price(|| path.index(index), price));
        }
        let mut seen = FxHashSet::default();
        for host in &self.cluster.hosts {
            match host.label(&routes.by) {
                None if host.state.is_open() => {
                    let message =
                        format_args!("the host `{}` has no label `{}`, which routes go by", host.name, routes.by);
                    self.report.refuse(Path::of("hosts").key(&host.name).key("labels"), message, "give it the label");
                }
                Some(value) if seen.insert(value) => {
                    let listings =
                        [("from", routes.from.contains_key(value)), ("to", columns.contains(value.as_str()))];
                    for (key, _) in listings.into_iter().filter(|&(_, is_listed)| !is_listed) {
                        let message = format_args!("moves {key} the {} `{value}` have no price", routes.by);
                        self.report.refuse(path.key(key), message, "list it, even if its prices are 0");
                    }
                }
                _ => {}
            }
        }
    }

    fn price(&mut self, path: impl FnOnce() -> Path<'a>, price: f64) {
        if !(0.0..=DEAREST).contains(&price) {
            let message = format_args!("expected a price from 0 to {DEAREST:e}, but found {price:?}");
            self.report.refuse(path(), message, "only the ratios between prices matter");
        }
    }
}
