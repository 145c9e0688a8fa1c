//! Works out what each step of a plan needs and frees, by the rules that make a wave safe.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use trimtab_core::{Cluster, Host, HostUtilization, Name, Op, Plan, ReplicaState, Resources, Scope, Step, Workload};

use super::partition::Partition;
use super::schedule::{GateId, Schedule, Task};
use super::spec::resources_of;
use super::survey::Survey;
use crate::Key;

/// Something that a replica takes by being on a host.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Claim<'a> {
    /// Room, an address, or just not being empty.
    Host(&'a str),
    /// A host that a pool or an isolated workload keeps to itself.
    Private(&'a str),
    /// A place in a domain: the group's or the workload's name, the label, and its value.
    Group(&'a str, &'a str, &'a str),
    Spread(&'a str, &'a str, &'a str),
}

struct Builder<'a> {
    cluster: &'a Cluster,
    survey: &'a Survey,
    hosts: FxHashMap<&'a str, &'a Host>,
    /// What each host would have left of each limited resource, if all had arrived so far and nothing had gone.
    room: FxHashMap<&'a str, Vec<(&'a str, f64)>>,
    /// The leaders that the plan has changed so far.
    leaders: FxHashMap<(&'a str, &'a str), &'a str>,
    gates: FxHashMap<Claim<'a>, GateId>,
    schedule: Schedule,
}

/// `cluster` is what the plan was made from, in which the steps under way are over.
pub(super) fn schedule(survey: &Survey, cluster: &Cluster, usage: &[HostUtilization], plan: &Plan) -> Schedule {
    let hosts = cluster.hosts.iter().map(|host| (host.name.as_str(), host)).collect();
    let room = usage.iter().map(|host| (host.host.as_str(), room_of(cluster, host))).collect();
    let (leaders, gates, schedule) = Default::default();
    let mut builder = Builder { cluster, survey, hosts, room, leaders, gates, schedule };
    survey.partitions.iter().for_each(|(key, partition)| builder.add_under_way(key, partition));
    for (steps, wave) in plan.waves.iter().zip(1..) {
        steps.iter().for_each(|step| builder.book(step));
        for steps in
            steps.chunk_by(|left, right| (&left.workload, &left.partition) == (&right.workload, &right.partition))
        {
            builder.add(wave, steps);
        }
    }
    builder.schedule
}

fn room_of<'a>(cluster: &Cluster, host: &'a HostUtilization) -> Vec<(&'a str, f64)> {
    /// Far above any rounding error. A host that is full to within this waits when it need not.
    const MARGIN: f64 = 1.0 - 1e-9;
    let room = host.resources.iter().filter_map(|resource| {
        let ratio = cluster.policy.max_utilization.get(&resource.resource).copied().unwrap_or(1.0);
        Some((resource.resource.as_str(), resource.capacity?.to_f64() * ratio * MARGIN - resource.used.to_f64()))
    });
    room.collect()
}

impl<'a> Builder<'a> {
    fn add_under_way(&mut self, key: &'a Key, partition: &'a Partition) {
        let Some(workload) = self.survey.spec.workload(key.workload()) else { return };
        let mut frees = Vec::new();
        for (replica, index) in partition.replicas.iter().zip(0..) {
            let leaves = replica.phase.is_leaving() || partition.is_being_replaced(&replica.host);
            if let Some(former) = &replica.resized_from {
                self.take_room(&replica.host, workload, &resources_of(former));
            } else if leaves || (index == 0 && partition.heir.is_some()) {
                self.take_room(&replica.host, workload, &resources_of(&replica.size));
            } else {
                continue;
            }
            frees.extend(self.freed_by(workload, &replica.host));
        }
        if !frees.is_empty() {
            self.schedule.add(key.clone(), Task { frees, ..Task::default() });
        }
    }

    /// Counts what a step brings as if it led, and were all new. To count too much only makes a step wait.
    fn book(&mut self, step: &'a Step) {
        let Some(workload) = self.workload(step) else { return };
        let own = workload.overrides.get(&step.partition).map(|own| own.resources.iter());
        let size = match step.op {
            Op::Drop(_) => return,
            Op::Lead(_) => Resources::default(),
            _ => workload.resources.iter().chain(own.into_iter().flatten()).collect(),
        };
        self.take_room(step.op.host(), workload, &size);
    }

