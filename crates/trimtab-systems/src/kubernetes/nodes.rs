//! From nodes to hosts.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Host, HostState, Name, Quantity};

use super::field::Field;
use super::note;
use super::objects::SortedNotes;
use super::pod::{Owner, Pod};
use super::selector::{HOST, node_label};
use super::taints::{STEERING, Taint, Taints};
use crate::common::Notes;

const HOSTNAME: &str = "kubernetes.io/hostname";

/// The annotation that tells a node from one of the same name in another cluster.
pub(super) const UID: &str = "uid";

pub(super) struct Node {
    /// Whether it is `unschedulable`, which its state doesn't tell if it is not ready.
    pub is_cordoned: bool,
    /// Whether a run has closed it.
    pub is_steered: bool,
    pub host: Host,
    pub version: u64,
    taints: Vec<Taint>,
}

impl Node {
    pub fn read(object: Field<'_>, remarks: &mut SortedNotes) -> Self {
        let (spec, status) = (object.get("spec"), object.get("status"));
        let mut host = Host::new(object.get("metadata.name").required_text());
        host.labels = object.get("metadata.labels").entries().map(|(key, it)| (node_label(key), it.name())).collect();

        let uid = Some(object.get("metadata.uid").text()).filter(|uid| !uid.is_empty());
        host.annotations.extend(uid.map(|uid| (UID.into(), uid.into())));

        let is_role = |role: &str| host.labels.contains_key(format!("node-role.kubernetes.io/{role}").as_str());
        host.permanent = ["control-plane", "master", "etcd"].into_iter().any(is_role);

        let mut room = status.get("allocatable");
        if !room.exists() {
            room = status.get("capacity");
            remarks.about(note::no_allocatable(), &host.name);
        }
        let room = room
            .quantities()
            .map(|(resource, amount)| (if resource == "pods" { "replicas" } else { resource }, amount));
        host.capacity = room.filter(|&(resource, amount)| amount > Quantity::ZERO || resource == "replicas").collect();

        let conditions = status.get("conditions");
        if !conditions.exists() {
            remarks.about(note::no_conditions(), &host.name);
        }
        let says_ready = |it: Field<'_>| it.get("type").text() == "Ready" && it.get("status").is_true();
        let is_ready = !conditions.exists() || conditions.items().any(says_ready);
        let is_cordoned = spec.get("unschedulable").is_true();
        host.state = match (is_ready, is_cordoned) {
            (false, _) => HostState::Offline,
            (true, true) => HostState::Cordoned,
            (true, false) => HostState::Active,
        };

        let repeats_state = |taint: &Taint| match taint.key.as_str() {
            "node.kubernetes.io/unschedulable" => is_cordoned,
            "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable" => !is_ready,
            _ => false,
        };
        let taints = spec.get("taints").items().map(Taint::read).filter(|taint| !repeats_state(taint));
        let (steering, taints): (Vec<_>, Vec<_>) = taints.partition(|taint| taint.key == STEERING);
        if !steering.is_empty() {
            remarks.about(note::steering_taint(), &host.name);
        }
        let (soft, taints): (Vec<_>, _) = taints.into_iter().partition(|taint| taint.effect == "PreferNoSchedule");
        if !soft.is_empty() {
            remarks.about(note::soft_taint(), &host.name);
        }
        let version = object.get("metadata.resourceVersion").text().parse().unwrap_or(0);
        Self { host, taints, version, is_cordoned, is_steered: !steering.is_empty() }
    }
}

/// The hosts, and which of them have each label.
pub(super) struct Nodes {
    /// In order of name.
    pub hosts: Vec<Host>,
    pub taints: Taints,
    /// The labels of the ports that some node's own pods have taken.
    pub taken_ports: BTreeSet<Name>,
    /// Positions in `hosts`, by label and value.
    holders: FxHashMap<Name, BTreeMap<Name, Vec<usize>>>,
    /// Whether each hostname is one node's alone, as it nearly always is.
    hostnames_differ: bool,
}

