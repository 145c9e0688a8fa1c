//! A hash of everything that a plan depends on, so that a stale plan is noticed.
//!
//! Plans outlive releases, so the bytes hashed for a given cluster never change: a new field is written only where it
//! differs from its default.

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use crate::model::{Amount, Held, Layout, Model, PartitionRow, RuleName, WorkloadRow};
use crate::{Domains, Group, Host, Name, Policy, Prices, Quantity, Resources, Rule, Scope, Selector, Spread, Tenant};

/// XXH3-128 of the cluster, in hex. Annotations don't count, nor does the order of any list but a partition's.
pub(crate) fn fingerprint(model: &Model, layout: &Layout) -> String {
    let mut bytes = Bytes::default();
    bytes.policy(&model.policy);
    bytes.list(&model.resources, |bytes, name| bytes.text(name));
    bytes.list(model.hosts.iter(), Bytes::host);
    bytes.list(model.tenants.iter(), Bytes::tenant);
    bytes.list(model.groups.iter().map(|group| &group.spec), Bytes::group);
    bytes.list(model.workloads.iter(), |bytes, workload| {
        bytes.workload(model, workload);
        bytes.partitions(model, layout, workload);
    });
    if !model.policy.survive.is_empty() {
        bytes.text("survive");
        bytes.names(&model.policy.survive);
    }
    bytes.additions(model);
    bytes.devices(model, layout);
    format!("{:032x}", xxh3_128(&bytes.0))
}

