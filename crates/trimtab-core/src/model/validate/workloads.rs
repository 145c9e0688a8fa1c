//! Workloads and their partitions.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Path, Validator};
use crate::{Partitions, Selector, Workload};

/// The partitions that a workload has.
pub(super) enum Declared<'a> {
    Count(u64),
    Named(FxHashSet<&'a str>),
}

impl Declared<'_> {
    pub fn contains(&self, name: &str) -> bool {
        match self {
            Self::Named(names) => names.contains(name),
            // `01` and `+1` parse, but are other names than `1`.
            Self::Count(_) if name != "0" && name.starts_with(['0', '+']) => false,
            Self::Count(count) => name.parse().is_ok_and(|number: u64| number < *count),
        }
    }
}

impl<'a> Validator<'a> {
    pub(super) fn workloads(&mut self) {
        let (workloads, path) = (&self.cluster.workloads, Path::of("workloads"));
        let names = self.report.distinct(path, "name", workloads.iter().map(|workload| &workload.name));
        for (index, workload) in workloads.iter().enumerate() {
            let path = path.entry(index, &workload.name);
            let declared = match &workload.partitions {
                Partitions::Count(count) => Declared::Count(*count),
                Partitions::Named(names) => {
                    Declared::Named(self.report.distinct(path.key("partitions"), "partition", names))
                }
            };
            self.sizes(path, workload);
            self.devices_of_workload(path, workload);
            self.min_in_sync(path.key("min_in_sync"), workload);
            self.overrides(path.key("overrides"), workload, &declared);
            self.rules(path, workload);
            self.dependencies(path.key("depends_on"), workload, &names);
            self.assignment(workload, &declared);
        }
    }

    fn sizes(&mut self, path: Path<'a>, workload: &'a Workload) {
        self.known_resources(path.key("resources"), &workload.resources);
        self.known_resources(path.key("leader_resources"), &workload.leader_resources);
        if !workload.leader && !workload.leader_resources.is_empty() {
            self.report.refuse(path.key("leader_resources"), "this workload has no leaders", "add `leader: true`");
        }
    }

    fn min_in_sync(&mut self, path: Path<'a>, workload: &Workload) {
        let (least, own) = (workload.min_in_sync, workload.overrides.values().filter_map(|own| own.replicas));
        self.report.not_zero(path, Some(least), "the leader itself counts as one");
        if least > 1 && !workload.leader {
            self.report.refuse(path, "this workload has no leaders", "add `leader: true`");
        } else if let Some(replicas) = own.chain([workload.replicas]).find(|count| (1..least).contains(count)) {
            let message = format_args!("a partition with `replicas: {replicas}` could never have {least} in sync");
            self.report.refuse(path, message, "lower this, or raise `replicas`");
        }
    }

    fn overrides(&mut self, path: Path<'a>, workload: &'a Workload, declared: &Declared) {
        for (partition, own) in &workload.overrides {
            if !declared.contains(partition) {
                let named = match &workload.partitions {
                    Partitions::Named(names) => names.as_slice(),
                    Partitions::Count(_) => &[],
                };
                let remedy = "remove the override, or add the partition to `partitions`; a count names them from 0";
                let known = named.iter().map(|name| name.as_str());
                self.report.unknown(path.key(partition), "partition", partition, known, remedy);
            }
            for (key, resources) in [("resources", &own.resources), ("leader_resources", &own.leader_resources)] {
                for (resource, _) in resources.iter() {
                    self.known_resource(|| path.key(partition).key(key).key(resource), resource);
                }
            }
            if !workload.leader && !own.leader_resources.is_empty() {
                let path = path.key(partition).key("leader_resources");
                self.report.refuse(path, "this workload has no leaders", "add `leader: true`");
            }
        }
    }

    fn rules(&mut self, path: Path<'a>, workload: &'a Workload) {
        if let Some(tenant) = &workload.tenant {
            self.known_tenant(path.key("tenant"), tenant);
        }
        for label in workload.labels.keys() {
            self.report.not_empty(path.key("labels"), "label", label);
        }
        self.selector(path.key("require"), &workload.require);
        self.selector(path.key("avoid"), &workload.avoid);
        self.selector(path.key("prefer"), &workload.prefer);
        self.spreads(path.key("spread"), workload.spread.as_deref().unwrap_or_default());
        for (index, group) in workload.groups.iter().enumerate() {
            if !self.groups.contains_key(group.as_str()) {
                let known = self.groups.keys().copied();
                self.report.unknown(path.key("groups").index(index), "group", group, known, "list it under `groups`");
            }
        }
        let groups = workload.groups.iter().filter_map(|name| self.groups.get(name.as_str()));
        if let Some((one, other)) = groups.filter(|group| group.at_once).map(|group| &group.name).unique().next_tuple()
        {
            let message = format_args!("`{one}` and `{other}` each move at once, and share this workload");
            self.report.refuse(path.key("groups"), message, "join them into one group");
        }
        let budgets = &self.cluster.policy.budgets;
        for (index, budget) in workload.budgets.iter().enumerate().filter(|(_, name)| !budgets.contains_key(*name)) {
            let (path, known) = (path.key("budgets").index(index), budgets.keys().map(|name| name.as_str()));
            self.report.unknown(path, "budget", budget, known, "list it under `policy.budgets`");
        }
        self.report.not_zero(path.key("isolated_hosts"), workload.isolated_hosts, "leave it out to share hosts");
    }

    fn dependencies(&mut self, path: Path<'a>, workload: &'a Workload, workloads: &FxHashSet<&str>) {
        for (index, need) in workload.depends_on.iter().enumerate() {
            self.report.not_empty(path.index(index).key("by"), "label", &need.by);
            let path = path.index(index).key("workload");
            if need.workload == workload.name {
                self.report.refuse(path, "a workload can't depend on itself", "name another, or remove this");
            } else if !workloads.contains(need.workload.as_str()) {
                self.report.unknown(
                    path,
                    "workload",
                    &need.workload,
                    workloads.iter().copied(),
                    "list it under `workloads`",
                );
            }
        }
    }

    pub(super) fn selector(&mut self, path: Path<'a>, selector: &'a Selector) {
        for label in selector.keys() {
            self.report.not_empty(path, "label", label);
        }
        for (index, host) in selector.get("host").into_iter().flatten().enumerate() {
            self.known_host(|| path.key("host").index(index), host);
        }
    }
}
