//! The promises, checked as things happen, from what the services see and from the true time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use trimtab_control::Key;
use trimtab_control::agent::Call;
use trimtab_control::manager::{Manager, Now};
use trimtab_control::routes::Routes;
use trimtab_control::wire::{Answer, Data, Goal, Verb};
use trimtab_status::Event;

use crate::service::disk_of;
use crate::world::World;

/// What is known to be true.
#[derive(Default)]
pub struct Ledger {
    partitions: BTreeMap<Key, History>,
    /// The state that each host was last acknowledged to be given.
    pub intents: BTreeMap<String, &'static str>,
    /// The leaderships that agents have not given up, each with the true end of its lease.
    leaderships: BTreeMap<(usize, Key), Duration>,
    /// The same for those that they have, and those of agents that died.
    lapsing: BTreeMap<(usize, Key), Duration>,
    /// The hosts and partitions that the store has had as being made empty.
    chosen_as_founders: BTreeSet<(String, String)>,
    silent_since: BTreeMap<String, Duration>,
    /// That of the last routes.
    pub revision: u64,
    pub is_declaring_down: bool,
    /// Whether the store has been replaced.
    pub is_restored: bool,
    /// Whether hosts may hold more than the manager knows of.
    pub has_unknown_copies: bool,
}

#[derive(Default)]
struct History {
    acknowledged: BTreeSet<u64>,
    /// The latest epoch, and who led in it.
    epoch: (u64, usize),
    has_been_live: bool,
    /// The stamps of the orders to make it empty.
    founders: BTreeSet<(usize, u64)>,
    /// A disk or a state directory that held it has been lost.
    has_lost_copy: bool,
    /// An operator has accepted its loss, or deleted it. Nothing else excuses a lost write.
    is_given_up: bool,
}

/// The workloads whose data matters.
fn is_stateful(key: &Key) -> bool {
    key.workload() != "web"
}

impl Ledger {
    /// Takes a partition's entry, as it is stored.
    pub fn note_founders(&mut self, entry: &str, value: &str) {
        if let Some(key) = entry.splitn(3, '/').nth(2).filter(|_| value.contains("founding")) {
            let record: serde_json::Value = value.parse().unwrap();
            let founders = record["replicas"].as_array().unwrap().iter().filter(|it| it["phase"] == "founding");
            self.chosen_as_founders.extend(founders.map(|it| (it["host"].as_str().unwrap().into(), key.into())));
        }
    }

    pub fn note_lost_copy(&mut self, key: &Key) {
        self.partitions.entry(key.clone()).or_default().has_lost_copy = true;
    }

    pub fn may_be_lost(&self, key: &Key) -> bool {
        self.is_restored || self.partitions.get(key).is_some_and(|history| history.has_lost_copy)
    }

    pub fn give_up(&mut self, key: &Key) {
        self.partitions.entry(key.clone()).or_default().is_given_up = true;
    }

    pub fn is_given_up(&self, key: &Key) -> bool {
        self.partitions.get(key).is_some_and(|history| history.is_given_up)
    }

    pub fn check_commands_are_stored(&self, manager: &Manager, now: Now) {
        let hosts = manager.state_copy(now).status().hosts;
        for (name, intent) in &self.intents {
            let stored = hosts.iter().find(|host| host.name == *name).map(|host| host.intent.as_str());
            assert_eq!(stored, Some(*intent), "promise 3: a command about {name} was acknowledged, and lost");
        }
    }
}

impl World {
    pub fn is_draining(&self, node: usize) -> bool {
        self.ledger.intents.get(&self.nodes[node].name) == Some(&"draining")
    }

    fn has_every_write(&self, node: usize, key: &Key) -> bool {
        let copy = self.nodes[node].copies.get(key).filter(|copy| copy.is_ready);
        copy.is_some_and(|copy| {
            self.ledger.partitions.get(key).is_none_or(|it| it.acknowledged.is_subset(&copy.writes))
        })
    }

    pub fn acknowledge(&mut self, key: Key, write: u64) {
        let history = self.ledger.partitions.entry(key.clone()).or_default();
        history.acknowledged.insert(write);
        let latest = history.epoch.1;
        let is_leading = self.nodes[latest].copies.get(&key).is_some_and(|copy| copy.leads.is_some());
        let is_safe = !is_leading || history.is_given_up || self.nodes[latest].copies[&key].writes.contains(&write);
        assert!(is_safe, "the leader of {key}, h{latest}, lacks an acknowledged write");
    }