impl Nodes {
    pub fn new(nodes: BTreeMap<Name, Node>, pods: &[Pod], notes: &mut Notes) -> Self {
        let tolerations = pods.iter().flat_map(|pod| &pod.rules.tolerations);
        let taints = Taints::new(nodes.values().flat_map(|node| &node.taints), tolerations);
        let tainted = |mut node: Node| {
            node.host.taints = node.taints.iter().map(|taint| taints.name(taint)).sorted().dedup().collect();
            node.host
        };
        let hosts = nodes.into_values().map(tainted).collect_vec();
        for host in hosts.iter().filter(|host| host.state.is_away()) {
            notes.about(note::node_not_ready(), &host.name);
        }
        let mut holders = FxHashMap::<Name, BTreeMap<Name, Vec<usize>>>::default();
        for (position, host) in hosts.iter().enumerate() {
            for (label, value) in host.labels.iter().chain([(&HOST.into(), &host.name)]) {
                holders.entry(label.clone()).or_default().entry(value.clone()).or_default().push(position);
            }
        }
        let hostnames_differ = holders.get(HOSTNAME).is_none_or(|values| values.values().all(|it| it.len() == 1));
        let mut nodes = Self { hosts, taints, taken_ports: BTreeSet::new(), holders, hostnames_differ };
        let (own, movable): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| pod.owner == Owner::Node);
        nodes.list_missing_resources(&movable, notes);
        let wanted = movable.iter().flat_map(|pod| &pod.rules.ports).map(|port| port_label(port)).collect();
        own.into_iter().for_each(|pod| nodes.set_aside(pod, &wanted, notes));
        nodes
    }

    /// Each value of a label, with the hosts that have it.
    pub fn values(&self, label: &str) -> &BTreeMap<Name, Vec<usize>> {
        const NONE: &BTreeMap<Name, Vec<usize>> = &BTreeMap::new();
        self.holders.get(label).unwrap_or(NONE)
    }

    pub fn holders(&self, label: &str, value: &str) -> &[usize] {
        self.values(label).get(value).map_or(&[], Vec::as_slice)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.holders(HOST, name).first().copied()
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.position(name).map(|position| &self.hosts[position])
    }

    pub fn set_of(&self, positions: impl IntoIterator<Item = usize>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.hosts.len());
        set.extend(positions);
        set
    }

    /// The hosts that have a label.
    pub fn labelled(&self, label: &str) -> FixedBitSet {
        self.set_of(self.values(label).values().flatten().copied())
    }

    pub fn is_on_every_host(&self, label: &str) -> bool {
        label == HOST || self.values(label).values().map(Vec::len).sum::<usize>() == self.hosts.len()
    }

    /// Rules go by `host` in place of the hostname, which `--add-hosts` would copy.
    pub fn label_for(&self, key: &Name) -> Name {
        if key == HOSTNAME && self.hostnames_differ { HOST.into() } else { key.clone() }
    }

    /// So that a pod which asks for one is unplaced, and not bad input.
    fn list_missing_resources(&mut self, pods: &[&Pod], notes: &mut Notes) {
        let mut missing: BTreeSet<_> = pods.iter().flat_map(|pod| pod.requests.iter()).map(|(name, _)| name).collect();
        for (resource, _) in self.hosts.iter().flat_map(|host| host.capacity.iter()) {
            missing.remove(resource);
        }
        for resource in missing {
            notes.about(note::unknown_resource(), resource);
            for host in &mut self.hosts {
                host.capacity.set(resource, 0);
            }
        }
    }

    /// Takes what a pod of the node's own holds off the node. Its ports get a label if they are `wanted` by others.
    fn set_aside(&mut self, pod: &Pod, wanted: &BTreeSet<Name>, notes: &mut Notes) {
        let Some(position) = pod.node.as_ref().and_then(|name| self.position(name)) else { return };
        let host = &mut self.hosts[position];
        notes.about(note::node_owned_pod(), &pod.id);
        for (resource, amount) in pod.requests.iter().chain([(&"replicas".into(), Quantity::ONE)]) {
            let Some(room) = host.capacity.get(resource) else { continue };
            let left = room.thousandths().checked_sub(amount.thousandths()).and_then(Quantity::from_thousandths);
            host.capacity.set(resource, left.unwrap_or_default());
            if left.is_none() {
                notes.about(note::overfull_node(), &host.name);
            }
        }
        for label in pod.rules.ports.iter().map(|port| port_label(port)).filter(|label| wanted.contains(label)) {
            host.labels.insert(label.clone(), TAKEN.into());
            self.taken_ports.insert(label);
        }
    }
}

/// The label of the nodes on which a DaemonSet or a static pod has taken a port.
pub(super) fn port_label(port: &str) -> Name {
    format!("trimtab/port-{port}").into()
}

pub(super) const TAKEN: &str = "taken";
