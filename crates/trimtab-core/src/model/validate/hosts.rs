//! Hosts, and the tenants that own them.

use super::{Path, Validator};

impl Validator<'_> {
    pub(super) fn hosts(&mut self) {
        let (hosts, path) = (&self.cluster.hosts, Path::of("hosts"));
        self.report.distinct(path, "name", hosts.iter().map(|host| &host.name));
        for (index, host) in hosts.iter().enumerate() {
            let path = path.entry(index, &host.name);
            for (resource, _) in host.capacity.iter() {
                self.report.not_empty(path.key("capacity"), "resource", resource);
            }
            self.devices(path, host);
            self.known_resources(path.key("overhead"), &host.overhead);
            self.known_resources(path.key("largest_replica"), &host.largest_replica);
            for label in host.labels.keys() {
                self.report.not_empty(path.key("labels"), "label", label);
            }
            if host.labels.contains_key("host") {
                let message = "the label `host` is always the host's name";
                self.report.refuse(
                    path.key("labels").key("host"),
                    message,
                    "call it something else, such as `machine`",
                );
            }
            for (index, taint) in host.taints.iter().enumerate() {
                self.report.not_empty(path.key("taints").index(index), "taint", taint);
            }
            if let Some(tenant) = &host.reserved_for {
                self.known_tenant(path.key("reserved_for"), tenant);
            }
            self.report.distinct(path.key("addresses"), "address", &host.addresses);
        }
    }

    pub(super) fn tenants(&mut self) {
        let (tenants, path) = (&self.cluster.tenants, Path::of("tenants"));
        self.report.distinct(path, "name", tenants.iter().map(|tenant| &tenant.name));
        for (index, tenant) in tenants.iter().enumerate() {
            self.known_resources(path.entry(index, &tenant.name).key("quota"), &tenant.quota);
        }
    }
}
