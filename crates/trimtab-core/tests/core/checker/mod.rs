//! The checker accepts good plans, and refuses each once it is damaged in one way.

mod account;
mod costs;
mod devices;
mod findings;
mod rules;
mod waves;
mod written_rules;

use trimtab_core::*;

use crate::common::script::{assignment, honest_plan, waves};
use crate::common::with;

/// Hosts `a1` to `c2` in zones `a` to `c`, with 10 CPUs each, and workloads whose replicas use 1.
#[derive(Clone)]
struct Scene(Cluster);

impl Scene {
    /// Each workload of the assignment has the partitions that it lists, and wants as many replicas as the first has
    /// active.
    fn new(text: &str) -> Self {
        let host = |name: &str| Host::new(name).with_capacity("cpu", 10).with_label("zone", &name[..1]);
        let assignment = assignment(text);
        let workloads = assignment.workloads().map(|name| {
            let active = assignment.get(name, "0").iter().filter(|replica| replica.state == ReplicaState::Active);
            let (partitions, replicas) = (assignment.partitions(name).count() as u64, active.count().max(1) as u32);
            Workload::new(name).with_partitions(partitions).with_replicas(replicas).with_resource("cpu", 1)
        });
        let cluster = Cluster::new(["a1", "a2", "b1", "b2", "c1", "c2"].map(host), workloads);
        Self(with(cluster, |cluster| cluster.assignment = assignment))
    }

    fn host(mut self, name: &str, change: impl FnOnce(&mut Host)) -> Self {
        change(self.0.hosts.iter_mut().find(|host| host.name == name).expect("a host of the scene"));
        self
    }

    fn state(self, name: &str, state: HostState) -> Self {
        self.host(name, |host| host.state = state)
    }

    /// Changes a workload, which is new if the assignment doesn't list it.
    fn workload(mut self, name: &str, change: impl FnOnce(&mut Workload)) -> Self {
        match self.0.workloads.iter_mut().find(|workload| workload.name == name) {
            Some(workload) => change(workload),
            None => self.0.workloads.push(with(Workload::new(name).with_resource("cpu", 1), change)),
        }
        self
    }

    fn cpus(self, name: &str, cpus: u64) -> Self {
        self.workload(name, |workload| _ = workload.resources.set("cpu", cpus))
    }

    fn spread(self, name: &str, by: &str, change: impl FnOnce(&mut Spread)) -> Self {
        self.workload(name, |workload| workload.spread = Some(vec![with(Spread::by(by), change)]))
    }

    fn group(mut self, members: &[&str], change: impl FnOnce(&mut Group)) -> Self {
        self.0.groups.push(with(Group::new("g"), change));
        members.iter().fold(self, |scene, name| scene.workload(name, |workload| workload.groups.push("g".into())))
    }

    fn tenant(mut self, member: &str, change: impl FnOnce(&mut Tenant)) -> Self {
        self.0.tenants.push(with(Tenant::new("t"), change));
        self.workload(member, |workload| workload.tenant = Some("t".into()))
    }

    fn policy(mut self, change: impl FnOnce(&mut Policy)) -> Self {
        change(&mut self.0.policy);
        self
    }

    /// Gives the first replica of a workload a size of its own.
    fn running_with(mut self, name: &str, cpus: u64) -> Self {
        let mut list = self.0.assignment.get(name, "0").to_vec();
        list[0].resources = Some(Resources::from_iter([("cpu", cpus)]));
        self.0.assignment.set(name, "0", list);
        self
    }

    fn planner(&self) -> Planner {
        Planner::new(self.0.clone()).expect("a valid cluster")
    }

    fn plan(&self, text: &str) -> Plan {
        honest_plan(&self.0, waves(text))
    }

    #[track_caller]
    fn accepts(self, text: &str) -> Self {
        assert_eq!(self.planner().check_plan(&self.plan(text)).map(drop), Ok(()), "{text}");
        self
    }

    /// Expects a fault against `rule` at a wave and a step.
    #[track_caller]
    fn refuses(self, text: &str, rule: &str, (wave, step): (usize, usize)) -> Self {
        self.expect_fault(&self.plan(text), rule, (Some(wave), Some(step)));
        self
    }

    #[track_caller]
    fn refuses_the_end_of(self, text: &str, rule: &str) -> Self {
        self.expect_fault(&self.plan(text), rule, (None, None));
        self
    }

    #[track_caller]
    fn expect_fault(&self, plan: &Plan, rule: &str, place: (Option<usize>, Option<usize>)) {
        let fault = self.planner().check_plan(plan).expect_err("the plan is unsafe");
        assert_eq!((fault.rule.as_str(), (fault.wave, fault.step)), (rule, place), "{fault}");
    }
}
