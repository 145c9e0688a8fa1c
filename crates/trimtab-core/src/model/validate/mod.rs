//! Refuses a cluster that the model can't hold, or in which a rule would be dropped without a word.

mod absent_labels;
mod assignment;
mod choice;
mod devices;
mod hosts;
mod labels;
mod lengths;
mod limits;
mod policy;
mod prices;
mod report;
mod rules;
#[cfg(test)]
mod tests;
mod workloads;

use rustc_hash::{FxHashMap, FxHashSet};

use self::report::{Path, Report};
use crate::{Cluster, Group, Invalid, Resources};

pub(super) fn validate(cluster: &Cluster) -> Result<(), Invalid> {
    limits::check(cluster)?;
    let mut validator = Validator::new(cluster);
    validator.policy();
    validator.prices();
    validator.hosts();
    validator.tenants();
    validator.groups();
    validator.workloads();
    validator.assigned_workloads();
    validator.written_rules();
    validator.labels_of_hard_rules();
    validator.absent_labels();
    validator.report.finish()
}

/// What a cluster declares, to look up what it mentions.
struct Validator<'a> {
    cluster: &'a Cluster,
    /// Each with its place in the cluster's list.
    hosts: FxHashMap<&'a str, usize>,
    resources: FxHashSet<&'a str>,
    /// Those that any host has on devices.
    device_resources: FxHashSet<&'a str>,
    tenants: FxHashSet<&'a str>,
    groups: FxHashMap<&'a str, &'a Group>,
    /// Each address of each host, with the workload and partition that hold it.
    addresses: FxHashMap<(usize, &'a str), Option<(&'a str, &'a str)>>,
    report: Report<'a>,
}

impl<'a> Validator<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        let hosts = || cluster.hosts.iter().zip(0..);
        let addresses = hosts().flat_map(|(host, index)| host.addresses.iter().map(move |one| (index, one.as_str())));
        let devices = cluster.hosts.iter().flat_map(|host| &host.devices);
        Self {
            cluster,
            hosts: hosts().map(|(host, index)| (host.name.as_str(), index)).collect(),
            resources: listed_resources(cluster).chain(["replicas", "leaders"]).collect(),
            device_resources: devices.flat_map(|device| device.capacity.names()).map(|name| name.as_str()).collect(),
            tenants: cluster.tenants.iter().map(|tenant| tenant.name.as_str()).collect(),
            groups: cluster.groups.iter().map(|group| (group.name.as_str(), group)).collect(),
            addresses: addresses.map(|address| (address, None)).collect(),
            report: Report::default(),
        }
    }

    fn known_host(&mut self, path: impl FnOnce() -> Path<'a>, name: &'a str) -> Option<usize> {
        let index = self.hosts.get(name).copied();
        if index.is_none() {
            self.report.unknown(path(), "host", name, self.hosts.keys().copied(), "list it under `hosts`");
        }
        index
    }

    fn known_tenant(&mut self, path: Path, name: &'a str) {
        if !self.tenants.contains(name) {
            self.report.unknown(path, "tenant", name, self.tenants.iter().copied(), "list it under `tenants`");
        }
    }

    fn known_resource(&mut self, path: impl FnOnce() -> Path<'a>, name: &'a str) {
        if !self.resources.contains(name) {
            let remedy = "list it in a host's `capacity`, even if as 0";
            self.report.unknown(path(), "resource", name, self.resources.iter().copied(), remedy);
        }
    }

    fn known_resources(&mut self, path: Path<'a>, resources: &'a Resources) {
        for (name, _) in resources.iter() {
            self.known_resource(|| path.key(name), name);
        }
    }
}

fn listed_resources(cluster: &Cluster) -> impl Iterator<Item = &str> {
    cluster.listed_resources().map(|name| name.as_str())
}
