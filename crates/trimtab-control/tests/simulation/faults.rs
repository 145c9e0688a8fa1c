//! What goes wrong, what operators do meanwhile, and the calm afterwards.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IteratorRandom;
use trimtab_control::Key;
use trimtab_control::agent::Agent;
use trimtab_control::manager::{Command, Partitions, Purpose};
use trimtab_control::wire::{Data, Session, Verb};
use trimtab_status::Status;

use crate::world::World;

pub const APPLY: Purpose = Purpose::Apply { allow_delete: false, allow_repartition: false };

impl World {
    pub fn apply_workloads(&mut self) {
        let (partitions, replicas) = (self.rng.random_range(2..=5), self.rng.random_range(1..=3));
        let spread = if self.rng.random_bool(0.5) { "[{by: zone}]" } else { "[]" };
        let min_in_sync = if replicas > 1 && self.rng.random_bool(0.3) { 2 } else { 1 };
        let file = format!(
            "policy: {{throttle: {{per_host: {}}}, tolerance: 0.2}}
workloads:
  - {{name: kv, partitions: {partitions}, replicas: {replicas}, min_in_sync: {min_in_sync}, leader: true, resources: {{disk: 10}}, spread: {spread}}}
  - {{name: files, partitions: 2, replicas: 2, resources: {{disk: 15}}}}
  - {{name: web, partitions: 2, stateless: true, resources: {{disk: 5}}}}",
            self.setting.per_host
        );
        self.submit(&file, APPLY).unwrap().unwrap();
    }

    pub fn suffer_faults(&mut self) {
        let [loses_state, restores, rewinds] = [0.35, 0.3, 0.25].map(|chance| self.rng.random_bool(chance));
        let (mut snapshot, mut old_store) = (None, None);
        for _ in 0..24 {
            let pause = self.rng.random_range(0.0..1.2_f64).powi(2);
            self.run_for(pause);
            let node = self.rng.random_range(0..self.nodes.len());
            match self.rng.random_range(0..10) {
                0..=3 => self.trouble_node(node, loses_state),
                4 | 5 => self.trouble_manager(),
                6 => self.network.unreliability = [0.0, 0.0, 0.1, 0.3][self.rng.random_range(0..4)],
                _ => self.operate(node),
            }
            for node in 0..self.nodes.len() {
                if self.nodes[node].agent.is_none() && self.rng.random_bool(0.2) {
                    self.start_agent(node);
                }
            }
            if restores && self.rng.random_bool(0.15) {
                match snapshot.take() {
                    None => snapshot = self.snapshot(),
                    Some(snapshot) => {
                        self.restore(&snapshot);
                        // Agents know nothing of a store from before the one that they have heard from.
                        old_store = None;
                    }
                }
            }
            if rewinds && self.rng.random_bool(0.15) {
                match old_store.take() {
                    None => old_store = Some(self.store.entries.clone()),
                    Some(old) => self.rewind(old),
                }
            }
        }
    }

    fn rewind(&mut self, old: crate::slips::Entries) {
        if let Some(current) = self.start_on_old_store(old) {
            self.recover_from_old_store(current);
        }
    }

    fn trouble_node(&mut self, node: usize, loses_state: bool) {
        let (until, kind) =
            (self.now + self.up_to(6.0).mul_f64(self.rng.random_range(0.1..1.0)), self.rng.random_range(0..15));
        self.trace(format_args!("FAULT {kind} of h{node}, until {until:?}"));
        let is_awake = self.nodes[node].frozen_until <= self.now;
        let it = &mut self.nodes[node];
        match kind {
            0 => it.agent = None,
            1 => self.start_agent(node),
            2 => it.frozen_until = until.max(it.frozen_until),
            3 => it.mute_until = until,
            4 => it.deaf_until = until,
            5 => it.flakiness = [0.0, 0.2, 0.6][self.rng.random_range(0..3)],
            6 => it.broken_verbs = Verb::ALL.iter().copied().choose(&mut self.rng).into_iter().collect(),
            7 => {
                let failed = it.copies.keys().choose(&mut self.rng).cloned().into_iter().collect();
                self.report_failed(node, &failed);
            }
            8 if is_awake => self.stop_agent(node),
            9 if is_awake => self.restart_service(node),
            10 if loses_state => self.wipe(node),
            11 | 12 if loses_state && it.other_state.is_none() => self.lose_state(node),
            11..=13 if loses_state => self.swap_state(node),
            _ => self.impersonate(node),
        }
    }