    fn take_room(&mut self, host: &'a str, workload: &Workload, size: &Resources) {
        for (resource, room) in self.room.get_mut(host).into_iter().flatten() {
            let amounts = [size.get(resource), workload.leader_resources.get(resource)].into_iter().flatten();
            let count = *resource == "replicas" || (*resource == "leaders" && workload.leader);
            *room -= amounts.map(|amount| amount.to_f64()).sum::<f64>() + f64::from(count);
        }
    }

    /// As the plan saw it, with measured use in place of the declared.
    fn workload(&self, step: &Step) -> Option<&'a Workload> {
        self.cluster.workloads.get(self.survey.spec.position(&step.workload)?)
    }

    fn add(&mut self, wave: usize, steps: &'a [Step]) {
        let mut task = Task { wave, steps: steps.to_vec(), ..Task::default() };
        for step in steps {
            let Some(workload) = self.workload(step) else { continue };
            let (host, leader) = (step.op.host().as_str(), self.leader(step));
            if !matches!(step.op, Op::Drop(_)) {
                task.needs.extend(self.needed_by(workload, step));
            }
            let (left, hands_over) = match &step.op {
                Op::Move { from, .. } => (Some(from.as_str()), leader == Some(from)),
                Op::Lead(_) => (leader, true),
                Op::Add(_) => (None, false),
                _ => (Some(host), false),
            };
            task.frees.extend(left.into_iter().flat_map(|left| self.freed_by(workload, left)));
            self.leaders.extend(hands_over.then_some(((step.workload.as_str(), step.partition.as_str()), host)));
        }
        self.schedule.add(Key::new(&steps[0].workload, &steps[0].partition), task);
    }

    fn leader(&self, step: &'a Step) -> Option<&'a str> {
        let mut replicas = self.cluster.assignment.get(&step.workload, &step.partition).iter();
        let first = replicas.find(|replica| replica.state == ReplicaState::Active).map(|replica| replica.host.as_str());
        self.leaders.get(&(step.workload.as_str(), step.partition.as_str())).copied().or(first)
    }

    fn needed_by(&mut self, workload: &'a Workload, step: &'a Step) -> Vec<GateId> {
        let host = step.op.host().as_str();
        let is_tight = self.room.get(host).into_iter().flatten().any(|&(resource, room)| {
            room < 0.0 && self.hosts.get(host).is_some_and(|host| host.capacity.get(resource).is_some())
        });
        let needs_all = is_tight || step.address.is_some() || self.is_private(workload);
        let claims = self.places(workload, host).into_iter().chain([Claim::Private(host)]);
        // A gate that is not known yet has no earlier step to wait for.
        claims
            .chain(needs_all.then_some(Claim::Host(host)))
            .filter_map(|claim| self.gates.get(&claim).copied())
            .collect()
    }

    fn freed_by(&mut self, workload: &'a Workload, host: &'a str) -> Vec<GateId> {
        let claims = self.places(workload, host).into_iter().chain([Claim::Host(host)]);
        let claims = claims.chain(self.is_private(workload).then_some(Claim::Private(host)));
        claims.map(|claim| *self.gates.entry(claim).or_insert_with(|| self.schedule.add_gate())).collect()
    }

    fn is_private(&self, workload: &Workload) -> bool {
        let mut pools = self.cluster.tenants.iter().filter(|tenant| tenant.max_hosts.is_some());
        workload.isolated_hosts.is_some() || pools.any(|tenant| Some(&tenant.name) == workload.tenant.as_ref())
    }

    /// Its places under each `max` that counts the replicas of several partitions.
    fn places(&self, workload: &'a Workload, host: &str) -> Vec<Claim<'a>> {
        let domain = |label: &Name| self.hosts.get(host).and_then(|host| host.label(label)).map(Name::as_str);
        let spreads = workload.spread.as_ref().unwrap_or(&self.cluster.policy.spread).iter();
        let spreads = spreads.filter(|spread| spread.of == Scope::Workload && spread.max.is_some() && !spread.soft);
        let spreads = spreads.filter_map(|spread| Some(Claim::Spread(&workload.name, &spread.by, domain(&spread.by)?)));
        let groups =
            workload.groups.iter().filter_map(|name| self.cluster.groups.iter().find(|group| group.name == *name));
        let groups = groups.filter(|group| !group.soft && !group.together);
        spreads
            .chain(groups.filter_map(|group| Some(Claim::Group(&group.name, &group.by, domain(&group.by)?))))
            .collect_vec()
    }
}
