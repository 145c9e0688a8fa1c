//! From names to ids.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools};

use super::validate::validate;
use super::*;
use crate::{Cluster, Device, Goal, Invalid, Replica, Resources, Workload};

impl Model {
    /// Validates a cluster, and gives it and its assignment by id. The order of its lists leaves no trace.
    pub fn build(cluster: &Cluster) -> Result<(Self, Layout), Invalid> {
        validate(cluster)?;
        let mut model = Self::of_hosts(cluster);
        model.label_id(&"host".into());
        model.balance_within = cluster.policy.balance_within.as_ref().map(|label| model.label_id(label));
        for group in cluster.groups.iter().sorted_by_key(|group| &group.name) {
            let label = model.label_id(&group.by);
            model.groups.push(GroupRow { spec: group.clone(), label, members: Vec::new() });
        }
        let by_id = |(old, new): &(Name, Name)| model.host_id(old).zip(model.host_id(new));
        model.replacements = cluster.replacements.iter().filter_map(by_id).unique().collect();
        let mut layout = Layout::default();
        let workloads = cluster.workloads.iter().sorted_by_key(|workload| &workload.name).collect_vec();
        for workload in &workloads {
            let leader =
                workload.leader.then(|| model.sizes.push(&model.amounts(LEADERS, &[&workload.leader_resources])));
            let partitions = model.add_partitions(workload, leader, cluster, &mut layout);
            model.add_workload(workload, leader, partitions);
        }
        model.add_devices(&layout);
        model.add_rules(cluster, &workloads);
        model.add_affinities(&workloads);
        model.add_dependencies(cluster);
        let by_id = |[workload, partition, host]: &[Name; 3]| {
            model.partition_id(model.workload_id(workload)?, partition).zip(model.host_id(host))
        };
        model.bars = cluster.bars.iter().filter_map(by_id).collect();
        let route_label = cluster.policy.prices.routes.as_ref().map(|routes| model.label_id(&routes.by));
        model.price_table = PriceTable::new(&model, route_label);
        Ok((model, layout))
    }

    fn add_dependencies(&mut self, cluster: &Cluster) {
        let dependents = cluster.workloads.iter().filter(|workload| !workload.depends_on.is_empty());
        for workload in dependents.sorted_by_key(|workload| &workload.name) {
            let needs = workload.depends_on.iter().sorted_by_key(|need| (&need.workload, &need.by)).dedup();
            let needs = needs.filter_map(|need| Some((self.workload_id(&need.workload)?, self.label_id(&need.by))));
            if let (needs, Some(id)) = (needs.collect(), self.workload_id(&workload.name)) {
                self.workloads[id].depends_on = needs;
            }
        }
    }

    fn of_hosts(cluster: &Cluster) -> Self {
        let policy = cluster.policy.clone();
        let mut hosts: Table<HostId, Host> = cluster.hosts.iter().sorted_by_key(|host| &host.name).cloned().collect();
        hosts.iter_mut().for_each(|host| host.devices.sort_by(|left, right| left.name.cmp(&right.name)));
        let listed: BTreeSet<&Name> = cluster.listed_resources().collect();
        let built_in = ["replicas", "leaders"].map(Name::from);
        let resources: Vec<Name> = built_in.iter().chain(listed).unique().cloned().collect();
        let mut capacity = Grid::filled(hosts.len(), resources.len(), 0);
        let mut limit = capacity.clone();
        for (id, host) in hosts.entries() {
            for (index, resource) in resources.iter().enumerate() {
                (capacity[id][index], limit[id][index]) = match host.capacity.get(resource) {
                    Some(amount) => (amount.0, policy.usable(resource, amount, &host.overhead)),
                    None => (0, if policy.is_unlimited(resource) { UNLIMITED } else { 0 }),
                };
            }
        }
        let largest_replica = |host: &Host| {
            let limits = resources.iter().map(|resource| host.largest_replica.get(resource));
            limits.enumerate().filter_map(|(index, most)| Some((index, most?.0))).collect()
        };
        Self {
            largest_replica: hosts.iter().map(largest_replica).collect(),
            stays_put: policy.stay_put && policy.goal == Goal::Fit,
            move_cost: resources.iter().position(|resource| *resource == policy.move_cost).unwrap_or(REPLICAS),
            own_move_costs: FxHashMap::default(),
            transient: resources.iter().positions(|resource| policy.transient.contains(resource)).collect(),
            price_table: PriceTable::none(),
            host_ids: hosts.entries().map(|(id, host)| (host.name.clone(), id)).collect(),
            sizes: Grid::filled(0, resources.len(), 0),
            tenants: cluster.tenants.iter().sorted_by_key(|tenant| &tenant.name).cloned().collect(),
            devices: Devices::default(),
            labels: Table::default(),
            balance_within: None,
            replacements: Vec::new(),
            bars: Default::default(),
            groups: Table::default(),
            written_rules: Default::default(),
            rules: Table::default(),
            affinities: Vec::new(),
            host_sets: Table::default(),
            workloads: Table::default(),
            partitions: Table::default(),
            partition_names: Table::default(),
            policy,
            resources,
            hosts,
            capacity,
            limit,
        }
    }

