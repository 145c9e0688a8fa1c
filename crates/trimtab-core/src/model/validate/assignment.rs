//! Where replicas are said to be.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::workloads::Declared;
use super::{Path, Validator};
use crate::{Replica, ReplicaState, Workload};

impl<'a> Validator<'a> {
    /// An entry with no replica is let be: a plan leaves one behind for a workload that it deletes.
    pub(super) fn assigned_workloads(&mut self) {
        let assignment = &self.cluster.assignment;
        let known: FxHashSet<&str> = self.cluster.workloads.iter().map(|workload| workload.name.as_str()).collect();
        for name in assignment.workloads().filter(|name| !known.contains(name.as_str())) {
            if assignment.partitions(name).any(|(_, replicas)| !replicas.is_empty()) {
                let remedy = "list it under `workloads`, with `replicas: 0` if it is to be deleted";
                self.report.unknown(Path::of("assignment").key(name), "workload", name, known.iter().copied(), remedy);
            }
        }
    }

    pub(super) fn assignment(&mut self, workload: &'a Workload, declared: &Declared) {
        let mut guards_data = !workload.stateless && !self.cluster.allow_delete;
        for (partition, replicas) in self.cluster.assignment.partitions(&workload.name) {
            if guards_data && !replicas.is_empty() && !declared.contains(partition) {
                self.report.refuse(
                    Path::of("assignment").key(&workload.name).key(partition),
                    format_args!("`{}` has no partition `{partition}`, so its data would be deleted", workload.name),
                    "correct the workload's `partitions`, or pass --allow-delete",
                );
                // The same cure serves for the rest of them.
                guards_data = false;
            }
            self.replicas((workload, partition), replicas);
        }
    }

    fn replicas(&mut self, (workload, partition): (&'a Workload, &'a str), replicas: &'a [Replica]) {
        let path = |index| Path::of("assignment").key(&workload.name).key(partition).index(index);
        let mut hosts = SmallVec::<[(usize, usize); 8]>::new();
        for (index, replica) in replicas.iter().enumerate() {
            if let Some(resources) = &replica.resources {
                self.known_resources(path(index).key("resources"), resources);
            }
            if replica.lagging && replica.state != ReplicaState::Active {
                let message = format_args!("only an active replica can lag, and this is {}", replica.state.as_str());
                self.report.refuse(path(index).key("lagging"), message, "remove `lagging` or `state`");
            }
            let Some(host) = self.known_host(|| path(index), &replica.host) else { continue };
            hosts.push((host, index));
            if !self.device_resources.is_empty() || !replica.devices.is_empty() {
                self.devices_of_replica(path(index), (workload, partition), &self.cluster.hosts[host], replica);
            }
            if let Some(address) = &replica.address {
                self.hold_address(path(index).key("address"), host, address, (&workload.name, partition));
            }
        }
        hosts.sort_unstable();
        for pair in hosts.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let (_, index) = pair[1];
            let message = format_args!("the host `{}` is listed twice", replicas[index].host);
            self.report.refuse(path(index), message, "two replicas of one partition never share a host");
        }
    }

    fn hold_address(&mut self, path: Path, host: usize, address: &'a str, holder: (&'a str, &'a str)) {
        match self.addresses.get_mut(&(host, address)) {
            Some(free @ None) => *free = Some(holder),
            Some(Some((workload, partition))) => {
                let message = format_args!("the address `{address}` is held by {workload}/{partition} too");
                self.report.refuse(path, message, "give each replica its own");
            }
            None => {
                let message = format_args!("the host `{}` has no address `{address}`", self.cluster.hosts[host].name);
                self.report.refuse(path, message, "add it to the host's `addresses`");
            }
        }
    }
}
