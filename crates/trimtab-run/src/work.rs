//! A checked plan as changes, with what each waits for.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use trimtab_core::{
    CheckedPlan, Cluster, DeviceState, HostState, Name, Quantity, Replica, ReplicaState, Throttle, Workload,
};

use crate::change::on_host;
use crate::route::Route;
use crate::{Change, Partition, Place};

pub(crate) struct Work {
    pub changes: Vec<Change>,
    /// Each waits only for earlier ones.
    pub tasks: Vec<Task>,
    /// That of every partition of the cluster, whether or not the plan changes it.
    pub routes: BTreeMap<Partition, Route>,
    pub throttle: Throttle,
    /// The hosts and devices that must hold nothing at the end.
    pub emptied: Vec<Place>,
    /// The replicas that the plan knew to be behind or away, each with whether it leaves them so on purpose.
    pub lagging: BTreeMap<(Partition, Name), bool>,
}

/// Changes that start together. All its numbers are indexes.
#[derive(Default)]
pub(crate) struct Task {
    pub changes: Vec<usize>,
    pub waits_for: BTreeSet<usize>,
}

impl Work {
    pub fn of(checked: &CheckedPlan) -> Self {
        let cluster = checked.cluster();
        let workloads: BTreeMap<_, _> = cluster.workloads.iter().map(|workload| (&workload.name, workload)).collect();
        let route = |(workload, name, replicas): (&Name, &Name, &[Replica])| {
            let start = replicas.iter().filter(|it| it.state == ReplicaState::Active).map(Place::of).collect();
            let is_ordered = workloads.get(workload).is_some_and(|workload| workload.leader);
            (Partition::new(workload.clone(), name.clone()), Route { start, changes: Vec::new(), is_ordered })
        };
        let mut routes: BTreeMap<_, _> = cluster.assignment.iter().map(route).collect();
        let (mut changes, mut tasks, mut task_of) = (Vec::<Change>::new(), Vec::new(), Vec::new());
        for (index, checked_task) in checked.tasks().iter().enumerate() {
            let mut task = Task { changes: Vec::new(), waits_for: checked_task.waits_for.iter().copied().collect() };
            for step in checked_task.steps.iter().map(|&position| checked.step(position)) {
                let partition = Partition::new(step.workload.clone(), step.partition.clone());
                let route =
                    routes.entry(partition.clone()).or_insert_with(|| route((&step.workload, &step.partition, &[])).1);
                let previous = route.changes.last().map(|&change| task_of[change]);
                if previous != Some(index) {
                    let size = workloads.get(&step.workload).map_or(0, |it| size_of(cluster, it, &step.partition));
                    let change = Change::at(partition, route.end(&changes).to_vec(), size);
                    task.waits_for.extend(previous);
                    task.changes.push(changes.len());
                    route.changes.push(changes.len());
                    changes.push(change);
                    task_of.push(index);
                }
                changes[route.changes[route.changes.len() - 1]].add_step(step);
            }
            tasks.push(task);
        }
        let lagging = lagging(cluster, |partition, host| on_host(routes[partition].end(&changes), host).is_none());
        Self { changes, tasks, routes, throttle: cluster.policy.throttle, emptied: emptied(cluster), lagging }
    }

    /// The way back. A change is undone only after those that waited for it, which gives it its room again.
    pub fn reverse(&mut self) {
        for route in self.routes.values_mut() {
            route.start = route.end(&self.changes).to_vec();
            route.changes.reverse();
        }
        self.changes.iter_mut().for_each(|change| std::mem::swap(&mut change.before, &mut change.after));
        let count = self.tasks.len();
        let mut tasks = (0..count).map(|_| Task::default()).collect_vec();
        for (task, index) in std::mem::take(&mut self.tasks).into_iter().zip((0..count).rev()) {
            task.waits_for.iter().for_each(|earlier| _ = tasks[count - 1 - earlier].waits_for.insert(index));
            tasks[index].changes = task.changes;
        }
        (self.tasks, self.emptied) = (tasks, Vec::new());
    }
}

/// The bytes of one replica: its amount of the resource that a move costs, or else of `disk`.
fn size_of(cluster: &Cluster, workload: &Workload, partition: &Name) -> u64 {
    let resource = if cluster.policy.move_cost == "replicas" { "disk" } else { &cluster.policy.move_cost };
    let own = workload.overrides.get(partition).and_then(|own| own.resources.get(resource));
    own.or(workload.resources.get(resource)).map_or(0.0, Quantity::to_f64) as u64
}

fn emptied(cluster: &Cluster) -> Vec<Place> {
    let of_host = |host: &trimtab_core::Host| {
        let closed = host.devices.iter().filter(|device| device.state != DeviceState::Active);
        let devices =
            if host.state.must_empty() { vec![Vec::new()] } else { closed.map(|it| vec![it.name.clone()]).collect() };
        devices.into_iter().map(|devices| Place { host: host.name.clone(), devices }).collect_vec()
    };
    cluster.hosts.iter().flat_map(of_host).collect()
}

/// Whether each replica is on a host or a device that is lost, so that nobody should wait for it to catch up.
pub(crate) fn is_lost(cluster: &Cluster) -> impl Fn(&Replica) -> bool {
    let hosts: BTreeMap<_, _> = cluster.hosts.iter().map(|host| (&host.name, host)).collect();
    move |replica| {
        hosts.get(&replica.host).is_some_and(|host| {
            let mut own = host.devices.iter().filter(|device| replica.devices.contains(&device.name));
            host.state == HostState::Down || own.any(|device| device.state == DeviceState::Down)
        })
    }
}

fn lagging(cluster: &Cluster, leaves: impl Fn(&Partition, &Name) -> bool) -> BTreeMap<(Partition, Name), bool> {
    let (is_lost, mut lagging) = (is_lost(cluster), BTreeMap::new());
    for (workload, name, replicas) in cluster.assignment.iter() {
        for replica in replicas.iter().filter(|replica| replica.lagging || is_lost(replica)) {
            let partition = Partition::new(workload.clone(), name.clone());
            let is_given_up = is_lost(replica) || leaves(&partition, &replica.host);
            lagging.insert((partition, replica.host.clone()), is_given_up);
        }
    }
    lagging
}