    pub(super) fn label_id(&mut self, name: &Name) -> LabelId {
        match self.labels.iter().position(|label| label.name == *name) {
            Some(index) => LabelId::new(index),
            None => self.labels.push(self.label(name)),
        }
    }

    /// Sorts the hosts into the domains of any label.
    pub fn label(&self, name: &Name) -> Label {
        let values: Table<_, _> =
            self.hosts.iter().filter_map(|host| host.label(name)).sorted().dedup().cloned().collect();
        let domain_of = |host: &Host| values.binary_search(host.label(name)?).ok().map(DomainId::new);
        Label { name: name.clone(), domain: self.hosts.iter().map(domain_of).collect(), values }
    }

    /// One of a built-in resource, on top of `layers` merged key by key.
    fn amounts(&self, built_in: usize, layers: &[&Resources]) -> smallvec::SmallVec<[Amount; 8]> {
        let mut row = smallvec::smallvec![0; self.resources.len()];
        for (resource, amount) in layers.iter().flat_map(|layer| layer.iter()) {
            if let Some(index) = self.resource_id(resource) {
                row[index] = amount.0;
            }
        }
        row[built_in] += ONE;
        row
    }

    fn add_partitions(
        &mut self,
        workload: &Workload,
        usual_leader: Option<SizeId>,
        cluster: &Cluster,
        layout: &mut Layout,
    ) -> Range<usize> {
        let (id, first) = (WorkloadId::new(self.workloads.len()), self.partitions.len());
        let usual_size = self.sizes.push(&self.amounts(REPLICAS, &[&workload.resources]));
        let declared = workload.partitions.names().sorted_by(|left, right| partition_order(left, right));
        let assigned = cluster.assignment.partitions(&workload.name);
        for entry in declared.merge_join_by(assigned, |name, (listed, _)| partition_order(name, listed)) {
            let (name, is_declared, replicas) = match entry {
                EitherOrBoth::Both(name, (_, replicas)) => (name, true, replicas),
                EitherOrBoth::Left(name) => (name, true, &[][..]),
                EitherOrBoth::Right((name, replicas)) => (name.clone(), false, replicas),
            };
            let own = workload.overrides.get(&name);
            let size = match own.filter(|own| !own.resources.is_empty()) {
                Some(own) => self.sizes.push(&self.amounts(REPLICAS, &[&workload.resources, &own.resources])),
                None => usual_size,
            };
            let leader = match own.filter(|own| workload.leader && !own.leader_resources.is_empty()) {
                Some(own) => {
                    Some(self.sizes.push(&self.amounts(LEADERS, &[&workload.leader_resources, &own.leader_resources])))
                }
                None => usual_leader,
            };
            let wanted = if is_declared { own.and_then(|own| own.replicas).unwrap_or(workload.replicas) } else { 0 };
            let pinned = own.and_then(|own| own.pinned).unwrap_or(workload.pinned);
            let lost = own.is_some_and(|own| own.lost);
            let partition = self.partitions.push(PartitionRow { workload: id, size, leader, wanted, pinned, lost });
            if let Some(cost) = own.and_then(|own| own.move_cost).or(workload.move_cost) {
                self.own_move_costs.insert(partition, cost.0);
            }
            self.partition_names.push(name);
            layout.push(replicas.iter().filter_map(|replica| self.held(replica, size, workload.devices)));
        }
        first..self.partitions.len()
    }

