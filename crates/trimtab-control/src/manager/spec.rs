//! What operators have applied: a cluster file with no assignment.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Host, Name, Resources, Workload};
use trimtab_format::{Error, Source, Syntax, read_cluster, write_cluster};

use crate::Key;
use crate::routes::Owners;

#[derive(Debug, Default)]
pub(super) struct Spec {
    /// Its hosts hold only what files have said of them. Their states are kept with the hosts.
    pub cluster: Cluster,
    pub owners: Owners,
    workloads: FxHashMap<String, usize>,
    hosts: FxHashMap<String, usize>,
}

/// What the spec asks of one partition.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Desired {
    /// Whether its workload still lists it.
    pub is_declared: bool,
    pub wanted: u32,
    pub is_led: bool,
    pub min_in_sync: u32,
    /// Whether a replica may be made with nothing to copy from.
    pub restarts: bool,
    pub is_stateless: bool,
    pub size: Size,
}

/// Resources as orders have them, as in `cpu=0.5,disk=1024`.
pub(super) type Size = Arc<str>;

pub(super) fn size_of(resources: &Resources) -> Size {
    resources.iter().map(|(resource, amount)| format!("{resource}={amount}")).join(",").into()
}

pub(super) fn resources_of(size: &str) -> Resources {
    let desired = size.split(',').filter_map(|term| term.rsplit_once('='));
    desired.filter_map(|(resource, amount)| Some((resource, amount.parse::<trimtab_core::Quantity>().ok()?))).collect()
}

/// The most of each resource.
pub(super) fn larger_of(first: &str, second: &str) -> Size {
    let mut larger = resources_of(first);
    for (resource, amount) in resources_of(second).iter() {
        larger.set(resource, larger.get(resource).map_or(amount, |other| other.max(amount)));
    }
    size_of(&larger)
}

impl Spec {
    pub fn new(cluster: Cluster) -> Self {
        let workloads = cluster.workloads.iter().zip(0..).map(|(workload, index)| (workload.name.to_string(), index));
        let hosts = cluster.hosts.iter().zip(0..).map(|(host, index)| (host.name.to_string(), index));
        let owners =
            cluster.workloads.iter().filter_map(|it| Some((it.name.to_string(), it.tenant.as_ref()?.to_string())));
        Self { owners: Arc::new(owners.collect()), workloads: workloads.collect(), hosts: hosts.collect(), cluster }
    }

    pub fn read(stored: Vec<u8>) -> Result<Self, Error> {
        read_cluster(&[Source::new("spec", stored)?.stored()]).map(Self::new)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_cluster(&self.cluster, Syntax::Json, &mut bytes).expect("writing to memory can't fail");
        bytes
    }

    pub fn position(&self, workload: &str) -> Option<usize> {
        self.workloads.get(workload).copied()
    }

    pub fn workload(&self, name: &str) -> Option<&Workload> {
        self.position(name).map(|index| &self.cluster.workloads[index])
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.hosts.get(name).map(|&index| &self.cluster.hosts[index])
    }

    /// Whether a move for this reason serves only the goal or a soft rule. As loads change, those may never end.
    pub fn can_wait(&self, why: &str) -> bool {
        ["balance", "pack", "cost"].contains(&why)
            || self.cluster.rules.iter().any(|rule| rule.soft && rule.name == why)
    }

    pub fn owner(&self, workload: &str) -> Option<&str> {
        self.workload(workload)?.tenant.as_deref()
    }

    /// Every partition that is declared.
    pub fn desired(&self) -> impl Iterator<Item = (Key, Desired)> {
        self.cluster.workloads.iter().flat_map(|workload| {
            let usual = Desired::of_undeclared(workload);
            let declared = move |name: Name| (Key::new(&workload.name, &name), usual.declared(workload, &name));
            workload.partitions.names().map(declared)
        })
    }

    /// The terms of some partitions, declared or not.
    pub fn desired_of(&self, keys: impl IntoIterator<Item = Key>) -> FxHashMap<Key, Desired> {
        let undeclared = |key: Key| {
            let desired = self.workload(key.workload()).map(Desired::of_undeclared).unwrap_or_default();
            (key, desired)
        };
        let mut all: FxHashMap<_, _> = keys.into_iter().map(undeclared).collect();
        for (key, desired) in (!all.is_empty()).then(|| self.desired()).into_iter().flatten() {
            all.entry(key).and_modify(|known| *known = desired);
        }
        all
    }
}

impl Desired {
    pub fn of_undeclared(workload: &Workload) -> Self {
        Self {
            is_declared: false,
            wanted: 0,
            is_led: workload.leader,
            min_in_sync: workload.min_in_sync,
            restarts: workload.stateless || workload.shared_storage,
            is_stateless: workload.stateless,
            size: size_of(&workload.resources),
        }
    }

    fn declared(&self, workload: &Workload, partition: &str) -> Self {
        let mut desired = Self { is_declared: true, wanted: workload.replicas, ..self.clone() };
        if let Some(own) = workload.overrides.get(partition) {
            desired.wanted = own.replicas.unwrap_or(desired.wanted);
            desired.size = size_of(&workload.resources.iter().chain(own.resources.iter()).collect());
        }
        desired
    }

    /// Whether to lose its last copy is to lose something.
    pub fn guards_data(&self) -> bool {
        self.wanted > 0 && !self.is_stateless
    }

    /// Whether its data is on its replicas' hosts, and nowhere else.
    pub fn keeps_data(&self) -> bool {
        self.wanted > 0 && !self.restarts
    }
}
