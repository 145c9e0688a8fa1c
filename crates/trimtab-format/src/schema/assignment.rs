//! The assignment, which both files hold.

use trimtab_core::{Assignment, Name, Replica, ReplicaState, Resources};

use super::collections::read_list;
use super::record::{key, record};
use super::{Key, Record, Shape, Value};
use crate::document::Node;
use crate::writer::{Layout, Writer};

impl Value for Assignment {
    fn read(node: Node) -> Option<Self> {
        let mut assignment = Self::default();
        assignment.amend(node);
        Some(assignment)
    }

    fn write(&self, out: &mut Writer) {
        out.map(Layout::Lines, |out| {
            for workload in self.workloads() {
                out.key(workload).map(Layout::Lines, |out| {
                    for (partition, replicas) in self.partitions(workload) {
                        out.key(partition).list(Layout::Inline, replicas, write_replica);
                    }
                });
            }
        });
    }

    fn shape() -> Shape {
        Shape::map_of(Shape::map_of(Shape::list_of(Shape::Text.or(ReplicaKeys::shape()))))
    }

    /// Each workload is replaced whole.
    fn amend(&mut self, node: Node) {
        for (workload, listed) in node.entries().into_iter().flatten() {
            if listed.is_null() {
                self.remove_workload(workload);
            } else if let Some(partitions) = listed.entries() {
                self.set_workload(workload, partitions.filter_map(read_partition));
            }
        }
    }
}

fn read_partition((name, replicas): (&str, Node)) -> Option<(Name, Vec<Replica>)> {
    Some((name.into(), if replicas.is_null() { Vec::new() } else { read_list(replicas, read_replica)? }))
}

#[derive(Default, PartialEq)]
struct ReplicaKeys {
    host: Name,
    device: Option<Name>,
    devices: Vec<Name>,
    state: ReplicaState,
    lagging: bool,
    address: Option<Name>,
    resources: Option<Resources>,
}

record!(ReplicaKeys {
    blank: ReplicaKeys::default(),
    layout: Inline in Inline,
    required: [
        host: "Where it is.",
    ],
    optional: [
        device: "The device of that host that it lies on.",
        devices: "The same, for a workload that takes several.",
        state: "A reserved copy is set aside and has no data. An inactive one is stopped, and has data.",
        lagging: "Active but behind: it is not made leader, copied from, or counted toward `min_active`.",
        address: "The one of its host's addresses that it holds.",
        resources: "All that it uses today, if that differs from its workload's.",
    ],
});

/// Files have one key for a single device, and another for several.
pub(super) fn split_devices(devices: &[Name]) -> (Option<Name>, Vec<Name>) {
    if let [only] = devices { (Some(only.clone()), Vec::new()) } else { (None, devices.into()) }
}

pub(super) fn join_devices(node: Node, one: Option<Name>, several: Vec<Name>) -> Option<Vec<Name>> {
    match one {
        Some(_) if !several.is_empty() => {
            node.refuse("this has both a device and a list of devices", Some("keep one".into()))
        }
        Some(one) => Some(vec![one]),
        None => Some(several),
    }
}

fn read_replica(node: Node) -> Option<Replica> {
    if !node.is_map() {
        return node.within(node.text("a host")?, "a name", Name::MAX_BYTES).map(Replica::on);
    }
    let ReplicaKeys { host, device, devices, state, lagging, address, resources } = Value::read(node)?;
    let mut replica = Replica::on(host);
    replica.devices = join_devices(node, device, devices)?;
    (replica.state, replica.lagging, replica.address, replica.resources) = (state, lagging, address, resources);
    Some(replica)
}

fn write_replica(replica: &Replica, out: &mut Writer) {
    match replica {
        Replica {
            host, devices, state: ReplicaState::Active, lagging: false, address: None, resources: None, ..
        } if devices.is_empty() => {
            out.text(host);
        }
        _ => {
            let Replica { host, devices, state, lagging, address, resources, .. } = replica.clone();
            let (device, devices) = split_devices(&devices);
            ReplicaKeys { host, device, devices, state, lagging, address, resources }.write(out);
        }
    }
}