    fn held(&mut self, replica: &Replica, usual_size: SizeId, device_count: u32) -> Option<Held> {
        let host = self.host_id(&replica.host)?;
        let own = replica.resources.as_ref().map(|resources| self.amounts(REPLICAS, &[resources]));
        let size = own.filter(|own| own[..] != self.sizes[usual_size]).map_or(usual_size, |own| self.sizes.push(&own));
        let index_of = |address| self.hosts[host].addresses.iter().position(|known| known == address);
        let address = replica.address.as_ref().and_then(index_of).map(|index| index as u32);
        let all = &self.hosts[host].devices;
        let uses = |device: &Device| {
            device.capacity.names().any(|name| self.resource_id(name).is_some_and(|id| self.sizes[size][id] > 0))
        };
        // A replica that takes all of its host's devices need not name them.
        let devices = match replica.devices.is_empty() && all.len() == device_count as usize && all.iter().any(uses) {
            true => (0..all.len()).collect(),
            false => self.device_set(host, &replica.devices).ok()?,
        };
        Some(Held { host, devices, size, state: replica.state, lagging: replica.lagging, address })
    }

    fn add_workload(&mut self, workload: &Workload, leader: Option<SizeId>, partitions: Range<usize>) {
        let id = WorkloadId::new(self.workloads.len());
        let tenant_id = |name| self.tenants.binary_search_by(|tenant| tenant.name.cmp(name)).ok().map(TenantId::new);
        let tenant = workload.tenant.as_ref().and_then(tenant_id);
        let isolated_hosts = workload.isolated_hosts.filter(|&count| count > 0);
        let owner = match tenant.filter(|&tenant| self.tenants[tenant].max_hosts.is_some()) {
            _ if isolated_hosts.is_some() => Owner::Isolated(id),
            Some(tenant) => Owner::Pool(tenant),
            None => Owner::Shared,
        };
        let group_id = |name| self.groups.binary_search_by(|group| group.spec.name.cmp(name)).ok().map(GroupId::new);
        let groups: Vec<GroupId> = workload.groups.iter().filter_map(group_id).sorted().dedup().collect();
        for &group in &groups {
            self.groups[group].members.push(id);
        }
        let spreads = workload.spread.clone().unwrap_or_else(|| self.policy.spread.clone());
        let row = WorkloadRow {
            name: workload.name.clone(),
            title: workload.title(),
            tenant,
            partitions,
            leader,
            confined_to: Vec::new(),
            hard_rules: Vec::new(),
            require: sorted(&workload.require),
            avoid: sorted(&workload.avoid),
            prefer: sorted(&workload.prefer),
            tolerate: workload.tolerate.clone(),
            spreads: spreads.into_iter().map(|spec| SpreadRow { label: self.label_id(&spec.by), spec }).collect(),
            moves_with: groups.iter().copied().find(|&group| self.groups[group].spec.at_once),
            groups,
            depends_on: Vec::new(),
            hard_affinities: Vec::new(),
            devices: workload.devices as usize,
            isolated_hosts,
            owner,
            priority: Priority {
                declared: workload.priority,
                isolated: isolated_hosts.is_some(),
                pooled: matches!(owner, Owner::Pool(_)),
            },
            stateless: workload.stateless,
            shared_storage: workload.shared_storage,
            restarts_to_move: workload.restarts_to_move,
            blocked: workload.blocked.clone(),
            undrainable: workload.undrainable.clone(),
            budgets: workload.budgets.iter().sorted().dedup().cloned().collect(),
            needs_address: workload.needs_address,
            min_active: workload.min_active,
            min_in_sync: workload.min_in_sync,
        };
        self.workloads.push(row);
    }
}

/// With each label's values in order, so that they can be searched.
fn sorted(selector: &Selector) -> Selector {
    selector.iter().map(|(label, values)| (label.clone(), values.iter().sorted().dedup().cloned().collect())).collect()
}