    pub fn stop_agent(&mut self, node: usize) {
        let it = &mut self.nodes[node];
        it.agent.iter_mut().for_each(|agent| agent.leave(it.clock.read(self.now)));
        self.flush_node(node);
    }

    /// The service forgets what it leads, and its check says so.
    pub fn restart_service(&mut self, node: usize) {
        let it = &mut self.nodes[node];
        let Some(agent) = &mut it.agent else { return };
        for (key, copy) in it.copies.iter_mut().filter(|(key, _)| !it.running.contains_key(key)) {
            copy.leads = None;
            agent.restarted(key);
        }
        self.flush_node(node);
    }

    /// A second agent tries for a host whose own is well.
    fn impersonate(&mut self, node: usize) {
        let is_well = self.nodes[node].deadline().is_some_and(|deadline| deadline > self.now + self.lease() / 2);
        let is_listed = self.manager().is_some()
            && self.status().hosts.iter().any(|it| it.name == self.nodes[node].name && it.state == "active");
        // A store that was only just restored can't know which agent came first.
        let record = self.store.entries.get(&format!("host/{}", self.nodes[node].name));
        let is_known = record.is_some_and(|record| String::from_utf8_lossy(record).contains("nonce"));
        if is_well
            && is_listed
            && is_known
            && self.nodes[node].agent.as_ref().is_some_and(|agent| agent.held().count() > 0)
        {
            let session = Session::new(self.rng.random(), 1, self.new_id());
            self.nodes[node].impostor = Some(Agent::new(self.agent_config(node), session, []));
            self.flush_impostor(node);
            self.run_for(0.01);
            self.nodes[node].impostor = None;
        }
    }

    fn trouble_manager(&mut self) {
        let (until, kind) =
            (self.now + self.up_to(2.5).mul_f64(self.rng.random_range(0.1..1.0)), self.rng.random_range(0..6));
        self.trace(format_args!("FAULT {kind} of the manager, until {until:?}"));
        let Some((seat, _)) = self.store.elected else { return };
        match kind {
            0 => (self.seats[seat].manager, self.seats[seat].dead_until) = (None, until),
            1 => self.seats[seat].is_doomed = true,
            2 => self.seats[seat].frozen_until = until,
            3 => self.seats[seat].cut_from_store_until = until,
            4 => self.seats.iter_mut().for_each(|seat| seat.cut_from_store_until = until),
            // Its key is deleted, and it is slow to find out.
            _ if self.seats.len() > 1 => (self.store.elected, self.seats[seat].cut_from_store_until) = (None, until),
            _ => self.seats[seat].manager = None,
        }
    }

    fn operate(&mut self, node: usize) {
        let (name, kind) = (self.nodes[node].name.clone(), self.rng.random_range(0..11));
        self.trace(format_args!("COMMAND {kind} for {name}"));
        match kind {
            0..=2 => self.intend(node, "draining"),
            3 => self.intend(node, "cordoned"),
            4 | 5 => self.intend(node, "active"),
            6 => {
                self.ledger.is_declaring_down = true;
                self.command(Command::Down(name));
                self.ledger.is_declaring_down = false;
            }
            7 => {
                let command = if self.rng.random_bool(0.4) { Command::Pause } else { Command::Resume };
                self.command(command);
            }
            8 => {
                let file = format!("workloads: [{{name: kv, replicas: {}}}]", self.rng.random_range(1..=3));
                self.submit(&file, APPLY);
            }
            9 => _ = self.command(Command::Cancel(Partitions::of("kv", None))),
            _ => {
                let file =
                    format!("workloads: [{{name: files, resources: {{disk: {}}}}}]", self.rng.random_range(5..=20));
                self.submit(&file, APPLY);
            }
        }
    }

