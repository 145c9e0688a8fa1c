//! A cluster in the middle of a drain, under writes and commands.
//!
//! Three hosts run the hook, whose log shows the verbs, and four run the store, whose files show the writes. One of
//! each is draining. The first copy is held up in the hook, and the throttle keeps the rest waiting behind it.

use std::time::Duration;

use serde_json::Value;
use trimtab_client::Route;

use super::managers::{Manager, Managers, await_links};
use super::operator::Operator;
use super::promises;
use crate::harness::hook::Call;
use crate::harness::writers::Writers;
use crate::harness::{Cluster, wait_until};

const AGENTS: [&str; 3] = ["a1", "a2", "a3"];
const NODES: [&str; 4] = ["n1", "n2", "n3", "n4"];
const DRAINING: [&str; 2] = ["a1", "n1"];
/// With the goal `fit`, a successor's plan has no reason of its own to move a leader.
const WORKLOADS: &str = "
policy: {goal: fit}
workloads:
  - {name: db, partitions: 6, replicas: 2, leader: true, resources: {cpu: 1}, require: {host: [a1, a2, a3]}}
  - {name: kv, partitions: 8, replicas: 3, leader: true, resources: {disk: 1Mi}, require: {host: [n1, n2, n3, n4]}}
";
/// Several scenes share the machine.
const WRITERS_PAUSE: Duration = Duration::from_millis(500);

pub struct Scene {
    writers: Writers,
    operator: Option<Operator>,
    pub cluster: Cluster,
    pub managers: Managers,
    /// As they were when the drain came to be held up.
    pub routes: Vec<Route>,
    pub calls: Vec<Call>,
}

impl Scene {
    pub fn new(start_managers: fn(&mut Cluster, &str) -> Managers, flags: &str) -> Self {
        let mut cluster = Cluster::empty();
        let managers = start_managers(&mut cluster, flags);
        cluster.add_agents(&AGENTS, "");
        cluster.add_nodes(&NODES);
        cluster.apply(WORKLOADS);
        cluster.write("throttle.yaml", "policy: {throttle: {per_wave: 1}}");
        cluster.run("trimtab apply throttle.yaml");
        let writers = Writers::with_pause(&cluster, WRITERS_PAUSE);

        AGENTS.iter().for_each(|host| cluster.hold(host, "add"));
        cluster.run("trimtab drain a1");
        wait_until("a copy to begin", || cluster.calls().iter().any(is_running_copy));
        cluster.run("trimtab drain n1");
        let operator = Operator::start(&cluster);
        operator.await_progress();
        writers.await_progress();
        wait_until("all else to come to rest", || {
            let progress = cluster.get("/v1/progress");
            is_held_up(&progress) && cluster.routes().iter().all(|route| route.leader.is_some())
        });
        let (routes, calls) = (cluster.routes(), cluster.calls());
        Self { writers, operator: Some(operator), cluster, managers, routes, calls }
    }

    /// The leader, with a copy under way and more to come. A fault comes next.
    #[track_caller]
    pub fn leader_in_mid_drain(&self) -> Manager {
        assert!(self.cluster.calls().iter().any(is_running_copy));
        assert!(DRAINING.iter().all(|host| !self.cluster.routes_on(host).is_empty()));
        wait_until("steps that wait", || is_held_up(&self.cluster.get("/v1/progress")));
        self.managers.leader(&self.cluster)
    }

    pub fn await_successor(&mut self, old: &Manager) -> Manager {
        self.managers.await_successor(&mut self.cluster, old)
    }

    /// Once the leader has heard from every agent and made a plan, no verb has run and no route has changed.
    #[track_caller]
    pub fn assert_undisturbed(&self) {
        await_links(&self.cluster, &self.managers.leader(&self.cluster), AGENTS.len() + NODES.len());
        wait_until("the drain to be taken up", || is_held_up(&self.cluster.get("/v1/progress")));
        self.writers.await_progress();
        assert_eq!(self.cluster.calls(), self.calls);
        assert_eq!(self.cluster.routes(), self.routes);
    }

    /// No acknowledged command is lost, and from here on none is given.
    pub fn finish_commands(&mut self) {
        self.operator.take().into_iter().for_each(|operator| operator.finish(&self.cluster));
    }

    pub fn release_copies(&self) {
        AGENTS.iter().for_each(|host| self.cluster.release(host, "add"));
    }

    /// Once its copies are released, the drain ends, and no promise has been broken.
    pub fn finish(mut self) {
        self.managers.await_all(&mut self.cluster);
        self.finish_commands();
        self.cluster.converge();
        DRAINING.iter().for_each(|host| assert_eq!(self.cluster.routes_on(host), []));
        assert_ne!(self.cluster.calls_of("a1", "drop"), []);
        promises::assert_kept(&self.cluster.calls(), 2);
        for (new, old) in self.cluster.routes().iter().zip(&self.routes) {
            assert!(new.leader.is_some() && new.epoch >= old.epoch, "{old:?} has become {new:?}");
        }
        self.writers.finish(&self.cluster);
    }
}

pub fn is_running_copy(call: &Call) -> bool {
    call.verb == "add" && call.ended.is_none()
}

/// Whether a plan is in force, and nothing runs but the one copy.
fn is_held_up(progress: &Value) -> bool {
    let has_one = |figure: &str| progress[figure] == 1;
    progress["planning"] == false && progress["steps_waiting"] != 0 && has_one("steps_running") && has_one("busy_hosts")
}