    /// Called before the records that go with the calls are stored.
    pub fn check_calls(&mut self, node: usize, calls: &[Call]) {
        for call @ Call { key, verb, .. } in calls {
            assert!(!self.nodes[node].running.contains_key(key), "two verbs of {key} overlap on h{node}");
            match verb {
                Verb::Lead => self.check_lead(node, call),
                Verb::Add => self.check_add(node, call),
                Verb::Drop => self.check_drop(node, key),
                _ => {}
            }
        }
    }

    fn check_lead(&mut self, node: usize, Call { key, epoch, .. }: &Call) {
        for other in (0..self.nodes.len()).filter(|&other| other != node) {
            let leads = self.nodes[other].copies.get(key).is_some_and(|copy| copy.leads.is_some());
            let entry = (other, key.clone());
            let ends = self.ledger.leaderships.get(&entry).or(self.ledger.lapsing.get(&entry));
            let is_leased = ends.is_some_and(|&ends| self.now < ends);
            assert!(!(leads && is_leased), "promise 1: h{node} leads {key} within the lease of h{other}");
        }
        let stored = self.store.entries.get(&format!("partition/{}/{key}", key.workload().len()));
        let stored = stored.map(|json| serde_json::from_slice::<serde_json::Value>(json).unwrap()["epoch"].as_u64());
        assert!(
            self.ledger.is_restored || stored.flatten() >= Some(*epoch),
            "promise 1: an epoch of {key} is not stored"
        );
        let is_whole = self.has_every_write(node, key) || self.ledger.is_given_up(key);
        assert!(is_whole, "h{node} is to lead {key}, and lacks an acknowledged write");
        let latest = &mut self.ledger.partitions.entry(key.clone()).or_default().epoch;
        assert!(*epoch > latest.0 || (*epoch, node) == *latest, "promise 1: epoch {epoch} of {key} follows {latest:?}");
        *latest = (*epoch, node);
        self.ledger.leaderships.insert((node, key.clone()), Duration::ZERO);
    }

    fn check_add(&self, node: usize, call @ Call { key, .. }: &Call) {
        let it = &self.nodes[node];
        assert!(
            it.records.get(key).is_none_or(|record| record.data != Data::Held),
            "the add of {key} is repeated on h{node}"
        );
        // The replicas of a new partition are not throttled, even those that are late and so have to copy.
        let was_founder = |key: &Key| self.ledger.chosen_as_founders.contains(&(it.name.clone(), key.to_string()));
        let is_copy = |call: &Call| call.verb == Verb::Add && !was_founder(&call.key) && is_stateful(&call.key);
        let copies =
            it.running.values().map(|running| &running.call).chain([call]).filter(|call| is_copy(call)).count();
        let used: u64 = it.copies.iter().filter(|(other, _)| *other != key).map(|(_, copy)| copy.disk).sum();
        if !self.ledger.has_unknown_copies {
            assert!(
                copies <= self.setting.per_host || !is_copy(call),
                "promise 2: h{node} has {copies} copies under way"
            );
            assert!(used + disk_of(call) <= self.setting.capacity, "promise 2: {key} overfills h{node}");
        }
    }

    fn check_drop(&self, node: usize, key: &Key) {
        let is_ready = |node: usize| self.nodes[node].copies.get(key).is_some_and(|copy| copy.is_ready);
        let has_successor = (0..self.nodes.len()).any(|other| other != node && self.has_every_write(other, key));
        let is_recorded = self.nodes[node].records.get(key).is_some_and(|record| record.data == Data::Held);
        // Its successor's disk may be wiped just after the order to drop was given.
        let is_guarded = |history: &History| history.has_been_live && !history.has_lost_copy && !history.is_given_up;
        let matters = is_stateful(key)
            && is_ready(node)
            && is_recorded
            && self.ledger.partitions.get(key).is_some_and(is_guarded);
        assert!(has_successor || !matters, "promise 2: h{node} drops the last whole copy of {key}");
    }

    pub fn note_lease(&mut self, node: usize, resigned: &[Key]) {
        for entry in resigned.iter().map(|key| (node, key.clone())) {
            self.ledger.lapsing.extend(self.ledger.leaderships.remove_entry(&entry));
        }
        let deadline = self.nodes[node].deadline().unwrap_or_default();
        let own = self.ledger.leaderships.iter_mut().filter(|((leader, _), _)| *leader == node);
        own.for_each(|(_, ends)| *ends = deadline.max(*ends));
    }