    pub fn intend(&mut self, node: usize, state: &'static str) {
        let name = self.nodes[node].name.clone();
        let command = match state {
            "draining" => Command::Drain(name.clone()),
            "cordoned" => Command::Cordon(name.clone()),
            _ => Command::Uncordon(name.clone()),
        };
        self.ledger.intents.remove(&name);
        if let Some(Ok(_)) = self.command(command) {
            self.ledger.intents.insert(name, state);
        }
    }

    pub fn heal(&mut self) {
        self.trace(format_args!("HEAL"));
        self.network.unreliability = 0.0;
        self.seats.iter_mut().for_each(|seat| seat.is_doomed = false);
        self.nodes.iter_mut().for_each(|node| (node.flakiness, node.broken_verbs) = Default::default());
        for node in 0..self.nodes.len() {
            if self.rng.random_bool(0.5) {
                self.swap_state(node);
            }
            // A replica that was dropped under the other directory would fail every verb for ever.
            let it = &mut self.nodes[node];
            let exists = |key: &Key| it.copies.get(key).is_some_and(|copy| copy.is_ready);
            let known = it.records.len();
            it.records.retain(|key, record| record.data != Data::Held || exists(key));
            if it.records.len() < known {
                (it.agent, it.running) = Default::default();
            }
        }
        let of_seats = self.seats.iter().flat_map(|it| [it.dead_until, it.frozen_until, it.cut_from_store_until]);
        let of_nodes = self.nodes.iter().flat_map(|it| [it.frozen_until, it.mute_until, it.deaf_until]);
        let calm = of_seats.chain(of_nodes).max().unwrap_or(Duration::ZERO);
        // The last of the late messages have come by then, and hung verbs have been ended.
        self.run_for(calm.saturating_sub(self.now).div_duration_f64(self.lease()) + 6.5);
        for node in 0..self.nodes.len() {
            if self.nodes[node].agent.is_none() {
                self.start_agent(node);
            }
            self.report_failed(node, &BTreeSet::new());
            // No agent will ever tell a service to stop a leadership that it has no record of.
            let it = &mut self.nodes[node];
            let is_forgotten = |key: &Key, epoch: u64| it.records.get(key).is_none_or(|record| record.epoch != epoch);
            it.copies.iter_mut().for_each(|(key, copy)| _ = copy.leads.take_if(|(epoch, _)| is_forgotten(key, *epoch)));
        }
        self.run_for(1.5);
        (0..self.nodes.len()).for_each(|node| self.intend(node, "active"));
        self.command(Command::Resume);
    }

    pub fn status(&self) -> Status {
        self.manager().unwrap().state_copy(self.time_at(self.leading_seat().unwrap())).status()
    }

    /// Runs until the manager says that it has converged, and no host is still barred for its past failures.
    pub fn settle(&mut self) {
        for _ in 0..4_000 {
            self.run_for(0.1);
            if self.manager().is_some_and(|manager| manager.progress().converged)
                && self.status().troubles.iter().all(|it| it.kind != "barred" && it.kind != "stopped")
            {
                let running = self
                    .nodes
                    .iter()
                    .filter(|node| node.agent.is_some() && node.mute_until < self.now)
                    .find(|node| !node.running.is_empty());
                assert_eq!(running.map(|node| &node.name), None, "it has converged with a verb running");
                return;
            }
        }
        panic!("it never converged: {:#?}", self.status());
    }
}
