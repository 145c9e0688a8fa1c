//! A planted cluster in trimtab's terms. Each partition is a workload of its own.

use itertools::Itertools;
use trimtab_core::{Assignment, Cluster, Goal, Group, Host, HostState, Name, Resources, Spread, Tenant, Workload};

use super::generate::{HOSTS_PER_POOL, Label, Partition, Planted};

const LABELS: [Label; 3] = [Label::Zone, Label::Rack, Label::Generation];

fn name_of(label: Label) -> &'static str {
    match label {
        Label::Host => "host",
        Label::Rack => "rack",
        Label::Zone => "zone",
        Label::Generation => "generation",
    }
}

fn resources(amounts: &[u64]) -> Resources {
    amounts.iter().enumerate().map(|(index, &amount)| (format!("r{index}"), amount)).collect()
}

impl Planted {
    pub fn cluster(&self) -> Cluster {
        let mut cluster = Cluster::new(
            (0..self.hosts.len()).map(|it| self.host(it)),
            self.partitions.iter().enumerate().map(workload),
        );
        for (index, planted) in self.groups.iter().enumerate() {
            let mut group = Group::new(format!("g{index}"));
            (group.by, group.together) =
                (name_of(planted.apart_by.unwrap_or(Label::Host)).into(), planted.apart_by.is_none());
            planted.members.iter().for_each(|&member| cluster.workloads[member].groups.push(group.name.clone()));
            cluster.groups.push(group);
        }
        for name in cluster.workloads.iter().filter_map(|workload| workload.tenant.as_ref()).unique() {
            let mut tenant = Tenant::new(name.clone());
            tenant.max_hosts = Some(HOSTS_PER_POOL as u32);
            cluster.tenants.push(tenant);
        }
        if self.partitions.iter().any(|partition| partition.planted.len() > 1) {
            let mut spread = Spread::by("zone");
            spread.max = Some(1);
            cluster.policy.spread = vec![spread];
        }
        cluster.policy.goal = if self.packs { Goal::Pack } else { Goal::Balance };
        cluster.assignment = self.assignment(|partition| &partition.now);
        cluster
    }

    pub fn assignment(&self, hosts_of: fn(&Partition) -> &Vec<usize>) -> Assignment {
        let mut assignment = Assignment::default();
        for (index, hosts) in self.partitions.iter().map(hosts_of).enumerate().filter(|(_, hosts)| !hosts.is_empty()) {
            assignment.set(format!("w{index}"), "0", hosts.iter().map(|host| format!("h{host}")));
        }
        assignment
    }

    fn host(&self, index: usize) -> Host {
        let planted = &self.hosts[index];
        let label = |host: Host, label| host.with_label(name_of(label), self.value_of(label, index).to_string());
        let mut host = LABELS.into_iter().fold(Host::new(format!("h{index}")), label);
        (host.capacity, host.cost) = (resources(&planted.capacity), planted.cost.into());
        host.with_state(if planted.is_draining { HostState::Draining } else { HostState::Active })
    }
}

fn workload((index, partition): (usize, &Partition)) -> Workload {
    let mut workload = Workload::new(format!("w{index}")).with_replicas(partition.planted.len() as u32);
    workload.resources = resources(&partition.size);
    workload.tenant = partition.pool.map(|pool| format!("t{pool}").into());
    // So that the loss of its host can be survived.
    workload.shared_storage = partition.planted.len() == 1;
    if let Some((label, values)) = &partition.requires {
        workload.require =
            [(name_of(*label).into(), values.iter().map(|it| Name::from(it.to_string())).collect())].into();
    }
    workload
}