    pub fn check_leaders_step_down(&self) {
        for ((node, key), ends) in self.ledger.leaderships.iter().filter(|_| !self.setting.keep_leading) {
            let it = &self.nodes[*node];
            let can_act = it.agent.is_some() && it.frozen_until < self.now;
            let is_late = self.now + self.lease().mul_f64(0.19) > *ends;
            assert!(!(can_act && is_late), "promise 1: h{node} has not stepped down from {key}");
        }
    }

    pub fn check_orders(&mut self, node: usize, answer: &Answer) {
        for (key, order) in answer.orders.entries.iter().filter_map(|(key, order)| Some((key, order.as_ref()?))) {
            let history = self.ledger.partitions.entry(key.clone()).or_default();
            if order.goal == Goal::Add && order.peers.is_empty() && history.founders.insert((node, order.stamp)) {
                let was_founder = history.founders.iter().filter(|founder| founder.0 == node).count() > 1;
                assert!(
                    !history.has_been_live || was_founder || history.is_given_up || !is_stateful(key),
                    "promise 2: {key} is remade empty on h{node}"
                );
            }
        }
    }

    pub fn check_routes(&mut self, routes: &Routes) {
        let earlier = std::mem::replace(&mut self.ledger.revision, routes.revision);
        assert!(routes.revision > earlier, "the revision of the routes has gone back");
        for route in &routes.routes {
            let history = self.ledger.partitions.entry(route.key.clone()).or_default();
            history.has_been_live |= !route.replicas.is_empty();
            assert!(
                route.leader.is_none() || history.epoch.0 >= route.epoch,
                "{} has a leader before its `lead`",
                route.key
            );
        }
    }

    pub fn check_event(&mut self, event: &Event) {
        let Some(node) = self.nodes.iter().find(|node| event.host.as_ref() == Some(&node.name)) else { return };
        if event.message.contains("its lease has run out") {
            let is_leased = node.deadline().is_some_and(|deadline| self.now < deadline);
            assert!(!is_leased, "promise 4: {} is judged within its lease", node.name);
        }
        if event.kind == "offline" {
            self.ledger.silent_since.insert(node.name.clone(), self.now);
        } else if event.message.contains("is down") && !self.ledger.is_declaring_down {
            let since = self.ledger.silent_since.get(&node.name).copied().unwrap_or_default();
            assert!(
                self.now - since >= self.setting.config.down_after.mul_f64(0.99),
                "promise 5: {} is down too soon",
                node.name
            );
        }
    }

    pub fn assert_all_is_placed(&self) {
        let status = self.status();
        for route in &self.routes.since(None).routes {
            let (key, workload) =
                (&route.key, status.workloads.iter().find(|it| it.name == route.key.workload()).unwrap());
            if !status.progress.partial {
                assert_eq!(
                    route.replicas.len(),
                    workload.wanted / workload.partitions,
                    "{key} is not whole: {status:#?}"
                );
            }
            let nodes: Vec<usize> =
                route.replicas.iter().map(|it| it.endpoint.as_ref().unwrap().parse().unwrap()).collect();
            assert!(
                self.ledger.is_given_up(key) || nodes.iter().all(|&node| self.has_every_write(node, key)),
                "a live replica of {key} lacks an acknowledged write"
            );
            let leads = |node: &&crate::nodes::Node| node.copies.get(key).is_some_and(|copy| copy.leads.is_some());
            let leaders: Vec<_> = self.nodes.iter().filter(leads).map(|node| &node.name).collect();
            assert_eq!(leaders, Vec::from_iter(&route.leader), "the leaders of {key}");
            // One that starts again empty may find no room.
            let has_room = !self.ledger.is_given_up(key) || !status.progress.partial;
            let is_due = self.ledger.partitions[key].has_been_live && is_stateful(key) && has_room;
            assert!(
                !is_due || (!nodes.is_empty() && workload.led == route.leader.is_some()),
                "{key} is not served: {status:#?}"
            );
        }
        assert!(
            self.setting.capacity < 1000 || !status.progress.partial,
            "there is room for all, and the plan is partial: {status:#?}"
        );
    }
}
