//! The assignment, which both files hold.

use trimtab_core::{Assignment, Name, Replica, ReplicaState};

use super::collections::read_list;
use super::{Shape, Value};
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
        Shape::map_of(Shape::map_of(Shape::list_of(Shape::Text.or(Replica::shape()))))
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

fn read_replica(node: Node) -> Option<Replica> {
    if node.is_map() {
        Replica::read(node)
    } else {
        node.within(node.text("a host")?, "a name", Name::MAX_BYTES).map(Replica::on)
    }
}

fn write_replica(replica: &Replica, out: &mut Writer) {
    match replica {
        Replica { host, state: ReplicaState::Active, lagging: false, address: None, resources: None, .. } => {
            out.text(host);
        }
        _ => replica.write(out),
    }
}