/// An encoding in which no two values look alike: numbers are LEB128, and texts and lists begin with their length.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn policy(&mut self, policy: &Policy) {
        self.text(policy.goal.as_str());
        self.list(&policy.balance, |bytes, resources| bytes.names(resources));
        self.number(policy.tolerance.to_bits());
        self.names(&policy.balance_within);
        self.text(&policy.move_cost);
        self.list(policy.max_moves, Self::number);
        self.list(policy.max_move_cost.map(|cost| cost.thousandths()), Self::number);
        self.list(&policy.max_utilization, |bytes, (resource, ceiling)| {
            bytes.text(resource);
            bytes.number(ceiling.to_bits());
        });
        self.number(policy.spare_hosts);
        self.number(policy.throttle.per_host);
        self.list(policy.throttle.per_wave, Self::number);
        self.set(&policy.spread, Self::spread);
    }

    /// The keys that most clusters lack, each under its name and only if it is used.
    fn additions(&mut self, model: &Model) {
        self.if_any("unlimited", model.policy.unlimited.iter().sorted(), |bytes, resource| bytes.text(resource));
        self.if_any("transient", model.transient.iter(), |bytes, &resource| bytes.number(resource as u64));
        self.if_any(
            "prices",
            [&model.policy.prices].into_iter().filter(|&prices| *prices != Prices::default()),
            Self::prices,
        );
        self.if_any("target", model.hosts.iter().filter(|host| !host.target.is_empty()), |bytes, host| {
            bytes.text(&host.name);
            bytes.resources(&host.target);
        });
        self.if_any("move_cost", model.own_move_costs.iter().sorted(), |bytes, (partition, cost)| {
            bytes.number(partition.0);
            bytes.number(cost.cast_unsigned());
        });
        let needs = model.workloads.entries().flat_map(|(id, row)| row.depends_on.iter().map(move |need| (id, need)));
        self.if_any("depends_on", needs, |bytes, (dependent, &(provider, label))| {
            bytes.number(dependent.0);
            bytes.number(provider.0);
            bytes.text(&model.labels[label].name);
        });
        self.host_limits(model);
        self.limits_on_moves(model);
        let own_leaders = model.partitions.entries().filter(|(id, row)| row.leader != model.workload_of(*id).leader);
        self.if_any("leader_resources", own_leaders, |bytes, (partition, row)| {
            bytes.number(partition.0);
            bytes.list(row.leader.map(|extra| &model.sizes[extra]), Self::amounts);
        });
        self.if_any("rules", model.written_rules.iter(), Self::rule);
        let affinities = model.affinities.iter().filter(|row| !row.orders_only);
        self.if_any("affinities", affinities, |bytes, row| {
            bytes.list([&row.chosen, &row.others], |bytes, side| bytes.list(side, |bytes, id| bytes.number(id.0)));
        });
        // A workload's labels count only by what they make rules choose.
        let written = model.rules.iter().filter(|row| matches!(row.name, RuleName::Written(_)));
        self.if_any("chosen", written, |bytes, row| {
            bytes.list(row.selection.all_sets(model), |bytes, set| {
                bytes.list(row.selection.partitions_in(model, set).collect_vec(), |bytes, partition| {
                    let roles = row.selection.roles_in(partition);
                    bytes.number(partition.0);
                    bytes.flags([roles.leader, roles.followers]);
                });
            });
        });
    }

    fn devices(&mut self, model: &Model, layout: &Layout) {
        if !model.has_devices() {
            return;
        }
        self.text("devices");
        self.list(model.hosts.iter(), |bytes, host| {
            bytes.list(&host.devices, |bytes, device| {
                bytes.list([device.name.as_str(), device.state.as_str()], Self::text);
                bytes.list([&device.capacity, &device.overhead], Self::resources);
            });
        });
        self.list(model.workloads.iter(), |bytes, workload| bytes.number(workload.devices as u64));
        for held in model.partitions.ids().flat_map(|partition| layout.of(partition)) {
            self.list(held.devices.iter().collect_vec(), |bytes, device| bytes.number(device as u64));
        }
    }

    fn rule(&mut self, rule: &Rule) {
        self.list([&rule.name, &rule.by, &rule.sum], |bytes, name| bytes.text(name));
        self.list(rule.host_selectors(), |bytes, (_, selector)| bytes.selector(selector));
        self.list([rule.max, rule.min, rule.skew], |bytes, it| bytes.list(it.map(Quantity::thousandths), Self::number));
        self.resources(&rule.shares.iter().map(|(value, &weight)| (value, weight)).collect());
        self.list([rule.max_domains, rule.min_domains, rule.max_moving], |bytes, it| bytes.list(it, Self::number));
        self.flags([rule.pinned, rule.soft]);
        self.if_any("affinity", rule.affinities(), |bytes, (key, _)| {
            bytes.text(key);
            bytes.list(rule.expected_domains, Self::number);
            bytes.flags([rule.open_hosts_only]);
        });
    }

    fn host_limits(&mut self, model: &Model) {
        let is_limited = |host: &&Host| !host.overhead.is_empty() || !host.largest_replica.is_empty();
        self.if_any("host_limits", model.hosts.iter().filter(is_limited), |bytes, host| {
            bytes.text(&host.name);
            bytes.list([&host.overhead, &host.largest_replica], Self::resources);
        });
    }

    fn limits_on_moves(&mut self, model: &Model) {
        let switches = [("stay_put", model.stays_put), ("wait_for_offline", model.policy.wait_for_offline)];
        switches.into_iter().filter(|&(_, is_on)| is_on).for_each(|(key, _)| self.text(key));
        self.if_any("budgets", model.policy.budgets.iter(), |bytes, (name, &most)| {
            bytes.text(name);
            bytes.number(most);
        });
        let flags = |row: &WorkloadRow| {
            [row.restarts_to_move, row.blocked.is_some(), row.undrainable.is_some(), row.moves_with.is_some()]
        };
        let limited = model.workloads.iter().filter(|row| flags(row).contains(&true) || !row.budgets.is_empty());
        self.if_any("limits_on_moves", limited, |bytes, row| {
            bytes.text(&row.name);
            bytes.flags(flags(row));
            bytes.names(&row.budgets);
        });
    }

    fn if_any<T>(&mut self, key: &str, items: impl Iterator<Item = T>, write: impl Fn(&mut Self, T)) {
        let items = items.collect_vec();
        if !items.is_empty() {
            self.text(key);
            self.list(items, write);
        }
    }

    fn prices(&mut self, prices: &Prices) {
        let price = |bytes: &mut Self, price: f64| bytes.number(price.to_bits().swap_bytes());
        self.list(&prices.over_target, |bytes, (resource, &each)| {
            bytes.text(resource);
            price(bytes, each);
        });
        self.set(&prices.stranded, |bytes, term| {
            bytes.list([&term.free, &term.needs], |bytes, resource| bytes.text(resource));
            bytes.number(term.ratio.thousandths());
            price(bytes, term.price);
        });
        self.list([prices.move_cost, prices.busiest_workload], price);
        self.list(&prices.routes, |bytes, routes| {
            let columns = (0..routes.to.len()).sorted_by_key(|&column| &routes.to[column]).collect_vec();
            bytes.text(&routes.by);
            bytes.names(&routes.to);
            bytes.list(&routes.from, |bytes, (value, row)| {
                bytes.text(value);
                bytes.list(columns.iter().map(|&column| row[column]), price);
            });
        });
    }

    fn host(&mut self, host: &Host) {
        self.text(&host.name);
        self.resources(&host.capacity);
        self.list(&host.labels, |bytes, (label, value)| {
            bytes.text(label);
            bytes.text(value);
        });
        self.text(host.state.as_str());
        self.names(&host.taints);
        self.names(&host.reserved_for);
        self.number(host.cost.thousandths());
        self.names(&host.addresses);
    }

    fn tenant(&mut self, tenant: &Tenant) {
        self.text(&tenant.name);
        self.list(tenant.max_hosts, Self::number);
        self.resources(&tenant.quota);
    }

    fn group(&mut self, group: &Group) {
        self.text(&group.name);
        self.text(&group.by);
        self.number(group.max);
        self.flags([group.together, group.soft]);
    }

    fn spread(&mut self, spread: &Spread) {
        self.text(&spread.by);
        self.list(spread.max, Self::number);
        self.list(spread.min_domains, Self::number);
        self.number(spread.skew);
        self.flags([spread.of == Scope::Workload, spread.soft]);
        if spread.among != Domains::Able || spread.expected_domains.is_some() {
            self.text(spread.among.as_str());
            self.list(spread.expected_domains, Self::number);
        }
    }

    fn workload(&mut self, model: &Model, workload: &WorkloadRow) {
        self.text(&workload.name);
        self.names(workload.tenant.map(|tenant| &model.tenants[tenant].name));
        self.list(workload.leader.map(|extra| &model.sizes[extra]), Self::amounts);
        self.list([&workload.require, &workload.avoid, &workload.prefer], Self::selector);
        self.names(&workload.tolerate);
        self.set(workload.spreads.iter().map(|spread| &spread.spec), Self::spread);
        self.names(workload.groups.iter().map(|&group| &model.groups[group].spec.name));
        self.list(workload.isolated_hosts, Self::number);
        self.number(workload.priority.declared.cast_unsigned());
        self.list(workload.min_active, Self::number);
        self.flags([workload.stateless, workload.shared_storage, workload.needs_address]);
    }

    fn partitions(&mut self, model: &Model, layout: &Layout, workload: &WorkloadRow) {
        self.number(workload.partitions().count() as u64);
        let mut last_size = None;
        for partition in workload.partitions() {
            let row = &model.partitions[partition];
            let size = &model.sizes[row.size];
            let is_new_size = last_size.replace(size) != Some(size);
            self.text(&model.partition_names[partition]);
            self.number(row.wanted);
            // In one byte, so that stored plans keep their fingerprints.
            self.0.push(u8::from(row.pinned) + 2 * u8::from(row.lost));
            self.list(is_new_size.then_some(size), Self::amounts);
            self.list(layout.of(partition), |bytes, held| bytes.replica(model, row, held));
        }
    }

    fn replica(&mut self, model: &Model, partition: &PartitionRow, held: &Held) {
        let is_plain = *held == Held::active(held.host, partition.size);
        self.number(held.host.0);
        self.flags([is_plain]);
        if !is_plain {
            self.text(held.state.as_str());
            self.flags([held.lagging]);
            self.names(held.address.map(|index| &model.hosts[held.host].addresses[index as usize]));
            self.amounts(&model.sizes[held.size]);
        }
    }

    fn selector(&mut self, selector: &Selector) {
        self.list(selector, |bytes, (label, values)| {
            bytes.text(label);
            bytes.names(values);
        });
    }

    fn resources(&mut self, resources: &Resources) {
        self.list(resources.iter(), |bytes, (resource, amount)| {
            bytes.text(resource);
            bytes.number(amount.thousandths());
        });
    }

    fn amounts(&mut self, amounts: &[Amount]) {
        self.list(amounts.iter().map(|amount| amount.cast_unsigned()), Self::number);
    }

    fn names<'a>(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        self.set(names, |bytes, name| bytes.text(name));
    }

    /// A list whose order means nothing.
    fn set<T>(&mut self, items: impl IntoIterator<Item = T>, write: impl Fn(&mut Self, T)) {
        let encoded = items.into_iter().map(|item| {
            let mut bytes = Self::default();
            write(&mut bytes, item);
            bytes
        });
        self.list(encoded.sorted(), |bytes, item| bytes.0.extend(item.0));
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        write: impl Fn(&mut Self, T),
    ) {
        let items = items.into_iter();
        self.number(items.len() as u64);
        items.for_each(|item| write(self, item));
    }

    fn flags<const N: usize>(&mut self, flags: [bool; N]) {
        self.0.extend(flags.map(u8::from));
    }

    fn text(&mut self, text: &str) {
        self.number(text.len() as u64);
        self.0.extend(text.as_bytes());
    }

    fn number(&mut self, number: impl Into<u128>) {
        let mut rest = number.into();
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cluster, HostState, Workload};

    fn of(change: fn(&mut Cluster)) -> String {
        let host = |name| Host::new(name).with_capacity("cpu", 8).with_label("zone", name);
        let db = Workload::new("db").with_replicas(2).with_resource("cpu", 1).with_spread(Spread::by("zone"));
        let mut cluster = Cluster::new(["a", "b"].map(host), [db, Workload::new("web")]);
        cluster.hosts[0].taints = vec!["x".into(), "y".into()];
        cluster.assignment.set("db", "0", ["a", "b"]);
        change(&mut cluster);
        let (model, layout) = Model::build(&cluster).expect("a valid cluster");
        fingerprint(&model, &layout)
    }

    #[test]
    fn it_is_the_same_in_every_release() {
        assert_eq!(of(|_| {}), "2bc386cd8696cb29c5a7d767095c6aed");
    }

    #[test]
    fn order_and_annotations_leave_no_trace() {
        let rearranged = of(|cluster| {
            cluster.hosts[0].taints.reverse();
            cluster.hosts[0].annotations.insert("note".into(), "new fan".into());
            cluster.hosts.reverse();
            cluster.workloads.reverse();
        });
        assert_eq!(rearranged, of(|_| {}));
    }

    #[test]
    fn every_change_shows() {
        let changes: [fn(&mut Cluster); 21] = [
            |_| {},
            |cluster| _ = cluster.hosts[0].overhead.set("cpu", 1),
            |cluster| _ = cluster.hosts[0].largest_replica.set("cpu", 1),
            |cluster| cluster.policy.wait_for_offline = true,
            |cluster| cluster.workloads[0].restarts_to_move = true,
            |cluster| cluster.workloads[0].blocked = Some("it has no volume".into()),
            |cluster| cluster.policy.survive = vec!["host".into()],
            |cluster| cluster.policy.unlimited = vec!["cpu".into()],
            |cluster| cluster.policy.transient = vec!["cpu".into()],
            |cluster| cluster.policy.goal = crate::Goal::Cost,
            |cluster| (cluster.policy.goal, cluster.policy.prices.move_cost) = (crate::Goal::Cost, 1.0),
            |cluster| cluster.workloads[0].move_cost = Some(2.into()),
            |cluster| cluster.workloads[1].depends_on.push(crate::Dependency::new("db", "zone")),
            |cluster| cluster.policy.tolerance = 0.1,
            |cluster| cluster.hosts[1].state = HostState::Cordoned,
            |cluster| _ = cluster.hosts[1].capacity.set("cpu", 9),
            |cluster| cluster.workloads[0].leader = true,
            |cluster| cluster.workloads[0].spread = None,
            |cluster| _ = cluster.workloads[0].resources.set("cpu", 2),
            |cluster| cluster.workloads[1].pinned = true,
            |cluster| cluster.assignment.set("db", "0", ["b", "a"]),
        ];
        assert!(changes.map(of).iter().all_unique());
    }
}
